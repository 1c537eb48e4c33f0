"""Turn the decoder's probabilities into a confidence that can be believed, and into a status."""

import contextlib
import math
from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from cifre.errors import ModelError
from cifre.reader.recognition.decoding import LETTER, Candidate, has_digit, without
from cifre.reader.recognition.patterns import fits
from cifre.reader.recognition.recogniser import Reading, Status

TOLERATED_ERROR = 0.015
"""The share of `ok` readings that may be wrong: under 2%, to leave room for other pages."""
LEAST_THRESHOLD = 0.9
"""However well the rest is read, a number that is wrong one time in ten is worth a look."""
INERTIA = np.diag([16.0, 2.0, 30.0])
"""The precision of the belief that the slope, the shift and the gain for each digit need no change."""
USUAL_DIGITS, MOST_EXTRA_DIGITS = 3, 3
"""Each digit past the usual ones adds faint rivals that are seldom right, and so undersells the reading."""
MAYBE_A_NUMBER = 0.25
"""Ink that is a number with this probability is shown as an unsure one, not as `empty` or `other`."""
MAYBE_THE_NUMBER = 0.05
"""The same for what looks like a word where a pattern expects a number."""
LETTERS_A_DIGIT = 2
"""Separates a number with its unit (`5kg`) from a word whose `o` or `l` passed for a digit."""
LETTERED_ODDS = 0.1
"""What a reading with a letter in it counts for as the best guess: most such letters are odd digits."""
ALTERNATIVES = 5
"""Runner-up readings kept."""
LARGEST_SETTING = 50
"""A greater slope or shift would overflow the odds."""
CERTAINTY = 1e-4
"""Probabilities are not told apart within this distance of 0 or 1."""


class Verdict(NamedTuple):
    """A reading before calibration, and whether it was right."""

    probability: float
    is_right: bool
    text: str = ""


@dataclass(frozen=True)
class Calibration:
    """Platt scaling: the log-odds of being right are `slope` times the decoder's log-odds, plus `shift`.

    A long number also gains `per_digit` for each extra digit.
    """

    slope: float = 1.0
    shift: float = 0.0
    threshold: float = 0.9
    """The confidence from which a reading is `ok`."""
    per_digit: float = 0.0

    @classmethod
    def from_notes(cls, notes: dict[str, Any]) -> Self:
        """The calibration that a model carries, or else none."""
        with contextlib.suppress(TypeError):
            calibration = cls(**notes.get("calibration", {}))
            if all(abs(value) < LARGEST_SETTING for value in astuple(calibration)):
                return calibration
        raise ModelError("the model's calibration is damaged")

    def refitted(self, verdicts: Sequence[Verdict]) -> Self:
        """Fit by logistic regression, held towards the present values so that a few samples are enough."""
        x = np.array([(_log_odds(p), 1.0, _extra_digits(text)) for p, _, text in verdicts]).reshape(-1, 3)
        right = np.array([verdict.is_right for verdict in verdicts])
        present, weights = np.array([self.slope, self.shift, self.per_digit]), np.zeros(3)
        for _ in range(30):  # Newton's method
            predicted = 1 / (1 + np.exp(-x @ weights))
            gradient = x.T @ (predicted - right) + INERTIA @ (weights - present)
            weights -= np.linalg.solve((x.T * predicted * (1 - predicted)) @ x + INERTIA, gradient)
        slope, shift, per_digit = weights.tolist()
        return replace(self, slope=slope, shift=shift, per_digit=per_digit)

    def made_safe(
        self,
        sets: Sequence[Sequence[Verdict]],
        least: float = LEAST_THRESHOLD,
        tolerated: float = TOLERATED_ERROR,
    ) -> Self:
        """Take the lowest threshold at which few enough `ok` readings are wrong in each of the sets."""
        judged = [[(self.confidence(p, text), right) for p, right, text in verdicts] for verdicts in sets]

        def is_safe(threshold: float, verdicts: list[tuple[float, bool]]) -> bool:
            # Mistakes are too few to count steadily, so those seen are averaged with those expected.
            risks = [(2 - c - right) / 2 for c, right in verdicts if c >= threshold]
            return sum(risks) <= tolerated * len(risks)

        safe = (t for t in np.arange(least, 1, 0.005) if all(is_safe(t, verdicts) for verdicts in judged))
        return replace(self, threshold=round(float(next(safe, 1)), 3))

    def confidence(self, probability: float, text: str = "") -> float:
        """The share of such readings that are right."""
        shift = self.shift + self.per_digit * _extra_digits(text)
        return 1 / (1 + math.exp(-self.slope * _log_odds(probability) - shift))

    def judge(
        self, candidates: Sequence[Candidate], pattern: str | None = None, min_confidence: float | None = None
    ) -> Reading:
        """Choose among a crop's merged candidates, likeliest first, and say how far to trust the choice."""
        numbers = [candidate for candidate in candidates if _is_number(candidate.text)]
        as_number = sum(candidate.probability for candidate in numbers)
        least = MAYBE_A_NUMBER if pattern is None or not candidates[0].text else MAYBE_THE_NUMBER
        if not numbers or (numbers[0] is not candidates[0] and as_number < least):
            blank = sum(candidate.probability for candidate in candidates if not candidate.text)
            status: Status = "other" if candidates[0].text else "empty"
            probability = 1 - blank - as_number if candidates[0].text else blank
            rivals = self._rivals(Candidate("", probability), numbers, pattern)
            return Reading("", status, self.confidence(probability), rivals)

        best = max(numbers, key=lambda c: c.probability * (LETTERED_ODDS if LETTER in c.text else 1))
        rivals = self._rivals(best, [c for c in numbers if c is not best], pattern)
        if LETTER in best.text or (pattern is not None and not fits(pattern, best.text)):
            # However well it was read, it is not the number that was asked for.
            shown = without(best, LETTER)
            return Reading(shown.text, "unsure", 0.0, rivals, shown.places)
        confidence = self.confidence(best.probability, best.text)
        sure = confidence >= (self.threshold if min_confidence is None else min_confidence)
        return Reading(best.text, "ok" if sure else "unsure", confidence, rivals, best.places)

    def _rivals(
        self, chosen: Candidate, others: Sequence[Candidate], pattern: str | None
    ) -> tuple[tuple[str, float], ...]:
        """The runners-up, which share out what the confidence in the `chosen` reading leaves."""
        scale = (1 - self.confidence(chosen.probability, chosen.text)) / (1 - chosen.probability + CERTAINTY)
        kept = [c for c in others if LETTER not in c.text]
        if pattern is not None:
            kept.sort(key=lambda c: not fits(pattern, c.text))
        kept = sorted(kept[:ALTERNATIVES], key=lambda c: -c.probability)
        return tuple((c.text, c.probability * scale) for c in kept)


def _log_odds(probability: float) -> float:
    return math.log((max(probability, 0) + CERTAINTY) / (1 - probability + CERTAINTY))


def _extra_digits(text: str) -> int:
    return min(max(sum(map(str.isdigit, text)) - USUAL_DIGITS, 0), MOST_EXTRA_DIGITS)


def _is_number(text: str) -> bool:
    return has_digit(text) and text.count(LETTER) <= LETTERS_A_DIGIT * sum(map(str.isdigit, text))
