// The keyboard, while checking.

import { advance, goBack, move, turnPage } from "./cursor.js";
import { openDialog } from "./dialogs.js";
import { $, isBusyElsewhere } from "./dom.js";
import { redo, undo } from "./edits.js";
import { fill, focusAnswer, isEdited } from "./inspector.js";
import { state } from "./state.js";

const input = $("answer");

const KEYS = {
  "ctrl+enter": () => advance(),
  "shift+enter": goBack,
  arrowup: () => move(0, -1),
  arrowdown: () => move(0, 1),
  arrowleft: () => move(-1, 0),
  arrowright: () => move(1, 0),
  pageup: () => turnPage(-1),
  pagedown: () => turnPage(1),
  "ctrl+z": () => (isEdited() ? fill() : undo()),
  "ctrl+shift+z": redo,
  "ctrl+y": redo,
  "ctrl+e": () => openDialog("reshape"),
  escape: () => state.cell && fill(),
  f1: () => openDialog("keys"),
  f2: () => (focusAnswer(), input.setSelectionRange(input.value.length, input.value.length)),
};

const ANY_TIME = ["ctrl+z", "ctrl+shift+z", "ctrl+y", "f1"]; // the rest need to know the selected cell

function nameOf(event) {
  const modifiers = [
    (event.ctrlKey || event.metaKey) && "ctrl",
    event.altKey && "alt",
    event.shiftKey && "shift",
  ];
  return [...modifiers.filter(Boolean), event.key.toLowerCase()].join("+");
}

/** Left and right move the caret, until it stands at that end of the text. */
const movesCaret = (name) =>
  document.activeElement === input &&
  ((name === "arrowleft" && input.selectionStart > 0) ||
    (name === "arrowright" && input.selectionEnd < input.value.length));

document.addEventListener("keydown", (event) => {
  if ($("check-view").hidden || !state.page || isBusyElsewhere() || event.isComposing) return;
  const name = nameOf(event);
  if (name === "enter" && event.repeat) return event.preventDefault(); // a held key would accept cells unseen
  const scrolls = /^(arrow|page)/.test(name) && event.target.closest(".scroll");
  if (Object.hasOwn(KEYS, name) && !movesCaret(name) && !scrolls) {
    event.preventDefault();
    if (!state.isMoving || ANY_TIME.includes(name)) KEYS[name]();
  } else if (/^(shift\+)?\S$/.test(name) || (name === "enter" && !event.target.matches("a, button"))) {
    focusAnswer();
  }
});
