"""Cells: share a grid's marks out among its cells, so that each digit stays whole and belongs to one."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby

import numpy as np

from cifre.reader.grids import Grid
from cifre.reader.layout import SPECK, Patch, closed_up
from cifre.reader.marks import Box, Ink, Mark, bounds

# Lengths are in digit heights.
TWO_ROWS = 0.6  # a mark with so much on each side of a level border is two digits that touch
TWO_COLUMNS = 0.45  # the same for an upright border
ON_THE_BORDER = 0.15  # a mark that reaches no further from a border is left over from the rule
SMALLEST_ENTRY = 0.3  # a cell whose marks are all smaller holds only dirt
FAINT_IN_CELL = 0.3  # of the darkest mark in the cell: fainter ones are smudges
FAINT_POINT = 0.55  # the same for a dot before or after the digits, where scraps of the rules lie
SAME_NUMBER = 0.35  # a narrower blank does not part two entries, where a number runs over a rule
ASTRIDE = 0.25  # of its width: a digit with so much on the far side of a rule may belong there
SAME_HEADING = 0.7  # the same where the rule is missing, as in merged cells
DIGIT_BOX = 1.4  # of its height: a wider box is meant for more than one digit

Cell = tuple[int, int]


def fill(grid: Grid, ink: Ink, marks: Sequence[Mark], digit_height: float) -> dict[Cell, list[Mark]]:
    """The marks of each cell that has any writing."""
    marks = _without_residue(grid, _parted(grid, ink, marks, digit_height), digit_height)
    rows, columns = (
        np.floor(place).astype(int).clip(0, count - 1)
        for place, count in zip(grid.place(marks), grid.shape, strict=True)
    )
    cells = defaultdict(list)
    for mark, row, column in zip(marks, rows.tolist(), columns.tolist(), strict=True):
        cells[row, column].append(mark)
    entries = {cell: entry for cell, own in cells.items() if (entry := _entry(own, digit_height))}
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
        is_faint = max(mark.core for mark in marks) < faint
        return Patch(box, ink.crop(marks, 0.6 * digit_height), ink.is_doubtful(marks), is_faint)

    return [[patch(row, column) for column in range(grid.shape[1])] for row in range(grid.shape[0])]


def is_comb(grid: Grid) -> bool:
    """Whether the grid is a lone strip of one-digit boxes."""
    return (
        grid.shape[0] == 1 < grid.shape[1]
        and np.median(grid.upright.pitches) < DIGIT_BOX * grid.level.pitches[0]
    )


def as_numbers(grid: Grid, ink: Ink, entries: dict[Cell, list[Mark]]) -> list[Patch]:
    """The numbers in a strip of one-digit boxes. Only an empty box parts them."""
    patches = []
    for is_filled, boxes in groupby((entries.get((0, column)) for column in range(grid.shape[1])), key=bool):
        if is_filled:
            marks = [mark for entry in boxes for mark in entry or ()]
            patches.append(Patch(bounds(marks), closed_up(ink.crop(marks), bounds(marks).height)))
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
    for borders, along, start, end in (
        (grid.level, (left + right) / 2, top, bottom),
        (grid.upright, (top + bottom) / 2, left, right),
    ):
        positions = borders.at(along)[borders.drawn.any(axis=1)]
        kept &= (np.maximum(positions - start, end - positions) > ON_THE_BORDER * digit_height + 1).all(
            axis=0
        )
    return [mark for mark, is_kept in zip(marks, kept, strict=True) if is_kept]


def _entry(marks: Sequence[Mark], digit_height: float) -> list[Mark]:
    """A cell's marks without its dirt, from left to right."""
    strokes = [mark for mark in marks if mark.box.size >= SMALLEST_ENTRY * digit_height]
    if not strokes:
        return []
    boldest = max(strokes, key=lambda mark: mark.core * mark.box.size)
    clear = [
        m for m in marks if m.core > FAINT_IN_CELL * boldest.core and m.box.size > SPECK * boldest.stroke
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
    for row, column in sorted(entries, reverse=True):
        before, after = entries.get((row, column - 1)), entries[row, column]
        if not before or not after:
            continue
        last, first = before[-1].box, after[0].box
        gap, y = (first.left - last.right) / digit_height, first.middle[1]
        border = np.interp(y, grid.upright.along, grid.upright.across[column])
        is_merged = grid.upright.drawn[column].any() and not grid.upright.is_drawn(column, y)
        if is_merged and gap < SAME_HEADING:
            before += after
            after.clear()
        elif gap < SAME_NUMBER:
            apart = 2 * SAME_NUMBER * digit_height
            if border - first.left > ASTRIDE * first.width and all(
                m.box.left > first.right + apart for m in after[1:]
            ):
                before.append(after.pop(0))
            elif last.right - border > ASTRIDE * last.width and all(
                m.box.right < last.left - apart for m in before[:-1]
            ):
                after.insert(0, before.pop())
