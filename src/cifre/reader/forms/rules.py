"""What a field may hold, and what its text is worth."""

import math
import re
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property
from typing import Any

from cifre.reader.forms.keys import Section
from cifre.reader.numbers import EXACT_DIGITS, Notation, places
from cifre.reader.recognition.patterns import expression_for, fits, one_of
from cifre.reader.results import Field

KEYS = ("pattern", "range", "decimals", "implied_point", "step", "allowed", "required", "skip")
MOST_DECIMALS = 6
POINT_LOST = 0.7
"""In a column with decimals, how often 89 stands for 0.89 and not for 89.00."""
CONFIRMED = 0.99
"""The confidence from which a list or a sum makes an unsure field ok."""
SPARSE_LIST = 0.01
"""Of all codes of its length: a list that holds fewer vouches for a reading that is on it."""
OFF_THE_LIST = 0.05
"""How much a reading that is not on such a list counts against one that is."""

_NUMBER = r"[-+]?(\d+([.,]\d+)*|[.,]\d+)"


@dataclass(frozen=True)
class Rule:
    pattern: str | None = None
    """As the form spells it: a ready name or a regular expression."""
    range: tuple[Decimal, Decimal] | None = None
    decimals: int | None = None
    implied_point: bool = False
    """The writers leave the point out, so 89 is 0.89 with no doubt."""
    step: Decimal | None = None
    allowed: frozenset[str] | frozenset[Decimal] | None = None
    """Texts are codes, such as ID numbers. They match with or without leading zeros."""
    required: bool = False
    is_summed: bool = False

    @cached_property
    def is_code(self) -> bool:
        """Whether the text only looks like a number."""
        return self.pattern in ("date", "time") or any(isinstance(item, str) for item in self.allowed or ())

    @cached_property
    def is_quantity(self) -> bool:
        """Whether the text must be a number, so that 08 is eight."""
        limits = self.range, self.decimals, self.step, None if self.is_code else self.allowed
        return self.is_summed or self.pattern in ("integer", "decimal") or any(x is not None for x in limits)

    @cached_property
    def expression(self) -> str | None:
        """The regular expression that steers the recogniser."""
        if self.allowed and self.is_code:
            return f"0*(?:{one_of(sorted(self._codes))})"
        if self.pattern is not None:
            return expression_for(self.pattern)
        return _NUMBER if self.is_quantity else None

    @cached_property
    def _codes(self) -> frozenset[str]:
        return frozenset(_unpadded(str(item)) for item in self.allowed or ())

    def values(self, text: str, notation: Notation) -> list[tuple[Decimal, float]]:
        """What `text` may be worth and how likely each value is, the likeliest first."""
        if not self.is_quantity:
            value = None if self.is_code else notation.value(text)
            return [] if value is None else [(value, 1.0)]
        if self.decimals is not None and (mark := re.search(r"([.,])\d{3}$", text)):
            notation = Notation(mark[1] if self.decimals >= 3 else ".,".replace(mark[1], ""))  # settles 1.250
        value = notation.value(re.sub(r"^([-+]?)0+(?=\d)", r"\1", text))
        if value is None:
            return []
        if not (self.decimals and value and text.lstrip("+-").isdigit()):
            return [(value, 1.0)]
        implied = value.scaleb(-self.decimals)
        if self.implied_point:
            return [(implied, 1.0)]
        both = [(implied, POINT_LOST), (value, 1 - POINT_LOST)]
        return sorted(both, key=lambda pair: bool(self.fault_of_value(pair[0])))

    def fault(self, text: str, notation: Notation) -> str:
        """Why the field cannot hold this text, or nothing if it can."""
        if self.pattern is not None and not fits(expression_for(self.pattern), text):
            return f"does not fit the pattern {self.pattern}"
        if self.allowed and self.is_code and _unpadded(text) not in self._codes:
            return "is not among the allowed values"
        if not self.is_quantity:
            return ""
        if values := self.values(text, notation):
            return self.fault_of_value(values[0][0])
        if re.fullmatch(r"[-+]?\d{1,3}[.,]\d{3}", text):
            return "may have decimals or thousands: set decimals in the form, or give a locale"
        return f"is not a number of up to {EXACT_DIGITS} digits"

    def fault_of_value(self, value: Decimal) -> str:
        if self.range and not self.range[0] <= value <= self.range[1]:
            return f"is outside the range {self.range[0]} to {self.range[1]}"
        if self.decimals is not None and places(value) > self.decimals:
            return f"has more than {self.decimals} decimals" if self.decimals else "is not a whole number"
        if self.step and value % self.step:
            return f"is not a multiple of {self.step}"
        if self.allowed and not self.is_code and value not in self.allowed:
            return "is not among the allowed values"
        return ""

    def valued(self, field: Field, notation: Notation) -> Field:
        values = self.values(field.text, notation)
        return replace(field, value=values[0][0] if values else None)

    def judged(self, field: Field, notation: Notation, min_confidence: float | None = None) -> Field:
        """The field with its value, and unsure if it breaks the rule. Its text never changes."""
        field = self.valued(field, notation)
        if field.status == "empty" and self.required:
            return field.doubted("is required, but looks blank")
        if not field.text:
            return field
        if fault := self.fault(field.text, notation):
            fitting = (text for text, _ in field.alternatives if not self.fault(text, notation))
            return replace(field, confidence=0.0).doubted(f"{field.text} {fault}", next(fitting, ""))
        if self.allowed and self.is_code and not field.reason:
            return self._vouched(field, notation, min_confidence)
        values = self.values(field.text, notation)
        if len(values) > 1:
            confidence = round(field.confidence * values[0][1], 4)
            return replace(field, confidence=confidence).doubted(
                f"has no decimal mark: taken as {field.value}"
            )
        if self.decimals and field.value and places(field.value) < self.decimals:
            return field.doubted(f"has fewer than {self.decimals} decimals")
        return field

    def rechecked(self, field: Field, notation: Notation) -> Field:
        """A settled field, flagged if it breaks the rule. A word with no digit was typed on purpose."""
        if field.status == "empty" and self.required:
            return field.flagged("is required")
        fault = field.status == "ok" and not is_word(field.text) and self.fault(field.text, notation)
        return field.flagged(f"{field.text} {fault}") if fault else field

    def _vouched(self, field: Field, notation: Notation, min_confidence: float | None) -> Field:
        """A misreading seldom lands on a list that holds few of the possible codes."""
        if field.confidence < 0.5 or len(self._codes) > SPARSE_LIST * 10 ** len(_unpadded(field.text)):
            return field
        rivals = sum(chance for text, chance in field.alternatives if not self.fault(text, notation))
        others = max(1 - field.confidence - rivals, 0)
        return confirmed(
            field, field.confidence / (field.confidence + rivals + OFF_THE_LIST * others), min_confidence
        )


