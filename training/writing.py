"""Write a text in one hand: choose its glyphs, set them along a line, and ink them."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from random import Random

import cv2
import numpy as np
from numpy.typing import NDArray

from training import shapes
from training.glyphs import BITMAP_ROWS, Glyph, Points, overhangs, varied
from training.hands import Hand
from training.haste import hurried

SUBPIXEL_BITS = 4
"""OpenCV draws at fixed-point coordinates."""
DOT_GREYS = (255, 255, 200, 150, 115)
"""Many points are a mere touch of the pen."""
FAINT_DOT_GREYS = (85, 60)
"""Points that a blurred photo all but loses. They are given room, from which the network learns to doubt."""
PLAIN_DOT_GREY = 170
"""The faintest point of a sharp picture, in which the network must not guess."""
SMALLEST_DOT = 2
"""The thickness of a point, in pixels. One that cannot be seen would teach the network to guess."""
ROUNDED_BOX = np.array([[0, 0.15, 1], [0, 0.85, 1], [1, 0.15, 1], [1, 0.85, 1], [0.5, 0, 1], [0.5, 1, 1]])
"""The outline of a glyph within its picture, whose corners are mostly bare."""
THICKEST_PEN = 0.135
"""In digit widths of one: a thicker pen makes its writer write wider, or the loops would fill."""
OWN_SHAPES = 0.2
"""The share of a recorded hand's digits that it writes in a drawn shape instead."""
OWN_ONES = 0.4
"""The same for the 1, whose long upstroke is common on the continent and rare in the recordings."""
TALL_BARS = 0.17
"""The share of writers whose 1 is a bare upright stroke, mostly taller than the other digits."""
LIGHT_UPSTROKES = 0.35
"""The share of writers who press only on the way down."""
SMEARING = 0.15
"""The share of pens that leave blobs of ink on their strokes, which are no points."""
RETRACED = 0.02
"""The share of digits that are gone over a second time."""
HASTY = 0.5
"""The share of writers whose strokes are hurried."""
TUCKED_COMMAS = 0.1
"""The share of writers whose comma runs into the digits beside it."""
ROOMY_SIGNS = 0.08
"""The share of writers who leave most of a digit's width round a point or comma."""
TAILS = 0.13
"""The share of writers whose 7 and 9, as in older hands, hang far below the line, while their 6 rises."""


@dataclass
class Writing:
    """Ink in a frame where digits stand from y = 0 to 1. Each bitmap comes with its 2 x 3 placing."""

    pen: float
    strokes: list[Points] = field(default_factory=list)
    bitmaps: list[tuple[NDArray[np.uint8], NDArray]] = field(default_factory=list)
    dots: list[Points] = field(default_factory=list)
    dot_grey: int = 255
    upstroke_grey: int = 255
    blobs: list[Points] = field(default_factory=list)

    def bounds(self) -> tuple[float, float, float, float]:
        """Left, top, right and bottom."""
        outlines = [(ROUNDED_BOX * [*bitmap.shape[::-1], 1]) @ placing.T for bitmap, placing in self.bitmaps]
        points = np.concatenate(self.strokes + self.dots + outlines)
        (left, top), (right, bottom) = points.min(axis=0) - self.pen / 2, points.max(axis=0) + self.pen / 2
        return float(left), float(top), float(right), float(bottom)

    def ink(self, canvas: NDArray[np.uint8], scale: float, x: float, y: float) -> None:
        """Draw on `canvas`, `scale` pixels to a digit height, with the frame's origin at pixel `x`, `y`."""
        origin = np.array([x, y], np.float32)
        # A smoothed line comes out a pixel wider than it is asked to be.
        thickness = max(round(self.pen * scale - 0.8), 1)
        layers = [
            (self.dots, max(thickness, SMALLEST_DOT), self.dot_grey),
            (self.strokes, thickness, self.upstroke_grey),
            (_downstrokes(self.strokes) if self.upstroke_grey < 255 else [], thickness, 255),
            (self.blobs, thickness + 2, 255),
        ]
        for strokes, width, grey in layers:
            lines = [((stroke * scale + origin) * 2**SUBPIXEL_BITS).astype(np.int32) for stroke in strokes]
            cv2.polylines(canvas, lines, False, (grey,), width, cv2.LINE_AA, SUBPIXEL_BITS)
        for bitmap, placing in self.bitmaps:
            matrix = placing * scale
            matrix[:, 2] += origin
            np.maximum(canvas, cv2.warpAffine(bitmap, matrix, canvas.shape[::-1]), out=canvas)


