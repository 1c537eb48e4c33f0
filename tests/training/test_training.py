"""The recipe on drawn shapes alone, which need neither the data folder nor fonts."""

import csv
from random import Random

import cv2
import numpy as np
import pytest

from cifre import nn
from cifre.reader.decoding import ALPHABET
from training import batches, recipe, samples, shapes, texts
from training.crops import Crop, load_crops
from training.hands import Hand
from training.samples import Sampler, Sources


@pytest.fixture(scope="module")
def sources():
    crop = Crop(cv2.putText(np.full((60, 90), 220, np.uint8), "2.5", (10, 42), 0, 1, 0, 2), "2.5", False)
    return Sources(
        hands={name: [Hand({})] for name in samples.HAND_SHARES},
        pen_numbers=[("7", shapes.draw(shapes.DIGITS["7"][0], 0, Random(0)))],
        crops={name: [crop] for name in ("registers", "weather", "wills", "words")},
    )


@pytest.mark.parametrize(
    ("text", "spellings"),
    [
        ("20·5", ("20.5",)),
        ("250.—", ("250", "250.-")),
        ("12kg", ("12?", "12??")),
        ("Total", ("???", "????", "?????")),
        ("", ("",)),
    ],
)
def test_spellings(text, spellings):
    assert texts.spellings(text) == spellings


def test_a_seed_gives_the_same_samples_in_the_networks_alphabet(sources):
    first, second = (batches.fresh_strips(Sampler(sources, seed=3), 200) for _ in range(2))
    for (pixels, spellings), (same_pixels, same_spellings) in zip(first, second, strict=True):
        assert np.array_equal(pixels, same_pixels) and spellings == same_spellings
        assert set("".join(spellings)) <= set(ALPHABET)


def test_a_row_is_labelled_in_the_order_of_its_strips():
    random = Random(0)
    digits = random.choices(range(1, 10), k=300)
    strips = [(np.full((32, random.randint(10, 120)), digit, np.uint8), (str(digit),)) for digit in digits]
    rows = [row for batch in batches.batches(strips, random) for row in zip(*batch, strict=True)]
    assert len(rows) > 50
    for pixels, spellings in rows:
        starts = np.diff(pixels[0].astype(int), prepend=0) > 0
        assert spellings == ("".join(map(str, pixels[0, starts])),)


def test_a_group_is_held_back_whole(tmp_path):
    cv2.imwrite(str(tmp_path / "a.png"), np.zeros((4, 4), np.uint8))
    with (tmp_path / "labels.csv").open("w", newline="") as labels:
        csv.writer(labels).writerows([("file", "text", "group"), *[("a.png", n, n) for n in range(50)] * 2])
    crops = load_crops(tmp_path)
    held, kept = ({crop.text for crop in crops if crop.held_back is side} for side in (True, False))
    assert held and kept and not held & kept


def test_an_interrupted_run_reaches_the_same_weights(sources, tmp_path_factory, monkeypatch):
    monkeypatch.setattr(recipe, "SAMPLES_A_ROUND", 40)
    whole = nn.load(recipe.train(sources, tmp_path_factory.mktemp("whole"), rounds=2, threads=1))

    def interrupt(*_):
        raise KeyboardInterrupt

    work = tmp_path_factory.mktemp("interrupted")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(recipe.log, "info", interrupt)
        recipe.train(sources, work, rounds=2, threads=1)
    resumed = nn.load(recipe.train(sources, work, rounds=2, threads=1))
    for name, weights in whole.get_weights().items():
        assert np.array_equal(weights, resumed.get_weights()[name])
