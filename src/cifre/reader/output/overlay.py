"""The picture with its readings drawn on it, to check them at a glance."""

from functools import cache

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from cifre.errors import PictureError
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
    corners = (np.multiply(field.corners or field.box.corners, scale) for field in page.fields)
    outlines = [_turned(points, size, page.turns) for points in corners]
    for field, outline in zip(page.fields, outlines, strict=True):
        pen.polygon(
            outline.ravel().tolist(), outline=COLOURS[field.status], width=1 + (field.status != "empty")
        )
    outside_tables = sum(map(len, page.lines))
    for index, (field, outline) in enumerate(zip(page.fields, outlines, strict=True)):
        if field.status != "empty":
            top_left, top_right, _, bottom_left = np.roll(outline, -outline.sum(axis=1).argmin(), axis=0)
            height = int(np.clip(LABEL_SHARE * (bottom_left - top_left)[1], *LABEL_SIZES))
            # A cell has room for its label, most often on the right. A number's box is tight.
            (x, y), anchor = (top_left, "lb") if index < outside_tables else (top_right, "rt")
            y = max(y, height) if anchor == "lb" else y + 2
            label(pen, field.shown(), (x, y), height, COLOURS[field.status], anchor)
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


def _turned(points: NDArray[np.float64], size: tuple[int, int], turns: int) -> NDArray[np.float64]:
    """Where points land when their picture is turned anticlockwise."""
    for _ in range(turns):
        points, size = np.column_stack([points[:, 1], size[0] - points[:, 0]]), size[::-1]
    return points
