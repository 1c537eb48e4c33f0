"""What the cells of a CSV table say: numbers with either decimal mark, and the names of classes."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cifre.data.rows import Row
from cifre.errors import DataError

MISSING = "", "na", "n/a", "#n/a", "nan", "null", "?"
FAILED_FORMULA = re.compile(r"#(?![A-F]{3,6}$)[A-ZÀ-Ý/]{2,}0?[!?]?")
"""What spreadsheets write for an error, in any language: #N/A, #NV, #DIV/0!. Colours are spared."""
NUMBER = re.compile(r"[-+]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][-+]?[0-9]+)?")
MAYBE_THOUSANDS = re.compile(r"[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}")
DRESSED = re.compile(r"[-+]?([$€£].*[0-9]|[0-9].*[$€£%]|[0-9]{1,3}([.,'\s][0-9]{3})+([.,][0-9]+)?)")
"""A number with a unit, or with its thousands marked."""
LONGEST_CODE = 2
"""Labels this short, such as a and A, or Aa and aa, may be meant to differ by their case alone."""
LARGEST_VALUE = float(np.finfo(np.float32).max)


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
            if np.abs(values).max(initial=0) <= LARGEST_VALUE:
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
        name, cell = next((name, cell) for name, cell in cells if not is_number(cell))
        if cell.lower() in MISSING:
            return _no_value(row, name)
        return DataError(
            f"line {row.line} has {cell[:40]!r} in the column {name!r}, which is not a plain number: "
            "correct it, or name the column with --ignore or --target"
        )


def is_number(cell: str) -> bool:
    return bool(NUMBER.fullmatch(cell)) and abs(float(cell.replace(",", "."))) <= LARGEST_VALUE


def is_word(cell: str) -> bool:
    """Whether a cell is no attempt at a number, as `7 cm` and `<5` are."""
    return cell[:1].isalpha() and cell.lower() not in MISSING


def targets(answers: list[Row], numbers: Numbers, name: str) -> NDArray[Any]:
    """Whole numbers, fractions, or texts. A word among fractions is a slip; among whole numbers, a class."""
    texts = _texts(answers)
    words = {text for text in set(texts) if not is_number(text)}
    fractions = any(float(text.replace(",", ".")) % 1 for text in set(texts) - words)
    amounts = fractions or all(word.lower() in MISSING or DRESSED.fullmatch(word) for word in words)
    for row, text in zip(answers, texts, strict=True):
        if not text or FAILED_FORMULA.fullmatch(text) or (amounts and text in words):
            found = f"{text[:40]!r}, which is not a plain number," if text and amounts else "no value"
            raise DataError(f"line {row.line} has {found} in the target column {name!r}")
    if words:
        _check_spellings(answers, texts)
        return np.array(texts)
    values = np.concatenate([numbers.read(row, [0]) for row in answers])
    return values.astype(np.int64) if all(v.is_integer() and abs(v) < 2**53 for v in values) else values


def categories(cells: list[Row], name: str) -> NDArray[np.str_]:
    """An input column of words."""
    texts = _texts(cells)
    for row, text in zip(cells, texts, strict=True):
        if not text or FAILED_FORMULA.fullmatch(text):
            raise _no_value(row, name)
        if is_number(text):
            raise DataError(
                f"the column {name!r} has {texts[0][:40]!r} on line {cells[0].line} and a number on line "
                f"{row.line}: correct one, or leave the column out with --ignore"
            )
    _check_spellings(cells, texts)
    return np.array(texts)


def _texts(cells: list[Row]) -> list[str]:
    return [unicodedata.normalize("NFC", row.cells[0]) for row in cells]


def _no_value(row: Row, name: str) -> DataError:
    return DataError(f"line {row.line} has no value in the column {name!r}: fill it in or drop the row")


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
