"""Rules: trace the ruled and drawn lines of a sheet, bent or broken as they may be, and rub them out."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress

import cv2
import numpy as np
from numpy.typing import NDArray

from cifre.reader.ink.light import Darkness, Mask, box, odd, shrink

# Lengths are in digit heights.
TRACING_HEIGHT = 24  # pixels that a digit is shrunk to, at most, while rules are traced
SHORTEST_PIECE = 1.2  # a straight run that is longer than a digit's strokes
THICKEST = 0.4  # a thicker run is a line of small print or a shaded band
SAME_SECTION = 0.8  # cosine between a cross-section of a bare rule and its usual one
UNBROKEN = 0.55  # of its usual darkness: a rule keeps this much all along, while letters have blanks
LONGEST_WORD = 7.0  # a longer run is a rule even if its darkness varies and it is half as bare
CLEAR_SHARE = 0.5  # of a rule is bare, however much writing crosses it
KNOT_SPACING = 0.5
WIDEST_BREAK = 3.0  # between two pieces of one rule
MISALIGNMENT = 0.15  # between two pieces of one rule that nearly touch
BEND = 0.04  # more misalignment allowed for each digit height of the break
LONG_RULE = 5.0  # no digit, even a large one, has so long a stroke
SHORTEST_ANCHOR = 2.5  # a rule has one unbroken piece this long; a column of ones has none
TRACED = 0.5  # of a broken rule, at least, lies in its pieces
MEETING = 0.3  # how far short of another a rule may stop and still meet it
EDGE_TO_EDGE = 0.8  # of the sheet: an upright that meets no rule is a margin if longer, else a one
TOUCHING = 0.05  # the same for the bar of a box
UNEVEN = 1.5  # times its median darkness: where a rule is darker, there is writing on it
ON_THE_LINE, UNDERLINED = 0.6, 0.4  # an underline has writing this near above such a share of it
MANY_BARS = 5
PARTIAL = 0.7  # of the longest upright rule: a shorter one may be the stems of digits under one another
STOUT, CROOKED = 1.6, 0.03  # it is, if it is so many times thicker than the others and strays so far
DARKER_THAN_RULE = 1.35  # ink that is this many times darker than a rule is kept where it lies on the rule


@dataclass(frozen=True, eq=False)
class Rule:
    """A nearly straight line, as knots. For a level rule `along` is x and `across` is y."""

    along: NDArray[np.float64]
    across: NDArray[np.float64]
    thickness: float = 0
    darkness: float = 0

    @cached_property
    def start(self) -> float:
        return float(self.along[0])

    @cached_property
    def end(self) -> float:
        return float(self.along[-1])

    @property
    def length(self) -> float:
        return self.end - self.start

    def at(self, along: float | NDArray[np.float64]) -> NDArray[np.float64]:
        return np.asarray(np.interp(along, self.along, self.across))


@dataclass(frozen=True)
class Ruling:
    level: list[Rule]
    upright: list[Rule]

    def meetings(self, slack: float) -> NDArray[np.bool_]:
        """Whether each level rule (rows) comes within `slack` of each upright one (columns)."""
        if not self.level or not self.upright:
            return np.zeros((len(self.level), len(self.upright)), bool)
        x = np.tile([rule.across.mean() for rule in self.upright], (len(self.level), 1))
        for _ in range(2):  # each pass brings the guess nearer to the crossing of two slanting rules
            y = np.array([rule.at(row) for rule, row in zip(self.level, x, strict=True)])
            x = np.array([rule.at(column) for rule, column in zip(self.upright, y.T, strict=True)]).T
        slack += 2
        left, right = np.array([(rule.start - slack, rule.end + slack) for rule in self.level]).T[..., None]
        top, bottom = np.array([(rule.start - slack, rule.end + slack) for rule in self.upright]).T
        return (left <= x) & (x <= right) & (top <= y) & (y <= bottom)


def find_rules(darkness: Darkness, floor: Darkness, digit_height: float) -> Ruling:
    zoom = max(1.0, min(digit_height / TRACING_HEIGHT, *darkness.shape))
    small = shrink(darkness, 1 / zoom)
    grain = shrink(floor, 1 / zoom) // 2  # a long run of grain is much fainter than its specks

    def trace(full: Darkness, small: Darkness, grain: Darkness) -> list[Rule]:
        pieces = _pieces(small, grain, digit_height / zoom)
        pieces = [Rule((p.along + 0.5) * zoom - 0.5, (p.across + 0.5) * zoom - 0.5) for p in pieces]
        pieces = [piece for piece in pieces if _is_clear(piece, full, digit_height)]
        rules = [_measured(rule, full, digit_height) for rule in _joined(pieces, digit_height)]
        return [_followed(r, full, digit_height) if r.length > LONG_RULE * digit_height else r for r in rules]

    level = trace(darkness, small, grain)
    upright = trace(darkness.T, cv2.transpose(small), cv2.transpose(grain))
    return _without_strokes(Ruling(level, upright), digit_height, darkness)


def _pieces(darkness: Darkness, floor: Darkness, digit_height: float) -> list[Rule]:
    """The thin level runs of ink that are longer than any ordinary stroke."""
    run = odd(SHORTEST_PIECE * digit_height, least=15)
    widened = cv2.dilate(darkness, box(3))  # lets a run slant, and bridges pinholes
    runs = cv2.morphologyEx(widened, cv2.MORPH_OPEN, box(1, run), borderValue=0)
    ridges = cv2.morphologyEx(runs, cv2.MORPH_TOPHAT, box(odd(THICKEST * digit_height + 2, least=9), 1))
    crest = cv2.convertScaleAbs(cv2.dilate(ridges, box(5, 1)), alpha=0.6)
    _, labels, stats, _ = cv2.connectedComponentsWithStats(
        cv2.compare(ridges, cv2.max(crest, floor), cv2.CMP_GT)
    )
    pieces = []
    for label in np.flatnonzero(stats[1:, cv2.CC_STAT_WIDTH] >= run) + 1:
        left, top, width, height, _ = stats[label]
        columns = np.linspace(
            left + 1, left + width - 2, int(width / (KNOT_SPACING * digit_height)) + 2
        ).astype(int)
        rows = slice(top, top + height)
        weights = (labels[rows, columns] == label) * np.square(ridges[rows, columns], dtype=np.float64)
        across = top + np.arange(height) @ weights / weights.sum(axis=0)
        pieces.append(Rule(columns.astype(np.float64), _steadied(across)))
    return pieces


def _steadied(across: NDArray[np.float64]) -> NDArray[np.float64]:
    """A running median, so that writing which lies along a rule does not pull it aside."""
    return cv2.medianBlur(across.astype(np.float32)[None], 5)[0].astype(np.float64)


def _joined(pieces: list[Rule], digit_height: float) -> list[Rule]:
    """Chain the pieces that continue one another."""
    chains: list[list[Rule]] = []
    ends = np.empty((len(pieces), 2))
    for piece in sorted(pieces, key=lambda piece: piece.start):
        gaps, offsets = ((piece.start, piece.across[0]) - ends[: len(chains)]).T / digit_height
        misfit = np.abs(offsets) / (MISALIGNMENT + BEND * np.abs(gaps) + 1 / digit_height)
        misfit[(gaps > WIDEST_BREAK) | (gaps < -SHORTEST_PIECE)] = np.inf
        if chains and misfit.min() < 1:
            index = int(misfit.argmin())
            chains[index].append(piece)
        else:
            index = len(chains)
            chains.append([piece])
        ends[index] = piece.end, piece.across[-1]
    rules = []
    for chain in chains:
        lengths = [piece.length for piece in chain]
        if max(lengths) < SHORTEST_ANCHOR * digit_height or sum(lengths) < TRACED * (
            chain[-1].end - chain[0].start
        ):
            rules += chain
            continue
        along, first = np.unique(np.concatenate([piece.along for piece in chain]), return_index=True)
        rules.append(Rule(along, np.concatenate([piece.across for piece in chain])[first]))
    return rules


def sampled(darkness: Darkness, rows: NDArray[np.float64], columns: NDArray[np.float64]) -> Darkness:
    """The pixels nearest to these places, with the border carried on beyond the picture."""
    height, width = darkness.shape
    y = np.minimum(np.maximum(rows + 0.5, 0), height - 1).astype(np.intp)
    return darkness[y, np.minimum(np.maximum(columns, 0), width - 1).astype(np.intp)]


def _sections(rule: Rule, darkness: Darkness, digit_height: float) -> Darkness:
    """Cross-sections of the rule, one a column, with the rule in the middle row."""
    reach = int(THICKEST * digit_height / 2) + 3
    along = np.arange(rule.start, rule.end, max(1, rule.length / 150))
    rows = rule.at(along) + np.arange(-reach, reach + 1)[:, None]
    return sampled(darkness, rows, along)


def _is_clear(rule: Rule, darkness: Darkness, digit_height: float) -> bool:
    """Whether a run looks the same all along, as a rule does and a row of letters does not."""
    sections = _sections(rule, darkness, digit_height).astype(np.float32)
    usual = np.sort(sections, axis=1)[:, sections.shape[1] // 2]
    usual -= usual.min()
    likeness = usual @ sections / (np.linalg.norm(usual) * np.linalg.norm(sections, axis=0) + 1)
    crest = np.sort(sections[usual >= usual.max() / 2].max(axis=0))
    is_unbroken = crest[len(crest) // 8] > UNBROKEN * crest[len(crest) // 2]
    clear = np.count_nonzero(likeness > SAME_SECTION) / len(likeness)
    if rule.length > LONGEST_WORD * digit_height:
        return bool(clear > CLEAR_SHARE / 2)
    return bool(is_unbroken and clear > CLEAR_SHARE)


def _measured(rule: Rule, darkness: Darkness, digit_height: float) -> Rule:
    """The rule with its thickness and darkness, from its usual cross-section. A double rule counts as one."""
    sections = _sections(rule, darkness, digit_height)
    usual = np.sort(sections, axis=1)[:, sections.shape[1] // 2]
    first, last = np.flatnonzero(usual >= usual.max() / 4)[[0, -1]] if usual.any() else [len(usual) // 2] * 2
    peaks = np.sort(sections[first : last + 1].max(axis=0))
    # Most of the rule is to be rubbed out, but not the digits that stand on it.
    usual_peak = min(float(peaks[len(peaks) * 4 // 5]), UNEVEN * float(peaks[len(peaks) // 2]))
    across = rule.across + (first + last) / 2 - len(usual) // 2
    return Rule(rule.along, across, float(last - first + 1), usual_peak)


def _followed(rule: Rule, darkness: Darkness, digit_height: float) -> Rule:
    """The rule carried on at both ends, over fragments too short to have been traced."""
    reach = int(rule.thickness / 2) + 2
    rows = np.arange(-reach - 1, reach + 2)[:, None]
    for way, end in ((-1, 0), (1, -1)):
        x, y = rule.along[end], rule.across[end]
        slope = (y - rule.at(x - way * LONG_RULE * digit_height)) / (LONG_RULE * digit_height)
        steps = np.arange(1, min(WIDEST_BREAK * digit_height, darkness.shape[1] - 1 - x if way > 0 else x))
        if len(steps) < digit_height / 2:
            continue
        ahead = sampled(darkness, y + slope * steps + rows, x + way * steps)
        crest = ahead[1:-1].max(axis=0)
        is_rule = (crest > UNBROKEN * rule.darkness) & (ahead[[0, -1]].max(axis=0) < crest / 2)
        balance = np.cumsum(np.where(is_rule, 1, -0.5))
        if balance.max() > MEETING * digit_height:
            step, index = steps[balance.argmax()], len(rule.along) if way > 0 else 0
            along, across = (
                np.insert(rule.along, index, x + way * step),
                np.insert(rule.across, index, y + slope * step),
            )
            rule = replace(rule, along=along, across=across)
    return rule


def _without_strokes(found: Ruling, digit_height: float, darkness: Darkness) -> Ruling:
    """Keep the long lines, underlines, and the short lines that form boxes."""
    meets = found.meetings(MEETING * digit_height)
    widths = np.array([rule.length for rule in found.level]) / digit_height
    heights = np.array([rule.length for rule in found.upright]) / digit_height
    # In a close-up of squared paper no line is long, but they run from edge to edge.
    long_upright, long_level = np.clip(
        EDGE_TO_EDGE * np.array(darkness.shape) / digit_height, SHORTEST_ANCHOR, LONG_RULE
    )
    level = widths > long_level
    is_margin = heights * digit_height > EDGE_TO_EDGE * len(darkness)
    upright = (heights > long_upright) & (meets[level].any(axis=0) | is_margin)
    level, upright = level | _spanning(meets.T[upright], widths), upright | _spanning(meets[level], heights)
    upright &= ~_are_stems(found.upright, upright, digit_height)
    rails, bars = _strips_of_boxes(found, meets & ~upright, meets[:, upright].sum(axis=1) == 0, digit_height)
    for index in np.flatnonzero(~level & (widths > SHORTEST_ANCHOR) & ~meets.any(axis=1)):
        level[index] = _is_underline(found.level[index], darkness, digit_height)
    return Ruling(list(compress(found.level, level | rails)), list(compress(found.upright, upright | bars)))


def _are_stems(lines: Sequence[Rule], is_rule: NDArray[np.bool_], digit_height: float) -> NDArray[np.bool_]:
    stems = np.zeros(len(lines), bool)
    if rules := list(compress(lines, is_rule)):
        longest, usual = max(rule.length for rule in rules), np.median([rule.thickness for rule in rules])
        for index, line in enumerate(lines):
            if is_rule[index] and line.length < PARTIAL * longest and line.thickness > STOUT * usual:
                straight = np.polyval(np.polyfit(line.along, line.across, 1), line.along)
                stems[index] = np.std(line.across - straight) > CROOKED * digit_height
    return stems


def _is_underline(rule: Rule, darkness: Darkness, digit_height: float) -> bool:
    """Whether writing stands on much of a line, unlike the side of a frame or the bars of sevens."""
    along = np.arange(rule.start, rule.end)
    rows = rule.at(along) - rule.thickness - np.arange(2, ON_THE_LINE * digit_height + 3)[:, None]
    above = sampled(darkness, rows, along)
    return bool(np.mean(above.max(axis=0) > rule.darkness / 2) > UNDERLINED)


def _strips_of_boxes(
    found: Ruling, meets: NDArray[np.bool_], is_free: NDArray[np.bool_], digit_height: float
) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Which level lines are the rails of a strip of boxes, and which upright ones its bars.

    A one may touch two rules as well. Bars differ in that two of them close the strip, or else in that
    there are many, no darker than the rails, outside any table.
    """
    touches = found.meetings(TOUCHING * digit_height)
    places, darknesses = (
        np.array([(rule.across.mean(), rule.darkness) for rule in found.upright]).reshape(-1, 2).T
    )
    is_rung = touches.sum(axis=0) >= 2
    rails = np.zeros(len(found.level), bool)
    for index, rule in enumerate(found.level):
        if rule.length > SHORTEST_ANCHOR * digit_height:
            offsets = np.abs(places[meets[index], None] - (rule.start, rule.end))
            is_closed = (offsets < MEETING * digit_height + rule.thickness).any(axis=0).all()
            alike = touches[index] & is_rung & (darknesses < UNEVEN * rule.darkness)
            rails[index] = is_closed or (is_free[index] and alike.sum() >= MANY_BARS)
    bars = touches[rails].sum(axis=0) >= 2
    return rails & touches[:, bars].any(axis=1), bars


