"""Plans batch normalisation: every thread sums its samples, one settles the coefficients, all apply them."""

import numpy as np

from cifre.engine.arguments import per_sample, private
from cifre.engine.kernels import normalising
from cifre.engine.memory import Array, Tensor, Weights, zeros
from cifre.engine.program import Program
from cifre.engine.windows import align


def scale_and_shift(program: Program, x: Tensor, scale: Array, shift: Array) -> Tensor:
    """y = scale * x + shift, with fixed coefficients for each channel."""
    x = align(program, x)
    terms = zeros(2, x.pitch)
    terms[:, : x.channels] = scale, shift
    return _apply(program, x, terms)


def _apply(program: Program, x: Tensor, terms: Array) -> Tensor:
    y = x.like()
    program.each(normalising.scale_and_shift, per_sample(x.pixels), x.pitch, terms, x, y)
    return y


class Normalising:
    """Emits the forward pass on the batch's own statistics, and moves the running ones towards them."""

    def __init__(self, program: Program, x: Tensor, parameters: list[Weights], momentum: float) -> None:
        """`parameters` are gamma, beta, the running means and the running variances."""
        x = align(program, x)
        self.program, self.x, self.terms = program, x, zeros(4, x.pitch)
        sums = zeros(program.threads, 2, x.pitch, dtype=np.float64)
        self.rows = per_sample(x.pixels), x.pitch
        self.own_sums = private(sums), private(zeros(program.threads, 2, x.pitch))
        self.settling = program.batch * x.pixels, x.channels, x.pitch, program.threads, sums, self.terms
        program.each(normalising.sum_moments, self.rows, x, self.own_sums)
        program.once(normalising.settle_moments, self.settling, *(p.data for p in parameters), momentum)
        self.output = _apply(program, x, self.terms)

    def backward(self, dy: Tensor, dgamma: Array, dbeta: Array) -> Tensor | None:
        program, x, slopes = self.program, self.x, zeros(2, self.x.pitch)
        program.each(normalising.sum_gradients, self.rows, self.terms, x, dy, self.own_sums)
        program.once(normalising.settle_gradients, self.settling, slopes, dgamma, dbeta)
        if not x.needs_gradient:
            return None
        dx = x.like()
        program.each(normalising.normalise_backward, self.rows, self.terms, slopes, x, dy, dx)
        return dx
