// Which page and cell are selected, and the ways to move.

import { get } from "./api.js";
import { $ } from "./dom.js";
import { forgetPages, keepPage, loadPage } from "./pages.js";
import { forgetQueue, isDue, nextAfter } from "./queue.js";
import { emit, on, state } from "./state.js";

const trail = []; // the cells left behind by Enter, for going back
let journeys = 0; // of two moves under way, only the later one arrives

export function select(page, cell = null) {
  if (cell?.id !== state.cell?.id) emit("leaving");
  const isNewPage = page !== state.page;
  Object.assign(state, { page, cell });
  if (page) keepPage(page);
  if (isNewPage) emit("page", page);
  emit("cell", cell);
}

/** Selects the `{page, cell}` that `find` resolves to, if any. Meanwhile the inspector takes no typing. */
async function travel(find) {
  emit("leaving");
  const journey = ++journeys;
  setMoving(true);
  try {
    const place = await find();
    if (place && journey === journeys) select(place.page, place.cell);
  } finally {
    if (journey === journeys) setMoving(false);
  }
}

function setMoving(isMoving) {
  state.isMoving = isMoving;
  $("inspector").ariaBusy = String(isMoving);
}

export function advance(after = state.cell?.id) {
  if (state.cell) trail.push([state.page.id, state.cell.id]);
  return travel(async () => (await nextAfter(after)) ?? { page: state.page ?? (await pageNear(0)) });
}

export const goBack = () => trail.length && visit(...trail.pop());

export function move(across, down) {
  const { page, cell } = state;
  const next = cell ? page.neighbour(cell, across, down) : page?.rows[0]?.[0];
  if (next) select(page, next);
}

/** Opens a page at a cell, or else at the first that is due. */
export const visit = (pageId, cellId) => travel(async () => placeOn(await loadPage(pageId), cellId));

export const turnPage = (step) =>
  travel(async () => {
    const [entry] = await get("pages", { start: state.page.id + step, limit: 1, backwards: step < 0 });
    return entry && placeOn(await loadPage(entry.id));
  });

export function chooseQueue(queue) {
  state.queue = queue;
  forgetQueue();
  emit("status", state.status);
  const place = placeOn(state.page);
  return place?.cell ? select(place.page, place.cell) : advance(null);
}

function placeOn(page, cellId) {
  if (!page) return null;
  const due = state.queue === "sample" ? null : [...page.cells.values()].find(isDue);
  return { page, cell: page.cells.get(cellId) ?? due };
}

async function pageNear(start) {
  const [entry] = await get("pages", { start, limit: 1 });
  const nearest = entry ?? (await get("pages", { start, limit: 1, backwards: true }))[0];
  return nearest ? loadPage(nearest.id) : null;
}

/** Takes in the server's version of the selected page, and stays where it was if it can. */
export async function reload() {
  forgetPages();
  forgetQueue();
  const old = state.page;
  if (!old) return state.status.pages && advance();
  const page = await loadPage(old.id);
  if (state.page !== old) return;
  if (!page) return travel(async () => placeOn(await pageNear(old.id)) ?? { page: null });
  if (page.equals(old)) return keepPage(old);
  const index = [...old.cells.values()].indexOf(state.cell);
  const standIn = index >= 0 ? [...page.cells.values()].at(Math.min(index, page.cells.size - 1)) : null;
  select(page, page.cells.get(state.cell?.id) ?? standIn);
}

on("changed", reload);
