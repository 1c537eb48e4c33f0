"""Plans matrix products as calls of the one product kernel, a panel at a time."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from cifre.engine.arguments import Repeated, View
from cifre.engine.gradients import ONE, Sink
from cifre.engine.host import LANES
from cifre.engine.kernels import matrices
from cifre.engine.memory import Table, Weights, zeros
from cifre.engine.program import Call
from cifre.engine.tiles import WIDEST

ZEROS, ONES = zeros(WIDEST * LANES), np.ones(1, np.float32)


def view(weights: Weights, data: Any = None) -> View:
    """The weights as a matrix, or other `data` that is laid out as they are."""
    return View(weights.data if data is None else data, weights.rows, weights.columns)


def cycles(multiply_adds: float) -> float:
    return multiply_adds / (2 * LANES)


def multiply(
    a: View, b: View, c: View, panels: Iterable[slice], bias: Weights | None = None, add: bool = False
) -> list[Call]:
    """c = a @ b + bias, or c += that, in the columns of `panels`."""
    return [_call(a, b, c, p, bias.data[p] if bias else ZEROS, float(add), ONE, 0) for p in panels]


def add_product(a: View, b: View, weights: Weights, sink: Sink, panels: Iterable[slice]) -> list[Call]:
    """Add a @ b to the sink, as a gradient of `weights`."""
    return [_call(a, b, view(weights, sink.data), p, ZEROS, 1, sink.gain, sink.decay) for p in panels]


def add_rows(b: View, bias: Weights, sink: Sink, panels: Iterable[slice]) -> list[Call]:
    """Add the sum of b's rows to the sink, as a product with a row of ones."""
    assert isinstance(b.rows, Repeated)
    ones = View(ONES, np.zeros(1, np.int32), Repeated(np.zeros_like(b.rows.offsets), 0))
    return add_product(ones, b, bias, sink, panels)


def _call(a: View, b: View, c: View, panel: slice, bias: Any, keep: float, gain: Any, decay: float) -> Call:
    def narrowed(matrix: View) -> View:
        columns: Table = matrix.columns[panel]  # type: ignore[assignment]
        return View(matrix.data, matrix.rows, columns)

    return Call(matrices.product, (a, narrowed(b), narrowed(c), bias, ZEROS, keep, gain, decay))
