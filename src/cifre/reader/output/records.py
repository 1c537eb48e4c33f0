"""Pages as the rows of one spreadsheet: as they lie on the paper, or as the data set of their form."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import chain
from typing import TYPE_CHECKING

from cifre.errors import CifreError
from cifre.extras import require
from cifre.reader.numbers import Notation
from cifre.reader.results import Field, Page, Row, Table, Unit

if TYPE_CHECKING:
    import pandas

Cell = Field | str | int | float | Decimal | None
Record = Sequence[Cell]


@dataclass(frozen=True)
class Style:
    marks: bool = True
    """Whether doubt is marked with `?`."""
    traced: bool = True
    """Whether the output says which file and page each part came from. A form's data set always does."""
    notation: Notation = Notation()  # noqa: RUF009 (it is frozen)
    one_row_per: Unit | None = None
    """In place of the form's own choice."""
    widest: int = 0
    """The cells in the longest row of all the pages, if that is known. Else the first page stands for all."""


def printable(name: str) -> str:
    """A file name with its control characters and undecodable bytes spelt out."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in name)


def records(pages: Iterable[Page], style: Style) -> Iterator[tuple[Page | None, Record]]:
    """Each row with the page that it came from, after a row of headings with none, if there are headings."""
    headings: Sequence[str] | None = None
    for page in pages:
        style = style if style.widest or headings is not None else replace(style, widest=page.widest)
        own, rows = _data_set(page, style) if page.one_row_per else _as_laid_out(page, style)
        if headings is None:
            headings = own
            if headings:
                yield None, _distinct(headings)
        elif own != headings:
            raise CifreError(
                f"{printable(page.file)}, page {page.page} has other columns than the pages before it: "
                "write the pages of each form to a file of their own"
            )
        yield from ((page, row) for row in rows)


def to_dataframe(pages: Iterable[Page], one_row_per: Unit | None = None) -> "pandas.DataFrame":
    """The data set of a form's pages, with the status of each row. Needs pandas.

    Numbers are floats, and codes and dates are text. A doubtful cell is missing, so that it cannot slip
    into a calculation: its row's `reason` has the best guess.
    """
    require("pandas", "a data frame")
    import pandas

    def plain(cell: Cell) -> object:
        if not isinstance(cell, Field):
            return cell
        if cell.status != "ok":
            return None
        return cell.text if cell.value is None else float(cell.value)

    rows = [list(map(plain, row)) for _, row in records(pages, Style(one_row_per=one_row_per))]
    return pandas.DataFrame(rows[1:], columns=rows[0] if rows else None)


def _as_laid_out(page: Page, style: Style) -> tuple[Sequence[str], list[Record]]:
    """The tables, then the lines outside them, which count as table 0."""
    blocks = [
        *enumerate((table.rows for table in page.tables), 1),
        *([(0, page.lines)] if page.lines else []),
    ]
    if not style.traced:
        parted: list[Record] = [row for _, block in blocks for row in ((), *block)]
        return (), parted[1:]
    origin = printable(page.file), page.page
    rows: list[Record] = [
        (*origin, table, number, *row) for table, block in blocks for number, row in enumerate(block, 1)
    ]
    return ("file", "page", "table", "row", *map(str, range(1, style.widest + 1))), rows or [origin]


def _data_set(page: Page, style: Style) -> tuple[Sequence[str], list[Record]]:
    unit = style.one_row_per or page.one_row_per
    is_whole = unit == "page" or not page.tables
    shared = list(page.fields if is_whole else chain(*page.lines))
    parts: list[tuple[Row, Record]] = [((), ())]
    names: list[str] = []
    if not is_whole:
        names, parts = (_by_row if unit == "row" else _by_cell)(page.tables)

    def record(cells: Row, rest: Record) -> Record:
        doubts = [field for field in (*shared, *cells) if field.is_flagged]
        status = "unsure" if doubts else "ok" if any(field.text for field in cells or shared) else "empty"
        return printable(page.file), page.page, status, *shared, *rest, _reasons(doubts)

    headings = ["file", "page", "status", *(field.name for field in shared), *names, "reason"]
    return headings, [record(*part) for part in parts]


def _by_row(tables: Sequence[Table]) -> tuple[list[str], list[tuple[Row, Record]]]:
    columns = list(dict.fromkeys(name for table in tables for name in table.column_names))
    parts: list[tuple[Row, Record]] = []
    for table in tables:
        for name, row in zip(table.row_names, table.rows, strict=True):
            cells = dict(zip(table.column_names, row, strict=True))
            parts.append((row, (*[table.name][: len(tables) > 1], _label(name), *map(cells.get, columns))))
    return [*_places(tables)[:-1], *columns], parts


def _by_cell(tables: Sequence[Table]) -> tuple[list[str], list[tuple[Row, Record]]]:
    parts: list[tuple[Row, Record]] = []
    for table in tables:
        for name, row in zip(table.row_names, table.rows, strict=True):
            for column, cell in zip(table.column_names, row, strict=True):
                place = *[table.name][: len(tables) > 1], _label(name), _label(column)
                parts.append(((cell,), (*place, cell, cell.confidence)))
    return [*_places(tables), "value", "confidence"], parts


def _places(tables: Sequence[Table]) -> list[str]:
    """The headings of the columns that say where a cell stood."""
    rows, columns = {table.rows_are for table in tables}, {table.columns_are for table in tables}
    names = [rows.pop() if len(rows) == 1 else "row", columns.pop() if len(columns) == 1 else "column"]
    return ["table", *names] if len(tables) > 1 else names


def _label(name: str) -> str | int:
    """A year or a day is a number, which sorts."""
    return int(name) if name.isascii() and name.isdigit() and name[0] != "0" and len(name) < 10 else name


def _reasons(doubts: Sequence[Field]) -> str:
    """Cells that are in doubt for one reason are listed together."""
    by_reason: dict[str, list[str]] = {}
    for field in doubts:
        reason = field.reason or ("not a number" if field.status == "other" else "hard to read")
        instead = f" or {field.suggestion}" if field.suggestion else ""
        by_reason.setdefault(reason, []).append(f"{field.name} ({field.shown()}{instead})")
    return " | ".join(f"{', '.join(names)}: {reason}" for reason, names in by_reason.items())


def _distinct(headings: Sequence[str]) -> list[str]:
    """A form may have a field of its own called `page`."""
    counts = [headings[:index].count(name) for index, name in enumerate(headings)]
    return [f"{name} {count + 1}" if count else name for name, count in zip(headings, counts, strict=True)]


def value_of(field: Field, notation: Notation) -> Decimal | None:
    """With the decimals that were written. A form's rules have the last word, and else the locale has."""
    if not field.name:
        return notation.value(field.text)
    if field.value is None:
        return None
    written = Notation(field.text.strip("+-0123456789")[-1:]).value(field.text)
    return written if written == field.value else Decimal(f"{field.value.normalize():f}")
