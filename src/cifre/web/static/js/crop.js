// The selected cell, enlarged from the photo itself with a little of its surroundings.

import { $, sharpPen } from "./dom.js";
import { on, state } from "./state.js";

const FILL = { width: 0.8, height: 0.68 }; // of the canvas, for the cell itself
const LARGEST_SCALE = 8;
const MARGIN = 6; // CSS pixels between the box and its frame, so that the frame hides no ink

const canvas = $("crop");

function draw() {
  const pen = sharpPen(canvas);
  const area = state.cell?.area;
  if (!area) return;
  const { picture } = state.page;
  const [width, height] = [area.width * picture.width, area.height * picture.height];
  const view = { width: canvas.clientWidth, height: canvas.clientHeight };
  const scale = Math.min((FILL.width * view.width) / width, (FILL.height * view.height) / height, LARGEST_SCALE);
  const left = (view.width - width * scale) / 2;
  const top = (view.height - height * scale) / 2;

  pen.imageSmoothingQuality = "high";
  const corner = [area.x * picture.width - left / scale, area.y * picture.height - top / scale];
  pen.drawImage(picture, ...corner, view.width / scale, view.height / scale, 0, 0, view.width, view.height);

  const frame = new Path2D();
  frame.roundRect(left - MARGIN, top - MARGIN, width * scale + 2 * MARGIN, height * scale + 2 * MARGIN, MARGIN);
  const outside = new Path2D(frame);
  outside.rect(0, 0, view.width, view.height);
  pen.fillStyle = "rgb(20 22 30 / 30%)";
  pen.fill(outside, "evenodd");
  Object.assign(pen, { strokeStyle: "white", lineWidth: 2 }).stroke(frame);
}

on("cell", draw);
new ResizeObserver(draw).observe(canvas);
