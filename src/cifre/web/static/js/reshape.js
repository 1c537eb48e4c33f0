// The dialog that adds or removes numbers, rows, columns and pages.

import { $, element } from "./dom.js";
import { reshape } from "./edits.js";
import { state } from "./state.js";

const IN_LINES = [
  ["Number", "number", "Add before", "Add after"],
  ["Line", "row", "Add above", "Add below"],
];
const IN_TABLES = [
  ["Row", "row", "Add above", "Add below"],
  ["Column", "column", "Add left", "Add right"],
];

function action(subject, label, ...request) {
  const className = request[0] === "DELETE" ? "danger" : "";
  const onclick = () => ($("reshape").close(), reshape(...request));
  return element("button", { className, ariaLabel: `${subject}: ${label}`, onclick }, label);
}

const group = (subject, ...actions) =>
  element("div", {}, element("b", {}, subject), ...actions.map((each) => action(subject, ...each)));

function cellGroups({ page, cell }) {
  if (page.isForm) return [element("p", {}, "The form fixes the cells of this page.")];
  if (!cell) return [element("p", {}, "Select a cell to add or remove something beside it.")];
  return (page.places.get(cell).table ? IN_TABLES : IN_LINES).map(([subject, part, before, after]) => {
    const path = `cells/${cell.id}/${part}`;
    const adding = [[before, "POST", path, { after: false }], [after, "POST", path, { after: true }]];
    return group(subject, ...adding, ["Remove", "DELETE", path]);
  });
}

$("reshape").addEventListener("opening", () => {
  const path = `pages/${state.page.id}`;
  const adding = state.page.isForm ? [] : [["Add a line", "POST", `${path}/lines`]];
  $("reshape-actions").replaceChildren(...cellGroups(state), group("Page", ...adding, ["Remove", "DELETE", path]));
});
