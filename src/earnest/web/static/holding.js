// A form that acts at one click is held for a moment whenever it appears or moves, so that a click
// which was meant for something else misses. A click on a held form holds it anew.
const HOLD_MS = 1000;
const ACTS_AT_ONCE = "form.decision, .onward form";
const armed = new WeakSet();
const holdTimers = new WeakMap();

function setArmed(form, isArmed) {
  clearTimeout(holdTimers.get(form));
  if (isArmed) armed.add(form);
  else armed.delete(form);
  // A disabled button would lose the focus, and would not report a click.
  for (const button of form.querySelectorAll("button")) button.ariaDisabled = String(!isArmed);
}

function hold(form) {
  setArmed(form, false);
  holdTimers.set(form, setTimeout(setArmed, HOLD_MS, form, true));
}

const isHeld = (form) => form.matches(ACTS_AT_ONCE) && !armed.has(form);

function holdingWhatMoves(change) {
  const placeOf = (form) => Math.round(form.querySelector("button").getBoundingClientRect().top);
  const places = () => new Map([...document.querySelectorAll(ACTS_AT_ONCE)].map((form) => [form, placeOf(form)]));
  const before = places();
  change();
  for (const [form, place] of places()) if (before.get(form) !== place) hold(form);
}

addEventListener("pageshow", () => document.querySelectorAll(ACTS_AT_ONCE).forEach(hold));
