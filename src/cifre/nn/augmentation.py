"""More pictures from the same data: distorted afresh in every step, or expanded once before training."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np
from numpy.typing import ArrayLike

from cifre.engine.arguments import before_block, per_sample, private
from cifre.engine.host import LANES
from cifre.engine.kernels import samples
from cifre.engine.memory import Array, Tensor, padded, zeros
from cifre.errors import DataError
from cifre.nn.passes import Pass
from cifre.nn.settings import real

ONE_PIXEL = (0, 1), (0, -1), (1, 0), (-1, 0)
ELASTIC_CELLS = 4


@dataclass(kw_only=True)
class Augment:
    """Each training picture gets its own random changes, up to these. What comes in from outside is zero."""

    shift: float = 0
    """Pixels."""
    rotation: float = 0
    """Degrees."""
    scale: float = 0
    """A fraction of the size, drawn apart for height and width."""
    shear: float = 0
    """Pixels sideways for each pixel down."""
    elastic: float = 0
    """Pixels by which each point of a coarse grid moves."""

    def __post_init__(self) -> None:
        for field in fields(self):
            setattr(self, field.name, real(field.name, getattr(self, field.name), below=1000))

    def emit(self, p: Pass, x: Tensor) -> Tensor:
        assert p.learning
        y, sizes = x.like(), (before_block(1), per_sample(1), *x.shape, x.stride)
        limits = self.shift, math.radians(self.rotation), self.scale, self.shear, self.elastic, ELASTIC_CELLS
        rooms = (x.height + 3) * (x.width + 3), 2 * (x.pixels + LANES)
        work = tuple(private(zeros(p.program.threads, padded(room))) for room in rooms)
        chance = p.learning.seed(), p.learning.clock
        p.program.each(samples.distort, sizes, limits, chance, x, y, work, cycles=10 * x.stride)
        return y


def expand(
    x: ArrayLike, y: ArrayLike, shifts: Sequence[tuple[int, int]] = ONE_PIXEL, rotations: Sequence[float] = ()
) -> tuple[Array, Array]:
    """The pictures, then a copy of them for each (down, right) shift and each rotation in degrees."""
    import cv2

    pictures = np.asarray(x)
    if pictures.ndim not in (3, 4):
        raise DataError(
            f"only pictures can be shifted and rotated, not samples of shape {pictures.shape[1:]}"
        )
    pictures = pictures if pictures.dtype == np.uint8 else pictures.astype(np.float32)
    height, width = pictures.shape[1:3]
    maps = [np.array([[1, 0, right], [0, 1, down]], float) for down, right in shifts]
    maps += [cv2.getRotationMatrix2D(((width - 1) / 2, (height - 1) / 2), angle, 1) for angle in rotations]
    result = np.concatenate([pictures] * (1 + len(maps)))
    for copies, matrix in zip(np.split(result, 1 + len(maps))[1:], maps, strict=True):
        for picture in copies:
            picture[...] = cv2.warpAffine(picture, matrix, (width, height)).reshape(picture.shape)
    return result, np.concatenate([np.asarray(y)] * (1 + len(maps)))
