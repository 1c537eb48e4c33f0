// How far the checking has come: the queues' counts, and the panel shown when no cell is selected.

import { send } from "./api.js";
import { advance, chooseQueue } from "./cursor.js";
import { $, hasMouse, isBusyElsewhere, setText } from "./dom.js";
import * as outbox from "./outbox.js";
import { QUEUES } from "./queue.js";
import { on, state } from "./state.js";
import { refreshStatus } from "./status.js";
import { brief, count, errorRate } from "./words.js";

const SAMPLE = 100;
const NOUNS = { doubts: "doubt", words: "word", sample: "sampled cell", all: "unchecked cell" };

function showCounts(status) {
  for (const button of $("queues").children) {
    button.ariaPressed = String(button.value === state.queue);
    setText(button.lastElementChild, brief(QUEUES[button.value].left(status)));
  }
  const isSampling = state.queue === "sample" && state.cell && status.sample.checked;
  setText($("tally"), isSampling ? errorRate(status.sample) : tally(status));
  document.title = status.doubts ? `cifre: ${count(status.doubts, "doubt")}` : "cifre";
}

const tally = ({ checked, corrected }) => `${count(checked, "cell")} checked, ${corrected} corrected`;

function showRest() {
  const { status, queue, cell } = state;
  const left = QUEUES[queue].left(status);
  $("resting").hidden = Boolean(cell);
  const losesFocus = !left && document.activeElement === $("resume");
  $("resume").hidden = !left;
  if (losesFocus) $("resting-title").focus();
  const { size } = $("sampling").elements;
  size.defaultValue = Math.min(SAMPLE, status.sure);
  $("sampling").hidden = !status.sure || left > 0;
  setText($("resting-title"), title(queue, left, status.sample));
  const trusted = status.sure
    ? `The reader is sure of ${count(status.sure, "more cell")}. A sample shows how often it is wrong.`
    : "";
  setText($("resting-text"), status.sample.checked ? errorRate(status.sample) : left ? "" : trusted);
}

function title(queue, left, sample) {
  if (left) return `${count(left, NOUNS[queue])} to go`;
  if (queue === "sample") return sample.checked ? "The sample is checked" : "Can the sure cells be trusted?";
  return `No ${NOUNS[queue]}s left`;
}

async function drawSample(event) {
  event.preventDefault();
  await outbox.emptied();
  await send("PUT", "sample", { size: event.target.elements.size.valueAsNumber });
  await refreshStatus();
  await chooseQueue("sample");
}

on("status", (status) => (showCounts(status), showRest()));
on("cell", (cell) => {
  showRest();
  if (!cell && hasMouse() && !isBusyElsewhere())
    ($("resume").hidden ? $("resting-title") : $("resume")).focus();
});

for (const button of $("queues").children) button.onclick = () => chooseQueue(button.value);
$("resume").onclick = () => advance([...(state.page?.cells.keys() ?? [])].at(-1));
$("sampling").onsubmit = drawSample;
