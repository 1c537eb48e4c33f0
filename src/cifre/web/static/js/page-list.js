// The list of pages. It shows a window round the selected page, however many the workspace holds.

import { get } from "./api.js";
import { turnPage, visit } from "./cursor.js";
import { $, element, reveal } from "./dom.js";
import { on, state } from "./state.js";
import { count, pageName, shortName } from "./words.js";

const REACH = 40; // pages listed on either side

const list = $("page-list");
let entries = [];
let centre = 0;
let requests = 0;

async function listAround(start) {
  const request = ++requests;
  const query = { search: $("search").value, limit: REACH };
  const [before, after] = await Promise.all([
    get("pages", { ...query, start, backwards: true }),
    get("pages", { ...query, start: start + 1 }),
  ]);
  if (request !== requests) return;
  $("earlier").hidden = before.length < REACH;
  $("later").hidden = after.length < REACH;
  const fresh = [...before.reverse(), ...after];
  const hasMoved = centre !== start || !entries.length;
  centre = start;
  if (JSON.stringify(fresh) === JSON.stringify(entries)) return;
  entries = fresh;
  list.replaceChildren(...entries.map(item));
  markSelected(hasMoved);
}

function item(entry) {
  const button = element(
    "button",
    { value: entry.id, title: pageName(entry), onclick: () => (toggleDrawer(false), visit(entry.id)) },
    element("span", {}, shortName(entry)),
    element("b", {}),
  );
  showDoubts(button, entry.doubts);
  return element("li", {}, button);
}

function showDoubts(button, doubts) {
  button.lastChild.className = doubts ? "tag unsure" : "done";
  button.lastChild.textContent = doubts || "✓";
  button.lastChild.title = count(doubts, "doubt");
}

const selectedButton = () => list.querySelector(`button[value="${state.page?.id}"]`);

function markSelected(shouldReveal) {
  list.querySelector("[aria-current]")?.removeAttribute("aria-current");
  const button = selectedButton();
  if (button) button.ariaCurrent = "page";
  const target = button ?? list.querySelector(`button[value="${centre}"]`);
  if (target && shouldReveal) reveal(target, list.parentElement);
}

function toggleDrawer(isOpen) {
  $("pages").classList.toggle("open", isOpen);
  $("show-pages").ariaExpanded = String(isOpen);
  markSelected(isOpen);
}

on("page", (page) => {
  if (page) Object.assign($("page-name"), { textContent: shortName(page), title: pageName(page) });
  markSelected(true);
  if (!selectedButton()) listAround(page?.id ?? 0);
});
on("answer", () => {
  const doubts = [...state.page.cells.values()].filter(
    (cell) => cell.answer === null && cell.status === "unsure",
  );
  if (selectedButton()) showDoubts(selectedButton(), doubts.length);
  entries = entries.map((entry) =>
    entry.id === state.page.id ? { ...entry, doubts: doubts.length } : entry,
  );
});
on("changed", () => listAround(centre));
on("status", ({ pages }) => ($("search").placeholder = `Search ${count(pages, "page")}`));

$("search").oninput = () => listAround(0);
$("earlier").onclick = () => listAround(entries[0].id);
$("later").onclick = () => listAround(entries.at(-1).id);
$("previous-page").onclick = () => turnPage(-1);
$("next-page").onclick = () => turnPage(1);
$("show-pages").onclick = () => toggleDrawer(true);
$("pages").onclick = ({ target }) => {
  if (target === $("pages")) toggleDrawer(false);
};
$("pages").onkeydown = ({ key }) => {
  if (key === "Escape") toggleDrawer(false);
};
