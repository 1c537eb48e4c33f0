"""The fields and tables of a form, spelt out as the cells, rules and sums of one page."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice, product
from typing import Any

from cifre.errors import SettingError
from cifre.reader.forms.equations import ANY, Equation, Span, positions
from cifre.reader.forms.keys import hint
from cifre.reader.forms.rules import Rule
from cifre.reader.forms.sums import Sum
from cifre.reader.ink.marks import Box
from cifre.reader.results import Field, Page, Table

SKIP = "skip"
"""The name of a row or column that is not read."""
SHARED_WITH_TOTALS = ("decimals", "implied_point")
"""A total is larger than its parts, so the rest of their rule does not bind it."""


@dataclass(frozen=True)
class FormField:
    name: str
    key: str
    """Its section in the form file."""
    box: Box
    rule: Rule
    boxes: int = 1
    """Above 1 for a strip of one-digit boxes."""


@dataclass(frozen=True)
class FormTable:
    name: str
    key: str
    rows: tuple[str, ...]
    """From the top, with `SKIP`, and with `ANY` once at most."""
    columns: tuple[str, ...]
    box: Box | None = None
    row_edges: tuple[int, ...] = ()
    column_edges: tuple[int, ...] = ()
    settings: Mapping[str, Any] = field(default_factory=dict)
    """Of the rule for all its cells."""
    row_settings: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    column_settings: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    equations: tuple[Equation, ...] = ()
    rows_are: str = "row"
    columns_are: str = "column"

    def takes(self, rows: int) -> bool:
        return rows >= len(self.rows) if ANY in self.rows else rows == len(self.rows)

    def stretched(self, rows: int) -> "FormTable":
        """With `ANY` repeated until there are so many rows."""
        counts = (rows - len(self.rows) + 1 if name == ANY else 1 for name in self.rows)
        return replace(
            self, rows=tuple(n for n, count in zip(self.rows, counts, strict=True) for _ in range(count))
        )

    @property
    def cells(self) -> list[tuple[int, int]]:
        """The row and the column of each cell that is read, in reading order."""
        rows, columns = ([i for i, n in enumerate(names) if n != SKIP] for names in (self.rows, self.columns))
        return [(row, column) for row in rows for column in columns]

    @property
    def read_rows(self) -> list[str]:
        return [name for name in self.rows if name != SKIP]

    @property
    def read_columns(self) -> list[str]:
        return [name for name in self.columns if name != SKIP]

    @property
    def row_names(self) -> list[str]:
        """Rows with no name of their own are numbered."""
        return [str(n) if name == ANY else name for n, name in enumerate(self.read_rows, 1)]

    def cell_names(self) -> list[str]:
        rows, columns = self.row_names, self.read_columns
        if len(rows) == 1 and ANY not in self.rows:
            return columns
        if len(columns) == 1:
            return [f"{columns[0]} {row}" if row.isdigit() else row for row in rows]
        return [f"{row} {column}" for row in rows for column in columns]

    def filled(self, fields: Sequence[Field]) -> Table:
        width = len(self.read_columns)
        rows = tuple(tuple(fields[start : start + width]) for start in range(0, len(fields), width))
        names = tuple(self.row_names), tuple(self.read_columns)
        return Table(rows, self.name, *names, self.rows_are, self.columns_are)


class Blueprint:
    """Names, rules and sums, for the fields and then each table's cells: the order of `Page.fields`."""

    def __init__(
        self, fields: Sequence[FormField], tables: Sequence[FormTable], equations: Sequence[Equation]
    ) -> None:
        self.fields, self.tables = fields, tables
        self.names = _unique_names(fields, tables)
        self.rules = [spec.rule for spec in fields]
        self.sums: list[Sum] = []
        for table in tables:
            try:
                self._add(table)
            except SettingError as error:
                raise SettingError(f"{table.key}.sums: {error}") from None
        try:
            self.sums += [_sum(equation, self.names, range(len(self.names))) for equation in equations]
        except SettingError as error:
            raise SettingError(f"sums: {error}") from None
        summed = {cell for rule in self.sums for cell in rule.cells}
        # Equal rules become one object, which works out its expression once.
        rules = [replace(rule, is_summed=cell in summed) for cell, rule in enumerate(self.rules)]
        shared = {rule: rule for rule in rules}
        self.rules = [shared[rule] for rule in rules]

    def filled(self, page: Page, fields: Sequence[Field]) -> Page:
        """The page with these fields, named and laid out as the form has them."""
        supply = (replace(field, name=name) for field, name in zip(fields, self.names, strict=True))
        lines = tuple((next(supply),) for _ in self.fields)
        tables = tuple(table.filled(list(islice(supply, len(table.cells)))) for table in self.tables)
        return replace(page, lines=lines, tables=tables)

    def _add(self, table: FormTable) -> None:
        rows, columns, start = table.read_rows, table.read_columns, len(self.rules)
        by_row = [range(start + y * len(columns), start + (y + 1) * len(columns)) for y in range(len(rows))]
        by_column = list(zip(*by_row, strict=True))
        total_rows, total_columns = set(), set()
        for equation in table.equations:
            if not equation.unknown(columns) and (equation.unknown(rows) or equation.total in columns):
                total_columns.add(equation.total)
                for y in _lines(equation.only, rows):
                    self.sums.append(
                        _sum(equation, columns, by_row[y], f" in {table.rows_are} {table.row_names[y]}")
                    )
            elif not equation.unknown(rows):
                total_rows.add(equation.total)
                for x in _lines(equation.only, columns):
                    where = f" in {table.columns_are} {columns[x]}" if len(columns) > 1 else ""
                    self.sums.append(_sum(equation, rows, by_column[x], where))
            elif not equation.unknown(self.names):
                self.sums.append(_sum(equation, self.names, range(len(self.names))))
            else:
                kind, names = min(
                    ("column", columns), ("row", rows), key=lambda pair: len(equation.unknown(pair[1]))
                )
                name = equation.unknown(names)[0]
                raise SettingError(
                    f"in {equation.text!r}, no {kind} that is read is named {name!r}: {hint(name, names)}"
                )

        for row, column in product(rows, columns):
            layers = (
                (table.settings, row in total_rows or column in total_columns),
                (table.column_settings.get(column, {}), row in total_rows),
                (table.row_settings.get(row, {}), column in total_columns),
            )
            settings = {
                key: value
                for own, is_for_parts in layers
                for key, value in own.items()
                if key in SHARED_WITH_TOTALS or not is_for_parts
            }
            self.rules.append(Rule(**settings))


