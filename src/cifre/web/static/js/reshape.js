// The dialog that adds or removes numbers, rows, columns and pages.

import { $, element } from "./dom.js";
import { removePage, reshape } from "./edits.js";
import { state } from "./state.js";

/** `actions` maps labels to functions. */
function group(subject, actions) {
  const button = ([label, act]) => {
    const className = label === "Remove" ? "danger" : "";
    const onclick = () => ($("reshape").close(), act());
    return element("button", { className, ariaLabel: `${subject}: ${label}`, onclick }, label);
  };
  return element("div", {}, element("b", {}, subject), ...Object.entries(actions).map(button));
}

function cellGroups(page, cell) {
  const removal = (part) => ({ Remove: () => reshape("DELETE", `cells/${cell.id}/${part}`) });
  const actions = (part, before, after) => ({
    [`Add ${before}`]: () => reshape("POST", `cells/${cell.id}/${part}`, { after: false }),
    [`Add ${after}`]: () => reshape("POST", `cells/${cell.id}/${part}`, { after: true }),
    ...removal(part),
  });
  const rows = actions("row", "above", "below");
  const isInTable = page.places.get(cell).table > 0;
  if (page.isForm) return isInTable ? [group("Row", rows)] : []; // a form fixes all else
  return isInTable
    ? [
        group("Row", rows),
        group("Column", actions("column", "left", "right")),
        group("Table", removal("block")),
      ]
    : [
        group("Number", actions("number", "before", "after")),
        group("Line", rows),
        group("All lines", removal("block")),
      ];
}

$("reshape").addEventListener("opening", () => {
  const { page, cell } = state;
  const hint = element("p", {}, "Select a cell to add or remove something beside it.");
  const adding = page.isForm ? {} : { "Add a line": () => reshape("POST", `pages/${page.id}/lines`) };
  const pageGroup = group("Page", { ...adding, Remove: () => removePage(page) });
  $("reshape-actions").replaceChildren(...(cell ? cellGroups(page, cell) : [hint]), pageGroup);
});
