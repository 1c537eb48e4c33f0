"""Gets samples and their targets into a program, a batch a step."""

import math

import numpy as np
from numpy.typing import DTypeLike

from cifre.engine.arguments import before_block, per_sample
from cifre.engine.kernels import samples
from cifre.engine.memory import LINE, Array, Tensor, zeros
from cifre.engine.program import Program
from cifre.engine.windows import align
from cifre.nn.losses import Loss
from cifre.nn.passes import Shape
from cifre.nn.tasks import Targets


class Feed:
    """Fills `tensor` with chosen rows of an array of bytes or floats."""

    def __init__(self, program: Program, shape: Shape, dtype: DTypeLike, sparse: bool = False) -> None:
        self.size = math.prod(shape)
        self.tensor = Tensor(*shape, pitch=shape[2] if shape[:2] != (1, 1) else 0, is_sparse=sparse)
        self.source, self.order = program.stream(dtype, self.size), program.stream(np.int64, program.batch)
        fetch = samples.fetch_bytes if dtype == np.uint8 else samples.fetch_floats
        picks = self.order, before_block(1), per_sample(1)
        program.each(fetch, picks, self.size, self.source, self.tensor, self.tensor.stride)

    def choose(self, array: Array, order: Array) -> None:
        """Take the rows in `order`, a batch of them for each step."""
        if order.min() < 0 or (order.max() + 1) * self.size > array.size:
            raise IndexError("the order names a sample that does not exist")
        self.source.hold(array)
        self.order.feed(order)


class Scorer:
    """Compares a program's outputs with their targets. `delta` is the gradient that starts the way back."""

    def __init__(self, program: Program, loss: Loss, z: Tensor, a: Tensor, target_shape: Shape) -> None:
        self._feed = Feed(program, target_shape, np.float32)
        self._totals = zeros(program.threads, LINE // 4, dtype=np.float64)
        self.delta = loss.emit(program, z, a, align(program, self._feed.tensor), self._totals)

    def choose(self, targets: Targets, order: Array) -> None:
        self._totals.fill(0)
        self._feed.choose(targets.table, targets.rows[order])

    def total(self) -> float:
        """The cost of all the samples since `choose`."""
        return sum(self._totals[:, 0].tolist())