class Writer:
    """A hand with the habits that it keeps through one line: slant, spacing, pen and forms of digits."""

    def __init__(self, hand: Hand, random: Random, printed: bool = False) -> None:
        self.hand, self.random, self.printed = hand, random, printed
        self.pen = hand.pen or math.exp(random.uniform(math.log(0.045), math.log(0.13)))
        self.forms: dict[str, str | None] = {}
        self.cramped = not printed and random.random() < 0.4
        self.nesting = 0 if printed else random.choice([0, random.uniform(0.3, 0.9)])
        self.tails = random.choice(["79", "79", "3579", "34579"]) * (not printed and random.random() < TAILS)
        self.tall_bars = not printed and random.random() < TALL_BARS
        self.haste = random.uniform(0.3, 1.1) * (not printed and random.random() < HASTY)
        self.tucks = not printed and random.random() < TUCKED_COMMAS
        self.roomy = not printed and random.random() < ROOMY_SIGNS
        if self.tall_bars:
            self.forms["1"] = random.choice(shapes.BARS)
        if printed:
            self.slant, self.gap, self.breadth = 0.0, random.uniform(0.05, 0.22), random.uniform(0.85, 1.1)
            self.unsteadiness, self.joining, self.zero_size = 0.0, 0.0, 1.0
            return
        self.slant = random.triangular(-0.3, 0.25 if self.tall_bars else 0.75, 0.05)
        self.gap = random.triangular(-0.07, 0.4, 0.1) if random.random() < 0.92 else random.uniform(0.3, 0.7)
        self.breadth = math.exp(random.gauss(0.02, 0.21))
        self.breadth = max(self.breadth, self.pen / THICKEST_PEN)
        self.gap = max(self.gap, self.pen - THICKEST_PEN + 0.1 * self.nesting)
        self.unsteadiness = random.uniform(0.3, 1.1)
        self.joining = random.choice([0, 0, 0, 0.15, 0.3, 0.5])
        self.zero_size = random.uniform(0.5, 0.95) if random.random() < 0.35 else 1.0

    def write(self, text: str) -> Writing:
        """Set `text` from left to right."""
        random = self.random
        greys = DOT_GREYS if self.cramped else DOT_GREYS + FAINT_DOT_GREYS
        writing = Writing(self.pen, dot_grey=255 if self.printed else random.choice(greys))
        x, last, overhang = 0.0, " ", 0.0
        shoulder = np.zeros(2)  # the top of the last glyph, from which zeros are strung together
        for character, (top, height, breadth) in zip(text, self._frames(text), strict=True):
            if character == " ":
                x, last = x + random.uniform(0.45, 1.0) + max(self.gap, 0), character
                continue
            glyph = self._glyph(character)
            x += self._gap(last, character, glyph)
            left, right = overhangs(glyph) if self.nesting else (0, 0)
            between_digits = last.isdigit() and character.isdigit()
            if between_digits:
                x -= self.nesting * max(overhang, left * breadth)
            placed = self._place(writing, glyph, (x, top), (breadth, height))
            if character.isdigit() and random.random() < RETRACED * self.unsteadiness:
                again = varied(glyph, 0.5, random)
                placed += self._place(writing, again, (x + random.gauss(0, 0.04), top), (breadth, height))
            width, overhang = glyph.width * breadth, right * breadth
            if between_digits and self._joins(last, character):
                if character == "0" and last in "05" and random.random() < 0.6:
                    writing.strokes.append(_ligature(shoulder, np.array([x + width / 2, top])))
                elif placed and writing.strokes and not writing.bitmaps:
                    writing.strokes.append(_ligature(writing.strokes[-1][-1], placed[0][0]))
            (writing.dots if character in ".·:" else writing.strokes).extend(placed)
            shoulder = np.array([x + 0.6 * width, top + 0.05])
            x, last = x + width, character
        return self.slanted(writing, self.slant)

    def _frames(self, text: str) -> Iterator[tuple[float, float, float]]:
        """The top, height and breadth of each character."""
        random, shake = self.random, self.unsteadiness
        size, shrinking = 1.0, 1 - abs(random.gauss(0, 0.04 * shake)) * min(4 / len(text), 1)
        small_decimals = random.random() < 0.2 * shake
        is_fraction = len(text) <= 5 and text.count("/") == 1 and random.random() < 0.6 * shake
        rise, zero_drop = 0.0, min(random.uniform(0.1, 1.2), 1)
        for place, character in enumerate(text):
            height = size * math.exp(random.gauss(0, 0.08 * shake))
            drop = random.uniform(0.4, 1) if character.isdigit() else 1
            if is_fraction and character.isdigit():
                height, drop = height * random.uniform(0.65, 0.9), 1.3 if "/" in text[:place] else -0.3
            elif character == "0" and len(text) > 1:
                height, drop = height * self.zero_size, zero_drop
            rise = 0.6 * rise + random.gauss(0, 0.05 * shake)
            top = rise + (1 - height) * drop
            tall_odds = 0.25 * (character == "1") + 0.12 * (character == "6") + 0.3 * (place == 0)
            tall_odds += character == "1" and self.tall_bars
            breadth = self.breadth * math.exp(random.gauss(0, 0.1 * shake))
            if self.tails and character in self.tails + "6":
                longer = random.uniform(0.3, 1.1 if character in "79" else 0.6)
                top, height = top - longer * (character == "6"), height + longer
                breadth /= 1 + longer / 3
            elif character.isdigit() and "/" not in text and random.random() < tall_odds * shake:
                taller = random.uniform(0.1, 0.5)
                top, height = top - taller * random.uniform(0.5, 1), height + taller
            elif character in "79534" and random.random() < 0.1 * shake:
                top, height = top + random.uniform(0, 0.2), height * random.uniform(1.1, 1.35)  # a tail
            yield top, height, breadth * math.sqrt(height * size)
            size *= shrinking * (0.8 if character in ".," and small_decimals and size > 0.8 else 1)

    def write_whole(self, glyph: Glyph) -> Writing:
        """Set a mark or a recorded number, which brings its own slant and spacing."""
        writing = Writing(self.pen)
        writing.strokes = self._place(writing, glyph, (0, 0), (self.breadth, 1))
        return self.slanted(writing, self.slant / 3)

    def slanted(self, writing: Writing, slant: float) -> Writing:
        """Lean, tilt and gently warp the whole line."""
        random = self.random
        tilt = random.gauss(0, 0.012 + 0.035 * self.unsteadiness) * min(
            5 / len(writing.strokes + writing.bitmaps), 1
        )
        matrix = np.array([[1, -slant], [tilt, 1]], np.float32)
        waves = np.array([random.gauss(0, 3.5) for _ in range(4)], np.float32).reshape(2, 2)
        swell = random.uniform(0, 0.045) * self.unsteadiness
        strokes = [(stroke + swell * np.sin(stroke @ waves + 1)) @ matrix.T for stroke in writing.strokes]
        bitmaps = [(bitmap, matrix @ placing) for bitmap, placing in writing.bitmaps]
        dots = [dot @ matrix.T for dot in writing.dots]
        return self._pressed(replace(writing, strokes=strokes, bitmaps=bitmaps, dots=dots))

    def _pressed(self, writing: Writing) -> Writing:
        """Vary the ink along the strokes. Pictures of glyphs bring their own."""
        random = self.random
        if writing.bitmaps:
            return writing
        if random.random() < LIGHT_UPSTROKES:
            writing.upstroke_grey = random.randint(105, 210)
        if random.random() < SMEARING:
            for stroke in writing.strokes:
                if len(stroke) > 8 and random.random() < 0.5:
                    place = random.choice([0, len(stroke) - 2, random.randrange(len(stroke) - 1)])
                    writing.blobs.append(stroke[place : place + 2])
        return writing

    def _glyph(self, character: str) -> Glyph:
        random = self.random
        if character not in self.forms:
            self.forms[character] = self._form(character)
        form = self.forms[character]
        if form is None:
            glyph = random.choice(self.hand.glyphs.get(character) or self.hand.glyphs["x"])
        else:
            wobble = 0.008 if character in ".·:" else 0.03 if character in ",-+/" else 0.035
            glyph = shapes.draw(form, wobble * min(self.unsteadiness, 1.2), random)
        if not glyph.strokes or not character.isalnum():
            return glyph
        return varied(hurried(glyph, self.haste, random) if self.haste else glyph, self.unsteadiness, random)

    def _form(self, character: str) -> str | None:
        """The shape that this writer draws `character` in, or None to take it from the hand's samples."""
        random = self.random
        drawn = shapes.DIGITS.get(character) or shapes.SIGNS.get(character) or shapes.LETTERS.get(character)
        if character in self.hand.glyphs:
            share = OWN_ONES if character == "1" else OWN_SHAPES
            if self.printed or not drawn or (character not in shapes.SIGNS and random.random() > share):
                return None
        return random.choice(drawn or random.choice(list(shapes.LETTERS.values())))

    def _gap(self, last: str, character: str, glyph: Glyph) -> float:
        random = self.random
        gap = self.gap + random.gauss(0, 0.05 * self.unsteadiness)
        if last in ".·,:-" or character in ".·,:-—=":
            # Small signs need room to be seen, though a comma may tuck under its neighbours.
            if self.tucks and "," in (last, character):
                return random.uniform(-0.2, 0.05)
            if self.roomy:
                return random.uniform(0.2, 0.7)
            if self.cramped:
                return random.uniform(0.02, 0.12) + (
                    self.pen - 0.07 if "," in (last, character) else 0.8 * self.pen
                )
            least = 0.03 if "," in (last, character) else self.pen + 0.04
            spread = 0.2 if "," in (last, character) else 0.13
            return max(gap, least) + abs(random.gauss(0, spread * self.unsteadiness))
        if self.tall_bars and (last == "1") != (character == "1"):
            return max(gap, 0.7 * self.pen)  # it may touch, as its ends still show
        if last == "1" and self.forms["1"] in shapes.PEAKS:
            return max(gap - 0.1 * (character == "1"), -0.03)  # peaks run together as in an M
        if last == "1" or glyph.width < 0.25:  # a bare stroke would vanish into its neighbour
            return max(gap, self.pen + 0.05 * (glyph.width < 0.25))
        if last == character == "0" and self.joining:
            gap -= random.uniform(0, 0.2)  # a run of zeros becomes a chain
        return (
            gap - 0.15 * self.unsteadiness * ("/" in (last, character)) + self.pen * (not self.hand.pen) / 2
        )

    def _joins(self, last: str, character: str) -> bool:
        """Whether the pen stays down, as it does above all between zeros."""
        return self.random.random() < self.joining * (
            2 if character == "0" and last in "05" else 0.7 * (last in "012568")
        )

    def _place(
        self, writing: Writing, glyph: Glyph, corner: tuple[float, float], size: tuple[float, float]
    ) -> list[Points]:
        """Add the glyph's picture to `writing`, if it has one. Returns its strokes, in place."""
        lean, turn = (self.random.gauss(0, 0.07 * self.unsteadiness) for _ in range(2))
        turn /= max(glyph.width, 1)
        matrix = np.array([[size[0], -lean], [turn, size[1]]], np.float32)
        offset = np.array([corner[0] + lean / 2, corner[1] - turn * glyph.width / 2], np.float32)
        if glyph.bitmap is not None:
            offset += matrix[:, 1] * glyph.top
            writing.bitmaps.append((glyph.bitmap, np.column_stack([matrix / BITMAP_ROWS, offset])))
        return [stroke @ matrix.T + offset for stroke in glyph.strokes]


