"""Doubting a cell shaped unlike the rest of its column: it may have lost a point or gained a digit."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from cifre.reader.results import Field, Table

FEWEST_NUMBERS = 5
"""A shorter column has no habits."""
HABIT = 0.8
"""The share of a column's other numbers that must agree for the rest to stand out."""
OTHER_DECIMALS = 0.999
"""The confidence that a cell with more or fewer decimals needs. A point that the recogniser never saw
leaves it quite sure, so the bar is high."""
OTHER_LENGTH = 0.98
"""The same for more or fewer digits before the mark, as totals and small values often have."""

_NUMBER = re.compile(r"[-+]?(\d*)(?:[.,](\d+))?")


def with_column_doubts(table: Table) -> Table:
    columns = map(_judged, zip(*table.rows, strict=True))
    return replace(table, rows=tuple(zip(*columns, strict=True)))


def _judged(column: Sequence[Field]) -> list[Field]:
    shapes = [_shape(field.text) for field in column if field.text]
    if len(shapes) < FEWEST_NUMBERS:
        return list(column)
    usual = []
    for counts in map(Counter, zip(*shapes, strict=True)):
        [(commonest, count)] = counts.most_common(1)
        usual.append(commonest if count >= HABIT * (len(shapes) - 1) else None)

    def judged(field: Field) -> Field:
        for index, least, what in ((1, OTHER_DECIMALS, "decimals"), (0, OTHER_LENGTH, "digits")):
            if (
                field.text
                and usual[index] not in (None, _shape(field.text)[index])
                and field.confidence < least
            ):
                fitting = (text for text, _ in field.alternatives if _shape(text)[index] == usual[index])
                return field.doubted(f"its {what} differ from the rest of its column", next(fitting, ""))
        return field

    return list(map(judged, column))


def _shape(text: str) -> tuple[int, int]:
    """The digits before the mark and after it. Dates, times and the like count as having -1 decimals."""
    match = _NUMBER.fullmatch(text)
    return (max(len(match[1]), 1), len(match[2] or "")) if match else (len(text), -1)
