"""Checks on what users set, and the plain tables that stand for layers and the like in recipes and files."""

import dataclasses
import math
import numbers
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

from cifre.engine.host import cores
from cifre.engine.routine import MOST_THREADS
from cifre.errors import SettingError

T = TypeVar("T")


def whole(name: str, value: Any, least: int = 1, most: float = math.inf) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or not least <= int(value) <= most:
        span = f"from {least} to {most:,}" if most < math.inf else f"of at least {least}"
        raise SettingError(f"{name} must be a whole number {span}, not {value!r}")
    return int(value)


def real(name: str, value: Any, below: float = math.inf) -> float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or not 0 <= float(value) < below:
        span = f" and below {below:g}" if below < math.inf else ""
        raise SettingError(f"{name} must be a number of at least 0{span}, not {value!r}")
    return float(value)


def pair(name: str, value: Any, least: int = 1, most: int = 4096) -> tuple[int, int]:
    """One number stands for both rows and columns."""
    rows, columns = value if isinstance(value, list | tuple) and len(value) == 2 else (value, value)
    return whole(name, rows, least, most), whole(name, columns, least, most)


def choice(name: str, value: Any, choices: Iterable[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise SettingError(f"{name} must be one of {', '.join(choices)}, not {value!r}")
    return value


def describe(thing: Any, kinds: Mapping[str, type]) -> dict[str, Any]:
    """The table from which `create` makes the same thing again."""
    names = {kind: name for name, kind in kinds.items()}
    if type(thing) not in names:
        raise SettingError(f"a {type(thing).__name__} holds Python code, which a file cannot store")
    return {"type": names[type(thing)], **dataclasses.asdict(thing)}


def create(what: str, table: Any, kinds: Mapping[str, type[T]]) -> T:
    """Make a thing from its name, or from a table of its `type` and its settings."""
    settings = dict(table) if isinstance(table, Mapping) else {"type": table}
    name = choice(f"the type of {what}", settings.pop("type", None), kinds)
    return fill(f"{what} ({name})", kinds[name], settings)


def fill(what: str, kind: type[T], settings: Any) -> T:
    """Make a dataclass from a table of its fields."""
    if not isinstance(settings, Mapping):
        raise SettingError(f"{what} must be a table of settings, not {settings!r}")
    fields = {field.name: field for field in dataclasses.fields(kind)}  # type: ignore[arg-type]
    for key in settings:
        if key not in fields:
            raise SettingError(f"{what} has no setting {key!r}; it takes {', '.join(fields) or 'none'}")
    for name, field in fields.items():
        if name not in settings and field.default is field.default_factory is dataclasses.MISSING:
            raise SettingError(f"{what} needs the setting {name!r}")
    try:
        return kind(**settings)
    except SettingError as error:
        raise SettingError(f"{what}: {error}") from None


def thread_count(threads: int | None) -> int:
    """Small networks gain nothing from more threads than the default's cap."""
    return min(cores(), 8) if threads is None else whole("threads", threads, most=MOST_THREADS)
