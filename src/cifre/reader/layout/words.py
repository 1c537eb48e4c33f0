"""Words: the spaces within a run of writing, which are narrower than the gaps between numbers."""

from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np

from cifre.reader.ink.marks import Mark, bounds, typical

# Lengths are in heights of the taller characters.
WORD_SPACE = 0.28  # the least blank between a word and a number
SPACE_RATIO = 2.0  # a space is this many times as wide as the blank between two letters
SIGN = 0.55  # lower marks are no word by themselves
LONG_LINE = 10.0  # a shorter run is read whole, prose or not
SMALL_LETTER = 0.82  # digits are taller, and most printed letters are not


def words_in(marks: Sequence[Mark]) -> list[list[Mark]]:
    """The marks of a field, parted at the blanks that may be spaces. A sign goes with what follows it."""
    marks = sorted(marks, key=lambda mark: mark.box.left)
    if len(marks) < 2:
        return [marks]
    height = typical(marks, lambda mark: mark.box.height, 0.75)
    reached = np.maximum.accumulate([mark.box.right for mark in marks])
    blanks = ([mark.box.left for mark in marks[1:]] - reached[:-1]) / height
    space = max(WORD_SPACE, min(SPACE_RATIO * np.percentile(blanks, 30), 0.9 * blanks.max()))
    words = [marks[:1]]
    for mark, blank in zip(marks[1:], blanks, strict=True):
        if blank >= space and bounds(words[-1]).height > SIGN * height:
            words.append([])
        words[-1].append(mark)
    return words


def is_prose(marks: Sequence[Mark]) -> bool:
    """Whether the marks are a long line of separate letters, most of them small."""
    box = bounds(marks)
    if box.width < LONG_LINE * box.height or len(marks) < box.width / box.height:
        return False
    return not _are_tall(marks, _tall(marks))


def sorted_prose(marks: Sequence[Mark]) -> Iterator[tuple[list[Mark], bool]]:
    """Each word that is tall enough to be a number, and each run of other words, with which it is."""
    tall = _tall(marks)
    for may_be_number, words in groupby(words_in(marks), lambda word: _are_tall(word, tall)):
        if may_be_number:
            yield from ((word, True) for word in words)
        else:
            yield [mark for word in words for mark in word], False


def _tall(marks: Sequence[Mark]) -> float:
    return typical(marks, lambda mark: mark.box.height, 0.8)


def _are_tall(marks: Sequence[Mark], tall: float) -> bool:
    heights = [mark.box.height for mark in marks if mark.box.height > SIGN * tall]
    return bool(heights and np.percentile(heights, 30) > SMALL_LETTER * tall)
