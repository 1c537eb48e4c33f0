"""Seeded random networks with data to suit them: odd sizes, one channel, batch 1, 1 to 4 threads."""

from dataclasses import dataclass

import numpy as np

from cifre import nn


@dataclass
class Case:
    network: nn.Network
    x: np.ndarray
    y: object
    threads: int


def random_case(seed, smooth=False):
    """`smooth` leaves out what has kinks, which finite differences stumble on."""
    rng = np.random.default_rng(seed)

    def pick(*options):
        return options[rng.integers(len(options))]

    def unit():
        return pick(nn.Sigmoid, nn.Tanh, *[nn.ReLU] * 2 * (not smooth))()

    batch = pick(1, 2, 3, 7, 10, 33, 70)
    shape = (
        (pick(1, 5, 9, 14, 21), pick(4, 7, 12, 19), pick(1, 1, 3, 16)) if seed % 4 else (pick(1, 3, 50, 300),)
    )
    layers, size, channels = [], np.array(shape[:2]), shape[-1]
    for _ in range(pick(1, 2, 3) if len(shape) == 3 else 0):
        padding, stride = (
            np.array([pick(0, 0, 1, 2) for _ in size]),
            np.array([pick(1, 1, 1, 2, 3) for _ in size]),
        )
        kernel = np.minimum([pick(1, 2, 3, 3, 5) for _ in size], size + padding)
        padding = np.minimum(padding, kernel - 1)  # else a map may be all padding, and batch norm divide by 0
        if pick(0, 0, 1):
            kernel, stride, padding = np.array([3, 3]), np.array([1, 1]), np.array([1, 1])
        channels = pick(1, 3, 16, 20, 33, 70)
        layers.append(nn.Conv(channels, tuple(kernel), stride=tuple(stride), padding=tuple(padding)))
        size = (size + 2 * padding - kernel) // stride + 1
        after = [unit()] + [nn.BatchNorm()] * pick(0, int(batch * size.prod() > 8))
        if pick(0, 0, 1):
            after.append(nn.Residual(nn.Conv(channels, 3, padding=1), unit()))
        if pick(0, 1, 1) and not smooth:
            window = np.minimum([pick(1, 2, 2, 3) for _ in size], size)
            step = pick(window, window, np.array([1, 2]), np.array([3, 3]))
            after.insert(pick(0, 1), nn.MaxPool(tuple(window), stride=tuple(step)))
            size = (size - window) // step + 1
            after = [
                layer for layer in after if batch * size.prod() > 8 or not isinstance(layer, nn.BatchNorm)
            ]
        layers += after
    for _ in range(pick(0, 1, 2)):
        units = pick(1, 5, 30, 100, 256)
        layers += [
            nn.Dense(units),
            *[nn.BatchNorm()] * pick(0, 0, int(batch > 8)),
            pick(unit(), unit(), nn.Softmax()),
        ]
        layers += [nn.Residual(nn.Dense(units), unit())] * pick(0, 0, 1)

    outputs = pick(2, 3, 10, 17)
    y = rng.integers(outputs, size=batch)
    head, loss, y = pick(
        ([], nn.LogLikelihood(), y),
        ([], nn.LogLikelihood(smoothing=0.1), y),
        ([], nn.CrossEntropy(), y),
        ([nn.Sigmoid()], nn.Quadratic(), y),
        ([], nn.Quadratic(), rng.normal(size=(batch, outputs))),
    )
    network = nn.Network(*layers, nn.Dense(outputs), *head, loss=loss, seed=seed).build(shape)
    vectors = {name: values for name, values in network.get_weights().items() if values.ndim == 1}
    network.set_weights(
        {name: values + rng.uniform(0, 0.3, values.shape) for name, values in vectors.items()}
    )
    pixels = rng.integers(256, size=(batch, *shape), dtype="u1")
    x = pick(rng.normal(size=pixels.shape).astype("f4"), pixels)
    return Case(network, x, y, pick(1, 2, 3, 4))
