"""What the reader returns: plain values that round-trip through JSON."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import islice
from typing import TYPE_CHECKING, Any, Literal

from cifre.extras import require
from cifre.reader.ink.marks import Box
from cifre.reader.numbers import Notation
from cifre.reader.recognition.recogniser import Grey, Status

if TYPE_CHECKING:
    import pandas
    from PIL import Image

Unit = Literal["page", "row", "cell"]
"""What one row of a form's data set stands for."""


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
    value: Decimal | None = None
    """None for dates, for codes such as 007, and for 1.250 when no locale or rule settles it."""
    name: str = ""
    """What its form calls it. No two fields of a page share a name."""
    reason: str = ""
    """The rule, sum or column that casts doubt on it."""
    suggestion: str = ""
    """Another reading, which would lift that doubt."""
    corners: Sequence[Sequence[int]] = dataclasses.field(default=(), repr=False, compare=False)
    """On a tilted page, what `box` bounds: x and y, clockwise from the writing's top left."""

    @property
    def is_doubtful(self) -> bool:
        return self.status in ("unsure", "other")

    @property
    def is_flagged(self) -> bool:
        """Whether it is doubtful, or was checked by a person and still breaks a rule or a sum."""
        return self.is_doubtful or bool(self.reason)

    def shown(self, marks: bool = True) -> str:
        """The text, ending in `?` unless the field is ok or empty."""
        return self.text + "?" if marks and self.is_doubtful else self.text

    def doubted(self, reason: str, suggestion: str = "") -> Field:
        """Unsure for this reason too. Words and marks stay `other`."""
        return replace(
            self.flagged(reason),
            status="other" if self.status == "other" else "unsure",
            suggestion=suggestion or self.suggestion,
        )

    def flagged(self, reason: str) -> Field:
        return replace(self, reason="; ".join(filter(None, (self.reason, reason))))

    def corrected(self, text: str) -> Field:
        """As a person typed or confirmed it."""
        value = self.value if text == self.text else Notation().value(text)
        status: Status = "ok" if text else "empty"
        return replace(self, text=text, status=status, confidence=1.0, value=value, reason="", suggestion="")

    def to_dict(self) -> dict[str, Any]:
        notes = {key: getattr(self, key) for key in ("name", "reason", "suggestion", "corners")}
        is_whole = self.value is not None and self.value == self.value.to_integral()
        return {
            "text": self.text,
            "status": self.status,
            "confidence": self.confidence,
            "box": list(self.box),
            "alternatives": [list(pair) for pair in self.alternatives],
            "value": None if self.value is None else (int if is_whole else float)(self.value),
            **{key: note for key, note in notes.items() if note},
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
            None if values.get("value") is None else Decimal(str(values["value"])),
            corners=values.get("corners", ()),
            **{key: values.get(key, "") for key in ("name", "reason", "suggestion")},
        )


Row = tuple[Field, ...]


@dataclass(frozen=True)
class Table:
    """A grid of cells. Every row has a field for every column. Only a form gives names."""

    rows: tuple[Row, ...]
    name: str = ""
    row_names: tuple[str, ...] = ()
    column_names: tuple[str, ...] = ()
    rows_are: str = "row"
    """What the rows' names are, such as `month`."""
    columns_are: str = "column"

    def to_dataframe(self, marks: bool = True) -> pandas.DataFrame:
        """The cells as text, so that leading zeros and the marks of doubt survive. Needs pandas."""
        require("pandas", "a data frame")
        import pandas

        cells = [[field.shown(marks) for field in row] for row in self.rows]
        return pandas.DataFrame(cells, list(self.row_names) or None, list(self.column_names) or None)

    def headings(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "rows": list(self.row_names),
            "columns": list(self.column_names),
            "rows_are": self.rows_are,
            "columns_are": self.columns_are,
        }

    def headed(self, headings: dict[str, Any]) -> Table:
        names = tuple(headings["rows"]), tuple(headings["columns"])
        return Table(self.rows, headings["name"], *names, headings["rows_are"], headings["columns_are"])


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
    one_row_per: Unit | None = None
    """How its form asks for the data set. None if it was read with no form."""
    turns: int = 0
    """The quarter turns anticlockwise that set the writing upright. Boxes are not turned."""

    @property
    def fields(self) -> Iterator[Field]:
        for rows in (self.lines, *(table.rows for table in self.tables)):
            for row in rows:
                yield from row

    @property
    def widest(self) -> int:
        """The fields in its longest line or row."""
        return max(map(len, (*self.lines, *(row for table in self.tables for row in table.rows))), default=0)

    def __getitem__(self, name: str) -> Field:
        """The field or cell that the form calls so."""
        return {field.name: field for field in self.fields if field.name}[name]

    __iter__ = None  # or Python would iterate by calling `page[0]`

    def with_fields(self, fields: Iterable[Field]) -> Page:
        """With other fields in the places of its own, in the order of `fields`."""
        supply = iter(fields)

        def refilled(rows: tuple[Row, ...]) -> tuple[Row, ...]:
            return tuple(tuple(islice(supply, len(row))) for row in rows)

        lines = refilled(self.lines)
        return replace(
            self, lines=lines, tables=tuple(replace(t, rows=refilled(t.rows)) for t in self.tables)
        )

    @property
    def text(self) -> str:
        return self.to_text()

    def to_text(self, marks: bool = True) -> str:
        """The lines with spaces between their numbers, then each table with tabs between its cells."""

        def shown(field: Field) -> str:
            return f"{field.name}: {field.shown(marks)}".rstrip() if field.name else field.shown(marks)

        def grid(table: Table) -> list[list[str]]:
            rows = [[field.shown(marks) for field in row] for row in table.rows]
            named = ([name, *row] for name, row in zip(table.row_names, rows, strict=False))
            return [[table.name, *table.column_names], *named] if table.name else rows

        lines = [" ".join(filter(None, map(shown, line))) for line in self.lines]
        tables = [list(map("\t".join, grid(table))) for table in self.tables]
        return "\n\n".join("\n".join(block) for block in (list(filter(None, lines)), *tables) if block)

    def overlay(self) -> Image.Image:
        """The picture with a box and the reading at each field, and doubts in another colour."""
        from cifre.reader.output.overlay import draw

        return draw(self)

    def to_dict(self) -> dict[str, Any]:
        def rows(rows: tuple[Row, ...]) -> list[list[dict[str, Any]]]:
            return [[field.to_dict() for field in row] for row in rows]

        form = {"one_row_per": self.one_row_per, "headings": [table.headings() for table in self.tables]}
        return {
            "file": self.file,
            "page": self.page,
            "size": list(self.size),
            "turns": self.turns,
            "lines": rows(self.lines),
            "tables": [rows(table.rows) for table in self.tables],
            **(form if self.one_row_per else {}),
        }

    @classmethod
    def from_dict(cls, values: dict[str, Any]) -> Page:
        def rows(rows: list[list[dict[str, Any]]]) -> tuple[Row, ...]:
            return tuple(tuple(map(Field.from_dict, row)) for row in rows)

        tables = tuple(Table(rows(table)) for table in values["tables"])
        if "headings" in values:
            tables = tuple(map(Table.headed, tables, values["headings"]))
        origin = values["file"], values["page"], tuple(values["size"])
        return cls(
            *origin, rows(values["lines"]), tables, None, values.get("one_row_per"), values.get("turns", 0)
        )