def _spanning(meets: NDArray[np.bool_], lengths: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Which lines (columns) cross three long rules (rows), and about as far as any other line does."""
    longest = (meets * lengths).max(axis=1, initial=0)
    return (meets.sum(axis=0) > 2) & (lengths > (meets * longest[:, None]).max(axis=0, initial=0) / 2)


def rub_out(darkness: Darkness, ruling: Ruling) -> tuple[Darkness, Mask]:
    """The darkness without the rules, and the pixels that may still be the remains of one.

    Strokes that cross a rule, or are darker than it, stay whole.
    """
    if not ruling.level and not ruling.upright:
        return darkness.copy(), np.zeros_like(darkness)
    level = _painted(ruling.level, darkness.shape)
    upright = cv2.transpose(_painted(ruling.upright, darkness.shape[::-1]))
    ceiling = cv2.add(level, upright)
    mended = writing = darkness & cv2.compare(darkness, ceiling, cv2.CMP_GT)
    for rules, zone, is_level in ((ruling.level, level, True), (ruling.upright, upright, False)):
        if rules:
            size = odd(np.median([rule.thickness for rule in rules]) + 4)
            reach = cv2.dilate(writing, box(size, 1) if is_level else box(1, size))
            mended = cv2.max(mended, cv2.min(reach, darkness) & cv2.compare(zone, 0, cv2.CMP_GT))
    return mended, cv2.compare(darkness, cv2.dilate(ceiling, box(3)), cv2.CMP_LT)


def _painted(rules: Sequence[Rule], shape: tuple[int, ...]) -> Darkness:
    """Along each level rule, the darkness up to which a pixel may be only the rule."""
    canvas = np.zeros(shape, np.uint8)
    for rule in sorted(rules, key=lambda rule: rule.darkness):
        knots = np.rint(np.column_stack([rule.along, rule.across]) * 16).astype(np.int32)
        ceiling = min(255, DARKER_THAN_RULE * rule.darkness + 10)
        cv2.polylines(canvas, [knots], False, ceiling, int(rule.thickness) + 1, shift=4)
    return canvas
