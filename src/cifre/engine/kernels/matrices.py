"""Products and copies of matrices that are seen through tables of offsets."""

from typing import NamedTuple

import numpy as np

from cifre.engine.compiler import inline, kernel, training_kernel
from cifre.engine.host import LANES
from cifre.engine.tiles import TALLEST, multiply_tiles, transpose_tile
from cifre.engine.vectors import (
    Floats,
    FloatStream,
    Ints,
    either,
    lane_bits,
    load,
    lowest_bit,
    splat,
    store,
    total,
)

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
    height = a.rows[-1] if a.height == COUNTED else a.height
    width = a.columns[-1] if a.width == COUNTED else a.width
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


@training_kernel
def dot_rows(a: Matrix, b: Matrix, c: Matrix, add: int) -> None:
    """c = a @ b.T, or c += that, for an `a` so short that `product` would leave most lanes empty.

    The columns of `a` and `b` are adjacent, and fill whole vectors.
    """
    for i in range(a.height):
        x, y = a.data + (a.rows[i] + a.columns[0]), c.data + c.rows[i]
        for k in range(b.height):
            w, sums = b.data + (b.rows[k] + b.columns[0]), splat(0)
            for j in range(0, a.width, LANES):
                sums += load(x, j) * load(w, j)
            y[c.columns[k]] = total(sums) + (y[c.columns[k]] if add else np.float32(0))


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


@kernel
def list_live(
    samples: int, stride: int, a: Floats, used: Floats, rows: Ints, live_columns: Ints, live_rows: Ints
) -> None:
    """List the `used` offsets at which any sample is not zero, and the `rows` that go with them."""
    count = 0
    for start in range(0, stride, 64):
        bits = 0
        for j in range(start, min(start + 64, stride), LANES):
            seen = load(a, j)
            for sample in range(1, samples):
                seen = either(seen, load(a, sample * stride + j))
            blank = lane_bits(seen == 0) | lane_bits(load(used, j) == 0)
            bits |= (blank ^ (1 << LANES) - 1) << j - start
        while bits:
            at = start + lowest_bit(bits)
            live_columns[count], live_rows[count] = at, rows[at]
            count, bits = count + 1, bits & bits - 1
    if count == 0:  # an empty product would not even add its bias
        live_columns[0], live_rows[0], count = 0, rows[0], 1
    live_columns[-1] = live_rows[-1] = count
