"""Share a page's crops with one helper thread, which does its Python while the caller's network runs.

The interpreter lock would leave a second helper nothing to do.
"""

import os
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

import cv2

T = TypeVar("T")

WORTH_SHARING = 8
"""Crops: fewer are read before the helper has woken."""


def shared_out(work: Callable[[int], T], sizes: Sequence[float]) -> list[T]:
    """`work` of each index. The two threads start from opposite sizes, as each size needs its own program."""
    # Whoever already has a reader on every core tells OpenCV so.
    if len(sizes) < WORTH_SHARING or cv2.getNumThreads() == 1:
        return list(map(work, range(len(sizes))))
    waiting = deque(sorted(range(len(sizes)), key=sizes.__getitem__))
    results: dict[int, T] = {}

    def drain(take: Callable[[], int]) -> None:
        while True:
            try:
                index = take()
            except IndexError:
                return
            results[index] = work(index)

    try:
        helping = _helper(os.getpid()).submit(drain, waiting.pop)
    except RuntimeError:  # the main thread has ended, and pools with it
        return list(map(work, range(len(sizes))))
    try:
        drain(waiting.popleft)
    finally:
        waiting.clear()
    if not helping.cancel():  # it may still be busy for another caller
        helping.result()
    return [results[index] for index in range(len(sizes))]


@cache
def _helper(process: int) -> ThreadPoolExecutor:
    """One for each process, since a forked child inherits no threads."""
    return ThreadPoolExecutor(1, "cifre-reader")
