// Showing a link's target, which may be folded away.
function reveal() {
  const target = document.getElementById(location.hash.slice(1));
  if (!target || target.popover) return;
  for (let fold = target.closest("details"); fold; fold = fold.parentElement.closest("details")) fold.open = true;
  document.querySelector(":popover-open")?.hidePopover();
  target.scrollIntoView({ block: target.matches("mark") ? "center" : "start" });
  // The keyboard goes on from here.
  (target.closest("pre") ?? target.querySelector(":scope > summary"))?.focus({ preventScroll: true });
}

// A claim's proof opens beside it. The browser closes it on Escape or a click elsewhere, and gives the focus back.
function prove(claim) {
  const proof = document.getElementById(claim.hash.slice(1));
  document.querySelector(":popover-open")?.hidePopover();
  claim.focus();
  proof.showPopover();
  claim.setAttribute("aria-expanded", "true");
  proof.addEventListener("beforetoggle", () => claim.removeAttribute("aria-expanded"), { once: true });
  claim.scrollIntoView({ block: "nearest" });
  proof.focus();
}

addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='#']");
  if (link?.matches(".claim")) {
    event.preventDefault();
    prove(link);
  } else if (link) setTimeout(reveal);
});
addEventListener("hashchange", reveal);
addEventListener("DOMContentLoaded", reveal);
