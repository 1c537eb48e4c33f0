"""Moves samples into a program and results out of it, and distorts pictures on the way in."""

import math
from typing import NamedTuple

import numpy as np

from cifre.engine.compiler import inline, kernel, training_kernel
from cifre.engine.host import LANES
from cifre.engine.kernels.units import scramble
from cifre.engine.vectors import (
    ByteStream,
    Floats,
    FloatStream,
    WordStream,
    lane_numbers,
    largest,
    load,
    load_bytes,
    maximum,
    minimum,
    prefetch,
    splat,
    store,
    where,
)


class Picks(NamedTuple):
    """Which rows of the source the `samples` of a block are."""

    order: WordStream
    first: int
    samples: int


@kernel
def fetch_bytes(picks: Picks, size: int, source: ByteStream, target: Floats, stride: int) -> None:
    """Scale bytes to 0..1 as they are copied."""
    order = picks.order[0] + picks.first
    whole = size // LANES * LANES
    for sample in range(picks.samples):
        for i in range(0, size, 64):  # shuffled rows come from main memory: ask for them all at once
            prefetch(source[0] + (order[sample] * size + i))
    for sample in range(picks.samples):
        x, y = source[0] + order[sample] * size, target + sample * stride
        for i in range(0, whole, LANES):
            store(y, i, load_bytes(x, i) * (1 / 255))
        for i in range(whole, size):
            y[i] = np.float32(x[i]) * np.float32(1 / 255)


@kernel
def fetch_floats(picks: Picks, size: int, source: FloatStream, target: Floats, stride: int) -> None:
    order, whole = picks.order[0] + picks.first, size // LANES * LANES
    for sample in range(picks.samples):
        x, y = source[0] + order[sample] * size, target + sample * stride
        for i in range(0, whole, LANES):
            store(y, i, load(x, i))
        for i in range(whole, size):
            y[i] = x[i]


@kernel
def note_peak(size: int, x: Floats, peak: Floats) -> None:
    """Raise `peak[0]` to the largest magnitude in x, counting NaN as infinite."""
    top = splat(peak[0])
    for i in range(0, size, LANES):
        x_i = load(x, i)
        top = maximum(top, where(x_i == x_i, maximum(x_i, 0 - x_i), np.inf))
    peak[0] = largest(top)


@kernel
def deliver(first: int, rows: int, channels: int, pitch: int, source: Floats, target: FloatStream) -> None:
    y = target[0] + first * channels
    for row in range(rows):
        for c in range(channels):
            y[row * channels + c] = source[row * pitch + c]


class Distortion(NamedTuple):
    """The largest changes: pixels, radians, a fraction, a slope, and pixels again.

    The elastic one is drawn at the corners of `cells` by `cells` squares, and blended between them.
    """

    shift: float
    rotation: float
    scale: float
    shear: float
    elastic: float
    cells: int


@training_kernel
def distort(
    first: int,
    count: int,
    height: int,
    width: int,
    channels: int,
    stride: int,
    limits: Distortion,
    seed: int,
    clock: WordStream,
    source: Floats,
    target: Floats,
    framed: Floats,
    places: Floats,
) -> None:
    """Resample each picture through its own random map.

    `framed` is (height + 3, width + 3) zeros. `places` has room for (2, height * width + LANES) floats.
    """
    size, pitch = height * width, width + 3
    rows, columns = places, places + (size + LANES)
    for sample in range(count):
        key = scramble(scramble(seed, clock[0][0]), first + sample)
        for axis in range(2):
            _draw_map(key, limits, axis, height, width, columns if axis else rows)
        for c in range(channels):
            x, y = source + (sample * stride + c), target + (sample * stride + c)
            for row in range(height):
                for column in range(width):
                    framed[(row + 1) * pitch + column + 1] = x[(row * width + column) * channels]
            for i in range(size):
                y[i * channels] = _interpolate(framed, pitch, rows[i], columns[i])


@inline
def _uniform(key: int, draw: int) -> float:
    return scramble(key, draw) / 2**31 - 1


@inline
def _draw_map(key: int, limits: Distortion, axis: int, height: int, width: int, places: Floats) -> None:
    """Set `places` to the row (axis 0) or column (axis 1) of the framed picture that each pixel takes."""
    angle, shear = limits.rotation * _uniform(key, 0), limits.shear * _uniform(key, 1)
    zoom, size, cells = 1 + limits.scale * _uniform(key, 2 + axis), width if axis else height, limits.cells
    cos, sin = zoom * math.cos(angle), zoom * math.sin(angle)
    down, across = (shear * cos - sin, cos) if axis else (cos, sin)
    centre = (size + 1) / 2 + limits.shift * _uniform(key, 4 + axis)
    for left in range((width - 1) // LANES * LANES, -1, -LANES):
        column = lane_numbers() + left
        line = centre + across * (column - (width - 1) / 2) - down * (height - 1) / 2
        lower = splat(0)
        for knot in range(cells + 1):
            upper, lower = lower, splat(0)
            for j in range(cells + 1):
                distance = (column + 0.5) * (cells / width) - j
                reach = limits.elastic * _uniform(key, 6 + (axis * (cells + 1) + knot) * (cells + 1) + j)
                lower += reach * maximum(1 - maximum(distance, 0 - distance), 0)
            for row in range(max(height * (knot - 1) // cells, 0), height * knot // cells):
                bend = upper + (lower - upper) * ((row + 0.5) * cells / height - (knot - 1))
                store(places, row * width + left, minimum(maximum(line + down * row + bend, 0), size + 1))


@inline
def _interpolate(picture: Floats, pitch: int, row: float, column: float) -> float:
    top, left = np.int32(row), np.int32(column)
    down, across, x = row - np.float32(top), column - np.float32(left), picture + (top * pitch + left)
    upper, lower = x[0] + across * (x[1] - x[0]), x[pitch] + across * (x[pitch + 1] - x[pitch])
    return upper + down * (lower - upper)
