"""Marks: the connected pieces of ink, measured, and cut out again for the recogniser."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from cifre.errors import PictureError
from cifre.reader.ink.light import Darkness, Mask, box, odd
from cifre.reader.recognition.recogniser import Grey

MAX_MARKS = 30_000
ABOVE_GRAIN = 2.0  # a mark's core is this many times darker than the grain, or it is grain itself
SLIVER = 2.5  # stroke widths: a narrower mark is a single straight stroke or a dot
SHORTEST_STROKE = 3.0  # stroke widths: a shorter mark is a dot or a blot
SHORTEST_DIGIT = 6  # pixels: nothing lower can be read
CLEAR_DIGIT = 9  # pixels: nothing lower can be read for sure
WOBBLE = 0.03  # of a drawn shape's size: how far its line may stray inside its convex hull
CLOSED = 0.7  # of its convex hull: what the line of a frame follows
CROP_MARGIN = 0.15  # digit heights of clean paper round a crop
HALO = 0.12  # digit heights round a mark in which faint ink is kept, to mend broken strokes


class Box(NamedTuple):
    left: int
    top: int
    right: int
    bottom: int

    @property
    def width(self) -> int:
        return self.right - self.left

    @property
    def height(self) -> int:
        return self.bottom - self.top

    @property
    def size(self) -> int:
        return max(self.right - self.left, self.bottom - self.top)

    @property
    def middle(self) -> tuple[float, float]:
        return (self.left + self.right) / 2, (self.top + self.bottom) / 2

    @property
    def corners(self) -> NDArray[np.float64]:
        """(4, 2): x and y, clockwise from the top left."""
        left, top, right, bottom = self
        return np.array([(left, top), (right, top), (right, bottom), (left, bottom)], np.float64)

    @property
    def window(self) -> tuple[slice, slice]:
        return slice(self.top, self.bottom), slice(self.left, self.right)

    def grown(self, margin: int, shape: tuple[int, ...]) -> "Box":
        """With a margin all round, but inside an array of this shape."""
        left, top = max(self.left - margin, 0), max(self.top - margin, 0)
        return Box(left, top, min(self.right + margin, shape[1]), min(self.bottom + margin, shape[0]))


@dataclass(frozen=True, eq=False)
class Mark:
    label: int
    box: Box
    area: int
    stroke: float
    """The pen's width in pixels."""
    core: int
    """The darkness of its darkest pixel."""

    @property
    def length(self) -> float:
        """Of the pen's path."""
        return self.area / self.stroke

    @property
    def weight(self) -> float:
        """Its say in what the writing is like: most for long, dark strokes, and little for dots and dirt."""
        return self.length * self.core**2 * (0.1 if self.is_sliver else 1)

    @property
    def is_sliver(self) -> bool:
        return min(self.box.width, self.box.height) < SLIVER * self.stroke

    @property
    def is_streak(self) -> bool:
        """Whether it is one level stroke, as a dash is, or the grain of a desk."""
        return self.is_sliver and self.box.width > 2 * self.box.height

    @property
    def is_legible(self) -> bool:
        """Whether it has the build of a character, whatever the size of the other writing."""
        return self.box.height >= max(SHORTEST_DIGIT, SHORTEST_STROKE * self.stroke)

    @property
    def is_blot(self) -> bool:
        return self.box.size < SHORTEST_STROKE * self.stroke


def bounds(marks: Iterable[Mark]) -> Box:
    left, top, right, bottom = zip(*(mark.box for mark in marks), strict=True)
    return Box(min(left), min(top), max(right), max(bottom))


def weighted_quantile(values: ArrayLike, weights: ArrayLike, share: float = 0.5) -> float:
    order = np.argsort(values)
    total = np.cumsum(np.asarray(weights)[order])
    return float(np.asarray(values)[order[np.searchsorted(total, share * total[-1])]])


def typical(marks: Sequence[Mark], measure: Callable[[Mark], float], share: float = 0.5) -> float:
    """A quantile over the writing."""
    return weighted_quantile([measure(mark) for mark in marks], [mark.weight for mark in marks], share)


