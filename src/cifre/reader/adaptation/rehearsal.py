"""A stock of general lessons, mixed among the user's so that the network forgets nothing that they lack."""

import io
import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from cifre.files import write_atomically
from cifre.reader.adaptation.lessons import Lesson
from cifre.reader.recognition.shipped import LINE_MODEL

SHIPPED_LESSONS = LINE_MODEL.with_name("rehearsal.npz")
GREY_STEP = 16
"""Greys are rounded to multiples of this, which packs them into a fifth of the room."""


def load_lessons(path: Path = SHIPPED_LESSONS) -> list[Lesson]:
    with np.load(path) as stored:
        strips = np.split(stored["pixels"], stored["widths"].cumsum()[:-1], axis=1)
        spellings = json.loads(stored["spellings"].item())
    return [Lesson(strip, tuple(texts)) for strip, texts in zip(strips, spellings, strict=True)]


def save_lessons(lessons: Sequence[Lesson], path: Path) -> None:
    pixels = np.hstack([lesson.pixels for lesson in lessons])
    packed = io.BytesIO()
    np.savez_compressed(
        packed,
        pixels=((pixels / GREY_STEP).round() * GREY_STEP).clip(0, 255).astype(np.uint8),
        widths=[lesson.width for lesson in lessons],
        spellings=json.dumps([lesson.spellings for lesson in lessons]),
    )
    write_atomically(path, packed.getvalue())
