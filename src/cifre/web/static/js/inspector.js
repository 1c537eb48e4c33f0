// The question put to the person: is this reading right?

import { advance, goBack } from "./cursor.js";
import { $, element, hasMouse, isBusyElsewhere, setText } from "./dom.js";
import { answer } from "./edits.js";
import { kindOf, textOf } from "./pages.js";
import { on, state } from "./state.js";
import { verdict } from "./words.js";

const CHOICES = 3;

const input = $("answer");
let seen = null; // the cell's id, answer and text when the input was filled

export const isEdited = () => state.cell !== null && input.value !== seen.text;

export function fill() {
  const { cell } = state;
  seen = { id: cell.id, answer: cell.answer, text: textOf(cell) };
  input.value = seen.text;
  if (document.activeElement === input) input.select();
}

/** On a phone this would open the keyboard, so there it waits to be asked. */
export function focusAnswer() {
  if (!state.cell || !hasMouse() || isBusyElsewhere() || document.activeElement === input) return;
  input.focus({ preventScroll: true });
}

function commit() {
  answer(state.page, state.cell, input.value.trim().replace(/\s+/g, " "), seen.answer);
  fill();
}

function accept() {
  if (state.isMoving) return;
  commit();
  return advance();
}

function show(cell) {
  $("checking").hidden = !cell;
  if (!cell) return (seen = null);
  // Rereading must neither wipe what is being typed nor swap the reading just before Enter.
  if (cell.id !== seen?.id || (cell.answer !== seen.answer && !isEdited())) fill();
  setText($("where"), state.page.describe(cell));
  setText($("verdict"), describe(cell));
  $("verdict").className = `tag ${kindOf(cell)}`;
  setText($("reason"), cell.finding || (cell.answer === null && cell.reason) || "");
  $("choices").replaceChildren(...choicesFor(cell).map(choiceButton));
  focusAnswer();
}

function describe(cell) {
  if (cell.answer === null) return cell.model ? verdict(cell) : "added";
  return cell.answer === cell.read || !cell.model ? "checked" : `corrected from ${cell.read || "empty"}`;
}

function choicesFor(cell) {
  const readings = [cell.suggestion, cell.read, ...cell.alternatives.map(([text]) => text)];
  const numbers = [...new Set(readings)].filter((text) => text && text !== "?").slice(0, CHOICES + 1);
  return [...numbers, "", "?"].filter((text) => text !== seen.text);
}

function choiceButton(text) {
  const onclick = () => {
    input.value = text;
    return accept();
  };
  const className = text === state.cell.suggestion ? "chip suggested" : "chip";
  const label = text === "" ? "empty" : text === "?" ? "word" : text;
  return element("button", { type: "button", className, onclick }, label);
}

on("cell", show);
on("leaving", () => isEdited() && commit());

$("checking").onsubmit = (event) => (event.preventDefault(), accept());
$("check-view").onmousedown = (event) => {
  const isTool = event.target.closest("button, .picture, #sheet");
  if (isTool && document.activeElement === input) event.preventDefault(); // the focus, and a phone's keyboard, stay
};
$("skip").onclick = () => advance();
$("back").onclick = goBack;
$("letters").onclick = () => {
  const isOn = input.inputMode === "decimal";
  input.inputMode = isOn ? "text" : "decimal";
  $("letters").ariaPressed = String(isOn);
  input.blur();
  input.focus();
};
input.onbeforeinput = (event) => {
  if (state.isMoving) event.preventDefault();
};
input.onfocus = () => {
  if (!isEdited()) input.select();
};
