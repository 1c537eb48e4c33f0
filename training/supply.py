"""Make the next round's lessons in another process while the network learns from this round's."""

from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import cv2

from cifre.reader.adaptation.lessons import Lesson
from training.samples import Sampler, Sources

_sources: Sources
"""The helper's copy, sent only once."""


def supply(sources: Sources, seeds: range, count: int) -> Iterator[list[Lesson]]:
    """`count` lessons for each seed."""
    context = get_context("spawn")  # OpenCV's threads do not survive a fork
    with ProcessPoolExecutor(1, context, _keep, (sources,)) as helper:
        orders = (helper.submit(_lessons, seed, count) for seed in seeds)
        order = next(orders, None)
        while order:
            lessons, order = order.result(), next(orders, None)
            yield lessons


def _keep(sources: Sources) -> None:
    global _sources
    _sources = sources
    cv2.setNumThreads(1)  # the pictures are too small to share out


def _lessons(seed: int, count: int) -> list[Lesson]:
    return Sampler(_sources, seed).lessons(count)
