"""z = patches(a) @ w + b and its two gradients: a convolution, or a dense layer when one patch is all of a.

    dw = patches(a).T @ dz        patches(da) += dz @ w.T

The threads share the work by samples, or by columns of w when the weights outweigh the batch.
"""

import numpy as np

from cifre.engine import products
from cifre.engine.arguments import Repeated, View, from_first, per_sample, pixels_of, private
from cifre.engine.gradients import Gradients
from cifre.engine.host import LANES
from cifre.engine.kernels import matrices, pooling, units
from cifre.engine.memory import Array, Tensor, Weights, grid, padded, zeros
from cifre.engine.products import add_product, add_rows, multiply, view
from cifre.engine.program import WORTH_SHARING, Call, Program
from cifre.engine.windows import Gradient, PooledGradient, Window, crop, dense, pad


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

    def _each(self, calls: list[Call], cycles: float = 0) -> None:
        for kernel, arguments in calls:
            share = 1 / len(calls)
            self.program.each(
                kernel, *arguments, cycles=cycles * share, weights=int(self.w.data.size * share)
            )


def rows_of(z: Tensor) -> View:
    return View(z, pixels_of(z), grid((padded(z.channels), 1)))


class BySamples(Linear):
    def _forward(self) -> None:
        self._pad()
        self._each(
            multiply(self.patches, view(self.w), rows_of(self.output), self.w.panels, self.b), self.cycles
        )

    def backward(self, dz: Gradient, gradients: Gradients) -> Tensor | None:
        a, w = self.a, self.w
        if isinstance(dz, PooledGradient) and a.needs_gradient:
            return self._backward_from_winners(dz, gradients)
        errors = rows_of(dense(dz))
        self._each(add_product(self.patches.T, errors, w, gradients.partial(w), w.panels), self.cycles)
        self._each(add_rows(errors, self.b, gradients.partial(self.b), w.panels))
        if not a.needs_gradient:
            return None

        flipped = Weights(w.width, w.height // a.channels * padded(a.channels))
        self._transpose_first(view(flipped))
        da, overlapping = self.framed.like(), self.window.overlaps(self.places)
        if overlapping:
            self.program.each(units.clear, per_sample(da.stride), da)
        targets = self.window.over(da, self.places, padded(a.channels))
        errors = errors._replace(columns=grid((w.width, 1)))
        self._each(multiply(errors, view(flipped), targets, flipped.panels, add=overlapping), self.cycles)
        return crop(self.program, da, a, self.window.padding)

    def _backward_from_winners(self, dz: PooledGradient, gradients: Gradients) -> Tensor:
        program, a, w, pool = self.program, self.a, self.w, dz.pool
        down, across = self.framed.width * a.pitch, a.pitch
        vectors = self.window.taps(down, across, padded(a.channels))[::LANES]
        strips = np.resize(
            vectors, -(-len(vectors) // pooling.STRIP) * pooling.STRIP
        )  # repeats have weight 0
        size = len(strips) * LANES
        flipped, sums = zeros(w.width * size), zeros(program.threads, w.width * size)
        layout = View(flipped, grid((w.width, size)), grid((size, 1)))
        self._transpose_first(layout)

        steps = down * self.window.stride[0], across * self.window.stride[1]
        origins = Repeated(pool.window.origins(pool.places, *steps), self.framed.stride)
        da, lists = self.framed.like(), [Tensor(1, 1, pool.output.pixels) for _ in range(2)]
        program.each(units.clear, per_sample(da.stride), da)
        program.each(
            pooling.convolve_winners,
            *(View(self.framed, origins, pool.window.taps(*steps)), da, strips, len(strips)),
            *(dz.values, pool.winners, w.width, dz.values.pitch, flipped, private(sums), *lists),
            cycles=self.cycles / 2,
        )
        self._each(add_rows(rows_of(dz.values), self.b, gradients.partial(self.b), w.panels))
        for thread, buffer in enumerate(gradients.buffer(w, program.threads)):
            source = self._unpadded(layout._replace(data=sums[thread])).T
            program.last(thread, Call(matrices.copy, (source, self._weights(buffer), True)), w.data.size)
            program.last(thread, Call(units.clear, (sums[thread].size, sums[thread])))
        return crop(program, da, a, self.window.padding)

    def _transpose_first(self, flipped: View) -> None:
        """Keep w.T in `flipped`, which has a column for each padded channel of each tap."""
        source, target, threads = self._weights(self.w.data), self._unpadded(flipped).T, self.program.threads
        threads = threads if self.w.data.size > WORTH_SHARING else 1
        for thread in range(threads):
            part = slice(self.w.height * thread // threads, self.w.height * (thread + 1) // threads)
            halves = (m._replace(rows=np.asarray(m.rows)[part]) for m in (source, target))
            self.program.first(thread, Call(matrices.copy, (*halves, False)))

    def _weights(self, data: Array) -> View:
        return View(data, self.w.rows, self.w.columns[: self.w.width])

    def _unpadded(self, flipped: View) -> View:
        channels = self.a.channels
        real = grid((self.w.height // channels, padded(channels)), (channels, 1))
        return flipped._replace(columns=np.asarray(flipped.columns)[real])


class ByColumns(Linear):
    """Each thread keeps to its own panels of w, which then never leave its cache."""

    def _forward(self) -> None:
        self._pad()
        self.total_cycles = self.cycles * self.program.batch + self.w.data.size / LANES
        panels = self.w.panels
        threads = min(self.program.threads, len(panels)) if self.total_cycles > WORTH_SHARING else 1
        self.owned = [
            panels[len(panels) * t // threads : len(panels) * (t + 1) // threads] for t in range(threads)
        ]
        z = rows_of(self.output)
        shares = [multiply(self.patches, view(self.w), z, own, self.b) for own in self.owned]
        self.program.together(shares, self.total_cycles)

    def backward(self, dz: Gradient, gradients: Gradients) -> Tensor | None:
        errors, dw, db = rows_of(dense(dz)), gradients.whole(self.w), gradients.whole(self.b)
        for thread, own in enumerate(self.owned):
            calls = add_product(self.patches.T, errors, self.w, dw, own) + add_rows(errors, self.b, db, own)
            for call in calls:
                self.program.last(thread, call, self.total_cycles / len(calls) / len(self.owned))
        return self._input_gradient(errors) if self.a.needs_gradient else None

    def _input_gradient(self, errors: View) -> Tensor:
        """da.T = w @ dz.T, as the batch is cheaper to transpose than the weights. Each thread makes a term."""
        program, w, batch = self.program, self.w, self.program.batch
        shares, terms = [], []
        for own in self.owned:
            units = slice(own[0].start, min(own[-1].stop, w.width))
            flipped, term = Weights(units.stop - units.start, batch), Weights(w.height, batch)
            source = errors._replace(columns=np.asarray(errors.columns)[units])
            transpose = Call(
                matrices.copy, (source, View(flipped.data, flipped.columns[:batch], flipped.rows), False)
            )
            weights = View(w.data, w.rows, w.columns[units])
            shares.append([transpose, *multiply(weights, view(flipped), view(term), term.panels)])
            terms.append(term)
        program.together(shares, self.total_cycles)
        da = self.framed.like()
        target = self.window.over(da, self.places, self.a.channels)
        for i, term in enumerate(terms):
            program.each(
                matrices.copy,
                View(term.data, from_first(term.columns), term.rows),
                target,
                i > 0,
                cycles=w.height,
            )
        return crop(program, da, self.a, self.window.padding)


def linear(program: Program, a: Tensor, window: Window, w: Weights, b: Weights) -> Linear:
    one_patch = window.places(a.height, a.width) == (1, 1)
    heavy = program.batch * (w.height + w.width) < 2 * w.height * w.width
    return (ByColumns if one_patch and heavy else BySamples)(program, a, window, w, b)
