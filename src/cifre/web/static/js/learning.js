// The dialog that adapts the reader, and the progress shown on its button.

import { send } from "./api.js";
import { visit } from "./cursor.js";
import { $, element, setText } from "./dom.js";
import { notify } from "./notices.js";
import * as outbox from "./outbox.js";
import { on } from "./state.js";
import { refreshStatus } from "./status.js";
import { showView } from "./views.js";
import { count, percent } from "./words.js";

const DOING = { adapting: "Learning", rereading: "Reading" };

let wasRunning = false;
let shownSuspects = "";

function describe({ stage, adaptation, error }) {
  const doing = { adapting: "Learning from your answers.", rereading: "Reading the unchecked cells again." };
  const ending = { ...doing, stopped: "Stopped.", failed: `That failed: ${error}` }[stage];
  if (!adaptation) return ending ?? (stage === "done" ? "The unchecked cells were read again." : "");
  const { before, after, improved, held_back } = adaptation;
  const outcome = improved
    ? `On ${count(held_back, "checked cell")} held back, the reader went from ${percent(before)} to ${percent(after)} right.`
    : "Learning did not make the reader better, so it is unchanged. More checked cells may help.";
  return `${outcome} ${ending ?? ""}`;
}

function showSuspects(suspects) {
  if (JSON.stringify(suspects) === shownSuspects) return;
  shownSuspects = JSON.stringify(suspects);
  const button = ({ page, cell, label }) => {
    const onclick = () => ($("learn").close(), showView("check"), visit(page, cell));
    return element("button", { className: "chip", onclick }, label || "empty");
  };
  $("suspects").hidden = !suspects.length;
  $("suspects").replaceChildren("These answers look wrong:", ...suspects.map(button));
}

function show({ learning, checked, model, has_adapted }) {
  const isRunning = learning.stage in DOING;
  const progress = `${DOING[learning.stage]} ${Math.floor(100 * learning.share)}%`;
  setText($("learn-button").lastChild, isRunning ? progress : "Learn");
  $("learn-button").classList.toggle("running", isRunning);
  $("learn-button").style.setProperty("--share", `${100 * learning.share}%`);
  setText($("examples"), count(checked, "checked cell"));
  setText($("model"), model);
  setText($("learn-report"), describe(learning));
  showSuspects(learning.adaptation?.suspects ?? []);
  Object.assign($("learn-progress"), { hidden: !isRunning, value: learning.share });
  Object.assign($("learn-start"), { hidden: isRunning, disabled: !checked });
  $("reread").hidden = isRunning || !has_adapted;
  $("learn-stop").hidden = !isRunning;
  if (wasRunning && !isRunning && !$("learn").open) notify(describe(learning));
  wasRunning = isRunning;
}

async function tell(method, body) {
  await outbox.emptied();
  await send(method, "learning", body);
  await refreshStatus();
}

on("status", show);
$("learn-start").onclick = () => tell("POST", { adapt: true });
$("reread").onclick = () => tell("POST", { adapt: false });
$("learn-stop").onclick = () => tell("DELETE");
