"""Drafting a form file from a sample page, for a person to rename and complete."""

import io
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import cv2
import numpy as np
from PIL import Image

from cifre.errors import PictureError, SettingError
from cifre.reader.forms import bending, chart
from cifre.reader.forms.blas import one_blas_thread
from cifre.reader.forms.blueprint import SKIP
from cifre.reader.forms.form import VERSION, Form
from cifre.reader.forms.guessing import describe
from cifre.reader.forms.parsing import MOST_BOXES
from cifre.reader.forms.printing import Print
from cifre.reader.ink.light import dark_on_light
from cifre.reader.ink.marks import Box
from cifre.reader.layout.cells import DIGIT_BOX
from cifre.reader.layout.lines import Patch
from cifre.reader.orientation import Attempt
from cifre.reader.pictures import Source, load
from cifre.reader.pipeline import Reader
from cifre.reader.recognition.recogniser import Grey

CORNER_ERROR = 1.5  # pixels
SAME_EDGE = 0.15  # of a cell: edges that the picture shows this well need not be spelt out
BOX_HEIGHTS = (0.015, 0.12)  # of the page's longer side: a lone box to write in
BOX_GAP = 0.4  # of their height: boxes that are closer belong to one strip
RECTANGULAR = 0.85  # of its bounds: what such a box fills
ROOM = 0.6  # digit heights of room round a number that stands in no box

PREFACE = """\
# Put your own names in place of field1, table1, c1, r1 and so on. A row or column named "skip" is not read.
# Then add rules to a field or table, such as range = [0, 20], decimals = 1 or sums = ["total = c1 .. c3"].
"""

Sections = dict[str, dict[str, Any]]
Patches = Sequence[Sequence[Patch]]


@dataclass(frozen=True)
class Draft:
    form: Form
    """It has no picture if the sample is a plain grid, with too little print to align pages by."""
    chart: Image.Image


def draft(sample: Source, picture_name: str) -> Draft:
    """From the first page of `sample`, blank or filled in. The form's picture is that page, straightened."""
    [picture] = load(sample, slice(1))
    attempt = Reader(layout="table").survey(dark_on_light(picture.grey))[0]
    grey = _flattened(attempt.sheet.grey, attempt.plan.tables)
    fields, tables = _sections(attempt, grey)
    if not fields and not tables:
        raise PictureError(
            f"{picture.file or 'picture'}: no table, box or number was found to make a form of"
        )
    Image.fromarray(grey).save(png := io.BytesIO(), "PNG")

    def form(tables: Sections) -> Form:
        return Form.parse(_text({"": {"picture": picture_name}} | fields | tables), png.getvalue())

    try:
        exact = form(tables)
    except SettingError:
        if not tables:
            raise
        return _plain_draft(tables, grey)
    try:
        short = form({name: _without(keys, "row_edges", "column_edges") for name, keys in tables.items()})
    except SettingError:
        short = exact
    pairs = zip(chart.named_boxes(exact), chart.named_boxes(short), strict=True)
    is_same = all(
        abs(np.subtract(a, b)).max() < SAME_EDGE * min(a.width, a.height) for (_, a), (_, b) in pairs
    )
    return Draft(short if is_same else exact, chart.chart(short if is_same else exact))


def _plain_draft(tables: Sections, grey: Grey) -> Draft:
    form = Form.parse(
        _text({name: _without(keys, "box", "row_edges", "column_edges") for name, keys in tables.items()})
    )
    names, boxes = iter(form.blueprint().names), []
    for table, keys in zip(form.tables, tables.values(), strict=True):
        left, top, right, bottom = keys["box"]
        xs, ys = [left, *keys["column_edges"], right], [top, *keys["row_edges"], bottom]
        boxes += [(next(names), Box(xs[x], ys[y], xs[x + 1], ys[y + 1])) for y, x in table.cells]
    return Draft(form, chart.draw(Image.fromarray(grey), (grey.shape[1], grey.shape[0]), boxes))


def _sections(attempt: Attempt, grey: Grey) -> tuple[Sections, Sections]:
    tables: Sections = {}
    for number, table in enumerate(attempt.plan.tables, 1):
        xs, ys = _edges(table, grey.shape)
        keys = describe([list(map(attempt.reading_of, row)) for row in table])
        edges = {"column_edges": xs[1:-1], "row_edges": ys[1:-1]}
        tables[f"tables.table{number}"] = {"box": [xs[0], ys[0], xs[-1], ys[-1]]} | keys | edges

    readings = [(patch.box, attempt.readings[patch]) for line in attempt.plan.lines for patch in line]
    numbers = [box for box, reading in readings if reading.status == "ok" and len(reading.text) > 1]
    fields: list[dict[str, Any]] = []
    for area, boxes in (*_strips(grey), *((b.grown(round(ROOM * b.height), grey.shape), 1) for b in numbers)):
        x, y = area.middle
        taken = [Box(*keys["box"]) for keys in (*fields, *tables.values())]
        if not any(box.left < x < box.right and box.top < y < box.bottom for box in taken):
            fields.append({"box": list(area)} | ({"boxes": boxes} if boxes > 1 else {}))
    fields.sort(key=lambda keys: keys["box"][1::-1])
    return {f"fields.field{number}": keys for number, keys in enumerate(fields, 1)}, tables


