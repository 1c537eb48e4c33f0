"""Tables of numbers in CSV files: which column is the target, and how the numbers are written."""

import itertools
import logging
import re
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cifre.data.dataset import Samples
from cifre.data.rows import Row, read_rows
from cifre.errors import DataError

TARGET_NAMES = "label", "target", "class", "y"
ROW_NUMBERS = "", "id", "index", "unnamed: 0"
"""Headings of columns that only count the rows. In a sorted table they would give the answers away."""
MISSING = "", "na", "n/a", "#n/a", "nan", "null", "?"
MNIST_PIXELS = 784
NUMBER = re.compile(r"[-+]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][-+]?[0-9]+)?")
MAYBE_THOUSANDS = re.compile(r"[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}")
DRESSED = re.compile(r"[-+]?([$€£].*[0-9]|[0-9].*[$€£%]|[0-9]{1,3}([.,'\s][0-9]{3})+([.,][0-9]+)?)")
"""A number with a unit, or with its thousands marked."""
LONGEST_CODE = 2
"""Labels this short, such as a and A, or Aa and aa, may be meant to differ by their case alone."""
LARGEST_VALUE = float(np.finfo(np.float32).max)


class Table(NamedTuple):
    samples: Samples
    columns: tuple[str, ...]
    target: str


def read_csv(
    path: Path, target: str | None = None, ignore: Sequence[str] = (), columns: Sequence[str] = ()
) -> Table:
    """Columns go by heading, or by number from 1. The inputs are `columns`, or else all the others."""
    try:
        names, rows = _headings(read_rows(path))
        answer = _find(target, names) if target else _guess_target(names)
        inputs = [_find(column, names) for column in columns] or _other_columns(names, answer, ignore)
        numbers, x, answers = Numbers(names), [], []
        for row in rows:
            x.append(numbers.read(row, inputs).astype(np.float32))
            answers.append(row._replace(cells=[row.cells[answer]]))
        y = _targets(answers, numbers, names[answer])
        numbers.check_marks()
    except DataError as error:
        raise DataError(f"{path}: {error}") from None
    return Table(Samples(np.stack(x), y), tuple(names[i] for i in inputs), names[answer])


class Numbers:
    """Reads cells with either decimal mark, and sees to it that the file keeps to one, beyond doubt."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names = names
        self.certain: dict[str, str] = {}
        self.doubtful: dict[str, str] = {}
        """Like `certain`, the first cell with each mark; here it could also part thousands."""

    def read(self, row: Row, columns: Sequence[int]) -> NDArray[np.float64]:
        cells = [row.cells[column] for column in columns]
        text = "\n".join(cells)
        for mark in ".,":
            if mark in text and mark not in self.certain:
                self._note(mark, row, cells)
        try:
            values = np.array([cell.replace(",", ".") for cell in cells] if "," in text else cells, float)
            if np.abs(values).max() <= LARGEST_VALUE:
                return values
        except ValueError:
            pass
        raise self._fault(row, columns)

    def check_marks(self) -> None:
        if len(seen := self.doubtful | self.certain) > 1:
            raise DataError(
                f"{seen['.']} has a point and {seen[',']} a comma: "
                "use one decimal mark, and no mark for thousands"
            )
        if self.doubtful and not self.certain:
            raise DataError(
                f"{seen.popitem()[1]} could mean thousands or decimals: save the table with commas between "
                "the cells, decimal points, and no mark for thousands"
            )

    def _note(self, mark: str, row: Row, cells: list[str]) -> None:
        for cell in (cell for cell in cells if mark in cell):
            doubtful = MAYBE_THOUSANDS.fullmatch(cell) and (mark == "," or row.separator == ";")
            (self.doubtful if doubtful else self.certain).setdefault(mark, f"{cell!r} on line {row.line}")

    def _fault(self, row: Row, columns: Sequence[int]) -> DataError:
        cells = ((self.names[column], row.cells[column]) for column in columns)
        name, cell = next((name, cell) for name, cell in cells if not _is_number(cell))
        if cell.lower() in MISSING:
            return DataError(
                f"line {row.line} has no value in the column {name!r}: fill it in or drop the row"
            )
        return DataError(
            f"line {row.line} has {cell[:40]!r} in the column {name!r}, which is not a plain number: "
            "correct it, or name the column with --ignore or --target"
        )


def _is_number(cell: str) -> bool:
    return bool(NUMBER.fullmatch(cell)) and abs(float(cell.replace(",", "."))) <= LARGEST_VALUE


def _headings(rows: Iterator[Row]) -> tuple[list[str], Iterator[Row]]:
    """The columns' names and the rows of data. The first row is a heading if it has words above numbers."""
    top = list(itertools.islice(rows, 2))
    if len(top) < 2:
        raise DataError("it needs at least two rows")
    first, second = (row.cells for row in top)
    words = [cell.lower() not in MISSING and not _is_number(cell) for cell in first]
    counted = len(first) > 3 and first == [str(i) for i in range(len(first))]  # as pandas names columns
    if (
        counted
        or all(words)
        or any(word and _is_number(cell) for word, cell in zip(words, second, strict=True))
    ):
        return first, itertools.chain(top[1:], rows)
    numbered = [str(i + 1) if cell or second[i] else "" for i, cell in enumerate(first)]
    return numbered, itertools.chain(top, rows)


