"""Turn a crop into the strip that the line network reads: even paper, ink of one strength and one height.

Training and reading share this code, so the network has met its errors: a stray rule, a band too tall.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from cifre.reader.recognition.recogniser import Grey

HEIGHT = 32
"""Rows of a strip."""
WIDTH_STEP = 16
"""Widths are multiples of this, or of more when they are large, so that the engine needs few programs."""
MAX_WIDTH = 2048
"""Columns of a strip: thirty digits need a quarter of it. Longer ink is squeezed."""
PAPER = 32
"""The grey of paper in a strip. Beyond the crop it is 0, which shows a rule running off the edge."""

DIGIT_ROWS = 23
"""Rows that the body of the digits fills. The rest is for commas and tails."""
SIDE_MARGIN = 0.3
"""Digit heights of paper kept at either end of the ink."""
WORKING_ROWS = 64
"""Taller crops are reduced to this: enough for digits that fill a third of their crop."""
WIDEST_STROKE = 0.4
"""In crop heights: dark patches narrower than this are ink, wider ones are shadow."""
LEVEL_RULE = 1.1
"""In crop heights: a level stroke longer than this is a rule, not the bar of a digit."""
UPRIGHT_RULE = 0.8
"""In crop heights: an upright stroke longer than this is a rule, or else a 1 in a tight crop."""
RULE_UNEVENNESS = 2.0
"""How many times darker than its faintest part an upright rule may be."""
TIGHT_CROP = 0.6
"""Digits taller than this share of their crop may be as long as an upright rule, so no column is cut."""
SMALLEST_DIGITS = 0.18
"""In crop heights: lower ink is a speck or a dash, and is not enlarged to pass for a digit."""
FAINTEST_INK = 0.05
"""The share of the paper's light that the faintest writing takes. Anything fainter stays faint."""
STROKE_EDGE = 0.3
"""Share of the ink's strength that separates strokes from paper grain when finding the digits' rows."""
FAINT_MARK = 0.2
"""The same when finding their columns: lower, because a lost point or minus changes the number."""
BODY_CROSSINGS = 0.2
"""Share of the busiest rows' strokes that separates rows of digits from rows of tails and specks."""
LONGEST_TAIL = 0.6
"""In digit heights: ink that goes on further above or below them is a rule or a neighbour's."""


@dataclass(frozen=True)
class Strip:
    """Light ink on dark paper, `(HEIGHT, width)`, and where its columns lie in the crop."""

    pixels: Grey
    left: float
    pitch: float
    """Column `c` of the strip is at `left + c * pitch` in the crop."""


