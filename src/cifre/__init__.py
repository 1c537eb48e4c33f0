"""Read handwritten numbers offline, and train the small networks that do it."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from cifre.errors import CifreError, MisfitError, ModelError, PictureError, SettingError

if TYPE_CHECKING:
    from cifre.reader.adaptation import adapt
    from cifre.reader.adaptation.scoring import evaluate
    from cifre.reader.forms.form import Form
    from cifre.reader.output.records import to_dataframe
    from cifre.reader.pipeline import Reader, read
    from cifre.reader.recognition.shipped import DIGIT_MODEL
    from cifre.reader.results import Field, Page, Table

__all__ = [
    "DIGIT_MODEL",
    "CifreError",
    "Field",
    "Form",
    "MisfitError",
    "ModelError",
    "Page",
    "PictureError",
    "Reader",
    "SettingError",
    "Table",
    "adapt",
    "evaluate",
    "read",
    "to_dataframe",
]

_HOMES = {
    "adapt": "adaptation",
    "evaluate": "adaptation.scoring",
    "Reader": "pipeline",
    "read": "pipeline",
    "to_dataframe": "output.records",
    "DIGIT_MODEL": "recognition.shipped",
    "Field": "results",
    "Form": "forms.form",
    "Page": "results",
    "Table": "results",
}


def __getattr__(name: str) -> Any:
    """Import the reader on first use, so that `import cifre` stays light."""
    if name not in _HOMES:
        raise AttributeError(f"module 'cifre' has no attribute {name!r}")
    return getattr(import_module(f"cifre.reader.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
