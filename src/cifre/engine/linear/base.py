"""What the ways of computing a layer with weights have in common."""

import numpy as np

from cifre.engine.arguments import View, pixels_of
from cifre.engine.gradients import Gradients
from cifre.engine.linear import products
from cifre.engine.memory import Table, Tensor, Weights, grid, padded
from cifre.engine.program import Call, Program
from cifre.engine.windows import Gradient, Window, pad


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

    def _each(self, calls: list[Call], cycles: float = 0, weights: int = 0) -> None:
        for kernel, arguments in calls:
            self.program.each(kernel, *arguments, cycles=cycles / len(calls), weights=weights // len(calls))


def rows_of(z: Tensor) -> View:
    return View(z, pixels_of(z), grid((padded(z.channels), 1)))
