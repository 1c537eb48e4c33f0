"""The optimisers' rules, over a stretch of weights `w`. `gain` is minus the learning rate."""

import math
from typing import NamedTuple

from cifre.engine.compiler import inline, training_kernel
from cifre.engine.host import LANES
from cifre.engine.vectors import Floats, FloatStream, Vector, WordStream, load, splat, sqrt, store, where


class Gradient(NamedTuple):
    """The sum of the threads' `copies`, which lie `stride` apart, and of the penalties on the weights."""

    data: Floats
    copies: int
    stride: int
    consume: int
    l2: float
    l1: float


@inline
def _take(gradient: Gradient, i: int, w: Vector) -> Vector:
    result = gradient.l2 * w + where(w < 0, -gradient.l1, where(splat(0) < w, gradient.l1, 0))
    for copy in range(gradient.copies):
        result += load(gradient.data, copy * gradient.stride + i)
        if gradient.consume:
            store(gradient.data, copy * gradient.stride + i, 0)
    return result


@training_kernel
def descend(size: int, w: Floats, gradient: Gradient, gain: FloatStream) -> None:
    factor = gain[0][0]
    for i in range(0, size, LANES):
        store(w, i, load(w, i) + factor * _take(gradient, i, load(w, i)))


@training_kernel
def descend_with_momentum(
    size: int, w: Floats, gradient: Gradient, gain: FloatStream, velocity: Floats, momentum: float
) -> None:
    factor = gain[0][0]
    for i in range(0, size, LANES):
        v = momentum * load(velocity, i) + _take(gradient, i, load(w, i))
        store(velocity, i, v)
        store(w, i, load(w, i) + factor * v)


@training_kernel
def adam(
    size: int,
    w: Floats,
    gradient: Gradient,
    gain: FloatStream,
    means: Floats,
    squares: Floats,
    clock: WordStream,
    beta1: float,
    beta2: float,
    epsilon: float,
    decoupled_decay: float,
) -> None:
    step = clock[0][0] + 1.0
    correction = math.sqrt(1 - beta2**step)
    factor, keep = gain[0][0] * correction / (1 - beta1**step), 1 + gain[0][0] * decoupled_decay
    for i in range(0, size, LANES):
        g = _take(gradient, i, load(w, i))
        mean = beta1 * load(means, i) + (1 - beta1) * g
        square = beta2 * load(squares, i) + (1 - beta2) * g * g
        store(means, i, mean)
        store(squares, i, square)
        store(w, i, keep * load(w, i) + factor * mean / (sqrt(square) + epsilon * correction))


@training_kernel
def average(size: int, w: Floats, averages: Floats, clock: WordStream, decay: float) -> None:
    """An exponential moving average in which the starting weights have no part."""
    share = (1 - decay) / (1 - decay ** (clock[0][0] + 1.0))
    for i in range(0, size, LANES):
        store(averages, i, load(averages, i) + share * (load(w, i) - load(averages, i)))
