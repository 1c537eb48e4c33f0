"""Turn the decoder's probabilities into a confidence that can be believed, and into a status."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from cifre.reader.decoding import LETTER, Candidate, has_digit, without
from cifre.reader.recogniser import Reading

MAYBE_A_NUMBER = 0.25
"""Ink that is a number with this probability is shown as an unsure one, not as `empty` or `other`."""
LETTERS_A_DIGIT = 2
"""Separates a number with its unit (`5kg`) from a word whose `o` or `l` passed for a digit."""
ALTERNATIVES = 3
"""Runner-up readings kept."""
CERTAINTY = 1e-4
"""Probabilities are not told apart within this distance of 0 or 1."""


@dataclass(frozen=True)
class Calibration:
    """Platt scaling: the log-odds of being right are `slope` times the decoder's log-odds, plus `shift`."""

    slope: float = 1.0
    shift: float = 0.0
    threshold: float = 0.9
    """The confidence from which a reading is `ok`."""

    @classmethod
    def fit(cls, probabilities: Sequence[float], right: Sequence[bool], threshold: float) -> Self:
        """Fit by logistic regression, held gently towards no change so that a few samples are enough."""
        x = np.array([(_log_odds(p), 1.0) for p in probabilities])
        unchanged = np.array([1.0, 0.0])
        weights = np.zeros(2)
        for _ in range(30):  # Newton's method
            predicted = 1 / (1 + np.exp(-x @ weights))
            gradient = x.T @ (predicted - np.array(right)) + weights - unchanged
            weights -= np.linalg.solve((x.T * predicted * (1 - predicted)) @ x + np.eye(2), gradient)
        return cls(float(weights[0]), float(weights[1]), threshold)

    def confidence(self, probability: float) -> float:
        """The share of readings with this probability that are right."""
        return 1 / (1 + math.exp(-self.slope * _log_odds(probability) - self.shift))

    def judge(
        self,
        candidates: Sequence[Candidate],
        pattern: re.Pattern[str] | None = None,
        min_confidence: float | None = None,
    ) -> Reading:
        """Choose among a crop's merged candidates, likeliest first, and say how far to trust the choice."""
        numbers = [candidate for candidate in candidates if _is_number(candidate.text)]
        as_number = sum(candidate.probability for candidate in numbers)
        if not numbers or (numbers[0] is not candidates[0] and as_number < MAYBE_A_NUMBER):
            blank = sum(candidate.probability for candidate in candidates if not candidate.text)
            if not candidates[0].text:
                return Reading("", "empty", self.confidence(blank), _runners_up(numbers))
            return Reading("", "other", self.confidence(1 - blank - as_number), _runners_up(numbers))

        best = numbers[0]
        if LETTER in best.text or (pattern is not None and not pattern.fullmatch(best.text)):
            # However well it was read, it is not the number that was asked for.
            shown = without(best, LETTER)
            return Reading(shown.text, "unsure", 0.0, _runners_up(numbers[1:]), shown.places)
        confidence = self.confidence(best.probability)
        sure = confidence >= (self.threshold if min_confidence is None else min_confidence)
        return Reading(
            best.text, "ok" if sure else "unsure", confidence, _runners_up(numbers[1:]), best.places
        )


def _log_odds(probability: float) -> float:
    return math.log((max(probability, 0) + CERTAINTY) / (1 - probability + CERTAINTY))


def _is_number(text: str) -> bool:
    return has_digit(text) and text.count(LETTER) <= LETTERS_A_DIGIT * sum(map(str.isdigit, text))


def _runners_up(numbers: Sequence[Candidate]) -> tuple[tuple[str, float], ...]:
    return tuple((c.text, c.probability) for c in numbers if LETTER not in c.text)[:ALTERNATIVES]
