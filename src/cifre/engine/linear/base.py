"""What the ways of computing a layer with weights have in common."""

import numpy as np

from cifre.engine.arguments import Counted, View, per_sample, pixels_of, private
from cifre.engine.gradients import Gradients, view
from cifre.engine.host import LANES
from cifre.engine.kernels import matrices
from cifre.engine.linear import products
from cifre.engine.memory import MOAT, Table, Tensor, Weights, grid, padded, zeros
from cifre.engine.program import Program
from cifre.engine.stages import Call
from cifre.engine.windows import Gradient, Window, pad

SPARSE_SAMPLES, SPARSE_INPUTS = 18, 128
"""With more samples, few inputs are zero in all of them; with fewer inputs, the search does not pay."""


class Linear:
    """Emits the forward pass when it is made."""

    def __init__(self, program: Program, a: Tensor, window: Window, w: Weights, b: Weights) -> None:
        self.program, self.a, self.window, self.w, self.b = program, a, window, w, b
        self.places = window.places(a.height, a.width)
        self.output = Tensor(*self.places, w.width)
        self.cycles = products.cycles(self.output.pixels * w.height * padded(w.width))
        self._forward()

    def backward(self, dz: Gradient, gradients: Gradients) -> Tensor | None:
        """Emit the gradients of w and b, and of a if it needs one."""
        raise NotImplementedError

    def _forward(self) -> None:
        raise NotImplementedError

    def _pad(self) -> None:
        self.framed = pad(self.program, self.a, self.window.padding)
        self.patches = self.window.over(self.framed, self.places, self.a.channels)

    def _padded_rows(self, matrix: Weights) -> Table:
        """Rows that go with a patch, and -1 for each of its padding channels, to line up with its vectors."""
        channels = self.a.channels
        rows = np.full((self.w.height // channels, padded(channels)), -1, np.int32)
        rows[:, :channels] = matrix.rows.reshape(-1, channels)
        return rows.ravel()

    def _without_zeros(self, wanted: bool) -> tuple[list[Call], View, View]:
        """A call that lists the inputs not zero in all of a block, and the patches and w for just those."""
        x, w = self.framed, self.w
        narrow = w.width <= 2 * LANES and self.program.batch > 1  # its product is as quick as the search
        if not wanted or narrow or w.height < SPARSE_INPUTS:
            return [], self.patches, view(w)
        taps, used, rows = self.patches.columns, zeros(x.stride), np.zeros(x.stride, np.int32)
        used[taps], rows[taps] = 1, w.rows
        lists = zeros(2, self.program.threads, padded(w.height + 2) + MOAT, dtype=np.int32)
        columns, live_rows = (private(table[:, 1:]) for table in lists)
        listing = Call(matrices.list_live, (per_sample(1), x.stride, x, used, rows, columns, live_rows))
        return (
            [listing],
            self.patches._replace(columns=Counted(columns)),
            view(w)._replace(rows=Counted(live_rows)),
        )

    def _each(self, calls: list[Call], cycles: float = 0, weights: int = 0) -> None:
        for kernel, arguments in calls:
            self.program.each(kernel, *arguments, cycles=cycles / len(calls), weights=weights // len(calls))


def rows_of(z: Tensor) -> View:
    return View(z, pixels_of(z), grid((padded(z.channels), 1)))
