// The selected cell, enlarged and set level from the photo itself, with a little of its surroundings.

import { $, sharpPen } from "./dom.js";
import { on, state } from "./state.js";

const FILL = { width: 0.8, height: 0.68 }; // of the canvas, for the cell itself
const LARGEST_SCALE = 5;
const PAPER = { level: 235, mostGain: 4 }; // a dim photo is brightened until its paper reaches this level
const MARGIN = 6; // CSS pixels between the box and its frame, so that the frame hides no ink

const canvas = $("crop");
const probe = new OffscreenCanvas(6, 3).getContext("2d", { willReadFrequently: true });

function gainFor(picture, { x, y, width, height }) {
  probe.drawImage(
    picture,
    x * picture.width,
    y * picture.height,
    width * picture.width,
    height * picture.height,
    0,
    0,
    6,
    3,
  );
  const levels = probe.getImageData(0, 0, 6, 3).data.filter((_, index) => index % 4 < 3);
  return Math.min(Math.max(PAPER.level / Math.max(...levels), 1), PAPER.mostGain);
}

function draw() {
  const pen = sharpPen(canvas);
  const area = state.cell?.area;
  canvas.classList.toggle("blank", !area);
  if (!area) return canvas.style.removeProperty("filter");
  const { picture } = state.page;
  const [width, height] = [area.width * picture.width, area.height * picture.height];
  const view = { width: canvas.clientWidth, height: canvas.clientHeight };
  const scale = Math.min(
    (FILL.width * view.width) / width,
    (FILL.height * view.height) / height,
    LARGEST_SCALE,
  );
  const left = (view.width - width * scale) / 2;
  const top = (view.height - height * scale) / 2;

  pen.imageSmoothingQuality = "high";
  pen.save();
  pen.translate(view.width / 2, view.height / 2);
  pen.rotate(-area.tilt);
  pen.scale(scale, scale);
  pen.drawImage(picture, -area.x * picture.width - width / 2, -area.y * picture.height - height / 2);
  pen.restore();
  canvas.style.filter = `brightness(${gainFor(picture, area)})`;

  const frame = new Path2D();
  frame.roundRect(
    left - MARGIN,
    top - MARGIN,
    width * scale + 2 * MARGIN,
    height * scale + 2 * MARGIN,
    MARGIN,
  );
  const outside = new Path2D(frame);
  outside.rect(0, 0, view.width, view.height);
  pen.fillStyle = "rgb(0 0 0 / 24%)";
  pen.fill(outside, "evenodd");
  Object.assign(pen, { strokeStyle: "white", lineWidth: 2 }).stroke(frame);
}

on("cell", draw);
new ResizeObserver(draw).observe(canvas);
