"""The print on a page, as rules and words: what one copy of a form shares with the next."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from cifre.reader.ink.light import Darkness, Mask, box, even_out, odd, shrink, strokes
from cifre.reader.ink.marks import Box
from cifre.reader.recognition.recogniser import Grey

# Lengths are in working pixels, of which a page is about 1,100 long.
WIDEST_STROKE = 13
LONG_RULE = 41  # no letter has so long a stroke
WORD_GAP = 7
LONGEST_WORD = 90  # longer ones are compared piece by piece
LOWEST_WORD, TALLEST_WORD = 5, 80
FAINT_WORD = 0.35  # of the darkness of most words: fainter ink is show-through or dirt
SOFTENING = 1.2  # blur that makes a sharp copy and a soft one alike
LETTER_FIT = 0.07  # of their height: how exactly printed letters share their top and their foot
TYPESET = 0.55  # of a word's letters: if so many have such a twin close by, the word is print


@dataclass(frozen=True)
class Print:
    darkness: Darkness
    """With the paper's grain taken off."""

    @classmethod
    def of(cls, grey: Grey) -> "Print":
        darkness, floor = even_out(grey, WIDEST_STROKE)
        return cls(cv2.subtract(darkness, floor // 2))

    @cached_property
    def lettering(self) -> Darkness:
        rules = cv2.max(*(runs(self.darkness, LONG_RULE, axis) for axis in (0, 1)))
        return cv2.subtract(self.darkness, cv2.convertScaleAbs(rules, alpha=1.3))

    @cached_property
    def detail(self) -> NDArray[np.float32]:
        """What tells one word from another: the lettering without the grey band that any word makes."""
        soft = cv2.GaussianBlur(self.lettering.astype(np.float32), (0, 0), SOFTENING)
        return soft - cv2.blur(soft, (2 * WORD_GAP + 1, 1))


@dataclass(frozen=True)
class Words:
    boxes: list[Box]
    is_typeset: NDArray[np.bool_]
    """Which are surely print. The others may be some writer's, and so missing from other pages."""

    def within(self, area: Box) -> NDArray[np.bool_]:
        x, y = np.reshape([word.middle for word in self.boxes], (-1, 2)).T
        return (area.left < x) & (x < area.right) & (area.top < y) & (y < area.bottom)


def resized(grey: Grey, scale: float) -> Grey:
    return shrink(grey, scale) if scale <= 1 else cv2.resize(grey, None, fx=scale, fy=scale)


def runs(darkness: Darkness, length: float, axis: int) -> Darkness:
    """The ink in level (axis 1) or upright (axis 0) strokes of this length, which may slant a little."""
    along, across = (box(1, odd(length)), box(3, 1)) if axis else (box(odd(length), 1), box(1, 3))
    return cv2.min(
        cv2.morphologyEx(cv2.dilate(darkness, across), cv2.MORPH_OPEN, along, borderValue=0), darkness
    )


def find_words(full: Grey, seen: Print, within: Mask) -> Words:
    """The words of `seen`. `full` is the same picture with all its pixels, in which letters stand apart."""
    lettering = seen.lettering & within
    level = cv2.threshold(lettering[lettering > 0], 0, 255, cv2.THRESH_OTSU)[0] if lettering.any() else 255
    joined = cv2.morphologyEx(
        cv2.compare(lettering, level * 0.7, cv2.CMP_GT), cv2.MORPH_CLOSE, box(1, WORD_GAP)
    )
    boxes = []
    for left, top, width, height, area in cv2.connectedComponentsWithStats(joined)[2][1:].tolist():
        if LOWEST_WORD <= height <= TALLEST_WORD and width >= LOWEST_WORD and area > width * height / 4:
            xs = np.linspace(left, left + width, width // LONGEST_WORD + 2).round().astype(int).tolist()
            boxes += [Box(xs[i], top, xs[i + 1], top + height) for i in range(len(xs) - 1)]
    if not boxes:
        return Words([], np.zeros(0, bool))
    cores = np.array([lettering[word.window].max() for word in boxes])
    boxes = [word for word, core in zip(boxes, cores, strict=True) if core > FAINT_WORD * np.median(cores)]

    x, y, has_twin = _letters(full, full.shape[1] / within.shape[1])
    held = [(word.left <= x) & (x < word.right) & (word.top <= y) & (y < word.bottom) for word in boxes]
    return Words(boxes, np.array([own.sum() >= 3 and has_twin[own].mean() > TYPESET for own in held]))


def _letters(grey: Grey, zoom: float) -> tuple[NDArray[np.float64], NDArray[np.float64], NDArray[np.bool_]]:
    """The middles of the marks in working pixels, and whether a neighbour stands exactly level with each."""
    darkness, floor = even_out(grey, WIDEST_STROKE * zoom)
    mask = strokes(darkness, floor, 5 * zoom) & cv2.compare(
        darkness, cv2.dilate(darkness, box(5)) // 2, cv2.CMP_GT
    )
    left, top, width, height, _ = cv2.connectedComponentsWithStats(mask)[2][1:].T
    kept = (
        (height >= max(LOWEST_WORD * zoom * 0.8, 4)) & (height <= TALLEST_WORD * zoom) & (width < 4 * height)
    )
    x, top, bottom = left[kept] + width[kept] / 2, top[kept], (top + height)[kept]
    twins = np.zeros(len(x), int)
    for index, size in enumerate(height[kept]):
        misfit = np.maximum(np.abs(top - top[index]), np.abs(bottom - bottom[index]))
        twins[index] = np.count_nonzero(
            (misfit <= max(LETTER_FIT * size, 1)) & (np.abs(x - x[index]) < 4 * size)
        )
    return x / zoom, (top + bottom) / 2 / zoom, twins > 1
