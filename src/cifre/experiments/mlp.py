"""Nielsen's first networks: one hidden layer of sigmoids on MNIST."""

from dataclasses import replace

import numpy as np

from cifre import nn
from cifre.experiments.curves import curves
from cifre.experiments.experiment import Effect, Experiment, Group, Plate, Published, Result
from cifre.experiments.mnist_runs import WatchTest
from cifre.nn.plots import plot_filters

MARGIN = 0.005
"""How far below a published accuracy the median may lie."""
CHANCE = 0.015
"""A network that always gives one answer scores that digit's share of the test set: 8.9% to 11.4%."""
COST_AND_ACCURACY = ("cost", "training cost"), ("accuracy", "test accuracy")


def sgd(rate: float, **penalties: float) -> dict[str, object]:
    return {"type": "sgd", "rate": rate, **penalties}


MLP30, MLP100 = nn.Recipe.load("mlp30"), nn.Recipe.load("mlp100")
SCALED = [layer | {"init": "scaled"} if isinstance(layer, dict) else layer for layer in MLP100.layers]
CROSS_ENTROPY = replace(MLP30, loss="cross_entropy", optimizer=sgd(0.5))


def _rises_slowly(result: Result) -> bool:
    steady = result.median(lambda run: np.mean(np.diff(run["accuracy"]) > 0)) > 0.8
    return steady and result.measured < result.baseline.median(lambda run: run["accuracy"][0])


GROUP = Group(
    "mlp",
    "Sigmoid networks on MNIST",
    "50,000 training images, N(0, 1) starting weights, batches of 10, 30 epochs. The figure is the test "
    "accuracy after the last epoch. Under the quadratic cost, some seeds leave an output saturated, so that "
    "one digit is never answered and the run lands several points lower.",
    [
        Experiment(
            "mlp30",
            "784-30-10, quadratic cost, rate 3",
            WatchTest(MLP30),
            Published(0.9495, "thesis", MARGIN),
            seconds=3,
            nielsen=0.9542,
        ),
        Experiment(
            "mlp30-one-epoch",
            "The same after one epoch",
            WatchTest(replace(MLP30, epochs=1)),
            Published(0.8993, "thesis", MARGIN),
        ),
        Experiment(
            "mlp100",
            "784-100-10, quadratic cost, rate 3",
            WatchTest(MLP100),
            Published(0.9651, "thesis", MARGIN),
            seconds=5,
            nielsen=0.9659,
            pitfall="From this start, most seeds saturate an output or two at 0, where the quadratic cost "
            "has almost no gradient. Each digit lost that way costs about 9 points. Scaled weights cure it.",
        ),
        Experiment(
            "mlp100-scaled",
            "The same, with starting weights scaled by fan-in",
            WatchTest(replace(MLP100, layers=SCALED)),
            Effect("no seed loses a digit: all above 95%", lambda result: min(result.values) > 0.95),
            seconds=5,
        ),
        Experiment(
            "rate-too-high",
            "784-30-10 at rate 100",
            WatchTest(replace(MLP30, optimizer=sgd(100))),
            Published(0.101, "thesis", below=CHANCE, above=CHANCE),
            seconds=3,
            pitfall="The first steps saturate the outputs, and learning stops. Which of them is least small "
            "still depends a little on the picture, so some seeds freeze a few points above guessing.",
        ),
        Experiment(
            "rate-too-low",
            "784-30-10 at rate 0.001",
            WatchTest(replace(MLP30, optimizer=sgd(0.001))),
            Effect("rises steadily, yet ends below the first epoch", _rises_slowly),
            seconds=3,
            against="mlp30",
        ),
        Experiment(
            "cross-entropy",
            "784-30-10, cross-entropy, rate 0.5",
            WatchTest(CROSS_ENTROPY),
            Published(0.9550, "thesis", MARGIN),
            seconds=3,
            nielsen=0.9549,
        ),
    ],
    [
        Plate(
            curves(*COST_AND_ACCURACY, floor=0.65),
            ["mlp30", "mlp100", "mlp100-scaled", "cross-entropy"],
            "Thick lines are medians and thin ones single seeds. A sudden step up is a saturated output "
            "coming back to life. The two costs are on different scales.",
        ),
        Plate(
            curves(*COST_AND_ACCURACY),
            ["mlp30", "rate-too-high", "rate-too-low"],
            "One network at rates of 3, 100 and 0.001.",
        ),
        Plate(
            lambda results: plot_filters(results[0].model),
            ["mlp30"],
            "The weights of the 30 hidden units. Much of the random start is still there.",
        ),
    ],
)
