"""Straightening: find the sheet, undo its perspective and skew, and measure the writing on it."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from cifre.reader.ink import bearings, outline
from cifre.reader.ink.bearings import Matrix
from cifre.reader.ink.light import Darkness, Mask, box, even_out, odd, shrink, strokes
from cifre.reader.ink.marks import SHORTEST_DIGIT, Box, Ink, Mark, typical, weighted_quantile
from cifre.reader.recognition.recogniser import Grey

SURVEY_SIDE = 900  # pixels: the size at which the page is first looked over
TALLEST_DIGIT = 64  # pixels: taller writing is shrunk, though not below the size of the survey
LOWEST_DIGIT = 20  # pixels: lower writing is enlarged, so that strokes and rules can be told apart
MOST_ZOOM = 2.0
MOST_PIXELS = 3_500_000  # of a sheet that is enlarged
RULE_SPAN = 0.3  # of the picture's longer side: a thin mark that reaches further is ruling
RULE_THINNESS = 40  # stroke widths that such a mark is long at least
MESH = 5.0  # or its lines together are this many times as long as it is wide
BOLDER_THAN_RULING = 1.6  # ink this many times darker than the ruling is writing
BOLD = 0.4  # of the darkest writing: fainter marks are left out when the writing is measured
WIDEST_PEN = 0.45  # digit heights: a bolder mark is a logo or a bar


@dataclass(frozen=True)
class Sheet:
    """The paper seen from straight above, with its lines level."""

    grey: Grey
    paper: Mask
    """All that may be paper."""
    surely_paper: Mask | None
    """Where the sheet's edges are not known: the part of it that is bright or has clean writing."""
    digit_height: float
    pen_width: float
    """Of the boldest writing."""
    to_picture: Matrix

    @property
    def is_as_given(self) -> bool:
        """Whether it is the right way up in the picture."""
        return bool(self.to_picture[0, 0] / self.to_picture[2, 2] > abs(self.to_picture[1, 0]))

    def may_be_desk(self, area: Box) -> bool:
        x, y = np.clip(area.middle, 0, np.subtract(self.grey.shape[::-1], 1)).astype(int)
        return self.surely_paper is not None and not self.surely_paper[y, x]

    def locate(self, area: Box) -> NDArray[np.float64]:
        """The four corners (x, y) of `area` in the picture that the sheet was found in."""
        return _move(area.corners, self.to_picture)


def find_sheet(grey: Grey, quarter_turns: int = 0) -> Sheet:
    """Straighten a picture of dark writing, and turn it anticlockwise by `quarter_turns`."""
    small = shrink(grey, SURVEY_SIDE / max(grey.shape))
    darkness, floor = even_out(small, outline.WIDEST_STROKE * min(small.shape))
    darkness, paper = _unshaded(darkness), outline.Paper(outline.lit_part(small))
    mask = strokes(darkness, floor, max(small.shape) / 100) & paper.perhaps

    def survey(view: Matrix, region: outline.Corners) -> Ink:
        fitted, layers = _fitted(view, region), (darkness, floor, mask, paper.perhaps)
        return Ink(*(_warp(layer, *fitted, cv2.INTER_NEAREST) for layer in layers))

    view, region = np.eye(3), _frame(small.shape)
    ink = survey(view, region)
    paper = outline.find_paper(small, ink, _writing(ink) + _sprawling(ink))
    if paper.corners is not None:
        view, region = _from_above(paper.corners), paper.corners
    if paper.perhaps is not ink.paper:
        mask &= paper.perhaps if paper.surely is None else paper.surely
        ink = survey(view, region)
    levelling = _levelling(ink)
    turning = bearings.rotation(-quarter_turns * math.pi / 2) @ levelling
    view = turning @ _fitted(view, region)[0]
    digit_height, pen_width = _measure(ink if np.allclose(turning, np.eye(3)) else survey(view, region))

    size = _fitted(view, region)[1]
    reduction = max(grey.shape) / max(small.shape)
    # Large writing is read as well, and sooner, at a smaller size.
    zoom = min(max(TALLEST_DIGIT / digit_height, 1), reduction)
    work = shrink(grey, zoom / reduction)
    wanted = min(LOWEST_DIGIT / digit_height, MOST_ZOOM * reduction, math.sqrt(MOST_PIXELS / math.prod(size)))
    zoom = max(zoom, wanted)
    view, size = _fitted(_zoom(zoom) @ view, region)
    from_work = view @ _zoom(max(small.shape) / max(work.shape))
    return Sheet(
        _warp(work, from_work, size, cv2.INTER_LINEAR, cv2.BORDER_REPLICATE),
        _warp(paper.perhaps, view, size, cv2.INTER_NEAREST),
        None if paper.surely is None else _warp(paper.surely, view, size, cv2.INTER_NEAREST),
        digit_height * zoom,
        pen_width * zoom,
        _zoom(reduction) @ np.linalg.inv(view),
    )