def _find(name: str, names: list[str]) -> int:
    matches = [i for i, each in enumerate(names) if each == name]
    matches = matches or [i for i, each in enumerate(names) if name.lower() in (each.lower(), str(i + 1))]
    if len(matches) != 1:
        shown = ", ".join(names[:12]) + ", ..." * (len(names) > 12)
        raise DataError(f"it has {'more than one' if matches else 'no'} column {name!r} among {shown}")
    return matches[0]


def _guess_target(names: list[str]) -> int:
    """One with a usual name, else the first beside MNIST's pixels, else the last. Beside x, y is an input."""
    lower = [name.lower() for name in names]
    usual = [name for name in TARGET_NAMES if name in lower and not (name == "y" and "x" in lower)]
    first = len(names) == MNIST_PIXELS + 1 and names[0] == "1"
    return lower.index(usual[0]) if usual else 0 if first else len(names) - 1


def _other_columns(names: list[str], target: int, ignore: Sequence[str]) -> list[int]:
    counters = {i for i, name in enumerate(names) if name.lower() in ROW_NUMBERS} - {target}
    for i in sorted(counters):
        logging.getLogger(__name__).info(
            "Column %d, %r, is taken for row numbers and left out.", i + 1, names[i]
        )
    inputs = sorted(set(range(len(names))) - {target, *counters, *(_find(name, names) for name in ignore)})
    if not inputs:
        raise DataError("no column is left to learn from")
    return [_find(names[i], names) for i in inputs]  # a name that is used twice could not be found again


def _targets(answers: list[Row], numbers: Numbers, name: str) -> NDArray[Any]:
    """Whole numbers, fractions, or texts. A word among fractions is a slip; among whole numbers, a class."""
    texts = [unicodedata.normalize("NFC", row.cells[0]) for row in answers]
    words = {text for text in set(texts) if not _is_number(text)}
    fractions = any(float(text.replace(",", ".")) % 1 for text in set(texts) - words)
    amounts = fractions or all(word.lower() in MISSING or DRESSED.fullmatch(word) for word in words)
    for row, text in zip(answers, texts, strict=True):
        if not text or (amounts and text in words):
            found = f"{text[:40]!r}, which is not a plain number," if text else "no value"
            raise DataError(f"line {row.line} has {found} in the target column {name!r}")
    if words:
        _check_spellings(answers, texts)
        return np.array(texts)
    values = np.concatenate([numbers.read(row, [0]) for row in answers])
    return values.astype(np.int64) if all(v.is_integer() and abs(v) < 2**53 for v in values) else values


def _check_spellings(answers: list[Row], texts: list[str]) -> None:
    """A class that was typed in two ways would silently become two."""
    first: dict[str, tuple[str, int]] = {}
    for row, text in zip(answers, texts, strict=True):
        plain = unicodedata.normalize("NFKC", text).casefold().rstrip(".")
        other, line = first.setdefault(plain, (text, row.line))
        if other != text and len(plain) > LONGEST_CODE:
            raise DataError(
                f"line {line} has the class {other!r} and line {row.line} has {text!r}: "
                "spell them alike, or make them differ more"
            )
