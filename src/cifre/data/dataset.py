"""Samples with their answers, split for training and testing."""

import zlib
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

LARGEST = 2**31
"""Bytes: the limit for each file of data, and for what it unpacks to."""
TEST_SHARE = 0.2
SHUFFLED_PARTS = 16


class Samples(NamedTuple):
    x: NDArray[Any]
    y: NDArray[Any]

    def shuffled(self) -> "Samples":
        """In one fixed random order, with each class spread evenly, so that any stretch is a fair sample.

        Where it can, it reorders `x` in place, a few columns at a time: a copy would double the memory.
        """
        rng = np.random.default_rng(0)
        places = rng.random(len(self.y))
        if self.y.ndim == 1:
            _, classes, counts = np.unique(self.y, return_inverse=True, return_counts=True)
            ranks = np.lexsort((places, classes)).argsort() - (counts.cumsum() - counts)[classes]
            places = (ranks + rng.random(len(ranks))) / counts[classes]
        order = places.argsort(kind="stable")
        x = np.require(self.x, requirements=["C", "W"])
        for columns in np.array_split(x.reshape(len(x), -1), SHUFFLED_PARTS, axis=1):
            columns[:] = columns[order]
        return Samples(x, self.y[order])


@dataclass(frozen=True, repr=False)
class Dataset:
    x_train: NDArray[Any]
    y_train: NDArray[Any]
    x_test: NDArray[Any]
    y_test: NDArray[Any]
    held_out: bool = False
    """Whether the test samples were cut from the others, because the source had none of its own."""
    columns: tuple[str, ...] = ()
    target: str | None = None
    """Like `columns`, only for a table."""

    @classmethod
    def of(cls, train: Samples, test: Samples | None = None, **names: Any) -> "Dataset":
        """Shuffles `train` in place, as its end will validate. Without `test`, a fifth is held out."""
        x, y = train.shuffled()
        if test is not None:
            return cls(x, y, *test, **names)
        cut = len(x) - max(round(len(x) * TEST_SHARE), 1)
        return cls(x[:cut], y[:cut], x[cut:], y[cut:], held_out=True, **names)

    def describe(self) -> dict[str, Any]:
        """For a model's notes: enough to read more data the same way, and to know this data again."""
        checksums = (zlib.crc32(np.ascontiguousarray(array).data) for array in (self.x_train, self.y_train))
        return {
            "columns": list(self.columns),
            "target": self.target,
            "checksum": "{:08x}{:08x}".format(*checksums),
        }

    def unseen_by(self, notes: dict[str, Any]) -> Samples:
        """What to test on, given the `describe` of a model's data: the test part, or all of a new file."""
        if not self.held_out or notes.get("checksum") == self.describe()["checksum"]:
            return Samples(self.x_test, self.y_test)
        return Samples(
            np.concatenate([self.x_train, self.x_test]), np.concatenate([self.y_train, self.y_test])
        )

    def __repr__(self) -> str:
        return f"<Dataset of {self}>"

    def __str__(self) -> str:
        shape = "x".join(map(str, self.x_train.shape[1:]))
        return f"{len(self.x_train):,} training and {len(self.x_test):,} test samples of {shape or 1} values"
