"""What a kernel call may take besides numbers, arrays and tensors: values that linking fills in."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from cifre.engine.memory import Array, Table, Tensor


class Word(NamedTuple):
    """An argument that differs from block to block: `base` plus multiples of what describes the block."""

    base: int = 0
    first: int = 0
    thread: int = 0
    samples: int = 0
    owner: Any = None


def per_sample(count: int) -> Word:
    """`count` for each sample in the block."""
    return Word(samples=count)


def before_block(count: int) -> Word:
    """`count` for each sample of the batch that precedes the block."""
    return Word(first=count)


def private(array: Array) -> Word:
    """The calling thread's own row."""
    return Word(array.ctypes.data, thread=array.strides[0], owner=array)


class Repeated(NamedTuple):
    """One sample's offsets, repeated `stride` further on for each sample in the block."""

    offsets: Table
    stride: int


class Counted(NamedTuple):
    """A table that a kernel fills in each step. The word before it holds its length."""

    table: Word


def pixels_of(x: Tensor) -> Repeated:
    return Repeated(np.arange(x.pixels, dtype=np.int32) * x.pitch, x.stride)


class View(NamedTuple):
    """What a kernel sees as a `Matrix`."""

    data: Any
    rows: Table | Repeated | Counted
    columns: Table | Repeated | Counted

    @property
    def T(self) -> "View":
        return View(self.data, self.columns, self.rows)

    def only(self, columns: slice | Table) -> "View":
        assert isinstance(self.columns, np.ndarray)
        return View(self.data, self.rows, self.columns[columns])


class Stream:
    """An array that is named anew for each run, with one row of `size` elements for each step."""

    def __init__(self, cells: Array, dtype: DTypeLike, size: int) -> None:
        self.cells, self.dtype, self.size = cells, np.dtype(dtype), size
        self.array: Array | None = None
        self.steps_left: float = 0

    def feed(self, array: Array) -> None:
        """Give each step the next row."""
        self._point_at(array, array.size // self.size, self.size * array.itemsize)

    def hold(self, array: Array) -> None:
        """Give every step the whole array."""
        self._point_at(array, np.inf if array.size >= self.size else 0, 0)

    def release(self) -> None:
        self.array, self.steps_left = None, 0

    def _point_at(self, array: Array, steps: float, stride: int) -> None:
        if array.dtype != self.dtype or not array.flags.c_contiguous:
            raise TypeError(f"this stream takes a contiguous array of {self.dtype}")
        self.array, self.steps_left = array, steps
        self.cells[0], self.cells[1] = array.ctypes.data, stride


def constant(value: float) -> Word:
    """A stream of floats that never changes."""
    number = np.array([value], np.float32)
    cell = np.array([number.ctypes.data])
    return Word(cell.ctypes.data, owner=(cell, number))
