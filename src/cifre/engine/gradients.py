"""Where a program adds the gradients of its weights."""

from typing import Any, NamedTuple

from cifre.engine.arguments import Stream, constant, private
from cifre.engine.memory import Array, Weights, zeros

ONE = constant(1)


class Sink(NamedTuple):
    """A product adds `gain * (gradient + decay * data)` to `data`, which is laid out as the weights are."""

    data: Any
    gain: Any = ONE
    decay: float = 0


class Gradients:
    """Hands out one program's sinks. `buffers`, a (threads, size) array for each `Weights`, may be shared.

    Given the `gain` of plain gradient descent, a gradient that is made in one piece goes straight onto its
    weights. That spares a buffer as large as they are, which may be what keeps them in the cache.
    """

    def __init__(
        self, buffers: dict[Weights, Array], threads: int, gain: Stream | None = None, decay: float = 0
    ) -> None:
        self.buffers, self.threads, self.gain, self.decay = buffers, threads, gain, decay
        self.waiting: dict[Weights, int] = {}
        """The weights that still need an optimiser's step, and how many rows of their buffers are in use."""

    def buffer(self, weights: Weights, rows: int = 1) -> Array:
        if weights not in self.buffers:
            self.buffers[weights] = zeros(self.threads, weights.data.size)
        self.waiting[weights] = rows
        return self.buffers[weights]

    def partial(self, weights: Weights) -> Sink:
        """For a gradient to which each thread adds its own samples' part."""
        return Sink(private(self.buffer(weights, self.threads)))

    def whole(self, weights: Weights) -> Sink:
        """For a gradient that is made in one piece, after the step's last use of the weights."""
        if self.gain is None:
            return Sink(self.buffer(weights))
        return Sink(weights.data, self.gain, self.decay * weights.penalised)
