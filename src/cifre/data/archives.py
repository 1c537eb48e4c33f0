"""NumPy's .npz files, with Keras's names for the arrays or plain x and y."""

import zipfile
from pathlib import Path

import numpy as np

from cifre.data.dataset import LARGEST, Samples
from cifre.errors import DataError


def read_npz(path: Path) -> list[Samples]:
    """The training samples, and then the test samples if there are any. Nothing is unpickled."""
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > LARGEST:
                raise ValueError(f"it unpacks to over {LARGEST >> 30} GB")
        with np.load(path, allow_pickle=False) as file:
            arrays = {name.lower(): np.asarray(values) for name, values in file.items()}
    except Exception as error:  # zip, zlib and NumPy's header parser each have errors of their own
        raise DataError(f"{path} cannot be read as a .npz file of plain arrays: {error}") from None
    suffixes = ["_train" if "x_train" in arrays else ""] + ["_test"] * ("x_test" in arrays)
    try:
        return [Samples(arrays[f"x{suffix}"], arrays[f"y{suffix}"]) for suffix in suffixes]
    except KeyError as error:
        raise DataError(
            f"{path} has no array {error}: it needs x and y, or x_train, y_train, x_test and y_test, "
            f"and has {', '.join(arrays) or 'none'}"
        ) from None
