"""The digit recogniser: cut a crop into digits, normalise each as MNIST was, and classify it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Protocol

import cv2
import numpy as np
from numpy.typing import NDArray

from cifre.reader.ink.light import Darkness, box, even_out, odd, shrink, strokes
from cifre.reader.ink.marks import SHORTEST_DIGIT, Ink, Mark, bounds, typical
from cifre.reader.recognition.patterns import Patterns, fits, for_each
from cifre.reader.recognition.recogniser import Grey, Reading

MNIST_SIDE, MNIST_BOX = 28, 20
MNIST_STROKE = 0.12  # of a digit's height: the usual pen in MNIST, to which thinner ones are thickened
MIN_CONFIDENCE = 0.95
MOST_MARKS = 300  # a crop with more holds a texture, not a number
BEAM = 32  # texts kept while the characters' choices are multiplied out

# Lengths are in digit heights.
CROP_ROWS = 160  # pixels: taller crops are shrunk
HAIRLINE_BREAK = 0.06  # a narrower break between two strokes of one digit is the pen skipping
SMALL = 0.5  # a lower mark is a point, a dash or a broken-off stroke
SMALLEST_DIGIT = 0.2  # of the crop's height: lower ink is a dash or dirt
BROKEN_OFF = 0.2  # a stroke this near to the upper half of a digit, such as the bar of a five, is part of it
LARGEST_POINT = 0.28
WHOLE_DIGIT = 0.8  # a taller stroke is a digit in itself
DASH = 1.7  # of its own height: a wider small mark is a dash
TWO_DIGITS = 1.0  # a wider mark may be several digits that touch
DIGIT_WIDTH, WIDTH_SPREAD = 0.75, 0.35  # how wide digits are, give or take
CUT_COST = 1.5  # natural logarithm of how much rarer touching digits are than one wide digit
DOUBT = 0.8  # the chance that touching digits were cut in the right places, or that an odd mark is a digit


class Classifier(Protocol):
    def outputs(self, x: NDArray[np.uint8], /) -> NDArray[np.floating]:
        """A score for each of the ten digits, from (count, 28, 28) pictures."""
        ...


@dataclass(frozen=True)
class _Piece:
    """A punctuation sign, or the ways to cut some ink into digits."""

    left: float
    right: float
    sign: str = ""
    cuts: tuple[tuple[Darkness, ...], ...] = ()
    is_odd: bool = False
    """Too small for a digit and too large for a point."""


class DigitRecogniser:
    """Reads with any classifier of MNIST digits. It knows no words, so it never answers `other` for one."""

    def __init__(self, classifier: Classifier, smoothing: float = 0) -> None:
        """`smoothing` is the doubt that the classifier was taught to show even when it has none."""
        self.classifier, self.smoothing = classifier, smoothing

    def recognise(
        self, crops: Sequence[Grey], pattern: Patterns = None, min_confidence: float | None = None
    ) -> list[Reading]:
        pieces = [_pieces(crop) for crop in crops]
        digits = [as_mnist(digit) for own in pieces for piece in own for cut in piece.cuts for digit in cut]
        scores = self.classifier.outputs(np.stack(digits)) if digits else np.empty((0, 10))
        scores = ((scores - self.smoothing / 10) / (1 - self.smoothing)).clip(1e-9)
        # Sigmoid outputs need not sum to 1.
        chances = iter(scores / np.maximum(scores.sum(axis=1, keepdims=True), 1))
        threshold = MIN_CONFIDENCE if min_confidence is None else min_confidence
        readings = []
        for own, expression in zip(pieces, for_each(pattern, len(crops)), strict=True):
            choices: list[dict[str, float]] = []
            centres: list[float] = []
            for piece in own:
                options = _likeliest_cut(piece, [[next(chances) for _ in cut] for cut in piece.cuts])
                choices += options
                centres += np.linspace(piece.left, piece.right, 2 * len(options) + 1)[1::2].tolist()
            readings.append(_decode(choices, centres, expression, threshold))
        return readings


def as_mnist(digit: Darkness) -> NDArray[np.uint8]:
    """Fit the ink into a box of 20 pixels, and put its centre of mass in the middle of 28."""
    left, top, width, height = cv2.boundingRect(digit)
    digit = digit[top : top + height, left : left + width]
    scale = 3 * MNIST_BOX / max(width, height)
    digit = cv2.resize(
        digit, (math.ceil(width * scale), math.ceil(height * scale)), interpolation=cv2.INTER_LINEAR
    )
    digit = np.pad(
        cv2.convertScaleAbs(digit, alpha=255 / np.percentile(digit[digit > 0], 70)), MNIST_BOX // 2
    )
    solid = cv2.compare(digit, 127, cv2.CMP_GT)
    stroke = (
        2
        * cv2.countNonZero(solid)
        / max(cv2.countNonZero(cv2.morphologyEx(solid, cv2.MORPH_GRADIENT, box(2))), 1)
    )
    if (lacking := round(MNIST_STROKE * 3 * MNIST_BOX - stroke)) > 0:
        digit = cv2.dilate(digit, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (lacking + 1, lacking + 1)))
    left, top, width, height = cv2.boundingRect(cv2.compare(digit, 63, cv2.CMP_GT))
    size = [max(1, round(side * MNIST_BOX / max(width, height))) for side in (width, height)]
    digit = cv2.resize(digit[top : top + height, left : left + width], size, interpolation=cv2.INTER_AREA)
    mass = cv2.moments(digit)
    x, y = (round(MNIST_SIDE / 2 - mass[moment] / max(mass["m00"], 1)) for moment in ("m10", "m01"))
    return cv2.warpAffine(digit, np.array([[1.0, 0, x], [0, 1, y]]), (MNIST_SIDE, MNIST_SIDE))


def _pieces(crop: Grey) -> list[_Piece]:
    small = shrink(crop, CROP_ROWS / len(crop))
    zoom, rows = crop.shape[1] / small.shape[1], len(small)
    darkness, floor = even_out(small, rows / 2)
    rules = cv2.morphologyEx(
        cv2.dilate(darkness, box(3, 1)), cv2.MORPH_OPEN, box(1, odd(1.5 * rows)), borderValue=0
    )
    darkness = cv2.subtract(darkness, rules)
    ink = Ink(darkness, floor, strokes(darkness, floor, rows / 16), np.full_like(small, 255))
    boldest = max((mark.core for mark in ink.marks), default=0)
    marks = [mark for mark in ink.marks if mark.core > boldest / 3]
    marks = [mark for mark in marks if not (mark.is_sliver and ink.is_at_edge(mark))] or marks
    if not marks:
        return []
    height = max(typical(marks, lambda mark: mark.box.height, 0.7), SMALLEST_DIGIT * rows * 2, SHORTEST_DIGIT)
    if len(marks) > MOST_MARKS:
        return [_Piece(0, crop.shape[1], "?")]
    groups = _grouped(marks, height)
    digits = [bounds(group) for group in groups if bounds(group).height >= SMALL * height]
    pieces = []
    for group in groups:
        area = bounds(group)
        left, right = area.left * zoom, area.right * zoom
        if area.height >= SMALL * height:
            pieces.append(
                _Piece(left, right, cuts=_cuts(darkness[area.window] & ink.mask_of(group, area), height))
            )
        elif area.width > DASH * area.height and area.width > height / 5:
            pieces.append(_Piece(left, right, "-"))
        elif min(area.width, area.height) > LARGEST_POINT * height:
            pieces.append(
                _Piece(left, right, cuts=((darkness[area.window] & ink.mask_of(group, area),),), is_odd=True)
            )
        elif digits and area.right < digits[-1].right:
            nearest = min(digits, key=lambda digit: abs(digit.middle[0] - area.middle[0]))
            if area.middle[1] > nearest.top + nearest.height / 3:
                pieces.append(_Piece(left, right, "," if area.height > 1.5 * area.width else "."))
    return pieces


def _grouped(marks: Sequence[Mark], height: float) -> list[list[Mark]]:
    """Gather the strokes of each digit, and sort the digits from left to right."""
    groups: list[list[Mark]] = []
    for mark in sorted(marks, key=lambda mark: -mark.box.height):
        own = mark.box
        for group in groups:
            host = bounds(group)
            overlap = min(own.right, host.right) - max(own.left, host.left)
            is_bar = (
                own.height < SMALL * height
                and own.middle[1] < host.top + host.height / 3
                and own.right > host.right
            )
            is_stacked = overlap > min(own.width, host.width) * (
                0.5 if own.height < WHOLE_DIGIT * height else 0.9
            )
            is_skip = (
                overlap > -HAIRLINE_BREAK * height and bounds([*group, mark]).width < DIGIT_WIDTH * height
            )
            if (
                is_stacked
                or (is_skip and LARGEST_POINT < own.height / height < WHOLE_DIGIT)
                or (is_bar and overlap > -BROKEN_OFF * height)
            ):
                group.append(mark)
                break
        else:
            groups.append([mark])
    return sorted(groups, key=lambda group: bounds(group).middle[0])


def _cuts(ink: Darkness, height: float) -> tuple[tuple[Darkness, ...], ...]:
    """The ink whole, and if it is wide, cut at its thinnest columns into each likely number of digits."""
    width = ink.shape[1]
    cuts: list[tuple[Darkness, ...]] = [(ink,)]
    if width > TWO_DIGITS * max(height, len(ink)):
        thickness, columns = ink.sum(axis=0) / ink.sum() * width, np.arange(width)
        expected = round(width / height / DIGIT_WIDTH)
        for count in range(max(2, expected - 1), expected + 2):
            step = width / count
            edges = [int((thickness + (3 * (columns / step - n)) ** 2).argmin()) for n in range(1, count)]
            parts = tuple(ink[:, a:b] for a, b in pairwise([0, *edges, width]))
            if all(part.any() for part in parts):
                cuts.append(parts)
    return tuple(cuts)


def _likeliest_cut(piece: _Piece, chances: list[list[NDArray[np.floating]]]) -> list[dict[str, float]]:
    """For each character of the piece, its readings with their chances."""
    if piece.sign:
        return [{piece.sign: 1.0}]

    def merit(index: int) -> float:
        widths = np.array([part.shape[1] / len(part) for part in piece.cuts[index]])
        shape = -np.square((widths - DIGIT_WIDTH) / WIDTH_SPREAD).sum() / 2
        return float(shape - CUT_COST * bool(index) + sum(np.log(chance.max()) for chance in chances[index]))

    best = max(range(len(chances)), key=merit)
    doubt = DOUBT if best or piece.is_odd else 1
    return [{str(d): doubt * float(chance[d]) for d in np.argsort(-chance)[:3]} for chance in chances[best]]


def _decode(
    choices: list[dict[str, float]], centres: list[float], pattern: str | None, threshold: float
) -> Reading:
    texts = [("", 1.0)]
    for options in choices:
        longer = [
            (text + character, chance * own) for text, chance in texts for character, own in options.items()
        ]
        texts = sorted(longer, key=lambda pair: -pair[1])[:BEAM]
    if not any(character.isdigit() for character in texts[0][0]):
        return Reading("", "other" if choices else "empty", 1.0)
    fitting = [pair for pair in texts if pattern is None or fits(pattern, pair[0])]
    (text, confidence), *others = fitting or texts
    is_sure = bool(fitting) and confidence >= threshold
    return Reading(text, "ok" if is_sure else "unsure", confidence, tuple(others[:5]), tuple(centres))
