"""The layers. As in the textbooks, `a` is an activation, `z = a w + b`, and `delta` is dC/dz."""

import math
from collections.abc import Callable
from dataclasses import KW_ONLY, astuple, dataclass

import numpy as np

from cifre.engine.arguments import before_block, per_sample
from cifre.engine.batchnorm import Normalising, scale_and_shift
from cifre.engine.kernels import units
from cifre.engine.kernels.normalising import EPSILON
from cifre.engine.linear import linear
from cifre.engine.memory import Array, Tensor, check_size
from cifre.engine.windows import Gradient, Pair, PooledGradient, Pooling, Window, add, align, dense
from cifre.errors import SettingError
from cifre.nn.parameters import Exposed, Parameter
from cifre.nn.passes import Backward, Layer, Pass, Shape
from cifre.nn.settings import choice, pair, real, whole

MOST_UNITS = 2**16

Start = Callable[[np.random.Generator, tuple[int, ...], int], Array]
STARTS: dict[str, Start] = {
    "scaled": lambda rng, shape, fan_in: rng.standard_normal(shape, np.float32) / math.sqrt(fan_in),
    "he": lambda rng, shape, fan_in: rng.standard_normal(shape, np.float32) * math.sqrt(2 / fan_in),
    "normal": lambda rng, shape, fan_in: rng.standard_normal(shape, np.float32),
    "uniform": lambda rng, shape, fan_in: (2 * rng.random(shape, np.float32) - 1) / math.sqrt(fan_in),
    "zeros": lambda rng, shape, fan_in: np.zeros(shape, np.float32),
}
RANDOM_BIASES = "normal", "uniform"


class Weighted(Layer):
    """z = a w + b, over each window of the input."""

    init: str
    weights = Exposed()
    biases = Exposed()

    def window(self, x: Tensor) -> Window:
        raise NotImplementedError

    def start(self, shape: tuple[int, ...], rng: np.random.Generator) -> None:
        check_size(math.prod(shape))
        fan_in, draw = math.prod(shape[:-1]), STARTS[self.init]
        weights = draw(rng, shape, fan_in)
        biases = (draw if self.init in RANDOM_BIASES else STARTS["zeros"])(rng, shape[-1:], fan_in)
        self.parameters = {"weights": Parameter(weights, penalised=True), "biases": Parameter(biases)}

    def forward(self, p: Pass, a: Tensor) -> tuple[Tensor, Backward]:
        product = linear(p.program, a, self.window(a), self.parameters["weights"], self.parameters["biases"])

        def backward(delta: Gradient) -> Tensor | None:
            """dC/dw = a.T delta;  dC/db = the sum of delta;  dC/da = delta w.T"""
            return product.backward(delta, p.gradients)

        return product.output, backward


@dataclass
class Dense(Weighted):
    """Every unit sees the whole input. `weights` is (inputs, units); pictures flatten channels last."""

    units: int
    _: KW_ONLY
    init: str = "scaled"

    def __post_init__(self) -> None:
        self.units, self.init = whole("units", self.units, most=MOST_UNITS), choice("init", self.init, STARTS)

    def build(self, shape: Shape, rng: np.random.Generator) -> None:
        self.start((math.prod(shape), self.units), rng)

    def window(self, x: Tensor) -> Window:
        return Window((x.height, x.width))


@dataclass
class Conv(Weighted):
    """`filters` feature maps. `weights` is (kernel rows, kernel columns, input channels, filters)."""

    filters: int
    kernel: int | Pair
    _: KW_ONLY
    stride: int | Pair = 1
    padding: int | Pair = 0
    init: str = "scaled"

    def __post_init__(self) -> None:
        self.filters = whole("filters", self.filters, most=MOST_UNITS)
        self.init = choice("init", self.init, STARTS)
        self._window = Window(
            pair("kernel", self.kernel), pair("stride", self.stride), pair("padding", self.padding, 0)
        )
        self.kernel, self.stride, self.padding = map(_brief, astuple(self._window))

    def build(self, shape: Shape, rng: np.random.Generator) -> None:
        self._window.places(*shape[:2])
        self.start((*self._window.size, shape[2], self.filters), rng)

    def window(self, x: Tensor) -> Window:
        return self._window


