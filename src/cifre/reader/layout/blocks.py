"""Blocks: the true tables in a mesh of rules, which may take in a frame, a neighbour or ruled paper."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from cifre.reader.ink.light import Darkness
from cifre.reader.ink.marks import Mark
from cifre.reader.ink.rules import sampled
from cifre.reader.ink.writing import Writing
from cifre.reader.layout.grids import Borders, Grid, find_grids

# Lengths are in digit heights.
OFF_COURSE = 0.15  # how far from its border a rule may run
TRACE = 0.3  # of a rule's darkness: a paler stretch of it is not drawn
GHOST = 0.45  # of the darkness of a table's rules: a paler one may be the paper's own ruling
RUNS_ON = 0.3  # such a line, or a crease, reaches this far past the table
WRITTEN_OVER = 0.6  # of the lines of writing beside a crease or a stray stroke: so many run across it
ONE_LINE = 0.9  # the middles of one line of writing lie no further apart
SLIT, SLIT_SHARE = 1.0, 0.5  # a blank band under this width and share of the usual one is a double rule
DRAWN_SHARE = 0.35  # of the table's span: a shorter rule is an underline, unless it bounds two cells
UNDIVIDED = 1 / 3  # of the rules that cross a usual band: one that no more cross is not part of the table
SPANNING = 0.7  # of the table's width: the rules above and below a heading
HEADING = 2.2  # of the usual row: a lower one that is boxed in, but undivided, is a heading


def find_tables(writing: Writing) -> Iterator[Grid]:
    """The grids of a sheet, the largest mesh first, each cut down to its own rows and columns."""
    height = writing.digit_height
    digits = [
        mark
        for mark in writing.marks
        if not (mark.is_streak or writing.sheet.may_be_desk(mark.box))
        and (
            mark.box.height > height / 2
            or (mark.core > writing.faint and (mark.is_legible or mark.box.height > height / 4))
        )
    ]
    for grid in find_grids(writing.ruling, height):
        held = grid.holds(digits)
        grid = _as_seen(grid, writing.with_rules, held, height)
        yield from _blocks(grid, held, height)


def _as_seen(grid: Grid, darkness: Darkness, marks: Sequence[Mark], digit_height: float) -> Grid:
    """The grid, drawn wherever the picture shows a line, and without the paper's own ruling and creases."""
    x, y = grid.corners()
    level, level_darkness = _inspected(grid.level, darkness, digit_height)
    upright, upright_darkness = _inspected(grid.upright, darkness.T, digit_height)
    is_crease = _is_ghost(grid.upright, upright_darkness, y.T[:, grid.level.is_ruled], RUNS_ON * digit_height)
    is_crease[1:-1] |= upright.edges(y.T).mean(axis=1)[1:-1] < SPANNING
    is_crease &= _is_written_over(upright, marks, digit_height) if is_crease.any() else False
    is_ghost = _is_ghost(grid.level, level_darkness, x[:, grid.upright.is_ruled], RUNS_ON * digit_height)
    # Where the table's own rules leave several lines of writing together, the paper's give the rows.
    bold = level.only(~is_ghost)
    is_row = _holds_one_line(bold, Grid(bold, upright).place(marks)[0], digit_height)
    is_ghost &= np.append(is_row & (is_row.mean() > 0.5), False)[(~is_ghost).cumsum() - 1]
    return Grid(level.only(~is_ghost), upright.only(~is_crease))


def _inspected(
    borders: Borders, darkness: Darkness, digit_height: float
) -> tuple[Borders, NDArray[np.float64]]:
    """The borders with their breaks, and how dark each one is."""
    reach = round(OFF_COURSE * digit_height) + 2
    sections = sampled(darkness, borders.across + np.arange(-reach, reach + 1)[:, None, None], borders.along)
    crests = sections.max(axis=0)
    usual = np.array(
        [np.median(own[seen]) if seen.any() else 255 for own, seen in zip(crests, borders.drawn, strict=True)]
    )
    # Where no rule was traced, only a thin line counts, and not writing that happens to be in the way.
    ridges = np.where(borders.drawn, crests, crests - sections[[0, -1]].max(axis=0))
    return replace(borders, drawn=ridges > np.where(borders.drawn, TRACE, 2 * TRACE) * usual[:, None]), usual


def _is_ghost(
    borders: Borders, darknesses: NDArray[np.float64], crossings: NDArray[np.float64], overrun: float
) -> NDArray[np.bool_]:
    """Which of the inner borders are pale lines that run on past the table."""
    ruled = darknesses[borders.is_ruled]
    is_beyond = (borders.along < crossings[:, :1] - overrun) | (borders.along > crossings[:, -1:] + overrun)
    is_ghost = (darknesses < GHOST * np.median(ruled[ruled >= ruled.max() / 2])) & (
        borders.drawn & is_beyond
    ).any(axis=1)
    is_ghost[[0, -1]] = False
    return is_ghost


