"""z = patches(a) @ w + b: a convolution, or a dense layer when one patch is all of a. Its gradients are

    dw = patches(a).T @ dz        patches(da) += dz @ w.T

There are three ways to do the work, and the shapes decide which is quickest.
"""

from cifre.engine.linear import winograd
from cifre.engine.linear.base import SPARSE_SAMPLES, Linear
from cifre.engine.linear.by_columns import ByColumns
from cifre.engine.linear.by_samples import BySamples
from cifre.engine.memory import Tensor, Weights
from cifre.engine.program import Program
from cifre.engine.stages import CACHED_FLOATS
from cifre.engine.windows import Window


def linear(program: Program, a: Tensor, window: Window, w: Weights, b: Weights) -> Linear:
    """Emit the forward pass."""
    way: type[Linear] = BySamples
    if window.places(a.height, a.width) == (1, 1):
        # In prediction, weights that fit in a core's cache can be in every core's at no cost.
        shared = (
            program.derived is not None and w.data.size <= CACHED_FLOATS and program.batch > SPARSE_SAMPLES
        )
        if not shared and program.batch * (w.height + w.width) < 2 * w.height * w.width:
            way = ByColumns
    elif winograd.is_faster(program, a, window, w):
        way = winograd.Winograd
    return way(program, a, window, w, b)
