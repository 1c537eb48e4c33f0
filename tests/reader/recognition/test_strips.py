import cv2
import numpy as np
import pytest

from cifre.reader.recognition.strips import DIGIT_ROWS, HEIGHT, MAX_WIDTH, PAPER, WIDTH_STEP, find_ink


def rings(paper=230, ink=40, scale=1):
    """Two zeros in a loose crop, filling columns 60 to 104 and rows 20 to 44 at scale 1."""
    crop = np.full((60 * scale, 200 * scale), paper, np.uint8)
    for x in (69, 95):
        cv2.ellipse(crop, (x * scale, 32 * scale), (8 * scale, 11 * scale), 0, 0, 360, ink, 2 * scale)
    return crop


@pytest.mark.parametrize("scale", [1, 5])
@pytest.mark.parametrize(("paper", "ink"), [(255, 0), (90, 60), (240, 210)])
def test_size_and_light_make_no_difference(paper, ink, scale):
    strip = find_ink(rings(paper, ink, scale)).strip()
    rows, columns = np.nonzero(strip.pixels > 150)
    assert np.ptp(rows) + 1 == pytest.approx(DIGIT_ROWS, abs=2)
    assert np.median(strip.pixels) == PAPER
    ends = strip.left + strip.pitch * np.array([columns.min(), columns.max() + 1])
    assert ends / scale == pytest.approx([60, 105], abs=2)


def test_cell_borders_and_shadow_are_not_taken_for_digits():
    crop = rings()
    cv2.rectangle(crop, (3, 2), (196, 57), 0, 2)
    ink = find_ink((crop * np.linspace(0.4, 1, 200)).astype(np.uint8))
    assert (ink.left, ink.top, ink.right, ink.bottom) == pytest.approx((60, 20, 105, 45), abs=2)


def test_a_minus_sign_stays_in_the_strip():
    crop = rings()
    crop[31:33, 35:47] = 120
    assert find_ink(crop).left <= 35


def test_grain_is_not_strengthened_into_ink():
    crop = np.random.default_rng(0).normal(200, 1, (40, 100)).astype(np.uint8)
    assert find_ink(crop).strip().pixels.max() < 128


@pytest.mark.parametrize("shape", [(1, 1), (1, 500), (500, 1), (2, 3), (9, 9000), (3000, 40)])
def test_any_shape_gives_a_strip(shape):
    crop = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    for picture in (crop, np.zeros_like(crop), np.full_like(crop, 255)):
        rows, columns = find_ink(picture).strip().pixels.shape
        assert rows == HEIGHT and columns % WIDTH_STEP == 0 and 0 < columns <= MAX_WIDTH
