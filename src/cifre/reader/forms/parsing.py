"""From the sections of a form file to its fields and tables."""

import re
from collections import Counter
from itertools import pairwise
from typing import Any

from cifre.reader.forms import rules
from cifre.reader.forms.blueprint import SKIP, FormField, FormTable
from cifre.reader.forms.equations import ANY, Equation, positions, span_of
from cifre.reader.forms.keys import Section, hint
from cifre.reader.ink.marks import Box
from cifre.reader.layout.plan import MAX_FIELDS

FORM_KEYS = ("version", "picture", "one_row_per", "sums", "fields", "tables")
FIELD_KEYS = ("box", "boxes", *rules.KEYS)
TABLE_KEYS = (
    *("box", "rows", "columns", "row_edges", "column_edges", "rows_are", "columns_are", "rules", "sums"),
    *rules.KEYS,
)
MOST_BOXES = 40
SMALLEST_BOX = 4  # pixels a side


def field_in(name: str, section: Section) -> FormField:
    boxes = section.whole("boxes", 1, MOST_BOXES) if "boxes" in section else 1
    return FormField(name, section.path, box_in(section), rules.Rule(**rules.settings_in(section)), boxes)


def table_in(name: str, section: Section, has_picture: bool) -> FormTable:
    columns = _names(section, "columns")
    rows = _names(section, "rows") if has_picture or "rows" in section else [ANY]
    if ANY in columns or (has_picture and ANY in rows):
        key = "columns" if ANY in columns else "rows"
        raise section.error(key, f'cannot hold "{ANY}", which is for the rows of a form with no picture')
    if len(rows) * len(columns) > MAX_FIELDS:
        raise section.error("rows", f"and columns make more than the limit of {MAX_FIELDS} cells")
    for key in ("box", "row_edges", "column_edges"):
        if key in section and not has_picture:
            raise section.error(
                key, 'needs a picture to refer to: put picture = "..." at the top of the file'
            )

    is_counted = isinstance(section.values.get("rows"), int)
    row_settings, column_settings = _rules(section, [] if is_counted else rows, columns)
    rows, columns = (
        [SKIP if settings.get(name, {}).pop("skip", False) else name for name in names]
        for names, settings in ((rows, row_settings), (columns, column_settings))
    )
    for key, names in (("rows", rows), ("columns", columns)):
        if set(names) == {SKIP}:
            raise section.error(key, "are all skipped")
    box = box_in(section) if has_picture else None
    return FormTable(
        name,
        section.path,
        tuple(rows),
        tuple(columns),
        box,
        _edges(section, "row_edges", len(rows), box.top, box.bottom) if box else (),
        _edges(section, "column_edges", len(columns), box.left, box.right) if box else (),
        rules.settings_in(section),
        row_settings,
        column_settings,
        equations_in(section),
        section.text("rows_are", "row"),
        section.text("columns_are", "column"),
    )


def equations_in(section: Section) -> tuple[Equation, ...]:
    texts = section.texts("sums")
    with section.naming("sums"):
        return tuple(map(Equation.parse, texts))


def box_in(section: Section) -> Box:
    wanted = "[left, top, right, bottom] in pixels of the picture"
    box = Box(*map(round, section.numbers("box", wanted, 4)))
    if min(box.left, box.top) < 0 or min(box.width, box.height) < SMALLEST_BOX:
        raise section.wrong("box", wanted)
    return box


def _names(section: Section, key: str) -> list[str]:
    """A count gives names from 1, and "q1 .. q6" gives six."""
    if isinstance(section.values.get(key), int):
        return [str(number + 1) for number in range(section.whole(key, 1, MAX_FIELDS))]
    names = []
    for item in section.texts(key):
        ends = [re.fullmatch(r"(.*?)([0-9]{1,9})", end) for end in span_of(item)]
        if len(ends) == 1:
            names.append(item or SKIP)
            continue
        first, last = ends[0], ends[-1]
        if not (first and last and first[1] == last[1] and 0 < int(last[2]) - int(first[2]) < MAX_FIELDS):
            raise section.error(key, f'holds {item!r}, but a run must count upwards, as "q1 .. q6" does')
        names += [f"{first[1]}{n:0{len(first[2])}}" for n in range(int(first[2]), int(last[2]) + 1)]
    if not names:
        raise section.wrong(key, 'a number, or a list of names such as ["skip", "q1 .. q6", "total"]')
    if twice := [name for name, count in Counter(names).items() if count > 1 and name != SKIP]:
        raise section.error(key, f"holds {twice[0]!r} twice")
    return names


def _rules(table: Section, rows: list[str], columns: list[str]) -> list[dict[str, dict[str, Any]]]:
    """The settings of each row and of each column that the table's `rules` name."""
    section = Section(table.values.get("rules", {}), table.key("rules"))
    found: list[dict[str, dict[str, Any]]] = [{}, {}]
    for key, values in section.values.items():
        if values != SKIP and not isinstance(values, dict):
            raise section.wrong(key, '"skip", or rules such as { range = [0, 20] }')
        own = Section({"skip": True} if values == SKIP else values, section.key(key), rules.KEYS)
        settings = rules.settings_in(own) | ({"skip": True} if own.flag("skip") else {})
        span = span_of(key)
        if not any(set(span) <= set(names) for names in (rows, columns)):
            unknown = next((name for name in span if name not in rows + columns), key)
            raise section.error(key, f"names no row or column: {hint(unknown, columns + rows)}")
        for names, by_name in zip((rows, columns), found, strict=True):
            with section.naming(key):
                for index in positions(span, names) if set(span) <= set(names) else ():
                    by_name[names[index]] = by_name.get(names[index], {}) | settings
    return found


def _edges(section: Section, key: str, count: int, start: int, end: int) -> tuple[int, ...]:
    """Where the rows or the columns part, with the box's sides. Nothing if the picture is to show that."""
    if key not in section:
        return ()
    wanted = f"{count - 1} rising numbers between {start} and {end}, one for each line inside the box"
    edges = start, *map(round, section.numbers(key, wanted, count - 1)), end
    if any(after - before < SMALLEST_BOX for before, after in pairwise(edges)):
        raise section.wrong(key, wanted)
    return edges
