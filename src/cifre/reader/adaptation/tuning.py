"""The training steps of an adaptation."""

import itertools
import time
from collections.abc import Iterator, Sequence
from random import Random

from cifre import nn
from cifre.errors import DataError
from cifre.reader.adaptation.labels import Example
from cifre.reader.adaptation.lessons import ROW_WIDTH, Lesson, Spellings, batch_of, cut, rows_of
from cifre.reader.adaptation.rehearsal import load_lessons
from cifre.reader.recognition.decoding import LETTER, has_digit
from cifre.reader.recognition.strips import WIDTH_STEP, Ink, find_ink

PEAK_RATE = 1e-3
WARM_UP_STEPS = 20
BATCH_COLUMNS = 10 * ROW_WIDTH
WIDEST_ROW = 4 * ROW_WIDTH
REHEARSED = 0.3
"""The share of the lessons that come from the general stock."""
SHOWINGS = 30
"""How often each example is shown, as far as the limits on the steps allow."""
FEWEST_STEPS, MOST_STEPS = 150, 1500
LETTERS_A_HEIGHT = (0.6, 0.9, 1.2)
"""A word's label does not say how many letters it has, so any of these densities counts as right."""


class Tuner:
    """Trains `network` in place on the examples, each cut and warped anew at every showing."""

    def __init__(
        self, network: nn.Network, examples: Sequence[Example], seed: int, threads: int | None
    ) -> None:
        self.trainer = nn.Trainer(network, nn.Adam(PEAK_RATE, beta2=0.99), threads=threads)
        self.random = Random(seed)
        inks = [find_ink(example.crop) for example in examples]
        widths = [ink.strip().pixels.shape[1] for ink in inks]
        widest = max((w for w, e in zip(widths, examples, strict=True) if has_digit(e.text)), default=0)
        self.width = min(max(widest + 2 * WIDTH_STEP, ROW_WIDTH), WIDEST_ROW)
        own = [(ink, _spellings(example.text, ink)) for ink, example in zip(inks, examples, strict=True)]
        self.own = [pair for pair in own if cut(*pair, self.random, self.width)]
        if not self.own:
            raise DataError("no label fits in its picture: each picture must be one cropped number")
        self.steps_a_showing = sum(widths) / (1 - REHEARSED) / BATCH_COLUMNS

    def run(self, seconds: float) -> Iterator[float]:
        """Take the steps, and yield the share done after each. On a slow machine it takes fewer."""
        steps = min(max(SHOWINGS * self.steps_a_showing, FEWEST_STEPS), MOST_STEPS)
        rows = rows_of(self._lessons(), self.random, self.width)
        done, start = 0.0, 0.0
        while done < 1:
            batch = batch_of(list(itertools.islice(rows, BATCH_COLUMNS // self.width)), self.width)
            self.trainer.step(*batch, PEAK_RATE * min((self.trainer.steps + 1) / WARM_UP_STEPS, 1 - done))
            start = start or time.monotonic()  # the first step may have had to compile
            done = min(max(self.trainer.steps / steps, (time.monotonic() - start) / seconds), 1)
            yield done

    @property
    def showings(self) -> float:
        """About how often each example has been shown so far."""
        return self.trainer.steps / self.steps_a_showing

    def _lessons(self) -> Iterator[Lesson]:
        random, stock = self.random, load_lessons()
        while True:
            for ink, spellings in random.sample(self.own, len(self.own)):
                while random.random() < REHEARSED:
                    yield random.choice(stock).warped(random)
                if lesson := cut(ink, spellings, random, self.width):
                    yield lesson.warped(random)


def _spellings(label: str, ink: Ink) -> Spellings:
    if label != LETTER:
        return (label,)
    heights = (ink.right - ink.left) / (ink.bottom - ink.top)
    return tuple(dict.fromkeys(LETTER * max(round(heights * density), 1) for density in LETTERS_A_HEIGHT))
