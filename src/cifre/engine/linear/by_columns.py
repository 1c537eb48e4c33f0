"""For a dense layer that outweighs its batch: the threads divide the weights, not the samples."""

import functools

from cifre.engine.arguments import View
from cifre.engine.gradients import Gradients, view
from cifre.engine.host import LANES
from cifre.engine.kernels import matrices
from cifre.engine.linear.base import SPARSE_SAMPLES, Linear, rows_of
from cifre.engine.linear.products import add_product, add_rows, multiply
from cifre.engine.memory import Array, Tensor, Weights, padded, zeros
from cifre.engine.stages import WORTH_SHARING, Call
from cifre.engine.windows import Gradient, add, crop, dense

Calls = list[Call]

DOT_BATCH = 2
"""Up to this, dot products beat a tile that has a lane for each sample."""


class ByColumns(Linear):
    """Each thread keeps to its own panels of w, which then never move to another core's cache."""

    def _forward(self) -> None:
        self._pad()
        self.cycles = self.cycles * self.program.batch + self.w.data.size / LANES
        panels, count = self.w.panels, len(self.w.panels)
        threads = min(self.program.threads, count) if self.cycles > WORTH_SHARING else 1
        self.owned = [panels[count * t // threads : count * (t + 1) // threads] for t in range(threads)]
        sparse = self.a.is_sparse or self.program.batch <= SPARSE_SAMPLES
        listing, self.live_patches, self.live_w = self._without_zeros(sparse)
        z = rows_of(self.output)
        shares = [listing + multiply(self.live_patches, self.live_w, z, own, self.b) for own in self.owned]
        self.program.together(shares, self.cycles)

    def backward(self, dz: Gradient, gradients: Gradients) -> Tensor | None:
        """A panel is used for da and then updated in one visit, while it is in the cache."""
        program, errors = self.program, rows_of(dense(dz))
        parts = [self.framed.like() for _ in self.owned]  # of da, one from each thread
        shares = []
        for panels, da in zip(self.owned, parts, strict=True):
            uses, closing = self._input_gradient(errors, panels, da)
            spare, share = zeros(self.w.height * self.w.pitch), []
            for panel, use in zip(panels, uses, strict=True):
                share += use + self._weight_gradient(errors, panel, gradients, spare)
            shares.append(share + closing)
        program.together(shares, 2 * self.cycles)
        if not self.a.needs_gradient:
            return None
        whole = functools.reduce(functools.partial(add, program), parts)
        return crop(program, whole, self.a, self.window.padding)

    def _weight_gradient(self, errors: View, panel: slice, gradients: Gradients, spare: Array) -> Calls:
        patches, sink = self.patches, gradients.whole(self.w, panel, spare)
        if sink.keep == 1 and not sink.decay:  # then a row whose inputs are all zero stays as it is
            patches, sink = self.live_patches, sink.only_rows(self.live_w.rows)
        biases = gradients.whole(self.b, panel, zeros(self.w.pitch))
        return add_product(patches.T, errors, sink, [panel]) + add_rows(errors, biases, [panel])

    def _input_gradient(self, errors: View, panels: list[slice], da: Tensor) -> tuple[list[Calls], Calls]:
        """For each panel the calls that add its part to `da`, and then those that finish it."""
        w, batch, channels = view(self.w), self.program.batch, self.a.channels
        if not self.a.needs_gradient:
            return [[] for _ in panels], []
        if batch <= DOT_BATCH:
            target = self.window.over(da, self.places, channels)
            dots = [(errors.only(panel), w.only(panel), target, i > 0) for i, panel in enumerate(panels)]
            return [[Call(matrices.dot_rows, arguments)] for arguments in dots], []

        # da.T = w @ dz.T, because the batch is cheaper to transpose than the weights.
        term, calls = Weights(self.w.height, batch), []
        for i, panel in enumerate(panels):
            units = slice(panel.start, min(panel.stop, self.w.width))
            flipped = view(Weights(units.stop - units.start, batch))
            products = multiply(w.only(units), flipped, view(term), term.panels, add=i > 0)
            calls.append([Call(matrices.transpose, (errors.only(panel), flipped, False)), *products])
        source = view(term)._replace(rows=self._padded_rows(term))
        target = self.window.over(da, self.places, padded(channels))
        return calls, [Call(matrices.transpose, (source, target, False))]