def _unique_names(fields: Sequence[FormField], tables: Sequence[FormTable]) -> list[str]:
    """Where cells would share a name with something else, their table's name goes in front."""
    names, own = [spec.name for spec in fields], [table.cell_names() for table in tables]
    counts = Counter(name for group in (names, *own) for name in group)
    for table, cells in zip(tables, own, strict=True):
        names += [f"{table.name} {name}" for name in cells] if any(counts[n] > 1 for n in cells) else cells
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise SettingError(f"tables: two cells would be called {twice[0]!r}: rename a row or a column")
    return names


def _lines(spans: Sequence[Span], names: Sequence[str]) -> Sequence[int]:
    return [index for span in spans for index in positions(span, names)] if spans else range(len(names))


def _sum(equation: Equation, names: Sequence[str], cells: Sequence[int], where: str = "") -> Sum:
    parts = tuple((cells[index], sign) for span, sign in equation.parts for index in positions(span, names))
    is_fixed = equation.total not in names and equation.constant is not None
    total = equation.constant if is_fixed else cells[positions((equation.total,), names)[0]]
    assert total is not None
    if not is_fixed and total in dict(parts):
        raise SettingError(f"in {equation.text!r}, {equation.total} is among its own parts")
    return Sum(equation.text + where, total, parts, equation.is_mean)
