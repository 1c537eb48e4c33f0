"""Winograd's F(4x4, 3x3) convolution (Lavin and Gray, 2015): 36 products a tile in place of 144.

    tile of z = A [(G w G.T) * (B a B.T)] A.T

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
G = np.array([[6, 0, 0], [-4, -4, -4], [-4, 4, -4], [1, 2, 4], [1, -2, 4], [0, 0, 24]]) / 24
A = np.array([[1, 1, 1, 1, 1, 0], [0, 1, -1, 2, -2, 0], [0, 1, 1, 4, 4, 0], [0, 1, -1, 8, -8, 1]])

_b, _g, _a = sandwich(B), sandwich(G), sandwich(A, onto="bias")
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
