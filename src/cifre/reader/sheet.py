"""Straightening: find the sheet, undo its perspective and skew, and measure the writing on it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from cifre.reader.ink import Darkness, Mask, box, even_out, odd, paper_under, shrink, strokes
from cifre.reader.marks import SHORTEST_DIGIT, Box, Ink, Mark, typical
from cifre.reader.recogniser import Grey

Matrix = NDArray[np.float64]

SURVEY_SIDE = 900  # pixels: the size at which the page is first looked over
TALLEST_DIGIT = 80  # pixels: taller writing is shrunk, though not below the size of the survey
OUTLINE_SIDE = 240  # pixels: the size at which the sheet's outline is sought
WIDEST_STROKE = 1 / 6  # of the picture's shorter side: a lone digit in felt pen
DEEPEST_SHADOW = 0.3  # of the paper's brightness: anything darker is not paper
DESK = 0.75  # of the paper's brightness: what surrounds a whole sheet must be darker
SMALLEST_SHEET = 0.12  # of the picture's area
QUADRILATERAL = 0.93  # a sheet fills this much of its four corners; a pool of light does not
RULE_SPAN = 0.3  # of the picture's longer side: a thin mark that reaches further is ruling
RULE_THINNESS = 40  # stroke widths that such a mark is long at least
RULE_CLARITY = 3.0  # rules line up this many times better at their own angle than at others
BOLDER_THAN_RULING = 1.6  # ink this many times darker than the ruling is writing
BOLD = 0.4  # of the darkest writing: fainter marks are left out when the writing is measured
NEIGHBOUR = 2.0  # digit heights between the middles of two digits that show the direction of a line
AGREEMENT = math.radians(12)  # neighbours further off than this do not lie along the same direction
FEWEST_NEIGHBOURS = 4
LEAST_SKEW = math.radians(1.5)  # less is not worth the blur of turning the picture


@dataclass(frozen=True)
class Sheet:
    """The paper seen from straight above, with its lines level."""

    grey: Grey
    paper: Mask
    digit_height: float
    pen_width: float
    """Of the boldest writing."""
    to_picture: Matrix

    def locate(self, area: Box) -> NDArray[np.float64]:
        """The four corners (x, y) of `area` in the picture that the sheet was found in."""
        left, top, right, bottom = area
        return _move(np.array([[left, top], [right, top], [right, bottom], [left, bottom]]), self.to_picture)


def find_sheet(grey: Grey, quarter_turns: int = 0) -> Sheet:
    """Straighten a picture of dark writing, and turn it anticlockwise by `quarter_turns`."""
    small = shrink(grey, SURVEY_SIDE / max(grey.shape))
    paper, corners = _outline(small)
    darkness, floor = even_out(small, WIDEST_STROKE * min(small.shape))
    darkness = _unshaded(darkness)
    mask = strokes(darkness, floor, max(small.shape) / 100) & paper

    def survey(view: Matrix, size: tuple[int, int]) -> list[Grey]:
        return [_warp(layer, view, size, cv2.INTER_NEAREST) for layer in (darkness, floor, mask, paper)]

    view = np.eye(3) if corners is None else _from_above(corners)
    region = _frame(small.shape) if corners is None else corners
    skew = _skew(Ink(*survey(*_fitted(view, region))))
    view = _rotation(-skew - quarter_turns * math.pi / 2) @ view
    view, size = _fitted(view, region)
    digit_height, pen_width = _measure(*survey(view, size))

    # Large writing is read as well, and sooner, at a smaller size.
    work = shrink(grey, max(TALLEST_DIGIT / digit_height, 1) * max(small.shape) / max(grey.shape))
    zoom = max(work.shape) / max(small.shape)
    region = _frame(work.shape) if corners is None else corners * zoom
    view, size = _fitted(_zoom(zoom) @ view @ _zoom(1 / zoom), region)
    paper = cv2.resize(paper, work.shape[::-1], interpolation=cv2.INTER_NEAREST)
    return Sheet(
        _warp(work, view, size, cv2.INTER_LINEAR, cv2.BORDER_REPLICATE),
        _warp(paper, view, size, cv2.INTER_NEAREST),
        digit_height * zoom,
        pen_width * zoom,
        _zoom(max(grey.shape) / max(work.shape)) @ np.linalg.inv(view),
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


def _outline(grey: Grey) -> tuple[Mask, NDArray[np.float64] | None]:
    """Where the paper is, and its corners if the whole sheet lies on a darker desk."""
    tiny = shrink(grey, OUTLINE_SIDE / max(grey.shape))
    # Carried on beyond the border, a thin strip of desk is as wide as any other.
    reach = odd(WIDEST_STROKE * min(tiny.shape))
    ground = paper_under(np.pad(tiny, reach, mode="edge"), reach)[reach:-reach, reach:-reach]
    zoom = max(grey.shape) / max(tiny.shape)
    lit = ground >= DEEPEST_SHADOW * np.percentile(ground, 90)
    corners = _corners(paper_under(tiny, OUTLINE_SIDE / 40))
    if corners is None and lit.all():
        return np.full_like(grey, 255), None
    if corners is None:
        paper = lit.astype(np.uint8) * 255
    else:
        paper = cv2.fillConvexPoly(np.zeros_like(tiny), corners.round().astype(np.int32), 255)
    paper = cv2.resize(cv2.erode(paper, box(3)), grey.shape[::-1], interpolation=cv2.INTER_NEAREST)
    return paper, None if corners is None else (corners + 0.5) * zoom


def _corners(ground: Grey) -> NDArray[np.float64] | None:
    """The corners, clockwise from the top left, of a bright quadrilateral that is wholly in view.

    A shadow comes in from outside the picture, so it cannot close such a shape.
    """
    _, bright = cv2.threshold(ground, 0, 255, cv2.THRESH_OTSU)
    contours, _ = cv2.findContours(bright, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    if not contours or cv2.mean(ground, ~bright)[0] > DESK * cv2.mean(ground, bright)[0]:
        return None
    outline = max(contours, key=cv2.contourArea)
    area, hull = cv2.contourArea(outline), cv2.convexHull(outline)
    left, top, width, height = cv2.boundingRect(outline)
    in_view = min(left, top) > 0 and left + width < ground.shape[1] and top + height < ground.shape[0]
    others = [cv2.contourArea(contour) for contour in contours if contour is not outline]
    is_alone = max(others, default=0) < area / 4  # several slips of paper are read where they lie
    if not in_view or not is_alone or area < SMALLEST_SHEET * ground.size or len(hull) < 4:
        return None
    corners = cv2.approxPolyN(hull, 4).reshape(4, 2).astype(np.float64)
    if area < QUADRILATERAL * cv2.contourArea(corners.astype(np.float32)):
        return None
    x, y = (corners - corners.mean(axis=0)).T
    corners = corners[np.argsort(np.arctan2(y, x))]
    sides = np.roll(corners, -1, axis=0) - corners
    return np.roll(corners, -np.argmax(sides[:, 0] / np.hypot(*sides.T)), axis=0)


def _from_above(corners: NDArray[np.float64]) -> Matrix:
    top, right, bottom, left = np.hypot(*(np.roll(corners, -1, axis=0) - corners).T)
    flat = _frame(((left + right) / 2, (top + bottom) / 2))
    return cv2.getPerspectiveTransform(corners.astype(np.float32), flat.astype(np.float32))


def _skew(ink: Ink) -> float:
    """The clockwise angle of the rules, or else of the lines of writing: within 45 degrees of level."""
    ruling = _sprawling(ink)
    angle = _angle_of_rules(ink, ruling) if ruling else None
    if angle is None:
        angle = _angle_of_writing(_writing(ink))
    return angle if abs(angle) > LEAST_SKEW else 0.0


def _sprawling(ink: Ink) -> list[Mark]:
    """The marks that are too long and thin for writing: rules, with whatever touches them."""
    span = RULE_SPAN * ink.frame.size
    return [mark for mark in ink.marks if mark.box.size > max(span, RULE_THINNESS * mark.stroke)]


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


def _angle_of_rules(ink: Ink, ruling: Sequence[Mark]) -> float | None:
    y, x = np.nonzero(ink.mask_of(ruling, ink.frame))
    sample = np.random.default_rng(0).integers(len(x), size=1500)
    x, y = x[sample], y[sample]
    angles = np.radians(np.arange(-45, 135, 0.5))
    rows = ((np.outer(np.cos(angles), y) - np.outer(np.sin(angles), x)) / 2).astype(int)
    alignment = np.array([np.square(np.diff(np.bincount(row - row.min()), prepend=0)).sum() for row in rows])
    if alignment.max() < RULE_CLARITY * np.median(alignment):
        return None
    return float((angles[alignment.argmax()] + math.pi / 4) % (math.pi / 2) - math.pi / 4)


def _angle_of_writing(marks: Sequence[Mark]) -> float:
    """Digits stand closest to their neighbours in the line. Scattered ones show no direction."""
    if not marks:
        return 0.0
    size = typical(marks, lambda mark: mark.box.size)
    digits = [mark for mark in marks if size / 2 < mark.box.size < size * 2][:600]
    middles = np.array([complex(*mark.box.middle) for mark in digits])
    steps = middles[:, None] - middles
    distances = np.where(steps == 0, np.inf, np.abs(steps))
    nearest = steps[np.arange(len(digits)), distances.argmin(axis=1)][
        distances.min(axis=1) < NEIGHBOUR * size
    ]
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
    pairs = steps[np.abs((steps * np.exp(-1j * rough) / axis).imag) < np.abs(steps) * AGREEMENT]
    pairs = pairs[:: len(pairs) // 2000 + 1]
    offsets = (np.outer(np.exp(-1j * angles) / axis, pairs)).imag / size
    return float(angles[np.exp(-np.square(4 * offsets)).sum(axis=1).argmax()])


def _measure(darkness: Darkness, floor: Darkness, mask: Mask, paper: Mask) -> tuple[float, float]:
    """The height of the digits and the width of the boldest pen, with the obvious rules set aside."""
    ink = Ink(darkness, floor, mask, paper)
    if ruling := _sprawling(ink):
        ruled = ink.mask_of(ruling, ink.frame)
        run, widened = odd(ink.frame.size / 12), cv2.dilate(darkness & ruled, box(3))
        runs = cv2.max(
            *(cv2.morphologyEx(widened, cv2.MORPH_OPEN, line) for line in (box(1, run), box(run, 1)))
        )
        # A long run that is much darker than the ruling as a whole is the stroke of a large digit.
        ceiling = BOLDER_THAN_RULING * np.percentile(darkness[ruled > 0], 75)
        ruled &= cv2.compare(darkness, cv2.convertScaleAbs(runs, alpha=BOLDER_THAN_RULING), cv2.CMP_LE)
        ruled[darkness > ceiling] = 0
        ink = Ink(darkness, floor, mask & ~ruled, paper)
    marks = _writing(ink)
    if not marks:
        return ink.frame.size / 30, 1.0
    height = typical(marks, lambda mark: mark.box.height)
    return max(height, SHORTEST_DIGIT), typical(marks, lambda mark: mark.stroke, 0.9)


def _frame(shape: tuple[float, ...]) -> NDArray[np.float64]:
    height, width = shape
    return np.array([[0, 0], [width, 0], [width, height], [0, height]], np.float64)


def _zoom(factor: float) -> Matrix:
    return np.diag([factor, factor, 1.0])


def _rotation(angle: float) -> Matrix:
    cos, sin = math.cos(angle), math.sin(angle)
    return np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])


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
    return cv2.warpPerspective(picture, view, size, flags=flags, borderMode=border)
