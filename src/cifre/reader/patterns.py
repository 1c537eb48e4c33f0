"""Patterns that steer the reading: a ready name, or any regular expression."""

import re

from cifre.errors import SettingError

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
    try:
        re.compile(expression)
    except re.error as error:
        raise SettingError(f"the pattern {pattern!r} is not a regular expression: {error}") from error
    return expression
