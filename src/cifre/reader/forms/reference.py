"""The reference picture of a form: where its cells lie, and which of its ink every page must show."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import cv2
import numpy as np
from numpy.typing import NDArray

from cifre.errors import SettingError
from cifre.reader.forms.blueprint import SKIP, FormField, FormTable
from cifre.reader.forms.printing import Print, Words, find_words, resized, runs
from cifre.reader.ink.light import Mask, box, dark_on_light, odd, paper_under
from cifre.reader.ink.marks import Box
from cifre.reader.pictures import load

WORKING_SIDE = 1100  # pixels: the longer side at which pages are compared with the reference
LARGEST_SIDE = 2000  # the same for a form whose cells would be too small at that size
SMALLEST_CELL = 18  # working pixels
UNREADABLE_CELL = 10
BORDER = 0.2  # of a cell's shorter side: its rules lie this near to its edges
RULE_COVER = 0.5  # of a table's span: a shorter line parts no rows or columns
DOUBLE_RULE = 7  # working pixels: closer lines are one border
NOT_PAPER = 0.6  # of the brightness of the paper in the fields: darker ground is the desk
FEWEST_WORDS = 3  # with less print, nothing tells a page's top from its foot, or one row from the next


@dataclass(frozen=True)
class Zone:
    """A field or a table on the working picture."""

    name: str
    xs: NDArray[np.float64]
    """The edges of its columns, from its left side to its right."""
    ys: NDArray[np.float64]
    cells: Sequence[tuple[int, int]]
    """The row and the column of each cell that is read."""

    @property
    def box(self) -> Box:
        return Box(*(round(side) for side in (self.xs[0], self.ys[0], self.xs[-1], self.ys[-1])))

    @property
    def is_table(self) -> bool:
        return len(self.ys) > 2

    @cached_property
    def cell_side(self) -> float:
        return float(min(np.median(np.diff(self.xs)), np.median(np.diff(self.ys))))

    @property
    def border(self) -> int:
        return max(round(BORDER * self.cell_side), 3)

    def cell(self, row: int, column: int) -> Box:
        return Box(
            *(round(s) for s in (self.xs[column], self.ys[row], self.xs[column + 1], self.ys[row + 1]))
        )


class Reference:
    """The picture may be a filled-in sample, so whatever stands in the fields is left out."""

    def __init__(
        self,
        picture: bytes,
        fields: Sequence[FormField],
        tables: Sequence[FormTable],
        skipped: Mapping[str, Box],
    ) -> None:
        [self.picture] = load(picture, slice(1), "picture")
        width, height = self.picture.size
        areas = [(field.key, field.box, field.boxes, 1) for field in fields]
        areas += [
            (table.key, table.box, len(table.columns), len(table.rows)) for table in tables if table.box
        ]
        for key, area in (*(entry[:2] for entry in areas), *skipped.items()):
            if area.right > width or area.bottom > height:
                raise SettingError(
                    f"{key}.box reaches beyond the picture, which is {width} x {height} pixels"
                )
        sides = {key: min(area.width / columns, area.height / rows) for key, area, columns, rows in areas}
        for key, side in sides.items():
            if side < UNREADABLE_CELL * max(width, height) / LARGEST_SIDE:
                raise SettingError(f"{key}.box leaves cells of {side:.0f} pixels, too small for this picture")

        wanted = SMALLEST_CELL / min(sides.values()) * max(width, height)
        self.scale = float(np.clip(wanted, WORKING_SIDE, LARGEST_SIDE)) / max(width, height)
        """Working pixels to one of the picture."""
        full = dark_on_light(self.picture.grey)
        if not math.isclose(full.shape[1] / len(full), width / height, rel_tol=0.1):
            raise SettingError(
                "picture is a fax, whose pixels are not square: use the copy that a draft saves"
            )
        self.grey = resized(full, self.scale * width / full.shape[1])
        self.seen = Print.of(self.grey)
        """All the ink of the picture."""
        self.zones = [*map(self._field_zone, fields), *map(self._table_zone, tables)]

        self.fixed = self._paper()
        """Where the ink is not known to change from page to page."""
        for zone in self.zones:
            for cell in zone.cells:
                self.fixed[zone.cell(*cell).grown(zone.border, self.grey.shape).window] = 0
        for area in skipped.values():
            self.fixed[Box(*(round(side * self.scale) for side in area)).window] = 0
        self.level, self.upright = self._borders()
        """The darkness of the rules along the edges of the cells."""
        self.ink = cv2.max(self.seen.darkness & self.fixed, cv2.max(self.level, self.upright))
        self.words: Words = find_words(full, self.seen, self.fixed)
        self._doubt_entries(tables)
        if len(self.words.boxes) < FEWEST_WORDS:
            raise SettingError(
                "picture has too little print outside the boxes to align pages by: "
                "for a plain grid, leave out picture and box"
            )

    def _field_zone(self, field: FormField) -> Zone:
        xs = self._edges(field.box, 0, field.boxes, strict=False)
        ys = self._edges(field.box, 1, 1, strict=False)
        return Zone(field.name, xs, ys, [(0, column) for column in range(field.boxes)])

    def _table_zone(self, table: FormTable) -> Zone:
        assert table.box
        edges = []
        for axis, kind, names, given in (
            (0, "column", table.columns, table.column_edges),
            (1, "row", table.rows, table.row_edges),
        ):
            try:
                edges.append(
                    np.multiply(given, self.scale) if given else self._edges(table.box, axis, len(names))
                )
            except SettingError as error:
                raise SettingError(
                    f"{table.key}.{kind}s has {len(names)} names, but {error}: "
                    f'name every {kind} in the box, as "{SKIP}" if it is not read, or give {kind}_edges'
                ) from None
        return Zone(table.name, edges[0], edges[1], table.cells)

    def _edges(self, area: Box, axis: int, count: int, strict: bool = True) -> NDArray[np.float64]:
        """The edges of `count` columns (axis 0) or rows: the picture's rules, or else even steps."""
        start, end, first, last = np.multiply(area, self.scale)[[axis, axis + 2, 1 - axis, 3 - axis]]
        even = np.linspace(start, end, count + 1)
        slack = max(1.5 * BORDER * min((end - start) / count, last - first), DOUBLE_RULE)
        darkness = self.seen.darkness.T if axis else self.seen.darkness
        inked = runs(darkness[round(first) : round(last) + 1], min(0.7 * (last - first), 25), 0) > 0
        lines = _middles(cv2.dilate(inked.view(np.uint8), box(1, 3)).mean(axis=0) > RULE_COVER)
        for index in (0, -1):  # a box drawn by eye is drawn in to its rules
            near = lines[np.abs(lines - even[index]) < slack]
            even[index] = near[-1 - index] if len(near) else even[index]
        inner = lines[(lines > start + slack) & (lines < end - slack)]
        if len(inner) == count - 1:
            return np.array([even[0], *inner, even[-1]])
        even = np.linspace(even[0], even[-1], count + 1)
        if strict and (len(inner) >= count or (np.abs(inner[:, None] - even).min(axis=1) > slack / 2).any()):
            raise SettingError(f"the picture's lines part the box into {len(inner) + 1}")
        return even

    def _paper(self) -> Mask:
        ground = paper_under(self.grey, WORKING_SIDE / 30)
        usual = np.median(np.concatenate([ground[zone.box.window].ravel() for zone in self.zones]))
        paper = cv2.compare(ground, NOT_PAPER * usual, cv2.CMP_GT)
        return cv2.erode(paper, box(odd(WORKING_SIDE / 80)), borderValue=0)

    def _borders(self) -> tuple[Mask, Mask]:
        level, upright = np.zeros((2, *self.grey.shape), np.uint8)
        for zone in self.zones:
            frame = zone.box.grown(zone.border, self.grey.shape)
            darkness = self.seen.darkness[frame.window]
            for axis, rules, edges in ((1, level, zone.ys - frame.top), (0, upright, zone.xs - frame.left)):
                is_near = (
                    np.abs(np.arange(darkness.shape[1 - axis])[:, None] - edges).min(axis=1) <= zone.border
                )
                found = runs(darkness, 0.85 * zone.cell_side, axis) * np.expand_dims(is_near, axis)
                np.maximum(rules[frame.window], found, out=rules[frame.window])
        return level, upright

    def _doubt_entries(self, tables: Sequence[FormTable]) -> None:
        """In a list of numbered rows, the skipped columns may hold other names on each page."""
        for table, zone in zip(tables, self.zones[len(self.zones) - len(tables) :], strict=True):
            for name, (top, bottom) in zip(table.rows, pairwise(zone.ys), strict=True):
                if name.isdigit():
                    row = Box(zone.box.left, round(top), zone.box.right, round(bottom))
                    self.words.is_typeset[self.words.within(row)] = False


def _middles(is_ruled: NDArray[np.bool_]) -> NDArray[np.float64]:
    places = np.flatnonzero(is_ruled)
    groups = np.split(places, np.flatnonzero(np.diff(places) > DOUBLE_RULE) + 1)
    return np.array([(group[0] + group[-1] + 1) / 2 for group in groups if len(group)])
