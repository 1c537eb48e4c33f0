"""Samples as strips, laid end to end in rows of one width.

Batches of like width would each have statistics of their own (wide strips are mostly words and amounts),
and batch normalisation would lean on a hint that reading does not give it.
"""

import itertools
from collections.abc import Iterator
from random import Random

import numpy as np
from numpy.typing import NDArray

from cifre.nn.tasks import MOST_SPELLINGS
from cifre.reader.strips import HEIGHT, find_ink
from training.samples import Sample, Sampler
from training.texts import Spellings

ROW_WIDTH = 256
"""Wider strips are left out. They teach nothing new, as the network sees only a few digits at a time."""
BATCH_ROWS = 10
GAP = 8
"""Columns between two strips of a row."""
OPEN_ROWS = 24
"""Rows being filled at once: with more, less room is wasted."""
COLUMNS_A_STEP = 4
"""The network's stride along a strip."""


def fresh_strips(sampler: Sampler, count: int) -> list[Sample]:
    """`count` new samples, cut as the reader cuts them, over the range of its further looks."""
    strips: list[Sample] = []
    while len(strips) < count:
        crop, spellings = sampler.sample()
        zoom, stretch = sampler.random.triangular(0.8, 1.15, 1), sampler.random.triangular(0.85, 1.3, 1)
        pixels = find_ink(crop).strip(zoom, stretch).pixels
        pixels = pixels[:, pixels.any(axis=0)]
        spellings = tuple(text for text in spellings if _columns_needed(text) <= pixels.shape[1])
        if spellings and pixels.shape[1] <= ROW_WIDTH:
            strips.append((pixels, spellings))
    return strips


def batches(strips: list[Sample], random: Random) -> Iterator[tuple[NDArray[np.uint8], list[Spellings]]]:
    """The strips shuffled into full batches of `(BATCH_ROWS, HEIGHT, ROW_WIDTH)`."""
    rows = list(_rows(random.sample(strips, len(strips))))
    random.shuffle(rows)
    for start in range(0, len(rows) - BATCH_ROWS + 1, BATCH_ROWS):
        pixels, spellings = zip(
            *(_joined(row, random) for row in rows[start : start + BATCH_ROWS]), strict=True
        )
        yield np.stack(pixels), list(spellings)


def _columns_needed(text: str) -> int:
    """CTC takes a step for each character, and one more between two that are the same."""
    return COLUMNS_A_STEP * (len(text) + sum(a == b for a, b in itertools.pairwise(text)))


def _rows(strips: list[Sample]) -> Iterator[list[Sample]]:
    """Put each strip in the fullest row that has room for it."""
    rows: list[tuple[int, int, list[Sample]]] = []  # free columns, number of spellings, strips
    for strip in strips:
        width, count = strip[0].shape[1], len(strip[1])
        fits = (
            i for i, (free, ways, _) in enumerate(rows) if width <= free and ways * count <= MOST_SPELLINGS
        )
        place = next(fits, None)
        free, ways, row = (ROW_WIDTH, 1, []) if place is None else rows.pop(place)
        rows.append((free - width - GAP, ways * count, [*row, strip]))
        rows.sort(key=lambda entry: entry[0])
        if len(rows) > OPEN_ROWS:
            yield rows.pop(0)[2]
    yield from (row for _, _, row in rows)


def _joined(row: list[Sample], random: Random) -> Sample:
    random.shuffle(row)
    pixels = np.zeros((HEIGHT, ROW_WIDTH), np.uint8)
    x = random.randint(0, ROW_WIDTH + GAP - sum(strip.shape[1] + GAP for strip, _ in row))
    for strip, _ in row:
        pixels[:, x : x + strip.shape[1]] = strip
        x += strip.shape[1] + GAP
    texts = map("".join, itertools.product(*(spellings for _, spellings in row)))
    return pixels, tuple(dict.fromkeys(texts))
