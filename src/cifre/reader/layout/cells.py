"""Cells: share a grid's marks out among its cells, so that each digit stays whole and belongs to one."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, groupby

import numpy as np
from numpy.typing import NDArray

from cifre.reader.ink.marks import Box, Ink, Mark, bounds
from cifre.reader.layout.grids import Grid
from cifre.reader.layout.lines import (
    ORBIT,
    ORBIT_ABOVE,
    ORBIT_BELOW,
    SMALL,
    SPECK,
    Patch,
    as_patch,
    closed_up,
)

# Lengths are in digit heights.
TWO_ROWS = 0.6  # a mark with so much on each side of a level border is two digits that touch
TWO_COLUMNS = 0.45  # the same for an upright border
ON_THE_BORDER = 0.15  # a mark that reaches no further from a border is left over from the rule
ASTRAY_SCRAP, TALLEST_ONE = 0.4, 1.15  # so is a longer stroke within this reach of a break in the rule
NEAR_BORDER = 0.35  # a mark whose middle is nearer to a level border may belong on either side
SMALLEST_ENTRY = 0.2  # a cell whose marks are all smaller holds only dirt, unless they are legible print
SMALLEST_FAINT_ENTRY = 0.5  # the same for pale marks
CRISP = 0.5  # of the darkness of the table's writing: a paler mark is pale
FAINT_IN_CELL = 0.3  # of the darkest mark in the cell: fainter ones are smudges
FAINT_POINT = 0.55  # the same for a dot before or after the digits, where scraps of the rules lie
SAME_NUMBER = 0.35  # a narrower blank does not part two entries, where a number runs over a rule
ASTRIDE = 0.25  # of its width: a digit with so much on the far side of a rule may belong there
SAME_HEADING = 0.7  # the same where the rule is missing, as in merged cells
TWO_ENTRIES = 1.2  # a wider blank inside a cell is shown to the recogniser, which reads it as a space
DIGIT_BOX = 1.4  # of its height: a wider box is meant for more than one digit

Cell = tuple[int, int]


def fill(grid: Grid, ink: Ink, marks: Sequence[Mark], digit_height: float) -> dict[Cell, list[Mark]]:
    """The marks of each cell that has any writing."""
    if not (legible := [mark for mark in marks if mark.is_legible] or marks):
        return {}
    # Handwriting may be much larger than the print round it, and must not be cut up for that.
    tall = min(np.percentile([mark.box.height for mark in legible], 90), 0.8 * np.median(grid.level.pitches))
    crisp = CRISP * np.average([mark.core for mark in legible], weights=[mark.weight for mark in legible])
    marks = _parted(grid, ink, marks, max(digit_height, float(tall)))
    marks = _without_residue(grid, marks, digit_height)
    rows, places = grid.place(marks)
    columns = np.floor(places).astype(int).clip(0, grid.shape[1] - 1)
    cells = defaultdict(list)
    for mark, *cell in zip(
        marks, _rows(grid, marks, rows, columns, digit_height), columns.tolist(), strict=True
    ):
        cells[cell[0], cell[1]].append(mark)
    entries = {cell: entry for cell, own in cells.items() if (entry := _entry(own, digit_height, crisp))}
    _mend_overflows(grid, entries, digit_height)
    return {cell: entry for cell, entry in entries.items() if entry}


def as_table(
    grid: Grid, ink: Ink, entries: dict[Cell, list[Mark]], digit_height: float, faint: float
) -> list[list[Patch]]:
    """A patch for every cell. Writing whose core is no darker than `faint` is flagged."""
    x, y = (np.rint(side).astype(int).tolist() for side in grid.corners())

    def patch(row: int, column: int) -> Patch:
        box = Box(x[row][column], y[row][column], x[row + 1][column + 1], y[row + 1][column + 1])
        if not (marks := entries.get((row, column))):
            return Patch(box, None)
        crop = closed_up(ink.crop(marks, 0.6 * digit_height), bounds(marks).height, TWO_ENTRIES)
        is_faint = max(mark.core for mark in marks) < faint
        return Patch(box, crop, ink.is_doubtful(marks) or _is_several(marks, digit_height), is_faint, marks)

    return [[patch(row, column) for column in range(grid.shape[1])] for row in range(grid.shape[0])]


def is_comb(grid: Grid) -> bool:
    """Whether the grid is a lone strip of one-digit boxes."""
    return (
        grid.shape[0] == 1 < grid.shape[1]
        and np.median(grid.upright.pitches) < DIGIT_BOX * grid.level.pitches[0]
    )


def with_all_bars(comb: Grid) -> Grid:
    """The strip with a bar, which tracing missed, through each box that is twice as wide as the others."""
    boxes = comb.upright.pitches / np.median(comb.upright.pitches)
    bars = comb.upright.with_borders((np.flatnonzero(np.abs(boxes - 2) < 0.2) + 0.5).tolist())
    return Grid(comb.level, replace(bars, drawn=np.ones_like(bars.drawn)))


def as_numbers(grid: Grid, ink: Ink, entries: dict[Cell, list[Mark]]) -> list[Patch]:
    """The numbers in a strip of one-digit boxes. Only an empty box parts them."""
    is_wide = grid.upright.pitches > 2 * np.median(grid.upright.pitches)  # such as the strip's caption
    patches = []
    for (is_filled, _), boxes in groupby(
        range(grid.shape[1]), lambda n: ((0, n) in entries, n if is_wide[n] else -1)
    ):
        if is_filled:
            marks = [mark for column in boxes for mark in entries[0, column]]
            patches.append(as_patch(ink, marks, 0))
    return patches


def _parted(grid: Grid, ink: Ink, marks: Sequence[Mark], digit_height: float) -> list[Mark]:
    """Cut the marks in which the entries of two cells touch."""
    for axis, borders, least in ((0, grid.level, TWO_ROWS), (1, grid.upright, TWO_COLUMNS)):
        crossings = borders.at(np.array([mark.box.middle[axis] for mark in marks]))
        result = []
        for mark, positions in zip(marks, crossings.T, strict=True):
            start, end = mark.box[1 - axis], mark.box[3 - axis]
            inside = (positions > start + least * digit_height) & (positions < end - least * digit_height)
            parts = [mark]
            for border in np.flatnonzero(inside):
                if parts[-1].box[1 - axis] < round(positions[border]) < parts[-1].box[3 - axis]:
                    parts += ink.cut(parts.pop(), axis, round(positions[border]))
            result += parts
        marks = result
    return list(marks)


def _without_residue(grid: Grid, marks: Sequence[Mark], digit_height: float) -> list[Mark]:
    left, top, right, bottom = np.array([mark.box for mark in marks], float).reshape(-1, 4).T
    kept = np.ones(len(marks), bool)
    is_long = np.maximum(right - left, bottom - top) > TALLEST_ONE * digit_height
    for borders, along, start, end in (
        (grid.level, (left + right) / 2, top, bottom),
        (grid.upright, (top + bottom) / 2, left, right),
    ):
        positions = borders.at(along)[borders.is_ruled]
        offsets = np.maximum(positions - start, end - positions) / digit_height
        # Where a rule could not be traced, its scraps lie further from where it is thought to run.
        is_traced = borders.drawn[borders.is_ruled][:, np.searchsorted(borders.along[:-1], along)]
        is_scrap = ~is_traced & is_long & (offsets < ASTRAY_SCRAP)
        kept &= ((offsets > ON_THE_BORDER + 1 / digit_height) & ~is_scrap).all(axis=0)
    return [mark for mark, is_kept in zip(marks, kept, strict=True) if is_kept]


def _rows(
    grid: Grid,
    marks: Sequence[Mark],
    places: NDArray[np.float64],
    columns: NDArray[np.int_],
    digit_height: float,
) -> list[int]:
    """Each mark's row. Near a border it is that of the digit beside it, as for a comma below the rule."""
    rows = np.floor(places).astype(int).clip(0, grid.shape[0] - 1)
    offsets = np.abs(places - np.rint(places)) * grid.level.pitches[rows]
    left, top, right, bottom = np.array([mark.box for mark in marks], float).reshape(-1, 4).T
    heights = bottom - top
    for index in sorted(
        np.flatnonzero(offsets < NEAR_BORDER * digit_height).tolist(), key=lambda n: -heights[n]
    ):
        own = marks[index].box
        aside = np.maximum(left - own.right, own.left - right).clip(0) / heights
        astray = (
            np.maximum((top - own.middle[1]) / ORBIT_ABOVE, (own.middle[1] - bottom) / ORBIT_BELOW) / heights
        )
        is_taller = (heights > own.height) | (heights == own.height) & (left < own.left)
        is_host = (
            (columns == columns[index])
            & is_taller
            & (heights > SMALL * digit_height)
            & (aside < ORBIT)
            & (astray < 1)
        )
        if is_host.any():
            rows[index] = rows[np.where(is_host, aside + astray.clip(0), np.inf).argmin()]
    return rows.tolist()


