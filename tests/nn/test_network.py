"""Networks learn what they should, from data in the shapes that users bring."""

import copy
import gc
import pickle
import tracemalloc

import numpy as np
import pytest

from cifre import nn
from cifre.data import mnist

CORNERS = np.array([[0, 0], [0, 1], [1, 0], [1, 1]], float)


def blobs(count=300):
    rng = np.random.default_rng(0)
    y = rng.integers(3, size=count)
    return 4 * np.eye(3)[y] + rng.normal(0, 0.3, (count, 3)), y


@pytest.mark.parametrize(("recipe", "least"), [("mlp30", 0.75), ("conv2", 0.97), ("quick", 0.985)])
def test_one_epoch_of_a_recipe_on_mnist(recipe, least):
    data = mnist()
    model, _ = nn.Recipe(**vars(nn.Recipe.load(recipe)) | {"epochs": 1}).train(data.x_train, data.y_train)
    assert np.mean(model.predict(data.x_test) == data.y_test) > least


def test_a_dense_network_computes_its_formula():
    x, _ = blobs(5)
    network = nn.Network(nn.Dense(4, init="normal"), nn.Tanh(), nn.Dense(2, init="normal")).build((3,))
    first, _, second, _ = network.layers
    z = np.tanh(x @ first.weights + first.biases) @ second.weights + second.biases
    np.testing.assert_allclose(network.outputs(x), np.exp(z) / np.exp(z).sum(1, keepdims=True), atol=1e-5)


@pytest.mark.parametrize(("answers", "learns"), [([1, 1, 1, 0], True), ([0, 1, 1, 0], False)])
def test_a_perceptron_learns_nand_but_not_xor(answers, learns):
    network = nn.Network(nn.Dense(1), nn.Step())
    network.fit(CORNERS, answers, optimizer=nn.SGD(0.1), epochs=50, batch_size=1)
    assert (network.predict(CORNERS).tolist() == answers) is learns


@pytest.mark.parametrize("spelling", [np.array(["ant", "bee", "cat"]), np.arange(3), np.eye(3)])
def test_labels_may_be_strings_numbers_or_one_hot(spelling):
    x, y = blobs()
    network = nn.Network(nn.Dense(3))
    network.fit(x, spelling[y], optimizer=nn.SGD(0.5), epochs=3)
    np.testing.assert_array_equal(network.predict(x), spelling[y] if spelling.ndim == 1 else y)


def test_regression_finds_the_least_squares_line_on_badly_scaled_columns():
    rng = np.random.default_rng(0)
    x = rng.normal([1e4, 0], [1e3, 1e-3], (200, 2))
    y = x @ [3, 2e6] + rng.normal(0, 100, 200)
    network = nn.Network(nn.Dense(1), loss=nn.Quadratic(), standardize=True)
    network.fit(x, y, optimizer=nn.SGD(0.3), epochs=100, batch_size=None)
    design = np.c_[x, np.ones(200)]
    np.testing.assert_allclose(network.predict(x), design @ np.linalg.lstsq(design, y)[0], rtol=1e-4)


def test_bytes_floats_flat_rows_and_single_samples_agree():
    x = mnist().x_test[:9]
    network = nn.Network(nn.Conv(4, 5), nn.BatchNorm(), nn.MaxPool(2), nn.Dense(10))
    network.fit(x, np.arange(9), epochs=2)
    expected = network.outputs(x)
    for same in x / 255, x.reshape(9, -1), x[..., None], np.asfortranarray(x), (x / 255).tolist():
        np.testing.assert_allclose(network.outputs(same), expected, atol=1e-5)
    np.testing.assert_allclose([network.outputs(one[None])[0] for one in x], expected, atol=1e-5)


def test_prediction_follows_weights_that_were_set():
    network, x = (
        nn.Network(nn.Conv(2, 2), nn.BatchNorm(), nn.Dense(2)).build((3, 3)),
        np.ones((1, 3, 3), "f4"),
    )
    assert network.outputs(x)[0, 0] != pytest.approx(0.5, abs=1e-3)
    network.layers[0].weights = 0
    assert network.outputs(x)[0, 0] == pytest.approx(0.5)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda network: pickle.loads(pickle.dumps(network))])