def _is_written_over(upright: Borders, marks: Sequence[Mark], digit_height: float) -> NDArray[np.bool_]:
    """Which borders run through the writing beside them instead of passing it."""
    left, top, right, bottom = np.array([mark.box for mark in marks]).reshape(-1, 4).T
    middles = (top + bottom) / 2
    lines = upright.at(middles)
    is_drawn = upright.drawn[:, np.searchsorted(upright.along, middles).clip(0, len(upright.along) - 1)]
    distances = np.maximum(left - lines, lines - right)
    # Stems that stand under one another are traced as a short rule, whose course the other rows then cross.
    distances = np.where(is_drawn | (distances < 0), distances, np.inf)
    rows = np.rint(middles / digit_height)
    crossed, passed = ([len(set(rows[own < reach * digit_height])) for own in distances] for reach in (0, 1))
    return np.greater(crossed, np.maximum(WRITTEN_OVER * np.array(passed), 2))


def _holds_one_line(level: Borders, rows: NDArray[np.float64], digit_height: float) -> NDArray[np.bool_]:
    spreads = [
        np.ptp(np.percentile(own, [15, 85])) * pitch if len(own := rows[np.floor(rows) == band]) else 0
        for band, pitch in enumerate(level.pitches)
    ]
    return (np.array(spreads) < ONE_LINE * digit_height) & (
        level.pitches < HEADING * np.median(level.pitches)
    )


def _blocks(grid: Grid, marks: Sequence[Mark], digit_height: float) -> Iterator[Grid]:
    """Part the grid at the rows and columns that its rules do not cross, until none is left."""
    if min(grid.shape) < 1:
        return
    marks = grid.holds(marks)
    filled = np.zeros(grid.shape, bool)
    filled[tuple(place.astype(int) for place in grid.place(marks))] = True
    level_edges, upright_edges = grid.edges()
    slit_rows, slit_columns = (
        _slits(grid.level, filled, digit_height),
        _slits(grid.upright, filled.T, digit_height),
    )

    columns = _belongs(grid.upright, level_edges, filled.T) | slit_columns
    is_low = grid.level.pitches < HEADING * np.median(grid.level.pitches)
    rows = _belongs(grid.level, upright_edges, filled & is_low[:, None]) | slit_rows
    rows &= is_low | upright_edges[1:-1].any(axis=0) | (len(upright_edges) < 3)
    is_spanning = level_edges.mean(axis=1) > SPANNING
    rows |= is_low & upright_edges[[0, -1]].all(axis=0) & is_spanning[:-1] & is_spanning[1:]
    level, upright = _kept(level_edges, slit_rows), _kept(upright_edges, slit_columns)
    if not columns.all():
        parts = [Grid(grid.level, grid.upright.only(run)) for run in _runs(columns)]
    elif not rows.all():
        parts = [Grid(grid.level.only(run), grid.upright) for run in _runs(rows)]
    elif not level.all() or not upright.all():
        parts = [Grid(grid.level.only(level), grid.upright.only(upright))]
    else:
        yield grid
        return
    for part in parts:
        yield from _blocks(part, marks, digit_height)


def _slits(borders: Borders, filled: NDArray[np.bool_], digit_height: float) -> NDArray[np.bool_]:
    narrowest = min(SLIT * digit_height, SLIT_SHARE * np.percentile(borders.pitches, 60))
    return (borders.pitches < narrowest) & (filled.mean(axis=1) < 1 / 4)


def _belongs(
    borders: Borders, crossing_edges: NDArray[np.bool_], filled: NDArray[np.bool_]
) -> NDArray[np.bool_]:
    """Which bands are crossed by the table's rules, or filled in like its others."""
    crossings = crossing_edges.sum(axis=0)
    is_crossed = crossings > UNDIVIDED * np.percentile(crossings, 80)
    # A band that is open at the side, and blank, is only the paper's ruling running on.
    is_crossed &= (borders.is_ruled[:-1] & borders.is_ruled[1:]) | filled.any(axis=1)
    return is_crossed | (filled.mean(axis=1) > 0.5)


def _kept(edges: NDArray[np.bool_], slits: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Which borders stay: those that bound cells, and of the two sides of a slit the better drawn."""
    shares = edges.mean(axis=1)
    kept = (shares > DRAWN_SHARE) | (edges[:, 1:] & edges[:, :-1]).any(axis=1)
    kept[[0, -1]] = True
    if kept.all():
        bands = np.flatnonzero(slits)
        kept[bands + (shares[bands + 1] < shares[bands])] = False
    return kept


def _runs(bands: NDArray[np.bool_]) -> list[slice]:
    """The borders of each unbroken run of bands."""
    ends = np.flatnonzero(np.diff(bands, prepend=False, append=False))
    return [slice(first, last + 1) for first, last in list(pairwise(ends))[::2]]
