// Answers, changes of shape, and this tab's undo and redo.

import { send } from "./api.js";
import { reload, visit } from "./cursor.js";
import { $ } from "./dom.js";
import { notify } from "./notices.js";
import * as outbox from "./outbox.js";
import { loadPage } from "./pages.js";
import { emit, on, state } from "./state.js";
import { refreshStatus } from "./status.js";
import { shortName } from "./words.js";

const storageKey = () => `cifre:${state.status.id}`;

let history = { undo: [], redo: [] }; // ids of edits; reversing one gives an edit for the other list
const findingsShown = new Map();
let working = Promise.resolve();

export function restoreHistory() {
  history = JSON.parse(sessionStorage.getItem(storageKey())) ?? history;
  keepHistory();
}

export function answer(page, cell, text, replaces = cell.answer) {
  if (text === cell.answer) return;
  cell.answer = text;
  emit("answer", cell);
  const where = `${shortName(page)}, ${page.describe(cell)}`;
  outbox.post({ page: page.id, cell: cell.id, text, replaces, where });
}

export const reshape = (method, path, body) =>
  inTurn(async () => {
    const edit = await send(method, path, body);
    record(edit);
    return edit;
  });

/** The last page takes the undo button with it when it goes, so this offers another. */
export async function removePage(page) {
  await reshape("DELETE", `pages/${page.id}`);
  if (!state.status.pages) notify(`Removed ${shortName(page)}.`, { actions: { Undo: undo } });
}

export const undo = () => reverse("undo", "redo");
export const redo = () => reverse("redo", "undo");

function reverse(from, to) {
  return inTurn(async () => {
    if (!history[from].length) return null;
    const edit = await send("POST", `edits/${history[from].at(-1)}/undo`).catch((error) => {
      if (error.status === 409) history[from].pop(); // it never will be undone, and must not block the rest
      keepHistory();
      throw error;
    });
    history[from].pop();
    history[to].push(edit.id);
    keepHistory();
    return edit;
  });
}

/** Runs an edit after all earlier ones have been saved, and then shows what it touched. */
function inTurn(makeEdit) {
  emit("leaving");
  const turn = working.then(outbox.emptied).then(async () => {
    const edit = await makeEdit();
    if (!edit) return;
    await report(edit);
    await reload();
    const isElsewhere = edit.page !== state.page?.id && (await loadPage(edit.page));
    if (edit.cell || isElsewhere) await visit(edit.page, edit.cell);
    await refreshStatus();
  });
  working = turn.catch(() => {});
  return turn;
}

function record(edit) {
  history = { undo: [...history.undo, edit.id], redo: [] };
  keepHistory();
}

function keepHistory() {
  sessionStorage.setItem(storageKey(), JSON.stringify(history));
  $("undo").disabled = !history.undo.length;
  $("redo").disabled = !history.redo.length;
}

/** A refused answer stays in the browser's storage until its author has chosen what becomes of it. */
function askAbout({ answer: mine, error }) {
  const drop = () => outbox.forget(mine);
  const insist = async () => {
    const page = await loadPage(mine.page);
    const cell = page?.cells.get(mine.cell);
    if (!cell) return askAbout({ answer: mine, error: new Error("the cell is gone") });
    answer(page, cell, mine.text);
    drop();
    emit("cell", state.cell);
  };
  const actions = { "Use mine": insist, "Drop mine": drop };
  notify(`${mine.where}: “${mine.text}” is not saved, as ${error.message}.`, {
    actions,
    kind: "problem",
    demands: true,
  });
  reload();
}

/** Says what the page's form still finds wrong, in place of what was said of that page before. */
async function report({ page: id, file, findings = {} }) {
  findingsShown.get(id)?.close();
  const found = Object.values(findings).join(". ");
  if (found) findingsShown.set(id, notify(`${shortName({ file })}, ${found}.`, { kind: "problem" }));
  if (!file) return;
  for (const cell of (await loadPage(id))?.cells.values() ?? []) cell.finding = findings[cell.id] ?? "";
}

on("saved", record);
on("saved", report);
on("refused", askAbout);
$("undo").onclick = undo;
$("redo").onclick = redo;