def test_a_copy_is_alike_and_apart(clone):
    x, y = blobs()
    network = nn.Network(nn.Dense(3))
    network.fit(x, y, epochs=1)
    before, twin = network.outputs(x), clone(network)
    np.testing.assert_array_equal(twin.outputs(x), before)
    twin.fit(x, y, epochs=1)
    np.testing.assert_array_equal(network.outputs(x), before)


def test_early_stopping_brings_back_the_best_epoch():
    rng = np.random.default_rng(0)
    x, noise = rng.normal(size=(60, 20)), rng.normal(size=60)
    network, seen = nn.Network(nn.Dense(50), nn.ReLU(), nn.Dense(1), loss=nn.Quadratic()), []
    held = x[30:], noise[30:]
    history = network.fit(x[:30], noise[:30], epochs=500, validation=held, patience=4, callback=seen.append)
    assert seen == history.epochs
    assert len(history) == history.best.number + 4 < 500
    assert network.evaluate(*held).cost == pytest.approx(min(epoch.validation_cost for epoch in history))


def test_five_manual_calls_make_the_step_that_fit_makes():
    x, y = blobs(20)
    manual, fitted = (nn.Network(nn.Dense(5), nn.Sigmoid(), nn.Dense(3)) for _ in range(2))
    fitted.fit(x, y, optimizer=nn.SGD(0.5), epochs=1, batch_size=None)
    loop = nn.Loop(manual, nn.SGD(0.25))  # half the rate, as two half batches add up to twice the mean
    loop.zero_grad()
    for half in slice(10), slice(10, None):
        loop.forward(x[half])
        loop.loss(y[half])
        loop.backward()
    loop.step()
    for name, values in fitted.get_weights().items():
        np.testing.assert_allclose(manual.get_weights()[name], values, atol=1e-6)


def test_dropout_silences_its_share_in_training_only():
    network = nn.Network(nn.Dropout(0.3), nn.Dense(2)).build((500,))
    loop, x = nn.Loop(network), np.ones((40, 500))
    loop.forward(x)
    dropped = loop.activations[0]
    assert np.mean(dropped == 0) == pytest.approx(0.3, abs=0.01)
    assert dropped.mean() == pytest.approx(1, abs=0.02)
    assert len(np.unique(dropped, axis=0)) == 40
    assert np.ptp(network.outputs(x), axis=0).max() < 1e-6


def test_training_on_bytes_makes_no_copy_of_them():
    data, network = mnist(), nn.Network(nn.Dense(10))
    network.fit(data.x_train[:64], data.y_train[:64], epochs=1)
    tracemalloc.start()
    network.fit(data.x_train, data.y_train, epochs=1)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < data.x_train.nbytes / 8


def test_pictures_of_many_widths_do_not_pile_up_memory():
    network = nn.Network(nn.Conv(64, 1), nn.ReLU(), nn.Conv(3, (32, 1)), loss=nn.CTC("ab")).build((32, None))
    tracemalloc.start()
    for width in range(1000, 1030):  # each takes 16 MB
        network.predict(np.zeros((1, 32, width), np.uint8))
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held < 200e6


@pytest.mark.parametrize(
    ("schedule", "factors"),
    [
        (nn.Triangle(0.25), [0, 1, 2 / 3, 1 / 3]),
        (nn.Cosine(), [1, (2 + 2**0.5) / 4, 0.5, (2 - 2**0.5) / 4]),
        (nn.Stairs(1, 0.1), [1, 1, 0.1, 0.1]),
    ],
)
def test_schedules(schedule, factors):
    np.testing.assert_allclose(schedule(np.array([0, 0.25, 0.5, 0.75]) + 1e-9), factors, atol=1e-6)


def test_a_finished_fit_frees_its_memory_at_once():
    x, y = np.ones((64, 28, 28), np.uint8), np.arange(64) % 2
    nn.Network(nn.Dense(2)).fit(x, y, epochs=1)  # loads the kernels
    gc.disable()
    tracemalloc.start()
    try:
        nn.Network(nn.Conv(32, 3), nn.BatchNorm(), nn.MaxPool(13), nn.Dense(2)).fit(x, y, epochs=1)
        kept, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
        gc.enable()
    assert kept < peak / 10
