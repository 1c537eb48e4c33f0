"""The outline of the paper: its corners if all four are in view, and else as much as is surely not desk."""

import math
from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from cifre.reader.ink import Mask, box, darkness_of, odd, paper_under, shrink
from cifre.reader.marks import Ink, Mark, typical
from cifre.reader.recogniser import Grey

Corners = NDArray[np.float64]
"""(4, 2): x and y, clockwise from the top left."""

OUTLINE_SIDE = 240  # pixels: the size at which the outline is sought
WIDEST_STROKE = 1 / 6  # of the picture's shorter side: a lone digit in felt pen
DEEPEST_SHADOW = 0.3  # of the paper's brightness: anything darker is not paper
DESK = 0.8  # of the paper's brightness: what surrounds a whole sheet must be darker
SURELY_PAPER = 0.7  # of the paper's brightness: darker ground is paper only if it is written on
ROUGHNESS_REACH = 1 / 50  # of the picture's longer side: wider changes of light are not grain
CLEAN = 0.14  # of a mark's darkness: the ground round writing is less rough, and a desk more
PALEST_PEN, BOLDEST_PEN = 0.35, 2.5  # of the usual darkness and width: other marks are not writing
WINDING = 1.15  # times its box's diagonal: a digit's path is longer, and a streak in wood is not
ELBOW_ROOM = 2.0  # digit heights of paper that are kept round writing in the shade
WHOLE = 0.95  # of the picture: with more paper than this, there is no desk
SMALLEST_SHEET = 0.12  # of the picture's area
QUADRILATERAL = 0.93  # a sheet fills this much of its four corners; a pool of light does not
SQUARE_CORNER = math.radians(24)  # a corner further from a right angle was cut by a shadow


def lit_part(grey: Grey) -> Mask:
    """All that is bright enough to be paper, in light or in shadow."""
    tiny = shrink(grey, OUTLINE_SIDE / max(grey.shape))
    # Carried on beyond the border, a thin strip of desk is as wide as any other.
    reach = odd(WIDEST_STROKE * min(tiny.shape))
    ground = paper_under(np.pad(tiny, reach, mode="edge"), reach)[reach:-reach, reach:-reach]
    lit = cv2.erode((ground >= DEEPEST_SHADOW * np.percentile(ground, 90)).astype(np.uint8) * 255, box(3))
    return cv2.resize(lit, grey.shape[::-1], interpolation=cv2.INTER_NEAREST)


def find_paper(grey: Grey, ink: Ink, marks: Sequence[Mark]) -> tuple[Mask | None, Corners | None]:
    """What is surely paper, or None for all, and the corners of a sheet that holds all the writing."""
    tiny = shrink(grey, OUTLINE_SIDE / max(grey.shape))
    zoom = max(grey.shape) / max(tiny.shape)
    ground = paper_under(tiny, OUTLINE_SIDE / 40)
    brightness = np.percentile(ground, 100 * (1 - SMALLEST_SHEET / 2))
    # The darkest level comes first: it takes in the part of the sheet that lies in shadow.
    shapes = (_quadrilateral(ground > level) for level in np.linspace(DEEPEST_SHADOW, DESK, 6) * brightness)
    corners = next((shape for shape in shapes if shape is not None), None)
    bright = corners if corners is not None else _largest(ground > SURELY_PAPER * brightness)
    if bright is None or cv2.contourArea(bright.astype(np.float32)) > WHOLE * tiny.size:
        return None, None
    bright = (bright.reshape(-1, 2) + 0.5) * zoom

    # The bright shape may be only one slip of several, a label, or the lit half of a sheet.
    paper = _within(bright, grey.shape, zoom)
    covered = ink.share_under(paper)
    strays = [mark for mark in _penned(grey, ink, marks, covered) if covered[mark.label] < 0.5]
    if not strays:
        return (paper, None) if corners is None else (_within(bright, grey.shape, -zoom), bright)
    room = round(min(ELBOW_ROOM * np.median([mark.box.height for mark in strays]), len(grey) / 6))
    for mark in strays:
        paper[mark.box.grown(room, grey.shape).window] = 255
    return paper, None


def _penned(grey: Grey, ink: Ink, marks: Sequence[Mark], covered: NDArray[np.float64]) -> list[Mark]:
    """The marks that stand on clean ground, and are about as dark and thin as the others that do."""
    if all(covered[mark.label] >= 0.5 for mark in marks):
        return []
    roughness = darkness_of(grey, max(grey.shape) * ROUGHNESS_REACH)
    is_bare = cv2.dilate(ink.mask, box(3)) == 0

    def is_clean(mark: Mark) -> bool:
        window = mark.box.grown(max(4, round(3 * mark.stroke)), grey.shape).window
        ground = roughness[window][is_bare[window]]
        return bool(ground.size and ground.mean() < CLEAN * mark.core)

    if not (clean := list(filter(is_clean, marks))):
        return list(marks)
    core, pen = typical(clean, lambda mark: mark.core), typical(clean, lambda mark: mark.stroke)
    return [
        mark
        for mark in clean
        if mark.is_legible
        and mark.length > WINDING * math.hypot(mark.box.width, mark.box.height)
        and mark.core > PALEST_PEN * core
        and mark.stroke < BOLDEST_PEN * pen
    ]


def _within(outline: NDArray[np.float64], shape: tuple[int, ...], margin: float) -> Mask:
    """The inside of an outline, grown by `margin` pixels."""
    points = [outline.round().astype(np.int32)]
    inside = cv2.fillPoly(np.zeros(shape, np.uint8), points, 255)
    return cv2.polylines(inside, points, True, 255 * (margin > 0), round(2 * abs(margin)))


def _largest(bright: NDArray[np.bool_]) -> NDArray[np.int32] | None:
    """The outline of the largest bright shape."""
    # Opening parts the sheet from the grain of a desk that is about as bright as the level.
    solid = cv2.morphologyEx(bright.view(np.uint8), cv2.MORPH_OPEN, box(5))
    contours, _ = cv2.findContours(solid, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return max(contours, key=cv2.contourArea, default=None)


def _quadrilateral(bright: NDArray[np.bool_]) -> Corners | None:
    if (outline := _largest(bright)) is None:
        return None
    area, hull = cv2.contourArea(outline), cv2.convexHull(outline)
    left, top, width, height = cv2.boundingRect(outline)
    in_view = min(left, top) > 0 and left + width < bright.shape[1] and top + height < bright.shape[0]
    if not in_view or area < SMALLEST_SHEET * bright.size or len(hull) < 4:
        return None
    corners = cv2.approxPolyN(hull, 4).reshape(4, 2).astype(np.float64)
    if area < QUADRILATERAL * cv2.contourArea(corners.astype(np.float32)):
        return None
    x, y = (corners - corners.mean(axis=0)).T
    corners = corners[np.argsort(np.arctan2(y, x))]
    sides = (np.roll(corners, -1, axis=0) - corners) @ [1, 1j]
    if (np.abs(np.angle(np.roll(sides, -1) / sides) - math.pi / 2) > SQUARE_CORNER).any():
        return None
    return np.roll(corners, -np.argmax(sides.real / np.abs(sides)), axis=0)