def _is_several(marks: Sequence[Mark], digit_height: float) -> bool:
    """Whether a cell has two entries: a correction above a number, or numbers of two unruled columns."""
    digits = [mark.box for mark in marks if mark.is_legible and mark.box.height > SMALL * digit_height]
    if len(digits) < 2:
        return False
    boxes = sorted(mark.box for mark in marks)
    reached = accumulate((box.right for box in boxes), max)
    blank = max(box.left - right for box, right in zip(boxes[1:], reached, strict=False))
    is_stacked = max(box.top for box in digits) >= min(box.bottom for box in digits)
    return is_stacked or blank > TWO_ENTRIES * max(box.height for box in digits)


def _entry(marks: Sequence[Mark], digit_height: float, crisp: float) -> list[Mark]:
    """A cell's marks without its dirt, from left to right."""
    strokes = [
        mark
        for mark in marks
        if mark.box.size >= (SMALLEST_ENTRY if mark.core > crisp else SMALLEST_FAINT_ENTRY) * digit_height
        or (mark.core > crisp and mark.is_legible)
    ]
    if not strokes:
        return []
    boldest = max(strokes, key=lambda mark: mark.core * mark.box.size)
    pen = min(mark.stroke for mark in strokes)
    clear = [
        mark for mark in marks if mark.core > FAINT_IN_CELL * boldest.core and mark.box.size > SPECK * pen
    ]
    body = bounds([mark for mark in strokes if mark in clear] or strokes)
    reach = max(body.height, digit_height) / 2
    near = [
        mark
        for mark in clear
        if body.left - 1.5 * reach < mark.box.middle[0] < body.right + reach
        and body.top - reach / 2 < mark.box.middle[1] < body.bottom + reach / 2
        and (body.left <= mark.box.middle[0] <= body.right or mark.core > FAINT_POINT * boldest.core)
    ]
    return sorted(near, key=lambda mark: mark.box.left)


def _mend_overflows(grid: Grid, entries: dict[Cell, list[Mark]], digit_height: float) -> None:
    """Give back to its entry the writing that runs over into a neighbouring column."""
    edges = grid.edges()[1]
    for row, column in sorted(entries, reverse=True):
        before, after = entries.get((row, column - 1)), entries[row, column]
        if not before or not after:
            continue
        last, first = before[-1].box, after[0].box
        height = min(digit_height, max(mark.box.height for mark in before + after))
        gap, y = (first.left - last.right) / height, first.middle[1]
        border = np.interp(y, grid.upright.along, grid.upright.across[column])
        is_merged = edges[column].any() and not edges[column, row]
        if is_merged and gap < SAME_HEADING:
            before += after
            after.clear()
        elif gap < SAME_NUMBER:
            apart = 2 * SAME_NUMBER * height
            if border - first.left > ASTRIDE * first.width and all(
                m.box.left > first.right + apart for m in after[1:]
            ):
                before.append(after.pop(0))
            elif last.right - border > ASTRIDE * last.width and all(
                m.box.right < last.left - apart for m in before[:-1]
            ):
                after.insert(0, before.pop())
