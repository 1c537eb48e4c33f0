"""Muon (Jordan and others, 2024): each layer's step is made orthogonal, so that rare features learn as fast
as common ones. The first and last layers and the batch norms are left to Adam.
"""

import numpy as np
from numpy.typing import NDArray

from cifre import nn

MOMENTUM = 0.93
SQUARES_MOMENTUM = 0.99
WEIGHT_DECAY = 0.06
AVERAGE = 0.997
NARROWEST = 32
"""Layers with fewer filters than this are the first and the last."""
NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)
ADAM_SPREAD = 0.2
"""The root mean square of Adam's usual step. Muon's is scaled to match, so that one rate serves both."""


class Muon:
    """`state` holds all that it remembers, a moving average of the weights included."""

    def __init__(self, network: nn.Network) -> None:
        self.network = network
        self.state: dict[str, NDArray] = {"steps": np.zeros(1, np.int64)}
        for name, weights in network.get_weights().items():
            self.state[f"average/{name}"] = weights
            self.state |= {f"{slot}/{name}": np.zeros_like(weights) for slot in ("mean", "square")}

    @property
    def steps(self) -> int:
        return int(self.state["steps"][0])

    def step(self, gradients: dict[str, NDArray], rate: float) -> None:
        self.state["steps"] += 1
        weights = self.network.get_weights()
        for name, gradient in gradients.items():
            mean, square = self.state[f"mean/{name}"], self.state[f"square/{name}"]
            mean += (1 - MOMENTUM) * (gradient - mean)
            if gradient.ndim > 1 and gradient.shape[-1] >= NARROWEST:
                weights[name] *= 1 - rate * WEIGHT_DECAY
                weights[name] -= rate * orthogonal(mean + (1 - MOMENTUM) * (gradient - mean))
            else:
                square += (1 - SQUARES_MOMENTUM) * (gradient**2 - square)
                weights[name] -= rate * mean / (np.sqrt(square / (1 - SQUARES_MOMENTUM**self.steps)) + 1e-6)
        self.network.set_weights(weights)
        for name, values in weights.items():
            average = self.state[f"average/{name}"]
            average += max(1 - AVERAGE, 1 / self.steps) * (values - average)

    def averaged(self) -> dict[str, NDArray]:
        return {name: self.state[f"average/{name}"] for name in self.network.parameters}


def orthogonal(step: NDArray) -> NDArray:
    """The step, `(..., filters)`, with its singular values brought close to one another."""
    x = step.reshape(-1, step.shape[-1])
    x = x / (np.linalg.norm(x) + 1e-12)
    a, b, c = NEWTON_SCHULZ
    # The iteration runs on the small square matrix alone, and touches the tall one once.
    square = x.T @ x
    identity = whole = np.eye(len(square), dtype=np.float32)
    for _ in range(5):
        factor = a * identity + b * square + c * square @ square
        whole, square = whole @ factor, factor @ square @ factor
    return (x @ (whole * (ADAM_SPREAD * len(x) ** 0.5))).reshape(step.shape)
