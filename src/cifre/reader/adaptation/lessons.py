"""What a line network learns from: strips with their spellings, laid end to end in rows of one width.

Batches of like width would each have statistics of their own (wide strips are mostly words and amounts),
and batch normalisation would lean on a hint that reading does not give it.
"""

import itertools
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from random import Random

import cv2
import numpy as np

from cifre.nn.tasks import MOST_SPELLINGS
from cifre.reader.recognition.recogniser import Grey
from cifre.reader.recognition.strips import HEIGHT, Ink

Spellings = tuple[str, ...]
"""The texts that count as reading a strip rightly."""

ROW_WIDTH = 256
GAP = 8
"""Columns between two strips of a row."""
OPEN_ROWS = 24
"""Rows being filled at once: with more, less room is wasted."""
COLUMNS_A_STEP = 4
"""The network's stride along a strip."""
WARP_PITCH = 12
"""Columns and rows between the points that a warp moves independently."""


@dataclass(frozen=True, slots=True)
class Lesson:
    """A strip, `(HEIGHT, width)`, and whether the network has met it before."""

    pixels: Grey
    spellings: Spellings
    is_repeat: bool = False

    @property
    def width(self) -> int:
        return self.pixels.shape[1]

    def warped(self, random: Random) -> "Lesson":
        """The same strip leaning, wavering and inked a little differently."""
        knots = HEIGHT // WARP_PITCH + 1, self.width // WARP_PITCH + 2
        noise = np.frombuffer(random.randbytes(2 * math.prod(knots)), np.int8).reshape(*knots, 2)
        waver = noise * np.float32(random.uniform(0.5, 2) / 128)
        places = cv2.resize(waver, (self.width, HEIGHT), interpolation=cv2.INTER_CUBIC)
        y = np.arange(HEIGHT, dtype=np.float32)[:, None] - HEIGHT / 2
        places[..., 0] += np.arange(self.width, dtype=np.float32) + y * random.gauss(0, 0.12)
        places[..., 1] += y * random.uniform(0.92, 1.1) + random.gauss(HEIGHT / 2, 0.7)
        pixels = cv2.remap(self.pixels, places, None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
        pixels = cv2.convertScaleAbs(pixels, alpha=random.uniform(0.85, 1.15))
        return replace(self, pixels=pixels)


Row = list[tuple[int, Lesson]]
"""Lessons from left to right, each with its first column."""


def cut(ink: Ink, spellings: Spellings, random: Random, widest: int = ROW_WIDTH) -> Lesson | None:
    """Cut a strip as any of the reader's looks might. None if it is too wide, or too narrow for its text."""
    zoom, stretch = random.triangular(0.8, 1.15, 1), random.triangular(0.85, 1.3, 1)
    pixels = ink.strip(zoom, stretch).pixels
    pixels = pixels[:, pixels.any(axis=0)]
    spellings = tuple(text for text in spellings if _columns_needed(text) <= pixels.shape[1])
    return Lesson(pixels, spellings) if spellings and pixels.shape[1] <= widest else None


def rows_of(lessons: Iterable[Lesson], random: Random, width: int = ROW_WIDTH) -> Iterator[Row]:
    """Put each lesson in the fullest row that has room for it."""
    rows: list[tuple[int, int, list[Lesson]]] = []  # free columns, number of spellings, lessons
    for lesson in lessons:
        count = len(lesson.spellings)
        fitting = (
            i
            for i, (free, ways, _) in enumerate(rows)
            if lesson.width <= free and ways * count <= MOST_SPELLINGS
        )
        place = next(fitting, None)
        free, ways, row = (width, 1, []) if place is None else rows.pop(place)
        rows.append((free - lesson.width - GAP, ways * count, [*row, lesson]))
        rows.sort(key=lambda entry: entry[0])
        if len(rows) > OPEN_ROWS:
            yield _placed(rows.pop(0)[2], random, width)
    yield from (_placed(row, random, width) for _, _, row in rows)


def batch_of(rows: list[Row], width: int = ROW_WIDTH) -> tuple[Grey, list[Spellings]]:
    """The pictures, `(rows, HEIGHT, width)`, and each one's spellings."""
    pixels = np.zeros((len(rows), HEIGHT, width), np.uint8)
    for picture, row in zip(pixels, rows, strict=True):
        for x, lesson in row:
            picture[:, x : x + lesson.width] = lesson.pixels
    texts = (itertools.product(*(lesson.spellings for _, lesson in row)) for row in rows)
    return pixels, [tuple(dict.fromkeys(map("".join, ways))) for ways in texts]


def _columns_needed(text: str) -> int:
    """CTC takes a step for each character, and one more between two that are the same."""
    return COLUMNS_A_STEP * (len(text) + sum(a == b for a, b in itertools.pairwise(text)))


def _placed(lessons: list[Lesson], random: Random, width: int) -> Row:
    random.shuffle(lessons)
    widths = [lesson.width + GAP for lesson in lessons]
    starts = itertools.accumulate(widths, initial=random.randint(0, width + GAP - sum(widths)))
    return list(zip(starts, lessons, strict=False))
