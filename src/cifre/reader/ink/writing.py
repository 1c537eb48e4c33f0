"""Sifting: what is left on a sheet once the light is even and the rules, frames and clutter are gone."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.typing import NDArray

from cifre.reader.ink.light import Darkness, Mask, box, even_out, lighten_panels, odd, strokes
from cifre.reader.ink.marks import Box, Ink, Mark, typical
from cifre.reader.ink.rules import DARKER_THAN_RULE, EDGE_TO_EDGE, PARTIAL, Ruling, find_rules, rub_out
from cifre.reader.ink.sheet import Sheet
from cifre.reader.recognition.recogniser import Grey

# Shares of the darkness of the writing.
INVISIBLE = 0.17  # fainter marks are show-through, creases or smudges
FAINT = 0.33  # fainter marks may be those, or pencil beside print
SHADE = 0.3  # of its own darkness: a mark that stands out less from the paper that it touches is a shadow
PALE = 0.66  # a paler line was not drawn with the same pen

# Lengths are in digit heights.
MISJUDGED = 0.7  # if most of the writing turns out lower, the sheet is sifted again
WIDEST_STROKE = 0.7  # a wider dark patch is shading, unless the pen is that bold
CREASE = 2.5  # a longer pale line is a crease or an edge, and so is a dark one twice as long
SLENDER = 5  # of its width: the length of such a line, even with a digit stuck to it
RIM = 0.15  # a mark that keeps this near to the edge of the paper is that edge
ROOMY = 3.0  # a smaller picture is a crop, whose digits may run along its border
STRIKE = 0.2  # a line that passes nearer to a number's middle strikes it out
STUB = 0.6  # a smaller mark at the edge is what is left of something outside the picture
BLOB = 3.0  # pen widths: a thicker mark at the edge is the desk, a clip or a finger
ON_A_RULE = 0.8  # of a mark: if more lies where a rule was, it is what the rubbing left


@dataclass(frozen=True)
class Writing:
    sheet: Sheet
    ink: Ink
    marks: list[Mark]
    ruling: Ruling
    with_rules: Darkness
    """The darkness before the rules were rubbed out."""
    digit_height: float
    core: float
    """The darkness of the usual digit."""

    @property
    def faint(self) -> float:
        """Marks with a paler core than this are much fainter than the rest."""
        return FAINT * self.core

    def is_struck(self, areas: Sequence[Box]) -> NDArray[np.bool_]:
        """Which areas have a line through them that is too dark and short to be the paper's own.

        It may be a strike-out, or the stems of digits that stand under one another.
        """
        left, top, right, bottom = np.array(areas, float).reshape(-1, 4).T
        x, y = (left + right) / 2, (top + bottom) / 2
        struck = np.zeros(len(areas), bool)
        for rule in self.ruling.level:
            if rule.darkness > PALE * self.core and rule.length < EDGE_TO_EDGE * self.ink.frame.width:
                struck |= (
                    (rule.start < x) & (x < rule.end) & (np.abs(rule.at(x) - y) < STRIKE * (bottom - top))
                )
        longest = max((rule.length for rule in self.ruling.upright), default=0)
        for rule in self.ruling.upright:
            if rule.darkness > PALE * self.core and rule.length < PARTIAL * longest:
                struck |= (rule.start < y) & (y < rule.end) & (left < rule.at(y)) & (rule.at(y) < right)
        return struck

    def is_suspect(self, mark: Mark) -> bool:
        """Whether a mark may be show-through, or the grain of the desk."""
        return mark.core < (PALE if self.sheet.may_be_desk(mark.box) else FAINT) * self.core


def find_writing(sheet: Sheet) -> Writing:
    writing = _sifted(sheet)
    clear = [mark for mark in writing.marks if mark.is_legible and mark.core > writing.faint]
    # The survey takes digits for taller than they are where ruling joins them up.
    if (
        clear
        and (height := typical(clear, lambda mark: mark.box.height, 0.8)) < MISJUDGED * sheet.digit_height
    ):
        return _sifted(replace(sheet, digit_height=height))
    return writing


def _sifted(sheet: Sheet) -> Writing:
    height = sheet.digit_height
    grey = lighten_panels(sheet.grey, height)
    with_rules, floor = even_out(grey, max(WIDEST_STROKE * height, 3 * sheet.pen_width, 9))
    with_rules &= sheet.paper
    ruling = find_rules(with_rules, floor, height)
    darkness, ruled = rub_out(with_rules, ruling)
    mask = strokes(darkness, floor, max(height / 5, 2 * sheet.pen_width))
    ink = Ink(darkness, floor, mask, sheet.paper)
    if not ink.marks:
        return Writing(sheet, ink, [], ruling, with_rules, height, 0)
    digits = [mark for mark in ink.marks if height / 2 < mark.box.height < height * 2] or ink.marks
    core, pen = typical(digits, lambda mark: mark.core), typical(digits, lambda mark: mark.stroke)

    # Frames and creases are rubbed out, not dropped, so that digits which touch them stay.
    frames = filter(ink.is_closed, ink.enclosures(ink.marks, height / 2))
    drawn = [(frame, _ring(ink, frame)) for frame in frames]
    drawn += [(mark, _spine(ink, mark, height)) for mark in ink.marks if _is_crease(mark, height, core)]
    if drawn:
        lines = np.zeros_like(mask)
        for mark, line in drawn:
            lines[mark.box.window] |= line
        darkness &= ~cv2.dilate(lines, box(3))
        ink = Ink(darkness, floor, mask & ~lines, sheet.paper)
        ink.note_cuts(lines)
    marks = _without_clutter(ink, ruling, ruled, height, core, pen)
    marks = _without_shadows(ink, marks, grey, cv2.compare(with_rules, floor, cv2.CMP_GT))
    return Writing(sheet, ink, marks, ruling, with_rules, height, core)


def _ring(ink: Ink, frame: Mark) -> Mask:
    """Within its box, a frame's line but for where a digit runs into it."""
    line = ink.outline_of(frame)
    return line & ~cv2.dilate(ink.mask_of([frame], frame.box) & ~line, box(odd(3 * frame.stroke)))


