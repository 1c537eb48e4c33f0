"""The networks that the engine's benchmarks time."""

from dataclasses import dataclass

import numpy as np

from cifre import nn
from cifre.engine.memory import Tensor
from cifre.engine.program import Program
from cifre.nn.catalogue import OPTIMIZERS
from cifre.nn.inputs import volume
from cifre.nn.passes import Pass
from cifre.nn.settings import create


@dataclass
class Workload:
    network: nn.Network
    optimizer: nn.Optimizer
    batch: int

    def __post_init__(self) -> None:
        self.shape = (28, 28) if isinstance(self.network.layers[0], nn.Conv) else (784,)
        self.network.build(self.shape)

    def flops(self, training: bool) -> int:
        """For one sample, by the textbook count: no padding, and no credit taken for skipped zeros."""
        p = Pass(Program(1, 1))
        p.run(self.network.layers, Tensor(*volume(self.shape)))
        weighted = [layer for layer in self.network.layers if "weights" in layer.parameters]
        each = [2 * layer.weights.size * p.activations[id(layer)].pixels for layer in weighted]
        return 3 * sum(each) - each[0] if training else sum(each)

    def __str__(self) -> str:
        parts = []
        for layer in self.network.layers:
            match layer:
                case nn.Conv():
                    parts.append(
                        f"C{layer.filters}k{layer.kernel}" + f"s{layer.stride}" * (layer.stride != 1)
                    )
                case nn.Dense() | nn.MaxPool() | nn.BatchNorm():
                    parts.append(str(getattr(layer, "units", type(layer).__name__[0].replace("M", "P"))))
        return f"{'-'.join(parts)}, {type(self.optimizer).__name__}, batch {self.batch}"


def named(name: str) -> Workload:
    if name == "bn3x3":
        layers: list[nn.Layer] = []
        for channels in 32, 64:
            layers += [nn.Conv(channels, 3, padding=1), nn.BatchNorm(), nn.ReLU()] * 2 + [nn.MaxPool(2)]
        return Workload(nn.Network(*layers, nn.Dense(10)), nn.Adam(), 64)
    if name == "record":  # tuomaso/train_mnist_fast
        layers = [nn.Conv(24, 5), nn.MaxPool(2), nn.ReLU(), nn.Conv(32, 3), nn.MaxPool(2), nn.ReLU()]
        return Workload(nn.Network(*layers, nn.Dense(256), nn.ReLU(), nn.Dense(10)), nn.Adam(), 256)
    recipe = nn.Recipe.load(name)
    return Workload(recipe.network(), create(name, recipe.optimizer, OPTIMIZERS), int(recipe.batch_size))


def drawn(seed: int) -> Workload:
    """Even seeds give dense networks and odd ones ConvNets, with batches from 1 to 1,024."""
    rng = np.random.default_rng(seed)

    def spread(least: int, most: int) -> int:
        return round(np.exp(rng.uniform(np.log(least), np.log(most))))

    unit = (nn.ReLU, nn.ReLU, nn.Tanh, nn.Sigmoid)[rng.integers(4)]
    batch, size, layers = 2 ** int(rng.integers(11)), 28, []
    for _ in range(rng.integers(1, 4) * (seed % 2)):
        kernel = min(int(rng.choice([3, 3, 5])), size)
        padding, stride = kernel // 2 * int(rng.integers(2)), int(rng.choice([1, 1, 1, 2]))
        size = (size + 2 * padding - kernel) // stride + 1
        pooled = stride == 1 and size >= 4 and rng.random() < 0.7
        layers += [nn.Conv(spread(8, 96), kernel, stride=stride, padding=padding)]
        layers += [nn.BatchNorm()] * (batch > 4 and rng.random() < 0.3) + [nn.MaxPool(2)] * pooled + [unit()]
        size //= 1 + pooled
    for _ in range(1 if seed % 2 else rng.integers(1, 4)):
        layers += [nn.Dense(spread(32, 256 if seed % 2 else 2048)), unit()]
    return Workload(nn.Network(*layers, nn.Dense(10)), (nn.SGD(0.003), nn.Adam(3e-4))[rng.integers(2)], batch)
