// The three views, chosen by the address's fragment.

import { $ } from "./dom.js";
import { focusAnswer } from "./inspector.js";
import { on, state } from "./state.js";

const links = [...document.querySelectorAll("nav a")];

export function showView(name) {
  history.replaceState(null, "", `#${name}`);
  render();
}

function render() {
  const asked = links.some((link) => link.hash === location.hash) ? location.hash : "#check";
  const shown = asked === "#check" && !state.status.pages ? "#add" : asked;
  for (const link of links) {
    const view = $(`${link.hash.slice(1)}-view`);
    const wasHidden = view.hidden;
    view.hidden = link.hash !== shown;
    link.ariaCurrent = view.hidden ? null : "page";
    if (wasHidden && !view.hidden) focusAnswer();
  }
}

on("status", render);
addEventListener("hashchange", render);
