"""How a page was read: the reader's options as plain values, and the name of its model."""

import hashlib
from dataclasses import astuple, dataclass
from functools import cache, lru_cache
from pathlib import Path

from cifre.errors import SettingError
from cifre.files import StrPath
from cifre.reader.forms.form import Form
from cifre.reader.output.records import printable
from cifre.reader.pipeline import Layout, Reader
from cifre.reader.recognition.recogniser import Recogniser
from cifre.reader.recognition.shipped import LINE_MODEL
from cifre.reader.workspace.database import Connection, one

Rosters = tuple[tuple[str, bytes], ...]
"""The name and content of each file of allowed values that a form names."""

_COLUMNS = "layout, pattern, min_confidence, locale, form, reference"


@dataclass(frozen=True)
class Options:
    """All of a `Reader` but its model. No value here names a file."""

    layout: Layout = "auto"
    pattern: str | None = None
    min_confidence: float | None = None
    locale: str | None = None
    form: str | None = None
    """The form's TOML."""
    reference: bytes | None = None
    """The form's reference picture."""

    @classmethod
    def of(cls, reader: Reader) -> "Options":
        form = (reader.form.text, reader.form.reference) if reader.form else (None, None)
        return cls(reader.layout, reader.pattern, reader.min_confidence, reader.locale, *form)

    @classmethod
    def of_page(cls, db: Connection, page: int) -> "Options":
        query = f"SELECT {_COLUMNS} FROM options WHERE id = (SELECT options FROM pages WHERE id = ?)"
        return cls(*one(db, f"page {page}", query, page))

    def keep(self, db: Connection) -> int:
        """The id under which they are stored, once for all the pages that share them."""
        values = astuple(self)
        marks = ", ".join("?" * len(values))
        row = db.execute(f"SELECT id FROM options WHERE ({_COLUMNS}) IS ({marks})", values).fetchone()
        return (
            row or db.execute(f"INSERT INTO options VALUES (NULL, {marks}) RETURNING id", values).fetchone()
        )[0]

    def reader(self, recogniser: Recogniser | None = None, rosters: Rosters = ()) -> Reader:
        """The latest few are kept, because getting a form ready takes longer than reading a page."""
        return _reader(self, recogniser, rosters)  # type: ignore[arg-type]  # hashed by identity


@lru_cache(maxsize=8)
def _reader(options: Options, recogniser: Recogniser | None, rosters: Rosters) -> Reader:
    if (options.reference or rosters) and options.form is None:
        raise SettingError("a reference picture or a roster needs its form")
    return Reader(
        recogniser,
        layout=options.layout,
        pattern=options.pattern,
        min_confidence=options.min_confidence,
        form=None if options.form is None else Form.parse(options.form, options.reference, dict(rosters)),
        locale=options.locale,
    )


def model_name(model: StrPath | None) -> str:
    """The file's name and the start of its SHA-256, as in `lines.safetensors@1f0c9a2e`."""
    path = Path(model or LINE_MODEL)
    return _model_name(path.absolute(), path.stat().st_mtime_ns)


@cache
def _model_name(path: Path, modified: int) -> str:
    return f"{printable(path.name)}@{hashlib.sha256(path.read_bytes()).hexdigest()[:8]}"
