"""How a page was read: the reader's options as plain values, and the name of its model."""

import hashlib
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from cifre.errors import SettingError
from cifre.files import StrPath
from cifre.reader.choice import DEFAULT_MODEL
from cifre.reader.forms.form import Form
from cifre.reader.pipeline import Layout, Reader
from cifre.reader.recogniser import Recogniser
from cifre.reader.writers import printable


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

    def reader(self, recogniser: Recogniser | None = None) -> Reader:
        if self.reference and self.form is None:
            raise SettingError("a reference picture needs its form")
        return Reader(
            recogniser,
            layout=self.layout,
            pattern=self.pattern,
            min_confidence=self.min_confidence,
            form=None if self.form is None else Form.parse(self.form, self.reference),
            locale=self.locale,
        )


def model_name(model: StrPath | None) -> str:
    """The file's name and the start of its SHA-256, as in `lines.safetensors@1f0c9a2e`."""
    path = Path(model or DEFAULT_MODEL)
    return _model_name(path.absolute(), path.stat().st_mtime_ns)


@cache
def _model_name(path: Path, modified: int) -> str:
    return f"{printable(path.name)}@{hashlib.sha256(path.read_bytes()).hexdigest()[:8]}"
