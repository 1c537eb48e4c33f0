"""The columns of a CSV table: their names, which is the target, and which are inputs."""

import itertools
import logging
import re
from collections.abc import Iterator, Sequence

from cifre.data.cells import MISSING, is_number
from cifre.data.rows import SAMPLE_LINES, Row
from cifre.errors import DataError

TARGET_NAMES = "label", "target", "class", "y"
ROW_NUMBERS = re.compile(r"|id|index|unnamed: 0|#|nr\.?|no\.|.+[ _]id", re.IGNORECASE)
"""Headings of columns that only count the rows. In a sorted table they would give the answers away."""
MNIST_PIXELS = 784


def headings(rows: Iterator[Row]) -> tuple[list[str], Iterator[Row]]:
    """The columns' names and the rows of data."""
    top = list(itertools.islice(rows, SAMPLE_LINES))
    if len(top) < 2:
        raise DataError("it needs at least two rows")
    first, second = top[0].cells, top[1].cells
    if _is_heading(first, list(zip(*(row.cells for row in top[1:]), strict=True))):
        return first, itertools.chain(top[1:], rows)
    numbered = [str(i + 1) if cell or second[i] else "" for i, cell in enumerate(first)]
    return numbered, itertools.chain(top, rows)


def _is_heading(cells: list[str], columns: list[tuple[str, ...]]) -> bool:
    """Whether a row has words above numbers, or only words that their columns never repeat."""
    if len(cells) > 3 and cells == [str(i) for i in range(len(cells))]:  # as pandas names columns
        return True
    words = [
        (c, below)
        for c, below in zip(cells, columns, strict=True)
        if c.lower() not in MISSING and not is_number(c)
    ]
    if any(is_number(below[0]) for _, below in words):
        return True
    if len(words) == sum(map(bool, cells)):
        return not all(word in below for word, below in words)
    return bool(words) and all(
        word not in below and len(set(below)) < len(below) / 4 for word, below in words
    )


def find(name: str, names: list[str]) -> int:
    matches = [i for i, each in enumerate(names) if each == name]
    matches = matches or [i for i, each in enumerate(names) if name.lower() in (each.lower(), str(i + 1))]
    if len(matches) != 1:
        shown = ", ".join(names[:12]) + ", ..." * (len(names) > 12)
        raise DataError(f"it has {'more than one' if matches else 'no'} column {name!r} among {shown}")
    return matches[0]


def guess_target(names: list[str]) -> int:
    """One with a usual name, else the first beside MNIST's pixels, else the last. Beside x, y is an input."""
    lower = [name.lower() for name in names]
    usual = [name for name in TARGET_NAMES if name in lower and not (name == "y" and "x" in lower)]
    first = len(names) == MNIST_PIXELS + 1 and names[0] == "1"
    return lower.index(usual[0]) if usual else 0 if first else len(names) - 1


def other_columns(names: list[str], target: int, ignore: Sequence[str]) -> list[int]:
    counters = {i for i, name in enumerate(names) if ROW_NUMBERS.fullmatch(name)} - {target}
    for i in sorted(counters):
        note_counter(names[i])
    inputs = sorted(set(range(len(names))) - {target, *counters, *(find(name, names) for name in ignore)})
    if not inputs:
        raise DataError(
            "no column is left to learn from"
            + ": part cells by commas, semicolons or tabs" * (len(names) == 1)
        )
    return [find(names[i], names) for i in inputs]  # a name that is used twice could not be found again


def note_counter(name: str) -> None:
    logging.getLogger(__name__).info("The column %r is taken for row numbers and left out.", name)
