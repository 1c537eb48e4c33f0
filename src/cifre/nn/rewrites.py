"""Changes to a list of layers that give the same function for less work."""

import copy
from collections.abc import Sequence

from cifre.nn.activations import Rising
from cifre.nn.layers import BatchNorm, MaxPool, Residual, Weighted
from cifre.nn.parameters import Parameter
from cifre.nn.passes import Layer


def pool_first(layers: Sequence[Layer]) -> list[Layer]:
    """A rising unit keeps the largest value largest, so it can follow the pool and see fewer values."""
    result: list[Layer] = []
    for layer in layers:
        ahead = isinstance(layer, MaxPool) and bool(result) and isinstance(result[-1], Rising)
        result.insert(len(result) - ahead, layer)
    return result


def fold_batch_norm(layers: Sequence[Layer]) -> list[Layer]:
    """In prediction, a batch norm only scales and shifts: the weights before it can do that for nothing."""
    result: list[Layer] = []
    for layer in layers:
        if isinstance(layer, Residual):
            result.append(Residual(*fold_batch_norm(layer.layers)))
        elif isinstance(layer, BatchNorm) and result and isinstance(before := result[-1], Weighted):
            scale, shift = layer.coefficients()
            result[-1] = copy.copy(before)
            weights, biases = before.weights * scale, before.biases * scale + shift
            result[-1].parameters = {"weights": Parameter(weights), "biases": Parameter(biases)}
        else:
            result.append(layer)
    return result
