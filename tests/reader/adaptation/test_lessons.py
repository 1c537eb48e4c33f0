from random import Random

import numpy as np

from cifre.reader.adaptation.lessons import Lesson, batch_of, rows_of
from cifre.reader.adaptation.rehearsal import load_lessons, save_lessons
from cifre.reader.recognition.decoding import ALPHABET


def test_a_row_is_labelled_in_the_order_of_its_strips():
    random = Random(0)
    digits = random.choices(range(1, 10), k=300)
    lessons = [Lesson(np.full((32, random.randint(10, 120)), d, np.uint8), (str(d),)) for d in digits]
    pictures, labels = batch_of(list(rows_of(lessons, random)))
    assert sum(len(spellings[0]) for spellings in labels) == 300
    for pixels, spellings in zip(pictures, labels, strict=True):
        starts = np.diff(pixels[0].astype(int), prepend=0) > 0
        assert spellings == ("".join(map(str, pixels[0, starts])),)


def test_stored_lessons_come_back(tmp_path):
    noise = np.random.default_rng(0).integers(0, 256, (32, 50), np.uint8)
    lessons = [Lesson(noise[:, :20], ("1", "1.")), Lesson(noise[:, 20:], ("",))]
    save_lessons(lessons, tmp_path / "stock.npz")
    for lesson, loaded in zip(lessons, load_lessons(tmp_path / "stock.npz"), strict=True):
        assert loaded.spellings == lesson.spellings
        assert np.abs(loaded.pixels.astype(int) - lesson.pixels).max() <= 8


def test_the_shipped_stock_shows_every_symbol():
    assert {symbol for lesson in load_lessons() for symbol in lesson.spellings[0]} == set(ALPHABET)