def _ligature(start: Points, end: Points) -> Points:
    """The slightly sagging line from one digit to the next."""
    return np.stack([start, (start + end) / 2 + [0.02, 0.05], end])


def _downstrokes(strokes: list[Points]) -> list[Points]:
    """The runs of the strokes in which the pen goes down more than sideways."""
    runs = []
    for stroke in strokes:
        across, down = np.diff(stroke, axis=0).T
        falling = np.concatenate([[False], down > 0.6 * np.abs(across), [False]])
        ends = np.flatnonzero(falling[1:] != falling[:-1]).tolist()
        runs += [stroke[start : end + 1] for start, end in zip(ends[::2], ends[1::2], strict=True)]
    return runs


def ringed(writing: Writing, random: Random) -> Writing:
    """The writing with a ring round it, as marks are given, which may not close."""
    left, top, right, bottom = writing.bounds()
    angles = random.uniform(0, 2 * math.pi) + np.linspace(0, random.uniform(5.8, 7), 40)
    radii = np.array([right - left, bottom - top]) * random.uniform(0.6, 0.8) + 0.22
    ring = np.column_stack([np.cos(angles), np.sin(angles)]) * np.outer(np.linspace(1, 1.1, 40), radii)
    ring += random.gauss((left + right) / 2, 0.06), random.gauss((top + bottom) / 2, 0.06)
    return replace(writing, strokes=[*writing.strokes, ring])


def struck_out(writing: Writing, random: Random) -> Writing:
    """The writing scribbled over, crossed out, or struck through twice."""
    left, top, right, bottom = writing.bounds()
    left, right = left - 0.15, right + 0.15
    kind = random.random()
    if kind < 0.35:
        turns = int((right - left) * random.uniform(3, 7)) + 3
        lines = [[(left + (right - left) * i / turns, (top, bottom)[i % 2]) for i in range(turns + 1)]]
    elif kind < 0.65:
        turns = random.randint(3, 7)
        lines = [[((left, right)[i % 2], 0.15 + 0.7 * i / turns) for i in range(turns + 1)]]
    elif kind < 0.85:
        lines = [[(left, top), (right, bottom)], [(left, bottom), (right, top)]]
    else:
        lines = [[(left, y + 0.1), (right, y - 0.1)] for y in (0.38, 0.62)]
    strokes = [np.array([(random.gauss(x, 0.08), random.gauss(y, 0.08)) for x, y in line]) for line in lines]
    return Writing(writing.pen, writing.strokes + strokes, writing.bitmaps)
