"""The plan of a sheet: its writing shared out among tables, strips of boxes and free lines."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from cifre.errors import PictureError
from cifre.reader.ink.marks import Mark
from cifre.reader.ink.rules import Rule, sampled
from cifre.reader.ink.writing import Writing
from cifre.reader.layout import cells
from cifre.reader.layout.blocks import find_tables
from cifre.reader.layout.grids import Grid, grid_round, with_gutters
from cifre.reader.layout.lines import Patch, find_lines, in_reading_order
from cifre.reader.layout.tabulation import Tabulation, tabulate

MAX_FIELDS = 10_000
MARGINS = 2  # upright lines that a notebook may have
FEWEST_BANDS = 3  # rows and columns: fewer, without a grid, are a list
MANY_CELLS = 20  # so many numbers do not stand in columns by chance
DRAWN = 0.6  # of the gutters: what a table's rule covers, even a broken one
RUNS_ON = 2.0  # digit heights: rules that reach further past a table are the paper's


@dataclass(frozen=True)
class Plan:
    lines: list[list[Patch]]
    tables: list[list[list[Patch]]]

    @property
    def patches(self) -> list[Patch]:
        return [patch for rows in (self.lines, *self.tables) for row in rows for patch in row]


def lay_out(writing: Writing, expect_table: bool = False, join_boxes: bool = True) -> Plan:
    """With `join_boxes`, a lone strip of one-digit boxes is a number and not a table of one row."""
    ink, loose, height = writing.ink, writing.marks, writing.digit_height
    strips, tables = [], []
    for grid in find_tables(writing):
        held = grid.holds(loose)
        if join_boxes and cells.is_comb(grid):
            comb = cells.with_all_bars(grid)
            strips.append(cells.as_numbers(comb, ink, cells.fill(comb, ink, held, height)))
        elif _is_table(grid, held, height) or (expect_table and min(grid.shape) > 1):
            tables.append(_table(grid, held, writing))
        else:
            continue
        taken = {mark.label for mark in held}
        loose = [mark for mark in loose if mark.label not in taken]

    lines, suspect = _free_lines(loose, writing)
    _check_count(len(Plan(lines + suspect, tables).patches))
    needs_table = expect_table and not tables and not strips
    for found in list(tabulate(lines, height)):
        if _is_meant(found, writing) or (needs_table and 2 * len(found.lines) > len(lines)):
            tables.append(found.cells())
            lines = [line for line in lines if line not in found.lines]
    if needs_table and not tables and loose:
        return Plan([], [_table(grid_round(loose), loose, writing)])
    tables.sort(key=lambda table: (table[0][0].box.top // (2 * height), table[0][0].box.left))
    return Plan(in_reading_order([line for line in strips + lines + suspect if line]), tables)


def _free_lines(marks: Sequence[Mark], writing: Writing) -> tuple[list[list[Patch]], list[list[Patch]]]:
    """The lines of clear writing, and those of marks that may be show-through or the grain of the desk.

    Kept apart, such marks never add a digit to a real number.
    """
    ink, height = writing.ink, writing.digit_height
    groups: dict[bool, list[Mark]] = {False: [], True: []}
    for mark in marks:
        groups[writing.is_suspect(mark)].append(mark)
    suspect = [
        [replace(patch, is_faint=True) for patch in line if patch.box.height > height / 2]
        for line in find_lines(ink, groups[True], height)
    ]
    lines = find_lines(ink, groups[False], height)
    suspect += [[patch] for line in lines for patch in line if writing.sheet.may_be_desk(patch.box)]
    lines = [[patch for patch in line if not writing.sheet.may_be_desk(patch.box)] for line in lines]
    return in_reading_order([line for line in lines if line]), suspect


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
    rows, columns = grid.place(
        [mark for mark in marks if mark.box.height > digit_height / 2 or mark.is_legible]
    )
    filled = Counter(column for _, column in set(zip(rows.astype(int), columns.astype(int), strict=True)))
    sides = grid.upright.across[[0, -1]].mean(axis=1)
    beyond = np.abs(grid.level.along - sides.mean()) > np.ptp(sides) / 2 + RUNS_ON * digit_height
    is_boxed = grid.upright.is_ruled[[0, -1]].all() and not grid.level.drawn[:, beyond].any()
    if grid.upright.is_ruled.sum() > MARGINS or (is_boxed and grid.shape[0] >= FEWEST_BANDS):
        return bool(filled)
    return sum(count > max(filled.values()) / 3 for count in filled.values()) >= 2


def _is_meant(found: Tabulation, writing: Writing) -> bool:
    """Whether the columns are more than chance: they are long, skip a cell, or have rules of their own."""
    filled, box, slack = found.filled, found.box, RUNS_ON * writing.digit_height
    if min(filled.shape) < FEWEST_BANDS or len(writing.ruling.upright) > 2 * filled.shape[1]:  # squared paper
        return False
    rules = sum(
        max(abs(rule.start - box.left), abs(rule.end - box.right)) < slack
        and box.top - slack < rule.across.mean() < box.bottom + slack
        and _crosses_gutters(rule, found, writing)
        for rule in writing.ruling.level
    )
    is_skipped = (~filled[:, :-1] & filled[:, 1:]).any()
    return bool(filled.sum() >= MANY_CELLS or ((is_skipped or rules > 1) and filled.sum(axis=0).min() > 1))


def _crosses_gutters(rule: Rule, found: Tabulation, writing: Writing) -> bool:
    """Underlines that are level with one another are traced as one rule, but stop between the numbers."""
    x = np.concatenate([np.arange(end, start) for (_, end), (start, _) in pairwise(found.columns)])
    reach = int(rule.thickness) + 1
    crest = sampled(writing.with_rules, rule.at(x) + np.arange(-reach, reach + 1)[:, None], x).max(axis=0)
    return bool(np.mean(crest > rule.darkness / 2) > DRAWN)
