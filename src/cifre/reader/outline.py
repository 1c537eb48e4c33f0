"""The outline of the paper: where in the picture it is, and its corners if all four are in view."""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from cifre.reader.ink import Mask, box, odd, paper_under, shrink
from cifre.reader.recogniser import Grey

Corners = NDArray[np.float64]
"""(4, 2): x and y, clockwise from the top left."""

OUTLINE_SIDE = 240  # pixels: the size at which the outline is sought
WIDEST_STROKE = 1 / 6  # of the picture's shorter side: a lone digit in felt pen
DEEPEST_SHADOW = 0.3  # of the paper's brightness: anything darker is not paper
DESK = 0.8  # of the paper's brightness: what surrounds a whole sheet must be darker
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


def within(corners: Corners, shape: tuple[int, ...], margin: float) -> Mask:
    """The inside of the corners, grown by `margin` pixels of the size at which they were found."""
    inside = cv2.fillConvexPoly(np.zeros(shape, np.uint8), corners.round().astype(np.int32), 255)
    width = max(1, round(2 * abs(margin) * max(*shape, OUTLINE_SIDE) / OUTLINE_SIDE))
    return cv2.polylines(inside, [corners.round().astype(np.int32)], True, 255 * (margin > 0), width)


def find_corners(grey: Grey) -> Corners | None:
    """The corners of a sheet that lies wholly in view on something darker."""
    tiny = shrink(grey, OUTLINE_SIDE / max(grey.shape))
    ground = paper_under(tiny, OUTLINE_SIDE / 40)
    brightness = np.percentile(ground, 100 * (1 - SMALLEST_SHEET / 2))
    # The darkest level comes first: it takes in the part of the sheet that lies in shadow.
    for level in np.linspace(DEEPEST_SHADOW, DESK, 6) * brightness:
        if (corners := _quadrilateral((ground > level).view(np.uint8))) is not None:
            return (corners + 0.5) * max(grey.shape) / max(tiny.shape)
    return None


def _quadrilateral(bright: Mask) -> Corners | None:
    # Opening parts the sheet from the grain of a desk that is about as bright as the level.
    bright = cv2.morphologyEx(bright, cv2.MORPH_OPEN, box(5))
    contours, _ = cv2.findContours(bright, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    if not contours:
        return None
    outline = max(contours, key=cv2.contourArea)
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
