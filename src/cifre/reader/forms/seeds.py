"""First guesses at where a form lies in a photo, each from a few points that seem to match."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from cifre.reader.forms.printing import Print, resized
from cifre.reader.forms.reference import Reference
from cifre.reader.ink.light import Darkness, Mask, box
from cifre.reader.recognition.recogniser import Grey

Points = NDArray[np.float64]
"""(count, 2): x and y."""

PHOTO_MARGIN = 1.2  # a photo is searched at so many times the reference's size, as the form seldom fills it
DISTINCT = 0.8  # of the second best match's distance: a worse best match could be any row's
AGREEMENT = 0.012  # of the photo's side: matches further from a flat placing do not support it
FEWEST_MATCHES = 6
GUESSES = 2  # for each kind of feature
SIZES = (0.2, 4.0)  # how small and how large the form may be in the photo, against the reference


@dataclass(frozen=True)
class Seed:
    view: NDArray[np.float64]
    """A rough homography from the reference to the photo."""
    here: Points
    """In the reference."""
    there: Points
    """The same points in the photo."""


class _Features:
    def __init__(self, make: Callable[[], Any], norm: int, ink: Darkness, within: Mask) -> None:
        self.make, self.norm = make, norm
        self.known = cache(lambda: self.find(ink, within))  # most stacks never need the slow kind

    def find(self, ink: Darkness, within: Mask | None = None) -> tuple[Points, np.ndarray | None]:
        """Detectors keep state, so each call makes its own."""
        keys, marks = self.make().detectAndCompute(
            cv2.convertScaleAbs(np.sqrt(ink, dtype="f4"), alpha=20), within
        )
        return np.reshape([key.pt for key in keys], (-1, 2)), marks

    def matches(self, ink: Darkness) -> tuple[Points, Points]:
        (known_points, known_marks), (points, marks) = self.known(), self.find(ink)
        pairs = []
        if min(len(points), len(known_points)) >= FEWEST_MATCHES:
            nearest = cv2.BFMatcher(self.norm).knnMatch(known_marks, marks, 2)
            pairs = [(a.queryIdx, a.trainIdx) for a, b in nearest if a.distance < DISTINCT * b.distance]
        here, there = np.array(pairs, int).reshape(-1, 2).T
        once = np.unique(points[there].round(), axis=0, return_index=True)[1]
        return known_points[here[once]], points[there[once]]


class Seeder:
    """Quick features come first, then slow ones, and last the corners of the largest frame."""

    def __init__(self, reference: Reference) -> None:
        lettered = np.zeros_like(reference.fixed)
        for word in reference.words.boxes:
            lettered[word.grown(3, lettered.shape).window] = 255
        ink = reference.seen.darkness
        self._side = max(ink.shape)
        self._kinds = [
            _Features(
                lambda: cv2.ORB_create(3000, nlevels=6, edgeThreshold=16), cv2.NORM_HAMMING, ink, lettered
            ),
            _Features(lambda: cv2.SIFT_create(4000), cv2.NORM_L2, ink, lettered),
        ]
        self._frame = _frame(ink)

    def seeds(self, grey: Grey) -> Iterator[Seed]:
        scale = PHOTO_MARGIN * self._side / max(grey.shape)
        ink = Print.of(resized(grey, scale)).darkness
        for kind in self._kinds:
            here, there = kind.matches(ink)
            for _ in range(GUESSES):
                if len(here) < FEWEST_MATCHES:
                    break
                flat, agree = cv2.estimateAffinePartial2D(
                    here, there, ransacReprojThreshold=AGREEMENT * max(ink.shape), maxIters=20_000
                )
                if flat is None or agree.sum() < FEWEST_MATCHES:
                    break
                agree = _widened(here, there, agree.ravel() > 0, AGREEMENT * max(ink.shape) / 3)
                if SIZES[0] < np.hypot(*flat[0, :2]) < SIZES[1]:
                    yield Seed(np.vstack([flat / scale, (0, 0, 1)]), here[agree], there[agree] / scale)
                here, there = here[~agree], there[~agree]
        if self._frame is not None and (frame := _frame(ink)) is not None:
            for turns in range(4):
                there = np.roll(frame, turns, axis=0) / scale
                view = cv2.getPerspectiveTransform(self._frame.astype("f4"), there.astype("f4"))
                yield Seed(view, self._frame, there)


def _widened(here: Points, there: Points, agree: NDArray[np.bool_], slack: float) -> NDArray[np.bool_]:
    """In a steep photo only neighbours agree on a flat placing. A homography adds the matches further off."""
    view, inliers = cv2.findHomography(here, there, cv2.USAC_FAST, slack)
    if view is None:
        return agree
    wider = inliers.ravel() > 0
    return wider if wider[agree].mean() > 0.5 and wider.sum() >= agree.sum() + FEWEST_MATCHES else agree


def _frame(ink: Darkness) -> Points | None:
    """The four corners of the mark with the most holes, which is a grid's."""
    mask = cv2.morphologyEx(cv2.compare(ink, 3, cv2.CMP_GT), cv2.MORPH_CLOSE, box(3))
    contours, tree = cv2.findContours(mask, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    if not contours:
        return None
    parents = tree[0, :, 3]
    holes = [index for index in np.flatnonzero(parents >= 0) if cv2.contourArea(contours[index]) > 100]
    if not holes:
        return None
    grid = np.bincount(parents[holes]).argmax()
    hull = cv2.convexHull(np.vstack([contours[index] for index in holes if parents[index] == grid]))
    corners = cv2.approxPolyN(hull, 4).reshape(-1, 2).astype(np.float64) if len(hull) >= 4 else None
    return corners if corners is not None and len(corners) == 4 else None
