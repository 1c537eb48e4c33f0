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
  if (!cell) return [element("p", {}, "Select a cell to add or remove something beside it.")];
  const isInTable = page.places.get(cell).table > 0;
  const groups = (isInTable ? IN_TABLES : IN_LINES).map(([subject, part, before, after]) => {
    const path = `cells/${cell.id}/${part}`;
    const adding = [
      [before, "POST", path, { after: false }],
      [after, "POST", path, { after: true }],
    ];
    return group(subject, ...adding, ["Remove", "DELETE", path]);
  });
  if (page.isForm) return isInTable ? groups.slice(0, 1) : []; // a form fixes all else
  return [
    ...groups,
    group(isInTable ? "Table" : "All lines", ["Remove", "DELETE", `cells/${cell.id}/block`]),
  ];
}

$("reshape").addEventListener("opening", () => {
  const path = `pages/${state.page.id}`;
  const adding = state.page.isForm ? [] : [["Add a line", "POST", `${path}/lines`]];
  $("reshape-actions").replaceChildren(
    ...cellGroups(state),
    group("Page", ...adding, ["Remove", "DELETE", path]),
  );
});
