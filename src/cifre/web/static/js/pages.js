// Pages as the browser holds them: cells that know their place, and the picture turned upright.

import { get, request } from "./api.js";
import * as outbox from "./outbox.js";

const PAGES_KEPT = 8;

export const textOf = (cell) => cell.answer ?? cell.read;
export const kindOf = (cell) => (cell.answer === null ? cell.status : "checked");

class Page {
  constructor(
    { id, file, page, size, turns = 0, lines, tables, headings = [], one_row_per, cells },
    picture,
  ) {
    Object.assign(this, { id, file, page, picture, isForm: Boolean(one_row_per) });
    this.cells = new Map(cells.map((cell) => [cell.id, cell]));
    this.blocks = [lines, ...tables].map((rows, table) => ({
      table,
      headings: headings[table - 1],
      rows: rows.map((row) => row.map((id) => this.cells.get(id))),
    }));
    this.rows = this.blocks.flatMap((block) => block.rows);
    this.places = new Map();
    for (const { table, rows } of this.blocks) {
      rows.forEach((row, y) => row.forEach((cell, x) => this.places.set(cell, { table, row, y, x })));
    }
    for (const cell of cells) cell.area = cell.model && uprightArea(cell, size, turns);
  }

  /** The cell above or below, or the one before or after in reading order. */
  neighbour(cell, across, down) {
    const { row, x } = this.places.get(cell);
    if (row[x + across] && !down) return row[x + across];
    const next = this.rows[this.rows.indexOf(row) + (down || across)];
    return next?.at(down ? Math.min(x, next.length - 1) : Math.min(across, 0));
  }

  describe(cell) {
    const { table, y, x } = this.places.get(cell);
    if (cell.name) return cell.name;
    if (!table) return `Line ${y + 1}, number ${x + 1}`;
    return `${this.blocks.length > 2 ? `Table ${table}, row` : "Row"} ${y + 1}, column ${x + 1}`;
  }

  equals(other) {
    return other.id === this.id && JSON.stringify(other.blocks) === JSON.stringify(this.blocks);
  }
}

/**
 * A cell's rectangle in shares of the picture's width and height, after the picture's quarter turns
 * anticlockwise. It is tilted clockwise about its middle by `tilt` radians.
 */
function uprightArea({ box: [left, top, right, bottom], corners }, size, turns) {
  const [across, down] = turns % 2 ? size.toReversed() : size;
  let [x, y] = [(left + right) / 2 / size[0], (top + bottom) / 2 / size[1]];
  let [width, height, tilt] = [right - left, bottom - top, 0];
  for (let turn = 0; turn < turns; turn++) [x, y, width, height] = [y, 1 - x, height, width];
  if (corners) {
    const side = (from, to) => corners[to].map((end, axis) => end - corners[from][axis]);
    [width, height] = [Math.hypot(...side(0, 1)), Math.hypot(...side(0, 3))];
    tilt = Math.atan2(...side(0, 1).reverse()) - (turns * Math.PI) / 2;
  }
  [width, height] = [width / across, height / down];
  return { x: x - width / 2, y: y - height / 2, width, height, tilt };
}

async function uprightPicture(id, turns = 0) {
  const image = await createImageBitmap(await (await request("GET", `pages/${id}/picture`)).blob());
  const canvas = document.createElement("canvas");
  [canvas.width, canvas.height] = turns % 2 ? [image.height, image.width] : [image.width, image.height];
  const pen = canvas.getContext("2d", { willReadFrequently: true }); // the enlargement measures its light
  pen.translate(canvas.width / 2, canvas.height / 2);
  pen.rotate((-turns * Math.PI) / 2);
  pen.drawImage(image, -image.width / 2, -image.height / 2);
  image.close();
  return canvas;
}

/** Remembers the latest promises by key, except those that fail. */
class Recent extends Map {
  fetch(key, make) {
    const promise = this.get(key) ?? make();
    this.delete(key);
    this.set(key, promise);
    if (this.size > PAGES_KEPT) this.delete(this.keys().next().value);
    promise.catch(() => this.delete(key));
    return promise;
  }
}

const pages = new Recent();
const pictures = new Recent();

async function fetchPage(id) {
  const unseenAnswers = outbox.watch();
  const data = await get(`pages/${id}`);
  const picture = await pictures.fetch(`${id}:${data.turns}`, () => uprightPicture(id, data.turns));
  const page = new Page(data, picture);
  for (const { cell, text } of unseenAnswers()) {
    if (page.cells.has(cell)) page.cells.get(cell).answer = text;
  }
  return page;
}

/** Null if the page has been removed. */
export const loadPage = (id) =>
  pages
    .fetch(id, () => fetchPage(id))
    .catch((error) => (error.status === 404 ? null : Promise.reject(error)));

export const forgetPages = () => pages.clear();

/** Makes this very object the one that `loadPage` gives, since answers are noted on its cells. */
export function keepPage(page) {
  pages.delete(page.id);
  pages.fetch(page.id, async () => page);
}
