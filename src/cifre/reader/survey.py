"""The whole layout of a sheet: from its grey pixels to patches in lines and tables."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2

from cifre.reader import cells
from cifre.reader.grids import Grid, find_grids, grid_round, with_gutters
from cifre.reader.ink import box, even_out, lighten_panels, odd, strokes
from cifre.reader.layout import Patch, find_lines, in_reading_order
from cifre.reader.marks import Ink, Mark, typical
from cifre.reader.rules import Ruling, find_rules, rub_out
from cifre.reader.sheet import Sheet

WIDEST_STROKE = 0.7  # digit heights: a wider dark patch is shading, unless the pen is that bold
INVISIBLE = 0.17  # of the writing's darkness: fainter marks are show-through, creases or smudges
FAINT = 0.33  # of the writing's darkness: fainter marks may be those, or pencil beside print
ON_A_RULE = 0.8  # of a mark: if more lies where a rule was, it is what the rubbing left
RIM = 0.15  # digit heights: a mark that keeps this near to the edge of the paper is that edge
ROOMY = 3.0  # digit heights: a smaller picture is a crop
CREASE = 2.5  # digit heights: a longer pale line is a crease or an edge, and so is a dark one twice as long
STUB = 0.6  # digit heights: a smaller mark at the edge is what is left of something outside the picture
MARGINS = 2  # upright lines that a notebook may have
BLOB = 3.0  # pen widths: a thicker mark at the edge of the paper is the desk, a clip or a finger


@dataclass(frozen=True)
class Writing:
    """What is left on a sheet once the light is even and the rules are rubbed out."""

    ink: Ink
    marks: list[Mark]
    ruling: Ruling
    digit_height: float
    darkness: float
    """Of the core of a typical digit."""


@dataclass(frozen=True)
class Plan:
    lines: list[list[Patch]]
    tables: list[list[list[Patch]]]


def find_writing(sheet: Sheet) -> Writing:
    height = sheet.digit_height
    grey = lighten_panels(sheet.grey, height)
    darkness, floor = even_out(grey, max(WIDEST_STROKE * height, 3 * sheet.pen_width, 9))
    darkness &= sheet.paper
    ruling = find_rules(darkness, floor, height)
    darkness, ruled = rub_out(darkness, ruling)
    mask = strokes(darkness, floor, max(height / 5, 2 * sheet.pen_width))
    ink = Ink(darkness, floor, mask, sheet.paper)
    if shapes := ink.enclosures(ink.marks, height / 2):
        for shape in shapes:
            outline = ink.outline_of(shape)
            mask[shape.box.window] &= ~outline
            darkness[shape.box.window] &= ~cv2.dilate(outline, box(3))
        ink = Ink(darkness, floor, mask, sheet.paper)
    if not ink.marks:
        return Writing(ink, [], ruling, height, 0)
    digits = [mark for mark in ink.marks if height / 2 < mark.box.height < height * 2] or ink.marks
    core, pen = typical(digits, lambda mark: mark.core), typical(digits, lambda mark: mark.stroke)

    on_rules = ink.share_under(ruled)
    # In a tight crop, digits do run along the border of the picture.
    beyond = 255 if min(grey.shape) > ROOMY * height else 0
    on_rim = ink.share_under(cv2.dilate(~sheet.paper, box(odd(2 * RIM * height)), borderValue=beyond))

    def is_clutter(mark: Mark) -> bool:
        size, is_pale = mark.box.size / height, mark.core < 2 * FAINT * core
        is_line = mark.is_sliver or min(mark.box.width, mark.box.height) < mark.box.size / 8
        return (
            mark.core < INVISIBLE * core
            or (on_rules[mark.label] > ON_A_RULE and (mark.is_sliver or is_pale))
            or on_rim[mark.label] > 0.5
            or (is_line and size > CREASE * (1 if is_pale else 2))
            or (
                (mark.stroke > BLOB * pen or size < STUB or mark.box.height > CREASE * height)
                and ink.is_at_edge(mark)
            )
        )

    return Writing(ink, [mark for mark in ink.marks if not is_clutter(mark)], ruling, height, core)


def lay_out(writing: Writing, expect_table: bool = False) -> Plan:
    ink, loose, height = writing.ink, writing.marks, writing.digit_height
    faint = FAINT * writing.darkness
    lines, tables = [], []
    for grid in find_grids(writing.ruling, height):
        held = grid.holds(loose)
        if cells.is_comb(grid) and not expect_table:
            lines.append(cells.as_numbers(grid, ink, cells.fill(grid, ink, held, height)))
        elif expect_table or _is_table(grid, held, height):
            grid = with_gutters(grid, held, height)
            tables.append(cells.as_table(grid, ink, cells.fill(grid, ink, held, height), height, faint))
        else:
            continue
        taken = {mark.label for mark in held}
        loose = [mark for mark in loose if mark.label not in taken]
    if expect_table and not tables and loose:
        grid = with_gutters(grid_round(loose), loose, height)
        return Plan([], [cells.as_table(grid, ink, cells.fill(grid, ink, loose, height), height, faint)])

    # Faint marks form numbers of their own, so that show-through never adds a digit to real writing.
    lines += find_lines(ink, [mark for mark in loose if mark.core >= faint], height)
    for line in find_lines(ink, [mark for mark in loose if mark.core < faint], height):
        lines.append([replace(patch, is_faint=True) for patch in line if patch.box.height > height / 2])
    tables.sort(key=lambda table: (table[0][0].box.top // (2 * height), table[0][0].box.left))
    return Plan(in_reading_order([line for line in lines if line]), tables)


def _is_table(grid: Grid, marks: Sequence[Mark], digit_height: float) -> bool:
    """Ruled paper with a margin or two forms a grid as well, but its writing keeps to one column."""
    rows, columns = grid.place([mark for mark in marks if mark.box.height > digit_height / 2])
    filled = Counter(column for _, column in set(zip(rows.astype(int), columns.astype(int), strict=True)))
    if grid.upright.drawn.any(axis=1).sum() > MARGINS:
        return bool(filled)
    return sum(count > max(filled.values()) / 3 for count in filled.values()) >= 2
