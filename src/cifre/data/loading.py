"""One call that loads a user's data, whatever form it has."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cifre.data.archives import read_npz
from cifre.data.columns import MNIST_PIXELS
from cifre.data.dataset import LARGEST, Dataset, Samples
from cifre.data.folders import read_folders
from cifre.data.idx import holds_idx, read_idx_folder
from cifre.data.tables import read_csv, read_inputs
from cifre.errors import DataError, SettingError
from cifre.files import StrPath
from cifre.nn.ensemble import Ensemble, Model
from cifre.nn.inputs import check_finite, numbers
from cifre.nn.tasks import are_shares, as_labels

TABLES = ".csv", ".tsv", ".txt"


def load(
    path: StrPath,
    *,
    target: str | None = None,
    ignore: Sequence[str] = (),
    size: tuple[int, int] | None = None,
    like: Model | None = None,
) -> Dataset:
    """Read an IDX folder, a folder of pictures for each class, a .npz file or a CSV table.

    `target` and `ignore` name columns of a table; `size` is the (height, width) to scale pictures to.
    With `like`, the columns, size and colours are those that the model was trained on.
    """
    path, names = Path(path), dict[str, Any]()
    _check(path, has_columns=bool(target or ignore), has_size=bool(size))
    if path.is_dir() and holds_idx(path):
        parts = read_idx_folder(path)
    elif path.is_dir():
        shape: Any = like.input_shape if like and len(like.input_shape) > 1 and all(like.input_shape) else ()
        parts = read_folders(path, size or shape[:2] or None, shape[2:] == (3,) if shape else None)
    elif path.suffix.lower() == ".npz":
        parts = read_npz(path)
    else:
        known = like.notes.get("trained_on", {}) if like else {}
        samples, columns, target = read_csv(
            path, target or known.get("target"), ignore, known.get("columns", ())
        )
        parts, names = [samples], {"columns": columns, "target": target}
    try:
        return Dataset.of(*_tidy(parts, names.get("columns", ())), **names)
    except DataError as error:
        raise DataError(f"{path}: {error}") from None


def inputs(path: StrPath, *, like: Model) -> NDArray[Any]:
    """The rows of a CSV table as the model takes them, in the file's order. It needs no target column."""
    path, columns = Path(path), like.notes.get("trained_on", {}).get("columns")
    _check(path, has_columns=True, has_size=False)
    if not columns:
        raise SettingError("this model did not learn from a table with `cifre train`, so it knows no columns")
    x = _as_squares(read_inputs(path, columns), columns)
    network = like.members[0] if isinstance(like, Ensemble) else like
    return x.astype(np.uint8) if network.inputs.pixels and _are_bytes(x) else x


def _check(path: Path, has_columns: bool, has_size: bool) -> None:
    is_table = path.is_file() and path.suffix.lower() in TABLES
    if not path.exists():
        raise DataError(f"there is no file or folder {path}")
    if not (path.is_dir() or is_table or (path.is_file() and path.suffix.lower() == ".npz")):
        raise DataError(f"{path} is not a folder, a .npz or a .csv file: save a spreadsheet as CSV UTF-8")
    if path.stat().st_size > LARGEST:
        raise DataError(f"{path} is over {LARGEST >> 30} GB, the limit for data")
    if has_columns and not is_table:
        raise SettingError(f"{path} is not a table, so it has no columns to name")
    if has_size and (not path.is_dir() or holds_idx(path)):
        raise SettingError(f"{path} is not a folder of pictures, so it cannot be given a size")


def _tidy(parts: list[Samples], columns: Sequence[str]) -> list[Samples]:
    parts = [
        Samples(numbers(x, "x"), as_labels(y.astype(str) if y.dtype.kind == "S" else y)) for x, y in parts
    ]
    for x, y in parts:
        if not 0 < len(x) == len(y):
            raise DataError(f"it has {len(x):,} samples and {len(y):,} answers")
        if (x.shape[1:], y.shape[1:]) != (parts[0].x.shape[1:], parts[0].y.shape[1:]):
            raise DataError("its training and test samples differ in shape")
        check_finite(x, "x")
    if all(y.ndim == 2 and are_shares(y) and np.all(y.max(1) == 1) for _, y in parts):
        parts = [Samples(x, y.argmax(1)) for x, y in parts]
    shaped = [_channels_last(_as_squares(x, columns)) for x, _ in parts]
    if all(x.ndim > 2 and _are_bytes(x) for x in shaped) and shaped[0].max() > 1:
        shaped = [x.astype(np.uint8, copy=False) for x in shaped]
    return [Samples(x, y) for x, (_, y) in zip(shaped, parts, strict=True)]


def _as_squares(x: NDArray[Any], columns: Sequence[str]) -> NDArray[Any]:
    """Rows of 784 values are MNIST's pictures laid flat, and so is any square of columns named `pixel...`."""
    named = columns and all(name.lower().startswith("pixel") for name in columns)
    side = math.isqrt(x[0].size)
    return (
        x.reshape(-1, side, side) if x.shape[1:] == (side**2,) and (named or side**2 == MNIST_PIXELS) else x
    )


def _channels_last(x: NDArray[Any]) -> NDArray[Any]:
    """PyTorch puts a picture's one or three channels first."""
    return np.moveaxis(x, 1, 3) if x.ndim == 4 and x.shape[1] in (1, 3) and x.shape[3] > 4 else x


def _are_bytes(x: NDArray[Any]) -> bool:
    return x.dtype == np.uint8 or (x.min() >= 0 and x.max() <= 255 and np.array_equal(x, x.astype(np.uint8)))
