"""Made-up pages for the tests of workspaces, so that they do not depend on what a model reads."""

import numpy as np
from PIL import Image

from cifre import Field, Page, Reader, Table
from cifre.reader.ink.marks import Box

SIDE = 40  # of a cell, in pixels


def field(shown, x=0, y=0):
    """`12` is ok, `12?` unsure, `?` a word, and an empty string an empty cell."""
    text = shown.removesuffix("?")
    status = {"": "empty", "?": "other"}.get(shown, "ok" if text == shown else "unsure")
    box = Box(x * SIDE, y * SIDE, (x + 1) * SIDE, (y + 1) * SIDE)
    crop = np.full((8, 8), (16 * y + x) % 256, np.uint8) if shown else None
    return Field(text, status, 0.5 if status == "unsure" else 0.99, box, crop=crop)


def page(file="a.jpg", lines=(), table=(), number=1):
    rows = [
        tuple(field(shown, x, y) for x, shown in enumerate(row)) for y, row in enumerate([*lines, *table])
    ]
    size = SIDE * max(map(len, rows), default=1), SIDE * max(len(rows), 1)
    tables = (Table(tuple(rows[len(lines) :])),) if table else ()
    return Page(file, number, size, tuple(rows[: len(lines)]), tables, Image.new("L", size, 255))


def add(workspace, *arguments, **keywords):
    """Adds a made-up page, and returns its id and the ids of its cells in reading order."""
    id = workspace.add(page(*arguments, **keywords), Reader())
    return id, list(workspace.load(id).cells)


def texts(workspace):
    return [stored.page.text for stored in workspace.pages()]
