"""Writing pages as text, JSON Lines, CSV or XLSX, one page at a time."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterable
from decimal import Decimal
from typing import IO

from cifre.reader.numbers import Notation
from cifre.reader.output.records import Cell, Record, Style, printable, records, value_of
from cifre.reader.output.workbooks import write_xlsx
from cifre.reader.results import Field, Page

_SIGNED_NUMBER = re.compile(r"[-+]\d*[.,]?\d+([eE][-+]?\d+)?")
_FORMULA = re.compile(r'(?:^|(?<=[;,\t\r\n]))(?=[\s"]*[-=+@])')
"""Also after a separator, as the file may be opened under a locale that parts cells there."""


def write_text(pages: Iterable[Page], file: IO[bytes], style: Style) -> None:
    for page in pages:
        text = page.to_text(style.marks)
        if style.traced:
            text = f"# {printable(page.file)}, page {page.page}\n{text}".rstrip("\n")
        file.write(f"{text}\n".encode() if text else b"")
        file.flush()


def write_jsonl(pages: Iterable[Page], file: IO[bytes], style: Style) -> None:
    for page in pages:
        file.write(json.dumps(page.to_dict()).encode() + b"\n")
        file.flush()


def write_csv(pages: Iterable[Page], file: IO[bytes], style: Style) -> None:
    write_rows((row for _, row in records(pages, style)), file, style.notation, style.marks)


def write_rows(rows: Iterable[Record], file: IO[bytes], notation: Notation, marks: bool = True) -> None:
    """CSV in the locale's notation, in which no cell can become a formula."""

    def spelt(cell: Cell) -> str:
        if isinstance(cell, Field):
            value = value_of(cell, notation) if cell.name or notation.decimal else None
            mark = cell.shown(marks).removeprefix(cell.text)
            return (notation.respelt(cell.text) if value is None else notation.spelt(value)) + mark
        if isinstance(cell, float | Decimal):
            return notation.spelt(Decimal(str(cell)))
        return "" if cell is None else str(cell)

    for row in rows:
        line = io.StringIO()
        csv.writer(line, delimiter=notation.separator).writerow(map(_defused, map(spelt, row)))
        file.write(line.getvalue().encode())
        file.flush()


WRITERS: dict[str, Callable[[Iterable[Page], IO[bytes], Style], None]] = {
    "text": write_text,
    "csv": write_csv,
    "xlsx": write_xlsx,
    "jsonl": write_jsonl,
}


def _defused(cell: str) -> str:
    """With an apostrophe wherever a spreadsheet would otherwise see a formula."""
    return cell if _SIGNED_NUMBER.fullmatch(cell) else _FORMULA.sub("'", cell)
