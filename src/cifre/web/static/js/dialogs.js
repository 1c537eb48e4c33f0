// What all dialogs share. Each hears "opening" in time to fill itself in.

import { $, closeButton } from "./dom.js";
import { focusAnswer } from "./inspector.js";
import { emit } from "./state.js";

export function openDialog(id) {
  emit("leaving");
  $(id).dispatchEvent(new Event("opening"));
  $(id).showModal();
}

for (const button of document.querySelectorAll("[data-opens]")) {
  button.onclick = () => openDialog(button.dataset.opens);
}

for (const dialog of document.querySelectorAll("dialog")) {
  dialog.append(closeButton(() => dialog.close()));
  dialog.setAttribute("closedby", "any");
  dialog.onclose = focusAnswer;
}
