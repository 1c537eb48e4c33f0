"""The picture with its readings drawn on it, to check them at a glance."""

from functools import cache

from PIL import Image, ImageDraw, ImageFont

from cifre.errors import PictureError
from cifre.reader.ink.marks import Box
from cifre.reader.results import Page

COLOURS = {"ok": "#00703c", "unsure": "#d4351c", "other": "#5a5a8c", "empty": "#b1b4b6"}
LEAST_SIDE = 1200  # pixels: a smaller picture is enlarged, so that the readings can be printed small
LABEL_SHARE = 0.3  # of a field's height
LABEL_SIZES = (11, 36)  # pixels

_font = cache(ImageFont.load_default)


def draw(page: Page) -> Image.Image:
    """Turned so that the writing is upright."""
    if page.picture is None:
        raise PictureError("this page has no picture to draw on: it was rebuilt from JSON")
    scale = max(LEAST_SIDE, *page.picture.size) / max(page.size)
    size = max(1, round(page.size[0] * scale)), max(1, round(page.size[1] * scale))
    canvas = page.picture.convert("RGB").resize(size).rotate(90 * page.turns, expand=True)
    pen = ImageDraw.Draw(canvas)
    boxes = [_turned(Box(*(round(s * scale) for s in field.box)), size, page.turns) for field in page.fields]
    for field, box in zip(page.fields, boxes, strict=True):
        pen.rectangle(box, outline=COLOURS[field.status], width=1 if field.status == "empty" else 2)
    outside_tables = sum(map(len, page.lines))
    for index, (field, box) in enumerate(zip(page.fields, boxes, strict=True)):
        if field.status != "empty":
            height = min(max(round(LABEL_SHARE * box.height), LABEL_SIZES[0]), LABEL_SIZES[1])
            # A cell has room for its label. A number's box is tight, so its label goes above.
            top = max(box.top - height, 0) if index < outside_tables else box.top
            label(pen, field.shown(), (box.left + 1, top + 1), height, COLOURS[field.status])
    return canvas


def label(
    pen: ImageDraw.ImageDraw,
    text: str,
    place: tuple[float, float],
    size: int,
    colour: str,
    anchor: str = "lt",
) -> None:
    left, top, right, bottom = pen.textbbox(place, text, _font(size), anchor)
    pen.rectangle((left - 1, top - 1, right + 1, bottom + 1), fill=colour)
    pen.text(place, text, "white", _font(size), anchor)


def _turned(box: Box, size: tuple[int, int], turns: int) -> Box:
    """Where a box lands when its picture is turned anticlockwise."""
    for _ in range(turns):
        box, size = Box(box.top, size[0] - box.right, box.bottom, size[0] - box.left), size[::-1]
    return box
