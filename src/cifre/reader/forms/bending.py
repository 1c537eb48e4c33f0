"""A smooth map from the reference to a photo, fitted to points and aware of where it is still unsure.

The map is a homography after a displacement. That is a sum of polynomials, for perspective, and of
broad and narrow bumps, for bent paper. Their weights have Gaussian priors, so fitting is linear regression.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.floating]

# In shares of the reference's longer side.
POLYNOMIAL_SWAY = (0.1, 0.3, 0.4, 0.3)  # of the terms of each degree
BUMPS = ((1 / 4, 0.006), (1 / 11, 0.002))  # their spacing, and how far each moves the paper
MESH_STEP = 8  # pixels between the points at which the map is worked out; the rest is interpolated
OUTLIER = 2.5  # standard deviations at which a point counts half
REWEIGHTINGS = 2


@dataclass(frozen=True)
class Basis:
    """The shapes that a displacement is made of, over a picture of this size."""

    width: int
    height: int
    has_perspective: bool = True

    def at(self, points: Array) -> Array:
        """(points, shapes), scaled so that every weight has a standard normal prior."""
        side = max(self.width, self.height)
        x, y = ((points - (self.width / 2, self.height / 2)) / side).T
        shapes = [
            sway * x ** (degree - k) * y**k
            for degree, sway in enumerate(POLYNOMIAL_SWAY * self.has_perspective)
            for k in range(degree + 1)
        ]
        for spacing, sway in BUMPS:
            across, down = (
                np.exp(-np.square(place / spacing - np.arange(count)[:, None] + (count - 1) / 2) / 1.5)
                for place, length in ((x, self.width), (y, self.height))
                for count in [round(length / side / spacing) + 1]
            )
            shapes += list(sway * (across[:, None] * down).reshape(-1, len(points)))
        return side * np.transpose(shapes)


def fit(shapes: Array, shifts: Array, precisions: Array, trust: Array) -> tuple[Array, Array, Array]:
    """For x and y, the weights and their covariance; and how far each point is now trusted, from 0 to 1.

    `shifts` and `precisions` are (points, 2). A point on a rule knows its shift across the rule only.
    """
    for _ in range(REWEIGHTINGS):
        weighed = shapes.T * (precisions.T * trust)[:, None]
        covariances = np.linalg.inv(weighed @ shapes + np.eye(shapes.shape[1]))
        weights = (covariances @ (weighed @ shifts.T[..., None]))[..., 0]
        misses = precisions * np.square(shifts - shapes @ weights.T)
        trust = 1 / (1 + misses.sum(axis=1) / OUTLIER**2) ** 2
    return weights, covariances, trust


def spread(shapes: Array, covariances: Array) -> Array:
    """(points, 2): the standard deviation of the displacement in x and in y."""
    return np.sqrt((shapes @ covariances * shapes).sum(axis=2).T)


def mesh(width: int, height: int) -> Array:
    """(rows, columns, 2): the middles of squares of `MESH_STEP` over a picture, with a ring to spare."""
    xs, ys = ((np.arange(-1, -(-side // MESH_STEP) + 1) + 0.5) * MESH_STEP for side in (width, height))
    return np.dstack(np.meshgrid(xs, ys))


@dataclass(frozen=True)
class Warp:
    """Places count from the corner of the first pixel, so that they scale with their picture."""

    places: NDArray[np.float32]
    """Where each point of the reference's `mesh` lies in the photo."""

    def locate(self, points: Array) -> Array:
        where = (points / MESH_STEP + 0.5).astype(np.float32)
        return cv2.remap(self.places, where[None], None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)[0]

    @property
    def scale(self) -> float:
        """Pixels of the photo to one of the reference."""
        down, across = np.array(np.gradient(self.places[::4, ::4], axis=(0, 1)))
        areas = across[..., 0] * down[..., 1] - across[..., 1] * down[..., 0]
        return float(np.sqrt(np.median(np.abs(areas)))) / (4 * MESH_STEP)

    def flatten(
        self,
        photo: np.ndarray,
        frame: tuple[int, ...],
        zoom: float = 1,
        reduction: float = 1,
        beyond: int | None = 0,
    ) -> np.ndarray:
        """The part `frame` of the form, enlarged by `zoom`, from the photo as shrunk by `reduction`.

        What lies outside the photo has the value `beyond`, or else that of the photo's edge.
        """
        left, top, right, bottom = frame
        step = 1 / (zoom * MESH_STEP)
        to_mesh = [[step, 0, left / MESH_STEP + step / 2 + 0.5], [0, step, top / MESH_STEP + step / 2 + 0.5]]
        size = round((right - left) * zoom), round((bottom - top) * zoom)
        places = cv2.warpAffine(
            self.places * reduction - 0.5,
            np.array(to_mesh),
            size,
            None,
            cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR,
        )
        border = cv2.BORDER_REPLICATE if beyond is None else cv2.BORDER_CONSTANT
        return cv2.remap(photo, places, None, cv2.INTER_LINEAR, borderMode=border, borderValue=beyond or 0)
