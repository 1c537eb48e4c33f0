// The page's lines and tables as they will be downloaded.

import { select } from "./cursor.js";
import { $, element, reveal } from "./dom.js";
import { kindOf, textOf } from "./pages.js";
import { emit, on, state } from "./state.js";

const sheet = $("sheet");
const nodes = new Map();
let selected = null;
let hovered = null;

function showPage(page) {
  nodes.clear();
  const blocks = page?.blocks.filter((block) => block.rows.length) ?? [];
  const nothing = element("p", { className: "nothing" }, "No numbers were found on this page.");
  sheet.replaceChildren(
    ...(blocks.length ? blocks.map((block) => (block.table ? table : lines)(block)) : [nothing]),
  );
}

function lines({ rows }) {
  const name = (row) => (row[0].name ? [element("span", { className: "name" }, row[0].name)] : []);
  const line = (row) => element("li", {}, ...name(row), ...row.map((cell) => nodeFor("span", cell)));
  return element("ol", { className: "lines" }, ...rows.map(line));
}

function table({ rows, headings, table: number }) {
  const heading = (scope, index) =>
    element("th", { scope }, headings?.[scope === "col" ? "columns" : "rows"][index] ?? index + 1);
  const head = element("tr", {}, element("td"), ...rows[0].map((_, x) => heading("col", x)));
  const body = rows.map((row, y) =>
    element("tr", {}, heading("row", y), ...row.map((cell) => nodeFor("td", cell))),
  );
  const ariaLabel = headings?.name || `Table ${number}`;
  return element("table", { ariaLabel }, element("thead", {}, head), element("tbody", {}, ...body));
}

function nodeFor(tag, cell) {
  const node = element(tag);
  node.dataset.cell = cell.id;
  nodes.set(cell.id, node);
  paint(cell);
  return node;
}

function paint(cell) {
  const node = nodes.get(cell.id);
  if (!node) return;
  node.className = `cell ${kindOf(cell)}`;
  node.textContent = textOf(cell) + (kindOf(cell) === "unsure" ? "?" : "");
}

function showCell(cell) {
  selected?.removeAttribute("aria-current");
  selected = nodes.get(cell?.id);
  if (!selected) return;
  selected.ariaCurrent = "true";
  reveal(selected, sheet);
}

on("page", showPage);
on("cell", showCell);
on("answer", paint);
on("hover", (id) => {
  hovered?.classList.remove("hovered");
  (hovered = nodes.get(id))?.classList.add("hovered");
});

sheet.onclick = ({ target }) => {
  if (target.dataset.cell) select(state.page, state.page.cells.get(+target.dataset.cell));
};
sheet.onmouseover = sheet.onmouseleave = ({ target }) => emit("hover", +target.dataset.cell);
