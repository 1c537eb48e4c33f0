"""Lists of allowed values that a form keeps in a file of their own, such as a class's ID numbers."""

import csv
from collections.abc import Callable
from itertools import zip_longest

from cifre.errors import SettingError
from cifre.reader.forms.keys import Section
from cifre.reader.forms.rules import is_code

_KEYS = ("file", "column")


def inline_rosters(section: Section, content_of: Callable[[str], bytes]) -> bool:
    """Replace each file named by `allowed` with its values. Returns whether there was any."""
    found = False
    for key, value in section.values.items():
        if key == "allowed" and isinstance(value, str | dict):
            named = Section({"file": value} if isinstance(value, str) else value, section.key(key), _KEYS)
            file, column = named.text("file"), named.text("column")
            with section.naming(key):
                section.values[key] = _values(file, content_of(file), column)
            found = True
        elif isinstance(value, dict):
            found |= inline_rosters(Section(value, section.key(key)), content_of)
    return found


def _values(name: str, content: bytes, heading: str) -> list[str]:
    """The column with this heading, or else the only column of numbers."""
    text = content.decode("utf-8-sig", errors="replace")  # only the digits matter, not the names
    try:
        rows = list(
            csv.reader(text.splitlines(), delimiter=max("\t;,", key=text.count), skipinitialspace=True)
        )
    except csv.Error as error:
        raise SettingError(f"{name} is not a CSV file: {error}") from None
    columns = [[c.strip() for c in cells if c.strip()] for cells in zip_longest(*rows, fillvalue="")]
    columns = [cells for cells in columns if any(map(is_code, cells)) and (not heading or heading in cells)]
    if not columns:
        wanted = f"column of numbers headed {heading!r}" if heading else "column of numbers"
        raise SettingError(f"{name} has no {wanted}: save it as CSV UTF-8, with one value a row")
    if len(columns) > 1:
        raise SettingError(
            f"{name} has {len(columns)} columns of numbers: choose one by its heading, "
            f'as in {{ file = "{name}", column = "ID" }}'
        )
    cells = columns[0]
    return cells[next(index for index, cell in enumerate(cells) if is_code(cell)) :]
