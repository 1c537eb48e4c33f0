"""Pictures of networks and of their training. Each shows inline in a notebook, and has `savefig`."""

import io
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter
from numpy.typing import ArrayLike
from PIL import Image

from cifre.engine.memory import Array
from cifre.errors import DataError, SettingError
from cifre.nn.ensemble import Ensemble, Model
from cifre.nn.history import History
from cifre.nn.layers import Conv, Dense, Dropout, Weighted
from cifre.nn.losses import Quadratic
from cifre.nn.network import Network

COLOURS = "#2a6f97", "#d1603d", "#4c956c", "#8d5a97", "#d9a521", "#56b4c8", "#8c6d46", "#d67fa6", "#5c677d"
GREY = "#8a8f98"
MOST_TILES = 100
FULL_COLOUR = 0.997
"""The quantile of the weights that gets the strongest colour: a few large ones would wash out the rest."""


class Plot(Figure):
    """A figure that needs no pyplot, and so opens no window and leaves no global state behind."""

    def __init__(self, width: float = 9, height: float = 3.4) -> None:
        super().__init__((width, height), layout="constrained")

    def panels(self, columns: int = 1, rows: int = 1, **options: Any) -> list[Axes]:
        panels = list(self.subplots(rows, columns, squeeze=False, **options).flat)
        for axes in panels:
            axes.set_prop_cycle(color=COLOURS)
            axes.spines[["top", "right"]].set_visible(False)
            axes.spines[["left", "bottom"]].set_color(GREY)
            axes.tick_params(color=GREY, labelsize=9)
        return panels

    def show(self, warn: bool = True) -> None:
        """Open it in the system's picture viewer."""
        Image.open(io.BytesIO(self._repr_png_())).show()

    def _repr_png_(self) -> bytes:
        buffer = io.BytesIO()
        self.savefig(buffer, format="png")
        return buffer.getvalue()


def label_curves(axes: Axes, what: str, along: str = "epoch") -> None:
    """Finish a panel of curves. Accuracies are shown in per cent."""
    axes.set(xlabel=along, ylabel=what)
    axes.grid(color=GREY, alpha=0.2)
    if along in ("epoch", "step"):
        axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))
    if what.endswith("accuracy"):
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    if axes.get_legend_handles_labels()[0]:
        axes.legend(frameon=False, fontsize=9)


def plot_history(history: History) -> Plot:
    """The cost in each epoch, and the validation scores if there are any."""
    plot, numbers = Plot(), [epoch.number for epoch in history]
    accuracies = [epoch.validation_accuracy for epoch in history if epoch.validation_accuracy is not None]
    costs = [epoch.validation_cost for epoch in history if epoch.validation_cost is not None]
    panels, marker = plot.panels(2 if accuracies else 1), "o" if len(history) < 20 else ""
    panels[0].plot(numbers, [epoch.cost for epoch in history], marker=marker, label="training")
    if costs:
        panels[0].plot(numbers, costs, marker=marker, label="validation")
    label_curves(panels[0], "cost")
    if accuracies:
        panels[1].plot(numbers, accuracies, marker=marker, color=COLOURS[1])
        label_curves(panels[1], "validation accuracy")
    return plot


def plot_filters(network: Network) -> Plot:
    """The first layer's weights as pictures, red for positive and blue for negative, summed over colours."""
    first = next(layer for layer in network.layers if not isinstance(layer, Dropout))
    if not isinstance(first, Weighted) or len(network.input_shape) < 2:
        raise SettingError("only a first layer that is Conv or Dense, and looks at pictures, has filters")
    rows, columns = (first.weights.shape if isinstance(first, Conv) else network.input_shape)[:2]
    filters = first.weights.reshape(rows, columns, -1, first.weights.shape[-1]).sum(2)[..., :MOST_TILES]
    peak, across = np.quantile(np.abs(filters), FULL_COLOUR), min(filters.shape[-1], 10)
    down = math.ceil(filters.shape[-1] / across)
    plot = Plot(max(0.9 * across, 4.5), 0.9 * down + 0.3)
    plot.suptitle("The first layer's weights: red is positive, blue negative", fontsize=10)
    draw_tiles(plot.panels(across, down), np.moveaxis(filters, -1, 0), cmap="RdBu_r", vmin=-peak, vmax=peak)
    return plot


def plot_feature_maps(network: Network, picture: ArrayLike, count: int = 10) -> Plot:
    """A row for each convolution: its first `count` maps, as the next layer with weights gets them."""
    weighted = [i for i, layer in enumerate(network.layers) if isinstance(layer, Weighted)]
    stops = [*weighted[1:], len(network.layers)]
    stops = [stop for i, stop in zip(weighted, stops, strict=True) if isinstance(network.layers[i], Conv)]
    if not stops:
        raise SettingError("only a network with a Conv layer has feature maps")
    x = np.asarray(picture)[None]
    plot = Plot(0.82 * (count + 1), 0.86 * len(stops) + 0.3)
    plot.suptitle("The input, then a row of maps for each convolution: bright is active", fontsize=10)
    rows = np.reshape(np.array(plot.panels(count + 1, len(stops))), (len(stops), -1))
    draw_tiles(rows[:, 0].tolist(), network.inputs.prepare(x).mean(-1), cmap="gray")
    for panels, stop in zip(rows, stops, strict=True):
        draw_tiles(panels[1:], np.moveaxis(_activations(network, stop, x)[0], -1, 0), cmap="magma")
    return plot


