"""A network with its optimiser's memory, for taking steps on whatever batches come."""

import contextlib
import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from cifre.engine.memory import Array
from cifre.errors import DataError, DivergenceError, SettingError
from cifre.nn.augmentation import Augment
from cifre.nn.gpu import check_device
from cifre.nn.optimizers import Optimizer
from cifre.nn.settings import real, thread_count
from cifre.nn.stepping import EngineStepper, Method, Stepper
from cifre.nn.tasks import Targets

if TYPE_CHECKING:
    from cifre.nn.network import Network


class Trainer:
    """`fit` drives one of these. Use it yourself when batches come from a generator or differ in width.

    With `average`, it keeps a moving average of the weights that forgets by that factor each step.
    """

    def __init__(
        self,
        network: "Network",
        optimizer: Optimizer,
        *,
        augment: Augment | None = None,
        average: float = 0,
        threads: int | None = None,
        device: str = "cpu",
    ) -> None:
        if not isinstance(optimizer, Optimizer):
            raise SettingError(f"optimizer must be one such as SGD(0.1) or Adam(), not {optimizer!r}")
        if augment is not None and not isinstance(augment, Augment):
            raise SettingError(f"augment must be one such as Augment(shift=2), not {augment!r}")
        check_device(device)
        self.network, self.optimizer, self.augment, self.device = network, optimizer, augment, device
        self.average, self.threads = real("average", average, below=1), thread_count(threads)
        self.steps = 0
        self._stepper: Stepper | None = None

    def step(self, x: ArrayLike, y: Any, rate: float | None = None) -> float:
        """Learn from one batch, at the optimiser's rate unless another is given. Returns the mean cost."""
        samples, targets = self.network.examples(x, y)
        rates = np.array([self.optimizer.rate if rate is None else real("rate", rate)])
        cost = self.run(samples, targets, np.arange(len(samples))[None], rates)
        self.stepper.publish()
        return cost / len(samples)

    def run(self, x: Array, targets: Targets, order: Array, rates: Array) -> float:
        """A step on the prepared samples in each row of `order`. Returns their total cost."""
        cost = self.stepper.run(x, targets, order, rates, self.steps)
        self.steps += len(order)
        if not math.isfinite(cost):
            raise self.divergence()
        return cost

    def divergence(self) -> DivergenceError:
        return DivergenceError(
            f"training diverged within {self.steps:,} steps: lower the learning rate from "
            f"{self.optimizer.rate:g}, or scale the data"
        )

    @contextlib.contextmanager
    def averaged(self) -> Iterator[None]:
        """Within this, the network holds the averaged weights, if there are any."""
        self.stepper.publish()
        if not self.average or not self.steps:
            yield
            return
        own, state = self.network.get_weights(), self.stepper.state()
        try:
            self.network.set_weights({name: state[f"average/{name}"] for name in own})
            yield
        finally:
            self.network.set_weights(own)

    def state(self) -> dict[str, Array]:
        """All that `restore` needs to carry on from here, the weights included."""
        self.stepper.publish()
        weights = {f"weights/{name}": values for name, values in self.network.get_weights().items()}
        return {**weights, **self.stepper.state(), "steps": np.array([self.steps])}

    def restore(self, state: dict[str, Array]) -> None:
        self.network.set_weights({name: state[f"weights/{name}"] for name in self.network.parameters})
        self.stepper.restore(state)
        self.steps = int(state["steps"][0])

    @property
    def stepper(self) -> Stepper:
        if self._stepper is None:
            network = self.network
            if self.augment and len(network.input_shape) < 2:
                raise DataError(f"only pictures can be augmented, not samples of shape {network.input_shape}")
            method = Method(network, self.optimizer, self.augment, self.average)
            if self.device == "cpu":
                self._stepper = EngineStepper(method, self.threads)
            else:
                from cifre.nn.gpu.stepping import TorchStepper

                self._stepper = TorchStepper(method, self.device)
        return self._stepper
