"""What a layer is, and how a list of them becomes a forward pass and the backward pass that undoes it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from types import MappingProxyType

import numpy as np

from cifre.engine.arguments import Stream
from cifre.engine.gradients import Gradients
from cifre.engine.memory import Tensor
from cifre.engine.program import Program
from cifre.engine.windows import Gradient, dense
from cifre.nn.parameters import Parameter

Shape = tuple[int, int, int]
Backward = Callable[[Gradient], Gradient | None]
"""Takes the gradient of a layer's output, and gives that of its input if anything below needs it."""


class Layer:
    """Settings, the parameters that `build` makes from them, and the forward and backward rules."""

    parameters: Mapping[str, Parameter] = MappingProxyType({})
    layers: Sequence["Layer"] = ()
    """The layers inside this one."""

    def build(self, shape: Shape, rng: np.random.Generator) -> None:
        """Make the parameters for inputs of (height, width, channels)."""

    def forward(self, p: "Pass", x: Tensor) -> tuple[Tensor, Backward]:
        """Emit the forward rule. Return its output, and a function that emits the backward rule."""
        raise NotImplementedError


@dataclass
class Learning:
    """What a pass needs to train: a home for gradients, the number of the step, and random seeds."""

    gradients: Gradients
    clock: Stream
    seeds: np.random.Generator

    def seed(self) -> int:
        return int(self.seeds.integers(2**32))


@dataclass
class Pass:
    """One trip through the layers, emitted into `program`. With `rng`, it builds each on the way."""

    program: Program
    learning: Learning | None = None
    rng: np.random.Generator | None = None
    activations: dict[int, Tensor] = field(default_factory=dict)
    errors: dict[int, Tensor] = field(default_factory=dict)
    """Like `activations`, by the `id` of each layer, and only for a program that keeps its tensors."""

    @property
    def gradients(self) -> Gradients:
        assert self.learning, "only a training pass runs backward"
        return self.learning.gradients

    def run(self, layers: Sequence[Layer], x: Tensor) -> tuple[Tensor, Backward]:
        rules = []
        for layer in layers:
            if self.rng:
                layer.build(x.shape, self.rng)
            needed = x.needs_gradient or any(inner.parameters for _, inner in walk([layer]))
            x, rule = layer.forward(self, x)
            x.needs_gradient = needed and self.learning is not None
            self.activations[id(layer)] = x
            if x.needs_gradient:
                rules.append((layer, rule))

        def backward(gradient: Gradient | None) -> Gradient | None:
            for layer, rule in reversed(rules):
                assert gradient is not None
                if self.program.keep:
                    self.errors[id(layer)] = dense(gradient)
                gradient = rule(gradient)
            return gradient

        return x, backward


def walk(layers: Sequence[Layer], prefix: str = "") -> Iterator[tuple[str, Layer]]:
    """Every layer, those inside others too, with a path such as `3.0`."""
    for i, layer in enumerate(layers):
        yield f"{prefix}{i}", layer
        yield from walk(layer.layers, f"{prefix}{i}.")
