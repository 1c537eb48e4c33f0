"""Patterns that steer the reading: a ready name, or any regular expression. None of them can hang it."""

import math
import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

import regex

from cifre.errors import SettingError

Patterns = str | Sequence[str | None] | None
"""One regular expression for all crops, or one for each."""

MATCH_SECONDS = 0.25
"""A match takes microseconds, unless the pattern can split the same digits in countless ways."""
MOST_REPEATS = 100_000
"""Compiling spells out counted repeats, so nested ones could fill the memory."""
TRIAL_TEXTS = ("1" * 32 + "?", "0123456789" * 3 + "?", "12.5," * 6 + "?")

_DAY, _MONTH = r"(0?[1-9]|[12]\d|3[01])", r"(0?[1-9]|1[0-2])"
_DATES = [
    rf"({_DAY}{s}{_MONTH}|{_MONTH}{s}{_DAY}){s}(\d\d)?\d\d|\d{{4}}{s}{_MONTH}{s}{_DAY}"
    for s in ("/", "-", r"\.")
]

READY = {
    "integer": r"[-+]?\d+",
    "decimal": r"[-+]?(\d+([.,]\d+)?|[.,]\d+)",
    "date": "|".join(_DATES),
    "time": r"([01]?\d|2[0-4])[:.][0-5]\d([:.][0-5]\d)?",
}


def expression_for(pattern: str) -> str:
    """The regular expression that `pattern` names or is."""
    if pattern.isalpha() and pattern not in READY:
        raise SettingError(f"no pattern is named {pattern!r}: use {', '.join(READY)} or a regular expression")
    expression = READY.get(pattern, pattern)
    for text in TRIAL_TEXTS:  # a slow pattern is refused now, rather than halfway through a batch
        fits(expression, text)
    return expression


def one_of(values: Iterable[str]) -> str:
    """The regular expression for a list of allowed values."""
    return "|".join(map(re.escape, values))


def for_each(patterns: Patterns, count: int) -> list[str | None]:
    """A pattern, or None, for each of `count` crops."""
    if patterns is None or isinstance(patterns, str):
        return [patterns] * count
    if len(patterns) != count:
        raise SettingError(f"{len(patterns)} patterns were given for {count} crops")
    return list(patterns)


def fits(expression: str, text: str, *, so_far: bool = False) -> bool:
    """Whether the whole of `text` matches or, with `so_far`, could match if it went on."""
    try:
        match = _compiled(expression).fullmatch(text, partial=so_far, concurrent=False, timeout=MATCH_SECONDS)
    except TimeoutError:
        raise SettingError(
            f"the pattern {expression!r} takes too long to match: avoid a repeat inside a repeat"
        ) from None
    return match is not None


@lru_cache(256)
def _compiled(expression: str) -> "regex.Pattern[str]":
    try:
        re.compile(expression)  # the syntax is Python's, without the extensions of `regex`
        counts = [(group, int(count)) for group, count in re.findall(r"(\)?)\s*\{(\d+)", expression)]
        nested = math.prod(max(count, 1) for group, count in counts if group)
        if nested * max((count for group, count in counts if not group), default=1) > MOST_REPEATS:
            raise ValueError("its counts are too large")
        return regex.compile(expression)
    except (re.error, regex.error, ValueError, OverflowError, RecursionError) as error:
        raise SettingError(f"the pattern {expression!r} is not a regular expression: {error}") from error
