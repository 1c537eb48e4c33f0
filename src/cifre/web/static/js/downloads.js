// The dialog that hands over the result.

import { request, withQuery } from "./api.js";
import { $, element, setText } from "./dom.js";
import * as outbox from "./outbox.js";
import { state } from "./state.js";
import { count } from "./words.js";

const { scope, locale } = $("download-options").elements;
const buttons = [...$("downloads").children];

function prepare() {
  const { pages, doubts, words, checked, has_adapted } = state.status;
  const notes = [
    doubts ? `${count(doubts, "doubt")} left: in the file, each ends in a question mark.` : "No doubts are left.",
    words ? `${count(words, "word")} not typed out: each is a question mark, and may hide a number.` : "",
  ];
  setText($("download-note"), pages ? notes.join(" ").trim() : "Add some pages first.");
  setText($("download-error"), "");
  scope.querySelector("[value=search]").disabled = !$("search").value;
  if (scope.selectedOptions[0].disabled) scope.value = "all";
  for (const button of buttons)
    button.disabled = !({ labels: checked, model: has_adapted }[button.value] ?? pages);
}

async function download(button) {
  button.ariaBusy = "true";
  setText($("download-error"), "");
  try {
    if (!outbox.isEmpty()) await outbox.emptied();
    const pages = { page: { page: state.page?.id }, search: { search: $("search").value } }[scope.value];
    const response = await request(
      "GET",
      withQuery(`downloads/${button.value}`, { ...pages, locale: locale.value }),
    );
    const [, name] = response.headers.get("Content-Disposition").match(/filename="(.*)"/);
    const href = URL.createObjectURL(await response.blob());
    element("a", { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  } catch (error) {
    setText($("download-error"), error.message);
  } finally {
    button.ariaBusy = "false";
  }
}

$("download").addEventListener("opening", prepare);
$("download-options").onsubmit = (event) => event.preventDefault();
$("locales").append(
  ...[...new Set([...navigator.languages, "en-US", "de", "fr", "it"])].map((name) => new Option(name)),
);
for (const button of buttons) button.onclick = () => download(button);
