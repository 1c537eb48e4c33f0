"""The reference picture with the form's names drawn on it, and a scale to read boxes off."""

from collections.abc import Iterator, Sequence
from itertools import islice

from PIL import Image, ImageDraw

from cifre.errors import SettingError
from cifre.reader.forms.form import Form
from cifre.reader.ink.marks import Box
from cifre.reader.output.overlay import COLOURS, LEAST_SIDE, label

NAME_SIZES = (9, 22)  # pixels
SCALE_COLOUR = "#1d70b8"
SCALE_STEPS = (20, 50, 100, 200, 500, 1000, 2000)  # pixels of the picture between two marks of the scale
MOST_MARKS = 20

Named = tuple[str, Box]
"""A box with no name is not read."""


def chart(form: Form) -> Image.Image:
    if form.printed is None:
        raise SettingError("this form has no picture to draw its names on")
    return draw(form.printed.picture.image, form.printed.picture.size, list(named_boxes(form)))


def named_boxes(form: Form) -> Iterator[Named]:
    """In pixels of the form's picture."""
    assert form.printed is not None
    reference, names = form.printed, iter(form.blueprint().names)
    yield from (("", area) for area in form.skipped.values())
    for index, zone in enumerate(reference.zones):
        areas = [zone.box] if index < len(form.fields) else [zone.cell(*cell) for cell in zone.cells]
        for name, area in (("", zone.box), *zip(islice(names, len(areas)), areas, strict=True)):
            yield name, Box(*(round(side / reference.scale) for side in area))


def draw(picture: Image.Image, size: tuple[int, int], boxes: Sequence[Named]) -> Image.Image:
    """The boxes are measured on `picture` as if it had this size."""
    zoom = max(1.5 * LEAST_SIDE, *picture.size) / max(size)
    canvas = picture.convert("RGB").resize((round(size[0] * zoom), round(size[1] * zoom)))
    pen = ImageDraw.Draw(canvas, "RGBA")
    step = next((step for step in SCALE_STEPS if max(size) <= MOST_MARKS * step), SCALE_STEPS[-1])
    for x in range(step, size[0], step):
        pen.line((x * zoom, 0, x * zoom, canvas.height), SCALE_COLOUR + "40")
        label(pen, str(x), (x * zoom, 2), NAME_SIZES[1], SCALE_COLOUR, "mt")
    for y in range(step, size[1], step):
        pen.line((0, y * zoom, canvas.width, y * zoom), SCALE_COLOUR + "40")
        label(pen, str(y), (2, y * zoom), NAME_SIZES[1], SCALE_COLOUR, "lm")
    for name, area in boxes:
        pen.rectangle([side * zoom for side in area], outline=COLOURS["ok" if name else "other"], width=2)
    for name, area in boxes:
        if name:
            fitting = round(min(area.height / 3, 1.7 * area.width / len(name)) * zoom)
            height = min(max(fitting, NAME_SIZES[0]), NAME_SIZES[1])
            label(pen, name, (area.left * zoom + 2, area.top * zoom + 2), height, COLOURS["ok"])
    return canvas
