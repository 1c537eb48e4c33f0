// Answers on their way to the server. Typing never waits for it: each answer is kept in the browser's
// storage until the server has it on disk, and so outlives a stopped server or a closed tab.

import { send } from "./api.js";
import { $, setText } from "./dom.js";
import { emit, state } from "./state.js";

const RETRY_MILLISECONDS = 1000;
const FINAL_REFUSALS = [404, 409, 422]; // any other failure may pass

const answers = []; // all that this tab has given, in order
let done = 0; // how many of them the server has dealt with
let sending = Promise.resolve();

const prefix = () => `cifre:${state.status.id}:`;

export const isEmpty = () => done === answers.length;
export const emptied = () => sending;
export const forget = (answer) => localStorage.removeItem(answer.key);

/** `answer` has `cell`, `page`, `text`, the answer that it `replaces`, and `where` it is in words. */
export function post(answer) {
  const order = `${Date.now()}:${String(answers.length).padStart(8, "0")}`;
  const stored = { ...answer, key: `${prefix()}${order}:${answer.cell}` };
  enqueue(stored);
  localStorage.setItem(stored.key, JSON.stringify(stored));
}

/** Sends what an earlier visit could not. */
export function resume() {
  const keys = Object.keys(localStorage).filter((key) => key.startsWith(prefix()));
  for (const key of keys.sort()) enqueue(JSON.parse(localStorage.getItem(key)));
}

/** Call before fetching a page. The function returned lists the answers that the page may lack. */
export function watch() {
  const first = done;
  return () => answers.slice(first);
}

function enqueue(answer) {
  answers.push(answer);
  sending = sending.then(() => deliver(answer));
}

async function deliver(answer) {
  const { cell, text, replaces } = answer;
  for (;;) {
    try {
      const edit = await send("PUT", `cells/${cell}/answer`, { text, replaces });
      forget(answer);
      return finish("saved", edit);
    } catch (error) {
      if (FINAL_REFUSALS.includes(error.status)) return finish("refused", { answer, error });
      setText($("saving"), `${answers.length - done} not saved yet: ${error.message}`);
      await new Promise((resolve) => setTimeout(resolve, RETRY_MILLISECONDS));
    }
  }
}

function finish(event, detail) {
  done += 1;
  setText($("saving"), "");
  emit(event, detail);
}
