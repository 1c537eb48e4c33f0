"""What the reader returns: plain values that round-trip through JSON."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from cifre.reader.marks import Box
from cifre.reader.recogniser import Grey, Status

if TYPE_CHECKING:
    import pandas
    from PIL import Image


@dataclass(frozen=True)
class Field:
    """One number, or one cell of a table."""

    text: str
    """As written, with its leading zeros and its point or comma. Empty unless the status is ok or unsure."""
    status: Status
    confidence: float
    box: Box
    """In pixels of the upright original."""
    alternatives: tuple[tuple[str, float], ...] = ()
    """The runner-up readings with their probabilities, likeliest first."""
    crop: Grey | None = dataclasses.field(default=None, repr=False, compare=False)
    """Exactly what the recogniser was shown. Empty cells, and fields rebuilt from JSON, have none."""

    def shown(self, marks: bool = True) -> str:
        """The text, ending in `?` unless the field is ok or empty."""
        return self.text + "?" if marks and self.status in ("unsure", "other") else self.text

    def to_dict(self) -> dict[str, Any]:
        return {
            "text": self.text,
            "status": self.status,
            "confidence": self.confidence,
            "box": list(self.box),
            "alternatives": [list(pair) for pair in self.alternatives],
        }

    @classmethod
    def from_dict(cls, values: dict[str, Any]) -> Field:
        alternatives = tuple((text, chance) for text, chance in values.get("alternatives", ()))
        return cls(
            values["text"],
            values["status"],
            values["confidence"],
            Box(*values["box"]),
            alternatives,
            values.get("crop"),
        )


Row = tuple[Field, ...]


@dataclass(frozen=True)
class Table:
    """A grid of cells. Every row has a field for every column."""

    rows: tuple[Row, ...]

    def to_dataframe(self, marks: bool = True) -> pandas.DataFrame:
        """The cells as text, so that leading zeros and the marks of doubt survive. Needs pandas."""
        import pandas

        return pandas.DataFrame([[field.shown(marks) for field in row] for row in self.rows])


@dataclass(frozen=True)
class Page:
    file: str
    page: int
    """Counted from 1."""
    size: tuple[int, int]
    """The width and height of the upright original."""
    lines: tuple[Row, ...] = ()
    """What lies outside tables, in reading order."""
    tables: tuple[Table, ...] = ()
    picture: Image.Image | None = dataclasses.field(default=None, repr=False, compare=False)
    """The page as it was read, shrunk if it was large. A page rebuilt from JSON has none."""

    @property
    def fields(self) -> Iterator[Field]:
        for rows in (self.lines, *(table.rows for table in self.tables)):
            for row in rows:
                yield from row

    @property
    def text(self) -> str:
        return self.to_text()

    def to_text(self, marks: bool = True) -> str:
        """The lines with spaces between their numbers, then each table with tabs between its cells."""
        lines = [" ".join(filter(None, (field.shown(marks) for field in line))) for line in self.lines]
        tables = [
            ["\t".join(field.shown(marks) for field in row) for row in table.rows] for table in self.tables
        ]
        return "\n\n".join("\n".join(block) for block in (list(filter(None, lines)), *tables) if block)

    def overlay(self) -> Image.Image:
        """The picture with a box and the reading at each field, and doubts in another colour."""
        from cifre.reader.overlay import draw

        return draw(self)

    def to_dict(self) -> dict[str, Any]:
        def rows(rows: tuple[Row, ...]) -> list[list[dict[str, Any]]]:
            return [[field.to_dict() for field in row] for row in rows]

        return {
            "file": self.file,
            "page": self.page,
            "size": list(self.size),
            "lines": rows(self.lines),
            "tables": [rows(table.rows) for table in self.tables],
        }

    @classmethod
    def from_dict(cls, values: dict[str, Any]) -> Page:
        def rows(rows: list[list[dict[str, Any]]]) -> tuple[Row, ...]:
            return tuple(tuple(map(Field.from_dict, row)) for row in rows)

        tables = tuple(Table(rows(table)) for table in values["tables"])
        return cls(values["file"], values["page"], tuple(values["size"]), rows(values["lines"]), tables)
