"""The costs. Each adds its value to `cost[0]`; all but CTC take a target `y` for every output `a`."""

import math

from cifre.engine.compiler import inline, training_kernel
from cifre.engine.host import LANES
from cifre.engine.vectors import Doubles, Floats, lane_numbers, load, splat, store, total, where

END = -1
"""Closes a sample's list of spellings, each of which is a length followed by that many channels."""
LEAST_PROBABILITY = 1e-30


@training_kernel
def difference(
    rows: int, channels: int, pitch: int, scale: float, a: Floats, y: Floats, delta: Floats
) -> None:
    for row in range(rows):
        for j in range(0, channels, LANES):
            i = row * pitch + j
            store(delta, i, where(lane_numbers() < channels - j, (load(a, i) - load(y, i)) * scale, 0))


@training_kernel
def quadratic(rows: int, channels: int, pitch: int, z: Floats, a: Floats, y: Floats, cost: Doubles) -> None:
    sums = splat(0)
    for row in range(rows):
        for j in range(0, channels, LANES):
            miss = where(
                lane_numbers() < channels - j, load(a, row * pitch + j) - load(y, row * pitch + j), 0
            )
            sums += miss * miss
    cost[0] += total(sums) / 2


@training_kernel
def cross_entropy(
    rows: int, channels: int, pitch: int, z: Floats, a: Floats, y: Floats, cost: Doubles
) -> None:
    """-y ln a - (1 - y) ln (1 - a), from the logarithm of whichever of a and 1 - a has kept its precision."""
    for row in range(rows):
        for i in range(row * pitch, row * pitch + channels):
            cost[0] += max(z[i], 0) - y[i] * z[i] - math.log(max(a[i], 1 - a[i]))


@training_kernel
def log_likelihood(
    rows: int, channels: int, pitch: int, z: Floats, a: Floats, y: Floats, cost: Doubles
) -> None:
    """-sum y ln a, with ln a reckoned from the largest output, which cannot have underflowed."""
    for row in range(rows):
        first = row * pitch
        top, peak, weighted = z[first], a[first], 0.0
        for i in range(first, first + channels):
            top, peak, weighted = max(top, z[i]), max(peak, a[i]), weighted + y[i] * z[i]
        cost[0] += top - math.log(peak) - weighted


@training_kernel
def ctc(
    samples: int,
    steps: int,
    pitch: int,
    scale: float,
    outputs: Floats,
    spellings: Floats,
    stride: int,
    deltas: Floats,
    cost: Doubles,
    work: Doubles,
) -> None:
    """-ln of the probability of all the ways to write any of the spellings, and its gradient before softmax.

    `work` holds steps * pitch + (steps + 2) * (2 * steps + 3) numbers.
    """
    size = steps * pitch
    posterior, lattice = work, work + size
    for sample in range(samples):
        a, spelling = outputs + sample * size, spellings + sample * stride
        so_far = -math.inf
        for i in range(size):
            posterior[i] = 0
        while spelling[0] != END:
            own = _sweep_forward(a, steps, pitch, spelling, lattice)
            both = max(own, so_far) + math.log1p(math.exp(-abs(own - so_far)))
            for i in range(size):
                posterior[i] *= math.exp(so_far - both)
            _sweep_backward(a, steps, pitch, spelling, lattice, math.exp(own - both), posterior)
            so_far, spelling = both, spelling + (1 + int(spelling[0]))
        cost[0] -= so_far
        for i in range(size):
            deltas[sample * size + i] = (a[i] - posterior[i]) * scale


@inline
def _channel(spelling: Floats, state: int) -> int:
    """The states alternate between the blank and the spelling's characters."""
    return int(spelling[(state + 1) // 2]) if state % 2 else 0


@inline
def _may_skip_to(spelling: Floats, state: int) -> bool:
    """The blank between two characters is optional unless they are the same."""
    return state % 2 == 1 and state > 1 and _channel(spelling, state) != _channel(spelling, state - 2)


@inline
def _sweep_forward(a: Floats, steps: int, pitch: int, spelling: Floats, lattice: Doubles) -> float:
    """Fill `lattice[t + 1]` with each state's share of the paths so far; return the log probability."""
    states, log_scale = 2 * int(spelling[0]) + 1, 0.0
    for s in range(states):
        lattice[s] = s == 0
    for t in range(steps):
        before, now, mass = lattice + t * states, lattice + (t + 1) * states, 0.0
        for s in range(states):
            paths = (
                before[s] + (before[s - 1] if s else 0) + (before[s - 2] if _may_skip_to(spelling, s) else 0)
            )
            in_time = states - s <= 2 * (steps - t)
            now[s] = paths * max(a[t * pitch + _channel(spelling, s)], LEAST_PROBABILITY) * in_time
            mass += now[s]
        for s in range(states):
            now[s] /= mass
        log_scale += math.log(mass)
    return log_scale


@inline
def _sweep_backward(
    a: Floats, steps: int, pitch: int, spelling: Floats, lattice: Doubles, weight: float, posterior: Doubles
) -> None:
    """Walk back, handing each state's probability to its predecessors by their forward shares."""
    states = 2 * int(spelling[0]) + 1
    visits = lattice + steps * states
    for t in range(steps - 1, -1, -1):
        before = lattice + t * states
        for s in range(states):
            posterior[t * pitch + _channel(spelling, s)] += weight * visits[s]
            paths = (
                before[s] + (before[s - 1] if s else 0) + (before[s - 2] if _may_skip_to(spelling, s) else 0)
            )
            visits[s] = visits[s] / paths if paths > 0 else 0
        for s in range(states):
            onward = visits[s] + (visits[s + 1] if s + 1 < states else 0)
            if s + 2 < states and _may_skip_to(spelling, s + 2):
                onward += visits[s + 2]
            visits[s] = before[s] * onward
