"""Put writing on paper and photograph it: rules, patterns, neighbours, uneven light, blur and noise.

Layers are `float32` shares of the light that they take away, 0 for none.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from random import Random
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from cifre.reader.recognition.recogniser import Grey
from training.writing import PLAIN_DOT_GREY, SUBPIXEL_BITS, Writing

TEXTURE_SIZE = (192, 1024)
"""Rows and columns of the textures, which are made once and cut at random."""
PATTERNS = 20
BOLD_PEN = 0.1
"""In digit heights: finer strokes lose contrast in a photograph."""


class Photo(NamedTuple):
    crop: Grey
    middle: tuple[float, float] | None = None
    """Where the middle half of the digits lies, in shares of the crop's height, if that is known."""

    def turned(self, quarters: int) -> "Photo":
        return Photo(np.ascontiguousarray(np.rot90(self.crop, quarters)))


class Studio:
    """Makes crops such as a page, a table cell or a form's field would give."""

    def __init__(self, random: Random) -> None:
        self.random = random
        noise = np.random.default_rng(random.getrandbits(32))
        self.grain, self.blotches, self.pressure, self.light = (
            _noise(noise, size) for size in (0, 1.2, 5, 25)
        )
        self.patterns = [_pattern(noise) for _ in range(PATTERNS)]

    def photograph(self, writing: Writing | None, neighbour: Callable[[], Writing]) -> Photo:
        """A crop holding `writing`, or no writing. `neighbour` supplies ink from the lines around."""
        random = self.random
        scale = random.uniform(26, 36)
        left, top, right, bottom = writing.bounds() if writing else (0, 0, random.uniform(1.2, 4), 1)
        top, bottom = min(top, 0.2), max(bottom, 0.8)
        in_cell = random.random() < (0.45 if right - left < 4 else 0.08)
        before, above, after, below = self._margins(in_cell)
        x, y = (before - left) * scale, (above - top) * scale
        shape = round(y + (bottom + below) * scale), max(round(x + (right + after) * scale), 8)

        middle = ((y + 0.25 * scale) / shape[0], (y + 0.75 * scale) / shape[0]) if writing else None

        coarse = random.random() < (0.6 if in_cell else 0.12)
        canvas = np.zeros(shape, np.uint8)
        if writing and not coarse:
            writing = replace(writing, dot_grey=max(writing.dot_grey, PLAIN_DOT_GREY))
        if writing:
            writing.ink(canvas, scale, x, y)
        if random.random() < 0.14:
            self._intrude(canvas, neighbour(), scale, (x + left * scale, y + top * scale), y + bottom * scale)
        if random.random() < 0.04 and min(before, after) > 0.15:
            self._peep(canvas, neighbour(), scale, y, min(before, after))
        if random.random() < 0.08:
            self._speckle(canvas, y, scale)
        strength = random.triangular(0.1, 1, 0.7)
        light = 1 - self._pen_on_paper(canvas) * strength
        if not in_cell and not coarse and random.random() < 0.17:
            return Photo(self._cleaned(light, strength), middle)
        pen = writing.pen if writing else BOLD_PEN
        strength *= min(pen / BOLD_PEN, 1)  # clutter is measured against what a camera keeps of the strokes

        rules = np.zeros(shape, np.uint8)
        if in_cell:
            self._border(rules, (before * scale, above * scale, after * scale, below * scale))
        self._rule(rules, y, scale, clear_of_points=bool(writing and writing.dots))
        light *= 1 - rules * np.float32(min(strength * random.uniform(0.4, 1.8), 1) / 255)
        if random.random() < 0.05:
            ghost = np.zeros(shape, np.uint8)
            neighbour().ink(
                ghost, scale, random.uniform(-1, 1) * scale, y + random.uniform(-0.6, 0.6) * scale
            )
            light *= 1 - cv2.blur(ghost[:, ::-1], (4, 4)) * np.float32(
                strength * random.uniform(0.1, 0.3) / 255
            )
        if not coarse and random.random() < (0.1 if right - left < 3.5 else 0.45):
            light *= 1 - self._cut(random.choice(self.patterns), shape) * (
                strength * random.uniform(0.08, 0.45)
            )

        digit_pixels = random.uniform(12, 21) if coarse else random.uniform(19, scale)
        return Photo(self._camera(light, digit_pixels / scale, strength), middle)

    def rephotograph(self, crop: Grey) -> Grey:
        """A real crop a little turned, stretched and cut, sometimes through a worse camera."""
        random = self.random
        rows, columns = crop.shape
        breadth, slant, tilt = (
            math.exp(random.gauss(0.12, 0.15)),
            random.gauss(0, 0.09),
            random.gauss(0, 0.025),
        )
        width, height = (
            round(columns * breadth + abs(slant) * rows / 2),
            round(rows * random.uniform(0.93, 1.08)),
        )
        linear = np.array([[breadth, slant], [tilt, 1]])
        shift = np.array([width, height]) / 2 - linear @ np.array([columns, rows]) / 2
        paper = float(np.median(crop[::4, ::4]))
        moved = cv2.warpAffine(crop, np.column_stack([linear, shift]), (width, height), borderValue=(paper,))
        light = (moved * np.float32(1 / max(paper, 1))) ** random.uniform(0.6, 1.6)
        strength = 1 - float(light.min())
        if random.random() < 0.15:
            light *= 1 - self._cut(random.choice(self.patterns), light.shape) * (
                strength * random.uniform(0.1, 0.3)
            )
        return self._camera(light, min(random.uniform(42, 80) / rows, 1), strength / 2)

    def _margins(self, in_cell: bool) -> list[float]:
        """Digit heights of paper before, above, after and below the writing. Less than 0 clips it."""
        random = self.random
        if in_cell:
            margins = [random.triangular(-0.08, most, most / 3) for most in (1.5, 0.9, 1.7, 0.8)]
            margins[1] = max(margins[1], 0.6 - margins[3])  # else its sides could not be told from ones
            return margins
        most = random.choice([0.05, 0.1, 0.15, 0.2, 0.3, 0.5, 1.0])
        return [random.uniform(-0.04, most) for _ in range(4)]

    def _cut(self, texture: NDArray, shape: tuple[int, ...]) -> NDArray:
        if shape[0] > texture.shape[0] or shape[1] > texture.shape[1]:
            return cv2.resize(texture, shape[::-1])
        y, x = (
            self.random.randint(0, whole - part) for whole, part in zip(texture.shape, shape, strict=True)
        )
        return texture[y : y + shape[0], x : x + shape[1]]

    def _pen_on_paper(self, canvas: NDArray) -> NDArray:
        """Shape the strokes by a nib, and let them fade with the pressure and the paper's tooth."""
        random = self.random
        if random.random() < 0.12:
            canvas = cv2.dilate(
                canvas, random.choice([np.eye(2), np.eye(2)[::-1], np.ones((1, 3))]).astype(np.uint8)
            )
        flow = self._cut(self.pressure, canvas.shape) * random.uniform(0, 0.22) + 0.85
        if random.random() < 0.35:
            flow += self._cut(random.choice([self.blotches, self.grain]), canvas.shape) * random.uniform(
                0.05, 0.25
            )
        return np.clip(flow, 0.45, 1) * canvas * np.float32(1 / 255)

    def _intrude(
        self, canvas: NDArray, other: Writing, scale: float, corner: tuple[float, float], bottom: float
    ) -> None:
        """Let the edge of the line above or below show."""
        random = self.random
        _, other_top, _, other_bottom = other.bounds()
        depth = random.uniform(0.05, 0.35) * scale
        x = corner[0] + random.uniform(-1.5, 1.5) * scale
        if random.random() < 0.55:
            other.ink(canvas, scale, x, min(depth, corner[1] + 0.15 * scale) - other_bottom * scale)
        else:
            other.ink(canvas, scale, x, max(len(canvas) - depth, bottom) - other_top * scale)

    def _peep(self, canvas: NDArray, other: Writing, scale: float, y: float, margin: float) -> None:
        """Let a sliver of the next field's writing show at one side."""
        left, _, right, _ = other.bounds()
        depth = self.random.uniform(0.03, min(0.13, margin - 0.1))
        x = self.random.choice([(depth - right) * scale, canvas.shape[1] - (depth + left) * scale])
        other.ink(canvas, scale, x, y)

    def _speckle(self, canvas: NDArray, y: float, scale: float) -> None:
        """Dirt. Where a point could stand it is fainter and smaller than the pen's own."""
        random = self.random
        for _ in range(random.randint(1, 5)):
            row, column = random.randrange(len(canvas)), random.randrange(canvas.shape[1])
            in_line = y + 0.25 * scale < row < y + 1.25 * scale
            side, grey = (1, random.randint(40, 130)) if in_line else (random.randint(1, 3), 230)
            spot = canvas[row : row + side, column : column + side]
            np.maximum(spot, grey, out=spot)

    def _border(self, rules: NDArray, margins: tuple[float, ...]) -> None:
        """Some sides of a cell, anywhere between the crop's edge and the writing."""
        random = self.random
        thickness = random.choice([1, 1, 2, 2, 3, 4])
        for side, margin in enumerate(margins):
            if random.random() < 0.55:
                inset = random.triangular(-1, min(max(margin, 0), 14), 1)
                level = side % 2 == 1
                place = inset if side < 2 else rules.shape[not level] - 1 - inset
                self._line(rules, place, level, thickness, random.randint(90, 255))

    def _rule(self, rules: NDArray, y: float, scale: float, clear_of_points: bool) -> None:
        """A line to write on, or squared paper."""
        random = self.random
        kind = random.random()
        if kind < (0.5 if rules.shape[1] > 4.5 * scale else 0.33):
            baseline = y + random.triangular(1.05 if clear_of_points else 0.85, 1.4, 1.1) * scale
            self._line(rules, baseline, True, random.choice([1, 1, 2]), random.randint(100, 255))
            if random.random() < 0.25:
                self._line(
                    rules, baseline + random.uniform(0.15, 0.35) * scale, True, 1, random.randint(100, 255)
                )
        elif kind > 0.93:
            pitch, grey = random.uniform(0.5, 1.6) * scale, random.randint(35, 100)
            for level in (True, False)[: random.randint(1, 2) if len(rules) > 1.4 * scale else 1]:
                for place in np.arange(random.uniform(0, pitch), rules.shape[not level], pitch):
                    self._line(rules, place, level, 1, grey, broken=0)

    def _line(
        self, rules: NDArray, place: float, level: bool, thickness: int, grey: int, broken: float = 0.25
    ) -> None:
        random = self.random
        length = rules.shape[level]
        start, end, drift = -2.0, length + 2.0, random.gauss(0, 0.012) * min(length, 120)
        style = random.random()
        if level and style < broken / 2:
            start, end = random.choice(
                [(start, random.uniform(0.4, 1) * end), (random.uniform(0, 0.6) * end, end)]
            )
        if level and broken / 2 < style < broken:
            pitch = random.uniform(4, 9)
            along = np.arange(start, end, pitch)[:, None] + [0, pitch * random.uniform(0.1, 0.5)]
        else:
            along = np.array([[start, end]])
        across = place + drift * (along / length - 0.5)
        points = np.stack([along, across] if level else [across, along], axis=-1) * 2**SUBPIXEL_BITS
        cv2.polylines(
            rules, list(points.astype(np.int32)), False, (grey,), thickness, cv2.LINE_AA, SUBPIXEL_BITS
        )

    def _cleaned(self, light: NDArray, strength: float) -> Grey:
        """As the page reader hands it over: on white, with a gap where a rule was rubbed out."""
        random = self.random
        if random.random() < 0.3:
            row = random.randrange(len(light))
            light[row : row + random.randint(1, 2)] = 1
        light = cv2.GaussianBlur(light, (5, 5), random.uniform(0.3, 1.0))
        ink = np.clip((1 - light) / strength * random.uniform(1, 2) - random.uniform(0, 0.25), 0, 1)
        return (255 * (1 - ink)).astype(np.uint8)

    def _camera(self, light: NDArray, reduction: float, strength: float) -> Grey:
        """Noise is in proportion to the ink's `strength`, so that the writing stays legible."""
        random = self.random
        size = max(round(light.shape[1] * reduction), 4), max(round(len(light) * reduction), 4)
        light = cv2.resize(cv2.blur(light, (2, 2)) if reduction < 0.6 else light, size)
        if random.random() < 0.6:
            across, down = (random.uniform(0.4, min(0.45 + 0.75 * reduction, 1)) for _ in range(2))
            light = cv2.GaussianBlur(light, (5, 5), across, sigmaY=down)
        light = light + self._cut(self.light, light.shape) * random.uniform(0, 0.05)
        light += self._cut(random.choice([self.grain, self.blotches]), light.shape) * (
            strength * random.triangular(0, 0.05, 0)
        )
        if random.random() < 0.2:  # as phones sharpen
            light = 1.7 * light - 0.7 * cv2.blur(light, (3, 3))
        crop = cv2.convertScaleAbs(np.maximum(light, 0), alpha=random.uniform(110, 265))
        if random.random() < 0.3 and strength > 0.2:
            _, packed = cv2.imencode(".jpg", crop, [cv2.IMWRITE_JPEG_QUALITY, random.randint(45, 90)])
            crop = cv2.imdecode(packed, cv2.IMREAD_GRAYSCALE)
        return np.asarray(crop, np.uint8)


def _noise(noise: np.random.Generator, size: float) -> NDArray:
    """Noise of unit spread whose features are about `size` pixels across."""
    field = noise.standard_normal(TEXTURE_SIZE, np.float32)
    if size:
        field = np.asarray(cv2.GaussianBlur(field, (0, 0), size))
    return (field - field.mean()) / field.std()


def _pattern(noise: np.random.Generator) -> NDArray:
    """Security print: one or two families of straight or wavy lines, which may break up into dots."""
    y, x = np.indices(TEXTURE_SIZE, np.float32)
    pattern = np.zeros(TEXTURE_SIZE, np.float32)
    for _ in range(noise.integers(1, 3)):
        angle, pitch = noise.uniform(0, np.pi), np.exp(noise.uniform(np.log(2.5), np.log(14)))
        across = x * np.cos(angle) + y * np.sin(angle) + _noise(noise, 20) * noise.choice([0, 1, 6])
        pattern += np.clip(np.cos(2 * np.pi * across / pitch), 0, 1) ** max(pitch / 3, 1)
    return np.clip(pattern * (0.8 + _noise(noise, noise.choice([1, 3, 25])) * 0.3), 0, 1).astype(np.float32)
