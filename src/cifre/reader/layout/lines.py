"""Layout of free writing: marks become lines, and lines part into numbers at the writer's wider gaps."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from cifre.reader.ink.marks import SHORTEST_DIGIT, Box, Ink, Mark, bounds, typical
from cifre.reader.layout.words import is_prose, sorted_prose
from cifre.reader.recognition.recogniser import Grey

# Lengths are in heights of the digits concerned, so that one page may mix sizes.
SMALL = 0.55  # beside a digit, a lower mark is a point, a dash or a broken-off stroke
ORBIT = 0.9  # how far to the side of its digit such a mark may stand
ORBIT_ABOVE, ORBIT_BELOW = 0.2, 0.3  # and how far its middle may lie beyond the digit's top and foot
WHOLE_DIGIT = 1.45  # strokes above one another are one digit if together they are no taller
BREAK = 0.15  # and if the blank between them is no taller than this
DASH = 2.0  # of its own height: a wider small mark is a dash, which may stand further off as a minus sign
SPECK = 0.55  # of the pen's width: a smaller dot was not made with that pen
SOLID = 0.62  # of its box: a spot of ink fills more
SMALLEST_WRITING = 0.2  # of the page's digit height: smaller marks on their own are dirt
SHARED_ROWS = 0.45  # of the lower of two marks: what they have in common if they stand in one line
SIZE_STEP = 2.2  # neighbours that differ more in height belong to different numbers
TWO_LINES = 1.75  # a mark so tall that reaches into two lines is two digits that touch
NARROWEST_DIGIT = 0.4  # a one is given this much room when gaps are measured
USUAL_GAP = 0.25  # between two digits of one number
GAP_RATIO, GAP_SLACK = 2.0, 0.25  # a gap parts numbers if it passes the usual gap by this factor and length
NARROWEST_PARTING, WIDEST_JOIN = 0.6, 1.6  # bounds on that threshold
WIDEST_SPACING = 1.3  # digits that all stand further apart are separate numbers
SPACED_RATIO = 2.0  # among digits that all stand apart, a gap of so many usual ones parts numbers
INNER_SHARE = 0.3  # of the gaps between numbers: a narrower one is a slip inside a number
WIDEST_DIGIT = 1.3  # a wider mark is digits that touch
CLOSE_CALL = 0.1  # a gap within this share of the threshold leaves the numbers beside it in doubt
OVERLAP = 0.4  # of the smaller of two fields' boxes: separate numbers have less in common
WIDEST_BLANK = 0.3  # wider blanks inside a number are closed up for the recogniser


@dataclass(frozen=True, eq=False)
class Patch:
    """One field's place on the sheet, and the crop for the recogniser, or None if the place is empty."""

    box: Box
    crop: Grey | None
    is_doubtful: bool = False
    """However clearly it reads, the layout may have got it wrong."""
    is_faint: bool = False
    """Much fainter than the writing round it: perhaps pencil, perhaps the other side showing through."""
    marks: Sequence[Mark] = ()
    is_prose: bool = False
    """Plainly words, which need no crop and no reading."""


@dataclass
class _Glyph:
    """A digit, or digits that touch, with the small marks beside it."""

    body: Box
    marks: list[Mark]


def find_lines(ink: Ink, marks: Sequence[Mark], digit_height: float) -> list[list[Patch]]:
    """The numbers that `marks` form, line by line."""
    lines = _chain(_glyphs(_untangled(ink, marks), digit_height))
    gaps = [_gaps(line) for line in lines]
    page_gaps = np.concatenate([[], *gaps, *map(_hidden_gaps, lines)])
    return _doubting_overlaps(
        [_numbers(ink, line, own, page_gaps, digit_height) for line, own in zip(lines, gaps, strict=True)]
    )


def in_reading_order(lines: Sequence[list[Patch]]) -> list[list[Patch]]:
    """Sort lines from the top, and fold together those that stand side by side."""
    ordered: list[list[Patch]] = []
    for line in sorted(lines, key=lambda line: np.mean([patch.box.middle[1] for patch in line])):
        pairs = [(a.box, b.box) for a in line for b in ordered[-1]] if ordered else []
        nearest = min(pairs, key=lambda pair: abs(pair[0].middle[0] - pair[1].middle[0]), default=None)
        if nearest and _shared_rows(*nearest) > SHARED_ROWS and all(_blank(a, b) > 0 for a, b in pairs):
            ordered[-1] = sorted(ordered[-1] + line, key=lambda patch: patch.box.left)
        else:
            ordered.append(line)
    return ordered


def as_patch(ink: Ink, marks: Sequence[Mark], digit_height: float) -> Patch:
    """The marks as one field. Low ones are given the height of a digit, so that a dash stays a dash."""
    box = bounds(marks)
    height = max(box.height, min(box.width, digit_height) if box.width > 2 * box.height else 0)
    return Patch(box, closed_up(ink.crop(marks, height), height), ink.is_doubtful(marks), marks=marks)


