"""Plans a 3x3 or 5x5 convolution of stride 1 as 36 small products between Winograd's transforms."""

import math
from typing import Any, NamedTuple

import numpy as np

from cifre.engine.arguments import Repeated, View, Word, per_sample, private
from cifre.engine.gradients import Gradients, Sink, view
from cifre.engine.kernels import matrices, units, winograd
from cifre.engine.linear import products
from cifre.engine.linear.base import Linear
from cifre.engine.linear.products import Batch, add_product, add_rows, multiply
from cifre.engine.memory import LINE, Array, Tensor, Weights, grid, padded, zeros
from cifre.engine.program import Program
from cifre.engine.stages import Call
from cifre.engine.windows import Gradient, Pair, Window, crop, dense, pad

CELLS = 36
TRANSFORM_CYCLES = 20
"""For one channel of one tile, going in or coming out, its trips through memory included."""
WEIGHT_TILES = 6
"""Transforming the weights costs about as much as the products of this many tiles."""
STARTING_CHANNELS = 8
"""Starting and storing a product costs about as much as this many more input channels."""


class Tiling(NamedTuple):
    """What depends on the kernel's size. `side` is that of a tile of outputs."""

    side: int
    transform_weights: Any
    transform_outputs: Any

    @property
    def inputs(self) -> Window:
        return Window((6, 6), (self.side, self.side))

    @property
    def outputs(self) -> Window:
        return Window((self.side, self.side), (self.side, self.side))

    def covering(self, places: Pair) -> Pair:
        return -(-places[0] // self.side), -(-places[1] // self.side)

    def of_weights(self, w: Weights, u: Weights) -> Call:
        taps = _by_tap(w, (7 - self.side) ** 2, w.data)
        return Call(self.transform_weights, (taps, _by_tap(u, CELLS, u.data), w.pitch))


TILINGS = {
    (3, 3): Tiling(4, winograd.transform_weights, winograd.transform_outputs),
    (5, 5): Tiling(2, winograd.transform_weights_5x5, winograd.transform_outputs_5x5),
}


def is_faster(program: Program, a: Tensor, window: Window, w: Weights) -> bool:
    if window.size not in TILINGS or window.stride != (1, 1) or not a.aligned:
        return False
    if window.size != (3, 3) and program.derived is None:
        return False  # 5x5 kernels mostly feed a pool, and training gains more by visiting only its winners
    places = window.places(a.height, a.width)
    tiles = math.prod(TILINGS[window.size].covering(places))
    pairs = products.cycles(a.channels * padded(w.width))
    transforms = TRANSFORM_CYCLES * (padded(a.channels) + padded(w.width))
    # A prediction's rounding must not depend on what else is in its batch.
    overhead = WEIGHT_TILES * program.threads / program.batch if program.derived is None else 1
    cell = products.cycles((a.channels + STARTING_CHANNELS) * padded(w.width))
    direct = math.prod((*places, *window.size)) * pairs
    return (tiles + overhead) * CELLS * cell + tiles * transforms < direct


class Winograd(Linear):
    """`u`, `v` and `m` are the transformed weights, inputs and outputs: m = v @ u, cell by cell."""

    def _forward(self) -> None:
        program, w, z = self.program, self.w, self.output
        self.tiling = tiling = TILINGS[self.window.size]
        self.tiles = tiling.covering(self.places)
        whole = Tensor(tiling.side * self.tiles[0], tiling.side * self.tiles[1], w.width)
        self.spare = whole.height - z.height, whole.width - z.width
        self.cycles = products.cycles(
            CELLS * self.tiles[0] * self.tiles[1] * self.a.channels * padded(w.width)
        )
        self.u = self._transformed_weights()
        m = self._cells(w.width)
        self._multiply(self._transformed_inputs(), self.u, m)
        tiles = tiling.outputs.over(whole, self.tiles)
        program.each(tiling.transform_outputs, m.by_cell, tiles, m.depth, self.b.data)
        self.output = crop(program, whole, z, (0, 0))

    def backward(self, dz: Gradient, gradients: Gradients) -> Tensor | None:
        program, a, w, u = self.program, self.a, self.w, self.u
        errors, dm = dense(dz), self._cells(w.width)
        tiles = self.tiling.outputs.over(pad(program, errors, (0, 0), self.spare), self.tiles)
        program.each(winograd.transform_errors, tiles, dm.by_cell, dm.depth)
        # A.T has a row of ones, so that cell of each tile is the sum of its errors.
        sums = dm.by_channel(padded(w.width), cell=7)
        self._each(add_rows(sums, gradients.partial(self.b), w.panels))

        v = self._transformed_inputs()  # again, as that is cheaper than keeping it
        du = private(zeros(program.threads, u.data.size))
        program.prepare(units.clear, u.data.size, du)
        batch = Batch(CELLS, v.step, dm.step, a.channels * u.pitch)
        factors = v.by_channel(a.channels).T, dm.by_channel(padded(w.width))
        self._each(add_product(*factors, Sink(view(u, du)), u.panels, batch), self.cycles, u.data.size)
        dw = gradients.partial(w).view.data
        program.conclude(winograd.add_weight_gradients, _by_tap(u, CELLS, du), _by_tap(w, 9, dw), w.pitch)
        if not a.needs_gradient:
            return None

        dv, da = self._cells(a.channels), self.framed.like()
        self._multiply(dm, self._transposed_weights(), dv)
        program.each(units.clear, per_sample(da.stride), da)
        program.each(
            winograd.add_input_gradients, dv.by_cell, self.tiling.inputs.over(da, self.tiles), dv.depth
        )
        return crop(program, da, a, self.window.padding)

    def _cells(self, channels: int) -> "_Cells":
        return _Cells(self.tiles[0] * self.tiles[1], channels)

    def _multiply(self, x: "_Cells", u: Weights, y: "_Cells") -> None:
        batch = Batch(CELLS, x.step, x.channels * u.pitch, y.step)
        calls = multiply(x.by_channel(x.channels), view(u), y.by_channel(y.depth), u.panels, batch=batch)
        self._each(calls, self.cycles, u.data.size)

    def _transformed_inputs(self) -> "_Cells":
        self.framed = pad(self.program, self.a, self.window.padding, self.spare)
        v = self._cells(self.a.channels)
        tiles = self.tiling.inputs.over(self.framed, self.tiles)
        self.program.each(winograd.transform_inputs, tiles, v.by_cell, v.depth)
        return v

    def _transformed_weights(self) -> Weights:
        u = Weights(CELLS * self.a.channels, self.w.width)
        return self.program.derive(self.w, u, self.tiling.of_weights(self.w, u))

    def _transposed_weights(self) -> Weights:
        w, inputs = self.w, self.a.channels
        flipped, u = Weights(9 * w.width, inputs), Weights(CELLS * w.width, inputs)
        taps = zip(np.split(w.rows, 9), np.split(flipped.rows, 9), strict=True)
        calls = [
            Call(matrices.transpose, (view(w)._replace(rows=old), view(flipped)._replace(rows=new), False))
            for old, new in taps
        ]
        self.program.first([*calls, self.tiling.of_weights(flipped, u)], u.data.size / 2)
        return u


class _Cells:
    """A tensor of tiles, each of 36 cells, each of `channels`."""

    def __init__(self, tiles: int, channels: int) -> None:
        self.channels = channels
        self.depth = self.step = padded(channels)
        pitch = CELLS * self.step + LINE // 4  # an odd number of cache lines spreads the tiles over the cache
        self.tensor = Tensor(1, tiles, pitch, pitch)
        self.rows = Repeated(grid((tiles, pitch)), self.tensor.stride)
        self.by_cell = View(self.tensor, self.rows, grid((CELLS, self.step)))

    def by_channel(self, count: int, cell: int = 0) -> View:
        return View(self.tensor, self.rows, cell * self.step + grid((count, 1)))


def _by_tap(w: Weights, taps: int, data: Array | Word) -> View:
    """A row for each input channel of each panel, and a column for each tap."""
    channels = w.height // taps
    rows = grid((len(w.panels), w.height * w.pitch), (channels, w.pitch))
    return View(data, rows, grid((taps, channels * w.pitch)))
