"""The plan of a sheet: its writing shared out among tables, strips of boxes and free lines."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from cifre.errors import PictureError
from cifre.reader import cells
from cifre.reader.grids import Grid, find_grids, grid_round, with_gutters
from cifre.reader.layout import Patch, find_lines, in_reading_order
from cifre.reader.marks import Mark
from cifre.reader.writing import Writing

MARGINS = 2  # upright lines that a notebook may have
MAX_FIELDS = 10_000


@dataclass(frozen=True)
class Plan:
    lines: list[list[Patch]]
    tables: list[list[list[Patch]]]

    @property
    def patches(self) -> list[Patch]:
        return [patch for rows in (self.lines, *self.tables) for row in rows for patch in row]


def lay_out(writing: Writing, expect_table: bool = False) -> Plan:
    ink, loose, height, faint = writing.ink, writing.marks, writing.digit_height, writing.faint
    lines, tables = [], []
    for grid in find_grids(writing.ruling, height):
        held = grid.holds(loose)
        if cells.is_comb(grid) and not expect_table:
            lines.append(cells.as_numbers(grid, ink, cells.fill(grid, ink, held, height)))
        elif expect_table or _is_table(grid, held, height):
            tables.append(_table(grid, held, writing))
        else:
            continue
        taken = {mark.label for mark in held}
        loose = [mark for mark in loose if mark.label not in taken]
    if expect_table and not tables and loose:
        return Plan([], [_table(grid_round(loose), loose, writing)])

    # Faint marks form numbers of their own, so that show-through never adds a digit to real writing.
    lines += find_lines(ink, [mark for mark in loose if mark.core >= faint], height)
    for line in find_lines(ink, [mark for mark in loose if mark.core < faint], height):
        lines.append([replace(patch, is_faint=True) for patch in line if patch.box.height > height / 2])
    tables.sort(key=lambda table: (table[0][0].box.top // (2 * height), table[0][0].box.left))
    _check_count(len(Plan(lines, tables).patches))
    return Plan(in_reading_order([line for line in lines if line]), tables)


def _table(grid: Grid, marks: Sequence[Mark], writing: Writing) -> list[list[Patch]]:
    grid = with_gutters(grid, marks, writing.digit_height)
    _check_count(grid.shape[0] * grid.shape[1])
    entries = cells.fill(grid, writing.ink, marks, writing.digit_height)
    return cells.as_table(grid, writing.ink, entries, writing.digit_height, writing.faint)


def _check_count(fields: int) -> None:
    if fields > MAX_FIELDS:
        raise PictureError(f"{fields} fields is past the limit of {MAX_FIELDS} a page")


def _is_table(grid: Grid, marks: Sequence[Mark], digit_height: float) -> bool:
    """Ruled paper with a margin or two forms a grid as well, but its writing keeps to one column."""
    rows, columns = grid.place([mark for mark in marks if mark.box.height > digit_height / 2])
    filled = Counter(column for _, column in set(zip(rows.astype(int), columns.astype(int), strict=True)))
    if grid.upright.drawn.any(axis=1).sum() > MARGINS:
        return bool(filled)
    return sum(count > max(filled.values()) / 3 for count in filled.values()) >= 2
