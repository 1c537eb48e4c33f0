"""Generated photos with known answers, for the examples, the tests and the benchmark.

The digits come from MNIST's test set, on which no shipped model is trained.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from cifre.data import mnist
from cifre.reader.results import Field, Page

Cover = NDArray[np.float32]
"""How much of each pixel the ink covers, from 0 to 1."""

PHOTO_TROUBLES = (
    "shadow",
    "pencil",
    "coloured",
    "show-through",
    "desk",
    "skewed",
    "bent",
    "sideways",
    "upside-down",
    "white-on-black",
    "desk-edge",
    "low-resolution",
)
PAGE_TROUBLES = ("ruled", "squared", "scattered", "words", "captions", "circled", "underlined", "decimals")
TABLE_TROUBLES = (
    "faint",
    "broken",
    "double",
    "hand-drawn",
    "shaded",
    "header",
    "open",
    "no-row-rules",
    "no-column-rules",
    "crowded",
    "no-rules",
    "notebook",
    "framed",
    "decimals",
    "overflowing",
)
WORDS = ("Total", "Weight", "Name", "Amount", "Rain", "Week", "March", "Grade", "Page", "Depth")


@dataclass(frozen=True)
class Specimen:
    image: Image.Image
    rows: list[list[str]]
    """The numbers line by line, or a table's cells. A cell of words is `?`."""
    is_table: bool = False

    def rows_of(self, page: Page) -> list[list[Field]]:
        """What was read, in the form of `rows`."""
        cells = [list(row) for table in page.tables for row in table.rows]
        if self.is_table:
            return cells
        return [
            numbers for row in (*page.lines, *cells) if (numbers := [field for field in row if field.text])
        ]


@cache
def _digits() -> list[NDArray[np.uint8]]:
    data = mnist()
    return [data.x_test[data.y_test == digit] for digit in range(10)]


class Pen:
    """Writes on a sheet in one size, width and spacing."""

    def __init__(self, rng: np.random.Generator, height: int, shape: tuple[float, float]) -> None:
        self.rng, self.height = rng, height
        self.ink: Cover = np.zeros((round(shape[0]), round(shape[1])), np.float32)
        self.thinning, self.spacing = rng.uniform(0.35, 0.65), rng.uniform(0.08, 0.3)

    def number(self, digits: int | np.integer) -> str:
        return "".join(map(str, self.rng.integers(10, size=digits)))

    def decimal(self, digits: int | np.integer) -> str:
        return "-" * (self.rng.random() < 0.25) + f"{self.number(digits)}.{self.number(1)}"

    def write(self, text: str, left: float, middle: float, scale: float = 1) -> float:
        """Write digits, points and dashes. Returns where the writing ends."""
        height = self.height * scale
        for character in text:
            glyph = self._glyph(character, height * self.rng.uniform(0.92, 1.08))
            self._stamp(glyph, left, middle - len(glyph) / 2 + self.rng.normal(0, 0.03) * height)
            left += glyph.shape[1] + self.spacing * height * self.rng.uniform(0.7, 1.3)
        return left

    def print(self, word: str, left: float, middle: float) -> float:
        font = ImageFont.load_default(round(0.9 * self.height))
        image = Image.new("L", (round(font.getlength(word)), round(1.2 * self.height)))
        ImageDraw.Draw(image).text((0, 0), word, 255, font)
        self._stamp(np.asarray(image, np.float32) / np.float32(255), left, middle - image.height / 2)
        return left + image.width

    def _glyph(self, character: str, height: float) -> Cover:
        if character.isdigit():
            samples = _digits()[int(character)]
            sample = samples[self.rng.integers(len(samples))].astype(np.float32) / 255
            large = cv2.resize(sample, None, fx=4, fy=4, interpolation=cv2.INTER_CUBIC)
            large = np.clip((large - self.thinning) * 5 + 0.5, 0, 1)
            left, top, width, rows = cv2.boundingRect((large > 0.3).astype(np.uint8))
            large = large[top : top + rows, left : left + width]
        elif character == "-":
            large = cv2.line(np.zeros((80, 44), np.float32), (4, 44), (39, 42), 1, 7)
        else:
            large = cv2.circle(np.zeros((80, 14), np.float32), (7, 72), 6, 1, -1)
        scale = height / max(large.shape)
        return cv2.resize(large, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)

    def _stamp(self, glyph: Cover, left: float, top: float) -> None:
        place = self.ink[max(round(top), 0) :, max(round(left), 0) :][: glyph.shape[0], : glyph.shape[1]]
        np.maximum(place, glyph[: place.shape[0], : place.shape[1]], out=place)


