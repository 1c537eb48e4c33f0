import cv2
import numpy as np
import pytest

import cifre
from cifre import nn
from cifre.data import mnist
from cifre.reader import specimens
from cifre.reader.recognition.digits import DigitRecogniser, as_mnist
from cifre.reader.recognition.shipped import DIGIT_MODEL


def crop(text, spacing=0.2):
    pen = specimens.Pen(np.random.default_rng(4), 40, (64, 40 * len(text) + 40))
    pen.spacing = spacing
    pen.write(text, 15, 32)
    return (235 - 200 * pen.ink).astype(np.uint8)


class ThreeOrEight:
    def outputs(self, x):
        return np.tile([0, 0, 0, 0.7, 0, 0, 0, 0, 0.3, 0], (len(x), 1))


def test_normalising_an_enlarged_mnist_digit_gives_it_back():
    digits = mnist().x_test[:40]
    again = [as_mnist(np.pad(cv2.resize(digit, None, fx=3, fy=3), ((5, 40), (30, 2)))) for digit in digits]
    assert (
        np.mean([np.corrcoef(a.ravel(), b.ravel())[0, 1] for a, b in zip(digits, again, strict=True)]) > 0.9
    )


@pytest.mark.parametrize(("text", "spacing"), [("113", 0.2), ("007", 0.2), ("-20.5", 0.2), ("300", -0.03)])
def test_fields_are_read_with_the_shipped_classifier(text, spacing):
    [page] = cifre.read(crop(text, spacing), DIGIT_MODEL, layout="field")
    assert page.to_text(marks=False) == text


def test_label_smoothing_is_not_taken_for_doubt():
    assert next(cifre.read(crop("113"), DIGIT_MODEL, layout="field")[0].fields).status == "ok"


def test_a_pattern_picks_a_runner_up_without_raising_its_confidence():
    recognise = DigitRecogniser(ThreeOrEight()).recognise
    [free], [steered], [misfit] = (recognise([crop("0")], pattern, 0.5) for pattern in (None, "8", r"\d\d"))
    assert (free.text, free.status, free.alternatives[0][0]) == ("3", "ok", "8")
    assert (steered.text, steered.status, steered.confidence) == ("8", "unsure", pytest.approx(0.3))
    assert (misfit.text, misfit.status) == ("3", "unsure")


@pytest.mark.parametrize("shape", [(28, 28), (784,)])
def test_any_mnist_classifier_can_read(tmp_path, shape):
    data = mnist()
    network = nn.Network(nn.Dense(30), nn.Sigmoid(), nn.Dense(10), nn.Sigmoid(), seed=0)
    network.fit(
        data.x_train[:8000].reshape(-1, *shape), data.y_train[:8000], epochs=3, batch_size=10, progress=False
    )
    network.save(tmp_path / "own")
    assert cifre.read(crop("101"), tmp_path / "own")[0].to_text(marks=False) == "101"


def test_a_network_for_another_job_is_refused(tmp_path):
    nn.Network(nn.Dense(2), classes=["a", "b"]).build((5,)).save(tmp_path / "other")
    with pytest.raises(cifre.ModelError, match="cannot read numbers"):
        cifre.Reader(tmp_path / "other")
