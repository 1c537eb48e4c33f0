"""Finding ink: even out the light, then tell strokes from the paper's grain."""

import cv2
import numpy as np
from numpy.typing import NDArray

from cifre.reader.recognition.recogniser import Grey

Mask = NDArray[np.uint8]
"""255 inside, 0 outside."""
Darkness = NDArray[np.uint8]
"""How much of the paper's light a pixel lacks: 0 on paper, 255 for black ink."""

GRAIN_MARGIN = 0.8  # ink is darker than the paper's grain by this share of the grain
FAINTEST = 7  # darkness below which nothing is ink, even on flawless paper
STROKE_EDGE = 0.3  # a stroke ends where its darkness falls to this share of its core's
LIGHT_GROUND = 200  # a grey level that no ground for white writing reaches
PANEL = 0.72  # of the brightness of the paper round it: a darker band may carry light writing
TALLEST_PANEL = 5.0  # digit heights: a taller dark patch is a shadow or the desk
FAINTEST_CHALK = 28  # grey levels above the ground: fainter light detail is grain
LIGHT_INK_MARGIN = 2.0  # writing is white only if light detail outweighs dark detail by this factor


def odd(size: float, least: int = 3) -> int:
    """A kernel size that has a middle."""
    return max(least, int(size) | 1)


def box(height: int, width: int | None = None) -> Mask:
    return np.ones((height, width or height), np.uint8)


def shrink(pixels: NDArray[np.uint8], scale: float) -> NDArray[np.uint8]:
    """Scale down, never up. Halving and then interpolating is far quicker than averaging areas."""
    if scale >= 1:
        return pixels
    width, height = (max(1, round(side * scale)) for side in pixels.shape[1::-1])
    while pixels.shape[1] >= 2 * width and pixels.shape[0] >= 2 * height:
        pixels = cv2.resize(pixels, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return cv2.resize(pixels, (width, height), interpolation=cv2.INTER_LINEAR)


def dark_on_light(grey: Grey) -> Grey:
    """The picture, inverted if its writing is lighter than the ground."""
    height, width = grey.shape
    middle = grey[height // 8 : height - height // 8, width // 8 : width - width // 8]
    step = max(middle.shape) // 200 + 1
    if np.mean(middle[::step, ::step] > LIGHT_GROUND) > 0.5:
        return grey
    small = shrink(middle, 400 / max(middle.shape))
    reach = odd(min(max(small.shape) / 2, 41))
    ground = cv2.medianBlur(small, reach)
    # Detail must stand out from the median and be narrow too, or the corners of a sheet would count.
    dark = cv2.subtract(cv2.min(ground, ground_to_the_edge(small, reach)), small)
    broad = ~ground_to_the_edge(~small, reach)
    light = cv2.subtract(small, cv2.max(ground, broad))
    if cv2.norm(light, cv2.NORM_L2SQR) <= LIGHT_INK_MARGIN * cv2.norm(dark, cv2.NORM_L2SQR):
        return grey
    # The tip of a patch of sunlight is narrow too, but no brighter than the rest of the patch.
    is_chalk = cv2.subtract(small, cv2.dilate(broad, box(reach))).max() > FAINTEST_CHALK
    return 255 - grey if is_chalk else grey


def lighten_panels(grey: Grey, digit_height: float) -> Grey:
    """The picture with its dark bands of light writing, such as a table's header, inverted."""
    scale = min(1.0, 8 / digit_height)
    small, height = shrink(grey, scale), digit_height * scale
    ground = cv2.medianBlur(small, odd(1.2 * height))
    dark = cv2.compare(
        ground, cv2.convertScaleAbs(paper_under(ground, TALLEST_PANEL * height), alpha=PANEL), cv2.CMP_LT
    )
    dark = cv2.morphologyEx(dark, cv2.MORPH_OPEN, box(odd(0.7 * height), odd(3 * height)))
    count, labels, stats, _ = cv2.connectedComponentsWithStats(dark)
    result = grey.copy()
    for label in range(1, count):
        left, top, width, rows, _ = stats[label]
        panel = labels[top : top + rows, left : left + width] == label
        window = np.s_[
            round(top / scale) : round((top + rows) / scale),
            round(left / scale) : round((left + width) / scale),
        ]
        pixels = grey[window]
        inside = cv2.resize(panel.astype(np.uint8), pixels.shape[::-1], interpolation=cv2.INTER_LINEAR)
        core = pixels[cv2.erode(inside, box(odd(digit_height / 3)), borderValue=0) > 0]
        darkest, shade, lightest = np.percentile(core, [2, 50, 98]) if core.size else (0, 0, 0)
        # A panel's ground is flat, and a line of bold writing is not.
        is_flat = core.size and np.percentile(core, 65) - darkest < (lightest - shade) / 2
        if is_flat and lightest - shade > max(LIGHT_INK_MARGIN * (shade - darkest), FAINTEST_CHALK):
            # Paper caught along the panel's edge turns dark, and so draws the rule that the edge stood for.
            inverse = np.interp(pixels, [shade, lightest], [lightest, shade])
            np.copyto(
                result[window], inverse.astype(np.uint8), where=cv2.dilate(inside, box(odd(2 / scale))) > 0
            )
    return result


def paper_under(grey: Grey, reach: float) -> Grey:
    """The picture without anything dark that is narrower than `reach`. Edges of shadows stay sharp."""
    return cv2.morphologyEx(grey, cv2.MORPH_CLOSE, box(odd(reach)))


def ground_to_the_edge(grey: Grey, reach: int) -> Grey:
    """The same, with the border carried on, so that a thin strip of desk or shadow is as wide as any."""
    framed = cv2.copyMakeBorder(grey, reach, reach, reach, reach, cv2.BORDER_REPLICATE)
    return paper_under(framed, reach)[reach:-reach, reach:-reach]


def darkness_of(grey: Grey, reach: float) -> Darkness:
    """The darkness of all that is narrower than `reach`, the paper's grain included."""
    smooth = cv2.GaussianBlur(grey, (3, 3), 0.6)
    paper = paper_under(smooth, reach)
    return cv2.divide(cv2.subtract(paper, smooth), paper, scale=255)


def even_out(grey: Grey, reach: float) -> tuple[Darkness, Darkness]:
    """The darkness of strokes narrower than `reach`, and the darkness that mere grain reaches nearby."""
    darkness = darkness_of(grey, reach)
    # The paper was taken at its brightest specks, so the typical darkness measures its roughness.
    step = max(1, round(reach / 4))
    grain = cv2.medianBlur(np.ascontiguousarray(darkness[::step, ::step]), 15)
    grain = cv2.resize(grain, grey.shape[::-1], interpolation=cv2.INTER_LINEAR)
    return cv2.subtract(darkness, grain), cv2.convertScaleAbs(grain, alpha=GRAIN_MARGIN, beta=FAINTEST)


def strokes(darkness: Darkness, floor: Darkness, reach: float) -> Mask:
    """The pixels above the grain and inside the edge of the darkest stroke within `reach`."""
    edge = cv2.convertScaleAbs(cv2.dilate(darkness, box(odd(reach))), alpha=STROKE_EDGE)
    return cv2.compare(darkness, cv2.max(edge, floor), cv2.CMP_GT)
