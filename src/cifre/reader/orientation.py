"""Which way up a page is: the way in which a sample of its digits reads best."""

import numpy as np

from cifre.reader.recogniser import Grey, Recogniser
from cifre.reader.survey import Writing

SAMPLE = 16  # marks
LEAST_CHANCE = 0.05  # what a mark counts for if it reads as no number, so that one blot cannot decide
PLAINLY_UPRIGHT = 0.9  # a sample with this mean confidence is not tried in other ways
EVIDENCE = 3.0  # natural logarithm of how much likelier another way must read, as most pages are upright
EVIDENCE_EACH = 0.2  # and so much for each mark, so that small leanings do not add up on a page of words


def quarter_turns(writing: Writing, recogniser: Recogniser) -> int:
    """How many quarter turns anticlockwise bring the writing upright."""
    height = writing.digit_height
    marks = [
        mark
        for mark in writing.marks
        if 0.6 * height < mark.box.size < 3 * height
        and not mark.is_sliver
        and mark.core > writing.darkness / 2
    ]
    sample = marks[:: len(marks) // SAMPLE + 1]
    crops = [writing.ink.crop([mark]) for mark in sample]
    if not crops:
        return 0
    upright = _log_chances(crops, recogniser)
    if upright.mean() > np.log(PLAINLY_UPRIGHT):
        return 0
    # Digits are taller than wide, so a page of tall marks does not lie on its side.
    is_tall = np.median([mark.box.height / mark.box.width for mark in sample]) > 1
    ways = [2] if is_tall else [1, 2, 3]
    turned = [np.ascontiguousarray(np.rot90(crop, turns)) for turns in ways for crop in crops]
    gains = (_log_chances(turned, recogniser).reshape(len(ways), -1) - upright).sum(axis=1)
    return ways[gains.argmax()] if gains.max() > max(EVIDENCE, EVIDENCE_EACH * len(crops)) else 0


def shows_through(crops: list[Grey], recogniser: Recogniser) -> bool:
    """Whether these faint crops read better in a mirror, as writing on the back of the sheet does."""
    sample = crops[:: len(crops) // SAMPLE + 1]
    mirrored = [np.ascontiguousarray(crop[:, ::-1]) for crop in sample]
    return (
        bool(sample)
        and (_log_chances(mirrored, recogniser) - _log_chances(sample, recogniser)).sum() > EVIDENCE
    )


def _log_chances(crops: list[Grey], recogniser: Recogniser) -> np.ndarray:
    return np.log([max(r.confidence if r.text else 0, LEAST_CHANCE) for r in recogniser.recognise(crops)])
