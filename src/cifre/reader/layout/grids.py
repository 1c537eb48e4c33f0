"""Grids: rules that meet become the borders of rows and columns, completed where the paper has none."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import compress, pairwise

import numpy as np
from numpy.typing import NDArray

from cifre.reader.ink.marks import Mark, bounds, weighted_quantile
from cifre.reader.ink.rules import MEETING, Rule, Ruling

# Lengths are in digit heights.
DOUBLE_RULE = 0.6  # rules closer than this are one border
SAMPLE_SPACING = 0.25
DRAWN_SHARE = 0.15  # of the mesh's span: a shorter rule is an underline or part of a drawing
DRAWN_EDGE = 0.6  # of a cell's side: with less drawn, it is only the ends of other rules and stray writing
OPEN_SIDE = 0.55  # of a usual row or column: rules that run on so far past the last border bound another
ONE_DIGIT = 1.5  # so do rules that run on this far, whatever the usual column
SQUARE = 0.12  # rows and columns whose pitches differ by a smaller share form squares
ROOM_TO_WRITE = 1.15  # squares lower than this are squared paper: a cell is made to hold its digits
MANY_SQUARES, PALE_RULING = 12, 120  # so are this many squares each way, in lines of less darkness
BOLDER_RULE = 1.5  # a table drawn on squared paper is this many times darker than the squares
TALL_BAND = 1.7  # of the table's lower rows: a taller one may hold several rows with no rule between
LINE_SPREAD = 0.28  # how far the middle of a digit usually lies from that of its line
LEAD_DEPTH = 0.6  # of the crowding on either side: what it falls to between two lines
COLUMN_GUTTER = 1.0  # the least blank between two columns that have no rule
GUTTER_DEPTH = 0.15  # of the ink on either side: what may stray into a gutter, such as a heading
FEWEST_IN_BAND = 0.25  # of the marks in the fullest line: fewer do not make a row
FEWEST_IN_COLUMN = 0.34  # of the rows: writing in fewer does not make a column


@dataclass(frozen=True)
class Borders:
    """The borders that run one way through a table, in order, sampled at common places."""

    along: NDArray[np.float64]
    across: NDArray[np.float64]
    """(borders, places)"""
    drawn: NDArray[np.bool_]
    """(borders, places): whether a rule was seen there."""

    def __len__(self) -> int:
        return len(self.across)

    @property
    def pitches(self) -> NDArray[np.float64]:
        return np.diff(self.across.mean(axis=1))

    @property
    def is_ruled(self) -> NDArray[np.bool_]:
        """Which borders are drawn at all."""
        return self.drawn.max(axis=1)

    def at(self, along: NDArray[np.float64]) -> NDArray[np.float64]:
        """(borders, len(along))"""
        return np.array([np.interp(along, self.along, border) for border in self.across])

    def place(self, along: NDArray[np.float64], across: NDArray[np.float64]) -> NDArray[np.float64]:
        """Where points lie among the borders: 2.5 is halfway through the third band."""
        borders = self.at(along)
        band = ((borders <= across).sum(axis=0) - 1).clip(0, len(self) - 2)
        before, after = (borders[band + step, np.arange(len(along))] for step in (0, 1))
        return band + (across - before) / np.maximum(after - before, 1)

    def is_drawn(self, border: int, along: float) -> bool:
        return bool(self.drawn[border, np.abs(self.along - along).argmin()])

    def only(self, kept: NDArray[np.bool_] | slice) -> "Borders":
        return Borders(self.along, self.across[kept], self.drawn[kept])

    def edges(self, crossings: NDArray[np.float64]) -> NDArray[np.bool_]:
        """(borders, bands): whether most of each border is drawn between one crossing and the next."""
        ends = np.searchsorted(self.along, crossings)
        totals = np.take_along_axis(np.pad(self.drawn.cumsum(axis=1), ((0, 0), (1, 0))), ends, axis=1)
        return np.diff(totals) > DRAWN_EDGE * np.diff(ends)

    def with_borders(self, places: Sequence[float]) -> "Borders":
        """With more borders, undrawn, that bend as their neighbours do."""
        old = np.arange(len(self))
        added = [
            self.across[band] + (place - band) * (self.across[band + 1] - self.across[band])
            for place in places
            for band in [int(np.clip(np.floor(place), 0, len(self) - 2))]
        ]
        order = np.argsort([*old, *places])
        drawn = np.vstack([self.drawn, np.zeros((len(places), len(self.along)), bool)])
        return Borders(self.along, np.vstack([self.across, *added])[order], drawn[order])


@dataclass(frozen=True)
class Grid:
    level: Borders
    upright: Borders

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.level) - 1, len(self.upright) - 1

    def place(self, marks: Sequence[Mark]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The row and the column of each mark's middle, with fractions."""
        x, y = np.array([mark.box.middle for mark in marks]).reshape(-1, 2).T
        return self.level.place(x, y), self.upright.place(y, x)

    def holds(self, marks: Sequence[Mark]) -> list[Mark]:
        rows, columns = self.place(marks)
        return list(
            compress(marks, (rows >= 0) & (rows < self.shape[0]) & (columns >= 0) & (columns < self.shape[1]))
        )

    def edges(self) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
        """Which sides of the cells are drawn: level (rows + 1, columns) and upright (columns + 1, rows)."""
        x, y = self.corners()
        return self.level.edges(x), self.upright.edges(y.T)

    def corners(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The x and the y of every crossing, each (rows + 1, columns + 1)."""
        x = np.tile(self.upright.across.mean(axis=1), (len(self.level), 1))
        for _ in range(2):  # each pass brings the guess nearer to the crossing of two slanting borders
            y = np.array(
                [np.interp(xs, self.level.along, ys) for xs, ys in zip(x, self.level.across, strict=True)]
            )
            x = np.array(
                [
                    np.interp(ys, self.upright.along, xs)
                    for ys, xs in zip(y.T, self.upright.across, strict=True)
                ]
            ).T
        return x, y


def find_grids(ruling: Ruling, digit_height: float) -> Iterator[Grid]:
    """The grids among the rules, the largest first. Squared paper is none."""
    for mesh in _meshes(ruling, digit_height):
        level, upright = (
            _borders(mesh.level, mesh.upright, digit_height),
            _borders(mesh.upright, mesh.level, digit_height),
        )
        if len(level) < 2 or len(upright) < 2:
            continue
        above, below = _overshoot(level, mesh.upright)
        before, after = _overshoot(upright, mesh.level)
        height, width = _pitch(mesh.level, digit_height), _pitch(mesh.upright, digit_height)
        is_open = sum(side > MEETING * digit_height for side in (above, below, before, after)) >= 2
        is_squared = abs(np.log(height / width)) < SQUARE and min(len(level), len(upright)) > 4
        usual = np.median([rule.darkness for rule in mesh.level + mesh.upright])
        # A whole sheet of squares ends as a table does, but has no column of labels.
        is_sheet = (
            min(len(level), len(upright)) > MANY_SQUARES
            and usual < PALE_RULING
            and upright.pitches[0] < 1.5 * width
        )
        is_cramped = height < ROOM_TO_WRITE * digit_height
        if height < digit_height or (is_squared and (is_open or is_cramped or is_sheet)):
            bolder = (
                [rule for rule in rules if rule.darkness > BOLDER_RULE * usual]
                for rules in (mesh.level, mesh.upright)
            )
            yield from find_grids(Ruling(*bolder), digit_height)
        else:
            yield Grid(
                _closed(level, above, below, digit_height), _closed(upright, before, after, digit_height)
            )


def grid_round(marks: Sequence[Mark]) -> Grid:
    """One cell round all the marks: the start of a table that has no rules."""
    left, top, right, bottom = np.add(bounds(marks), (-1.0, -1, 1, 1))
    undrawn = np.zeros((2, 2), bool)
    return Grid(
        Borders(np.array([left, right]), np.array([[top, top], [bottom, bottom]]), undrawn),
        Borders(np.array([top, bottom]), np.array([[left, left], [right, right]]), undrawn),
    )


def with_gutters(grid: Grid, marks: Sequence[Mark], digit_height: float) -> Grid:
    """Add the borders that only the blanks between the writing show."""
    digits = [mark for mark in marks if mark.box.height > digit_height / 3 and not mark.is_blot]
    rows, columns = grid.place(digits)
    widths = np.array([mark.box.width for mark in digits])
    pitches = grid.level.pitches
    # A heading in two lines is one row, so only a row that is tall for its table is divided.
    is_tall = pitches > TALL_BAND * np.percentile(pitches, 25) if len(pitches) > 1 else np.array([True])
    level = _divided(grid.level, is_tall, rows, lambda middles, _, span: _leads(middles, span, digit_height))
    reaches = (widths + COLUMN_GUTTER * digit_height) / 2
    rows = np.floor(Grid(level, grid.upright).place(digits)[0])
    fewest = max(2, FEWEST_IN_COLUMN * len(level))
    upright = _divided(
        grid.upright,
        np.ones(grid.shape[1], bool),
        columns,
        lambda middles, inside, span: _gutters(middles, reaches[inside], rows[inside], span, fewest),
    )
    return Grid(level, upright)


def _divided(
    borders: Borders,
    bands: NDArray[np.bool_],
    places: NDArray[np.float64],
    blanks: Callable[[NDArray[np.float64], NDArray[np.bool_], float], list[float]],
) -> Borders:
    """With a border at each of the `blanks(middles, which marks, pitch)` of the chosen bands."""
    added = []
    for band in np.flatnonzero(bands):
        pitch, inside = borders.pitches[band], np.floor(places) == band
        added += [band + blank / pitch for blank in blanks((places[inside] - band) * pitch, inside, pitch)]
    return borders.with_borders(added)


def _leads(middles: NDArray[np.float64], span: float, digit_height: float) -> list[float]:
    """The places between lines of writing. Tails may reach the next line, but the digits' middles crowd."""
    offsets = (np.arange(span)[:, None] - middles) / (LINE_SPREAD * digit_height)
    crowding = np.exp(-np.square(offsets) / 2).sum(axis=1)
    padded = np.pad(crowding, 1)
    is_peak = (crowding > padded[:-2]) & (crowding >= padded[2:])
    lines: list[int] = []
    for peak in np.flatnonzero(
        is_peak & (crowding > max(1.3, FEWEST_IN_BAND * crowding.max(initial=0)))
    ).tolist():
        if not lines or crowding[lines[-1] : peak].min() < LEAD_DEPTH * crowding[[lines[-1], peak]].min():
            lines.append(peak)
        elif crowding[peak] > crowding[lines[-1]]:
            lines[-1] = peak
    return [(upper + lower) / 2 for upper, lower in pairwise(lines)]


def _gutters(
    middles: NDArray[np.float64],
    reaches: NDArray[np.float64],
    rows: NDArray[np.float64],
    span: float,
    fewest: float,
) -> list[float]:
    """The middles of the blanks between bands that have marks in `fewest` rows or more."""
    cover = (np.abs(np.arange(span)[:, None] - middles) <= reaches).sum(axis=1)
    is_filled = cover > GUTTER_DEPTH * np.percentile(cover[cover > 0], 75) if cover.any() else cover > 0
    runs = np.flatnonzero(np.diff(is_filled, prepend=False, append=False)).reshape(-1, 2)
    runs = runs[[len(set(rows[(start <= middles) & (middles < end)])) >= fewest for start, end in runs]]
    return [(a[1] + b[0]) / 2 for a, b in pairwise(runs)]


def _meshes(ruling: Ruling, digit_height: float) -> list[Ruling]:
    """The groups of rules that hang together, each rule meeting two others at least."""
    meets = ruling.meetings(MEETING * digit_height)
    while (
        pruned := meets & (meets.sum(axis=1) >= 2)[:, None] & (meets.sum(axis=0) >= 2)
    ).sum() < meets.sum():
        meets = pruned
    meshes = []
    while meets.any():
        level = np.arange(len(meets)) == meets.sum(axis=1).argmax()
        while (grown := meets[:, meets[level].any(axis=0)].any(axis=1)).sum() > level.sum():
            level = grown
        upright = meets[level].any(axis=0)
        meshes.append(Ruling(list(compress(ruling.level, level)), list(compress(ruling.upright, upright))))
        meets[level] = False
    return sorted(meshes, key=lambda mesh: -len(mesh.level) * len(mesh.upright))


def _borders(rules: Sequence[Rule], crossing: Sequence[Rule], digit_height: float) -> Borders:
    """From the longest rule down, each is carried across the table alongside its nearest neighbour."""
    step = SAMPLE_SPACING * digit_height
    along = np.arange(min(rule.start for rule in rules), max(rule.end for rule in rules) + step, step)
    across, drawn = np.empty((0, len(along))), np.empty((0, len(along)), bool)
    for rule in sorted(rules, key=lambda rule: -rule.length):
        own, seen = rule.at(along), (along >= rule.start) & (along <= rule.end)
        if len(across):
            distances = np.abs(across - own)[:, seen].mean(axis=1)
            nearest = distances.argmin()
            guide = across[nearest]
            if distances[nearest] < DOUBLE_RULE * digit_height:
                guide[seen & ~drawn[nearest]] = own[seen & ~drawn[nearest]]
                drawn[nearest] |= seen
                continue
        else:
            guide = np.polyval(np.polyfit(rule.along, rule.across, 1), along)
        own = guide + np.interp(along, along[seen], (own - guide)[seen])
        across, drawn = np.vstack([across, own]), np.vstack([drawn, seen])
    places = [rule.across.mean() for rule in crossing]
    kept = np.flatnonzero(drawn.sum(axis=1) * step > DRAWN_SHARE * np.ptp(places))
    kept = kept[np.argsort(across[kept].mean(axis=1))]
    return Borders(along, across[kept], drawn[kept])


def _pitch(rules: Sequence[Rule], digit_height: float) -> float:
    """The usual distance between rules, leaving out double rules and the pieces of a broken one."""
    middle = np.median([(rule.start + rule.end) / 2 for rule in rules])
    steps = np.diff(np.sort([rule.at(middle) for rule in rules]))
    return weighted_quantile(steps, np.minimum(steps, digit_height))


def _overshoot(borders: Borders, crossing: Sequence[Rule]) -> tuple[float, float]:
    """How far most crossing rules run on before the first border and after the last."""
    first = borders.at(np.array([rule.across[0] for rule in crossing]))[0]
    last = borders.at(np.array([rule.across[-1] for rule in crossing]))[-1]
    before, after = first - [rule.start for rule in crossing], [rule.end for rule in crossing] - last
    return float(np.median(before)), float(np.median(after))


def _closed(borders: Borders, before: float, after: float, digit_height: float) -> Borders:
    pitches = borders.pitches
    least = min(OPEN_SIDE * np.median(pitches), ONE_DIGIT * digit_height)
    first = [-before / pitches[0]] if before > least else []
    last = [len(pitches) + after / pitches[-1]] if after > least else []
    return borders.with_borders(first + last)
