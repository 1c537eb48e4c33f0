"""Bearings: the direction of a page's rules, or else of its lines of writing."""

import math
from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from cifre.reader.ink.light import Darkness, Mask, box
from cifre.reader.ink.marks import Box, Ink, Mark, typical

Matrix = NDArray[np.float64]

BLOCK = 8  # pixels: the side of the squares in which a rule's direction is taken
STRAIGHT = 0.8  # how well a square's edges agree in direction if it holds a bare rule
FEWEST_BLOCKS = 20  # fewer give no direction
RULE_CLARITY = 0.6  # how well all the squares agree on two perpendicular directions if they are ruling
TOLERANCES = np.radians([16, 8, 4])  # round by round, a stroke further off the fitted rules is not one
STIFFNESS = 0.002  # holds the rules parallel where there are too few to show that they converge
STEEPEST_VIEW = 0.45  # the most by which perspective changes the scale from the middle to a corner
NEIGHBOUR = 2.0  # digit heights between the middles of two digits that show the direction of a line
AGREEMENT = math.radians(12)  # neighbours further off than this do not lie along the same direction
LINE_BAND = 0.25  # digit widths: the bands in which ink is counted to see how well it lines up
NO_WORSE = 0.95  # of how well it lines up as given
FEWEST_NEIGHBOURS = 4
MOST_MARKS = 300  # a sample of so many shows the direction
LEAST_SKEW = math.radians(1.5)  # less is not worth the blur of turning the picture


def rotation(angle: float) -> Matrix:
    cos, sin = math.cos(angle), math.sin(angle)
    return np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])


def by_rules(darkness: Darkness, ruling: Mask) -> Matrix | None:
    """The view in which the rules are level and upright, or None if they have no common direction."""
    places, doubled = _directions(darkness, ruling)
    if len(places) < FEWEST_BLOCKS or abs(agreement := np.square(doubled).mean()) < RULE_CLARITY:
        return None
    skew, middle, size = float(np.angle(agreement)) / 4, places.mean(), max(darkness.shape)
    places = (places - middle) * np.exp(-1j * skew) / size
    doubled = doubled * np.exp(-2j * skew)
    is_level = doubled.real > 0
    level = _fan(places.imag[is_level], np.angle(doubled[is_level]) / 2)
    upright = _fan(places.real[~is_level], -np.angle(-doubled[~is_level]) / 2)
    if not (known := level or upright):
        return None
    slope, spread = level or (-known[0], 0)
    lean, splay = upright or (-known[0], 0)
    if max(abs(skew + slope) + abs(spread) / 3, abs(skew - lean) + abs(splay) / 3) < LEAST_SKEW:
        return np.eye(3)
    # Rules that fan out meet at a vanishing point, which this sends to infinity.
    corners = np.array([0, 1j]) * darkness.shape[0] + np.array([[0], [darkness.shape[1]]])
    corners = (corners - middle) * np.exp(-1j * skew) / size
    steepness = np.abs(spread * corners.real + splay * corners.imag).max()
    depth = np.array([spread, splay]) / size / max(1, steepness / STEEPEST_VIEW)
    centring = np.array([[1, 0, -middle.real], [0, 1, -middle.imag], [0, 0, 1]])
    return np.array([[1, -lean, 0], [-slope, 1, 0], [*depth, 1]]) @ rotation(-skew) @ centring


def by_writing(ink: Ink, marks: Sequence[Mark]) -> Matrix:
    """The view in which lines of writing are level or upright, whichever is nearer."""
    angle = _angle_of_writing(marks)
    if abs(angle) < LEAST_SKEW:
        return np.eye(3)
    # A few lone digits may line up by chance, so the rest of the ink must not be scattered by the turn.
    points = cv2.findNonZero(ink.mask_of(marks, ink.frame)).reshape(-1, 2) @ [1, 1j]
    points /= typical(marks, lambda mark: min(mark.box.width, mark.box.height)) * LINE_BAND
    return rotation(-angle if _crowding(points * np.exp(-1j * angle)) > NO_WORSE * _crowding(points) else 0)


