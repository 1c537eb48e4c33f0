"""Max-pooling, and the backward pass of a convolution that visits only the pool's winners."""

from cifre.engine.compiler import inline, kernel, training_kernel
from cifre.engine.host import LANES
from cifre.engine.kernels.matrices import Matrix
from cifre.engine.vectors import Floats, Ints, Vector, load, maximum, splat, store, where

STRIP = 4
"""Vectors of a patch that `convolve_winners` holds in registers at a time."""


@kernel
def max_pool(windows: Matrix, pitch: int, y: Floats) -> None:
    """A row of `windows` lists one window's pixels."""
    for i in range(windows.height):
        x = windows.data + windows.rows[i]
        for c in range(0, pitch, LANES):
            best = load(x, c)
            for tap in range(1, windows.width):
                best = maximum(best, load(x, windows.columns[tap] + c))
            store(y, i * pitch + c, best)


@training_kernel
def max_pool_noting_winners(windows: Matrix, pitch: int, y: Floats, winners: Floats) -> None:
    for i in range(windows.height):
        x = windows.data + windows.rows[i]
        for c in range(0, pitch, LANES):
            best, winner, place = load(x, c), splat(0), splat(0)
            for tap in range(1, windows.width):
                rival = load(x, windows.columns[tap] + c)
                place += 1
                best, winner = maximum(best, rival), where(best < rival, place, winner)
            store(y, i * pitch + c, best)
            store(winners, i * pitch + c, winner)


@training_kernel
def max_pool_backward(windows: Matrix, pitch: int, dy: Floats, winners: Floats, overlapping: int) -> None:
    for i in range(windows.height):
        dx = windows.data + windows.rows[i]
        for c in range(0, pitch, LANES):
            gradient, winner, place = load(dy, i * pitch + c), load(winners, i * pitch + c), splat(0)
            for tap in range(windows.width):
                at, share = windows.columns[tap] + c, where(winner == place, gradient, 0)
                store(dx, at, share + load(dx, at) if overlapping else share)
                place += 1


@training_kernel
def convolve_winners(
    windows: Matrix,
    dx: Floats,
    strips: Ints,
    vectors: int,
    run: int,
    dy: Floats,
    winners: Floats,
    channels: int,
    pitch: int,
    w: Floats,
    dw: Floats,
    gradients: Floats,
    origins: Ints,
) -> None:
    """Both gradients of a convolution, from the gradient `dy` behind its pool.

    `windows` gives, for each place in each pooling window, the start of the input patch that made it, and
    `strips` the offset of each vector in a patch. `w` and `dw` have one row of such vectors a channel.
    It goes through all the channels for each `run` of windows.
    """
    x = windows.data
    for job in range(-(-windows.height // run) * channels):
        top, channel, count = job // channels * run, job % channels, 0
        for i in range(top, min(top + run, windows.height)):
            gradients[count] = gradient = dy[i * pitch + channel]
            origins[count] = windows.rows[i] + windows.columns[int(winners[i * pitch + channel])]
            count += gradient != 0  # behind a ReLU about half are zero
        for v in range(0, vectors, STRIP):
            at = (channel * vectors + v) * LANES
            o0, o1, o2, o3 = strips[v], strips[v + 1], strips[v + 2], strips[v + 3]
            w0, w1, w2, w3 = _load_strip(w + at)
            s0, s1, s2, s3 = _load_strip(dw + at)
            for n in range(count):
                g, patch, back = splat(gradients[n]), x + origins[n], dx + origins[n]
                s0 = _visit(g, patch, back, o0, w0, s0)
                s1 = _visit(g, patch, back, o1, w1, s1)
                s2 = _visit(g, patch, back, o2, w2, s2)
                s3 = _visit(g, patch, back, o3, w3, s3)
            store(dw, at, s0)
            store(dw, at + LANES, s1)
            store(dw, at + 2 * LANES, s2)
            store(dw, at + 3 * LANES, s3)


@inline
def _load_strip(x: Floats) -> tuple[Vector, ...]:
    return load(x, 0), load(x, LANES), load(x, 2 * LANES), load(x, 3 * LANES)


@inline
def _visit(gradient: Vector, x: Floats, dx: Floats, at: int, w: Vector, dw: Vector) -> Vector:
    store(dx, at, load(dx, at) + gradient * w)
    return dw + gradient * load(x, at)
