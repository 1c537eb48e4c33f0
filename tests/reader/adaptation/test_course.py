"""A writer who draws 7 as a triangle and never writes 5, 6, 8 or 9."""

from random import Random

import cv2
import numpy as np
import pytest

import cifre
from cifre.errors import DataError, ModelError
from cifre.reader.adaptation import tuning
from cifre.reader.recognition.choice import load_recogniser
from cifre.reader.recognition.shipped import DIGIT_MODEL

MISLABELLED = 5


def written(text, random):
    paper = np.full((48, 26 * len(text) + 16), random.randint(180, 255), np.uint8)
    for i, character in enumerate(text):
        x, y = 8 + 26 * i, 36 + random.randint(-2, 2)
        if character == "7":
            hourglass = np.array([(x, y - 22), (x + 20, y - 22), (x, y), (x + 20, y)])
            cv2.polylines(paper, [hourglass], True, 30, 2)
        else:
            cv2.putText(paper, character, (x, y), cv2.FONT_HERSHEY_SIMPLEX, 1.1, 30, 2)
    return paper


def examples(count, digits="0123477", seed=0):
    random = Random(seed)
    return [
        (written(text, random), text) for text in ("".join(random.choices(digits, k=3)) for _ in range(count))
    ]


def steps(patch, count):
    patch.setattr(tuning, "FEWEST_STEPS", count)
    patch.setattr(tuning, "MOST_STEPS", count)


@pytest.fixture(scope="module")
def adapted(tmp_path_factory):
    pairs, shares = examples(100), []
    pairs[MISLABELLED] = (written("102", Random(0)), "431")
    path = tmp_path_factory.mktemp("adapted") / "model.safetensors"
    with pytest.MonkeyPatch.context() as patch:
        steps(patch, 70)
        return cifre.adapt(pairs, path, threads=1, progress=shares.append), path, shares


def test_the_handwriting_is_learnt(adapted):
    result, path, _ = adapted
    assert result.improved and result.before.fields == result.after.fields == 20
    unseen = examples(40, seed=1)
    assert cifre.evaluate(unseen).accuracy < 0.7
    assert cifre.evaluate(unseen, path).accuracy > 0.95


def test_digits_that_the_examples_lack_are_remembered(adapted):
    assert cifre.evaluate(examples(40, "5689"), adapted[0].recogniser).accuracy > 0.95


def test_a_wrong_label_is_listed(adapted):
    assert (MISLABELLED, "431", "102") in [(s.index, s.text, s.read) for s in adapted[0].suspects]


def test_progress_rises_to_the_end(adapted):
    shares = adapted[2]
    assert shares == sorted(shares) and shares[0] < 0.1 and shares[-1] == 1


def test_a_worse_model_is_never_handed_back(tmp_path, monkeypatch):
    steps(monkeypatch, 4)
    monkeypatch.setattr(tuning, "PEAK_RATE", 1.0)
    result = cifre.adapt(examples(30, "01234"), tmp_path / "model.safetensors", threads=1)
    assert not result.improved and result.after == result.before
    saved, given = (
        load_recogniser(path).network.get_weights() for path in (tmp_path / "model.safetensors", None)
    )
    assert all(np.array_equal(saved[name], given[name]) for name in given)


def test_rows_not_yet_labelled_are_left_out_and_listed(monkeypatch):
    steps(monkeypatch, 1)
    pairs = [(crop, text if i < 25 else "") for i, (crop, text) in enumerate(examples(45, "01234"))]
    result = cifre.adapt(pairs, threads=1)
    assert result.before.fields == 5
    assert {suspect.index for suspect in result.suspects} == set(range(25, 45))


def test_copies_of_one_picture_are_too_few():
    with pytest.raises(DataError, match="at least 20 pictures of numbers, not 3"):
        cifre.adapt(examples(3) * 10)


def test_cancelling_writes_nothing(tmp_path):
    def cancel(_):
        raise InterruptedError

    with pytest.raises(InterruptedError):
        cifre.adapt(examples(25), tmp_path / "model.safetensors", threads=1, progress=cancel)
    assert not list(tmp_path.iterdir())


def test_a_digit_model_is_refused():
    with pytest.raises(ModelError, match="only a line model"):
        cifre.adapt(examples(25), model=DIGIT_MODEL)