def _unshaded(darkness: Darkness) -> Darkness:
    """Without shaded cells and narrow shadows, which are as wide as a large digit's stroke but paler."""
    length, width = odd(max(darkness.shape) / 20), odd(max(darkness.shape) / 80, least=5)
    shading = cv2.max(
        *(
            cv2.morphologyEx(darkness, cv2.MORPH_OPEN, box(*size))
            for size in ((width, length), (length, width))
        )
    )
    darkest = cv2.dilate(darkness, box(odd(max(darkness.shape) / 4)))
    return cv2.subtract(darkness, shading & cv2.compare(shading, darkest // 2, cv2.CMP_LT))


def _from_above(corners: outline.Corners) -> Matrix:
    top, right, bottom, left = np.hypot(*(np.roll(corners, -1, axis=0) - corners).T)
    flat = _frame(((left + right) / 2, (top + bottom) / 2))
    return cv2.getPerspectiveTransform(corners.astype(np.float32), flat.astype(np.float32))


def _levelling(ink: Ink) -> Matrix:
    ruling = _sprawling(ink)
    view = bearings.by_rules(ink.darkness, ink.mask_of(ruling, ink.frame)) if ruling else None
    return bearings.by_writing(ink, _writing(ink)) if view is None else view


def _sprawling(ink: Ink) -> list[Mark]:
    """The marks that are too long and thin for writing: rules, with whatever touches them."""
    span = RULE_SPAN * ink.frame.size

    def is_ruling(mark: Mark) -> bool:
        signs = (mark.box.size > RULE_THINNESS * mark.stroke) + (mark.length > MESH * mark.box.size)
        return mark.box.size * signs > span  # with both signs, half the span will do

    return list(filter(is_ruling, ink.marks))


def _writing(ink: Ink) -> list[Mark]:
    """The marks that are surely writing, or else all of them."""
    marks = [mark for mark in ink.marks if not mark.is_blot and mark.box.height >= SHORTEST_DIGIT / 2]
    marks = [mark for mark in marks if not ink.is_at_edge(mark)] or marks
    shapes = ink.enclosures(marks)
    marks = [mark for mark in marks if mark not in shapes]
    if not marks:
        return ink.marks
    boldest = typical(marks, lambda mark: mark.core, 0.9)
    return [mark for mark in marks if mark.core > BOLD * boldest]


def _measure(ink: Ink) -> tuple[float, float]:
    """The height of the digits and the width of the boldest pen."""
    marks = _writing(_unruled(ink))
    if not marks:
        return ink.frame.size / 30, 1.0
    # Larger writing counts for more, but no single clip or logo outweighs a page of digits.
    weights = [mark.weight / math.sqrt(mark.length) for mark in marks]
    height = max(weighted_quantile([mark.box.height for mark in marks], weights, 0.6), SHORTEST_DIGIT)
    return height, min(typical(marks, lambda mark: mark.stroke, 0.9), WIDEST_PEN * height)


def _unruled(ink: Ink) -> Ink:
    """Without the obvious rules, but with the writing that touches them."""
    if not (ruling := _sprawling(ink)):
        return ink
    darkness, ruled = ink.darkness, ink.mask_of(ruling, ink.frame)
    run, widened = odd(ink.frame.size / 12), cv2.dilate(darkness & ruled, box(3))
    runs = cv2.max(*(cv2.morphologyEx(widened, cv2.MORPH_OPEN, line) for line in (box(1, run), box(run, 1))))
    # A long run that is much darker than the ruling as a whole is the stroke of a large digit.
    ceiling = BOLDER_THAN_RULING * np.percentile(darkness[ruled > 0], 75)
    ruled &= cv2.compare(darkness, cv2.convertScaleAbs(runs, alpha=BOLDER_THAN_RULING), cv2.CMP_LE)
    ruled[darkness > ceiling] = 0
    return Ink(darkness, ink.floor, ink.mask & ~ruled, ink.paper)


def _frame(shape: tuple[float, ...]) -> NDArray[np.float64]:
    height, width = shape
    return np.array([[0, 0], [width, 0], [width, height], [0, height]], np.float64)


def _zoom(factor: float) -> Matrix:
    return np.diag([factor, factor, 1.0])


def _move(points: np.ndarray, view: Matrix) -> NDArray[np.float64]:
    return cv2.perspectiveTransform(points.astype(np.float64)[None], view)[0]


def _fitted(view: Matrix, region: NDArray[np.float64]) -> tuple[Matrix, tuple[int, int]]:
    """`view` shifted so that `region` lands at the origin, and the width and height that it takes up."""
    moved = _move(region, view)
    (left, top), (width, height) = moved.min(axis=0), np.ptp(moved, axis=0)
    return np.array([[1, 0, -left], [0, 1, -top], [0, 0, 1]]) @ view, (
        max(round(width), 1),
        max(round(height), 1),
    )


def _warp(
    picture: Grey, view: Matrix, size: tuple[int, int], flags: int, border: int = cv2.BORDER_CONSTANT
) -> Grey:
    if np.allclose(view, np.eye(3)) and size == picture.shape[::-1]:
        return picture
    # The view moves the corners of pixels, OpenCV their middles.
    half = np.array([[0, 0, 0.5], [0, 0, 0.5], [0, 0, 0]])
    view = (np.eye(3) - half) @ view @ (np.eye(3) + half)
    return cv2.warpPerspective(picture, view, size, flags=flags, borderMode=border)
