"""The recipe on drawn shapes alone, which need neither the data folder nor fonts."""

import csv
from random import Random

import cv2
import numpy as np
import pytest

from cifre import nn
from cifre.reader.adaptation.lessons import Lesson
from cifre.reader.recognition.decoding import ALPHABET
from training import recipe, samples, shapes, texts
from training.crops import Crop, load_crops
from training.hands import Hand
from training.muon import orthogonal
from training.revision import to_revise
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
    first, second = (Sampler(sources, seed=3).lessons(200) for _ in range(2))
    for lesson, same in zip(first, second, strict=True):
        assert np.array_equal(lesson.pixels, same.pixels) and lesson.spellings == same.spellings
        assert set("".join(lesson.spellings)) <= set(ALPHABET)


def test_only_misread_lessons_are_revised():
    row = [
        (24 * i, Lesson(np.zeros((32, 16), np.uint8), (text,))) for i, text in enumerate(["12", "34", "5,6"])
    ]
    outputs = np.eye(len(ALPHABET) + 1)[[("_" + ALPHABET).index(symbol) for symbol in "1_2___3_9___5.6___"]]
    [lesson] = to_revise([row], outputs[None])
    assert lesson.spellings == ("34",)
    assert not list(to_revise([[(24, lesson)]], outputs[None]))


def test_muons_step_keeps_the_directions_and_evens_out_their_sizes():
    gradient = np.random.default_rng(0).standard_normal((3, 3, 16, 48)) * np.geomspace(1, 20, 48)
    u, _, v = np.linalg.svd(gradient.reshape(-1, 48), full_matrices=False)
    step = orthogonal(gradient.astype(np.float32)).reshape(-1, 48)
    assert np.corrcoef(step.ravel(), (u @ v).ravel())[0, 1] > 0.97


def test_a_group_is_held_back_whole(tmp_path):
    cv2.imwrite(str(tmp_path / "a.png"), np.zeros((4, 4), np.uint8))
    with (tmp_path / "labels.csv").open("w", newline="") as labels:
        csv.writer(labels).writerows([("file", "text", "group"), *[("a.png", n, n) for n in range(50)] * 2])
    crops = load_crops(tmp_path)
    held, kept = ({crop.text for crop in crops if crop.held_back is side} for side in (True, False))
    assert held and kept and not held & kept


def test_an_interrupted_run_carries_on_from_its_checkpoint(sources, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(recipe, "SAMPLES_A_ROUND", 40)
    monkeypatch.setattr(recipe, "BATCH_ROWS", 4)

    def train(rounds):
        caplog.clear()
        with caplog.at_level("INFO"):
            model = recipe.train(recipe.line_network(), sources, tmp_path, rounds, threads=1)
        return nn.load(model).get_weights()["0.weights"], [record.args[0] for record in caplog.records]

    first, _ = train(1)
    second, rounds_run = train(2)
    assert rounds_run == [2]
    assert 0 < np.abs(second - first).max() < 0.01
