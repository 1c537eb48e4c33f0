"""Runs a network forward over any number of samples, from any number of threads."""

import functools
import threading
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from numpy.typing import DTypeLike

from cifre.engine.arguments import before_block, per_sample, private
from cifre.engine.kernels import samples
from cifre.engine.memory import LINE, Array, Tensor, zeros
from cifre.engine.program import CACHED_FLOATS, Program
from cifre.nn.feeds import Feed, Scorer
from cifre.nn.inputs import BRIGHTEST_PIXEL, Inputs
from cifre.nn.layers import BatchNorm
from cifre.nn.losses import Loss
from cifre.nn.passes import Layer, Pass, Shape, walk
from cifre.nn.rewrites import fold_batch_norm, pool_first
from cifre.nn.tasks import Targets

LARGEST_BLOCK = 128
"""Samples for one thread in one step. More would gain nothing."""
PLANS_KEPT = 64
"""For each calling thread: pictures of many widths each need their own."""


class Plan:
    """The program for one batch size and input shape. With a `scoring`, it also adds up the cost."""

    def __init__(
        self,
        layers: Sequence[Layer],
        shape: Shape,
        dtype: DTypeLike,
        batch: int,
        threads: int,
        scoring: tuple[Loss, Shape] | None,
    ) -> None:
        program = Program(batch, threads)
        self.feed, self.peaks = Feed(program, shape, dtype), zeros(threads, LINE // 4)
        x, p = self.feed.tensor, Pass(program)
        if dtype != np.uint8:
            program.each(samples.note_peak, per_sample(x.stride), x, private(self.peaks))
        z, _ = p.run(layers[:-1], x)
        a, _ = p.run(layers[-1:], z)
        self.output_shape, self.results = a.shape, program.stream(np.float32, batch * a.pixels * a.channels)
        rows = before_block(a.pixels), per_sample(a.pixels), a.channels, a.pitch
        program.each(samples.deliver, rows, a, self.results)
        self.scorer = scoring and Scorer(program, scoring[0], z if scoring[0].head else a, a, scoring[1])
        [self.routine] = program.link()


class Predictor:
    """Holds the layers in their quickest form, and each calling thread's own plans."""

    def __init__(self, layers: Sequence[Layer], loss: Loss, inputs: Inputs) -> None:
        self.layers, self.loss, self.inputs = pool_first(fold_batch_norm(layers)), loss, inputs
        every = [layer for _, layer in walk(layers)]
        copied = any(isinstance(layer, BatchNorm) for layer in every)
        self._copied = [parameter for layer in every for parameter in layer.parameters.values()] * copied
        self._versions = [parameter.version for parameter in self._copied]
        self._local = threading.local()
        self.measure = functools.lru_cache(1024)(self._measure)

    def is_stale(self) -> bool:
        return self._versions != [parameter.version for parameter in self._copied]

    def run(
        self, x: Array, threads: int, targets: Targets | None = None, target_shape: Shape | None = None
    ) -> tuple[Array, float]:
        """The outputs for prepared samples and, given their targets, the total cost."""
        shape = x.shape[1:]
        output_shape, block = self.measure(shape)
        outputs, cost = np.empty((len(x), *output_shape), np.float32), 0.0
        for start, stop, batch in _portions(len(x), block * threads):
            plan, order = self._plans()(shape, x.dtype, batch, threads, target_shape), np.arange(start, stop)
            plan.feed.choose(x, order)
            plan.results.feed(outputs[start:stop])
            if plan.scorer and targets:
                plan.scorer.choose(targets, order)
            plan.routine.run((stop - start) // batch)
            plan.feed.source.release()
            plan.results.release()
            cost += plan.scorer.total() if plan.scorer else 0
            if x.dtype != np.uint8:
                self._check_peaks(plan.peaks, x)
        return outputs, cost

    def _check_peaks(self, peaks: Array, x: Array) -> None:
        """The kernel has seen every value already, so NumPy need only look when there is something to find."""
        seen = peaks[:, :2].tolist()
        peaks.fill(0)
        if any(poison != 0 or (self.inputs.pixels and peak > BRIGHTEST_PIXEL) for peak, poison in seen):
            self.inputs.check_values(x)

    def _plans(self) -> Callable[..., Plan]:
        if not hasattr(self._local, "plans"):
            self._local.plans = functools.lru_cache(PLANS_KEPT)(
                functools.partial(_plan, self.layers, self.loss)
            )
        return self._local.plans

    def _measure(self, shape: Shape) -> tuple[Shape, int]:
        """The output's shape, and how many samples a thread should take at a time."""
        p = Pass(Program(1, 1))
        output, _ = p.run(self.layers, Tensor(*shape))
        floats = sum(tensor.stride for tensor in p.activations.values())
        weights = sum(w.data.size for _, layer in walk(self.layers) for w in layer.parameters.values())
        return output.shape, min(max(2 * max(CACHED_FLOATS, weights) // floats, 1), LARGEST_BLOCK)


def _plan(
    layers: list[Layer],
    loss: Loss,
    shape: Shape,
    dtype: DTypeLike,
    batch: int,
    threads: int,
    target: Shape | None,
) -> Plan:
    return Plan(layers, shape, dtype, batch, threads, (loss, target) if target else None)


def _portions(count: int, batch: int) -> Iterator[tuple[int, int, int]]:
    """(start, stop, batch size): full batches, then powers of two, so that a few plans serve every count."""
    start = 0
    while start < count:
        size = batch if count - start >= batch else 1 << (count - start).bit_length() - 1
        stop = start + min((count - start) // size, 64) * size  # come back to Python often, for Ctrl-C
        yield start, stop, size
        start = stop
