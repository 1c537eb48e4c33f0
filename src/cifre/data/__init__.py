"""Data to learn from."""

from cifre.data.dataset import Dataset
from cifre.data.idx import mnist

__all__ = ["Dataset", "mnist"]
