"""CSV tables as samples. A column of words becomes an input for each word, named `column=word`."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cifre.data.cells import Numbers, categories, is_number, is_word, targets
from cifre.data.columns import find, guess_target, headings, note_counter, other_columns
from cifre.data.dataset import Samples
from cifre.data.rows import SAMPLE_LINES, Row, read_rows
from cifre.errors import DataError
from cifre.nn.inputs import source_of

MOST_CATEGORIES = 50
"""A column of more words holds names or remarks."""
FEWEST_COUNTED = 10
"""Rows from which a column that goes up by one is no coincidence."""


class Table(NamedTuple):
    samples: Samples
    columns: tuple[str, ...]
    target: str


def read_csv(
    path: Path, target: str | None = None, ignore: Sequence[str] = (), columns: Sequence[str] = ()
) -> Table:
    """Columns go by heading, or by number from 1. The inputs are `columns`, or else all the others."""
    with _opened(path) as sheet:
        answer = find(target, sheet.names) if target else guess_target(sheet.names)
        if columns:
            sheet.expect(columns)
        else:
            sheet.choose(other_columns(sheet.names, answer, ignore))
        x, names = sheet.read(answer)
        y = targets(sheet.texts[answer], sheet.numbers, sheet.names[answer])
    if not columns:
        x, names = _without_counters(x, names, y)
    return Table(Samples(x, y), tuple(names), sheet.names[answer])


def read_inputs(path: Path, columns: Sequence[str]) -> NDArray[np.float32]:
    """These inputs of every row, in the file's order."""
    with _opened(path) as sheet:
        sheet.expect(columns)
        return sheet.read()[0]


class _Sheet:
    """A table that is read once through. The inputs are the `plain` columns, then the `worded` ones."""

    def __init__(self, path: Path) -> None:
        self.names, self.rows = headings(read_rows(path))
        self.numbers = Numbers(self.names)
        self.plain: list[int] = []
        self.worded: dict[int, list[str]] = defaultdict(list)
        """The words that each may hold, if they are known."""
        self.texts: dict[int, list[Row]] = {}

    def choose(self, columns: Sequence[int]) -> None:
        top = list(itertools.islice(self.rows, SAMPLE_LINES))
        self.rows = itertools.chain(top, self.rows)
        for column in columns:
            cells = [row.cells[column] for row in top]
            if not any(map(is_number, cells)) and any(map(is_word, cells)):
                self.worded[column] = []
        self.plain = [column for column in columns if column not in self.worded]

    def expect(self, inputs: Sequence[str]) -> None:
        for name in inputs:
            heading, word = source_of(name, self.names)
            if heading.isdigit() and heading not in self.names:  # a place means nothing among headings
                raise DataError(f"it has no column {heading!r}: the model's data had other headings, or none")
            if word:
                self.worded[find(heading, self.names)].append(word)
            else:
                self.plain.append(find(heading, self.names))

    def read(self, *others: int) -> tuple[NDArray[np.float32], list[str]]:
        """The inputs and their names. The cells of `others` are kept in `texts`."""
        self.texts, values = {column: [] for column in (*self.worded, *others)}, []
        for row in self.rows:
            values.append(self.numbers.read(row, self.plain).astype(np.float32))
            for column, cells in self.texts.items():
                cells.append(row._replace(cells=[row.cells[column]]))
        x, names = np.stack(values), [self.names[column] for column in self.plain]
        for column in self.worded:
            flags, words = self._flags(column)
            x, names = np.hstack([x, flags]), names + [f"{self.names[column]}={word}" for word in words]
        return x, names

    def _flags(self, column: int) -> tuple[NDArray[np.bool_], list[str]]:
        name, cells = self.names[column], self.texts[column]
        texts = categories(cells, name)
        words = self.worded[column] or np.unique(texts).tolist()
        if not self.worded[column] and len(words) > min(MOST_CATEGORIES, len(texts) / 2):
            raise DataError(
                f"the column {name!r} has {len(words)} different texts, too many to learn from: "
                "name it with --ignore or --target"
            )
        flags = texts[:, None] == words
        if not (is_known := flags.any(axis=1)).all():
            row = cells[is_known.argmin()]
            raise DataError(
                f"line {row.line} has {row.cells[0][:40]!r} in the column {name!r}, "
                f"where the model knows only {', '.join(words)}"
            )
        return flags, words


@contextmanager
def _opened(path: Path) -> Iterator[_Sheet]:
    try:
        yield (sheet := _Sheet(path))
        sheet.numbers.check_marks()
    except DataError as error:
        raise DataError(f"{path}: {error}") from None


def _without_counters(
    x: NDArray[np.float32], names: list[str], y: NDArray[Any]
) -> tuple[NDArray[np.float32], list[str]]:
    """Whatever its heading, a column that counts the rows says nothing of a class. It may of an amount."""
    if len(x) < FEWEST_COUNTED or y.dtype.kind == "f" or len(np.unique(y)) > len(y) / 4:
        return x, names
    suspects = np.flatnonzero(x[1] - x[0] == 1).tolist()
    counters = [column for column in suspects if (np.diff(x[:, column]) == 1).all()]
    if not 0 < len(counters) < len(names):
        return x, names
    for column in counters:
        note_counter(names[column])
    return np.delete(x, counters, axis=1), np.delete(names, counters).tolist()