class Ink:
    """The marks of a picture, with the pixels that they came from."""

    def __init__(self, darkness: Darkness, floor: Darkness, mask: Mask, paper: Mask) -> None:
        self.darkness, self.floor, self.mask, self.paper = darkness, floor, mask, paper
        count, labels = cv2.connectedComponents(mask)
        self.labels: NDArray[np.int32] = labels
        self._inked = inked = np.flatnonzero(mask.view(np.int8) != 0)
        owner = labels.ravel()[inked]
        y, x = np.divmod(inked, mask.shape[1])

        def largest(values: np.ndarray) -> np.ndarray:
            result = np.full(count, np.iinfo(np.int64).min)
            np.maximum.at(result, owner, values.astype(np.int64))
            return result

        core, grain = largest(darkness.ravel()[inked]), largest(floor.ravel()[inked])
        boxes = np.column_stack([-largest(-x), -largest(-y), largest(x) + 1, largest(y) + 1])
        area = np.bincount(owner, minlength=count)
        inner = cv2.erode(mask, cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3)), borderValue=0)
        outline = np.bincount(owner[inner.ravel()[inked] == 0], minlength=count)
        kept = np.flatnonzero((area > 2) & (core > ABOVE_GRAIN * grain))
        if len(kept) > MAX_MARKS:
            raise PictureError(f"{len(kept)} separate marks is past the limit of {MAX_MARKS} a page")
        self._labels_used = count
        self._known = np.zeros(count + 1, np.uint8)  # the last entry stands for all labels made by cutting
        self._known[[*kept, count]] = 255
        # A stroke has two sides, so its width is twice its area over its outline.
        columns = (kept, boxes[kept], area[kept], 2 * area[kept] / outline[kept], core[kept])
        self.marks = [
            Mark(label, Box(*sides), *measures)
            for label, sides, *measures in zip(*(column.tolist() for column in columns), strict=True)
        ]
        rim = cv2.dilate(~paper, box(3), borderValue=255).ravel()[inked] > 0
        self._at_edge = set(np.unique(owner[rim]).tolist())

    @property
    def frame(self) -> Box:
        return Box(0, 0, *self.labels.shape[::-1])

    def is_at_edge(self, mark: Mark) -> bool:
        """Whether the mark runs off the picture or the paper."""
        return mark.label in self._at_edge

    def note_cuts(self, removed: Mask) -> None:
        """Marks that touch what was removed may have lost a stroke with it, like those at the edge."""
        self._at_edge |= set(np.flatnonzero(self.share_under(cv2.dilate(removed, box(5)))).tolist())

    def is_cut_off(self, marks: Sequence[Mark]) -> bool:
        return any(map(self.is_at_edge, marks))

    def is_doubtful(self, marks: Sequence[Mark]) -> bool:
        """Whether writing may be cut off, or is too coarse to be sure of."""
        return bounds(marks).height < CLEAR_DIGIT or self.is_cut_off(marks)

    def mask_of(self, marks: Iterable[Mark], frame: Box) -> Mask:
        shades = np.zeros(self._labels_used, np.uint8)
        shades[[mark.label for mark in marks]] = 255
        return shades.take(self.labels[frame.window])

    def outline_of(self, shape: Mark) -> Mask:
        """Within a shape's box, its outer line without the writing that touches it."""
        own = self.mask_of([shape], shape.box)
        hull = cv2.convexHull(cv2.findNonZero(own))
        inside = cv2.fillConvexPoly(np.zeros_like(own), hull, 255)
        depth = cv2.distanceTransform(np.pad(inside, 1), cv2.DIST_L2, 3)[1:-1, 1:-1]
        return own & cv2.compare(depth, 1.5 * shape.stroke + WOBBLE * shape.box.size, cv2.CMP_LT)

    def is_closed(self, shape: Mark) -> bool:
        """Whether a shape's line runs most of the way round it, unlike that of digits which touch."""
        own = self.mask_of([shape], shape.box)
        hull = cv2.polylines(np.zeros_like(own), [cv2.convexHull(cv2.findNonZero(own))], True, 255)
        near = cv2.dilate(own, box(odd(2 * WOBBLE * shape.box.size + shape.stroke)))
        return bool(cv2.countNonZero(hull & near) > CLOSED * cv2.countNonZero(hull))

    def share_under(self, mask: Mask) -> NDArray[np.float64]:
        """For each label, how much of its ink the mask covers. Dark pixels count most."""
        labels = self.labels.ravel()[self._inked]
        weights = np.square(self.darkness.ravel()[self._inked], dtype=np.float64)
        covered = np.bincount(labels, weights * (mask.ravel()[self._inked] > 0), self._labels_used)
        return covered / np.maximum(np.bincount(labels, weights, self._labels_used), 1)

    def least_under(self, picture: Grey) -> Grey:
        """For each label, the picture's lowest value under its ink."""
        least = np.full(self._labels_used, 255, np.uint8)
        np.minimum.at(least, self.labels.ravel()[self._inked], picture.ravel()[self._inked])
        return least

    def cut(self, mark: Mark, axis: int, position: int) -> list[Mark]:
        """Part a mark at a row (axis 0) or a column (axis 1) that lies inside its box."""
        labels = self.labels[mark.box.window]
        beyond = labels[:, position - mark.box.left :] if axis else labels[position - mark.box.top :]
        beyond[beyond == mark.label] = self._labels_used
        parts = []
        for label in (mark.label, self._labels_used):
            own = (labels == label).view(np.uint8)
            x, y, width, height = cv2.boundingRect(own)
            left, top = mark.box.left + x, mark.box.top + y
            parts.append(
                replace(
                    mark, label=label, box=Box(left, top, left + width, top + height), area=int(own.sum())
                )
            )
        if mark.label in self._at_edge:
            self._at_edge.add(self._labels_used)
        self._labels_used += 1
        return [part for part in parts if part.area]

    def crop(self, marks: Sequence[Mark], least_height: float = 0) -> Grey:
        """These marks alone, dark on white. A least height keeps a dash from being enlarged into a digit."""
        tight = bounds(marks)
        height = max(tight.height, round(least_height))
        halo = round(HALO * height)
        frame = tight.grown(halo, self.labels.shape)
        own = self.mask_of(marks, frame)
        foreign = cv2.dilate(self._known.take(self.labels[frame.window], mode="clip") & ~own, box(3))
        shown = self.darkness[frame.window] & (cv2.dilate(own, box(odd(2 * halo))) & ~foreign | own)
        side = round(CROP_MARGIN * height) + 1
        above = side + (height - tight.height) // 2
        return 255 - cv2.copyMakeBorder(shown, above, above, side, side, cv2.BORDER_CONSTANT)

    def enclosures(self, marks: Sequence[Mark], least_height: float = 0) -> list[Mark]:
        """The boxes, rings and other shapes that are drawn round writing of at least this height."""
        boxes = np.array([mark.box for mark in marks]).reshape(-1, 4)
        is_legible = np.array([mark.is_legible and mark.box.height >= least_height for mark in marks], bool)
        shapes = []
        for mark in marks:
            if min(mark.box.width, mark.box.height) < max(
                2 * SHORTEST_STROKE * mark.stroke, 3 * least_height
            ):
                continue
            within = (boxes[:, :2] > mark.box[:2]).all(axis=1) & (boxes[:, 2:] < mark.box[2:]).all(axis=1)
            for index in np.flatnonzero(within & is_legible).tolist():
                x, y = np.subtract(marks[index].box.middle, mark.box[:2]).astype(int)
                own = self.labels[mark.box.window] == mark.label
                sides = sum(ray.any() for ray in (own[y, :x], own[y, x:], own[:y, x], own[y:, x]))
                if sides >= 3 and marks[index].core > mark.core / 3:
                    shapes.append(mark)
                    break
        return shapes
