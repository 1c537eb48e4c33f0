// What the parts of the page share, and the events by which they learn of changes.

export const state = {
  status: null, // the server's counts for the whole workspace
  revision: 0, // the last change to the workspace that this tab has taken in
  queue: "doubts",
  page: null,
  cell: null, // none while the inspector rests
  isMoving: false, // the next cell is on its way
};

const events = new EventTarget();

/**
 * status: new counts. changed: the workspace changed, other than by an answer from this tab.
 * leaving, page, cell: the selection is about to move, and has moved. hover: the mouse is over a cell's id.
 * answer: a cell was answered. saved: the server stored an edit. refused: it would not store an answer.
 */
export const on = (name, listener) => events.addEventListener(name, (event) => listener(event.detail));
export const emit = (name, detail) => events.dispatchEvent(new CustomEvent(name, { detail }));
