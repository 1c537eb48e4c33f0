"""Data to learn from."""

from cifre.data.dataset import Dataset
from cifre.data.idx import mnist
from cifre.data.loading import inputs, load
from cifre.data.toys import cubic, spirals

__all__ = ["Dataset", "cubic", "inputs", "load", "mnist", "spirals"]
