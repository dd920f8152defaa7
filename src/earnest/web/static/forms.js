// Posting from here keeps what was typed, in this form if it is refused and in the others if it is not.
async function post(event) {
  const form = event.target;
  if (form.method !== "post") return;
  event.preventDefault();
  if (isHeld(form)) return hold(form);
  if (form.inert || (form.dataset.confirm && !confirm(form.dataset.confirm))) return;
  const button = event.submitter;
  const problem = form.querySelector("output");
  const body = new URLSearchParams(new FormData(form, button));
  form.inert = true;
  const refusal = await send(form.action, body);
  if (refusal) holdingWhatMoves(() => (problem.value = refusal));
  else await showOutcome(form, button);
  form.inert = false;
  if (form.isConnected) button?.focus();
}

// Gives why it was refused, if it was.
async function send(address, body) {
  try {
    const response = await fetch(address, { method: "POST", body, redirect: "manual" });
    if (response.type === "opaqueredirect") return "";
    return (await parse(response)).querySelector("#problem, body:not(:has(#problem))").textContent;
  } catch {
    return "The viewer cannot be reached; start earnest ui again.";
  }
}

async function showOutcome(form, button) {
  const decisions = [...document.querySelectorAll("form.decision")];
  const following = decisions.slice(decisions.indexOf(form) + 1);
  form.reset();
  form.querySelector("output").value = "";
  await refresh();
  // The focus goes to the next call, and not to any of its buttons.
  (following.find((each) => each.isConnected) ?? document.querySelector("form.decision"))?.focus({ preventScroll: true });
  const notice = document.getElementById("decided");
  if (!notice || !button?.dataset.done) return;
  const link = Object.assign(document.createElement("a"), { href: form.dataset.run, textContent: "Open the run" });
  notice.replaceChildren(`${button.dataset.done}: ${form.dataset.call} `, link);
}

addEventListener("submit", post);