def nearest_neighbours(boxes: Sequence[Box], reach: float) -> NDArray[np.complex128]:
    """The step, as x + iy, from each box to the nearest other one, where that is within reach."""
    middles = np.array([complex(*box.middle) for box in boxes])
    steps = middles - middles[:: len(middles) // MOST_MARKS + 1, None]
    distances = np.where(steps == 0, np.inf, np.abs(steps))
    return steps[np.arange(len(steps)), distances.argmin(axis=1)][distances.min(axis=1) < reach]


def _directions(darkness: Darkness, ruling: Mask) -> tuple[NDArray[np.complex128], NDArray[np.complex128]]:
    """Where the ruling is straight, and its direction there with the angle doubled: a line has no front."""
    smooth = cv2.GaussianBlur(darkness & cv2.dilate(ruling, box(3)), (5, 5), 0)
    smooth = np.pad(smooth, [(0, -side % BLOCK) for side in smooth.shape], mode="edge")
    dx, dy = cv2.Scharr(smooth, cv2.CV_32F, 1, 0), cv2.Scharr(smooth, cv2.CV_32F, 0, 1)
    xx, xy, yy = (
        cv2.resize(product, None, fx=1 / BLOCK, fy=1 / BLOCK, interpolation=cv2.INTER_AREA)
        for product in (dx * dx, dx * dy, dy * dy)
    )
    doubled = (yy - xx - 2j * xy) / (xx + yy + 1)
    y, x = np.nonzero(np.abs(doubled) > STRAIGHT)
    return (x + 1j * y) * BLOCK, np.exp(1j * np.angle(doubled[y, x]))


def _fan(offsets: NDArray[np.float64], angles: NDArray[np.float64]) -> tuple[float, float] | None:
    """The slope of the middle rule of a family, and how the slope grows with the offset."""
    terms, fit = np.column_stack([np.ones_like(offsets), offsets]), np.zeros(2)
    for tolerance in TOLERANCES:
        near = np.abs(angles - terms @ fit) < tolerance
        if near.sum() < FEWEST_BLOCKS:
            return None
        normal = terms[near].T @ terms[near] + np.diag([0, STIFFNESS * near.sum()])
        fit = np.linalg.solve(normal, terms[near].T @ angles[near])
    return float(fit[0]), float(fit[1])


def _angle_of_writing(marks: Sequence[Mark]) -> float:
    """Digits stand closest to their neighbours in the line. Scattered ones show no direction."""
    if not marks:
        return 0.0
    size = typical(marks, lambda mark: mark.box.size)
    digits = [mark for mark in marks if mark.is_legible and size / 2 < mark.box.size < size * 2][:MOST_MARKS]
    if len(digits) < FEWEST_NEIGHBOURS:
        return 0.0
    nearest = nearest_neighbours([mark.box for mark in digits], NEIGHBOUR * size)
    if len(nearest) < FEWEST_NEIGHBOURS:
        return 0.0
    # Four times the angle makes left, right, up and down one direction.
    rough = np.angle(np.exp(4j * np.angle(nearest)).sum()) / 4
    agreeing = np.abs(np.angle(np.exp(4j * (np.angle(nearest) - rough)))) / 4 < AGREEMENT
    if agreeing.sum() < max(FEWEST_NEIGHBOURS, len(nearest) / 2):
        return 0.0
    # Neighbours give the direction roughly; the angle at which whole lines are thinnest gives it exactly.
    along = nearest[agreeing] * np.exp(-1j * rough)
    axis = 1j if np.abs(along.imag).sum() > np.abs(along.real).sum() else 1
    angles = rough + np.linspace(-AGREEMENT, AGREEMENT, 49) / 2
    middles = np.array([complex(*mark.box.middle) for mark in digits])
    steps = middles[:, None] - middles
    pairs = steps[np.abs((steps * np.exp(-1j * rough) / axis).imag) < np.abs(steps) * AGREEMENT]
    pairs = pairs[:: len(pairs) // 2000 + 1]
    offsets = (np.outer(np.exp(-1j * angles) / axis, pairs)).imag / size
    return float(angles[np.exp(-np.square(4 * offsets)).sum(axis=1).argmax()])


def _crowding(points: NDArray[np.complex128]) -> float:
    """How many pairs of points share a level or an upright band of width 1."""
    counts = (np.bincount((side - side.min()).astype(int)) for side in (points.real, points.imag))
    return float(sum(np.square(count).sum() for count in counts))
