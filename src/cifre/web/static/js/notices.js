// Messages in the corner. They stay until they are dealt with.

import { $, closeButton, element } from "./dom.js";

/** `actions` maps labels to functions. A notice that `demands` one of them has no other way out. */
export function notify(text, { actions = {}, kind = "", demands = false } = {}) {
  const message = element("p", {}, text);
  const notice = element("div", { className: `notice ${kind}` }, message);
  const close = () => notice.remove();
  for (const [label, act] of Object.entries(actions)) {
    notice.append(element("button", { onclick: () => (close(), act()) }, label));
  }
  if (!demands) notice.append(closeButton(close));
  $("notices").append(notice);
  return { close, update: (text) => (message.textContent = text) };
}

export function complain(text) {
  const isShown = [...$("notices").querySelectorAll("p")].some((message) => message.textContent === text);
  if (!isShown) notify(text, { kind: "problem" });
}
