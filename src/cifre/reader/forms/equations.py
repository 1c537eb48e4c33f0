"""The sums of a form file, such as `total = q1 .. q6`, taken apart."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal

from cifre.errors import SettingError
from cifre.reader.forms.keys import hint

ANY = "*"
"""Stands for any number of rows."""
DOTS = r"\s*(?:\+\s*)?(?:\.{2,}|…)\s*(?:\+\s*)?"
"""Between the first and the last of a run: `a .. c`, or `a + ... + c`."""

Span = tuple[str, ...]
"""A name, or the first and the last of a run of names."""


@dataclass(frozen=True)
class Equation:
    text: str
    total: str
    """A name, or a fixed number."""
    parts: tuple[tuple[Span, int], ...]
    """Each with its sign."""
    is_mean: bool
    only: tuple[Span, ...]
    """The rows or columns in which it holds. By default all."""

    @classmethod
    def parse(cls, text: str) -> "Equation":
        equation, _, only = " ".join(text.split()).partition(" for ")
        sides = [side.strip() for side in re.sub(DOTS, "..", equation).split("=")]
        if len(sides) != 2 or not all(sides):
            raise SettingError(f'{text!r} must look like "total = a + b" or "total = a .. c"')
        if re.search(r"\+|\.\.| - |^(sum|mean) ?\(", sides[0]):
            sides.reverse()
        total, right = sides
        call = re.fullmatch(r"(sum|mean) ?\((.*)\)", right)
        terms = re.split(r"(\+| - )", call[2].replace(",", "+") if call else right)
        signs = [1, *(1 if operator == "+" else -1 for operator in terms[1::2])]
        parts = tuple(zip(map(span_of, terms[::2]), signs, strict=True))
        lines = tuple(map(span_of, only.split(","))) if only else ()
        return cls(equation, total, parts, bool(call and call[1] == "mean"), lines)

    def unknown(self, names: Sequence[str]) -> list[str]:
        """The names that it uses and `names` lacks."""
        used = [name for span, _ in self.parts for name in span]
        return [name for name in [*used, *[self.total] * (self.constant is None)] if name not in names]

    @property
    def constant(self) -> Decimal | None:
        return Decimal(self.total) if re.fullmatch(r"-?\d{1,15}(\.\d{1,6})?", self.total) else None


def span_of(text: str) -> Span:
    return tuple(re.split(DOTS, text.strip()))


def positions(span: Span, names: Sequence[str]) -> list[int]:
    """Where the names of a span stand among `names`, in which `ANY` may repeat."""
    for name in span:
        if name not in names:
            raise SettingError(f"nothing is named {name!r}: {hint(name, dict.fromkeys(names))}")
    first, last = names.index(span[0]), len(names) - 1 - names[::-1].index(span[-1])
    if len(span) > 2 or first > last:
        raise SettingError(f"{' .. '.join(span)} must run from one name to a later one")
    return list(range(first, last + 1))