def _without_shadows(ink: Ink, marks: list[Mark], grey: Grey, inked: Mask) -> list[Mark]:
    """The tip of a shadow is narrow enough to pass for ink, but no darker than the shade that it joins."""
    ground = ink.least_under(cv2.erode(grey | inked, box(5))).astype(int)
    contrast = 255 * (ground - ink.least_under(grey)) / np.maximum(ground, 1)
    return [mark for mark in marks if contrast[mark.label] > SHADE * mark.core]


def _is_crease(mark: Mark, digit_height: float, core: float) -> bool:
    is_line = mark.box.size > SLENDER * min(mark.box.width, mark.box.height)
    is_flat_writing = mark.box.width > mark.box.height and mark.area > 1.5 * mark.stroke * mark.box.width
    longest = CREASE * digit_height * (1 if mark.core < PALE * core else 2)
    return is_line and not is_flat_writing and mark.box.size > longest


def _spine(ink: Ink, crease: Mark, digit_height: float) -> Mask:
    """Within its box, a crease without any digit that is stuck to it."""
    own = ink.mask_of([crease], crease.box)
    axis = int(crease.box.height > crease.box.width)
    is_bulging = (own > 0).sum(axis=axis, keepdims=True) > 1.5 * crease.area / crease.box.size
    run, reach = odd(1.3 * digit_height), odd(digit_height / 2)
    straight = cv2.morphologyEx(cv2.dilate(own, box(3)), cv2.MORPH_OPEN, box(run, 1) if axis else box(1, run))
    return own & (straight | ~cv2.dilate(is_bulging.astype("uint8") * 255, box(reach)))


def _without_clutter(
    ink: Ink, ruling: Ruling, ruled: Mask, digit_height: float, core: float, pen: float
) -> list[Mark]:
    beyond = 255 if min(ink.paper.shape) > ROOMY * digit_height else 0
    on_rim = ink.share_under(cv2.dilate(~ink.paper, box(odd(2 * RIM * digit_height)), borderValue=beyond))
    on_rules = ink.share_under(ruled)
    squares = [rule.darkness for rule in ruling.upright] if len(ruling.upright) > 2 else [0]
    like_ruling = min(DARKER_THAN_RULE * float(np.median(squares)), PALE * core)

    def is_clutter(mark: Mark) -> bool:
        is_misshapen = mark.stroke > BLOB * pen or mark.box.height > CREASE * digit_height
        is_slight = mark.box.size < STUB * digit_height or mark.core < FAINT * core
        is_thread = mark.is_sliver and not mark.is_blot and mark.stroke < PALE * pen
        return (
            mark.core < INVISIBLE * core
            or (mark.core < FAINT * core and mark.box.height > CREASE * digit_height)
            or (is_thread and mark.core < like_ruling)
            or on_rim[mark.label] > 0.5
            or (on_rules[mark.label] > ON_A_RULE and (mark.is_sliver or mark.core < PALE * core))
            or ((is_misshapen or is_slight) and ink.is_at_edge(mark))
        )

    return [mark for mark in ink.marks if not is_clutter(mark)]
