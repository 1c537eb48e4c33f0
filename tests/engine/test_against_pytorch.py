"""PyTorch in double precision is the oracle for outputs, costs, gradients and optimisers."""

import copy

import numpy as np
import pytest
from random_networks import random_case

from cifre import nn
from cifre.engine.linear.winograd import Winograd

torch = pytest.importorskip("torch")
from cifre.nn.gpu.translation import TorchNetwork  # noqa: E402

torch.set_num_threads(1)  # on so little work, more would only wait for each other


def as_tensors(network, x, y):
    samples, targets = network.examples(x, y)
    scale = 255 if samples.dtype == np.uint8 else 1
    return torch.tensor(samples).double() / scale, torch.tensor(targets.table[targets.rows]).double()


def assert_close(ours, theirs, name="", tolerance=3e-4, floor=1e-2):
    theirs = theirs.detach().numpy().reshape(ours.shape)
    assert np.abs(ours - theirs).max() <= tolerance * max(np.abs(theirs).max(), floor), name


def check_gradients(network, x, y, threads):
    """Where rounding puts a value across a kink, PyTorch's single precision has the last word."""
    try:
        compare_gradients(copy.deepcopy(network), x, y, threads, torch.float64)
    except AssertionError:
        compare_gradients(network, x, y, threads, torch.float32)


def compare_gradients(network, x, y, threads, dtype):
    loop = nn.Loop(network, threads=threads)
    samples, targets = (tensor.to(dtype) for tensor in as_tensors(network, x, y))
    oracle = TorchNetwork(network, dtype=dtype)
    assert_close(network.outputs(x, threads=threads), oracle.eval()(samples))
    assert network.evaluate(x, y, threads=threads).cost == pytest.approx(
        oracle.cost(samples, targets).item(), rel=1e-4
    )

    cost = oracle.train().cost(samples, targets)
    cost.backward()
    loop.forward(x)
    assert loop.loss(y) == pytest.approx(cost.item(), rel=1e-4)
    loop.backward()
    learned = {name: tensor for name, tensor in oracle.tensors.items() if tensor.requires_grad}
    assert loop.gradients.keys() == learned.keys()
    for name, tensor in learned.items():
        assert_close(loop.gradients[name], tensor.grad, name, floor=0.05)
    for name, values in network.get_weights().items():
        assert_close(values, oracle.tensors[name], name)  # batch norm's running statistics


@pytest.mark.parametrize("seed", range(60))
def test_outputs_and_gradients(seed):
    case = random_case(seed)
    check_gradients(case.network, case.x, case.y, case.threads)


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("width", [12, 37])
def test_ctc_with_repeats_empty_texts_and_several_spellings(width, threads):
    layers = nn.Conv(8, 3, padding=1), nn.MaxPool((3, 2)), nn.ReLU(), nn.Conv(5, (2, 1), init="normal")
    network = nn.Network(*layers, loss=nn.CTC("01.,"))
    x = np.random.default_rng(width).normal(size=(6, 6, width))
    check_gradients(network, x, ["110", "", ("1.0", "1,0", "10"), "0", "001,", ("", "1")], threads)


@pytest.mark.parametrize(("shape", "padding"), [((12, 12), 0), ((11, 14), 2), ((9, 16), (1, 0))])
def test_wide_5x5_convolutions_predict_by_winograd(shape, padding, monkeypatch):
    planned, forward = [], Winograd._forward
    monkeypatch.setattr(Winograd, "_forward", lambda self: planned.append(self.window.size) or forward(self))
    rng = np.random.default_rng(0)
    network = nn.Network(nn.Conv(45, 1), nn.Tanh(), nn.Conv(70, 5, padding=padding), nn.Dense(3))
    check_gradients(network, rng.normal(size=(5, *shape)), np.arange(5) % 3, threads=2)
    assert (5, 5) in planned


def test_regression_on_feature_maps():
    rng = np.random.default_rng(0)
    network = nn.Network(nn.MaxPool(2), nn.BatchNorm(), nn.Conv(3, 3), loss=nn.Quadratic())
    check_gradients(network, rng.normal(size=(5, 10, 12, 2)), rng.normal(size=(5, 3, 4, 3)), 2)


