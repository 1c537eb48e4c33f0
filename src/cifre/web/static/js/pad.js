// The drawing pad, which is read as the pen moves.

import { send } from "./api.js";
import { $, element, setText, sharpPen } from "./dom.js";
import { percent, verdict } from "./words.js";

const PEN = 0.035; // of the pad's height, which is the unit of all points
const SENT_HEIGHT = 128; // pixels: the reader shrinks it further
const NOTHING = { text: "", status: "", digits: [] };

const pad = $("pad");
const strokes = [];
let pointer = null;
let isReading = false;
let isUnread = false;

function trace(pen, height, strokeStyle) {
  pen.scale(height, height);
  Object.assign(pen, { strokeStyle, lineWidth: PEN, lineCap: "round", lineJoin: "round" });
  pen.beginPath();
  for (const stroke of strokes) {
    pen.moveTo(stroke[0][0] - PEN / 100, stroke[0][1]); // so that a tap leaves a dot
    for (const point of stroke) pen.lineTo(...point);
  }
  pen.stroke();
}

const draw = () => trace(sharpPen(pad), pad.clientHeight, getComputedStyle(pad).color);

function drawingAsFile() {
  const canvas = new OffscreenCanvas((SENT_HEIGHT * pad.clientWidth) / pad.clientHeight, SENT_HEIGHT);
  const pen = canvas.getContext("2d", { willReadFrequently: true });
  Object.assign(pen, { fillStyle: "white" }).fillRect(0, 0, canvas.width, canvas.height);
  trace(pen, SENT_HEIGHT, "black");
  return canvas.convertToBlob();
}

/** One request at a time, always for the latest drawing. */
async function update() {
  draw();
  isUnread = true;
  if (isReading) return;
  isReading = true;
  try {
    while (isUnread) {
      isUnread = false;
      show(strokes.length ? await send("POST", "pad", await drawingAsFile()) : NOTHING);
    }
  } finally {
    isReading = false;
  }
}

function show(field) {
  setText($("pad-text"), field.text);
  setText($("pad-verdict"), field.status && verdict(field));
  $("pad-verdict").className = `tag ${field.status}`;
  $("chances").replaceChildren(...(field.digits.length ? field.digits : [Array(10).fill(0)]).map(chart));
}

function chart(chances) {
  const best = Math.max(...chances);
  const bar = (chance, digit) => {
    const label = element("small", {}, Math.floor(100 * chance) || "");
    const node = element(
      "div",
      { className: best && chance === best ? "best" : "" },
      label,
      element("i"),
      digit,
    );
    node.style.setProperty("--chance", chance);
    return node;
  };
  const ariaLabel = chances
    .flatMap((chance, digit) => (chance >= 0.01 ? `${digit}: ${percent(chance)}` : []))
    .join(", ");
  return element(
    "div",
    { className: "card chart", role: "img", ariaLabel: ariaLabel || "No digit yet" },
    ...chances.map(bar),
  );
}

function extend(event) {
  if (event.pointerId !== pointer) return;
  const { x, y, height } = pad.getBoundingClientRect();
  strokes.at(-1)?.push([(event.clientX - x) / height, (event.clientY - y) / height]);
  return update();
}

pad.onpointerdown = (event) => {
  if (pointer !== null || event.button) return;
  pad.setPointerCapture((pointer = event.pointerId));
  strokes.push([]);
  extend(event);
};
pad.onpointermove = extend;
pad.onlostpointercapture = () => (pointer = null);
$("pad-undo").onclick = () => (strokes.pop(), update());
$("pad-clear").onclick = () => (strokes.splice(0), update());
new ResizeObserver(draw).observe(pad);
show(NOTHING);