def confirmed(field: Field, confidence: float, min_confidence: float | None) -> Field:
    """With the confidence that a list or a sum gives it, and ok if that is high enough."""
    field = replace(field, confidence=round(confidence, 4))
    is_sure = field.confidence >= max(CONFIRMED, min_confidence or 0)
    return replace(field, status="ok", reason="") if is_sure else field


def settings_in(section: Section) -> dict[str, Any]:
    """The settings of a `Rule` that a section of the form file makes."""
    settings: dict[str, Any] = {
        key: section.flag(key) for key in ("implied_point", "required") if key in section
    }
    if "pattern" in section:
        settings["pattern"] = section.text("pattern")
        with section.naming("pattern"):
            expression_for(settings["pattern"])
    if "range" in section:
        settings["range"] = least, most = tuple(
            section.numbers("range", "two numbers, as in [0, 20]", 2, math.inf)
        )
        if least > most:
            raise section.wrong("range", "the least value and then the greatest")
    if "decimals" in section:
        settings["decimals"] = section.whole("decimals", 0, MOST_DECIMALS)
    if "step" in section:
        [settings["step"]] = [step] = section.numbers("step", "a number, as in 0.5", 1)
        if step <= 0 or places(step) > MOST_DECIMALS:
            raise section.wrong("step", f"above 0, with at most {MOST_DECIMALS} decimals")
    if "allowed" in section:
        settings["allowed"] = _allowed(section)
    return settings


def _allowed(section: Section) -> frozenset[str] | frozenset[Decimal]:
    wanted = 'a list of numbers, a list of codes in quotes, or a file such as "roster.csv"'
    items = section.values["allowed"]
    if not isinstance(items, list) or not items:
        raise section.wrong("allowed", wanted)
    if not any(isinstance(item, str) for item in items):
        return frozenset(section.numbers("allowed", wanted))
    codes = section.texts("allowed")
    if unreadable := [code for code in codes if not is_code(code)]:
        raise section.error(
            "allowed", f"holds {unreadable[0]!r}, but only digits and . , - + / : can be read"
        )
    return frozenset(codes)


def is_word(text: str) -> bool:
    return not any(map(str.isdigit, text))


def is_code(text: str) -> bool:
    return re.fullmatch(r"[-+.,/:]*[0-9][-+.,/:0-9]*", text) is not None


def _unpadded(code: str) -> str:
    """Spreadsheets drop the leading zeros of a roster's ID numbers."""
    return re.sub(r"^0+(?=\d)", "", code)
