"""Plots of where a model goes wrong."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm

from cifre.nn.assessment import Classification, Regression
from cifre.nn.plots import GREY, Plot, draw_tiles, label_curves

GALLERY = 5, 8
"""Rows and columns."""
MOST_LABELLED = 20
"""With more classes than this, the confusion matrix has no room for names and counts."""
LONGEST_NAME = 14


def plot_classification(result: Classification) -> Plot:
    has_gallery = result.x.ndim > 2 and len(result.mistakes) > 0
    plot = Plot(12 if has_gallery else 5.5, 5.2)
    plot.suptitle(str(result))
    grid = plot.add_gridspec(1, 1 + has_gallery, width_ratios=[2, 3][: 1 + has_gallery])
    _draw_confusion(plot.add_subplot(grid[0]), result)
    if has_gallery:
        _draw_gallery(list(grid[1].subgridspec(*GALLERY).subplots(squeeze=False).flat), result)
        plot.supxlabel("The most confident mistakes: true \N{RIGHTWARDS ARROW} predicted", x=0.72, size=10)
    return plot


def plot_regression(result: Regression) -> Plot:
    plot = Plot(9, 4)
    plot.suptitle(str(result))
    points, errors = plot.panels(2)
    points.plot(result.truth, result.predicted, ".", alpha=0.6)
    centre = float(result.truth.mean())
    points.axline((centre, centre), slope=1, color=GREY, linewidth=1)
    label_curves(points, "predicted", "true")
    errors.hist((result.predicted - result.truth).ravel(), bins=30)
    label_curves(errors, "samples", "predicted minus true")
    return plot


def _draw_confusion(axes: Axes, result: Classification) -> None:
    counts, shade = result.confusion, PowerNorm(0.4, 0, result.confusion.max())
    axes.imshow(counts, cmap="Blues", norm=shade)
    axes.set(xlabel="predicted", ylabel="true")
    if len(counts) > MOST_LABELLED:
        return
    names = [_name(label) for label in result.classes]
    axes.set_xticks(range(len(names)), names, parse_math=False, rotation=90 * (max(map(len, names)) > 3))
    axes.set_yticks(range(len(names)), names, parse_math=False)
    for row, column in np.argwhere(counts):
        colour = "white" if shade(counts[row, column]) > 0.6 else "black"
        axes.text(column, row, counts[row, column], color=colour, size=8, ha="center", va="center")


def _draw_gallery(panels: list[Axes], result: Classification) -> None:
    shown = result.mistakes[: len(panels)]
    pictures = result.x[shown].astype(float)
    if pictures.ndim == 4 and pictures.shape[3] != 3:
        pictures = pictures.mean(3)
    draw_tiles(panels, (pictures - pictures.min()) / (np.ptp(pictures) or 1), cmap="gray")
    for axes, sample in zip(panels, shown, strict=False):
        truth, predicted = _name(result.truth[sample]), _name(result.predicted[sample])
        gap = " " if len(truth + predicted) < 10 else "\n"
        axes.set_title(f"{truth}{gap}\N{RIGHTWARDS ARROW} {predicted}", size=8, pad=2, parse_math=False)


def _name(label: object) -> str:
    return str(label)[:LONGEST_NAME]
