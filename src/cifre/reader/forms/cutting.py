"""Cutting the writing out of a page that has been laid over its form."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from cifre.reader.forms.bending import Warp
from cifre.reader.forms.printing import resized, runs
from cifre.reader.forms.reference import Reference, Zone
from cifre.reader.forms.verdict import Verdict
from cifre.reader.ink.light import Darkness, Mask, box, even_out, lighten_panels, odd, strokes
from cifre.reader.ink.marks import Ink, Mark, bounds, typical
from cifre.reader.ink.rules import find_rules, rub_out
from cifre.reader.ink.writing import FAINT, INVISIBLE
from cifre.reader.layout import cells
from cifre.reader.layout.grids import Borders, Grid
from cifre.reader.layout.lines import Patch, closed_up
from cifre.reader.recognition.recogniser import Grey
from cifre.reader.spots import Spot

# Lengths are in shorter sides of a cell.
CELL_PIXELS = (36, 72)  # cells are cut at the photo's own size, if that lies between these
OVERFLOW = 0.5  # how far writing may run out of its field
WIDEST_STROKE = 0.3
USUAL_DIGIT, LOWEST_DIGIT = 0.55, 0.3
SMALL_WRITING = 12  # working pixels: in a roomy box, digits may be as low as this
RULE_SLACK = 3  # working pixels between a rule of the page and the reference's
DARKER_THAN_RULE = 1.4  # ink that is this many times darker than a rule is kept where it lies on the rule
SCRAP = 0.75  # of a mark: if more lies where a rule was, it is what the rubbing left
LEADER = 6  # so many level dots in a row are a dotted line, not decimal points

HIDDEN = "its box is covered or out of place"


@dataclass(frozen=True)
class _Cutout:
    """One zone of the page, flat and without its rules."""

    zone: Zone
    zoom: float
    ink: Ink
    grid: Grid
    marks: list[Mark]

    @cached_property
    def digits(self) -> list[Mark]:
        """The marks in the cells that are read, but for the small ones."""
        least = min(LOWEST_DIGIT * self.zone.cell_side, SMALL_WRITING) * self.zoom
        rows, columns = (place.astype(int).tolist() for place in self.grid.place(self.marks))
        read = set(self.zone.cells)
        return [
            m
            for m, *cell in zip(self.marks, rows, columns, strict=True)
            if tuple(cell) in read and m.box.height > least
        ]

    def patches(self, core: float) -> list[list[Patch]]:
        """For each cell. `core` is the darkness of the page's writing, beside which a mark may be faint."""
        height = USUAL_DIGIT * self.zone.cell_side * self.zoom
        height = typical(self.digits, lambda mark: mark.box.height) if self.digits else height
        marks = _without_leaders([mark for mark in self.marks if mark.core > INVISIBLE * core], height)
        entries = cells.fill(self.grid, self.ink, marks, height)
        return cells.as_table(self.grid, self.ink, entries, height, FAINT * core)


def cut_out(reference: Reference, grey: Grey, warp: Warp, verdict: Verdict, fields: int) -> Iterator[Spot]:
    """A spot for each of the first `fields` zones, then one for each cell of the others."""
    cutouts = [_cutout(reference, zone, grey, warp) for zone in reference.zones]
    digits = [mark for cutout in cutouts for mark in cutout.digits]
    core = typical(digits, lambda mark: mark.core) if digits else 0
    for index, cutout in enumerate(cutouts):
        zone, patches = cutout.zone, cutout.patches(core)
        doubts = {cell: HIDDEN for cell in zone.cells if (index, *cell) in verdict.hidden}
        if index >= fields or len(zone.cells) == 1:
            for row, column in zone.cells:
                corners = warp.locate(zone.cell(row, column).corners)
                yield Spot(patches[row][column], corners, doubts.get((row, column), ""))
        else:
            spot = _joined(patches[0], cutout.ink, warp.locate(zone.box.corners))
            yield replace(spot, doubt=HIDDEN) if doubts else spot


def _joined(boxes: Sequence[Patch], ink: Ink, corners: np.ndarray) -> Spot:
    """A strip of one-digit boxes as one number."""
    filled = [index for index, patch in enumerate(boxes) if patch.marks]
    if not filled:
        return Spot(boxes[0], corners)
    marks = [mark for patch in boxes for mark in patch.marks]
    crop = closed_up(ink.crop(marks), bounds(marks).height)
    patch = Patch(bounds(marks), crop, any(p.is_doubtful for p in boxes), any(p.is_faint for p in boxes))
    has_gap = filled[-1] - filled[0] >= len(filled)
    return Spot(patch, corners, "a box within it is blank" if has_gap else "", len(filled))


