"""The options that the training commands share, and the checks on where they write."""

import itertools
import os
import tempfile
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from cifre.errors import SettingError
from cifre.reader.recognition.shipped import DIGIT_MODEL

if TYPE_CHECKING:
    from cifre.data import Dataset

MOST_NAMED = 20


def _model_path(path: Path | None) -> Path | None:
    return DIGIT_MODEL if path and str(path) == "digits" and not path.is_file() else path


RecipeName = Annotated[
    str, Argument(metavar="RECIPE", help="A TOML file, or a built-in recipe such as mlp30, conv2 or table.")
]
ModelFile = Annotated[
    Path,
    Argument(
        metavar="MODEL",
        callback=_model_path,
        help="From `cifre train`, in Nielsen's JSON, or digits for the shipped MNIST classifier.",
    ),
]
ReadingModel = Annotated[
    Path | None,
    Option(
        metavar="FILE",
        callback=_model_path,
        help="A model from `cifre adapt`, any MNIST classifier, or digits for the shipped one.",
    ),
]
Data = Annotated[
    Path | None,
    Option(
        metavar="PATH", help="An IDX folder, a folder of pictures a class, .npz or .csv. By default MNIST."
    ),
]
Target = Annotated[
    str | None,
    Option(metavar="COLUMN", help="A table's answers. By default label, target, class or the last."),
]
Ignore = Annotated[list[str] | None, Option(metavar="COLUMN", help="A column to leave out. May be repeated.")]
Size = Annotated[int | None, Option(min=1, max=4096, metavar="N", help="Scale a folder's pictures to N x N.")]
Seed = Annotated[int, Option(min=0, metavar="N", help="Decides the starting weights and the shuffling.")]
Threads = Annotated[int | None, Option(min=1, max=256, metavar="N", help="By default all cores, up to 8.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace the output if it exists.")]
Json = Annotated[bool, Option("--json", help="Print the result as one line of JSON.")]


def load_data(path: Path | None, target: str | None, ignore: list[str] | None, size: int | None) -> "Dataset":
    from cifre import data

    if path is None and (target or ignore or size):
        raise SettingError("--target, --ignore and --size describe your own data: add --data")
    square = (size, size) if size else None
    dataset = data.load(path, target=target, ignore=ignore or (), size=square) if path else data.mnist()
    answers = f"; the target is {dataset.target!r}" if dataset.target else ""
    typer.echo(f"{path or 'MNIST'}: {dataset}{answers}", err=True)
    if dataset.columns:
        typer.echo(f"Inputs: {_some(dataset.columns)}", err=True)
    if path and dataset.y_train.dtype.kind == "U" and dataset.y_train.ndim == 1:
        counts = Counter(dataset.y_train.tolist()).most_common()
        typer.echo(f"Classes: {_some([f'{name} ({count})' for name, count in counts])}", err=True)
    return dataset


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:MOST_NAMED]) + f" and {len(names) - MOST_NAMED} more" * (len(names) > MOST_NAMED)


def check_output(path: Path, overwrite: bool) -> Path:
    """Find out before any work that the result could not be written, or would replace something unasked."""
    if path.exists() and not path.is_file():
        raise SettingError(f"{path} is not a file")
    if path.exists() and not overwrite:
        raise SettingError(f"{path} exists: add --overwrite to replace it")
    if not path.parent.is_dir():
        raise SettingError(f"cannot write {path}: there is no folder {path.parent}")
    try:
        tempfile.TemporaryFile(dir=Path(os.path.realpath(path)).parent).close()
    except OSError as error:
        raise SettingError(f"cannot write {path}: {error.strerror}") from None
    return path


def free_name(path: Path) -> Path:
    """`path`, or the first of path-2, path-3 and so on that is not taken."""
    numbered = (path.with_stem(f"{path.stem}-{number}") for number in itertools.count(2))
    return next(name for name in itertools.chain([path], numbered) if not name.exists())
