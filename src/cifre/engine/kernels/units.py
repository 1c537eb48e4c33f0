"""Activation functions, each beside its derivative, and other work done element by element.

A backward kernel takes the unit's output `a` and the gradient `da`, and writes `dz`.
"""

import numpy as np

from cifre.engine.compiler import inline, kernel, training_kernel
from cifre.engine.host import LANES
from cifre.engine.vectors import (
    Floats,
    Vector,
    WordStream,
    lane_numbers,
    largest,
    load,
    maximum,
    minimum,
    shift_into_exponent,
    splat,
    store,
    total,
    where,
)

ROUNDER = 1.5 * 2**23 + 127
"""Adding this rounds a float to an integer n, and leaves the exponent of 2^n in the lowest bits."""


@inline
def exp(x: Vector) -> Vector:
    """e^x = 2^n e^r, with r small enough for a short series."""
    x = minimum(maximum(x, -87), 87)
    rounded = x * 1.4426950408889634 + ROUNDER
    r = x - (rounded - ROUNDER) * 0.6931471805599453
    series = 1 + r * (1 + r * (1 / 2 + r * (1 / 6 + r * (1 / 24 + r * (1 / 120 + r * (1 / 720))))))
    return series * shift_into_exponent(rounded)


@inline
def scramble(key: int, count: int) -> int:
    """32 random bits that depend only on the arguments, so no thread has to wait for another's draw."""
    bits = np.uint32(key ^ np.uint32(count * 0x9E3779B9))
    bits = np.uint32((bits ^ (bits >> 16)) * 0x21F0AAAD)
    bits = np.uint32((bits ^ (bits >> 15)) * 0x735A2D97)
    return int(np.int64(bits ^ (bits >> 15)))


@kernel
def sigmoid(size: int, z: Floats, a: Floats) -> None:
    for i in range(0, size, LANES):
        store(a, i, 1 / (1 + exp(0 - load(z, i))))


@training_kernel
def sigmoid_backward(size: int, a: Floats, da: Floats, dz: Floats) -> None:
    for i in range(0, size, LANES):
        store(dz, i, load(da, i) * load(a, i) * (1 - load(a, i)))


@kernel
def tanh(size: int, z: Floats, a: Floats) -> None:
    for i in range(0, size, LANES):
        store(a, i, 1 - 2 / (1 + exp(2 * load(z, i))))


@training_kernel
def tanh_backward(size: int, a: Floats, da: Floats, dz: Floats) -> None:
    for i in range(0, size, LANES):
        store(dz, i, load(da, i) * (1 - load(a, i) * load(a, i)))


@kernel
def relu(size: int, z: Floats, a: Floats) -> None:
    for i in range(0, size, LANES):
        store(a, i, maximum(load(z, i), 0))


@training_kernel
def relu_backward(size: int, a: Floats, da: Floats, dz: Floats) -> None:
    for i in range(0, size, LANES):
        store(dz, i, where(splat(0) < load(a, i), load(da, i), 0))


@kernel
def threshold(size: int, z: Floats, a: Floats) -> None:
    for i in range(0, size, LANES):
        store(a, i, where(splat(0) < load(z, i), 1, 0))


@kernel
def softmax(rows: int, channels: int, pitch: int, z: Floats, a: Floats) -> None:
    for row in range(rows):
        x, y = z + row * pitch, a + row * pitch
        top, sums = splat(-np.inf), splat(0)
        for j in range(0, channels, LANES):
            top = maximum(top, where(lane_numbers() < channels - j, load(x, j), -np.inf))
        peak = largest(top)
        for j in range(0, channels, LANES):
            power = where(lane_numbers() < channels - j, exp(load(x, j) - peak), 0)
            store(y, j, power)
            sums += power
        share = 1 / total(sums)
        for j in range(0, channels, LANES):
            store(y, j, load(y, j) * share)


@training_kernel
def softmax_backward(rows: int, pitch: int, a: Floats, da: Floats, dz: Floats) -> None:
    for row in range(rows):
        sums = splat(0)
        for i in range(row * pitch, (row + 1) * pitch, LANES):
            sums += load(a, i) * load(da, i)
        expected = total(sums)
        for i in range(row * pitch, (row + 1) * pitch, LANES):
            store(dz, i, load(a, i) * (load(da, i) - expected))


@training_kernel
def dropout(size: int, first: int, rate: float, seed: int, clock: WordStream, x: Floats, y: Floats) -> None:
    """The mask depends on the step and the position alone, so this is its own backward kernel."""
    key, cut, gain = scramble(seed, clock[0][0]), np.uint32(rate * 2**32), np.float32(1 / (1 - rate))
    for i in range(size):
        y[i] = x[i] * (gain if np.uint32(scramble(key, first + i)) >= cut else np.float32(0))


@kernel
def add(size: int, x: Floats, y: Floats, result: Floats) -> None:
    for i in range(0, size, LANES):
        store(result, i, load(x, i) + load(y, i))


@training_kernel
def clear(size: int, x: Floats) -> None:
    for i in range(0, size, LANES):
        store(x, i, 0)
