"""Two small problems that can be drawn whole: spirals to tell apart, and a noisy curve to follow."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def spirals(
    points: int = 1000, classes: int = 3, *, noise: float = 0.2, seed: int = 0
) -> tuple[NDArray[Any], NDArray[Any]]:
    """(classes * points, 2) positions and their labels, arm after arm. `noise` is in radians."""
    labels = np.repeat(np.arange(classes), points)
    t = np.tile(np.linspace(0, 1, points), classes)
    angle = 2 * np.pi / classes * (2 * t + labels) + np.random.default_rng(seed).normal(0, noise, len(t))
    return np.column_stack([t * np.sin(angle), t * np.cos(angle)]).astype(np.float32), labels


def cubic(points: int = 100, *, noise: float = 0.3, seed: int = 0) -> tuple[NDArray[Any], NDArray[Any]]:
    """(points, 1) values of x from -1 to 1, and y = x^3 plus anything from 0 to `noise`."""
    x = np.linspace(-1, 1, points, dtype=np.float32)
    return x[:, None], x**3 + noise * np.random.default_rng(seed).random(points, np.float32)
