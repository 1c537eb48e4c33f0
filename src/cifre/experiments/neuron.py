"""One neuron: how its cost decides how fast it learns, and what a perceptron cannot learn at all."""

from dataclasses import dataclass

import numpy as np

from cifre import nn
from cifre.experiments.curves import curves
from cifre.experiments.experiment import Bench, Effect, Experiment, Group, Numbers, Plate, Published, Result
from cifre.nn.plots import Plot, draw_regions

CORNERS = np.array([[0.0, 0], [0, 1], [1, 0], [1, 1]])
TRUTH = {"perceptron-nand": [1, 1, 1, 0], "perceptron-xor": [0, 1, 1, 0]}


@dataclass(frozen=True)
class Neuron:
    """Learns to answer 0 to the input 1."""

    weight: float
    bias: float
    loss: nn.Loss

    def __call__(self, bench: Bench) -> tuple[Numbers, nn.Model]:
        network = nn.Network(nn.Dense(1), nn.Sigmoid(), loss=self.loss).build([1])
        network.set_weights({"0.weights": self.weight, "0.biases": self.bias})
        outputs: list[float] = []
        history = network.fit(
            [1.0],
            [0],
            optimizer=nn.SGD(0.15),
            epochs=300,
            callback=lambda epoch: outputs.append(network.outputs([1.0]).item()),
            **bench.options,
        )
        weight, bias = (values.item() for values in network.get_weights().values())
        numbers = {"output": outputs, "cost": [epoch.cost for epoch in history]}
        return {"measured": outputs[-1], "weight": weight, "bias": bias, **numbers}, network


@dataclass(frozen=True)
class Gate:
    """A perceptron that is shown the four rows of a truth table, one at a time."""

    truth: list[int]

    def __call__(self, bench: Bench) -> tuple[Numbers, nn.Model]:
        network = nn.Network(nn.Dense(1), nn.Step(), seed=bench.seed)
        network.fit(CORNERS, self.truth, optimizer=nn.SGD(0.1), epochs=200, batch_size=1, **bench.options)
        return {"measured": network.evaluate(CORNERS, self.truth).accuracy}, network


def draw_gates(results: list[Result]) -> Plot:
    plot = Plot(3.2 * len(results), 3.2)
    for axes, result in zip(plot.panels(len(results)), results, strict=True):
        draw_regions(axes, result.model, CORNERS, TRUTH[result.experiment.name])
        axes.set(title=result.experiment.name, xticks=[0, 1], yticks=[0, 1])
    return plot


def _halfway(result: Result) -> float:
    return result.runs[0]["output"][149]


GROUP = Group(
    "neuron",
    "One neuron",
    "A sigmoid neuron learns to answer 0 to the input 1, in 300 steps at rate 0.15; the figure is its last "
    "output. A perceptron gets 200 passes over a truth table; the figure is the share of rows it gets right.",
    [
        Experiment(
            "neuron-easy",
            "Quadratic cost, from w = 0.6, b = 0.9",
            Neuron(0.6, 0.9, nn.Quadratic()),
            Published(0.09, "thesis", below=0.005, above=0.005),
            style=".3f",
            random=False,
        ),
        Experiment(
            "neuron-saturated",
            "Quadratic cost, from w = b = 2",
            Neuron(2, 2, nn.Quadratic()),
            Effect("still above 0.9 after 150 steps", lambda result: _halfway(result) > 0.9),
            style=".3f",
            random=False,
        ),
        Experiment(
            "neuron-cross-entropy",
            "Cross-entropy, from w = b = 2",
            Neuron(2, 2, nn.CrossEntropy()),
            Effect("below 0.1 after 150 steps", lambda result: _halfway(result) < 0.1),
            style=".3f",
            random=False,
        ),
        Experiment(
            "perceptron-nand",
            "Perceptron on NAND",
            Gate(TRUTH["perceptron-nand"]),
            Effect("every seed learns it", lambda result: min(result.values) == 1),
            style=".0%",
        ),
        Experiment(
            "perceptron-xor",
            "Perceptron on XOR",
            Gate(TRUTH["perceptron-xor"]),
            Effect("no seed learns it", lambda result: max(result.values) < 1),
            style=".0%",
        ),
    ],
    [
        Plate(
            curves(("output", "output"), ("cost", "cost"), along="step"),
            ["neuron-easy", "neuron-saturated", "neuron-cross-entropy"],
            "Slow learning. Under the quadratic cost, a neuron that starts badly wrong sits on the flat of "
            "its sigmoid and hardly moves. Cross-entropy cancels that slope.",
        ),
        Plate(draw_gates, list(TRUTH), "A perceptron draws one straight line. No such line separates XOR."),
    ],
)
