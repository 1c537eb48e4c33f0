"""Taking values out of a form file, so that each mistake is reported with its key."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from decimal import Decimal
from difflib import get_close_matches
from typing import Any

from cifre.errors import SettingError

MOST_NAMES_LISTED = 12
LARGEST = 1e15


class Section:
    """One table of the file. `path` is its dotted key."""

    def __init__(self, values: Any, path: str = "", known: Iterable[str] | None = None) -> None:
        if not isinstance(values, dict):
            raise SettingError(f"{path} must be a section such as [{path}], not {values!r}")
        self.values: dict[str, Any] = values
        self.path = path
        for key in values if known is not None else ():
            if key not in (known := list(known or ())):
                raise self.error(key, f"is not a known key: {hint(key, known)}")

    def __contains__(self, key: str) -> bool:
        return key in self.values

    def key(self, key: str) -> str:
        quoted = key if re.fullmatch(r"[\w-]+", key) else f'"{key}"'
        return f"{self.path}.{quoted}" if self.path else quoted

    def error(self, key: str, problem: str) -> SettingError:
        return SettingError(f"{self.key(key)} {problem}")

    def wrong(self, key: str, wanted: str) -> SettingError:
        if key not in self:
            return self.error(key, f"is missing: it must be {wanted}")
        return self.error(key, f"must be {wanted}, not {self.values[key]!r:.80}")

    @contextmanager
    def naming(self, key: str) -> Iterator[None]:
        """Put the key in front of errors that do not know it."""
        try:
            yield
        except SettingError as error:
            raise SettingError(f"{self.key(key)}: {error}") from None

    def sections(self, key: str, known: Iterable[str]) -> dict[str, "Section"]:
        outer = Section(self.values.get(key, {}), self.key(key))
        return {name: Section(values, outer.key(name), known) for name, values in outer.values.items()}

    def text(self, key: str, default: str = "") -> str:
        if not isinstance(value := self.values.get(key, default), str):
            raise self.wrong(key, "text in quotes")
        return value

    def texts(self, key: str) -> list[str]:
        """A list of texts. Whole numbers need no quotes, and a single text no brackets."""
        value = self.values.get(key, [])
        items = [value] if isinstance(value, str) else value
        if not isinstance(items, list) or any(type(item) not in (str, int) for item in items):
            raise self.wrong(key, "a list of texts in quotes")
        return [str(item).strip() for item in items]

    def flag(self, key: str) -> bool:
        if not isinstance(value := self.values.get(key, False), bool):
            raise self.wrong(key, "true or false")
        return value

    def whole(self, key: str, least: int, most: int) -> int:
        value = self.values.get(key)
        if type(value) is not int or not least <= value <= most:
            raise self.wrong(key, f"a whole number from {least} to {most}")
        return value

    def numbers(
        self, key: str, wanted: str, count: int | None = None, limit: float = LARGEST
    ) -> list[Decimal]:
        value = self.values.get(key)
        items: list[Any] = value if isinstance(value, list) else [value]
        are_numbers = all(type(item) in (int, float) and abs(item) <= limit for item in items)
        if not are_numbers or count not in (None, len(items)):
            raise self.wrong(key, wanted)
        return [Decimal(str(item)) for item in items]


def hint(name: str, known: Iterable[str]) -> str:
    """What to write in place of an unknown name."""
    names = list(known)
    if close := get_close_matches(name, names, 1, 0.7):
        return f"did you mean {close[0]!r}?"
    more = " and so on" if len(names) > MOST_NAMES_LISTED else ""
    return f"use {', '.join(names[:MOST_NAMES_LISTED])}{more}"
