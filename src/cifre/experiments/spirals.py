"""Canziani's spirals: what a hidden layer with a bend in it can do that a linear one cannot."""

import math
from dataclasses import dataclass
from typing import Any

from cifre import nn
from cifre.data import spirals
from cifre.experiments.experiment import Bench, Effect, Experiment, Group, Numbers, Plate, Published, Result
from cifre.nn.plots import Plot, draw_hidden, draw_regions

LESSON: dict[str, Any] = {"epochs": 1000, "batch_size": None}
ADAM, DESCENT = nn.Adam(0.001, weight_decay=1e-5), nn.SGD(0.001, weight_decay=1e-5)
SEPARATES = Effect("separates the arms: over 90%", lambda result: result.measured > 0.9)


def dense(units: int) -> nn.Dense:
    """With PyTorch's starting weights."""
    return nn.Dense(units, init="uniform")


@dataclass(frozen=True)
class OnSpirals:
    hidden: list[nn.Layer]
    optimizer: nn.Optimizer
    classes: int = 3
    noise: float = 0.2

    def points(self, seed: int = 0) -> tuple[Any, Any]:
        return spirals(classes=self.classes, noise=self.noise, seed=seed)

    def __call__(self, bench: Bench) -> tuple[Numbers, nn.Model]:
        x, y = self.points(bench.seed)
        network = nn.Network(*self.hidden, dense(self.classes), seed=bench.seed)
        network.fit(x, y, optimizer=self.optimizer, **LESSON, **bench.options)
        return {"measured": network.evaluate(x, y).accuracy}, network


def draw_all_regions(results: list[Result]) -> Plot:
    across = min(len(results), 3)
    down = math.ceil(len(results) / across)
    plot = Plot(3 * across, 3.1 * down)
    for axes, result in zip(plot.panels(across, down), results, strict=False):
        draw_regions(axes, result.model, *_points(result))
        axes.set_title(f"{result.experiment.name}: {result.values[0]:.1%}", fontsize=10)
    for axes in plot.axes:
        axes.set_axis_off()
    return plot


def draw_untangling(results: list[Result]) -> Plot:
    plot, [result] = Plot(7.4, 3.7), results
    before, after = plot.panels(2)
    draw_regions(before, result.model, *_points(result))
    draw_hidden(after, result.model, *_points(result))
    before.set_title("the input", fontsize=10)
    after.set_title("the last hidden layer", fontsize=10)
    return plot


def _points(result: Result) -> tuple[Any, Any]:
    assert isinstance(result.experiment.run, OnSpirals)
    return result.experiment.run.points()


RELU: list[nn.Layer] = [dense(100), nn.ReLU()]

GROUP = Group(
    "spirals",
    "Spirals",
    "Three noisy arms of 1,000 points each, a softmax on top, and 1,000 full-batch steps at rate 0.001: "
    "plain descent for the linear network, Adam for the others. The figure is the training accuracy.",
    [
        Experiment(
            "spirals-linear",
            "2-100-3, no activation",
            OnSpirals([dense(100)], DESCENT),
            Published(0.50, "lesson", below=0.02, above=0.02),
            seconds=0.4,
        ),
        Experiment(
            "spirals-relu",
            "2-100-3, ReLU",
            OnSpirals(RELU, ADAM),
            Published(0.95, "lesson", below=0.02, above=0.02),
            seconds=0.5,
        ),
        Experiment("spirals-clean", "The same without noise", OnSpirals(RELU, ADAM, noise=0), SEPARATES, 0.5),
        Experiment(
            "spirals-five",
            "Five arms, with half the noise",
            OnSpirals(RELU, ADAM, classes=5, noise=0.1),
            SEPARATES,
            seconds=0.8,
        ),
        Experiment(
            "spirals-embedding", "2-100-2-3, ReLU", OnSpirals([*RELU, dense(2)], ADAM), SEPARATES, seconds=0.6
        ),
        Experiment(
            "spirals-wide",
            "One hidden layer of 1,000: 6,003 parameters",
            OnSpirals([dense(1000), nn.ReLU()], ADAM),
            SEPARATES,
            seconds=4,
        ),
        Experiment(
            "spirals-deep",
            "Three hidden layers of 10: 283 parameters",
            OnSpirals([dense(10), nn.ReLU()] * 3, ADAM),
            SEPARATES,
            seconds=0.3,
        ),
    ],
    [
        Plate(
            draw_all_regions,
            [f"spirals-{name}" for name in ("linear", "relu", "clean", "five", "wide", "deep")],
            "Decision regions. Linear layers, however many, can only cut the plane along straight lines.",
        ),
        Plate(
            draw_untangling,
            ["spirals-embedding"],
            "The network's work is to move the points until straight lines can part them.",
        ),
    ],
)
