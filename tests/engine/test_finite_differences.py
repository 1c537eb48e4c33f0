"""Gradients against the slope of the cost itself, which needs no other library."""

import numpy as np
import pytest
from random_networks import random_case

from cifre import nn


@pytest.mark.parametrize("seed", range(200, 224))
def test_smooth_networks(seed):
    case = random_case(seed, smooth=True)
    assert max(nn.check_gradients(case.network, case.x, case.y, probes=6, step=1e-2).values()) < 0.03


@pytest.mark.parametrize(
    "middle",
    [
        [nn.ReLU()],
        [nn.MaxPool(2)],
        [nn.MaxPool((3, 2), stride=1)],
        [nn.Conv(17, 2), nn.MaxPool(2), nn.ReLU()],
        [nn.Dropout(0.4)],
        [nn.Activation(np.sin, np.cos)],
    ],
    ids=str,
)
def test_layers_with_kinks_or_chance(middle):
    rng = np.random.default_rng(0)
    network = nn.Network(nn.Conv(3, 2, init="normal"), *middle, nn.Dense(3))
    misses = nn.check_gradients(network, rng.normal(size=(2, 6, 5)), [0, 2], step=1e-3)
    assert max(misses.values()) < 0.03


def test_ctc():
    network = nn.Network(nn.Conv(4, (3, 2)), loss=nn.CTC("abc"))
    x = np.random.default_rng(0).normal(size=(3, 3, 9))
    assert max(nn.check_gradients(network, x, ["aab", ("c", "cb"), ""]).values()) < 0.02


def test_a_wrong_derivative_is_caught():
    network = nn.Network(nn.Dense(4), nn.Activation(np.sin, np.sin), nn.Dense(2))
    misses = nn.check_gradients(network, np.random.default_rng(0).normal(size=(5, 3)), [0, 1, 1, 0, 1])
    assert misses["0.weights"] > 0.5
    assert misses["2.weights"] < 0.02