OPTIMIZERS = [
    (nn.SGD(0.02), lambda w: torch.optim.SGD(w, 0.02)),
    (nn.SGD(0.02, weight_decay=0.3), lambda w: torch.optim.SGD(w, 0.02, weight_decay=0.3)),
    (nn.SGD(0.01, momentum=0.9, weight_decay=0.3), lambda w: torch.optim.SGD(w, 0.01, 0.9, weight_decay=0.3)),
]


def train_both(network, x, y, threads, ours, make_theirs):
    samples, targets = as_tensors(network, x, y)
    oracle = TorchNetwork(network, dtype=torch.float64)
    groups = [
        {"params": [tensor], **({} if name.endswith("weights") else {"weight_decay": 0})}
        for name, tensor in oracle.tensors.items()
    ]
    theirs, trainer = make_theirs(groups), nn.Trainer(network, ours, threads=threads)
    start = network.get_weights()
    for _ in range(2):
        theirs.zero_grad()
        cost = oracle.cost(samples, targets)
        cost.backward()
        theirs.step()
        assert trainer.step(x, y) == pytest.approx(cost.item(), rel=1e-3)
    for name, values in network.get_weights().items():
        assert_close(values - start[name], oracle.tensors[name] - torch.tensor(start[name]), name, 3e-3, 1e-3)


@pytest.mark.parametrize("seed", range(60, 120))
def test_training_steps(seed):
    """Unlike the manual loop, these fuse the update, pool before the unit and reuse memory between blocks."""
    case = random_case(seed)
    train_both(case.network, case.x, case.y, case.threads, *OPTIMIZERS[seed % 3])


@pytest.mark.parametrize("batch", [1, 10, 40, 250])
@pytest.mark.parametrize("optimizers", OPTIMIZERS)
def test_skipping_the_blank_pixels_changes_nothing(optimizers, batch):
    rng = np.random.default_rng(batch)
    x = rng.integers(256, size=(batch, 300), dtype="u1") * (rng.random((batch, 300)) < 0.02)
    x[batch // 2 :] = 0
    network = nn.Network(nn.Dense(70), nn.Tanh(), nn.Dense(3))
    train_both(network, x, rng.integers(3, size=batch), 2, *optimizers)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (nn.Adam(0.01, weight_decay=0.1), lambda w: torch.optim.Adam(w, 0.01, weight_decay=0.1)),
        (
            nn.AdamW(0.01, weight_decay=2, beta2=0.9),
            lambda w: torch.optim.AdamW(w, 0.01, (0.9, 0.9), weight_decay=2),
        ),
    ],
)
def test_adam(ours, theirs):
    rng = np.random.default_rng(0)
    network = nn.Network(nn.Conv(5, 3), nn.Tanh(), nn.Dense(70), nn.Tanh(), nn.Dense(3))
    train_both(network, rng.normal(size=(9, 6, 6)), rng.integers(3, size=9), 2, ours, theirs)


@pytest.mark.parametrize(
    "optimizer",
    [nn.SGD(0.05, l1=0.01, weight_decay=0.1), nn.SGD(0.02, momentum=0.8), nn.AdamW(0.003, weight_decay=1)],
)
def test_fit_on_the_pytorch_device_matches_the_engine_with_a_short_last_batch(optimizer):
    rng = np.random.default_rng(1)
    x, y = rng.integers(256, size=(45, 8, 8), dtype="u1"), rng.integers(3, size=45)
    ours = nn.Network(nn.Conv(6, 3), nn.Tanh(), nn.BatchNorm(), nn.MaxPool(2), nn.Dense(3))
    theirs = copy.deepcopy(ours)
    settings = {
        "optimizer": optimizer,
        "epochs": 2,
        "batch_size": 11,
        "schedule": nn.Cosine(0.3),
        "average": 0.7,
    }
    costs = [
        [e.cost for e in net.fit(x, y, device=d, **settings)] for net, d in ((ours, "cpu"), (theirs, "torch"))
    ]
    assert costs[0] == pytest.approx(costs[1], rel=1e-4)
    for name, values in ours.get_weights().items():
        assert_close(values, torch.tensor(theirs.get_weights()[name]), name, 1e-3)
