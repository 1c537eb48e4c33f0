"""XLSX: one sheet of readings, and one that shows the picture of every cell to check."""

import io
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from decimal import Decimal
from functools import cache
from tempfile import TemporaryDirectory
from typing import IO, Any

from PIL import Image

from cifre.errors import CifreError
from cifre.reader.numbers import places
from cifre.reader.output.records import Cell, Style, printable, records, value_of
from cifre.reader.recognition.recogniser import Grey
from cifre.reader.results import Field, Page

MOST_ROWS, MOST_COLUMNS = 1_048_576, 16_384
AMBER, GREY = "#ffd966", "#d9d9d9"
CROP_PIXELS = 40  # the height at which a crop is shown beside its reading
CROP_WIDTH = 260  # and the width that it is kept within
CHECKS_A_SHEET = 2_000  # spreadsheets crawl with more pictures than this on a sheet
WIDEST_COLUMN = 60  # characters
CHECK_COLUMNS = {"cell": 9, "picture": 38, "reading": 12, "or else": 22, "name": 16, "page": 30, "reason": 70}


def write_xlsx(pages: Iterable[Page], file: IO[bytes], style: Style) -> None:
    with _workbook(file) as book:
        writer = _Writer(book, style)
        for y, (page, row) in enumerate(records(pages, style)):
            if y == MOST_ROWS or len(row) > MOST_COLUMNS:
                raise CifreError(
                    f"XLSX holds {MOST_ROWS:,} rows of {MOST_COLUMNS:,} cells at most: write CSV"
                )
            for x, cell in enumerate(row):
                writer.write(y, x, cell, page)
        for x, width in writer.widths.items():
            writer.sheet.set_column(x, x, min(width + 2, WIDEST_COLUMN))


@contextmanager
def _workbook(file: IO[bytes]) -> Iterator[Any]:
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    packed = io.BytesIO()  # XlsxWriter cannot close a file cleanly when the disk fills
    try:
        with (
            TemporaryDirectory(ignore_cleanup_errors=True) as parts,
            Workbook(packed, {"constant_memory": True, "tmpdir": parts}) as book,
        ):
            yield book
    except FileCreateError as error:
        raise error.args[0] from None
    file.write(packed.getbuffer())


class _Writer:
    def __init__(self, book: Any, style: Style) -> None:
        self.book, self.style = book, style
        self.format = cache(lambda **settings: book.add_format(settings))
        self.sheet = book.add_worksheet("Numbers")
        self.widths: dict[int, int] = {}
        self.checked = 0
        self._listed: tuple[Page | None, set[str]] = None, set()
        """The names listed for the page at hand: a form's fields recur in each of its rows."""

    def write(self, y: int, x: int, cell: Cell, page: Page | None) -> None:
        """Text is always written as text, so none of it can become a formula or a link."""
        looks: dict[str, Any] = {}
        if page is None:
            looks = {"bold": True, "align": "left" if cell in ("file", "status", "reason") else "right"}
            self.sheet.freeze_panes(1, 0)
        elif isinstance(cell, Field):
            field, value = cell, value_of(cell, self.style.notation)
            if field.is_flagged:
                looks["bg_color"] = _fill(field)
                self._list(y, x, field, page)
            mark = field.shown(self.style.marks).removeprefix(field.text)
            if value is not None and mark:
                cell = self.style.notation.spelt(value) + mark if field.name else field.shown()
            else:
                cell = field.text + mark if value is None else value
            if value is not None or mark:  # text that only looks like a number keeps to the left
                looks["align"] = "right"
        if isinstance(cell, str):
            if cell or "bg_color" in looks:
                self.sheet.write_string(y, x, cell, self.format(num_format="@", **looks))
        elif isinstance(cell, Decimal):
            digits = f"0.{'0' * places(cell)}".rstrip(".")
            self.sheet.write_number(y, x, cell, self.format(num_format=digits, **looks))
        elif cell is not None:
            self.sheet.write_number(y, x, cell, self.format(align="right", indent=1))
        self.widths[x] = max(self.widths.get(x, 5), len(str(cell)))

    def _list(self, y: int, x: int, field: Field, page: Page) -> None:
        from xlsxwriter.utility import xl_rowcol_to_cell

        if self._listed[0] is not page:
            self._listed = page, set()
        if field.name and field.name in self._listed[1]:
            return
        self._listed[1].add(field.name)
        number, row = divmod(self.checked, CHECKS_A_SHEET)
        self.checked += 1
        if row == 0:
            self.checks = self.book.add_worksheet(f"To check {number + 1}" if number else "To check")
            self.checks.freeze_panes(1, 0)
            for column, (heading, width) in enumerate(CHECK_COLUMNS.items()):
                self.checks.set_column(column, column, width)
                self.checks.write_string(0, column, heading, self.format(bold=True))
        row, cell = row + 1, xl_rowcol_to_cell(y, x)
        others = dict.fromkeys(filter(None, (field.suggestion, *(text for text, _ in field.alternatives))))
        self.checks.set_row_pixels(row, CROP_PIXELS + 4)
        link = self.format(valign="vcenter", underline=1, font_color="blue")
        self.checks.write_url(row, 0, f"internal:Numbers!{cell}", link, cell)
        if field.crop is not None:
            self.checks.insert_image(
                row, 1, f"{cell}.png", {"image_data": _thumbnail(field.crop), "y_offset": 2}
            )
        self.checks.write_string(row, 2, field.shown(), self.format(valign="vcenter", bg_color=_fill(field)))
        notes = "  ".join(list(others)[:3]), field.name, f"{printable(page.file)}, {page.page}", field.reason
        for column, note in enumerate(notes, 3):
            self.checks.write_string(row, column, note, self.format(valign="vcenter", text_wrap=True))


def _fill(field: Field) -> str:
    return GREY if field.status == "other" else AMBER


def _thumbnail(crop: Grey) -> io.BytesIO:
    scale = min(CROP_PIXELS / crop.shape[0], CROP_WIDTH / crop.shape[1])
    width, height = (max(1, round(side * scale)) for side in crop.shape[::-1])
    Image.fromarray(crop).resize((width, height)).save(content := io.BytesIO(), "PNG")
    return content