@dataclass(frozen=True)
class Ink:
    """A crop's ink, 255 where it is strongest, with the box around its digits."""

    pixels: Grey
    left: int
    top: int
    right: int
    bottom: int
    reduction: float
    """Pixels of the crop to one of `pixels`."""

    def strip(self, zoom: float = 1.0, stretch: float = 1.0) -> Strip:
        """Cut the strip. `zoom` enlarges the digits and `stretch` widens them, for a second look."""
        rows, columns = self.pixels.shape
        height = self.bottom - self.top
        left = max(self.left - round(SIDE_MARGIN * height), 0)
        right = min(self.right + round(SIDE_MARGIN * height), columns)
        scale = zoom * DIGIT_ROWS / height
        width = min(max(round((right - left) * scale * stretch), 1), MAX_WIDTH)
        scaled = _resized(self.pixels[:, left:right], width, max(round(rows * scale), 1))

        step = max(WIDTH_STEP, 2 ** (width.bit_length() - 3))
        pixels = np.zeros((HEIGHT, -(-width // step) * step), np.uint8)
        first_row = round((self.top + self.bottom) / 2 * scale - HEIGHT / 2)
        shown = scaled[max(first_row, 0) : first_row + HEIGHT]
        y, x = max(-first_row, 0), (pixels.shape[1] - width) // 2
        pixels[y : y + len(shown), x : x + width] = shown
        pitch = (right - left) / width * self.reduction
        return Strip(pixels, left * self.reduction - x * pitch, pitch)


def find_ink(crop: Grey) -> Ink:
    """Even out the light of a crop, and find the digits among its rules and its neighbours' ink."""
    reduction = max(len(crop) / WORKING_ROWS, 1.0)
    crop = _resized(crop, max(round(crop.shape[1] / reduction), 1), round(len(crop) / reduction))
    rows, columns = crop.shape
    darkness = _darkness(crop)

    smooth = cv2.GaussianBlur(darkness, (3, 3), 0)
    level = _long_strokes(smooth, round(LEVEL_RULE * rows), level=True)
    upright = _long_strokes(smooth, round(UPRIGHT_RULE * rows), level=False)
    unruled = cv2.subtract(smooth, level)
    writing = cv2.addWeighted(unruled, 1, upright, -RULE_UNEVENNESS, 0)
    if columns < rows and _strength(writing) < FAINT_MARK * _strength(unruled):
        writing = unruled  # a narrow crop with nothing but an upright stroke holds a 1
    top, bottom = _digit_rows(writing)

    strength = _strength(writing[top:bottom])
    inked = np.flatnonzero(writing[top:bottom].max(axis=0) > FAINT_MARK * strength)
    loose = inked.size and bottom - top < TIGHT_CROP * rows
    left, right = (int(inked[0]), int(inked[-1]) + 1) if loose else (0, columns)

    # Smoothing weakens thin strokes, so the contrast is set by the same pixels before it.
    strokes = writing[top:bottom] > STROKE_EDGE * strength
    full = _strength(np.where(strokes, darkness[top:bottom], 0))
    pixels = cv2.convertScaleAbs(darkness, alpha=(255 - PAPER) / full, beta=PAPER)
    return Ink(np.asarray(pixels, np.uint8), left, top, right, bottom, reduction)


def _resized(picture: Grey, width: int, height: int) -> Grey:
    method = cv2.INTER_AREA if height < len(picture) else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(picture, (width, height), interpolation=method), np.uint8)


def _darkness(crop: Grey) -> NDArray:
    """How much of the paper's light each pixel lacks, 0 to 255, with the paper's grain at about 0."""
    side = round(WIDEST_STROKE * len(crop)) | 1
    paper = cv2.morphologyEx(cv2.blur(crop, (3, 3)), cv2.MORPH_CLOSE, np.ones((side, side), np.uint8))
    darkness = cv2.divide(cv2.subtract(paper, crop), paper, scale=255)
    grain = _ranked(darkness, darkness.size * 2 // 3)
    return darkness - np.minimum(darkness, grain)


def _long_strokes(darkness: NDArray, length: int, level: bool) -> NDArray:
    """Keep the level, or else the upright, strokes of at least `length`, allowing for a little tilt."""
    along, across = ((1, length | 1), (3, 1)) if level else ((length | 1, 1), (1, 3))
    line = np.ones(along, np.uint8)
    widened = cv2.dilate(darkness, np.ones(across, np.uint8))
    return cv2.dilate(cv2.erode(widened, line, borderType=cv2.BORDER_CONSTANT, borderValue=0), line)


def _ranked(pixels: NDArray, rank: int) -> int:
    """The value that `rank` pixels exceed."""
    counts = cv2.calcHist([pixels], [0], None, [256], [0, 256]).ravel()
    return 255 - int(counts[::-1].cumsum().searchsorted(rank, side="right"))


def _strength(darkness: NDArray) -> float:
    """The darkness of the strokes' cores, taken from enough pixels that one speck does not set it."""
    return max(_ranked(darkness, len(darkness) // 2), 255 * FAINTEST_INK)


def _digit_rows(writing: NDArray) -> tuple[int, int]:
    """The run of rows that crosses the most strokes. A dash or what is left of a rule counts as one."""
    rows, strength = len(writing), _strength(writing)
    strokes = np.clip(writing.astype(np.float32), STROKE_EDGE * strength, 2 * STROKE_EDGE * strength)
    crossings = np.abs(np.diff(strokes, axis=1)).sum(axis=1)
    least = max(round(SMALLEST_DIGITS * rows), 1)
    # The very busiest row may be a dotted rule, so it counts only where there is nothing but a dash.
    busy = np.sort(crossings)[-(least + 1) // 2] or crossings.max()
    if busy == 0:
        return 0, rows
    worth = np.where(crossings > BODY_CROSSINGS * busy, np.minimum(crossings, busy), -busy)
    totals = np.concatenate([[0], worth.cumsum()])
    bottom = int((totals - np.minimum.accumulate(totals)).argmax())
    top = int(totals[:bottom].argmin())
    inked = crossings > STROKE_EDGE * strength
    top, bottom = top - _tail(inked[:top][::-1], bottom - top), bottom + _tail(inked[bottom:], bottom - top)
    lacking = (max(least - (bottom - top), 0) + 1) // 2
    return max(top - lacking, 0), min(bottom + lacking, rows)


def _tail(inked: NDArray, body: int) -> int:
    """Rows to add to a `body` so that a tall digit, in the `inked` rows that lead from it, is not cut off."""
    length = int(inked[: round(LONGEST_TAIL * body)].cumprod().sum())
    room = body * (HEIGHT - DIGIT_ROWS) // (2 * DIGIT_ROWS)
    return max(length - room, 0) * DIGIT_ROWS // HEIGHT
