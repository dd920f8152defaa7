// Posting from here keeps what was typed if the form is refused.
async function post(event) {
  const form = event.target;
  if (form.method !== "post") return;
  event.preventDefault();
  if (form.inert || (form.dataset.confirm && !confirm(form.dataset.confirm))) return;
  const body = new URLSearchParams(new FormData(form, event.submitter));
  const problem = form.querySelector("output");
  form.inert = true;
  try {
    const response = await fetch(form.action, { method: "POST", body });
    if (response.ok) return location.assign(response.url);
    problem.value = (await parse(response)).querySelector("#problem, body:not(:has(#problem))").textContent;
  } catch {
    problem.value = "The viewer cannot be reached; start earnest ui again.";
  }
  form.inert = false;
}

addEventListener("submit", post);
