"""An outline is a page's JSON with a cell's id in place of each field. Reshaping changes only this."""

from collections.abc import Callable, Iterator
from typing import Any, Literal

from cifre.errors import SettingError

Outline = dict[str, Any]
Rows = list[list[int]]
Part = Literal["number", "row", "column", "block"]
"""A line of numbers counts as a row. A block is a whole table, or all the lines outside tables."""


def cell_ids(outline: Outline) -> Iterator[int]:
    """In reading order, which is that of `Page.fields`."""
    return (cell for cell, _ in places(outline))


def places(outline: Outline) -> Iterator[tuple[int, tuple[int, int, int]]]:
    """Each cell with its table, row and column, counted from 1. The lines are table 0."""
    for table, rows in enumerate(_blocks(outline)):
        for y, row in enumerate(rows, 1):
            for x, cell in enumerate(row, 1):
                yield cell, (table, y, x)


def filled(outline: Outline, fill: Callable[[Any], Any]) -> dict[str, Any]:
    """A copy with `fill` applied to each cell in reading order."""
    lines, *tables = ([list(map(fill, row)) for row in rows] for rows in _blocks(outline))
    return {**outline, "lines": lines, "tables": tables}


def insert(outline: Outline, part: Part, beside: int, after: bool, new_cell: Callable[[], int]) -> None:
    rows, y, x = _find(outline, part, beside)
    if part == "block":
        raise SettingError("add a number, a row or a column")
    if part == "row":
        width = 1 if rows is outline["lines"] else len(rows[y])
        rows.insert(y + after, [new_cell() for _ in range(width)])
    else:
        for row in rows if part == "column" else [rows[y]]:
            row.insert(x + after, new_cell())


def remove(outline: Outline, part: Part, cell: int) -> None:
    rows, y, x = _find(outline, part, cell)
    if part == "block":
        rows.clear()
    elif part == "row":
        del rows[y]
    else:
        for row in rows if part == "column" else [rows[y]]:
            del row[x]
    rows[:] = filter(None, rows)
    outline["tables"] = list(filter(None, outline["tables"]))


def _blocks(outline: Outline) -> list[Rows]:
    return [outline["lines"], *outline["tables"]]


def _find(outline: Outline, part: Part, cell: int) -> tuple[Rows, int, int]:
    rows, y = next((rows, y) for rows in _blocks(outline) for y, row in enumerate(rows) if cell in row)
    if part == "column" and rows is outline["lines"]:
        raise SettingError("only a table has columns")
    if part == "number" and rows is not outline["lines"]:
        raise SettingError("a table changes by whole rows or columns")
    return rows, y, rows[y].index(cell)
