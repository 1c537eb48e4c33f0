"""The most arithmetic that one core can do: independent multiply-adds that touch no memory."""

import time

import numba

from cifre.engine.host import LANES
from cifre.engine.vectors import splat, total

CHAINS = 12


@numba.njit(fastmath={"contract"})
def _spin(rounds: int, factor: float) -> float:
    x = splat(factor)
    a, b, c, d, e, f = x + 1, x + 2, x + 3, x + 4, x + 5, x + 6
    g, h, i, j, k, m = x + 7, x + 8, x + 9, x + 10, x + 11, x + 12
    for _ in range(rounds):
        a, b, c, d, e, f = a * x + x, b * x + x, c * x + x, d * x + x, e * x + x, f * x + x
        g, h, i, j, k, m = g * x + x, h * x + x, i * x + x, j * x + x, k * x + x, m * x + x
    return total(a + b + c + d + e + f + g + h + i + j + k + m)


def peak_flops(rounds: int = 20_000_000) -> float:
    times = []
    for _ in range(5):
        start = time.perf_counter()
        _spin(rounds, 0.5)
        times.append(time.perf_counter() - start)
    return 2 * LANES * CHAINS * rounds / min(times)
