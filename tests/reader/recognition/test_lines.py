"""The shipped line model, on digits that it never saw: MNIST's test set and Pillow's own font."""

from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

from cifre import nn
from cifre.data import mnist
from cifre.errors import ModelError
from cifre.reader.recognition.lines import LineRecogniser
from cifre.reader.recognition.shipped import LINE_MODEL

FONT = ImageFont.load_default(40)
MARGIN = 20


@pytest.fixture(scope="module")
def recogniser():
    return LineRecogniser(nn.load(LINE_MODEL))


@pytest.fixture(scope="module")
def handwritten():
    """Crops of three digits that nearly touch, and their texts."""
    data = mnist()
    digits = [picture[:, picture.any(axis=0)] for picture in data.x_test[:300]]
    crops = [255 - np.pad(np.hstack(digits[i : i + 3]), 6) for i in range(0, 300, 3)]
    return crops, ["".join(map(str, labels)) for labels in data.y_test[:300].reshape(-1, 3)]


def printed(text):
    picture = Image.new("L", (round(FONT.getlength(text)) + 2 * MARGIN, 70), 235)
    ImageDraw.Draw(picture).text((MARGIN, 10), text, 30, FONT)
    return np.array(picture)


def drawn(*strokes):
    paper = np.full((70, 110), 235, np.uint8)
    return cv2.polylines(paper, [np.array(stroke) for stroke in strokes], False, 30, 2, cv2.LINE_AA)


def test_the_model_is_small():
    assert LINE_MODEL.stat().st_size < 8e6


def test_handwriting_is_read_and_mistakes_are_doubted(recogniser, handwritten):
    crops, texts = handwritten
    readings = recogniser.recognise(crops)
    wrong = [reading for reading, text in zip(readings, texts, strict=True) if reading.text != text]
    assert len(wrong) <= 8
    assert sum(reading.status == "ok" for reading in wrong) <= 2


@pytest.mark.parametrize(
    "text", ["1", "11", "113", "007", "66666", "-4.5", "12,5", ".86", "+39", "3/4", "12:05", "9876543210" * 3]
)
def test_numbers_are_kept_as_written(recogniser, text):
    assert recogniser.recognise([printed(text)])[0].text == text


def test_a_raised_point_is_a_point(recogniser):
    assert recogniser.recognise([printed("20·5")])[0].text == "20.5"


def test_a_wide_gap_is_kept(recogniser):
    assert recogniser.recognise([printed("48   27")])[0].text == "48 27"


@pytest.mark.parametrize(
    ("crop", "status"),
    [
        (printed("Total"), "other"),
        (printed("A+"), "other"),
        (printed("508R"), "unsure"),
        (drawn([(35, 38), (45, 52), (75, 15)]), "other"),
        (drawn([(40, 35), (62, 35)]), "other"),
        (drawn(*[[(x, 18), (x, 52)] for x in (35, 46, 57, 68)], [(27, 45), (77, 25)]), "other"),
        (drawn(), "empty"),
        (drawn([(3, 0), (3, 69)], [(106, 0), (106, 69)], [(0, 66), (109, 66)]), "empty"),
    ],
    ids=["word", "grade", "letter", "tick", "dash", "tally", "paper", "cell"],
)
def test_what_is_not_a_plain_number(recogniser, crop, status):
    assert recogniser.recognise([crop])[0].status == status


def test_ink_that_breaks_the_pattern_is_unsure(recogniser):
    fits, misfit = recogniser.recognise([printed("245"), printed("24.5")], pattern=r"\d+")
    assert (fits.text, fits.status) == ("245", "ok")
    assert (misfit.text, misfit.status) == ("24.5", "unsure")


def test_centres_fall_on_their_characters(recogniser):
    width = FONT.getlength("0")
    [reading] = recogniser.recognise([printed("2058")])
    assert reading.centres == pytest.approx(MARGIN + width * (np.arange(4) + 0.5), abs=0.6 * width)


def test_threads_and_batches_change_nothing(recogniser, handwritten):
    crops = handwritten[0][:24]
    with ThreadPoolExecutor(4) as pool:
        singly = list(pool.map(lambda crop: recogniser.recognise([crop])[0], crops))
    together = recogniser.recognise(crops)
    assert [r.text for r in singly] == [r.text for r in together]
    assert [r.confidence for r in singly] == pytest.approx([r.confidence for r in together], abs=1e-3)
    assert recogniser.recognise([]) == []


def test_another_kind_of_network_is_refused():
    with pytest.raises(ModelError, match="CTC"):
        LineRecogniser(nn.Network(nn.Dense(10)).build((28, 28)))
