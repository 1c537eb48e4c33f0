"""Runs a network forward over any number of samples, from any number of threads."""

import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from cifre.engine.arguments import before_block, per_sample, private
from cifre.engine.kernels import samples
from cifre.engine.memory import LINE, Array, Tensor, Weights, zeros
from cifre.engine.program import Program
from cifre.engine.stages import CACHED_FLOATS
from cifre.nn.feeds import Feed, Scorer
from cifre.nn.inputs import BRIGHTEST_PIXEL, Inputs
from cifre.nn.layers import BatchNorm, Conv
from cifre.nn.losses import Loss
from cifre.nn.passes import Layer, Pass, Shape, walk
from cifre.nn.rewrites import fold_batch_norm, pool_first
from cifre.nn.tasks import Targets

T = TypeVar("T", "Plan", "Single")
Key = tuple[Any, ...]

LARGEST_BLOCK = 384
"""Samples for one thread in one step. More would gain nothing."""
PLANS_KEPT, FLOATS_KEPT = 64, 2**25
"""For each calling thread: pictures of many widths each need their own."""


class _Plans(threading.local):
    """A plan has its own memory, so each calling thread needs its own plans."""

    def __init__(self) -> None:
        self.batches: dict[Key, Plan] = {}
        self.singles: dict[Key, Single] = {}


class Predictor:
    """Holds the layers in their quickest form, and the plans that run them."""

    def __init__(self, layers: Sequence[Layer], loss: Loss, inputs: Inputs) -> None:
        self.layers, self.loss, self.inputs = pool_first(fold_batch_norm(layers)), loss, inputs
        self.derived: dict[Weights, Weights] = {}
        every = [layer for _, layer in walk(layers)]
        copies = any(isinstance(layer, BatchNorm | Conv) for layer in every)  # folded or transformed weights
        self._watched = [parameter for layer in every for parameter in layer.parameters.values()] * copies
        self._versions = [parameter.version for parameter in self._watched]
        self._measures: dict[Shape, tuple[Shape, int]] = {}
        self.own = _Plans()

    def is_stale(self) -> bool:
        return bool(self._watched) and self._versions != [parameter.version for parameter in self._watched]

    def run(
        self, x: Array, threads: int, targets: Targets | None = None, target_shape: Shape | None = None
    ) -> tuple[Array, float]:
        """The outputs for prepared samples and, given their targets, the total cost."""
        shape = x.shape[1:]
        output_shape, block = self._measures.get(shape) or self._measure(shape)
        outputs, cost = np.empty((len(x), *output_shape), np.float32), 0.0
        for start, stop, batch in _portions(len(x), block * threads):
            plan, order = self._plan(shape, x.dtype, batch, threads, target_shape), np.arange(start, stop)
            if plan.scorer and targets:
                plan.scorer.choose(targets, order)
            plan.run(x, order, outputs[start:stop])
            cost += plan.scorer.total() if plan.scorer else 0
        return outputs, cost

    def single(self, x: Array, present: Callable[[Array], Array]) -> "Single":
        """Set up the short way for batches of one that are shaped like `x`."""
        samples = self.inputs.prepare(x)
        plan = Plan(self, samples.shape[1:], x.dtype, 1, 1, None)
        return _remember(self.own.singles, (x.shape, x.dtype), Single(plan, x.shape, x.dtype, present))

    def _plan(self, *key: Any) -> "Plan":
        return self.own.batches.get(key) or _remember(self.own.batches, key, Plan(self, *key))

    def _measure(self, shape: Shape) -> tuple[Shape, int]:
        """The output's shape, and how many samples a thread should take at a time."""
        p = Pass(Program(1, 1))
        output, _ = p.run(self.layers, Tensor(*shape))
        floats = sum(tensor.stride for tensor in p.activations.values())
        weights = sum(w.data.size for _, layer in walk(self.layers) for w in layer.parameters.values())
        block = min(max(4 * max(CACHED_FLOATS, weights) // floats, 1), LARGEST_BLOCK)
        return self._measures.setdefault(shape, (output.shape, block))


class Plan:
    """The program for one batch size and input shape. With a `target` shape, it also adds up the cost."""

    def __init__(
        self,
        predictor: Predictor,
        shape: Shape,
        dtype: DTypeLike,
        batch: int,
        threads: int,
        target: Shape | None,
    ) -> None:
        program = Program(batch, threads, derived=predictor.derived)
        layers, loss = predictor.layers, predictor.loss
        self.batch, self.inputs = batch, predictor.inputs
        self.feed = Feed(program, shape, dtype, sparse=True)  # here it costs next to nothing to hope so
        x, p = self.feed.tensor, Pass(program)
        self.peaks: list[memoryview] = []
        self.limit = BRIGHTEST_PIXEL if self.inputs.pixels else float(np.finfo(np.float32).max)
        if dtype != np.uint8:
            peaks = zeros(threads, LINE // 4)
            self.peaks = [row.data for row in peaks]
            program.each(samples.note_peak, per_sample(x.stride), x, private(peaks))
        z, _ = p.run(layers[:-1], x)
        a, _ = p.run(layers[-1:], z)
        self.output_shape = a.shape
        self.results = program.stream(np.float32, batch * a.pixels * a.channels)
        rows = before_block(a.pixels), per_sample(a.pixels), a.channels, a.pitch
        program.each(samples.deliver, rows, a, self.results)
        self.scorer = target and Scorer(program, loss, z if loss.head else a, a, target)
        [self.routine] = program.link()
        self.floats = program.floats

    def run(self, x: Array, order: Array, outputs: Array) -> None:
        self.feed.choose(x, order)
        self.results.feed(outputs)
        self.routine.run(len(order) // self.batch)
        self.feed.source.release()
        self.results.release()
        self.check(x)

    def check(self, x: Array) -> None:
        """A kernel has seen every value already, so NumPy need only look when there is something to find."""
        for peak in self.peaks:
            if peak[0] > self.limit:
                for each in self.peaks:
                    each[0] = 0
                self.inputs.check_values(x)


class Single:
    """One sample is so little work that checks and pointers would cost more than copying it in and out."""

    def __init__(
        self, plan: Plan, shape: tuple[int, ...], dtype: DTypeLike, present: Callable[[Array], Array]
    ) -> None:
        self.plan, self.floats, self.x = plan, plan.floats, np.zeros(shape, dtype)
        outputs = np.zeros((1, *plan.output_shape), np.float32)
        plan.feed.source.hold(self.x)
        plan.feed.order.hold(np.zeros(1, np.int64))
        plan.results.hold(outputs)
        self.outputs, self.step = present(outputs), plan.routine.shortcut()

    def run(self, x: Array) -> Array:
        self.x[...] = x
        self.step()
        if self.plan.peaks:
            self.plan.check(x)
        return self.outputs.copy()


def _remember(plans: dict[Key, T], key: Key, plan: T) -> T:
    while len(plans) >= PLANS_KEPT or sum(kept.floats for kept in plans.values()) > FLOATS_KEPT:
        del plans[next(iter(plans))]  # the oldest
    plans[key] = plan
    return plan


def _portions(count: int, batch: int) -> Iterator[tuple[int, int, int]]:
    """(start, stop, batch size): full batches, then powers of two, so that a few plans serve every count."""
    start = 0
    while start < count:
        size = batch if count - start >= batch else 1 << (count - start).bit_length() - 1
        stop = start + min((count - start) // size, 64) * size  # come back to Python often, for Ctrl-C
        yield start, stop, size
        start = stop
