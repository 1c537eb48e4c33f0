// The cells to check next, across all pages. Their pages are fetched ahead, so that Enter is instant.

import { get } from "./api.js";
import * as outbox from "./outbox.js";
import { loadPage } from "./pages.js";
import { state } from "./state.js";

const PAGES_AHEAD = 3;

export const QUEUES = {
  doubts: { statuses: ["unsure"], left: (status) => status.doubts },
  words: { statuses: ["other"], left: (status) => status.words },
  sample: { statuses: ["ok"], left: ({ sample }) => sample.size - sample.checked },
  all: { statuses: ["ok", "unsure", "other"], left: (status) => status.doubts + status.words + status.sure },
};

let stops = [];
let stopsFollow = null; // the queue and cell for which they were fetched

export const isDue = (cell) => cell.answer === null && QUEUES[state.queue].statuses.includes(cell.status);

export const forgetQueue = () => (stopsFollow = null);

/** The first unchecked `{page, cell}` after the cell with this id, or null if there is none. */
export async function nextAfter(id) {
  const found = stopsFollow === `${state.queue}:${id}` && (await takeStop());
  if (found) return found;
  await outbox.emptied();
  stops = await get(`queues/${state.queue}`, { after: id });
  return takeStop();
}

async function takeStop() {
  for (let stop; (stop = stops.shift());) {
    const page = await loadPage(stop.page);
    const cell = page?.cells.get(stop.cell);
    if (cell && isDue(cell)) {
      stopsFollow = `${state.queue}:${cell.id}`;
      const ahead = [...new Set(stops.map((later) => later.page))].slice(0, PAGES_AHEAD);
      Promise.allSettled(ahead.map(loadPage));
      return { page, cell };
    }
  }
  return null;
}
