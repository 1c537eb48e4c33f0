"""How a gradient moves the weights, and how the learning rate changes over a run.

`weight_decay` is the coefficient of w in the mean gradient and `l1` that of sign(w). Both spare the biases.
"""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from cifre.engine.arguments import Stream
from cifre.engine.compiler import Kernel
from cifre.engine.kernels import updates
from cifre.engine.memory import Array
from cifre.nn.settings import real, whole


@dataclass
class Optimizer:
    rate: float
    _: KW_ONLY
    weight_decay: float = 0
    l1: float = 0

    def __post_init__(self) -> None:
        self.rate = real("rate", self.rate)
        self.weight_decay, self.l1 = real("weight_decay", self.weight_decay), real("l1", self.l1)

    @property
    def slots(self) -> tuple[str, ...]:
        """What it remembers about each weight."""
        return ()

    @property
    def l2(self) -> float:
        """The part of the decay that goes through the gradient."""
        return self.weight_decay

    def rule(self, slots: list[Array], clock: Stream, penalised: bool) -> tuple[Kernel, tuple[Any, ...]]:
        """The update's kernel, and the arguments that are particular to it."""
        raise NotImplementedError


@dataclass
class SGD(Optimizer):
    """w -= rate * v, where v = momentum * v + gradient."""

    _: KW_ONLY
    momentum: float = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        self.momentum = real("momentum", self.momentum, below=1)

    @property
    def slots(self) -> tuple[str, ...]:
        return ("velocity",) if self.momentum else ()

    def rule(self, slots: list[Array], clock: Stream, penalised: bool) -> tuple[Kernel, tuple[Any, ...]]:
        return (updates.descend_with_momentum, (*slots, self.momentum)) if slots else (updates.descend, ())


@dataclass
class Adam(Optimizer):
    """Each weight moves by its gradient's running mean over its running root mean square."""

    rate: float = 0.001
    _: KW_ONLY
    beta1: float = 0.9
    beta2: float = 0.999

    epsilon = 1e-8

    def __post_init__(self) -> None:
        super().__post_init__()
        self.beta1, self.beta2 = real("beta1", self.beta1, below=1), real("beta2", self.beta2, below=1)

    @property
    def slots(self) -> tuple[str, ...]:
        return "mean", "square"

    def rule(self, slots: list[Array], clock: Stream, penalised: bool) -> tuple[Kernel, tuple[Any, ...]]:
        decoupled = (self.weight_decay - self.l2) * penalised
        return updates.adam, (*slots, clock, self.beta1, self.beta2, self.epsilon, decoupled)


@dataclass
class AdamW(Adam):
    """Adam whose decay shrinks the weights directly, by rate * weight_decay a step."""

    _: KW_ONLY
    weight_decay: float = 0.01

    @property
    def l2(self) -> float:
        return 0


@dataclass
class Triangle:
    """The rate climbs in a straight line for the share `warmup` of the run, then falls in one to zero."""

    warmup: float = 0.2

    def __post_init__(self) -> None:
        self.warmup = real("warmup", self.warmup, below=1)

    def __call__(self, progress: Array) -> Array:
        return np.interp(progress, [0, self.warmup, 1], [0, 1, 0])


@dataclass
class Cosine(Triangle):
    """The rate climbs and falls along half cosines."""

    warmup: float = 0

    def __call__(self, progress: Array) -> Array:
        return (1 - np.cos(np.pi * super().__call__(progress))) / 2


@dataclass
class Stairs:
    """The rate is multiplied by `factor` at `drops` evenly spaced points of the run."""

    drops: int = 2
    factor: float = 0.1

    def __post_init__(self) -> None:
        self.drops, self.factor = whole("drops", self.drops, most=10**6), real("factor", self.factor, below=1)

    def __call__(self, progress: Array) -> Array:
        return self.factor ** np.floor(progress * (self.drops + 1))
