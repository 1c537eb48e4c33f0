"""Guessing from a sample's readings which rows and columns of a table hold data, and which are totals."""

from collections import Counter
from collections.abc import Iterator, Sequence
from decimal import Decimal
from itertools import pairwise
from typing import Any

from cifre.reader.forms.blueprint import SKIP
from cifre.reader.numbers import Notation, places
from cifre.reader.recogniser import Reading

MOSTLY = 0.7  # of a row or column: what must agree for a guess, as a few cells are misread
FEWEST_LABELS = 4  # fewer numbers may repeat or count up by chance
FEWEST_ADDED = 4  # numbers other than 0, over all the lines in which a sum holds: fewer add up by chance

Lines = Sequence[Sequence[Reading]]
Values = Sequence[Sequence[Decimal | None]]


def describe(rows: Lines) -> dict[str, Any]:
    """The keys of a form's table, but for its place."""
    columns = list(zip(*rows, strict=True))
    read_rows, read_columns = (
        [index for index, line in enumerate(lines) if not _is_labels(line)] or list(range(len(lines)))
        for lines in (rows, columns)
    )
    values = [[_value(rows[y][x]) for x in read_columns] for y in read_rows]
    row_names, column_names = _names("r", len(read_rows)), _names("c", len(read_columns))
    keys: dict[str, Any] = {
        "columns": _listed(column_names, read_columns, len(columns)),
        "rows": _listed(row_names, read_rows, len(rows)),
    }
    decimals = Counter(places(value) for row in values for value in row if value)
    keys |= {"decimals": n for n, count in decimals.items() if n and count > MOSTLY * decimals.total()}
    sums = [*_sums(values, column_names), *_sums(list(zip(*values, strict=True)), row_names)]
    return keys | ({"sums": sums} if sums else {})


def _value(reading: Reading) -> Decimal | None:
    return Decimal(0) if reading.status == "empty" else Notation(".").value(reading.text.replace(",", "."))


def _is_labels(line: Sequence[Reading]) -> bool:
    """Whether a row or column is words, or numbers that are printed: all alike, or counting up."""
    inked = [reading for reading in line if reading.status != "empty"]
    if 2 * sum(reading.status == "other" for reading in inked) > len(inked):
        return len(inked) > 1  # a heading alone stands over a column that is yet to be filled in
    numbers = [int(reading.text) for reading in inked if reading.text.isdigit()]
    steps = Counter(after - before for before, after in pairwise(numbers))
    return (
        len(numbers) >= max(FEWEST_LABELS, MOSTLY * len(line))
        and max(steps[0], steps[1]) > MOSTLY * steps.total()
    )


def _names(letter: str, count: int) -> list[str]:
    return [f"{letter}{number + 1}" for number in range(count)]


def _listed(names: Sequence[str], read: Sequence[int], count: int) -> list[str]:
    by_index = dict(zip(read, names, strict=True))
    return [by_index.get(index, SKIP) for index in range(count)]


def _sums(lines: Values, names: Sequence[str]) -> Iterator[str]:
    """For each place, the shortest run just before it that adds up to it in most lines."""
    for total in range(2, len(names)):
        filled = [line for line in lines if line[total]]
        for start in range(total - 2, -1, -1):
            holding = [
                line[start:total] for line in filled if sum(v or 0 for v in line[start:total]) == line[total]
            ]
            added = sum(count for parts in holding if (count := sum(map(bool, parts))) > 1)
            if 2 * len(holding) > len(filled) and added >= FEWEST_ADDED:
                yield f"{names[total]} = {names[start]} .. {names[total - 1]}"
                break
