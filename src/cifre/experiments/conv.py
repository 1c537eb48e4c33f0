"""From a dense softmax network to Nielsen's best ConvNet, one idea at a time."""

from dataclasses import replace
from typing import Any

from cifre import nn
from cifre.data import mnist
from cifre.experiments.curves import curves
from cifre.experiments.experiment import BETTER, Experiment, Group, Plate, Published
from cifre.experiments.mlp import sgd
from cifre.experiments.mnist_runs import TRAINING, BestEpoch
from cifre.nn.plots import plot_feature_maps, plot_filters

MARGIN = 0.0015
"""How far below a published accuracy the median may lie."""
CONV2 = nn.Recipe.load("conv2")
EXPANDED_DECAY = 0.1 * CONV2.batch_size / (5 * TRAINING)  # type: ignore[operator]
"""Nielsen's lambda of 0.1, over the batches of the expanded data."""
DROPOUT = {"type": "dropout", "rate": 0.5}


def conv(filters: int, unit: str = "sigmoid") -> list[Any]:
    return [
        {"type": "conv", "filters": filters, "kernel": 5, "init": "he"},
        {"type": "max_pool", "size": 2},
        unit,
    ]


def dense(units: int, unit: str = "sigmoid") -> list[Any]:
    return [{"type": "dense", "units": units, "init": "he"}, unit]


def softmax_on(*hidden: Any, rate: float = 0.1, weight_decay: float = 0, **changes: Any) -> BestEpoch:
    layers = [*hidden, {"type": "dense", "units": 10, "init": "zeros"}]
    return BestEpoch(replace(CONV2, layers=layers, optimizer=sgd(rate, weight_decay=weight_decay), **changes))


GROUP = Group(
    "conv",
    "Softmax networks and ConvNets",
    "Plain descent in batches of 10 for 60 epochs. The figure is the test accuracy at the best validation "
    "epoch. C20 is a 5x5 convolution with 20 filters, then 2x2 max-pooling. Unlike Nielsen's code, these "
    "runs reshuffle every epoch, start the biases at zero, and scale the starting weights by their inputs.",
    [
        Experiment(
            "dense-baseline",
            "100 sigmoids",
            softmax_on(*dense(100)),
            Published(0.9786, "thesis", MARGIN),
            seconds=10,
            nielsen=0.9780,
        ),
        Experiment(
            "three-maps",
            "C3, sigmoid: under a fifth of the parameters of mlp30",
            softmax_on(*conv(3)),
            BETTER,
            seconds=40,
            against="mlp30",
        ),
        Experiment(
            "conv1-sigmoid",
            "C20, 100, sigmoid",
            softmax_on(*conv(20), *dense(100)),
            Published(0.9873, "thesis", MARGIN),
            seconds=180,
            nielsen=0.9878,
        ),
        Experiment(
            "conv2-sigmoid",
            "C20, C40, 100, sigmoid",
            softmax_on(*conv(20), *conv(40), *dense(100)),
            Published(0.9903, "thesis", MARGIN),
            seconds=320,
            nielsen=0.9906,
        ),
        Experiment(
            "conv2",
            "C20, C40, 100, ReLU, L2",
            BestEpoch(CONV2),
            Published(0.9923, "Nielsen", MARGIN),
            seconds=270,
        ),
        Experiment(
            "expanded-sigmoid",
            "C20, C40, 100, sigmoid, L2, on 250,000 shifted images",
            softmax_on(*conv(20), *conv(40), *dense(100), weight_decay=EXPANDED_DECAY, shifts=True),
            Published(0.9922, "thesis", MARGIN),
            seconds=1500,
        ),
        Experiment(
            "expanded-relu",
            "The same with ReLU",
            BestEpoch(replace(CONV2, optimizer=sgd(0.03, weight_decay=EXPANDED_DECAY), shifts=True)),
            Published(0.9937, "Nielsen", MARGIN),
            seconds=1250,
        ),
        Experiment(
            "expanded-dropout",
            "C20, C40, 1000, 1000, ReLU, dropout, shifted images, 40 epochs",
            softmax_on(
                *conv(20, "relu"),
                *conv(40, "relu"),
                *[DROPOUT, *dense(1000, "relu")] * 2,
                DROPOUT,
                rate=0.03,
                shifts=True,
                epochs=40,
            ),
            Published(0.9960, "Nielsen", MARGIN),
            seconds=2200,
        ),
    ],
    [
        Plate(
            curves(("accuracy", "validation accuracy"), floor=0.965),
            ["dense-baseline", "three-maps", "conv1-sigmoid", "conv2-sigmoid", "conv2"],
            "Convolutions, depth and rectified units, on the same 50,000 images.",
        ),
        Plate(
            curves(("accuracy", "validation accuracy"), floor=0.985),
            ["conv2", "expanded-sigmoid", "expanded-relu", "expanded-dropout"],
            "With four shifted copies of each image, an epoch is five times as long.",
        ),
        Plate(
            lambda results: plot_filters(results[0].model),
            ["conv2", "conv1-sigmoid", "three-maps"],
            "The first convolution's filters: red where ink excites, blue where it inhibits.",
        ),
        Plate(
            lambda results: plot_feature_maps(results[0].model, mnist().x_test[0]),
            ["conv2", "conv1-sigmoid", "three-maps"],
            "A test digit, and the feature maps that each convolution makes of it, after pooling.",
        ),
    ],
)
