"""The quick experiments run in full. Those on MNIST run in miniature, to try their code and their plots."""

import re
from dataclasses import replace
from math import exp

import pytest

from cifre import data
from cifre.experiments import EXPERIMENTS, GROUPS, mnist_runs, report, reproduce, runner
from cifre.experiments.experiment import Bench
from cifre.experiments.mnist_runs import OnMnist

BENCH = Bench(0, {"threads": 1})


@pytest.mark.parametrize(
    ("name", "start", "cancels_the_slope", "rounded"),
    [
        ("neuron-easy", (0.6, 0.9), False, (0.09, -1.28, -0.98)),
        ("neuron-saturated", (2, 2), False, (0.20, -0.68, -0.68)),
        ("neuron-cross-entropy", (2, 2), True, (0.01, -2.21, -2.21)),
    ],
)
def test_the_neuron_follows_its_equations(name, start, cancels_the_slope, rounded):
    w, b = start
    for _ in range(300):
        a = 1 / (1 + exp(-w - b))
        delta = a if cancels_the_slope else a * a * (1 - a)
        w, b = w - 0.15 * delta, b - 0.15 * delta
    numbers, _ = EXPERIMENTS[name].run(BENCH)
    assert (numbers["weight"], numbers["bias"]) == pytest.approx((w, b), abs=1e-4)
    assert tuple(round(numbers[key], 2) for key in ("measured", "weight", "bias")) == rounded


@pytest.fixture
def draft_plots(monkeypatch):
    monkeypatch.setattr(report, "DOTS_PER_INCH", 20)


def test_the_lessons_results_come_out(tmp_path, draft_plots):
    names = ["spirals-linear", "spirals-relu", "spirals-embedding", "regression"]
    assert [result.agrees for result in reproduce(names, tmp_path, seeds=1, threads=1)] == [True] * 6


def test_one_epoch_of_mlp30_agrees_with_the_thesis(tmp_path):
    [result] = reproduce(["mlp30-one-epoch"], tmp_path, threads=1)
    assert result.agrees and len(set(result.values)) > 1


def test_every_mnist_experiment_runs_and_is_drawn(tmp_path, monkeypatch, draft_plots):
    full = data.mnist()
    few = data.Dataset(full.x_train[:60], full.y_train[:60], full.x_test[:20], full.y_test[:20])
    monkeypatch.setattr(mnist_runs, "mnist", lambda: few)
    monkeypatch.setattr(mnist_runs, "TRAINING", 40)
    miniatures = {
        name: replace(each, run=replace(each.run, recipe=replace(each.run.recipe, epochs=2), size=40))
        for name, each in EXPERIMENTS.items()
        if isinstance(each.run, OnMnist) and not re.match(r"more-data-(?!100$)", name)
    }
    monkeypatch.setattr(runner, "EXPERIMENTS", miniatures)
    results = reproduce(miniatures, tmp_path, seeds=1, threads=1)
    assert [result.experiment.name for result in results] == list(miniatures)
    assert not list(tmp_path.glob("runs/*.checkpoint"))
    sources = re.findall(r'(?:src|href)="(.{4})', (tmp_path / "report.html").read_text())
    assert sources.count("data") == sum(len(group.plates) for group in GROUPS[3:])
    assert all(source == "data" or source.startswith("#") for source in sources)


@pytest.mark.parametrize(
    ("name", "decay"),
    [
        ("l2", 0.1 / 1000),
        ("l2-all-data", 5 / 50_000),
        ("conv2", 0.1 * 10 / 50_000),
        ("expanded-relu", 0.1 * 10 / 250_000),
    ],
)
def test_published_lambdas_become_weight_decays(name, decay):
    assert EXPERIMENTS[name].run.recipe.optimizer["weight_decay"] == pytest.approx(decay)
