"""For a dense layer that outweighs its batch: the threads divide the weights, not the samples."""

import functools

import numpy as np

from cifre.engine.arguments import Counted, View
from cifre.engine.gradients import Gradients, view
from cifre.engine.host import LANES
from cifre.engine.kernels import matrices
from cifre.engine.linear.base import Linear, rows_of
from cifre.engine.linear.products import add_product, add_rows, multiply
from cifre.engine.memory import Tensor, Weights, padded, zeros
from cifre.engine.program import WORTH_SHARING, Call
from cifre.engine.windows import Gradient, add, crop, dense

SPARSE_BATCH, SPARSE_INPUTS = 20, 128
"""With more samples, hardly an input is zero in all of them; with fewer inputs, looking costs more than it saves."""


class ByColumns(Linear):
    """Each thread keeps to its own panels of w, which then never move to another core's cache."""

    def _forward(self) -> None:
        self._pad()
        self.cycles = self.cycles * self.program.batch + self.w.data.size / LANES
        panels, count = self.w.panels, len(self.w.panels)
        threads = min(self.program.threads, count) if self.cycles > WORTH_SHARING else 1
        self.owned = [panels[count * t // threads : count * (t + 1) // threads] for t in range(threads)]
        shares, self.live = [], []
        for own in self.owned:
            calls, patches, w = self._without_zeros()
            self.live.append((patches, w.rows))
            shares.append(calls + multiply(patches, w, rows_of(self.output), own, self.b))
        self.program.together(shares, self.cycles)

    def backward(self, dz: Gradient, gradients: Gradients) -> Tensor | None:
        """A panel is used for da and then updated in one visit, while it is in the cache."""
        program, w, errors = self.program, self.w, rows_of(dense(dz))
        shares, parts = [], []
        for own, (live_patches, live_rows) in zip(self.owned, self.live, strict=True):
            calls: list[Call] = []
            spare, term = zeros(w.height * w.pitch), Weights(w.height, program.batch)
            for panel in own:
                if self.a.needs_gradient:
                    calls += self._input_term(errors, panel, term, add=bool(calls))
                patches, sink = self.patches, gradients.whole(w, panel, spare)
                if sink.keep == 1 and not sink.decay:  # then a row whose inputs are all zero stays as it is
                    patches, sink = live_patches, sink._replace(view=sink.view._replace(rows=live_rows))
                calls += add_product(patches.T, errors, sink, [panel])
                calls += add_rows(errors, gradients.whole(self.b, panel, zeros(w.pitch)), [panel])
            if self.a.needs_gradient:
                parts.append(self.framed.like())
                source = view(term)._replace(rows=self._padded_rows(term))
                target = self.window.over(parts[-1], self.places, padded(self.a.channels))
                calls.append(Call(matrices.transpose, (source, target, False)))
            shares.append(calls)
        program.together(shares, 2 * self.cycles)
        if not parts:
            return None
        return crop(
            program, functools.reduce(functools.partial(add, program), parts), self.a, self.window.padding
        )

    def _without_zeros(self) -> tuple[list[Call], View, View]:
        """The patches and w, less the inputs that are zero throughout a small batch, and the call that finds them."""
        program, w, size = self.program, self.w, self.framed.stride
        if program.batch > SPARSE_BATCH or w.height < SPARSE_INPUTS or program.derived is not None:
            return [], self.patches, view(w)
        columns, rows = (zeros(w.height + 1, dtype=np.int32)[1:] for _ in range(2))
        listing = Call(matrices.list_live, (self.patches, size, w.rows, zeros(size), columns, rows))
        return (
            [listing],
            self.patches._replace(columns=Counted(columns)),
            view(w)._replace(rows=Counted(rows)),
        )

    def _input_term(self, errors: View, panel: slice, term: Weights, add: bool) -> list[Call]:
        """One panel's part of da.T = w @ dz.T: the batch is cheaper to transpose than the weights."""
        units = slice(panel.start, min(panel.stop, self.w.width))
        flipped = Weights(units.stop - units.start, self.program.batch)
        transpose = Call(matrices.transpose, (errors.only(panel), view(flipped), False))
        return [
            transpose,
            *multiply(view(self.w).only(units), view(flipped), view(term), term.panels, add=add),
        ]
