// Small helpers for building the page. Text only ever enters it as text nodes, never as markup.

export const $ = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

export const closeButton = (onclick) =>
  Object.assign($("closer").content.firstElementChild.cloneNode(true), { onclick });

/** Leaves equal text alone, so that a screen reader does not announce it again. */
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

/** Scrolls `container` alone, and only if `node` is near its edge or beyond it. */
export function reveal(node, container) {
  const inner = node.getBoundingClientRect();
  const outer = container.getBoundingClientRect();
  const shift = (start, size) => {
    const offset = inner[start] + inner[size] / 2 - (outer[start] + outer[size] / 2);
    return Math.abs(offset) + inner[size] / 2 > outer[size] * 0.38 ? offset : 0;
  };
  container.scrollBy(shift("left", "width"), shift("top", "height"));
}

/** The canvas's pen, cleared, with one unit to a CSS pixel and as sharp as the screen. */
export function sharpPen(canvas) {
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = canvas.clientHeight * devicePixelRatio;
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  return pen;
}

export const isBusyElsewhere = () => document.activeElement.matches("input:not(#answer), dialog[open] *");

export const hasMouse = () => !matchMedia("(pointer: coarse)").matches;
