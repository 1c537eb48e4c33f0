"""Plots of the curves that runs leave behind."""

from collections.abc import Callable

import numpy as np
from matplotlib.axes import Axes

from cifre.experiments.experiment import Result
from cifre.nn.plots import Plot, label_curves


def curves(
    *panels: tuple[str, str], along: str = "epoch", floor: float = 0, logarithmic: str = ""
) -> Callable[[list[Result]], Plot]:
    """A panel for each (key, label). Accuracies below `floor` are cut off, to leave room for the rest.

    `logarithmic` is the key of a panel that needs such a scale.
    """

    def draw(results: list[Result]) -> Plot:
        plot = Plot()
        for axes, (key, label) in zip(plot.panels(len(panels)), panels, strict=True):
            for result in results:
                _draw_seeds(axes, result, key)
            if floor and label.endswith("accuracy"):
                top = max(max(run[key]) for result in results for run in result.runs)
                axes.set_ylim(floor, top + (top - floor) / 20)
            if key == logarithmic:
                axes.set_yscale("log")
            label_curves(axes, label, along)
        for axes in plot.axes[1:] if len(results) > 1 else plot.axes:
            axes.legend().remove()
        return plot

    return draw


def _draw_seeds(axes: Axes, result: Result, key: str) -> None:
    """The median as a line, and each seed faintly behind it."""
    values = np.array([run[key] for run in result.runs])
    steps = np.arange(1, values.shape[1] + 1)
    [line] = axes.plot(steps, np.median(values, 0), label=result.experiment.name, linewidth=1.5)
    axes.plot(steps, values.T, color=line.get_color(), linewidth=0.5, alpha=0.3)
