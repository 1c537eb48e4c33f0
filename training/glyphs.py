"""One written character, as pen strokes or as a picture, in a frame where digits stand from y = 0 to 1."""

from dataclasses import dataclass
from random import Random

import cv2
import numpy as np
from numpy.typing import NDArray

Points = NDArray
"""`(n, 2)`: x to the right, y down."""

BITMAP_ROWS = 36
"""Pixels to a digit height in a glyph's picture."""
POINT_SPACING = 0.075
"""Digit heights between the points kept of a stroke: close enough that curves look round."""
INKED = 80
"""The grey that separates a picture's strokes from their blurred edges."""


@dataclass(frozen=True, slots=True)
class Glyph:
    """Ink from x = 0 to `width`. `bitmap` is light on dark, and its first row is at y = `top`."""

    width: float
    strokes: tuple[Points, ...] = ()
    bitmap: NDArray[np.uint8] | None = None
    top: float = 0.0


def distances_along(stroke: NDArray) -> NDArray:
    """How far the pen has travelled at each point."""
    return np.concatenate([[0], np.hypot(*np.diff(stroke, axis=0).T).cumsum()])


def evenly_spaced(stroke: NDArray) -> Points:
    """The same stroke with its points at equal distances."""
    travelled = distances_along(stroke)
    stops = np.linspace(0, travelled[-1], int(travelled[-1] / POINT_SPACING) + 2)
    return np.stack([np.interp(stops, travelled, axis) for axis in stroke.T], axis=1).astype(np.float32)


def from_strokes(strokes: list[NDArray], lean: float = 0.0) -> Glyph:
    """Stand pen strokes upright, by their writer's `lean`, and scale them to the height of a digit."""
    upright = [stroke @ np.array([[1, 0], [lean, 1]]) for stroke in strokes]
    points = np.concatenate(upright)
    width, height = np.ptp(points, axis=0)
    height = max(height, 1)
    return Glyph(
        float(width / height), tuple(evenly_spaced((s - points.min(axis=0)) / height) for s in upright)
    )


def from_picture(ink: NDArray[np.uint8], lean: float = 0.0) -> Glyph:
    """Do the same to a picture of light ink on dark."""
    y, x = np.nonzero(ink > INKED)
    upright = x + lean * y
    scale = BITMAP_ROWS / (np.ptp(y) + 2)
    matrix = scale * np.array([[1, lean, 0.5 - upright.min()], [0, 1, 0.5 - y.min()]])
    width = round((np.ptp(upright) + 2) * scale)
    return Glyph(width / BITMAP_ROWS, bitmap=np.asarray(cv2.warpAffine(ink, matrix, (width, BITMAP_ROWS))))


def varied(glyph: Glyph, amount: float, random: Random) -> Glyph:
    """Pen strokes as on another day: the waist higher or lower, one end wider, the back bent, ends astray."""
    waist, taper, bend = (random.gauss(0, spread * amount) for spread in (0.22, 0.22, 0.25))
    strokes = []
    for stroke in glyph.strokes:
        if len(stroke) > 12 and random.random() < 0.3 * amount:  # lifted early or late: loops open or cross
            stroke = stroke[:: random.choice([1, -1])]
            overshoot = 3 * stroke[-1:] - 2 * stroke[-2:-1]
            stroke = stroke[:-2] if random.random() < 0.6 else np.concatenate([stroke, overshoot])
        x, y = stroke.T
        bulge = y * (1 - y)
        moved = np.empty_like(stroke)
        moved[:, 0] = x + taper * (x - glyph.width / 2) * (2 * y - 1) + bend * (bulge - 0.15)
        moved[:, 1] = y + waist * bulge
        if strokes and len(stroke) < 14:  # a bar or a flag, added in a hurry
            moved[:, 0] += (x - x.min()) * random.gauss(0.1, 0.25) + random.gauss(0, 0.06 * amount)
            moved[:, 1] += random.gauss(0, 0.05 * amount)
        strokes.append(moved)
    return Glyph(glyph.width, tuple(strokes))


def overhangs(glyph: Glyph) -> tuple[float, float]:
    """How far a flag, tail or upstroke reaches to the left and to the right of a digit's middle rows."""
    if not glyph.strokes:
        return 0.0, 0.0
    x, y = np.concatenate(glyph.strokes).T
    body = x[(y > 0.2) & (y < 0.8)]
    return (max(float(body.min()), 0), max(glyph.width - float(body.max()), 0)) if body.size else (0.0, 0.0)


def lean_of(points: NDArray) -> float:
    """How far a cloud of `(x, y)` goes to the right for each step up."""
    x, y = (points - points.mean(axis=0)).T
    return float(-(x @ y) / max(y @ y, 1e-6))


def thinned(glyph: Glyph) -> Glyph:
    """The picture as a finer pen would have drawn it: the ridge of each stroke."""
    assert glyph.bitmap is not None
    large = cv2.resize(np.pad(glyph.bitmap, 1), None, fx=2, fy=2)
    depth = cv2.distanceTransform((large > 128).astype(np.uint8), cv2.DIST_L2, 3)
    ridge = np.clip(depth - cv2.dilate(depth, np.ones((5, 5))) + 1.9, 0, 1) * (depth > 0)
    bitmap = cv2.resize(255 * ridge[2:-2, 2:-2], None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return Glyph(glyph.width, bitmap=bitmap.astype(np.uint8))


def blot(random: Random) -> Glyph:
    """A punched hole, a bullet or a drop of ink: round like a 0, but filled with a mottled shade."""
    y, x = np.abs(np.indices((BITMAP_ROWS, BITMAP_ROWS)) * 2 / (BITMAP_ROWS - 1) - 1)
    radius = np.hypot(x, y) if random.random() < 0.85 else np.maximum(x, y)
    side = random.choice([2, 3, 8, 18])
    mottle = cv2.resize(np.frombuffer(random.randbytes(side**2), np.uint8).reshape(side, side), radius.shape)
    shade = 255 - mottle * random.uniform(0, 0.6) * (radius < random.uniform(0.7, 1))
    return Glyph(1.0, bitmap=(shade * (radius < 1)).astype(np.uint8))


def pen_width(glyph: Glyph) -> float:
    """The width of a picture's strokes in digit heights: twice their area over their outline."""
    assert glyph.bitmap is not None
    ink = np.pad(glyph.bitmap, 1).astype(np.float32)
    return float(2 * ink.sum() / (np.hypot(*np.gradient(ink)).sum() + 1) / BITMAP_ROWS)
