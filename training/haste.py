"""What haste does to a digit. Most recorded digits were written one at a time, with care."""

from random import Random

import cv2
import numpy as np

from training.glyphs import POINT_SPACING, Glyph, distances_along, evenly_spaced

IMPULSE = 0.55
"""Digit heights that the pen travels on one impulse of the hand."""
REACH_ERROR, AIM_ERROR = 0.2, 0.12
"""How far an impulse is off in length, as a share, and in direction, in radians."""
CORRECTED = 0.6
"""The share of its drift that the eye makes good, so that loops still nearly close."""
ROUNDING = 0.11
"""Digit heights of path over which the hastiest hand cuts a corner."""
DRAGGED = 0.3
"""How often the pen stays down between two strokes."""


def hurried(glyph: Glyph, haste: float, random: Random) -> Glyph:
    """The strokes as one movement, with its impulses astray, its corners cut and its lifts ill timed."""
    first, last = glyph.strokes[0][:1], glyph.strokes[-1][-1:]
    approach, departure = first + _flight(random, -1), last + _flight(random, 1)
    strokes = [approach, *glyph.strokes, departure]
    path = np.concatenate(strokes)
    travelled = distances_along(path)
    ends = np.cumsum([len(stroke) for stroke in strokes])
    path = _astray(evenly_spaced(path), haste, random)
    path = cv2.GaussianBlur(
        path, (1, 11), ROUNDING / POINT_SPACING * haste + 0.1, borderType=cv2.BORDER_REPLICATE
    )

    places = travelled * (len(path) - 1) / travelled[-1]
    runs: list[list[int]] = []
    for start, end in zip(places[ends[:-2]], places[ends[1:-1] - 1], strict=True):
        start, end = round(start - _hook(haste, random)), round(end + _hook(haste, random))
        if runs and random.random() < DRAGGED * haste:
            runs[-1][1] = end
        else:
            runs.append([max(start, 0), end])
    strokes = [path[start : max(end, start + 1) + 1] for start, end in runs]

    before, after = np.concatenate(glyph.strokes), np.concatenate(strokes)
    scale = np.ptp(before[:, 1]) / max(np.ptp(after[:, 1]), 0.3)
    corner = np.array([0, before[:, 1].min()], np.float32) - scale * after.min(axis=0)
    return Glyph(float(scale * np.ptp(after[:, 0])), tuple(scale * stroke + corner for stroke in strokes))


def _flight(random: Random, side: int) -> np.ndarray:
    """Where the lifted pen is, a moment before or after a digit: mostly towards its neighbour."""
    angle = random.gauss(-0.5, 0.8)
    return 0.4 * side * np.array([np.cos(angle), np.sin(angle)], np.float32)


def _hook(haste: float, random: Random) -> float:
    """Points of the pen's flight that leave ink."""
    return random.uniform(0, 3.5 * haste) * (random.random() < 0.4)


def _astray(path: np.ndarray, haste: float, random: Random) -> np.ndarray:
    steps = np.diff(path @ np.array([1, 1j]), prepend=complex(*path[0]))
    impulses = np.arange(len(path)) * POINT_SPACING / IMPULSE + random.random()
    errors = [
        complex(random.gauss(0, REACH_ERROR), random.gauss(0, AIM_ERROR))
        for _ in range(int(impulses[-1]) + 2)
    ]
    drift = (steps * np.expm1(haste * np.interp(impulses, range(len(errors)), errors))).cumsum()
    drift -= CORRECTED * drift[-1] * np.arange(len(path)) / len(path)
    return path + np.column_stack([drift.real, drift.imag]).astype(np.float32)
