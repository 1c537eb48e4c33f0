"""Plans matrix products as calls of the one product kernel, a panel at a time."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from cifre.engine.arguments import Repeated, View
from cifre.engine.gradients import ONE, Sink
from cifre.engine.host import LANES
from cifre.engine.kernels import matrices
from cifre.engine.kernels.matrices import Batch
from cifre.engine.memory import Array, Weights, zeros
from cifre.engine.stages import Call
from cifre.engine.tiles import WIDEST

SINGLE = Batch(1, 0, 0, 0)
ZEROS, ONES = zeros(WIDEST * LANES), np.ones(1, np.float32)


def cycles(multiply_adds: float) -> float:
    return multiply_adds / (2 * LANES)


def multiply(
    a: View,
    b: View,
    c: View,
    panels: Iterable[slice],
    bias: Weights | None = None,
    add: bool = False,
    batch: Batch = SINGLE,
) -> list[Call]:
    """c = a @ b + bias, or c += that, in the columns of `panels`."""
    return [_call(a, b, c, p, batch, bias.data[p] if bias else ZEROS, add, ONE, 0) for p in panels]


def add_product(a: View, b: View, sink: Sink, panels: Iterable[slice], batch: Batch = SINGLE) -> list[Call]:
    """Give a @ b to the sink."""
    calls = [_call(a, b, sink.view, p, batch, ZEROS, sink.keep, sink.gain, sink.decay) for p in panels]
    return [*calls, *sink.then]


def add_rows(b: View, sink: Sink, panels: Iterable[slice]) -> list[Call]:
    """Give the sum of b's rows to the sink, as a product with a row of ones."""
    assert isinstance(b.rows, Repeated)
    ones = View(ONES, np.zeros(1, np.int32), Repeated(np.zeros_like(b.rows.offsets), 0))
    return add_product(ones, b, sink, panels)


def _call(a: View, b: View, c: View, panel: slice, batch: Batch, bias: Array, *factors: Any) -> Call:
    return Call(matrices.product, (a, b.only(panel), c.only(panel), tuple(batch), bias, ZEROS, *factors))