def _edges(table: Patches, shape: tuple[int, ...]) -> tuple[list[int], list[int]]:
    """Of the columns and of the rows, as if the rules were straight."""
    left, top, right, bottom = np.array([[patch.box for patch in row] for row in table]).transpose(2, 0, 1)
    xs, ys = np.median([*left.T, right[:, -1]], axis=1), np.median([*top, bottom[-1]], axis=1)
    return xs.clip(0, shape[1]).astype(int).tolist(), ys.clip(0, shape[0]).astype(int).tolist()


@one_blas_thread()
def _flattened(grey: Grey, tables: Sequence[Patches]) -> Grey:
    """With the bends of the paper taken out, so that each rule is straight and a box can describe it."""
    wanted, seen = [], []
    for table in tables:
        xs, ys = _edges(table, grey.shape)
        for y, row in enumerate(table):
            for x, patch in enumerate(row):
                wanted += [(xs[x], ys[y]), (xs[x + 1], ys[y + 1])]
                seen += [patch.box[:2], patch.box[2:]]
    if not wanted:
        return grey
    height, width = grey.shape
    basis, mesh = bending.Basis(width, height, has_perspective=False), bending.mesh(width, height)
    precisions = np.full((len(seen), 2), CORNER_ERROR**-2)
    weights = bending.fit(
        basis.at(np.array(wanted)), np.subtract(seen, wanted), precisions, np.ones(len(seen))
    )[0]
    places = mesh + (basis.at(mesh.reshape(-1, 2)) @ weights.T).reshape(mesh.shape)
    return bending.Warp(places.astype(np.float32)).flatten(grey, (0, 0, width, height), beyond=None)


def _strips(grey: Grey) -> list[tuple[Box, int]]:
    """The boxes to write in, with one-digit boxes that stand side by side joined and counted."""
    strips: list[tuple[Box, int]] = []
    for box in sorted(_rectangles(grey)):
        for index, (strip, count) in enumerate(strips):
            is_next = max(abs(box.left - strip.right), abs(box.top - strip.top)) < BOX_GAP * box.height
            if (
                is_next
                and max(box.width, strip.width / count) < DIGIT_BOX * box.height
                and count < MOST_BOXES
            ):
                strips[index] = strip._replace(right=box.right), count + 1
                break
        else:
            strips.append((box, 1))
    return [(strip, count) for strip, count in strips if strip.width > strip.height]


def _rectangles(grey: Grey) -> Iterator[Box]:
    """The rectangular holes in the print."""
    darkness = Print.of(grey).darkness
    ink = cv2.compare(darkness, cv2.threshold(darkness, 0, 255, cv2.THRESH_OTSU)[0] / 2, cv2.CMP_GT)
    contours, tree = cv2.findContours(ink, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    for contour, (*_, parent) in zip(contours, tree[0] if contours else (), strict=True):
        x, y, width, height = cv2.boundingRect(contour)
        is_rectangle = cv2.contourArea(cv2.convexHull(contour)) > RECTANGULAR * width * height
        if parent >= 0 and is_rectangle and BOX_HEIGHTS[0] < height / max(grey.shape) < BOX_HEIGHTS[1]:
            yield Box(x, y, x + width, y + height)


def _without(keys: dict[str, Any], *unwanted: str) -> dict[str, Any]:
    return {key: value for key, value in keys.items() if key not in unwanted}


def _text(sections: Sections) -> str:
    """TOML with each list on one line."""
    lines = [PREFACE, f"version = {VERSION}"]
    for name, keys in sections.items():
        lines += [f"\n[{name}]"] if name else []
        for key, value in keys.items():
            shown = _runs(value) if key in ("rows", "columns") else value
            lines.append(f"{key} = {json.dumps(shown, ensure_ascii=False)}")
    return "\n".join([*lines, ""])


def _runs(names: Sequence[str]) -> list[str]:
    """Long runs of names as "r1 .. r31"."""
    groups = [list(group) for _, group in groupby(names, lambda name: name == SKIP)]
    return [n for g in groups for n in ([f"{g[0]} .. {g[-1]}"] if len(g) > 6 and g[0] != SKIP else g)]
