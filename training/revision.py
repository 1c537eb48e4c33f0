"""Choose the lessons worth showing again: most samples are soon easy, and teach little."""

import itertools
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from cifre.reader.adaptation.lessons import COLUMNS_A_STEP, GAP, Lesson, Row
from cifre.reader.recognition.decoding import ALPHABET, meaning

CLOSE_RIVAL = 0.1
"""A second digit this likely at one step makes a right reading a lucky one."""


def to_revise(rows: list[Row], outputs: NDArray) -> Iterator[Lesson]:
    """The lessons that `outputs`, `(rows, steps, 1 + symbols)`, read wrongly or only just rightly.

    None comes a third time: what is misread twice is often illegible, and would teach guessing.
    """
    rivals = np.partition(outputs[..., 1:11], -2)[..., -2]
    for row, path, rival in zip(rows, outputs.argmax(axis=2).tolist(), rivals.tolist(), strict=True):
        for x, lesson in row:
            if lesson.is_repeat:
                continue
            steps = slice(
                max(x - GAP // 2, 0) // COLUMNS_A_STEP, (x + lesson.width + GAP // 2) // COLUMNS_A_STEP
            )
            text = "".join(ALPHABET[symbol - 1] for symbol, _ in itertools.groupby(path[steps]) if symbol)
            right = _gist(text) in map(_gist, lesson.spellings)
            if not (right and max(rival[steps]) < CLOSE_RIVAL):
                yield replace(lesson, is_repeat=True)


def _gist(text: str) -> str:
    """Miscounting a word's letters is no mistake."""
    return meaning(text) if text.strip("?") else text[:1]
