"""Winograd's convolution (Lavin and Gray, 2015), with 36 products for a tile of 6x6 inputs.

    tile of z = A [(G w G.T) * (B a B.T)] A.T

A 3x3 kernel gives 4x4 outputs, which would take 144 products, and a 5x5 one gives 2x2, which would take 100.
All three transforms are linear, so their gradients are the same transforms with the matrices transposed.
"""

import numpy as np

from cifre.engine.compiler import kernel, training_kernel
from cifre.engine.host import LANES
from cifre.engine.kernels.matrices import Matrix
from cifre.engine.tiles import sandwich
from cifre.engine.vectors import Floats, load

B = np.array(
    [
        [4, 0, -5, 0, 1, 0],
        [0, -4, -4, 1, 1, 0],
        [0, 4, -4, -1, 1, 0],
        [0, -2, -1, 2, 1, 0],
        [0, 2, -1, -2, 1, 0],
        [0, 4, 0, -5, 0, 1],
    ]
)
POINTS, SCALES = [0, 1, -1, 2, -2], np.array([[6], [-4], [-4], [1], [1], [24]]) / 24


def _values(terms: int) -> np.ndarray:
    """From a polynomial's coefficients to its values at the points, and at infinity."""
    return np.vstack([np.vander(POINTS, terms, increasing=True), np.eye(terms)[-1]])


G, A = SCALES * _values(3), _values(4).T

_b, _g, _a = sandwich(B), sandwich(G), sandwich(A, onto="bias")
_g_5x5, _a_5x5 = sandwich(SCALES * _values(5)), sandwich(_values(2).T, onto="bias")
_b_back, _g_back, _a_back = sandwich(B.T, onto="target"), sandwich(G.T, onto="target"), sandwich(A.T)

# In each kernel a row of `x` or `y` is a tile, and its columns are the tile's cells of `depth` channels.


@kernel
def transform_inputs(x: Matrix, y: Matrix, depth: int) -> None:
    for i in range(x.height):
        for c in range(0, depth, LANES):
            _b(x, y, i, c, 0)


@kernel
def transform_weights(x: Matrix, y: Matrix, depth: int) -> None:
    for i in range(x.height):
        for c in range(0, depth, LANES):
            _g(x, y, i, c, 0)


@kernel
def transform_outputs(x: Matrix, y: Matrix, depth: int, bias: Floats) -> None:
    for i in range(x.height):
        for c in range(0, depth, LANES):
            _a(x, y, i, c, load(bias, c))


@kernel
def transform_weights_5x5(x: Matrix, y: Matrix, depth: int) -> None:
    for i in range(x.height):
        for c in range(0, depth, LANES):
            _g_5x5(x, y, i, c, 0)


@kernel
def transform_outputs_5x5(x: Matrix, y: Matrix, depth: int, bias: Floats) -> None:
    for i in range(x.height):
        for c in range(0, depth, LANES):
            _a_5x5(x, y, i, c, load(bias, c))


@training_kernel
def add_input_gradients(x: Matrix, y: Matrix, depth: int) -> None:
    for i in range(x.height):
        for c in range(0, depth, LANES):
            _b_back(x, y, i, c, 0)


@training_kernel
def add_weight_gradients(x: Matrix, y: Matrix, depth: int) -> None:
    for i in range(x.height):
        for c in range(0, depth, LANES):
            _g_back(x, y, i, c, 0)


@training_kernel
def transform_errors(x: Matrix, y: Matrix, depth: int) -> None:
    for i in range(x.height):
        for c in range(0, depth, LANES):
            _a_back(x, y, i, c, 0)
