// Brings a node up to date in place, so that typing, selections and open folds survive.
// A node whose id differs is never reused: a form's id names the very call that it shows.
function update(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (old.nodeType !== Node.ELEMENT_NODE) return void (old.nodeValue = fresh.nodeValue);
  if (old.matches("form[id]")) return;
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    if (name === "open") continue;
    if (fresh.hasAttribute(name)) old.setAttribute(name, fresh.getAttribute(name));
    else old.removeAttribute(name);
  }
  const wanted = new Set([...fresh.children].map((child) => child.id));
  for (const child of [...old.children]) if (child.id && !wanted.has(child.id)) child.remove();
  let next = old.firstChild;
  for (const child of [...fresh.childNodes]) {
    if (next && next.nodeName === child.nodeName && next.id === child.id) {
      update(next, child);
      next = next.nextSibling;
    } else old.insertBefore(child, next);
  }
  while (next) {
    const spare = next;
    next = next.nextSibling;
    spare.remove();
  }
}

const decisions = () => [...document.querySelectorAll("form.decision")];
const parse = async (response) => new DOMParser().parseFromString(await response.text(), "text/html");

function show(page) {
  const before = decisions().map((form) => form.id).join();
  document.title = page.title;
  update(document.body, page.body);
  if (!before || decisions().map((form) => form.id).join() === before) return;
  // Another call may now lie under the pointer, so a click that was already on its way must miss.
  for (const button of document.querySelectorAll("form.decision button")) {
    button.disabled = true;
    setTimeout(() => (button.disabled = false), 1500);
  }
}

async function follow(version) {
  const began = performance.now();
  if (!document.hidden) {
    try {
      const response = await fetch(location.href, { headers: version ? { "If-None-Match": version } : {} });
      if (response.status === 200) {
        version = response.headers.get("ETag");
        show(await parse(response));
      }
      document.documentElement.classList.toggle("stale", response.status >= 400);
    } catch {
      document.documentElement.classList.add("stale");
    }
  }
  setTimeout(follow, Math.max(800, 3 * (performance.now() - began)), version);
}

addEventListener("DOMContentLoaded", () => {
  if ("live" in document.body.dataset) setTimeout(follow, 800, document.body.dataset.live);
});
