import multiprocessing
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from cifre import nn

rng = np.random.default_rng(0)
X, Y = rng.integers(256, size=(300, 12, 12), dtype="u1"), rng.integers(4, size=300)


def trained(seed, threads=2):
    layers = nn.Conv(16, 3), nn.BatchNorm(), nn.ReLU(), nn.MaxPool(2), nn.Dropout(0.2), nn.Dense(4)
    network = nn.Network(*layers, seed=seed)
    network.fit(X, Y, epochs=2, augment=nn.Augment(shift=1), threads=threads)
    return network


def outputs_after_training(seed):
    return trained(seed).outputs(X)


@pytest.mark.parametrize("threads", [1, 2, 3])
def test_the_same_seed_and_thread_count_give_the_same_weights(threads):
    first, again, other = (trained(seed, threads).get_weights() for seed in (0, 0, 1))
    assert all(np.array_equal(first[name], again[name]) for name in first)
    assert not np.array_equal(first["0.weights"], other["0.weights"])


def test_training_in_several_python_threads_at_once():
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(outputs_after_training, range(4)))
    np.testing.assert_array_equal(together, list(map(outputs_after_training, range(4))))


def test_one_network_predicts_for_several_python_threads_at_once():
    network = trained(0)
    expected = network.outputs(X)
    parts = [slice(start, start + size) for start in range(60) for size in (1, 7, 200)]
    with ThreadPoolExecutor(4) as pool:
        for part, outputs in zip(parts, pool.map(lambda part: network.outputs(X[part]), parts), strict=True):
            np.testing.assert_allclose(outputs, expected[part], atol=1e-5)


def test_a_thread_that_outlives_the_main_one_can_train():
    script = """
import threading, numpy as np
from cifre import nn
def work():
    threading.main_thread().join()
    network = nn.Network(nn.Dense(200), nn.ReLU(), nn.Dense(2))
    print(len(network.fit(np.eye(600), np.arange(600) % 2, epochs=2, threads=2)))
threading.Thread(target=work).start()
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "2\n"


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_workers_forked_after_the_helper_threads_have_run():
    expected = list(map(outputs_after_training, range(2)))
    with multiprocessing.get_context("fork").Pool(2) as pool:
        np.testing.assert_array_equal(pool.map_async(outputs_after_training, range(2)).get(60), expected)