@dataclass
class MaxPool(Layer):
    """The largest value in each window. The windows tile the input unless a `stride` is given."""

    size: int | Pair
    _: KW_ONLY
    stride: int | Pair | None = None

    def __post_init__(self) -> None:
        size = pair("size", self.size)
        self.window = Window(size, size if self.stride is None else pair("stride", self.stride))
        self.size, self.stride = _brief(size), self.stride and _brief(self.window.stride)

    def forward(self, p: Pass, x: Tensor) -> tuple[Tensor, Backward]:
        pool = Pooling(p.program, x, self.window)

        def backward(dy: Gradient) -> Gradient:
            """Each window's gradient goes to its winner."""
            return PooledGradient(pool, dense(dy))

        return pool.output, backward


@dataclass
class Dropout(Layer):
    """In training, silences a share `rate` of its inputs and scales up the rest to make up for them."""

    rate: float = 0.5

    def __post_init__(self) -> None:
        self.rate = real("rate", self.rate, below=1)

    def forward(self, p: Pass, x: Tensor) -> tuple[Tensor, Backward]:
        if not p.learning:
            return x, lambda dy: dy
        mask = per_sample(x.stride), before_block(x.stride), self.rate, p.learning.seed(), p.learning.clock

        def masked(values: Gradient) -> Tensor:
            result = x.like()
            p.program.each(units.dropout, mask, dense(values), result, cycles=x.stride / 2)
            return result

        return masked(x), masked


@dataclass
class BatchNorm(Layer):
    """y = gamma (x - mean) / deviation + beta for each channel.

    Training uses the batch's own statistics, and prediction their running averages.
    """

    momentum: float = 0.1

    gamma = Exposed()
    beta = Exposed()
    means = Exposed()
    variances = Exposed()

    def __post_init__(self) -> None:
        self.momentum = real("momentum", self.momentum, below=1)

    def build(self, shape: Shape, rng: np.random.Generator) -> None:
        starts = {"gamma": 1, "beta": 0, "means": 0, "variances": 1}
        self.parameters = {name: Parameter(np.full(shape[2], value)) for name, value in starts.items()}

    def coefficients(self) -> tuple[Array, Array]:
        """The scale and shift that this layer amounts to in prediction."""
        scale = self.gamma / np.sqrt(self.variances + EPSILON)
        return scale, self.beta - scale * self.means

    def forward(self, p: Pass, x: Tensor) -> tuple[Tensor, Backward]:
        if not p.learning:
            return scale_and_shift(p.program, x, *self.coefficients()), lambda dy: None
        normalising = Normalising(p.program, x, list(self.parameters.values()), self.momentum)

        def backward(dy: Gradient) -> Tensor | None:
            dgamma, dbeta = (p.gradients.buffer(self.parameters[name]) for name in ("gamma", "beta"))
            return normalising.backward(dense(dy), dgamma, dbeta)

        return normalising.output, backward


class Residual(Layer):
    """y = x + layers(x)."""

    def __init__(self, *layers: Layer) -> None:
        self.layers = check_layers(layers)

    def __repr__(self) -> str:
        return f"Residual({', '.join(map(repr, self.layers))})"

    def forward(self, p: Pass, x: Tensor) -> tuple[Tensor, Backward]:
        x = align(p.program, x)
        branch, branch_backward = p.run(self.layers, x)
        if branch.shape != x.shape:
            raise SettingError(
                f"a residual branch must keep its input's shape {x.shape}, not give {branch.shape}"
            )

        def backward(gradient: Gradient) -> Tensor | None:
            dy = dense(gradient)
            through = branch_backward(dy)
            return add(p.program, dy, dense(through)) if through and x.needs_gradient else None

        return add(p.program, x, branch), backward


def _brief(sizes: Pair) -> int | Pair:
    return sizes[0] if sizes[0] == sizes[1] else sizes


def check_layers(layers: tuple[Layer, ...]) -> list[Layer]:
    for layer in layers:
        if not isinstance(layer, Layer):
            raise SettingError(
                f"expected layers such as Dense(10), each an argument of its own, not {layer!r}"
            )
    if not layers:
        raise SettingError("expected at least one layer")
    return list(layers)
