"""Each thread takes its own samples through all the weights, and adds up its own copy of their gradient."""

import numpy as np

from cifre.engine.arguments import Repeated, View, per_sample, private
from cifre.engine.gradients import Gradients, view
from cifre.engine.host import LANES
from cifre.engine.kernels import matrices, pooling, units
from cifre.engine.linear.base import Linear, rows_of
from cifre.engine.linear.products import add_product, add_rows, multiply
from cifre.engine.memory import Tensor, Weights, grid, padded, zeros
from cifre.engine.stages import CACHED_FLOATS, Call
from cifre.engine.windows import Gradient, PooledGradient, crop, dense

PREDICTION_BLOCK, TRAINING_BLOCK = 6, 36
"""Sparse samples at a time: one tile of them, or more where each block must rewrite the gradient."""
RUN_FLOATS = 5000
"""Input that the winners' kernel takes at a time: with its gradient, it fills the first-level cache."""


class BySamples(Linear):
    def _forward(self) -> None:
        self._pad()
        listing, patches, w = self._in_sparse_blocks()
        calls = listing + multiply(patches, w, rows_of(self.output), self.w.panels, self.b)
        self._each(calls, self.cycles, self.w.data.size)

    def backward(self, dz: Gradient, gradients: Gradients) -> Tensor | None:
        program, a, w = self.program, self.a, self.w
        self._pad()  # again: a is kept anyway, and a second copy would have to come from main memory
        values = dz.values if isinstance(dz, PooledGradient) else dz
        self._each(add_rows(rows_of(values), gradients.partial(self.b), w.panels))
        if isinstance(dz, PooledGradient) and a.needs_gradient:
            return self._backward_from_winners(dz, gradients)
        errors = rows_of(dense(dz))
        listing, patches, live = self._in_sparse_blocks()
        sink = gradients.partial(w).only_rows(live.rows)
        self._each(listing + add_product(patches.T, errors, sink, w.panels), self.cycles, w.data.size)
        if not a.needs_gradient:
            return None

        layout = Weights(w.width, len(self._padded_rows(self.w)))
        flipped = self._transposed(view(layout), layout.data.size)
        da, overlapping = self.framed.like(), self.window.overlaps(self.places)
        if overlapping:
            program.each(units.clear, per_sample(da.stride), da)
        targets = self.window.over(da, self.places, padded(a.channels))
        calls = multiply(errors.only(slice(w.width)), flipped, targets, layout.panels, add=overlapping)
        self._each(calls, self.cycles, w.data.size)
        return crop(program, da, a, self.window.padding)

    def _in_sparse_blocks(self) -> tuple[list[Call], View, View]:
        """Small blocks let the blank parts of pictures be skipped, which pays while w stays in the cache."""
        sparse = self.places == (1, 1) and self.a.is_sparse and self.w.data.size <= CACHED_FLOATS
        listing, patches, w = self._without_zeros(sparse)
        if listing:
            self.program.limit_block(TRAINING_BLOCK if self.program.derived is None else PREDICTION_BLOCK)
        return listing, patches, w

    def _backward_from_winners(self, dz: PooledGradient, gradients: Gradients) -> Tensor:
        program, a, w, pool = self.program, self.a, self.w, dz.pool
        down, across = self.framed.width * a.pitch, a.pitch
        vectors = self.window.taps(down, across, padded(a.channels))[::LANES]
        strips = np.resize(vectors, -(-len(vectors) // pooling.STRIP) * pooling.STRIP)  # repeats weigh 0
        size = len(strips) * LANES
        sums = View(private(zeros(program.threads, w.width * size)), grid((w.width, size)), grid((size, 1)))
        flipped = self._transposed(sums, w.width * size)

        steps = down * self.window.stride[0], across * self.window.stride[1]
        origins = Repeated(pool.window.origins(pool.places, *steps), self.framed.stride)
        windows = View(self.framed, origins, pool.window.taps(*steps))
        run = max(RUN_FLOATS * pool.output.pixels // self.framed.stride, 8)
        da, lists = self.framed.like(), tuple(Tensor(1, 1, pool.output.pixels) for _ in range(2))
        pooled = dz.values, pool.winners, w.width, dz.values.pitch
        program.prepare(units.clear, w.width * size, sums.data)
        program.each(units.clear, per_sample(da.stride), da)
        arguments = windows, da, strips, len(strips), run, pooled, flipped.data, sums.data, lists
        program.each(pooling.convolve_winners, *arguments, cycles=self.cycles / 2)
        dw = gradients.partial(w).view._replace(rows=self._padded_rows(self.w))
        program.conclude(matrices.transpose, sums, dw, True)
        return crop(program, da, a, self.window.padding)

    def _transposed(self, layout: View, size: int) -> View:
        """w.T in that layout. Each thread makes its own, sooner than fetch half from another core."""
        flipped = layout._replace(data=private(zeros(self.program.threads, size)))
        source = view(self.w)._replace(rows=self._padded_rows(self.w))
        self.program.prepare(matrices.transpose, source, flipped, False)
        return flipped
