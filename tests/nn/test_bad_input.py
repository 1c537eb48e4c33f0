"""Each mistake gets one error of ours, which names the cause."""

import sys

import numpy as np
import pytest

from cifre import nn
from cifre.errors import DataError, DivergenceError, SettingError

X, Y = np.random.default_rng(0).normal(size=(20, 6, 6)), np.arange(20) % 3


def spoilt(array, value):
    array = array.astype(float)
    array[7] = value
    return array


def network():
    return nn.Network(nn.Conv(2, 3), nn.ReLU(), nn.Dense(3))


@pytest.mark.parametrize(
    ("x", "y", "cause"),
    [
        (spoilt(X, np.nan), Y, "NaN in sample 7"),
        (spoilt(X, np.inf), Y, "infinite .* in sample 7"),
        (spoilt(X, 1e300), Y, "enormous value in sample 7"),
        (X, spoilt(Y, np.nan), "y holds NaN in sample 7"),
        (X, spoilt(Y, 3), "label 3.0 of sample 7 is out of range"),
        (X, spoilt(Y, -1), "label -1.0 of sample 7 is out of range"),
        (X, spoilt(Y, 0.5), "fractions"),
        (X, Y[:19], "20 samples and y has 19"),
        (X[:0], Y[:0], "0 samples"),
        (X[:, :2, :2], Y, "too small"),
        (X.reshape(20, 36), Y, "pictures need the shape"),
        (X.astype(str), Y, "real numbers"),
        ([[1, 2], [3]], [0, 1], "one shape"),
        (X, None, "an answer for each sample"),
        (X, np.array(list("ab") * 10), "2 classes, but the network has 3 outputs"),
    ],
)
def test_training_data(x, y, cause):
    with pytest.raises(DataError, match=cause):
        network().fit(x, y, epochs=1)


@pytest.mark.parametrize(
    ("x", "cause"),
    [
        (X[:, :5], r"\(samples, 6, 6\), not \(20, 5, 6\)"),
        (X[0], r"pass \[x\]"),
        (spoilt(X, np.nan), "NaN in sample 7"),
        (np.full((1, 6, 6), np.nan, "f4"), "NaN in sample 0"),
        (np.full((3, 6, 6), 255.0), "learned from bytes"),
    ],
)
def test_samples_to_predict(x, cause):
    trained = network()
    trained.fit(np.ones(X.shape, np.uint8), Y, epochs=1)
    with pytest.raises(DataError, match=cause):
        trained.predict(x)
    assert trained.predict(np.ones((1, 6, 6), "f4")).shape == (1,)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: nn.Dense(0), "units"),
        (lambda: nn.Dense(10**6), "65,536"),
        (lambda: nn.Conv(3, 3, stride=0), "stride"),
        (lambda: nn.Dropout(1), "below 1"),
        (lambda: nn.SGD(float("nan")), "rate"),
        (lambda: nn.Network([nn.Dense(3)]), "each an argument of its own"),
        (lambda: nn.Network(nn.Dense(1)).build((3,)), "softmax over one output"),
        (lambda: nn.Network(nn.Dense(60_000)).build((60_000,)), "the limit is"),
        (lambda: nn.Network(nn.Residual(nn.Dense(2)), nn.Dense(2)).build((3,)), "keep its input's shape"),
        (lambda: network().predict(X), "no weights yet"),
        (lambda: network().fit(X, Y, patience=2), "needs validation"),
        (lambda: network().fit(X, Y, batch_size=0), "batch_size"),
        (lambda: network().fit(X, Y, threads=1000), "threads"),
        (lambda: network().fit(X, Y, device="tpu"), "cpu, cuda"),
        (lambda: network().fit(X, Y, device="cuda:99"), "finds no GPU|needs PyTorch"),
        (lambda: nn.Loop(network()).backward(), "call loss first"),
    ],
)
def test_settings(call, cause):
    with pytest.raises(SettingError, match=cause):
        call()


def test_a_gpu_without_pytorch(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(SettingError, match="needs PyTorch"):
        network().fit(X, Y, device="cuda")


@pytest.mark.parametrize("rate", [3, 1e3, 1e30])
def test_a_diverging_run(rate):
    regression = nn.Network(nn.Dense(8), nn.Dense(1), loss=nn.Quadratic())
    with pytest.raises(DivergenceError, match="lower the learning rate"):
        regression.fit(X, Y / 2, optimizer=nn.SGD(rate), epochs=30, batch_size=5)


def test_an_error_in_a_students_function_comes_through_as_it_is():
    with pytest.raises(ZeroDivisionError):
        nn.Network(nn.Dense(3), nn.Activation(lambda z: 1 // 0, np.cos)).fit(X, Y)


@pytest.mark.parametrize(
    "option", [{"validation": 0.2}, {"schedule": "cosine"}, {"schedule": nn.Cosine}, {"augment": True}]
)
def test_options_of_fit_spelt_as_in_a_recipe(option):
    with pytest.raises(SettingError, match=f"{next(iter(option))} must be"):
        network().fit(X, Y, **option)


def test_a_convolution_after_a_dense_layer():
    with pytest.raises(DataError, match="must come before it"):
        nn.Network(nn.Dense(30), nn.Conv(4, 3), nn.Dense(3)).fit(X, Y)
