// Deciding whether a key or a click is meant for the game, or for the control that it lands on.

// The control that has the focus only because it was clicked, or because its dialog has closed.
let usedControl = null;
// A number field has the keys from the moment it is entered until its number is taken.
let fieldInEdit = null;

const listen = (type, listener) => document.addEventListener(type, listener, { capture: true });

listen("pointerdown", ({ target }) => (usedControl = target.closest("label")?.control ?? target.closest("button")));
listen("close", () => (usedControl = document.activeElement));
listen("change", () => (fieldInEdit = null));
for (const type of ["focusin", "input"]) listen(type, ({ target }) => (fieldInEdit = target.closest?.("[type=number]")));

function isForControl({ key, target }) {
  if (target === fieldInEdit) return true;
  return key === " " && target !== usedControl && target.matches("button, [type=checkbox]");
}

// Calls `keys[key]`, unless the press is meant for a dialog, a control or the browser.
// A menu keeps ↑ and ↓, which are nobody else's.
export function onKeys(keys) {
  document.addEventListener("keydown", (event) => {
    if (event.key === "Tab") usedControl = null;
    if (event.key === "Enter") fieldInEdit = null;
    const action = keys[event.key.length === 1 ? event.key.toLowerCase() : event.key];
    const modified = event.ctrlKey || event.metaKey || event.altKey;
    if (!action || modified || isForControl(event) || document.querySelector("dialog[open]")) return;
    event.preventDefault();
    if (event.target.matches(":is(.bar, .side) :is(button, input, select)")) event.target.blur();
    action(event);
  });
}

// The first half of a double click may put another control under the pointer, and a control
// that is marked `data-once` takes a double click as one.
let firstClicked = null;
listen("click", (event) => {
  const control = event.target.closest("button, a, .seat");
  if (event.detail < 2) firstClicked = control;
  else if (control && (control !== firstClicked || "once" in control.dataset)) {
    event.preventDefault();
    event.stopPropagation();
  }
});
