"""The outline of the paper: its corners if all four are in view, and else as much as is surely not desk."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from cifre.reader.ink.light import (
    FAINTEST,
    Darkness,
    Mask,
    box,
    darkness_of,
    ground_to_the_edge,
    odd,
    paper_under,
    shrink,
)
from cifre.reader.ink.marks import Ink, Mark, typical
from cifre.reader.recognition.recogniser import Grey

Corners = NDArray[np.float64]
"""(4, 2): x and y, clockwise from the top left."""

OUTLINE_SIDE = 240  # pixels: the size at which the outline is sought
WIDEST_STROKE = 1 / 6  # of the picture's shorter side: a lone digit in felt pen
DEEPEST_SHADOW = 0.3  # of the paper's brightness: anything darker is not paper
DESK = 0.8  # of the paper's brightness: what surrounds a whole sheet must be darker
SURELY_PAPER = 0.7  # of the paper's brightness: darker ground is paper only if it is written on
ROUGHNESS_REACH = 1 / 50  # of the picture's longer side: wider changes of light are not grain
ROUGHER = 3.0  # times the paper's grain: no shadow brings out more
CLEAN = 0.14  # of a mark's darkness: the ground round writing is less rough, and a desk more
PALEST_PEN, BOLDEST_PEN = 0.35, 2.5  # of the usual darkness and width: other marks are not writing
WINDING = 1.15  # times its box's diagonal: a digit's path is longer, and a streak in wood is not
ELBOW_ROOM = 2.0  # digit heights of paper that are kept round writing in the shade
WHOLE = 0.95  # of the picture: with more paper than this, there is no desk
SMALLEST_SHEET = 0.12  # of the picture's area
QUADRILATERAL = 0.93  # a sheet fills this much of its four corners; a pool of light does not
SQUARE_CORNER = math.radians(24)  # a corner further from a right angle was cut by a shadow


@dataclass(frozen=True)
class Paper:
    perhaps: Mask
    surely: Mask | None = None
    """Where that is less: the part that is bright or has clean writing."""
    corners: Corners | None = None


def lit_part(grey: Grey) -> Mask:
    """All that is bright enough to be paper, in light or in shadow."""
    tiny = shrink(grey, OUTLINE_SIDE / max(grey.shape))
    ground = ground_to_the_edge(tiny, odd(WIDEST_STROKE * min(tiny.shape)))
    lit = cv2.erode((ground >= DEEPEST_SHADOW * np.percentile(ground, 90)).astype(np.uint8) * 255, box(3))
    return cv2.resize(lit, grey.shape[::-1], interpolation=cv2.INTER_NEAREST)


def find_paper(grey: Grey, ink: Ink, marks: Sequence[Mark]) -> Paper:
    """Narrow down the paper of `ink`, but leave none of the writing among `marks` outside."""
    tiny = shrink(grey, OUTLINE_SIDE / max(grey.shape))
    zoom = max(grey.shape) / max(tiny.shape)
    ground = paper_under(tiny, OUTLINE_SIDE / 40)
    brightness = np.percentile(ground, 100 * (1 - SMALLEST_SHEET / 2))
    # The darkest level comes first: it takes in the part of the sheet that lies in shadow.
    shapes = (_quadrilateral(ground > level) for level in np.linspace(DEEPEST_SHADOW, DESK, 6) * brightness)
    corners = next((shape for shape in shapes if shape is not None), None)
    bright = corners if corners is not None else _largest(ground > SURELY_PAPER * brightness)
    if bright is None or not 0 < cv2.contourArea(bright.astype(np.float32)) < WHOLE * tiny.size:
        return Paper(ink.paper)
    # Where the paper runs out of the picture, its outline is pushed past the border.
    bright = bright.reshape(-1, 2)
    bright = (bright + 0.5 - 2 * (bright == 0) + 2 * (bright == np.subtract(tiny.shape[::-1], 1))) * zoom

    # The bright shape may be only one slip of several, a label, or the lit half of a sheet.
    surely = _within(bright, grey.shape, zoom)
    roughness = darkness_of(grey, max(grey.shape) * ROUGHNESS_REACH)
    strays = _strays(ink, marks, surely, roughness)
    if corners is not None and not strays:
        return Paper(_within(bright, grey.shape, -zoom), corners=bright)
    perhaps = _within(cv2.convexHull(bright.astype(np.float32)), grey.shape, -zoom) | _shade(
        roughness, surely
    )
    for mark in strays:
        window = mark.box.grown(round(min(ELBOW_ROOM * mark.box.height, len(grey) / 6)), grey.shape).window
        perhaps[window] = surely[window] = 255
    return Paper(ink.paper & perhaps, surely)


def _shade(roughness: Darkness, paper: Mask) -> Mask:
    """The broad parts outside the paper that are about as smooth as it is, with a seam to join them to it."""
    step, reach = max(1, max(paper.shape) // OUTLINE_SIDE), OUTLINE_SIDE // 16
    usual = cv2.medianBlur(np.ascontiguousarray(roughness[::step, ::step]), reach)
    is_paper = cv2.dilate(paper, box(step))[::step, ::step] > 0
    smooth = (usual <= ROUGHER * np.median(usual[is_paper]) + FAINTEST).astype(np.uint8) * 255
    shade = cv2.dilate(cv2.erode(smooth * ~is_paper, box(reach)), box(3 * reach)) & smooth
    shade = cv2.morphologyEx(shade, cv2.MORPH_CLOSE, box(3 * reach))  # bold writing is rough too
    return cv2.resize(shade, paper.shape[::-1], interpolation=cv2.INTER_NEAREST)


def _strays(ink: Ink, marks: Sequence[Mark], paper: Mask, roughness: Darkness) -> list[Mark]:
    """The marks outside the paper that stand on clean ground and are as dark and thin as writing."""
    covered = ink.share_under(paper)
    is_bare = cv2.dilate(ink.mask, box(3)) | paper == 0

    def is_penned(mark: Mark) -> bool:
        window = mark.box.grown(max(4, round(3 * mark.stroke)), paper.shape).window
        ground = roughness[window][is_bare[window]]
        is_winding = mark.is_legible and mark.length > WINDING * math.hypot(mark.box.width, mark.box.height)
        return bool(is_winding and ground.size and ground.mean() < CLEAN * mark.core)

    if not (strays := [mark for mark in marks if covered[mark.label] < 0.5 and is_penned(mark)]):
        return []
    writing = strays + [mark for mark in marks if covered[mark.label] >= 0.5]
    core, pen = typical(writing, lambda mark: mark.core), typical(writing, lambda mark: mark.stroke)
    return [mark for mark in strays if mark.core > PALEST_PEN * core and mark.stroke < BOLDEST_PEN * pen]


def _within(outline: NDArray[np.float64], shape: tuple[int, ...], margin: float) -> Mask:
    """The inside of an outline, grown by `margin` pixels."""
    inside = cv2.fillPoly(np.zeros(shape, np.uint8), [outline.round().astype(np.int32)], 255)
    return (cv2.dilate if margin > 0 else cv2.erode)(inside, box(odd(2 * abs(margin))))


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
