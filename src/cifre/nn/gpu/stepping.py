"""Training steps in PyTorch. The data stays on the device, and on a GPU each step replays a CUDA graph."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from cifre.engine.memory import Array
from cifre.nn.gpu.translation import TorchNetwork, distort
from cifre.nn.losses import CTC
from cifre.nn.optimizers import SGD, Adam
from cifre.nn.stepping import Method
from cifre.nn.tasks import Targets

WARM_UP_STEPS = 3
"""Libraries choose algorithms and allocate on their first calls, which a graph cannot record."""


@dataclass
class _Step:
    """A graph always reads the same memory, so each batch is gathered into `x` and `y` first."""

    x: Tensor
    y: Tensor
    take: Callable[[], None]


class TorchStepper:
    def __init__(self, method: Method, device: str) -> None:
        self.method, self.device = method, torch.device("cpu" if device == "torch" else device)
        self.net = TorchNetwork(method.network, str(self.device))
        self.slots = {
            f"{slot}/{name}": torch.zeros_like(tensor)
            for name, tensor in self.net.tensors.items()
            for slot in method.slots
        }
        self.rate, self.clock, self.total = torch.zeros(3, dtype=torch.float64, device=self.device)
        self._gpus = [self.device.index or 0] if self.device.type == "cuda" else []
        self._steps: dict[tuple[object, ...], _Step] = {}
        self._resident: dict[str, tuple[Array, Tensor]] = {}

    def prepare(self, x: Array, batch: int) -> _Step:
        key = x.shape[1:], x.dtype, batch
        if key not in self._steps:
            network = self.method.network
            samples = torch.zeros(
                batch,
                *x.shape[1:],
                dtype=torch.uint8 if x.dtype == np.uint8 else torch.float32,
                device=self.device,
            )
            targets = torch.zeros(
                batch, int(np.prod(network.task.target_shape(network.output_shape(x)))), device=self.device
            )
            step = self._steps[key] = _Step(samples, targets, lambda: self._take(samples, targets))
            if self._gpus and not isinstance(network.loss, CTC):  # CTC reads its labels on the host
                step.take = self._record(step.take)
        return self._steps[key]

    def run(self, x: Array, targets: Targets, order: Array, rates: Array, clock: int) -> float:
        step = self.prepare(x, order.shape[1])
        samples, table = self._upload("x", x), self._upload("y", targets.table).flatten(1)
        picks, rows, paces = (
            torch.tensor(a, device=self.device) for a in (order, targets.rows[order], rates)
        )
        generator = torch.cuda.default_generators[self._gpus[0]] if self._gpus else torch.default_generator
        first_seed = int(np.random.default_rng(self.method.seed).integers(2**31))
        self.total.zero_()
        self.clock.fill_(clock)
        with torch.random.fork_rng(self._gpus):
            for i in range(len(order)):
                generator.manual_seed(first_seed + clock + i)  # so that a resumed run draws the same
                torch.index_select(samples, 0, picks[i], out=step.x)
                torch.index_select(table, 0, rows[i], out=step.y)
                self.rate.copy_(paces[i])
                step.take()
        return float(self.total)

    def publish(self) -> None:
        self.method.network.set_weights(_download(self.net.tensors))

    def state(self) -> dict[str, Array]:
        return _download(self.slots)

    @torch.no_grad()
    def restore(self, state: dict[str, Array]) -> None:
        values = state | self.method.network.get_weights()
        for name, tensor in (self.slots | self.net.tensors).items():
            tensor.copy_(torch.tensor(values[name]))

    def _upload(self, role: str, array: Array) -> Tensor:
        if role not in self._resident or self._resident[role][0] is not array:
            self._resident[role] = array, torch.tensor(array, device=self.device)
        return self._resident[role][1]

    def _record(self, take: Callable[[], None]) -> Callable[[], None]:
        self.publish()
        state, graph = self.state(), torch.cuda.CUDAGraph()
        with torch.cuda.device(self.device), torch.random.fork_rng(self._gpus):
            side = torch.cuda.Stream()
            side.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(side):
                for _ in range(WARM_UP_STEPS):
                    take()
            torch.cuda.current_stream().wait_stream(side)
            with torch.cuda.graph(graph, stream=side):
                take()
        self.restore(state)  # warming up was no training
        return graph.replay

    def _take(self, x: Tensor, y: Tensor) -> None:
        method = self.method
        pixels = x / 255 if x.dtype == torch.uint8 else x
        cost = self.net.cost(distort(pixels, method.augment) if method.augment else pixels, y)
        learned = {name: tensor for name, tensor in self.net.tensors.items() if tensor.requires_grad}
        gradients = torch.autograd.grad(cost, list(learned.values()))
        with torch.no_grad():
            self.total += cost * len(x)
            self.clock += 1
            for (name, w), gradient in zip(learned.items(), gradients, strict=True):
                self._update(name, w, gradient)
            if method.average:
                share = ((1 - method.average) / (1 - method.average**self.clock)).float()
                for name, w in self.net.tensors.items():
                    self.slots[f"average/{name}"].lerp_(w, share)

    def _update(self, name: str, w: Tensor, gradient: Tensor) -> None:
        optimizer = self.method.optimizer
        if name.endswith("weights"):
            if optimizer.l2 or optimizer.l1:
                gradient = gradient + optimizer.l2 * w + optimizer.l1 * w.sign()
            if decoupled := optimizer.weight_decay - optimizer.l2:
                w *= 1 - self.rate * decoupled
        if isinstance(optimizer, Adam):
            mean = self.slots[f"mean/{name}"].lerp_(gradient, 1 - optimizer.beta1)
            square = self.slots[f"square/{name}"].lerp_(gradient.square(), 1 - optimizer.beta2)
            root = (square / (1 - optimizer.beta2**self.clock)).sqrt() + optimizer.epsilon
            gradient = mean / (1 - optimizer.beta1**self.clock) / root
        elif isinstance(optimizer, SGD) and optimizer.momentum:
            gradient = self.slots[f"velocity/{name}"].mul_(optimizer.momentum).add_(gradient)
        w -= self.rate * gradient


def _download(tensors: dict[str, Tensor]) -> dict[str, Array]:
    return {name: tensor.detach().cpu().numpy().copy() for name, tensor in tensors.items()}
