"""The JSON files that Nielsen's network2.py saves: sigmoids throughout, on pixels from 0 to 1."""

import json
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from cifre.errors import ModelError
from cifre.nn.activations import Sigmoid
from cifre.nn.layers import Dense
from cifre.nn.losses import CrossEntropy, Quadratic
from cifre.nn.network import Network
from cifre.nn.settings import choice

LARGEST_FILE = 2**28
COSTS = {"QuadraticCost": Quadratic, "CrossEntropyCost": CrossEntropy}


def is_json(path: Path) -> bool:
    """He gives his files any name. One of ours starts with a multiple of 8, which `{` is not."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(1) == b"{" or path.suffix.lower() == ".json"


def load_nielsen(path: Path) -> Network:
    if path.stat().st_size > LARGEST_FILE:
        raise ModelError(f"{path} is over {LARGEST_FILE >> 20} MB, the limit for a network in JSON")
    try:
        return _create(json.loads(path.read_bytes()))
    except KeyError as error:
        raise ModelError(f"{path} is not a network in Nielsen's JSON: it lacks {error}") from None
    except (ValueError, TypeError, OverflowError, RecursionError) as error:
        raise ModelError(f"{path} is not a network in Nielsen's JSON: {error}") from None


def _create(saved: dict[str, Any]) -> Network:
    sizes, weights = saved["sizes"], dict[str, Any]()
    if not len(sizes) - 1 == len(saved["weights"]) == len(saved["biases"]) > 0:
        raise ValueError("it needs weights and biases for each of its sizes after the first")
    for i, (inputs, outputs) in enumerate(pairwise(sizes)):
        w, b = np.array(saved["weights"][i], float), np.array(saved["biases"][i], float)
        if (w.shape, b.shape) != ((outputs, inputs), (outputs, 1)):
            raise ValueError(f"the weights or biases of layer {i + 1} do not match its sizes")
        if not np.all(np.abs(np.hstack([w, b])) < np.finfo(np.float32).max):
            raise ValueError("some weights are not finite numbers")
        weights |= {f"{2 * i}.weights": w.T, f"{2 * i}.biases": b[:, 0]}
    layers = [layer for units in sizes[1:] for layer in (Dense(units), Sigmoid())]
    loss = COSTS[choice("cost", saved["cost"], COSTS)]()
    network = Network(*layers, loss=loss, classes=range(max(sizes[-1], 2)))
    is_mnist = sizes[0] == 784
    network.build((28, 28) if is_mnist else sizes[:1]).inputs.pixels = is_mnist
    network.set_weights(weights)
    return network
