"""Products and copies of matrices that are seen through tables of offsets."""

from typing import NamedTuple

import numpy as np

from cifre.engine.compiler import inline, kernel, training_kernel
from cifre.engine.host import LANES
from cifre.engine.tiles import TALLEST, multiply_tiles, transpose_tile
from cifre.engine.vectors import Floats, FloatStream, Ints, load, splat, store, where

SLAB = 8192
"""Floats of the right operand that one sweep over the rows uses: what stays in the first-level cache."""
COUNTED = -1
"""In place of a table's length: an earlier kernel has put the length just before the table."""


class Matrix(NamedTuple):
    """Element (i, j) is `data[rows[i] + columns[j]]`, so a picture's patches are a matrix with no copy."""

    data: Floats
    rows: Ints
    height: int
    columns: Ints
    width: int


class Batch(NamedTuple):
    """How many products to make, and how far on each one's a, b and c lie from the last one's."""

    products: int
    a: int
    b: int
    c: int


@inline
def _part(m: Matrix, offset: int, top: int, left: int, width: int) -> Matrix:
    return Matrix(m.data + offset, m.rows + top, m.height - top, m.columns + left, width)


@kernel
def product(
    a: Matrix,
    b: Matrix,
    c: Matrix,
    batch: Batch,
    bias: Floats,
    zeros: Floats,
    keep: float,
    gain: FloatStream,
    decay: float,
) -> None:
    """c = keep * c + gain * (a @ b + bias + decay * c), where b is one tile wide."""
    height, width = (
        a.rows[-1] if a.height == COUNTED else a.height,
        a.columns[-1] if a.width == COUNTED else a.width,
    )
    a = Matrix(a.data, a.rows, height, a.columns, width)
    tiles = max(1, -(-a.height // TALLEST[b.width // LANES]))
    short, taller = divmod(a.height, tiles)  # even heights: a lone last row would run at a quarter speed
    slabs = max(1, a.width * b.width // SLAB)
    slab = -(-a.width // slabs)
    for n in range(batch.products):
        start, factors = bias, (np.float32(keep + gain[0][0] * decay), gain[0][0])
        for k in range(0, a.width, slab):
            top, height, count = 0, short + 1, taller
            while top < a.height:
                left = _part(a, n * batch.a, top, k, min(slab, a.width - k))
                right, result = _part(b, n * batch.b, k, 0, b.width), _part(c, n * batch.c, top, 0, c.width)
                multiply_tiles(height, count, left, right, result, start, factors)
                top, height, count = top + height * count, short, tiles - taller
            start, factors = zeros, (np.float32(1), factors[1])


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
def transpose(source: Matrix, target: Matrix, add: int) -> None:
    """Copy or add source.T to the target. Columns come in whole vectors, and a row at -1 is padding."""
    for top in range(0, source.height, LANES):
        for left in range(0, target.height, LANES):
            transpose_tile(source, target, top, left, add != 0)


@training_kernel
def list_live(a: Matrix, size: int, rows: Ints, seen: Floats, live_columns: Ints, live_rows: Ints) -> None:
    """List the columns of `a` that are not all zero, and the `rows` that they multiply, each behind its count."""
    for j in range(0, size, LANES):
        top = splat(0)
        for i in range(a.height):
            top = where(load(a.data, a.rows[i] + j) == 0, top, 1)
        store(seen, j, top)
    count = 0
    for k in range(a.width):
        live_columns[count], live_rows[count] = a.columns[k], rows[k]
        count += seen[a.columns[k]] != 0
    live_columns[-1] = live_rows[-1] = max(count, 1)  # an empty product would not even add its bias
