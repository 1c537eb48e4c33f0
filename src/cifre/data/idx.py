"""MNIST, which ships with cifre, and its IDX file format."""

import functools
import gzip
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cifre.data.dataset import Dataset


@functools.cache
def mnist() -> Dataset:
    """60,000 training and 10,000 test digits as read-only (samples, 28, 28) bytes, white on black."""
    folder = Path(__file__).parent / "mnist_files"
    parts = [f"{s}-{kind}-ubyte.gz" for s in ("train", "t10k") for kind in ("images-idx3", "labels-idx1")]
    return Dataset(*(read_idx(folder / part) for part in parts))


def read_idx(path: Path) -> NDArray[Any]:
    content = gzip.decompress(path.read_bytes())
    shape = np.frombuffer(content, ">u4", content[3], 4)
    return np.frombuffer(content, np.uint8, offset=4 + 4 * len(shape)).reshape(shape)
