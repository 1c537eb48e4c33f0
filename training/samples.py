"""The mixture of real and synthetic samples that the line network learns from."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from random import Random

from cifre.reader.adaptation.lessons import Lesson, Spellings, cut
from cifre.reader.recognition.decoding import has_digit
from cifre.reader.recognition.strips import find_ink
from training import shapes, texts
from training.crops import Crop, load_crops
from training.glyphs import Glyph, blot
from training.hands import Hand, load_hands, load_pen_numbers
from training.paper import Photo, Studio
from training.writing import Writer, Writing, ringed, struck_out

Sample = tuple[Photo, Spellings]

HAND_SHARES = {
    "unipen": 28,
    "pendigits": 10,
    "drawn": 19,
    "fine": 18,
    "mnist": 6,
    "kensanata": 8,
    "bhmsds": 1.5,
    "hwd": 1,
    "optdigits": 0.3,
    "script": 3,
    "print": 3,
}
UNMARKED_ALLOWED = 0.1
"""How often a weather cell may be read without its point. Always, and the network overlooks real commas."""
FREE_HANDS = ("mnist", "fine", "script", "print")
REHEARSAL_LESSONS = 2000
WARPED = 0.1
MOST_REPEATS = 60
"""Crops of one text kept from a real set, so that a common fee is not learnt by heart."""


@dataclass(frozen=True)
class Sources:
    """Everything that samples are made from. Nothing held back is in it."""

    hands: dict[str, list[Hand]]
    pen_numbers: list[tuple[str, Glyph]]
    crops: dict[str, list[Crop]]


def load_sources(train: Path) -> Sources:
    crops: dict[str, list[Crop]] = {}
    for name in ("registers", "weather", "wills", "words"):
        crops[name], seen = [], Counter[str]()
        for crop in load_crops(train / name):
            seen[crop.text] += not crop.held_back
            if not crop.held_back and seen[crop.text] <= MOST_REPEATS:
                crops[name].append(crop)
    return Sources(load_hands(train) | {"drawn": [Hand({})]}, load_pen_numbers(train), crops)


class Sampler:
    """An endless, seeded supply of crops with their right spellings."""

    def __init__(self, sources: Sources, seed: int) -> None:
        self.sources, self.random = sources, Random(seed)
        self.studio = Studio(self.random)
        self.shares: dict[Callable[[], Sample], float] = {
            self._number: 68,
            self._slashed_number: 3,
            self._pen_number: 1.5,
            partial(self._real, "registers"): 9,
            partial(self._real, "weather"): 8,
            partial(self._real, "wills"): 0.4,
            partial(self._real, "words"): 2.5,
            self._word: 2.7,
            self._prose: 1.5,
            self._lettered_number: 1.5,
            self._mark: 1.3,
            self._ringed_number: 1,
            self._blot: 0.3,
            self._dash: 0.7,
            self._turned: 0.7,
            self._strike_out: 1,
            self._empty: 2,
        }

    def lessons(self, count: int) -> list[Lesson]:
        lessons: list[Lesson] = []
        while len(lessons) < count:
            (crop, middle), spellings = self.sample()
            ink = find_ink(crop)
            rows = len(ink.pixels)
            if (
                middle
                and has_digit(spellings[0])
                and not (ink.top < middle[0] * rows < middle[1] * rows < ink.bottom)
            ):
                continue  # the strip would not show what its label says
            if lesson := cut(ink, spellings, self.random):
                lessons.append(lesson.warped(self.random) if self.random.random() < WARPED else lesson)
        return lessons

    def sample(self) -> Sample:
        return self.random.choices(list(self.shares), list(self.shares.values()))[0]()

    def _writer(self, *sources: str) -> Writer:
        """A writer from one of `sources`, by default from any."""
        random = self.random
        source = random.choices(
            sources or list(HAND_SHARES), None if sources else list(HAND_SHARES.values())
        )[0]
        return Writer(random.choice(self.sources.hands[source]), random, printed=source == "print")

    def _photographed(self, writing: Writing | None, text: str) -> Sample:
        def neighbour() -> Writing:
            digits = "".join(self.random.choices("023456789", k=3))  # the edge of a 1 would be a whole 1
            return self._writer("unipen").write(digits)

        return self.studio.photograph(writing, neighbour), texts.spellings(text)

    def _number(self) -> Sample:
        text = texts.number(self.random)
        return self._photographed(self._writer().write(text), text)

    def _slashed_number(self) -> Sample:
        """In an upright hand, where only its slant tells a slash from a 1."""
        text = texts.slashed(self.random)
        return self._photographed(self._writer("print", "print", "script").write(text), text)

    def _pen_number(self) -> Sample:
        text, glyph = self.random.choice(self.sources.pen_numbers)
        return self._photographed(self._writer("drawn").write_whole(glyph), text)

    def _lettered_number(self) -> Sample:
        text = texts.lettered_number(self.random)
        return self._photographed(self._writer("unipen", "unipen", "script", "print").write(text), text)

    def _word(self) -> Sample:
        text = texts.word(self.random)
        drawable = set(text) <= {*shapes.LETTERS, *shapes.SIGNS}
        writer = self._writer("script", "print", *["drawn"] * 3 * drawable)
        return self._photographed(writer.write(text), text)

    def _prose(self) -> Sample:
        """Print, also on its head, where it must not pass for digits and have its page turned."""
        text = texts.word(self.random).lower()
        photo, spellings = self._photographed(self._writer("print").write(text), text)
        return photo.turned(2 * (len(text) > 2 and self.random.random() < 0.4)), spellings

    def _mark(self) -> Sample:
        glyph = shapes.draw(self.random.choice(shapes.MARKS + shapes.SIGNS["+"]), 0.05, self.random)
        return self._photographed(self._writer("drawn").write_whole(glyph), "xx")

    def _ringed_number(self) -> Sample:
        text = texts.mark(self.random)
        return self._photographed(ringed(self._writer().write(text), self.random), text)

    def _blot(self) -> Sample:
        photo, spellings = self._photographed(self._writer("drawn").write_whole(blot(self.random)), "x")
        return photo, (*spellings, "")

    def _dash(self) -> Sample:
        """What people put in a cell that has no value."""
        glyph = shapes.draw(self.random.choice(shapes.SIGNS["-"] + shapes.SIGNS["—"][:1]), 0.03, self.random)
        photo, spellings = self._photographed(self._writer("drawn").write_whole(glyph), "x")
        return photo, (*spellings, "-")

    def _turned(self) -> Sample:
        """Digits on their side or head. The page reader takes the way up in which most is read surely."""
        turns = self.random.randint(1, 3)
        text = "".join(self.random.choices("347", k=2)) if turns == 2 else self.random.choice("23457")
        photo, spellings = self._photographed(self._writer().write(text), "xx")
        return photo.turned(turns), spellings

    def _strike_out(self) -> Sample:
        text = str(self.random.randrange(10 ** self.random.randint(1, 4)))
        writing = self._writer().write(text)
        return self._photographed(struck_out(writing, self.random), "x" * (len(text) + 1))

    def _empty(self) -> Sample:
        return self._photographed(None, "")

    def _real(self, name: str) -> Sample:
        crop = self.random.choice(self.sources.crops[name])
        text = crop.text
        if name == "weather":  # labelled with a point whether the ink has a point, a comma or nothing
            spellings: Spellings = (text, text.replace(".", ","))
            if self.random.random() < UNMARKED_ALLOWED:
                spellings += (text.replace(".", ""),)
        elif name == "words":
            spellings = texts.spellings(text)
        else:  # closing marks and gaps were not labelled consistently
            bare = text.rstrip(".,-")
            spellings = tuple(dict.fromkeys([bare, bare + ".", text, bare.replace(" ", "")]))
        return Photo(self.studio.rephotograph(crop.pixels)), spellings


def rehearsal_lessons(sources: Sources) -> list[Lesson]:
    """Lessons to ship for adapting. They show only MNIST, fonts and drawn shapes, which may be passed on."""
    free = {name: sources.hands[name if name in FREE_HANDS else "drawn"] for name in HAND_SHARES}
    sampler = Sampler(Sources(free, [], {}), seed=0)
    sampler.shares = {
        sampler._number: 70,
        sampler._slashed_number: 2,
        sampler._word: 11,
        sampler._prose: 4,
        sampler._lettered_number: 3,
        sampler._mark: 4,
        sampler._blot: 1,
        sampler._dash: 2,
        sampler._turned: 1,
        sampler._strike_out: 3,
        sampler._empty: 5,
    }
    return sampler.lessons(REHEARSAL_LESSONS)
