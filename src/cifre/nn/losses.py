"""The costs that training lowers. A batch's cost is the mean over its samples.

Most come with a `head`, the output unit that they are made for. The slope of that unit cancels, and leaves
the same error for them all: delta = a - y.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from cifre.engine.arguments import per_sample, private
from cifre.engine.callback import call_python
from cifre.engine.compiler import Kernel
from cifre.engine.kernels import costs
from cifre.engine.memory import Array, Tensor, zeros
from cifre.engine.program import Program
from cifre.errors import SettingError
from cifre.nn.activations import Sigmoid, Softmax, Step
from cifre.nn.passes import Layer
from cifre.nn.settings import real


class Loss:
    head: ClassVar[type[Layer] | None] = None
    kernel: ClassVar[Kernel]
    smoothing: float = 0

    def emit(self, program: Program, z: Tensor, a: Tensor, y: Tensor, totals: Array) -> Tensor:
        """Add the cost to each thread's row of `totals`, and return the gradient of z.

        `a` is the network's output, and `z` is the input of the head, or `a` again if there is no head.
        """
        rows, delta = (per_sample(a.pixels), a.channels, a.pitch), z.like()
        program.each(self.kernel, rows, z, a, y, private(totals), cycles=4 * a.pixels * a.channels)
        program.each(costs.difference, rows, 1 / program.batch, a, y, delta)
        return delta


@dataclass
class Quadratic(Loss):
    """C = |a - y|^2 / 2, so dC/da = a - y. For regression, or for classes through sigmoids."""

    kernel = costs.quadratic


@dataclass
class Perceptron(Loss):
    """Rosenblatt's rule: a wrong answer moves the weights by the input. The cost is half the mistakes."""

    head, kernel = Step, costs.quadratic


@dataclass
class _Smoothed(Loss):
    smoothing: float = 0
    """The share of each label that is spread evenly over all the classes."""

    def __post_init__(self) -> None:
        self.smoothing = real("smoothing", self.smoothing, below=1)


@dataclass
class CrossEntropy(_Smoothed):
    """C = -sum(y ln a + (1 - y) ln (1 - a)), on sigmoid outputs."""

    head, kernel = Sigmoid, costs.cross_entropy


@dataclass
class LogLikelihood(_Smoothed):
    """C = -sum(y ln a), on a softmax."""

    head, kernel = Softmax, costs.log_likelihood


@dataclass
class CTC(Loss):
    """Connectionist temporal classification: -ln P(text), summed over every way to align it with the columns.

    The output is one pixel high. Channel 0 is the blank, and channel i + 1 is `alphabet[i]`.
    """

    alphabet: str

    head = Softmax

    def __post_init__(self) -> None:
        if not isinstance(self.alphabet, str) or not 0 < len(self.alphabet) == len(set(self.alphabet)):
            raise SettingError(f"alphabet must be a string of different characters, not {self.alphabet!r}")

    def emit(self, program: Program, z: Tensor, a: Tensor, y: Tensor, totals: Array) -> Tensor:
        steps, delta = a.width, z.like()
        work = zeros(program.threads, steps * a.pitch + (steps + 2) * (2 * steps + 3), dtype=np.float64)
        sizes = per_sample(1), steps, a.pitch, 1 / program.batch
        program.each(
            costs.ctc, sizes, a, y, y.stride, delta, private(totals), private(work), cycles=500 * steps
        )
        return delta


@dataclass
class Cost(Loss):
    """Your own cost: `function(a, y)` and its `derivative(a, y)` by a, on (samples, outputs) arrays.

    What `function` returns is added up, so it may give a value for each output or for each sample.
    """

    function: Callable[[Array, Array], Array]
    derivative: Callable[[Array, Array], Array]

    def emit(self, program: Program, z: Tensor, a: Tensor, y: Tensor, totals: Array) -> Tensor:
        def compute(outputs: Array, targets: Array, gradient: Array) -> None:
            both = [np.array(values).reshape(len(values), -1) for values in (outputs, targets)]
            totals[0, 0] += np.sum(self.function(*both))
            gradient[...] = np.reshape(self.derivative(*both), gradient.shape) / program.batch

        delta = a.like()
        call_python(program, compute, a, y, delta)
        return delta
