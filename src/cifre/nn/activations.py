"""The units: a = f(z), and on the way back delta = dC/da * f'(z)."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

from cifre.engine.arguments import per_sample
from cifre.engine.callback import call_python
from cifre.engine.compiler import Kernel
from cifre.engine.kernels import units
from cifre.engine.memory import Array, Tensor
from cifre.engine.windows import Gradient, align, dense
from cifre.errors import SettingError
from cifre.nn.passes import Backward, Layer, Pass


class Rising(Layer):
    """A unit that never falls as z rises, and whose slope can be told from its output."""

    function: ClassVar[Kernel]
    derivative: ClassVar[Kernel]

    def forward(self, p: Pass, z: Tensor) -> tuple[Tensor, Backward]:
        a = z.like()
        p.program.each(self.function, per_sample(z.stride), z, a)

        def backward(da: Gradient) -> Tensor:
            delta = z.like()
            p.program.each(self.derivative, per_sample(z.stride), a, dense(da), delta)
            return delta

        return a, backward


@dataclass
class Sigmoid(Rising):
    """a = 1 / (1 + e^-z), with slope a (1 - a)."""

    function, derivative = units.sigmoid, units.sigmoid_backward


@dataclass
class Tanh(Rising):
    """a = tanh z, with slope 1 - a^2."""

    function, derivative = units.tanh, units.tanh_backward


@dataclass
class ReLU(Rising):
    """a = max(z, 0), with slope 1 where a > 0."""

    function, derivative = units.relu, units.relu_backward


@dataclass
class Step(Layer):
    """The perceptron's output: 1 where z > 0, else 0."""

    def forward(self, p: Pass, z: Tensor) -> tuple[Tensor, Backward]:
        a = z.like()
        p.program.each(units.threshold, per_sample(z.stride), z, a)

        def backward(da: Gradient) -> Tensor:
            raise SettingError(
                "a Step has no slope to learn by: it can only come last, with the Perceptron loss"
            )

        return a, backward


@dataclass
class Softmax(Layer):
    """a = e^z / sum(e^z), over the channels of each pixel."""

    def forward(self, p: Pass, z: Tensor) -> tuple[Tensor, Backward]:
        z = align(p.program, z)
        a = z.like()
        p.program.each(units.softmax, per_sample(z.pixels), z.channels, z.pitch, z, a)

        def backward(da: Gradient) -> Tensor:
            """delta = a (da - a . da)"""
            delta = z.like()
            p.program.each(units.softmax_backward, per_sample(z.pixels), z.pitch, a, dense(da), delta)
            return delta

        return a, backward


@dataclass
class Activation(Layer):
    """Your own unit: `function(z)` and its `derivative(z)`, element by element in NumPy."""

    function: Callable[[Array], Array]
    derivative: Callable[[Array], Array]

    def forward(self, p: Pass, z: Tensor) -> tuple[Tensor, Backward]:
        a = z.like()
        call_python(p.program, self._activate, z, a)

        def backward(da: Gradient) -> Tensor:
            delta = z.like()
            call_python(p.program, self._chain, z, dense(da), delta)
            return delta

        return a, backward

    def _activate(self, z: Array, a: Array) -> None:
        a[...] = self.function(z.copy())

    def _chain(self, z: Array, da: Array, delta: Array) -> None:
        delta[...] = da * self.derivative(z.copy())
