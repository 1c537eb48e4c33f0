"""Where a program puts the gradients of its weights."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from cifre.engine.arguments import Stream, View, constant, private
from cifre.engine.memory import Array, Weights, zeros
from cifre.engine.stages import Call

ONE = constant(1)


class Sink(NamedTuple):
    """A product sets `view` to `keep * view + gain * (gradient + decay * view)`, and `then` follows it."""

    view: View
    keep: float = 1
    gain: Any = ONE
    decay: float = 0
    then: Sequence[Call] = ()

    def only_rows(self, rows: Any) -> "Sink":
        return self._replace(view=self.view._replace(rows=rows))


def view(weights: Weights, data: Any = None) -> View:
    """The weights as a matrix, or other `data` that is laid out as they are."""
    return View(weights.data if data is None else data, weights.rows, weights.columns)


@dataclass
class Gradients:
    """Hands out one program's sinks. `buffers`, a (threads, size) array for each `Weights`, may be shared.

    A gradient that is made in one piece needs no buffer as large as its weights, which might push them out
    of the cache. It goes straight onto them if there is the `gain` of plain gradient descent, or else
    into the call that `update` makes for that stretch of the weights.
    """

    buffers: dict[Weights, Array]
    threads: int
    gain: Stream | None = None
    decay: float = 0
    update: Callable[[Weights, slice, Array], Call] | None = None
    waiting: dict[Weights, int] = field(default_factory=dict)
    """The weights that still need an optimiser's step, and how many rows of their buffers are in use."""

    def buffer(self, weights: Weights, rows: int = 1) -> Array:
        if weights not in self.buffers:
            self.buffers[weights] = zeros(self.threads, weights.data.size)
        self.waiting[weights] = rows
        return self.buffers[weights]

    def partial(self, weights: Weights) -> Sink:
        """For a gradient to which each thread adds its own samples' part."""
        return Sink(view(weights, private(self.buffer(weights, self.threads))))

    def whole(self, weights: Weights, panel: slice, spare: Array) -> Sink:
        """For a panel's gradient, made after the step's last use of that panel. `spare` has room for it."""
        if self.gain:
            return Sink(view(weights), 1, self.gain, self.decay * weights.penalised)
        if not self.update:
            return Sink(view(weights, self.buffer(weights)))
        part = weights.span(panel)
        target = View(spare, weights.rows, weights.columns - part.start)
        return Sink(target, keep=0, then=[self.update(weights, part, spare)])
