"""The picture with its readings drawn on it, to check them at a glance."""

from functools import cache

from PIL import Image, ImageDraw, ImageFont

from cifre.errors import PictureError
from cifre.reader.results import Page

COLOURS = {"ok": "#00703c", "unsure": "#d4351c", "other": "#5a5a8c", "empty": "#b1b4b6"}
LEAST_SIDE = 1200  # pixels: a smaller picture is enlarged, so that the readings can be printed small
LABEL_SHARE = 0.35  # of a field's height
LABEL_SIZES = (11, 36)  # pixels

_font = cache(ImageFont.load_default)


def draw(page: Page) -> Image.Image:
    if page.picture is None:
        raise PictureError("this page has no picture to draw on: it was rebuilt from JSON")
    scale = max(LEAST_SIDE, *page.picture.size) / max(page.size)
    canvas = page.picture.convert("RGB").resize(
        (max(1, round(page.size[0] * scale)), max(1, round(page.size[1] * scale)))
    )
    pen = ImageDraw.Draw(canvas)
    for field in page.fields:
        pen.rectangle(
            [side * scale for side in field.box],
            outline=COLOURS[field.status],
            width=1 if field.status == "empty" else 2,
        )
    for rows, is_cell in ((page.lines, False), *((table.rows, True) for table in page.tables)):
        for field in (field for row in rows for field in row if field.status != "empty"):
            size = min(max(round(LABEL_SHARE * field.box.height * scale), LABEL_SIZES[0]), LABEL_SIZES[1])
            # A cell has room for its label. A number's box is tight, so its label goes above.
            corner = (
                field.box.left * scale + 1,
                max(field.box.top * scale - (0 if is_cell else size), 0) + 1,
            )
            left, top, right, bottom = pen.textbbox(corner, field.shown(), _font(size), anchor="lt")
            pen.rectangle((left - 1, top - 1, right + 1, bottom + 1), fill=COLOURS[field.status])
            pen.text(corner, field.shown(), "white", _font(size), anchor="lt")
    return canvas
