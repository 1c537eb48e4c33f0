"""A network that learns 1,000 images by heart, and the ways to stop it."""

from dataclasses import replace

from matplotlib.ticker import StrMethodFormatter

from cifre.experiments.curves import curves
from cifre.experiments.experiment import BETTER, Experiment, Group, Plate, Published, Result
from cifre.experiments.mlp import COST_AND_ACCURACY, CROSS_ENTROPY, MARGIN, sgd
from cifre.experiments.mnist_runs import TRAINING, ValidateOnce, WatchTest
from cifre.nn.plots import Plot, label_curves, plot_filters

FEW = 1000
WIDE_MARGIN = 0.025
"""Runs on so few images scatter more."""
NIELSEN_BY_SIZE = {
    100: 0.6909,
    200: 0.7637,
    500: 0.8529,
    1000: 0.8885,
    2000: 0.9127,
    5000: 0.9324,
    10000: 0.9489,
    20000: 0.9585,
    50000: 0.9597,
}


def on_few(**changes: object) -> WatchTest:
    return WatchTest(replace(CROSS_ENTROPY, epochs=400, **changes), size=FEW, pick=max)  # type: ignore[arg-type]


def more_data(size: int) -> Experiment:
    recipe = replace(
        CROSS_ENTROPY, optimizer=sgd(0.5, weight_decay=1e-4), validation=0, epochs=1_500_000 // size
    )
    claim = Published(NIELSEN_BY_SIZE[size], "Nielsen", WIDE_MARGIN if size <= FEW else MARGIN)
    title = f"{size:,} images, {recipe.epochs:,} epochs"
    return Experiment(f"more-data-{size}", title, ValidateOnce(recipe, size), claim, seconds=3)


def draw_more_data(results: list[Result]) -> Plot:
    plot, sizes = Plot(6.4), [result.runs[0]["size"] for result in results]
    [axes] = plot.panels()
    axes.semilogx(sizes, [result.measured for result in results], "o-", label="measured")
    axes.semilogx(sizes, [result.published for result in results], "x", label="Nielsen")
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    label_curves(axes, "validation accuracy", "training images")
    return plot


HIDDEN, OUTPUT = CROSS_ENTROPY.layers[:2], CROSS_ENTROPY.layers[2:]

GROUP = Group(
    "regularisation",
    "Overfitting and regularisation",
    "The 784-30-10 network with cross-entropy. On 1,000 images it trains for 400 epochs, and the figure is "
    "the peak test accuracy, as published. The sources give no strength for L1 or dropout: L1 takes L2's "
    "lambda, and dropout a fifth of the units. The runs on more and more data report validation accuracy.",
    [
        Experiment(
            "overfitting",
            "1,000 images",
            on_few(),
            Published(0.8227, "thesis", WIDE_MARGIN),
            7,
            nielsen=0.8227,
        ),
        Experiment(
            "l2",
            "1,000 images, L2 with lambda 0.1",
            on_few(optimizer=sgd(0.5, weight_decay=0.1 / FEW)),
            Published(0.871, "thesis", WIDE_MARGIN),
            seconds=7,
            nielsen=0.8710,
        ),
        Experiment(
            "l2-all-data",
            "50,000 images, L2 with lambda 5, 30 epochs",
            WatchTest(replace(CROSS_ENTROPY, optimizer=sgd(0.5, weight_decay=5 / TRAINING))),
            Published(0.96, "thesis", MARGIN),
            seconds=3,
            nielsen=0.9649,
        ),
        Experiment(
            "l1",
            "1,000 images, L1 with lambda 0.1",
            on_few(optimizer=sgd(0.5, l1=0.1 / FEW)),
            BETTER,
            seconds=7,
            against="overfitting",
        ),
        Experiment(
            "dropout",
            "1,000 images, a fifth of the hidden units dropped",
            on_few(layers=[*HIDDEN, {"type": "dropout", "rate": 0.2}, *OUTPUT]),
            BETTER,
            seconds=7,
            against="overfitting",
        ),
        Experiment(
            "rotations",
            "1,000 images, turned by up to 15 degrees",
            on_few(augment={"rotation": 15}),
            BETTER,
            seconds=8,
            against="overfitting",
        ),
        *map(more_data, NIELSEN_BY_SIZE),
    ],
    [
        Plate(
            curves(
                COST_AND_ACCURACY[0],
                ("watched_cost", "test cost"),
                COST_AND_ACCURACY[1],
                floor=0.76,
                logarithmic="cost",
            ),
            ["overfitting"],
            "Overfitting. The training cost keeps falling, while the test cost climbs and accuracy stalls.",
        ),
        Plate(
            curves(("watched_cost", "test cost"), COST_AND_ACCURACY[1], floor=0.78),
            ["overfitting", "l2", "l1", "dropout", "rotations"],
            "Four remedies on the same 1,000 images.",
        ),
        Plate(
            lambda results: plot_filters(results[0].model),
            ["l2-all-data"],
            "The hidden units' weights under L2. The random start has decayed, and strokes remain.",
        ),
        Plate(
            draw_more_data,
            [f"more-data-{size}" for size in NIELSEN_BY_SIZE],
            "The same number of steps on more and more images.",
        ),
    ],
)
