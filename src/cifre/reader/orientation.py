"""Which way up a page is, and which side of the paper faint writing is on: the way that reads best."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from cifre.reader.ink.bearings import nearest_neighbours
from cifre.reader.ink.sheet import Sheet
from cifre.reader.ink.writing import Writing
from cifre.reader.layout.lines import Patch
from cifre.reader.layout.plan import Plan
from cifre.reader.recognition.recogniser import EMPTY, Grey, Reading

Recognise = Callable[[Sequence[Grey]], list[Reading]]

SAMPLE = 24  # crops that are read the other way
PLAINLY_RIGHT = 0.8  # of the writing: if so much is sure digits, no other way is tried
NOT_SIDEWAYS, MANY_DIGITS = 0.5, 20  # if so much is, and so many, the page does not lie on its side
GIBBERISH = 0.5  # of the fields: if more are wild guesses, it may
TEXTURE = 400  # fields: so many wild guesses are a texture, which no turning will help
BETTER_BY = 1.15  # the factor by which another way must raise the sure digits, as most pages are upright
BY_CHANCE, BY_CHANCE_A_FIELD = 0.8, 0.03  # and the sure digits that it must gain besides
BY_CHANCE_A_WORD = 0.15  # and more for each word, as letters on their heads look like digits
ROUND, LONE = 0.3, 0.6  # of other digits: the worth of a 0 or an 8, and of a digit on its own
FEWEST_DIGITS = 3  # that show faint writing to be on the front of the sheet
RIVAL_DIGITS = 0.5  # a way that gains less than that, but more than this, leaves the whole page in doubt
NEIGHBOUR = 1.5  # digit heights between the middles of two characters of one number
SIDE_BY_SIDE = 0.6  # of such neighbours: on an upright page, more stand beside than above each other
TALL = 1.1  # of their width: if most marks are taller, they are digits that do not lie on their side


@dataclass(frozen=True)
class Attempt:
    """A page as it reads one way up."""

    sheet: Sheet
    writing: Writing
    plan: Plan
    readings: dict[Patch, Reading]
    """Of every patch that is not empty."""

    def reading_of(self, patch: Patch) -> Reading:
        return self.readings.get(patch, EMPTY)

    @property
    def evidence(self) -> dict[Patch, Reading]:
        """The readings that are surely of writing on this side of the sheet."""
        readings = self.readings.items()
        return {p: r for p, r in readings if not (p.is_faint or p.is_prose or self.sheet.may_be_desk(p.box))}


def find_upright(attempt: Callable[[int], Attempt], recognise: Recognise) -> tuple[Attempt, bool]:
    """The best of the attempts at 0 to 3 quarter turns, and whether another way may be the right one."""
    attempts = {0: attempt(0)}
    readings = attempts[0].evidence.values()
    written = sum(_worth(reading.text) + (reading.status == "other") for reading in readings)
    if _sure_digits(readings) >= PLAINLY_RIGHT * written:
        return attempts[0], False
    is_gibberish = np.mean([bool(r.text) and r.confidence < 0.5 for r in readings]) > GIBBERISH
    if is_gibberish and len(readings) > TEXTURE:
        return attempts[0], True
    is_poor = _sure_digits(readings) < max(NOT_SIDEWAYS * written, MANY_DIGITS)
    if is_gibberish or (is_poor and _may_be_sideways(attempts[0].writing)):
        attempts[1] = attempt(1)
    scores = {}
    for turns, tried in attempts.items():
        scores[turns] = _sure_digits(tried.evidence.values())
        scores[turns + 2] = scores[turns] + _gain(np.flip, tried.evidence, recognise)
    best = max(scores, key=scores.__getitem__)
    words = sum(reading.status == "other" for reading in readings)
    if not _is_better(scores[best] - BY_CHANCE_A_WORD * words, scores[0], len(readings)):
        return attempts[0], scores[best] > BETTER_BY * scores[0] + RIVAL_DIGITS and len(readings) <= SAMPLE
    turned = attempts.get(best) or attempt(best)
    if _sure_digits(turned.evidence.values()) > scores[0]:  # the sample may have misled
        return turned, False
    return attempts[0], False


def in_a_mirror(readings: dict[Patch, Reading], recognise: Recognise) -> tuple[bool, bool]:
    """Whether the patches read clearly better in a mirror, and whether clearly worse."""
    score = _sure_digits(readings.values())
    mirrored = score + _gain(np.fliplr, readings, recognise)
    return _is_better(mirrored, score, 0), score > 2 * mirrored + FEWEST_DIGITS


def _sure_digits(readings: Iterable[Reading]) -> float:
    """Upside down, a digit or a letter often passes for some digit, but a whole number seldom does."""
    return sum(_worth(r.text) * r.confidence ** (4 / math.sqrt(len(r.text))) for r in readings if r.text)


def _worth(text: str) -> float:
    """How much a text says about the way up. Anything round, any way up, passes for a 0 or an 8."""
    return sum(ROUND if sign in "08" else sign.isdigit() for sign in text) * (LONE if len(text) == 1 else 1)


def _is_better(other_way: float, this_way: float, fields: int) -> bool:
    return other_way > BETTER_BY * this_way + BY_CHANCE + BY_CHANCE_A_FIELD * fields


def _gain(flip: Callable[[Grey], Grey], readings: dict[Patch, Reading], recognise: Recognise) -> float:
    """How many sure digits flipping the crops would add, judged from a sample."""
    sample = list(readings)[:: len(readings) // SAMPLE + 1]
    flipped = recognise(
        [np.ascontiguousarray(flip(patch.crop)) for patch in sample if patch.crop is not None]
    )
    gain = _sure_digits(flipped) - _sure_digits(readings[patch] for patch in sample)
    return gain * len(readings) / max(len(sample), 1)


def _may_be_sideways(writing: Writing) -> bool:
    """Characters stand nearest to those beside them, and lone digits are somewhat taller than wide."""
    boxes = [m.box for m in writing.marks if m.is_legible and not writing.is_suspect(m)]
    boxes = [box for box in boxes if box.size > writing.digit_height / 3]
    if not boxes:
        return False
    steps = nearest_neighbours(boxes, NEIGHBOUR * float(np.median([box.size for box in boxes])))
    if len(steps) > len(boxes) / 2:
        return bool(np.mean(np.abs(steps.real) > np.abs(steps.imag)) < SIDE_BY_SIDE)
    return not TALL < np.median([box.height / box.width for box in boxes]) < 2 * TALL
