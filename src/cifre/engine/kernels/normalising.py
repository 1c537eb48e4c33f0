"""Batch normalisation. Each thread sums its own samples; one then settles the batch's coefficients.

`sums` is (threads, 2, pitch), and `terms` is (4, pitch): scale, shift, mean and 1 / deviation.
"""

import math

from cifre.engine.compiler import inline, kernel, training_kernel
from cifre.engine.host import LANES
from cifre.engine.vectors import Doubles, Floats, load, splat, store

EPSILON = 1e-5
RUN = 256
"""Rows summed in single precision before the sum moves into a double."""


@kernel
def scale_and_shift(rows: int, pitch: int, terms: Floats, x: Floats, y: Floats) -> None:
    for row in range(rows):
        for c in range(0, pitch, LANES):
            store(y, row * pitch + c, load(x, row * pitch + c) * load(terms, c) + load(terms, pitch + c))


@training_kernel
def sum_moments(rows: int, pitch: int, x: Floats, sums: Doubles, spare: Floats) -> None:
    """Add up x and its square. Measuring from the first row keeps a large mean from drowning the variance."""
    for top in range(0, rows, RUN):
        count = min(RUN, rows - top)
        for c in range(0, pitch, LANES):
            origin, first, second = load(x, top * pitch + c), splat(0), splat(0)
            for row in range(top, top + count):
                offset = load(x, row * pitch + c) - origin
                first, second = first + offset, second + offset * offset
            store(spare, c, first)
            store(spare, pitch + c, second)
        for c in range(pitch):
            base = x[top * pitch + c] * 1.0
            sums[c] += spare[c] + count * base
            sums[pitch + c] += spare[pitch + c] + base * (2 * spare[c] + count * base)


@training_kernel
def settle_moments(
    rows: int,
    channels: int,
    pitch: int,
    threads: int,
    sums: Doubles,
    terms: Floats,
    gamma: Floats,
    beta: Floats,
    means: Floats,
    variances: Floats,
    momentum: float,
) -> None:
    for c in range(channels):
        mean = _take(sums + c, threads, pitch) / rows
        variance = max(_take(sums + pitch + c, threads, pitch) / rows - mean * mean, 0.0)
        precision = 1 / math.sqrt(variance + EPSILON)
        terms[c], terms[pitch + c] = gamma[c] * precision, beta[c] - gamma[c] * precision * mean
        terms[2 * pitch + c], terms[3 * pitch + c] = mean, precision
        if rows > 1:
            means[c] += momentum * (mean - means[c])
            variances[c] += momentum * (variance * rows / (rows - 1) - variances[c])


@training_kernel
def sum_gradients(
    rows: int, pitch: int, terms: Floats, x: Floats, dy: Floats, sums: Doubles, spare: Floats
) -> None:
    """Add up dy and dy * (x - mean)."""
    for top in range(0, rows, RUN):
        for c in range(0, pitch, LANES):
            mean, first, second = load(terms, 2 * pitch + c), splat(0), splat(0)
            for row in range(top, min(top + RUN, rows)):
                gradient = load(dy, row * pitch + c)
                first, second = first + gradient, second + gradient * (load(x, row * pitch + c) - mean)
            store(spare, c, first)
            store(spare, pitch + c, second)
        for c in range(2 * pitch):
            sums[c] += spare[c]


@training_kernel
def settle_gradients(
    rows: int,
    channels: int,
    pitch: int,
    threads: int,
    sums: Doubles,
    terms: Floats,
    slopes: Floats,
    dgamma: Floats,
    dbeta: Floats,
) -> None:
    """Find the `slopes` (2, pitch) for which dx = scale * (dy - slopes[0] - slopes[1] * (x - mean))."""
    for c in range(channels):
        precision = terms[3 * pitch + c]
        first, second = _take(sums + c, threads, pitch), _take(sums + pitch + c, threads, pitch) * precision
        dbeta[c] += first
        dgamma[c] += second
        slopes[c], slopes[pitch + c] = first / rows, second * precision / rows


@training_kernel
def normalise_backward(
    rows: int, pitch: int, terms: Floats, slopes: Floats, x: Floats, dy: Floats, dx: Floats
) -> None:
    for row in range(rows):
        for c in range(0, pitch, LANES):
            centred = load(x, row * pitch + c) - load(terms, 2 * pitch + c)
            rest = load(dy, row * pitch + c) - load(slopes, c) - load(slopes, pitch + c) * centred
            store(dx, row * pitch + c, load(terms, c) * rest)


@inline
def _take(sums: Doubles, threads: int, pitch: int) -> float:
    """Add the threads' sums in a fixed order, and clear them for the next step."""
    result = 0.0
    for thread in range(threads):
        result += sums[2 * thread * pitch]
        sums[2 * thread * pitch] = 0
    return result
