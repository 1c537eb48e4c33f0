"""The rows of a CSV file as spreadsheets save it: any common separator, a title, empty rows and columns."""

import csv
import itertools
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from cifre.errors import DataError

SEPARATORS = "\t;|,"
"""The comma comes last, because it may be a decimal mark."""
SAMPLE_LINES = 50


class Row(NamedTuple):
    line: int
    cells: list[str]
    separator: str


def read_rows(path: Path) -> Iterator[Row]:
    """The table's rows, header included, each as long as the first."""
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            sample = list(itertools.islice(filter(str.strip, file), SAMPLE_LINES))
            separator = max(SEPARATORS, key=lambda candidate: _usual_width(sample, candidate)[1])
            file.seek(0)
            yield from _table(_rows(file, separator), _usual_width(sample, separator)[0])
    except UnicodeDecodeError:
        raise DataError("it is not UTF-8 text: save it as CSV UTF-8") from None
    except csv.Error as error:
        raise DataError(f"it is not valid CSV ({error})") from None


def _rows(lines: Iterable[str], separator: str) -> Iterator[Row]:
    """Those with anything in them, less the empty cells at their ends."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    for cells in (list(map(str.strip, cells)) for cells in reader):
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            yield Row(reader.line_num, cells, separator)


def _usual_width(lines: list[str], separator: str) -> tuple[int, int]:
    """The commonest number of cells above one, and how many rows have it."""
    widths = Counter(len(row.cells) for row in _rows(lines, separator) if len(row.cells) > 1)
    return max(widths.items(), key=lambda item: item[::-1], default=(0, 0))


def _table(rows: Iterator[Row], width: int) -> Iterator[Row]:
    def is_title(row: Row) -> bool:
        return len(row.cells) < width and sum(map(bool, row.cells)) <= max(width // 2, 1)

    rows = itertools.dropwhile(is_title, rows)
    if not (first := next(rows, None)):
        raise DataError("it holds no table")
    for row in itertools.chain([first], rows):
        if len(row.cells) > len(first.cells):
            raise DataError(
                f"line {row.line} has {len(row.cells)} cells, but line {first.line} has {len(first.cells)}"
            )
        row.cells.extend([""] * (len(first.cells) - len(row.cells)))
        yield row
