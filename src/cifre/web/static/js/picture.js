// The photo of the page, with a box round each cell.

import { select } from "./cursor.js";
import { $, reveal } from "./dom.js";
import { kindOf } from "./pages.js";
import { emit, on, state } from "./state.js";

const ZOOM = { step: 1.5, most: 12 };
const LARGEST_FIT = 3; // a small crop is not blown up to fill the view
const LEGIBLE = 24; // CSS pixels: a page opens enlarged if its cells would be lower than this

const [frame, scroller, layer, marker] = ["picture", "picture-scroll", "boxes", "marker"].map($);
const boxes = new Map();
let zoom = null; // none until the page has been seen at some size
let hovered = null;

function showPage(page) {
  const isAnother = !page?.picture.isConnected;
  if (isAnother) frame.querySelector("canvas")?.remove();
  boxes.clear();
  layer.replaceChildren();
  if (!page) return;
  frame.prepend(page.picture);
  for (const cell of page.cells.values()) if (cell.area) layer.append(boxFor(cell));
  if (isAnother) zoom = null;
  fit();
}

function boxFor(cell) {
  const box = document.createElementNS(layer.namespaceURI, "rect");
  const { tilt, ...sides } = cell.area;
  for (const [name, share] of Object.entries(sides)) box.setAttribute(name, `${100 * share}%`);
  box.style.rotate = `${tilt}rad`;
  box.setAttribute("class", kindOf(cell));
  box.dataset.cell = cell.id;
  boxes.set(cell.id, box);
  return box;
}

function fittingScale() {
  const { width, height } = state.page.picture;
  return Math.min(scroller.offsetWidth / width, scroller.offsetHeight / height, LARGEST_FIT);
}

function fit() {
  if (!state.page || !scroller.offsetWidth) return;
  if (zoom === null) open();
  else setZoom(zoom);
  showCell(state.cell);
}

/** The whole page if its cells are legible so, and otherwise closer, on the writing. */
function open() {
  const cells = [...state.page.cells.values()].filter((cell) => cell.area);
  const middle = cells.sort((a, b) => a.area.height - b.area.height)[cells.length >> 1];
  setZoom(middle ? LEGIBLE / (middle.area.height * state.page.picture.height * fittingScale()) : 1);
  if (middle && !state.cell) reveal(boxes.get(middle.id), scroller);
}

function setZoom(wanted) {
  zoom = Math.min(Math.max(wanted, 1), ZOOM.most);
  frame.style.width = `${Math.floor(state.page.picture.width * fittingScale() * zoom)}px`;
}

/** Keeps the point under the mouse, or else the middle of the view, where it is. */
function zoomBy(factor, point) {
  const view = scroller.getBoundingClientRect();
  const [x, y] = point ?? [view.x + view.width / 2, view.y + view.height / 2];
  const before = frame.getBoundingClientRect();
  setZoom(zoom * factor);
  const after = frame.getBoundingClientRect();
  const growth = after.width / before.width;
  scroller.scrollBy(after.x + (x - before.x) * growth - x, after.y + (y - before.y) * growth - y);
}

function showCell(cell) {
  marker.hidden = !cell?.area;
  if (marker.hidden) return;
  const { x: left, y: top, width, height, tilt } = cell.area;
  marker.style.rotate = `${tilt}rad`;
  for (const [side, share] of Object.entries({ left, top, width, height }))
    marker.style[side] = `${100 * share}%`;
  reveal(marker, scroller);
}

on("page", showPage);
on("cell", showCell);
on("answer", (cell) => boxes.get(cell.id)?.setAttribute("class", kindOf(cell)));
on("hover", (id) => {
  hovered?.classList.remove("hovered");
  (hovered = boxes.get(id))?.classList.add("hovered");
});

layer.onclick = ({ target }) => {
  if (target.dataset.cell) select(state.page, state.page.cells.get(+target.dataset.cell));
};
layer.onmouseover = layer.onmouseleave = ({ target }) => emit("hover", +target.dataset.cell);
$("zoom-in").onclick = () => zoomBy(ZOOM.step);
$("zoom-out").onclick = () => zoomBy(1 / ZOOM.step);
scroller.onwheel = (event) => {
  if (!event.ctrlKey) return; // which a pinch on a touchpad sets too
  event.preventDefault();
  zoomBy(ZOOM.step ** Math.max(-1, Math.min(-event.deltaY / 50, 1)), [event.clientX, event.clientY]);
};
new ResizeObserver(fit).observe(scroller, { box: "border-box" });