def _cutout(reference: Reference, zone: Zone, grey: Grey, warp: Warp) -> _Cutout:
    frame = zone.box.grown(round(OVERFLOW * zone.cell_side), reference.grey.shape)
    side = float(np.clip(warp.scale * zone.cell_side, *CELL_PIXELS))
    zoom = max(side / zone.cell_side, 1)
    side, reduction = zoom * zone.cell_side, min(1.3 * zoom / warp.scale, 1)
    flat = warp.flatten(resized(grey, reduction), frame, zoom, reduction, None)
    darkness, floor = even_out(lighten_panels(flat, USUAL_DIGIT * side), max(WIDEST_STROKE * side, 9))

    def zone_of(rules: Mask) -> Mask:
        near = cv2.dilate(cv2.compare(rules[frame.window], 0, cv2.CMP_GT), box(2 * RULE_SLACK + 1))
        return cv2.resize(near, flat.shape[::-1], interpolation=cv2.INTER_NEAREST)

    # Tracing follows long rules however broken they are. The reference knows of the short ones.
    traced, on_traced = rub_out(darkness, find_rules(darkness, floor, USUAL_DIGIT * side))
    known, on_known = _rubbed_out(darkness, zone_of(reference.upright), zone_of(reference.level), side, zoom)
    darkness, ruled = cv2.min(traced, known), on_traced | on_known
    ink = Ink(darkness, floor, strokes(darkness, floor, side / 8), np.full_like(flat, 255))
    xs, ys = (zone.xs - frame.left) * zoom, (zone.ys - frame.top) * zoom
    level = reference.level[:, zone.box.left : zone.box.right]
    bands = (level[max(round(y) - zone.border, 0) : round(y) + zone.border] for y in zone.ys)
    is_ruled = [band.any(axis=0).mean() > 0.5 for band in bands]
    grid = Grid(_borders(ys, xs, is_ruled), _borders(xs, ys, [True] * len(xs)))
    on_rules = ink.share_under(ruled)
    marks = [mark for mark in grid.holds(ink.marks) if on_rules[mark.label] < SCRAP]
    return _Cutout(zone, zoom, ink, grid, marks)


def _borders(across: np.ndarray, crossings: np.ndarray, is_ruled: Sequence[bool]) -> Borders:
    along = np.linspace(crossings[0], crossings[-1], 8 * len(crossings))
    return Borders(
        along, np.outer(across, np.ones_like(along)), np.outer(is_ruled, np.ones_like(along, bool))
    )


def _rubbed_out(
    darkness: Darkness, upright: Mask, level: Mask, side: float, zoom: float
) -> tuple[Darkness, Mask]:
    """The darkness without the long strokes that lie where the form has rules, and where those were."""
    rules = [runs(darkness, 0.8 * side, axis) & zone for axis, zone in enumerate((upright, level))]
    ceiling = cv2.convertScaleAbs(cv2.dilate(cv2.add(*rules), box(3)), alpha=DARKER_THAN_RULE)
    mended = writing = darkness & cv2.compare(darkness, ceiling, cv2.CMP_GT)
    bridge = odd(5 * zoom + 3)
    for shape in (box(1, bridge), box(bridge, 1)):  # a stroke that crosses a rule stays whole
        crossing = cv2.morphologyEx(cv2.dilate(writing, box(3)), cv2.MORPH_CLOSE, shape)
        mended = cv2.max(mended, cv2.min(crossing, darkness))
    return mended, cv2.compare(darkness, cv2.dilate(ceiling, box(3)), cv2.CMP_LT)


def _without_leaders(marks: Sequence[Mark], digit_height: float) -> list[Mark]:
    """Without the dotted lines that forms have to write on."""
    dots = [mark for mark in marks if mark.box.height < digit_height / 5]
    x, y = np.reshape([dot.box.middle for dot in dots], (-1, 2)).T
    areas = np.array([dot.area for dot in dots])
    leaders = set()
    for dot in dots:
        is_level = (np.abs(y - dot.box.middle[1]) <= 2) & (np.abs(x - dot.box.middle[0]) < 4 * digit_height)
        if is_level.sum() >= LEADER and dot.area < 2 * np.median(areas[is_level]):
            leaders.add(dot)
    return [mark for mark in marks if mark not in leaders]
