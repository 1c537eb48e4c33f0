"""Checking a page against its own totals.

Each cell has a few possible values with probabilities, and each sum favours the values that satisfy it.
Belief propagation passes this on between the sums that share a cell, so a row and a column that both fail
point at their crossing.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from cifre.reader.forms.rules import Rule, confirmed, is_word
from cifre.reader.numbers import Notation, places
from cifre.reader.results import Field

CLEARED = 0.95
"""The confidence that a cell needs to stay ok in a sum that fails."""
WRITER_SLIPS = 0.02 / 50
"""The chance that the writer added wrongly, and reached one total in particular."""
MOST_TRUST = {"ok": 0.998, "empty": 0.998, "unsure": 0.85, "other": 0.5}
"""However confident a reading of this status is, it counts for no more. Blanks and dashes count as 0."""
BREAKS_ITS_RULE = 0.05
"""How much a value that breaks its rule counts against one that keeps it."""
ONE_DIGIT_OFF = 0.7
"""Of the mistakes that are not among the runners-up, those with a single wrong digit."""
FAR_VALUES = 100
"""The values among which the other mistakes are shared."""
WORTH_SUGGESTING = 0.5
"""The probability that a value needs to be suggested although it was no runner-up."""
ROUNDS = 4
RING = 13**3
"""Totals are taken modulo this, so that a Fourier transform adds up all possible values at once."""

Chances = NDArray[np.float64]
"""For each possible value of a cell, and last for any other value."""


@dataclass(frozen=True)
class Sum:
    """Cells are given by their place in `Page.fields`."""

    label: str
    total: int | Decimal
    """A cell, or a fixed number."""
    parts: tuple[tuple[int, int], ...]
    """Cells with their signs."""
    is_mean: bool = False

    @property
    def cells(self) -> list[int]:
        return [cell for cell, _ in self.parts] + ([self.total] if isinstance(self.total, int) else [])


class _Belief:
    """The values that a cell may hold, with the one that was read first."""

    def __init__(self, field: Field, rule: Rule, notation: Notation) -> None:
        self.read, self.rule = field.value or Decimal(0), rule
        trust = min(field.confidence, MOST_TRUST[field.status])
        chances: dict[Decimal, float] = defaultdict(float, {self.read: 0.0 if field.text else trust})
        self.texts: dict[Decimal, str] = {}
        for text, chance in ((field.text, trust), *field.alternatives):
            for value, share in rule.values(text, notation):
                chances[value] += chance * share * (BREAKS_ITS_RULE if rule.fault_of_value(value) else 1)
                if not rule.fault_of_value(value):
                    self.texts.setdefault(value, text if share == 1 else f"{value:.{rule.decimals}f}")
        rest = max(1 - trust - sum(chance for _, chance in field.alternatives), (1 - trust) / 10)
        near = [v for v in _one_digit_off(self.read) if not rule.fault_of_value(v)] if field.text else []
        for value in near:
            chances[value] += rest * ONE_DIGIT_OFF / len(near)
        self.values = list(chances)
        self.prior: Chances = np.array([*chances.values(), rest * (1 - ONE_DIGIT_OFF * bool(near))])
        self.messages: dict[int, Chances] = {}

    def consider(self, value: Decimal) -> None:
        if value not in self.values and not self.rule.fault_of_value(value):
            self.values.append(value)
            self.prior = np.insert(self.prior, -1, self.prior[-1] / FAR_VALUES)

    def chances(self, without: int | None = None) -> Chances:
        """Given what the sums say, but for one of them."""
        product = np.prod([self.prior, *(m for key, m in self.messages.items() if key != without)], axis=0)
        return product / product.sum()


class _Check:
    """One sum on one page: its cells' values, times their weights, come to `target` within `slack`."""

    def __init__(self, rule: Sum, fields: Sequence[Field], beliefs: Mapping[int, _Belief]) -> None:
        self.sum, self.beliefs = rule, beliefs
        self.count = max(sum(bool(fields[cell].text) for cell, _ in rule.parts), 1) if rule.is_mean else 1
        self.weights: dict[int, int] = defaultdict(int)
        for cell, sign in rule.parts:
            self.weights[cell] += sign
        if isinstance(rule.total, int):
            self.weights[rule.total] -= self.count
            self.written, self.target = beliefs[rule.total].read, Decimal(0)
        else:
            self.written, self.target = rule.total, rule.total * self.count
        self.slack = self.count * Decimal(5).scaleb(-places(self.written) - 1) * rule.is_mean
        self.writer_to_blame = 0.0
        self.illegible = {cell for cell in self.weights if fields[cell].text and fields[cell].value is None}

    def gap(self, changes: Mapping[int, Decimal]) -> Decimal:
        values = {cell: changes.get(cell, self.beliefs[cell].read) for cell in self.weights}
        return sum(weight * values[cell] for cell, weight in self.weights.items()) - self.target

    def holds(self, changes: Mapping[int, Decimal]) -> bool:
        return self.illegible <= changes.keys() and abs(self.gap(changes)) <= self.slack

    def propose(self) -> None:
        """Tell each cell the value that would mend the sum, so that another sum can agree on it."""
        gap = self.gap({})
        for cell, weight in self.weights.items():
            if abs(weight) == 1 and not self.sum.is_mean:
                self.beliefs[cell].consider(self.beliefs[cell].read - gap * weight)

    @cached_property
    def _on_the_ring(self) -> tuple[dict[int, NDArray[np.intp]], NDArray[np.complex128]]:
        """Where each value of each cell falls, and the spectrum of the totals that satisfy the sum."""
        scale = 10 ** max(map(places, (self.written, *(self.beliefs[cell].read for cell in self.weights))))
        spots = {
            cell: np.array([int(weight * value * scale) % RING for value in self.beliefs[cell].values])
            for cell, weight in self.weights.items()
        }
        reach = min(int(self.slack * scale), RING // 2)
        accepted = np.zeros(RING)
        accepted[(int(self.target * scale) % RING + np.arange(-reach, reach + 1)) % RING] = 1
        return spots, np.fft.rfft(accepted)

    def send(self, key: int) -> None:
        """Tell each cell how well each of its values suits the sum, given what the other cells may hold."""
        all_spots, accepted = self._on_the_ring
        chances = [self.beliefs[cell].chances(without=key) for cell in all_spots]
        spread = [
            np.bincount(spots, own[:-1], RING) + own[-1] / RING
            for spots, own in zip(all_spots.values(), chances, strict=True)
        ]
        spectra = np.fft.rfft(spread).conj()
        before, after = np.ones((2, *spectra.shape), complex)
        before[1:], after[:-1] = spectra[:-1].cumprod(axis=0), spectra[:0:-1].cumprod(axis=0)[::-1]
        suits = np.fft.irfft(accepted * before * after, RING).clip(0) + WRITER_SLIPS
        for (cell, spots), own in zip(all_spots.items(), suits, strict=True):
            self.beliefs[cell].messages[key] = np.append(own[spots], own.mean())
        self.writer_to_blame = WRITER_SLIPS / float(spread[0] @ suits[0])

    def reason(self) -> str:
        if self.illegible:
            return f"{self.sum.label} cannot be checked"
        parts = sum((sign * self.beliefs[cell].read for cell, sign in self.sum.parts), Decimal(0))
        result = round(parts / self.count, places(self.written) + 1) if self.sum.is_mean else parts
        return f"{self.sum.label} fails: the parts give {result:f}, not {self.written:f}"

    def suspects(self) -> Iterator[tuple[int, str]]:
        """The likeliest culprit, then the other cells that cannot be cleared, each with the reason."""
        blame = {cell: 1 - self.beliefs[cell].chances()[0] for cell in self.weights}
        if isinstance(self.sum.total, int):
            blame[self.sum.total] += self.writer_to_blame
        culprit, *others = sorted(blame, key=lambda cell: -blame[cell])
        yield culprit, self.reason()
        yield from (
            (cell, f"may be why {self.sum.label} fails") for cell in others if blame[cell] > 1 - CLEARED
        )

    def suggestion(self, cell: int) -> str:
        """Another reading that satisfies the sum, alone or with the likeliest values of the other cells."""
        belief = self.beliefs[cell]
        likeliest = {c: self.beliefs[c].values[self.beliefs[c].chances()[:-1].argmax()] for c in self.weights}
        for chance, value in sorted(
            zip(belief.chances()[1:-1], belief.values[1:], strict=True), reverse=True
        ):
            is_offered = value in belief.texts or chance > WORTH_SUGGESTING
            if is_offered and (self.holds({cell: value}) or self.holds(likeliest | {cell: value})):
                return belief.texts.get(value, f"{value:f}")
        return ""


def check_sums(
    readings: Sequence[Field],
    rules: Sequence[Rule],
    sums: Sequence[Sum],
    notation: Notation,
    min_confidence: float | None = None,
) -> list[Field]:
    """The readings judged by their rules, and then by the sums whose total is filled in."""
    fields = [
        rule.judged(field, notation, min_confidence) for field, rule in zip(readings, rules, strict=True)
    ]
    sums = _filled_in(sums, fields)
    beliefs = {
        cell: _Belief(replace(readings[cell], value=fields[cell].value), rules[cell], notation)
        for cell in {cell for rule in sums for cell in rule.cells}
    }
    checks = [_Check(rule, fields, beliefs) for rule in sums]
    failing = [check for check in checks if not check.holds({})]
    for check in failing:
        check.propose()
    for _ in range(ROUNDS if failing else 2):
        for key, check in enumerate(checks):
            check.send(key)

    accused = {cell for check in failing for cell in check.weights}
    for cell in {cell for check in checks if check not in failing for cell in check.weights}:
        # No sum lifts a broken rule, and a doubt about a cell's place lifts only if all its sums hold.
        text, is_astray = fields[cell].text, readings[cell].reason and cell in accused
        if text and not is_astray and not rules[cell].fault(text, notation):
            fields[cell] = confirmed(fields[cell], float(beliefs[cell].chances()[0]), min_confidence)
    for check in failing:
        for cell, reason in check.suspects():
            confidence = min(fields[cell].confidence, round(float(beliefs[cell].chances()[0]), 4))
            fields[cell] = replace(fields[cell], confidence=confidence).doubted(
                reason, check.suggestion(cell)
            )
    return fields


def recheck(
    fields: Sequence[Field], rules: Sequence[Rule], sums: Sequence[Sum], notation: Notation
) -> list[Field]:
    """Flag what is still wrong once a person has settled the readings: a slip of theirs, or the writer's."""
    fields = [rule.rechecked(field, notation) for field, rule in zip(fields, rules, strict=True)]
    counted = [replace(field, text="") if is_word(field.text) else field for field in fields]  # as blanks
    for each in _filled_in(sums, counted):
        if not any(fields[cell].status == "unsure" for cell in each.cells):
            beliefs = {cell: _Belief(counted[cell], rules[cell], notation) for cell in each.cells}
            if not (check := _Check(each, counted, beliefs)).holds({}):
                fields[each.cells[-1]] = fields[each.cells[-1]].flagged(check.reason())
    return fields


def _filled_in(sums: Sequence[Sum], fields: Sequence[Field]) -> list[Sum]:
    return [
        s for s in sums if any(fields[c].text for c in ([s.total] if isinstance(s.total, int) else s.cells))
    ]


def _one_digit_off(value: Decimal) -> list[Decimal]:
    sign, digits, exponent = value.as_tuple()
    digits = (0,) * (places(value) - len(digits)) + digits
    return [
        Decimal((sign, (*digits[:index], other, *digits[index + 1 :]), int(exponent)))
        for index, digit in enumerate(digits)
        for other in range(10)
        if other != digit
    ]
