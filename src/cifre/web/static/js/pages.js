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
    for (const cell of cells) cell.area = cell.model && uprightArea(cell.box, size, turns);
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

/** A box in shares of the picture's width and height, after the picture's quarter turns anticlockwise. */
function uprightArea([left, top, right, bottom], [width, height], turns) {
  let area = {
    x: left / width,
    y: top / height,
    width: (right - left) / width,
    height: (bottom - top) / height,
  };
  for (let turn = 0; turn < turns; turn++) {
    area = { x: area.y, y: 1 - area.x - area.width, width: area.height, height: area.width };
  }
  return area;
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