def page(seed: int, troubles: Collection[str] = (), lines: int = 6) -> Specimen:
    """Lines of numbers, with any of `PAGE_TROUBLES` and `PHOTO_TROUBLES`."""
    rng = np.random.default_rng(seed)
    height = int(rng.integers(24, 52))
    pitch = height * (4.5 if {"scattered", "circled"} & {*troubles} else rng.uniform(1.6, 2.4))
    pen = Pen(rng, height, ((lines + 2) * pitch, 27 * height))
    rows = []
    for line in range(lines):
        left, middle = height * rng.uniform(2.5, 3), (line + 1.5) * pitch
        if "scattered" in troubles:
            rows.append([pen.number(1)])
            pen.write(rows[-1][0], height * rng.uniform(2, 22), middle, scale=rng.uniform(0.7, 2.6))
            continue
        if "words" in troubles:
            left = pen.print(rng.choice(WORDS), left, middle) + height * rng.uniform(1, 2)
        if "captions" in troubles:
            left = pen.print(rng.choice(WORDS) + ":" * (line % 2), left, middle) + height * rng.uniform(
                0.4, 0.7
            )
        invent, longest = pen.decimal if "decimals" in troubles else pen.number, 5
        if {"circled", "decimals"} & {*troubles}:
            longest = 2
        rows.append([invent(rng.integers(1, longest + 1)) for _ in range(rng.integers(1, 4))])
        for number in rows[-1]:
            start, left = left, pen.write(number, left, middle)
            if "circled" in troubles:
                ring = (
                    ((start + left) / 2, middle),
                    (left - start + 1.6 * height, 2.4 * height),
                    rng.normal(0, 5),
                )
                cv2.ellipse(pen.ink, ring, 1, height // 14)
                left += 2 * height
            if "underlined" in troubles:
                ends = np.array([(start - height / 4, middle), (left, middle)]) + np.outer(
                    rng.uniform(0.5, 0.7, 2), (0, height)
                )
                cv2.polylines(pen.ink, [ends.astype(np.int32)], False, 1, 1 + height // 20)
            left += height * rng.uniform(1.3, 2.4)

    rules = np.zeros_like(pen.ink)
    step = pitch if "ruled" in troubles else height * rng.uniform(0.6, 1.3)
    if {"ruled", "squared"} & {*troubles}:
        for y in np.arange((1.5 * pitch + 0.5 * height) % step, len(rules), step):
            rules[round(y) : round(y) + 2] = 1
        for x in [2 * height] if "ruled" in troubles else np.arange(0, rules.shape[1], step):
            rules[:, round(x) : round(x) + 2] = 1
    return Specimen(_photo(rng, pen.ink, rules * rng.uniform(0.15, 0.4), troubles), rows)


def table(seed: int, troubles: Collection[str] = (), shape: tuple[int, int] = (8, 5)) -> Specimen:
    """A grid of numbers and empty cells, with any of `TABLE_TROUBLES` and `PHOTO_TROUBLES`."""
    rng = np.random.default_rng(seed)
    height = int(rng.integers(22, 40))
    lengths = rng.integers(1, 4, size=shape[1])
    pitch = height * (1.3 if "crowded" in troubles else rng.uniform(1.6, 2.2))
    widths = lengths * 1.05 + rng.uniform(1.3, 2, size=shape[1]) + 1.7 * ("decimals" in troubles)
    xs = np.cumsum([2, *widths]) * height
    ys = (2 + 2.5 * ("framed" in troubles)) * height + pitch * np.arange(shape[0] + 1)
    pen = Pen(rng, height, (ys[-1] + 2 * height, xs[-1] + 2 * height))
    invent = pen.decimal if "decimals" in troubles else pen.number
    rows = [[invent(length) if rng.random() < 0.85 else "" for length in lengths] for _ in range(shape[0])]
    if "header" in troubles:
        rows[0] = ["?"] + [""] * (shape[1] - 1)
        pen.print("Weight in grams", xs[0] + height / 2, ys[0] + pitch / 2)
    if "framed" in troubles:
        pen.print("Rain in March", xs[0], 2.2 * height)
    for row, top in zip(rows, ys, strict=False):
        for text, left in zip(row, xs, strict=False):
            drift = rng.uniform(-0.25, 0.25) * height
            indent = rng.uniform(0.3, 0.7) * height
            if "overflowing" in troubles and rng.random() < 0.3:
                drift, indent = drift * 1.8, indent - 0.55 * height
            pen.write(text.strip("?"), left + indent, top + pitch / 2 + drift)
    rules = _grid(pen, xs, ys, troubles) * (0.2 if "faint" in troubles else rng.uniform(0.5, 0.9))
    return Specimen(_photo(rng, pen.ink, rules, troubles), rows, is_table=True)


def _grid(pen: Pen, xs: NDArray[np.float64], ys: NDArray[np.float64], troubles: Collection[str]) -> Cover:
    rules, rng, height, pitch = np.zeros_like(pen.ink), pen.rng, pen.height, ys[1] - ys[0]
    if "shaded" in troubles:
        for top in ys[:-1:2]:
            rules[round(top) : round(top + pitch), round(xs[0]) : round(xs[-1])] = 0.3
    if "notebook" in troubles:
        for y in np.arange(ys[0] % pitch, len(rules), pitch):
            rules[round(y) : round(y) + 2] = 0.3
    if "framed" in troubles:
        cv2.rectangle(rules, (height, height), (rules.shape[1] - height, len(rules) - height), 1, 2)
    if "no-rules" in troubles:
        return rules
    few_rows = {"no-row-rules", "notebook"} & {*troubles}
    level = [((xs[0], y), (xs[-1], y)) for y in (ys[[0, 1, -1]] if few_rows else ys)]
    upright = [
        ((x, ys[int("header" in troubles and xs[0] < x < xs[-1])]), (x, ys[-1]))
        for x in (xs[[0, 1, -1]] if "no-column-rules" in troubles else xs)
    ]
    for ends in level[1:-1] + upright[1:-1] if "open" in troubles else level + upright:
        knots = np.linspace(*ends, 7) + rng.normal(0, 0.08 * height, (7, 2)) * ("hand-drawn" in troubles)
        for shift in (-2, 2) if "double" in troubles else (0,):
            width = 1 + (height > 30 and not shift)
            cv2.polylines(rules, [np.rint(knots + shift).astype(np.int32)], False, 1, width)
    return rules * (_blotches(rng, rules.shape, height / 2) > -1) if "broken" in troubles else rules


def _colour(rgb: Sequence[int]) -> Cover:
    return np.array(rgb, np.float32)


def _blotches(rng: np.random.Generator, shape: tuple[int, ...], size: float) -> Cover:
    coarse = rng.standard_normal((int(shape[0] / size) + 2, int(shape[1] / size) + 2), np.float32)
    return cv2.resize(coarse, shape[1::-1], interpolation=cv2.INTER_CUBIC)


def _photo(rng: np.random.Generator, ink: Cover, rules: Cover, troubles: Collection[str]) -> Image.Image:
    paper, colour = _colour([232, 229, 220]), _colour([35, 38, 70])
    if "pencil" in troubles:
        colour, ink = (
            _colour([150, 150, 150]),
            ink * np.clip(0.85 + 0.2 * _blotches(rng, ink.shape, 2), 0, 1),
        )
    if "coloured" in troubles:
        colour = _colour([(215, 40, 40), (30, 140, 70), (235, 90, 160), (240, 150, 30)][rng.integers(4)])
    if "white-on-black" in troubles:
        paper, colour = _colour([35, 50, 42]), _colour([235, 235, 230])
    if "show-through" in troubles:
        ink = np.maximum(
            ink, rng.uniform(0.08, 0.2) * cv2.GaussianBlur(np.roll(ink[:, ::-1], 17, axis=0), (0, 0), 1.5)
        )
    pixels = paper + ((255 if "white-on-black" in troubles else 0) - paper) * rules[..., None]
    if "desk-edge" in troubles:
        troubles = [*troubles, "desk"]
    pixels = _posed(rng, pixels + (colour - pixels) * ink[..., None], paper, troubles)

    if "desk-edge" in troubles:  # the photo is taken from so near that one side of the sheet is out of it
        pixels = pixels[:, : -round(1.1 * ink.shape[1] / 12)]
    if "low-resolution" in troubles:
        pixels = cv2.resize(pixels, None, fx=0.55, fy=0.55, interpolation=cv2.INTER_AREA)

    shape = pixels.shape[:2]
    light = 0.92 + 0.04 * _blotches(rng, shape, max(shape))
    if "shadow" in troubles:
        edge = _blotches(rng, shape, max(shape) / 2)
        light *= 1 - rng.uniform(0.3, 0.55) * np.clip((edge - np.median(edge)) * rng.uniform(5, 60), 0, 1)
    pixels = cv2.GaussianBlur(pixels, (0, 0), rng.uniform(0.5, 1.0)) * light[..., None]
    pixels += rng.uniform(1, 4) * rng.standard_normal(shape, np.float32)[..., None]
    turns = rng.choice([1, 3]) if "sideways" in troubles else 2 * ("upside-down" in troubles)
    return Image.fromarray(np.rot90(pixels.clip(0, 255).astype(np.uint8), turns))


def _posed(rng: np.random.Generator, pixels: Cover, paper: Cover, troubles: Collection[str]) -> Cover:
    rows, columns = pixels.shape[:2]
    if "bent" in troubles:
        x, y = np.meshgrid(np.arange(columns, dtype=np.float32), np.arange(rows, dtype=np.float32))
        y += np.sin(x / columns * 5 + rng.uniform(0, 6)) * min(columns / 70, 40) * (0.3 + y / rows)
        pixels = cv2.remap(pixels, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    if not {"desk", "skewed"} & {*troubles}:
        return pixels
    flat = np.array([0, columns, columns + rows * 1j, rows * 1j])
    angle = rng.uniform(5, 30) if "skewed" in troubles else rng.uniform(0, 8)
    seen = flat * np.exp(1j * np.radians(angle * rng.choice([-1, 1])))
    if "desk" in troubles:
        seen += np.array([1, -1, 0, 0]) * columns * rng.uniform(0.03, 0.12)
    before, after = (
        np.column_stack([corners.real, corners.imag]).astype(np.float32) for corners in (flat, seen)
    )
    margin = columns // 12 if "desk" in troubles else 0
    after += margin - after.min(axis=0)
    width, height = (int(side) + margin for side in after.max(axis=0))
    ground = np.ones((height, width, 1), np.float32) * paper
    if "desk" in troubles:
        wood = cv2.resize(_blotches(rng, (height, width // 20), 5), (width, height))
        ground = _colour([120, 85, 55]) * rng.uniform(0.5, 1.3) * (1 + 0.15 * wood[..., None])
    view = cv2.getPerspectiveTransform(before, after)
    return cv2.warpPerspective(pixels, view, (width, height), ground, borderMode=cv2.BORDER_TRANSPARENT)
