// Showing a link's target, which may be folded away.
function reveal() {
  const target = document.getElementById(location.hash.slice(1));
  if (!target) return;
  for (let fold = target.closest("details"); fold; fold = fold.parentElement.closest("details")) fold.open = true;
  const mark = target.querySelector("mark");
  if (mark) mark.parentElement.scrollTop = mark.offsetTop - 60;
  target.scrollIntoView();
}

addEventListener("hashchange", reveal);
addEventListener("click", (event) => event.target.closest("a[href^='#']") && setTimeout(reveal));
addEventListener("DOMContentLoaded", reveal);
