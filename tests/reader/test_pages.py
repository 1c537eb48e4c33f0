import cv2
import numpy as np
import pytest

import cifre
from cifre.reader import specimens
from cifre.reader.recognition.recogniser import Reading


class Ones:
    """Reads a sure 1 everywhere, so that what remains to test is the layout."""

    def recognise(self, crops, pattern=None, min_confidence=None):
        return [Reading("1", "ok", 1.0)] * len(crops)


def pen(shape=(200, 900)):
    pen = specimens.Pen(np.random.default_rng(1), 40, shape)
    pen.spacing = 0.2
    return pen


def scan(pen):
    return (235 - 200 * pen.ink).astype(np.uint8)


def lay_out(picture):
    return cifre.Reader(Ones()).read(picture)[0]


@pytest.mark.parametrize("trouble", ["none", *specimens.PAGE_TROUBLES, *specimens.PHOTO_TROUBLES])
def test_generated_pages_are_read(trouble):
    right = total = 0
    for seed in (11, 12):
        sample = specimens.page(seed, [trouble])
        [page] = cifre.read(sample.image)
        lines = [texts for line in page.lines if (texts := [field.text for field in line if field.text])]
        assert not page.tables
        assert list(map(len, lines)) == list(map(len, sample.rows))
        right += sum(
            a == b
            for got, want in zip(lines, sample.rows, strict=True)
            for a, b in zip(got, want, strict=True)
        )
        total += sum(map(len, sample.rows))
    assert right >= 0.8 * total


@pytest.mark.parametrize("trouble", ["none", "ruled", "squared", "shadow", "desk", "white-on-black"])
def test_a_blank_page_has_no_fields(trouble):
    assert not list(lay_out(specimens.page(0, [trouble], lines=0).image).fields)


@pytest.mark.parametrize("shape", [(1, 1), (1, 300), (300, 2), (28, 28)])
@pytest.mark.parametrize("layout", ["auto", "field", "table"])
def test_a_tiny_blank_picture_has_no_numbers(shape, layout):
    assert cifre.read(np.full(shape, 255, np.uint8), layout=layout)[0].text == ""


@pytest.mark.parametrize("length", [30, 120, 300])
def test_a_lone_one_is_no_rule(length):
    picture = cv2.line(
        np.full((400, 400), 235, np.uint8), (200, 50), (200, 50 + length), 30, 3 + length // 50
    )
    [field] = lay_out(picture).fields
    assert field.box.height == pytest.approx(length, abs=16)


def test_gaps_are_judged_against_the_writers_own():
    counts = []
    for spacing in (0.1, 0.8):
        writer = pen()
        writer.spacing = spacing
        writer.write("4890", writer.write("2360", 30, 100) + 40 * (1 - spacing), 100)
        counts.append(len(lay_out(scan(writer)).lines[0]))
    assert counts == [2, 1]


def test_signs_and_points_stay_with_their_number():
    writer = pen()
    end = writer.write("-20.5", 100, 100)
    [field] = lay_out(scan(writer)).fields
    assert (field.box.left, field.box.right) == pytest.approx((100, end), abs=12)


def test_a_speck_is_no_point():
    writer = pen()
    middle = writer.write("20", 100, 100)
    writer.write("53", middle + 6, 100)
    clean = cifre.read(scan(writer))[0].to_text(marks=False)
    writer.ink[117:119, round(middle) - 2 : round(middle)] = 1
    assert cifre.read(scan(writer))[0].to_text(marks=False) == clean == "2053"


def test_level_underlines_are_no_rules_of_a_table():
    writer = pen((400, 900))
    for middle in (100, 190, 280):
        for left in (100, 350, 600):
            end = writer.write("2368", left, middle)
            cv2.line(writer.ink, (left - 10, middle + 28), (round(end), middle + 28), 1, 3)
    page = lay_out(scan(writer))
    assert (list(map(len, page.lines)), page.tables) == ([3, 3, 3], ())


def test_a_small_bold_digit_is_kept_and_a_blot_is_not():
    writer = pen()
    writer.write("2068", 100, 100)
    cv2.circle(writer.ink, (500, 100), 8, 1, -1)
    cv2.polylines(writer.ink, [np.array([(700, 93), (710, 93), (704, 106)])], False, 1, 6)
    assert [round(field.box.middle[0], -2) for field in lay_out(scan(writer)).fields] == [200, 700]


def test_faint_and_cut_off_numbers_are_kept_but_unsure():
    writer = pen()
    writer.write("47", 400, 100)
    writer.ink *= 0.25
    writer.write("2068", 100, 100)
    writer.write("308", 700, 100)
    assert [field.status for field in lay_out(scan(writer)[:, :780]).fields] == ["ok", "unsure", "unsure"]


def test_a_digit_that_touches_its_frame_is_kept_but_unsure():
    writer = pen()
    end = writer.write("860", 100, 100)
    cv2.ellipse(writer.ink, (((100 + end) / 2 + 14, 100), (end - 100 + 26, 110), 0), 1, 3)
    [field] = lay_out(scan(writer)).fields
    assert (field.box.left < 112, field.status) == (True, "unsure")


def test_digits_that_touch_across_lines_are_parted():
    writer = pen()
    writer.write("2360", 100, 70)
    writer.write("4890", 100, 120)
    cv2.line(writer.ink, (155, 70), (155, 120), 1, 4)
    assert list(map(len, lay_out(scan(writer)).lines)) == [1, 1]


def test_a_texture_is_refused():
    y, x = np.indices((1300, 1300))
    with pytest.raises(cifre.PictureError, match="limit"):
        lay_out(np.where((x % 7 < 3) & (y % 7 < 3), 0, 255).astype(np.uint8))
