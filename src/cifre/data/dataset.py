"""Samples with their answers, split for training and testing."""

from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray


@dataclass(frozen=True, repr=False)
class Dataset:
    x_train: NDArray[Any]
    y_train: NDArray[Any]
    x_test: NDArray[Any]
    y_test: NDArray[Any]

    def __repr__(self) -> str:
        return f"<Dataset of {len(self.x_train):,} training and {len(self.x_test):,} test samples, {self.x_train.shape[1:]}>"
