"""The training loop taken apart into its five calls, with every layer open to inspection."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from cifre.engine.memory import Array, Tensor
from cifre.errors import DataError, SettingError
from cifre.nn.network import Network
from cifre.nn.optimizers import SGD, Optimizer
from cifre.nn.settings import thread_count
from cifre.nn.stepping import EngineStepper, Method, Plan
from cifre.nn.tasks import Values

FORWARD, COST, BACKWARD, UPDATE = range(4)


class Loop:
    """Runs the same program as `fit`, a part at a time: forward, loss, zero_grad, backward, step."""

    def __init__(
        self, network: Network, optimizer: Optimizer | None = None, *, threads: int | None = None
    ) -> None:
        self.network, self.optimizer, self.threads = network, optimizer or SGD(0.1), thread_count(threads)
        self.steps = 0
        self._stepper: EngineStepper | None = None
        self._done = FORWARD - 1

    def forward(self, x: ArrayLike) -> Array:
        """The outputs for a batch, as in training: dropout drops, and batch norm goes by this batch."""
        network, samples = self.network, self.network.take(x)
        if self._stepper is None:
            self._stepper = EngineStepper(Method(network, self.optimizer), self.threads, inspect=True)
        self._x, self._plan = x, self._stepper.prepare(samples, len(samples))
        self._plan.feed.choose(samples, np.arange(len(samples)))
        self._run(FORWARD)
        self._done = FORWARD
        outputs = np.array(self._plan.output.values())
        are_maps = outputs.shape[1:3] != (1, 1) and None not in network.input_shape
        return (Values() if are_maps else network.task).present(outputs)

    def loss(self, y: Any) -> float:
        """The mean cost of the last `forward` against the right answers."""
        plan = self._after(FORWARD, "forward")
        samples, targets = self.network.examples(self._x, y)
        plan.scorer.choose(targets, np.arange(len(samples)))
        self._run(COST)
        self._done = COST
        return plan.scorer.total() / len(samples)

    def zero_grad(self) -> None:
        for buffer in self._stepper.buffers.values() if self._stepper else ():
            buffer.fill(0)

    def backward(self) -> None:
        """Add the gradient of the last `loss` to `gradients`."""
        self._after(COST, "loss")
        self._run(BACKWARD)
        self._done = BACKWARD

    def step(self) -> None:
        """Move the weights by `gradients` and the optimiser's penalties, at its present rate."""
        self._after(FORWARD, "forward")
        self._run(UPDATE)
        self.steps += 1

    @property
    def activations(self) -> list[Array]:
        """Each layer's output in the last `forward`."""
        tensors = self._after(FORWARD, "forward").p.activations
        return [_read(tensors[id(layer)]) for layer in self.network.layers]

    @property
    def errors(self) -> list[Array | None]:
        """The gradient of the mean cost by each layer's output, in the last `backward`.

        It is None where learning has no use for it: below the first weights, and at the loss's own unit.
        """
        tensors = self._after(BACKWARD, "backward").p.errors
        return [_read(tensors[id(layer)]) if id(layer) in tensors else None for layer in self.network.layers]

    @property
    def gradients(self) -> dict[str, Array]:
        """What has added up since `zero_grad`, by the names of `get_weights`, without penalties."""
        buffers = self._stepper.buffers if self._stepper else {}
        return {
            name: p.unpack(buffers[p].sum(0)) for name, p in self.network.parameters.items() if p in buffers
        }

    def _after(self, part: int, name: str) -> Plan:
        if self._done < part:
            raise SettingError(f"call {name} first: the order is forward, loss, zero_grad, backward, step")
        return self._plan

    def _run(self, part: int) -> None:
        assert self._stepper
        self._plan.pace(np.array([self.optimizer.rate]), self.steps)
        self._stepper.touch()
        self._plan.routines[part].run()


def _read(tensor: Tensor) -> Array:
    values = np.array(tensor.values())
    return values[:, 0, 0] if tensor.pixels == 1 else values


def check_gradients(
    network: Network, x: ArrayLike, y: Any, *, probes: int = 20, step: float = 3e-3
) -> dict[str, float]:
    """For each parameter, how far backpropagation is from finite differences, as a share of their size.

    It nudges `probes` entries of each by `step`. In single precision, right gradients stay under about 0.02;
    a nudge across the kink of a ReLU or a pool adds to that. The network is left as it was.
    """
    if not len(np.asarray(x)):
        raise DataError("x has no samples")
    loop, rng = Loop(network, threads=1), np.random.default_rng(0)
    network.examples(x, y)
    original = network.get_weights()

    def cost(name: str, index: int, nudge: float) -> float:
        values = original[name].copy()
        values.flat[index] += nudge
        network.set_weights({**original, name: values})
        loop.forward(x)
        return loop.loss(y)

    try:
        loop.forward(x)
        noise = 1e-5 * max(abs(loop.loss(y)), 1) / step  # what rounding the cost does to a difference
        loop.backward()
        misses = {}
        for name, gradient in loop.gradients.items():
            indices = rng.permutation(gradient.size)[:probes]
            measured = np.array([cost(name, i, step) - cost(name, i, -step) for i in indices]) / (2 * step)
            claimed = gradient.flat[indices]
            size = max(np.linalg.norm(measured), np.linalg.norm(claimed), noise * np.sqrt(len(indices)))
            misses[name] = float(np.linalg.norm(measured - claimed) / size)
        return misses
    finally:
        network.set_weights(original)
