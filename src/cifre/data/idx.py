"""MNIST, which ships with cifre, and its IDX file format."""

import functools
import gzip
import math
import re
import struct
import zlib
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cifre.data.dataset import LARGEST, Dataset, Samples
from cifre.errors import DataError

TYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}
NAME = re.compile(r"(?P<part>train|t10k|test)[-_](?P<kind>images|labels)[-._]idx\d[-.]\w+(\.gz)?$")


@functools.cache
def mnist() -> Dataset:
    """60,000 training and 10,000 test digits as read-only (samples, 28, 28) bytes, white on black."""
    train, test = read_idx_folder(Path(__file__).parent / "mnist_files")
    return Dataset(*train, *test)


MNIST_SHAPES = (28, 28), (28, 28, 1), (784,)
"""The inputs of a network that takes MNIST's pictures."""


def holds_idx(folder: Path) -> bool:
    return any(NAME.search(path.name) for path in folder.iterdir())


def read_idx_folder(folder: Path) -> list[Samples]:
    """The training samples and then the test samples, as far as the folder has them."""
    found: dict[tuple[str, str], Path] = {}
    for path in sorted(folder.iterdir()):
        if (name := NAME.search(path.name)) and path.is_file() and not path.name.startswith("."):
            first = found.setdefault((name["part"].replace("t10k", "test"), name["kind"]), path)
            if first.name[: name.start()] != path.name[: name.start()]:
                raise DataError(f"{folder} mixes data sets, as in {first.name} and {path.name}: keep one")
    parts = [part for part in ("train", "test") if (part, "images") in found or (part, "labels") in found]
    try:
        return [Samples(read_idx(found[part, "images"]), read_idx(found[part, "labels"])) for part in parts]
    except KeyError as error:
        raise DataError(f"{folder} lacks the IDX file of the {' '.join(error.args[0])}") from None


def read_idx(path: Path) -> NDArray[Any]:
    """One array, from a file that is gzipped if its name ends in .gz."""
    try:
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
            zero, code, axes = struct.unpack(">HBB", file.read(4))
            if zero or code not in TYPES or not 1 <= axes <= 4:
                raise DataError(f"{path} is not an IDX file of one to four axes")
            shape, dtype = struct.unpack(f">{axes}I", file.read(4 * axes)), np.dtype(TYPES[code])
            size = math.prod(shape) * dtype.itemsize
            if not 0 < size <= LARGEST:
                raise DataError(
                    f"{path} claims the shape {shape}: it must hold data, up to {LARGEST >> 30} GB"
                )
            content = file.read(size + 1)
    except (struct.error, EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise DataError(f"{path} is damaged or cut short ({error})") from None
    if len(content) != size:
        raise DataError(f"{path} is damaged or cut short: its data does not have the shape {shape}")
    return np.frombuffer(content, dtype).reshape(shape).astype(dtype.newbyteorder("="), copy=False)