def plot_regions(model: Model, x: ArrayLike, y: ArrayLike) -> Plot:
    """Points of the plane, over the class that the model gives to each place."""
    plot = Plot(4.2, 4.2)
    draw_regions(plot.panels()[0], model, x, y)
    return plot


def plot_hidden(network: Network, x: ArrayLike, y: ArrayLike) -> Plot:
    """The samples as the last hidden layer sees them. It must have two units."""
    plot = Plot(4.2, 4.2)
    draw_hidden(plot.panels()[0], network, x, y)
    return plot


def plot_spread(ensemble: Ensemble, x: ArrayLike, y: ArrayLike, span: tuple[float, float]) -> Plot:
    """A regression on one input: the members, their mean, and how far they are apart."""
    plot = Plot()
    draw_spread(plot.panels(3, width_ratios=[3, 2, 2]), ensemble, x, y, span)
    return plot


def draw_tiles(panels: Sequence[Axes], pictures: Any, **style: Any) -> None:
    for axes, picture in zip(panels, pictures, strict=False):
        axes.imshow(picture, interpolation="nearest", **style)
    for axes in panels:
        axes.set_axis_off()


def draw_regions(axes: Axes, model: Model, x: ArrayLike, y: ArrayLike) -> None:
    points = np.asarray(x, float)
    if points.shape[1:] != (2,) or model.classes is None:
        raise DataError("decision regions need a classifier, and samples of two numbers each")
    margin = 0.08 * np.ptp(points, axis=0)
    low, high = points.min(0) - margin, points.max(0) + margin
    grid = np.stack(np.meshgrid(*np.linspace(low, high, 400).T), -1)
    regions = _colours(model, model.predict(grid.reshape(-1, 2))).reshape(*grid.shape[:2], 4)
    axes.imshow(regions, origin="lower", extent=(low[0], high[0], low[1], high[1]), alpha=0.2, aspect="auto")
    _scatter(axes, points, _colours(model, y))


def draw_hidden(axes: Axes, network: Network, x: ArrayLike, y: ArrayLike) -> None:
    last = max((i for i, layer in enumerate(network.layers) if isinstance(layer, Dense)), default=0)
    points = _activations(network, last, x) if last else np.empty(0)
    if points.shape[1:] != (2,) or network.classes is None:
        raise SettingError("to be drawn, a classifier's last hidden layer must have two units")
    _scatter(axes, points, _colours(network, y))


def draw_spread(
    panels: Sequence[Axes], ensemble: Ensemble, x: ArrayLike, y: ArrayLike, span: tuple[float, float]
) -> None:
    """Three panels: the fits, their standard deviation and their variance."""
    (fit, *spreads), line = panels, np.linspace(*span, 400)
    mean, deviation = ensemble.predict(line), ensemble.std(line)
    fit.scatter(np.ravel(x), np.ravel(y), s=7, color=GREY, linewidths=0)
    fit.plot(line, ensemble.member_outputs(line)[..., 0].T, color=COLOURS[0], linewidth=0.6, alpha=0.6)
    fit.plot(line, mean, color=COLOURS[1], label="mean")
    band = mean - 2 * deviation, mean + 2 * deviation
    fit.fill_between(line, *band, color=COLOURS[1], alpha=0.15, linewidth=0, label="two deviations")
    label_curves(fit, "y", "x")
    for axes, name, power in zip(spreads, ("standard deviation", "variance"), (1, 2), strict=True):
        axes.plot(line, deviation**power)
        label_curves(axes, name, "x")


def _scatter(axes: Axes, points: Array, colours: Array) -> None:
    axes.scatter(points[:, 0], points[:, 1], c=colours, s=np.clip(5000 / len(points), 3, 80), linewidths=0)
    axes.set_box_aspect(1)
    axes.locator_params(nbins=5)


def _colours(model: Model, labels: ArrayLike) -> Array:
    places = (np.asarray(labels)[:, None] == model.classes).argmax(1)
    return to_rgba_array(COLOURS)[places % len(COLOURS)]


def _activations(network: Network, stop: int, x: ArrayLike) -> Array:
    """What the first `stop` layers make of the samples."""
    part = Network(*network.layers[:stop], loss=Quadratic()).build(network.input_shape)
    part.inputs.scaling = network.inputs.scaling
    weights = network.get_weights()
    part.set_weights({name: weights[name] for name in part.parameters})
    return part.outputs(x)