def closed_up(crop: Grey, digit_height: float, up_to: float = np.inf) -> Grey:
    """The crop of one number with its blanks narrowed, so that they do not read as spaces.

    Blanks of more than `up_to` digit heights are left as they are.
    """
    inked = np.flatnonzero(crop.min(axis=0) < 255 - (255 - int(crop.min())) // 4)
    kept = np.ones(crop.shape[1], bool)
    half, blanks = round(WIDEST_BLANK * digit_height / 2), np.diff(inked)
    for index in np.flatnonzero((blanks > 2 * half + 1) & (blanks < up_to * digit_height)):
        kept[inked[index] + half + 1 : inked[index + 1] - half] = False
    return np.ascontiguousarray(crop[:, kept])


def _doubting_overlaps(lines: list[list[Patch]]) -> list[list[Patch]]:
    """Fields that lie largely within one another may be parts of one number."""
    patches = [patch for line in lines for patch in line]
    left, top, right, bottom = np.array([patch.box for patch in patches]).reshape(-1, 4).T
    areas = (right - left) * (bottom - top)

    def judged(patch: Patch) -> Patch:
        box = patch.box
        across = (np.minimum(right, box.right) - np.maximum(left, box.left)).clip(0)
        shared = across * (np.minimum(bottom, box.bottom) - np.maximum(top, box.top))
        rivals = (shared > OVERLAP * np.minimum(areas, box.width * box.height)) & (
            bottom - top > SMALL * box.height
        )
        return replace(patch, is_doubtful=True) if np.count_nonzero(rivals) > 1 else patch

    return [list(map(judged, line)) for line in lines]


def _shared_rows(a: Box, b: Box) -> float:
    return (min(a.bottom, b.bottom) - max(a.top, b.top)) / min(a.height, b.height)


def _blank(a: Box, b: Box) -> int:
    return max(a.left, b.left) - min(a.right, b.right)


def _untangled(ink: Ink, marks: Sequence[Mark]) -> list[Mark]:
    """Cut the marks in which a digit touches one in the line below."""
    if not marks:
        return []
    height = typical(marks, lambda mark: mark.box.height)
    ordinary = [mark.box for mark in marks if SMALL * height < mark.box.height < TWO_LINES * height]
    result = []
    for mark in marks:
        tall = mark.box
        if tall.height >= TWO_LINES * height:
            beside = [box for box in ordinary if _blank(box, tall) < height and _shared_rows(box, tall) > 0.7]
            upper = [box.bottom for box in beside if box.middle[1] < tall.top + tall.height / 3]
            lower = [box.top for box in beside if box.middle[1] > tall.bottom - tall.height / 3]
            if upper and lower:
                result += ink.cut(mark, 0, round((np.median(upper) + np.median(lower)) / 2))
                continue
        result.append(mark)
    return result


def _glyphs(marks: Sequence[Mark], digit_height: float) -> list[_Glyph]:
    """From the tallest down, each mark joins the digit that it stands beside, or is a digit itself."""
    glyphs: list[_Glyph] = []
    bodies = np.empty((4, len(marks)))
    for mark in sorted(marks, key=lambda mark: -mark.box.height):
        left, top, right, bottom = bodies[:, : len(glyphs)]
        height, y = bottom - top, mark.box.middle[1]
        aside = np.maximum(left - mark.box.right, mark.box.left - right)
        astray = np.maximum((top - y) / ORBIT_ABOVE, (y - bottom) / ORBIT_BELOW) / height
        joint_height = np.maximum(bottom, mark.box.bottom) - np.minimum(top, mark.box.top)
        is_part = (
            (aside < -np.minimum(mark.box.width, right - left) / 2)
            & (joint_height < WHOLE_DIGIT * np.maximum(height, digit_height))
            & (joint_height < height * (1 + BREAK) + mark.box.height)
        )
        is_flat = mark.box.width > DASH * mark.box.height and mark.box.height < SMALL * digit_height
        is_legible = mark.box.height > max(SMALL * digit_height, mark.box.width / 2)
        is_beside = (
            (mark.box.height < SMALL * height)
            & (aside < (WIDEST_JOIN if is_flat else ORBIT) * np.minimum(height, 2 * digit_height))
            & (astray < 1)
            & (not is_legible)
        )
        if (is_beside | is_part).any():
            distance = np.where(
                is_beside | is_part, np.maximum(aside, 0) / height + np.maximum(astray, 0), np.inf
            )
            index = distance.argmin()
            host = glyphs[index]
            if mark.box.size > SPECK * host.marks[0].stroke:
                host.marks.append(mark)
            if is_part[index] and not is_beside[index]:
                bodies[:, index] = host.body = bounds(host.marks)
        elif is_flat and (mark.is_sliver or mark.box.height < SMALLEST_WRITING * digit_height):
            continue  # an underline, or a scrap of a rule
        elif mark.box.size >= max(
            (SMALL if _is_spot(mark) else SMALLEST_WRITING) * digit_height, SHORTEST_DIGIT
        ):
            bodies[:, len(glyphs)] = mark.box
            glyphs.append(_Glyph(mark.box, [mark]))
    return glyphs


def _is_spot(mark: Mark) -> bool:
    """A small digit in a bold pen is as stout as a blot, but leaves more of its box bare."""
    return mark.is_blot and mark.area > SOLID * mark.box.width * mark.box.height


def _chain(glyphs: Sequence[_Glyph]) -> list[list[_Glyph]]:
    """From left to right, each glyph continues the line whose last few glyphs it is most level with."""
    lines: list[list[_Glyph]] = []
    ends = np.empty((3, len(glyphs)))
    for glyph in sorted(glyphs, key=lambda glyph: glyph.body.left):
        body = glyph.body
        top, bottom, right = ends[:, : len(lines)]
        shared = np.minimum(bottom, body.bottom) - np.maximum(top, body.top)
        lower, higher = np.minimum(bottom - top, body.height), np.maximum(bottom - top, body.height)
        fits = (shared > SHARED_ROWS * lower) & (higher < SIZE_STEP * lower)
        if fits.any():
            index = int(
                np.where(fits, shared / higher / (8 + np.maximum(body.left - right, 0) / higher), 0).argmax()
            )
            lines[index].append(glyph)
        else:
            index = len(lines)
            lines.append([glyph])
        recent = [glyph.body for glyph in lines[index][-2:]]
        ends[:, index] = (recent[0].top + body.top) / 2, (recent[0].bottom + body.bottom) / 2, body.right
    return lines


def _gaps(line: Sequence[_Glyph]) -> np.ndarray:
    """The blank after each glyph but the last."""
    heights = [glyph.body.height for glyph in line]
    usual = float(np.median(heights))
    gaps, reached = [], -np.inf
    for glyph, height in zip(line, heights, strict=True):
        box = bounds(glyph.marks)
        room = max(NARROWEST_DIGIT * height - box.width, 0) / 2
        gaps.append((box.left - room - reached) / usual)
        reached = max(reached, box.right + room)
    return np.array(gaps[1:])


def _hidden_gaps(line: Sequence[_Glyph]) -> np.ndarray:
    """A gap of nothing for each digit that seems to touch the one before it."""
    return np.zeros(sum(int(glyph.body.width / glyph.body.height / WIDEST_DIGIT) for glyph in line))


def _parting(gaps: np.ndarray, page_gaps: np.ndarray) -> float:
    """The gap that parts two numbers, from the gaps inside numbers: the line's own where it has enough,
    else the page's, else most writers'.
    """
    if len(page_gaps) > 2 and np.percentile(page_gaps, 15) > NARROWEST_PARTING:
        # No digit on the page stands close to another. Evenly spaced ones are all one number, or all apart.
        spacing = float(np.median(page_gaps))
        if spacing > WIDEST_SPACING:
            return NARROWEST_PARTING
        return SPACED_RATIO * float(np.median([*gaps, spacing, spacing]))
    inner = page_gaps[page_gaps < WIDEST_JOIN]
    page = np.percentile([*inner, USUAL_GAP, USUAL_GAP], 45)
    votes = int(np.clip(len(inner) / 4, 2, 6))
    usual = np.percentile([*gaps[gaps < WIDEST_JOIN], *[page] * votes], 45)
    return float(np.clip(GAP_RATIO * usual + GAP_SLACK, NARROWEST_PARTING, WIDEST_JOIN))


def _numbers(
    ink: Ink, line: Sequence[_Glyph], gaps: np.ndarray, page_gaps: np.ndarray, digit_height: float
) -> list[Patch]:
    least = _parting(gaps, page_gaps)
    # Where numbers stand far apart, a gap that is only a little wide lies inside one.
    wide = page_gaps[page_gaps > least]
    threshold = (
        max(least, min(INNER_SHARE * np.percentile(wide, 30), WIDEST_JOIN)) if len(wide) > 2 else least
    )
    steps = np.array([abs(np.log(a.body.height / b.body.height)) for a, b in pairwise(line)])
    is_parting = (gaps > threshold) | (steps > np.log(SIZE_STEP)) & (gaps > WIDEST_BLANK)
    is_close = (gaps > min(least, (1 - CLOSE_CALL) * threshold)) & (gaps < (1 + CLOSE_CALL) * threshold)
    patches = []
    for first, last in pairwise([0, *np.flatnonzero(is_parting) + 1, len(line)]):
        marks = [mark for glyph in line[first:last] for mark in glyph.marks]
        if is_prose(marks):
            for part, may_be_number in sorted_prose(marks):
                patch = (
                    as_patch(ink, part, digit_height)
                    if may_be_number
                    else Patch(bounds(part), None, is_prose=True)
                )
                patches.append(replace(patch, is_doubtful=patch.is_doubtful or len(part) == 1))
            continue
        patch = as_patch(ink, marks, digit_height)
        patches.append(
            replace(patch, is_doubtful=True) if is_close[max(first - 1, 0) : last].any() else patch
        )
    return patches
