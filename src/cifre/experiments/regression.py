"""Canziani's regression: small networks follow a cubic, and disagree wherever they have seen no data."""

from dataclasses import dataclass

import numpy as np

from cifre import nn
from cifre.data import cubic
from cifre.experiments.experiment import Bench, Effect, Experiment, Group, Numbers, Plate, Result
from cifre.experiments.spirals import LESSON, dense
from cifre.nn.plots import Plot, draw_spread, label_curves

NOISE = 0.3**2 / 12
"""The variance of the data's noise, which no smooth curve can explain."""
ADAM, DESCENT = nn.Adam(0.001, weight_decay=0.5e-5), nn.SGD(0.002, weight_decay=0.5e-5)
"""The lesson's steps exactly: its settings are for the squared error, which is twice our quadratic cost."""


@dataclass(frozen=True)
class OnCubic:
    hidden: list[nn.Layer]
    optimizer: nn.Optimizer
    members: int = 5

    def __call__(self, bench: Bench) -> tuple[Numbers, nn.Model]:
        x, y = cubic(seed=bench.seed)
        seeds = range(bench.seed * self.members, (bench.seed + 1) * self.members)
        networks = [nn.Network(*self.hidden, dense(1), loss=nn.Quadratic(), seed=seed) for seed in seeds]
        for network in networks:
            network.fit(x, y, optimizer=self.optimizer, **LESSON, **bench.options)
        ensemble = nn.Ensemble(networks)
        inside, outside = (float(ensemble.std(points).mean()) for points in (x, [-4.0, 4.0]))
        error = float(np.mean((ensemble.predict(x) - y) ** 2))
        return {"measured": error, "spread_inside": inside, "spread_outside": outside}, ensemble


def draw_fits(results: list[Result]) -> Plot:
    plot, (x, y) = Plot(9, 2.9), cubic()
    for axes, result in zip(plot.panels(len(results), sharey=True), results, strict=True):
        axes.plot(x, y, ".", markersize=4)
        axes.plot(x, result.model.members[0].predict(x))
        axes.set_title(result.experiment.name, fontsize=10)
        label_curves(axes, "y", "x")
    return plot


def draw_bands(results: list[Result]) -> Plot:
    plot, (x, y), [result] = Plot(9, 5.2), cubic(), results
    panels = plot.panels(3, 2, width_ratios=[3, 2, 2])
    draw_spread(panels[:3], result.model, x, y, (-1, 1))
    draw_spread(panels[3:], result.model, x, y, (-4, 4))
    return plot


def _fits_and_spreads(result: Result) -> bool:
    growth = result.median(lambda run: run["spread_outside"] / run["spread_inside"])
    return result.measured < 2 * NOISE and growth > 3


FITS = Effect("under twice the noise; the spread triples outside the data", _fits_and_spreads)

GROUP = Group(
    "regression",
    "Regression",
    "100 points of a noisy cubic, networks of 1-100-1, and the spirals' settings. The figure is the mean "
    f"squared error on those points, of which the noise alone makes {NOISE:.4f}.",
    [
        Experiment(
            "regression-linear",
            "No activation",
            OnCubic([dense(100)], DESCENT, members=1),
            Effect("fails: over twice the noise", lambda result: result.measured > 2 * NOISE),
            style=".4f",
        ),
        Experiment(
            "regression-relu",
            "Five ReLU networks",
            OnCubic([dense(100), nn.ReLU()], ADAM),
            FITS,
            0.4,
            style=".4f",
        ),
        Experiment(
            "regression-tanh",
            "Five tanh networks",
            OnCubic([dense(100), nn.Tanh()], ADAM),
            FITS,
            0.4,
            style=".4f",
        ),
    ],
    [
        Plate(
            draw_fits,
            ["regression-linear", "regression-relu", "regression-tanh"],
            "One network of each kind: a straight line, straight pieces, a smooth curve.",
        ),
        Plate(
            draw_bands,
            ["regression-relu"],
            "Five ReLU networks, on the data and far beyond it. They agree only where there were points.",
        ),
        Plate(draw_bands, ["regression-tanh"], "Five tanh networks, which level off where ReLU carries on."),
    ],
)
