"""Guessing from a sample's readings which rows and columns of a table hold data, and which are totals."""

from collections import Counter
from collections.abc import Iterator, Sequence
from decimal import Decimal
from itertools import pairwise
from typing import Any

from cifre.reader.forms.blueprint import SKIP
from cifre.reader.forms.rules import MOST_DECIMALS
from cifre.reader.numbers import Notation, places
from cifre.reader.recognition.recogniser import Reading

MOSTLY = 0.7  # of a row or column: what must agree for a guess, as a few cells are misread
FEWEST_LABELS = 4  # fewer numbers may repeat or count up by chance
HEADING = 0.3  # of a first row or column: so many words make it a heading
FEWEST_ADDED = 4  # numbers other than 0, over all the lines in which a sum holds: fewer add up by chance
NO_CHANCE = 3  # digits: a total this long does not come right by chance, even in one line

Lines = Sequence[Sequence[Reading]]
Values = Sequence[Sequence[Decimal | None]]


def describe(rows: Lines) -> dict[str, Any]:
    """The keys of a form's table, but for its place."""
    read_columns = _data_lines(list(zip(*rows, strict=True)))
    read_rows = _data_lines([[row[x] for x in read_columns] for row in rows])
    values = [[_value(rows[y][x]) for x in read_columns] for y in read_rows]
    row_names, column_names = _names("r", len(read_rows)), _names("c", len(read_columns))
    keys: dict[str, Any] = {
        "columns": _listed(column_names, read_columns, len(rows[0])),
        "rows": _listed(row_names, read_rows, len(rows)),
    }
    decimals = Counter(places(value) for row in values for value in row if value)
    for usual, count in decimals.most_common(1):
        if 0 < usual <= MOST_DECIMALS and count > MOSTLY * decimals.total():
            keys["decimals"] = usual
    sums = [*_sums(values, column_names), *_sums(list(zip(*values, strict=True)), row_names)]
    return keys | ({"sums": sums} if sums else {})


def _value(reading: Reading) -> Decimal | None:
    return Decimal(0) if reading.status == "empty" else Notation(".").value(reading.text.replace(",", "."))


def _data_lines(lines: Lines) -> list[int]:
    """All but the headings at the start, and any later row or column that is full of words."""
    first = next((index for index, line in enumerate(lines) if not _is_heading(line)), 0)
    return [index for index in range(first, len(lines)) if _share_of_words(lines[index]) < MOSTLY] or [first]


def _share_of_words(line: Sequence[Reading]) -> float:
    return sum(reading.status == "other" for reading in line) / len(line)


def _is_heading(line: Sequence[Reading]) -> bool:
    """Whether a row or column is words, or numbers that look printed: all alike, or counting up."""
    numbers = [int(reading.text) for reading in line if reading.text.isdigit()]
    steps = Counter(after - before for before, after in pairwise(numbers))
    is_regular = len(numbers) >= FEWEST_LABELS and max(steps[0], steps[1]) > MOSTLY * steps.total()
    return is_regular or _share_of_words(line) > HEADING


def _names(letter: str, count: int) -> list[str]:
    return [f"{letter}{number + 1}" for number in range(count)]


def _listed(names: Sequence[str], read: Sequence[int], count: int) -> list[str]:
    by_index = dict(zip(read, names, strict=True))
    return [by_index.get(index, SKIP) for index in range(count)]


def _sums(lines: Values, names: Sequence[str]) -> Iterator[str]:
    """For each place, the shortest run just before it that adds up to it more often than chance would."""
    for total in range(2, len(names)):
        filled = [(line[:total], written) for line in lines if (written := line[total])]
        for start in range(total - 2, -1, -1):
            runs = [([part for part in parts[start:] if part], written) for parts, written in filled]
            holding = [
                (parts, written) for parts, written in runs if len(parts) > 1 and sum(parts) == written
            ]
            is_telling = any(len(written.as_tuple().digits) >= NO_CHANCE for _, written in holding)
            is_common = len(holding) > len(filled) / (5 if is_telling else 2)
            if is_common and sum(len(parts) for parts, _ in holding) >= FEWEST_ADDED:
                yield f"{names[total]} = {names[start]} .. {names[total - 1]}"
                break
