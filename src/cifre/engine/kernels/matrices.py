"""Products and copies of matrices that are seen through tables of offsets."""

from typing import NamedTuple

import numpy as np

from cifre.engine.compiler import inline, kernel, training_kernel
from cifre.engine.host import LANES
from cifre.engine.tiles import TALLEST, multiply_tiles
from cifre.engine.vectors import Floats, FloatStream, Ints, load, store

SLAB = 8192
"""Floats of the right operand that one sweep over the rows uses: what stays in the first-level cache."""


class Matrix(NamedTuple):
    """Element (i, j) is `data[rows[i] + columns[j]]`, so a picture's patches are a matrix with no copy."""

    data: Floats
    rows: Ints
    height: int
    columns: Ints
    width: int


@inline
def _part(m: Matrix, top: int, left: int, width: int) -> Matrix:
    return Matrix(m.data, m.rows + top, m.height - top, m.columns + left, width)


@kernel
def product(
    a: Matrix, b: Matrix, c: Matrix, bias: Floats, zeros: Floats, keep: float, gain: FloatStream, decay: float
) -> None:
    """c = keep * c + gain * (a @ b + bias + decay * c), where b is one tile wide."""
    factor = gain[0][0]
    kept = np.float32(keep + factor * decay)
    tiles = max(1, -(-a.height // TALLEST[b.width // LANES]))
    short, taller = divmod(a.height, tiles)  # even heights: a lone last row would run at a quarter speed
    slabs = max(1, a.width * b.width // SLAB)
    for slab in range(slabs):
        k = a.width * slab // slabs
        depth = a.width * (slab + 1) // slabs - k
        top, height, count = 0, short + 1, taller
        while top < a.height:
            left, right, result = _part(a, top, k, depth), _part(b, k, 0, b.width), _part(c, top, 0, c.width)
            multiply_tiles(height, count, left, right, result, bias, (kept, factor))
            top, height, count = top + height * count, short, tiles - taller
        bias, kept = zeros, np.float32(1)


@kernel
def copy_rows(source: Matrix, target: Matrix) -> None:
    """Copy between matrices whose columns are adjacent."""
    whole = source.width // LANES * LANES
    for i in range(source.height):
        x, y = source.data + source.rows[i], target.data + target.rows[i]
        for j in range(0, whole, LANES):
            store(y, j, load(x, j))
        for j in range(whole, source.width):
            y[j] = x[j]


@training_kernel
def copy(source: Matrix, target: Matrix, add: int) -> None:
    """Copy or add any matrix onto any other, in strips so that a transposition stays in the cache."""
    for left in range(0, source.width, 16):
        for i in range(source.height):
            x, y = source.data + source.rows[i], target.data + target.rows[i]
            for j in range(left, min(left + 16, source.width)):
                y[target.columns[j]] = x[source.columns[j]] + (y[target.columns[j]] if add else np.float32(0))
