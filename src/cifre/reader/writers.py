"""Writing pages as text, JSON Lines, CSV or XLSX, one page at a time."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import IO

from PIL import Image

from cifre.errors import CifreError
from cifre.reader.numbers import Notation
from cifre.reader.results import Field, Page, Row

ORIGIN = ("file", "page", "table", "row")
XLSX_ROWS = 1_048_576
FILLS = {"unsure": "#ffd966", "other": "#d9d9d9"}
CROP_PIXELS = 40  # the height at which a crop is shown beside its reading

_SIGNED_NUMBER = re.compile(r"[-+]\d*[.,]?\d+")


@dataclass(frozen=True)
class Style:
    marks: bool
    """Whether doubt is marked with `?`."""
    traced: bool
    """Whether the output says which file and page each part came from."""
    notation: Notation


def printable(name: str) -> str:
    """A file name with its control characters and undecodable bytes spelt out."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in name)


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
    def write(cells: Iterable[object]) -> None:
        line = io.StringIO()
        csv.writer(line, delimiter=style.notation.separator).writerow(_defused(str(cell)) for cell in cells)
        file.write(line.getvalue().encode())

    def spelt(field: Field) -> str:
        return style.notation.spelt(field.text) + field.shown(style.marks).removeprefix(field.text)

    for origin, row in _rows(pages, style):
        write([*origin, *map(spelt, row)])
    file.flush()


def write_xlsx(pages: Iterable[Page], file: IO[bytes], style: Style) -> None:
    """One sheet of readings, and one that shows the crop of every cell to check."""
    from xlsxwriter import Workbook
    from xlsxwriter.utility import xl_rowcol_to_cell

    with Workbook(file, {"constant_memory": True}) as book:
        sheet, checks = book.add_worksheet("Numbers"), book.add_worksheet("To check")
        fills = {status: book.add_format({"bg_color": fill}) for status, fill in FILLS.items()}
        decimals = [book.add_format({"num_format": f"0.{'0' * n}".rstrip(".")}) for n in range(16)]
        as_text = book.add_format({"num_format": "@"})
        checks.write_row(0, 0, ("cell", "reading", "or else", "picture"))
        checks.set_column(1, 3, 24)
        checked = 0
        for y, (origin, row) in enumerate(_rows(pages, style)):
            if y == XLSX_ROWS:
                raise CifreError(f"XLSX holds {XLSX_ROWS} rows at most: write CSV, or read fewer pages")
            for x, part in enumerate(origin):
                (sheet.write_string if isinstance(part, str) else sheet.write_number)(y, x, part)
            for x, field in enumerate(row, len(origin)):
                shown = field.shown(style.marks)
                if (value := style.notation.value(shown)) is not None:
                    sheet.write_number(
                        y, x, value, fills.get(field.status, decimals[len(f"{value:f}".partition(".")[2])])
                    )
                elif field.status != "empty":
                    sheet.write_string(y, x, shown, fills.get(field.status, as_text))
                if field.status in FILLS and field.crop is not None:
                    checked += 1
                    cell = xl_rowcol_to_cell(y, x)
                    checks.set_row_pixels(checked, CROP_PIXELS + 4)
                    checks.write_string(checked, 0, cell)
                    checks.write_string(checked, 1, field.shown(), fills[field.status])
                    checks.write_string(checked, 2, "  ".join(text for text, _ in field.alternatives))
                    checks.insert_image(
                        checked, 3, f"{cell}.png", {"image_data": _thumbnail(field), "y_offset": 2}
                    )


WRITERS: dict[str, Callable[[Iterable[Page], IO[bytes], Style], None]] = {
    "text": write_text,
    "csv": write_csv,
    "xlsx": write_xlsx,
    "jsonl": write_jsonl,
}


def _rows(pages: Iterable[Page], style: Style) -> Iterator[tuple[tuple[str | int, ...], Row]]:
    """Each row of a spreadsheet, after its origin if that is traced. The lines outside tables are table 0."""
    if style.traced:
        yield ORIGIN, ()
    for page in pages:
        blocks = [
            *enumerate((table.rows for table in page.tables), 1),
            *([(0, page.lines)] if page.lines else []),
        ]
        for index, (table, rows) in enumerate(blocks):
            if index and not style.traced:
                yield (), ()
            for number, row in enumerate(rows, 1):
                yield (printable(page.file), page.page, table, number) if style.traced else (), row


def _defused(cell: str) -> str:
    """With an apostrophe in front, if a spreadsheet would otherwise take it for a formula."""
    return (
        f"'{cell}" if cell.lstrip().startswith(tuple("=+-@")) and not _SIGNED_NUMBER.fullmatch(cell) else cell
    )


def _thumbnail(field: Field) -> io.BytesIO:
    assert field.crop is not None
    rows, columns = field.crop.shape
    content = io.BytesIO()
    Image.fromarray(field.crop).resize(
        (max(1, min(columns * CROP_PIXELS // rows, 20 * CROP_PIXELS)), CROP_PIXELS)
    ).save(content, "PNG")
    return content
