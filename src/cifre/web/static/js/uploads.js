// Adding pages: chosen, photographed, dropped or pasted.

import { send } from "./api.js";
import { visit } from "./cursor.js";
import { $ } from "./dom.js";
import { complain, notify } from "./notices.js";
import { state } from "./state.js";
import { refreshStatus } from "./status.js";
import { showView } from "./views.js";

const PICTURE = /^[^.].*\.(jpe?g|png|tiff?|webp|bmp|hei[cf]|pdf)$/i;
const byName = new Intl.Collator(undefined, { numeric: true }).compare;

const waiting = [];

export const isUploading = () => waiting.length > 0;

function add(files) {
  const isIdle = !waiting.length;
  const options = [...new FormData($("options"))].filter(([, value]) => (value.name ?? value) !== "");
  waiting.push(...files.map((file) => ({ file, options })));
  if (isIdle && waiting.length) return uploadAll();
}

/** One at a time, so that pages keep their order and the first can be checked while the rest are read. */
async function uploadAll() {
  const notice = notify("", { kind: "working", actions: { Stop: () => waiting.splice(1) }, demands: true });
  let hasShown = false;
  for (let done = 0; waiting.length; waiting.shift(), done++) {
    const { file, options } = waiting[0];
    notice.update(
      `Reading ${file.name}` + (done || waiting[1] ? `, ${done + 1} of ${done + waiting.length}` : ""),
    );
    try {
      const [first] = await upload(file, options);
      if (first && !hasShown) await show(first);
      hasShown ||= Boolean(first);
    } catch (error) {
      const isAboutFile = error.status === 413; // any other refusal would meet the remaining files too
      complain(
        isAboutFile ? `${file.name}: ${error.message}` : `Reading stopped at ${file.name}: ${error.message}`,
      );
      if (!isAboutFile) waiting.splice(1);
    }
  }
  notice.close();
}

async function upload(file, options) {
  const body = new FormData();
  for (const [name, value] of [["file", file], ...options]) body.append(name, value);
  const { pages, errors } = await send("POST", "pages", body);
  errors.forEach(complain);
  await refreshStatus();
  return pages;
}

/** Someone who is in the middle of checking is left where they are. */
async function show(page) {
  const isChecking = !$("check-view").hidden && state.cell;
  showView("check");
  if (!isChecking) await visit(page);
}

async function filesOf(entry) {
  if (entry.isFile) return [await new Promise((resolve, reject) => entry.file(resolve, reject))];
  const reader = entry.createReader();
  const children = [];
  for (let some; (some = await new Promise((...settle) => reader.readEntries(...settle))).length;)
    children.push(...some);
  const wanted = children.filter((child) =>
    child.isFile ? PICTURE.test(child.name) : !child.name.startsWith("."),
  );
  return (await Promise.all(wanted.sort((a, b) => byName(a.name, b.name)).map(filesOf))).flat();
}

for (const [button, input] of [
  [$("choose"), $("files")],
  [$("photograph"), $("camera")],
]) {
  button.onclick = () => input.click();
  input.onchange = () => {
    add([...input.files]);
    input.value = "";
  };
}

$("options").onsubmit = (event) => event.preventDefault();
document.onpaste = ({ clipboardData }) => void add([...clipboardData.files]);

const isForPage = (event) =>
  event.dataTransfer.types.includes("Files") && !event.target.matches("input[type=file]");
document.ondragover = (event) => {
  document.body.classList.toggle("dropping", isForPage(event));
  if (isForPage(event)) event.preventDefault();
};
document.ondragleave = () => document.body.classList.remove("dropping");
document.ondrop = async (event) => {
  if (!isForPage(event)) return;
  event.preventDefault();
  document.body.classList.remove("dropping");
  const found = [...event.dataTransfer.items]
    .filter((item) => item.kind === "file")
    .map((item) =>
      item.webkitGetAsEntry()?.isDirectory ? filesOf(item.webkitGetAsEntry()) : item.getAsFile(),
    );
  add((await Promise.all(found)).flat());
};
