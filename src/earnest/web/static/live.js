// Whether a node holds a decision into which something has been typed.
const holdsTyping = (node) => [...(node.querySelectorAll?.("textarea") ?? [])].some((box) => box.value);

// Takes away what the fresh page lacks. A call may leave and come back, so typing is kept, and marked.
function discard(node) {
  if (!holdsTyping(node)) return node.remove();
  for (const box of node.querySelectorAll("textarea")) box.form.classList.add("gone");
}

// Brings a node up to date in place, so that typing, selections and open folds survive.
// A node whose id differs is never reused: a form's id names the very call that it shows.
function update(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (old.nodeType !== Node.ELEMENT_NODE) return void (old.nodeValue = fresh.nodeValue);
  if (old.matches("form[id], [data-local]")) return old.classList.remove("gone");
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    if (name === "open" || name === "aria-expanded") continue;
    if (fresh.hasAttribute(name)) old.setAttribute(name, fresh.getAttribute(name));
    else old.removeAttribute(name);
  }
  updateChildren(old, fresh);
}

function updateChildren(old, fresh) {
  const wanted = new Set([...fresh.children].map((child) => child.id));
  const named = new Map([...old.children].filter((child) => child.id).map((child) => [child.id, child]));
  let next = old.firstChild;
  const discardWhile = (test) => {
    while (next && test(next)) {
      const spare = next;
      next = next.nextSibling;
      discard(spare);
    }
  };
  for (const child of [...fresh.childNodes]) {
    let twin = named.get(child.id);
    // Moving a node would cost it the focus, so what is before it makes way.
    discardWhile((node) => (node.id ? !wanted.has(node.id) : twin));
    if (!child.id && next && !next.id && next.nodeName === child.nodeName) twin = next;
    if (twin && twin === next) next = next.nextSibling;
    else old.insertBefore(twin ?? child, next);
    if (twin) update(twin, child);
  }
  discardWhile(() => true);
}

const parse = async (response) => new DOMParser().parseFromString(await response.text(), "text/html");

let shownVersion = "";
// Refreshes are numbered, so that a slow one cannot put an older page over a newer.
let lastBegun = 0;
let lastShown = 0;

// With no version, the page is fetched even if it has not changed.
async function refresh(version) {
  const turn = ++lastBegun;
  try {
    const response = await fetch(location.href, { headers: version ? { "If-None-Match": version } : {} });
    const page = response.status === 200 && (await parse(response));
    if (page && turn > lastShown) {
      lastShown = turn;
      shownVersion = response.headers.get("ETag");
      document.title = page.title;
      holdingWhatMoves(() => update(document.body, page.body));
    }
    document.documentElement.classList.toggle("stale", response.status >= 400);
  } catch {
    document.documentElement.classList.add("stale");
  }
}

async function follow() {
  const began = performance.now();
  if (!document.hidden) await refresh(shownVersion);
  setTimeout(follow, Math.max(800, 3 * (performance.now() - began)));
}

addEventListener("input", (event) => event.target.closest(".gone") && !event.target.value && refresh());
addEventListener("DOMContentLoaded", () => {
  if (!("live" in document.body.dataset)) return;
  shownVersion = document.body.dataset.live;
  setTimeout(follow, 800);
});
