import itertools
import math
from collections import defaultdict

import numpy as np
import pytest

from cifre.reader.recognition import decoding
from cifre.reader.recognition.decoding import ALPHABET, Candidate, decode, merge, search


def look(probabilities):
    return [Candidate(text, p, tuple(range(len(text)))) for text, p in probabilities.items()]


def certain(path):
    """Outputs that follow `path`, in which `_` is the blank."""
    return np.eye(len(ALPHABET) + 1)[[("_" + ALPHABET).index(symbol) for symbol in path]]


@pytest.mark.parametrize("seed", range(5))
def test_search_agrees_with_summing_every_path(seed, monkeypatch):
    monkeypatch.setattr(decoding, "BEAM_WIDTH", 9)  # all the texts that three steps can spell
    steps = np.random.default_rng(seed).dirichlet([3, 3, 3], size=3)
    exact = defaultdict(float)
    for path in itertools.product(range(3), repeat=3):
        text = "".join("_12"[symbol] for symbol, _ in itertools.groupby(path)).replace("_", "")
        exact[text] += math.prod(steps[t, symbol] for t, symbol in enumerate(path))
    assert {c.text: c.probability for c in search(steps, "12")} == pytest.approx(exact)


@pytest.mark.parametrize(("path", "text"), [("11_1_3", "113"), ("_111__", "1"), ("____", "")])
def test_only_a_blank_separates_repeats(path, text):
    assert [c.text for c in search(certain(path), ALPHABET)] == [text]


def test_characters_are_placed_where_they_were_seen():
    [found] = search(certain("_4__2_"), ALPHABET, left=10, pitch=5)
    assert found.places == (15, 30)


def test_spellings_of_one_number_are_pooled_under_the_likeliest():
    best, second = merge([look({"125": 0.35, "12,5": 0.3, "12.5": 0.2, "12, 5.-": 0.15})])
    assert (best.text, best.probability) == ("12,5", pytest.approx(0.65))
    assert second.text == "125"


@pytest.mark.parametrize(
    ("raw", "text"),
    [
        ("250.-", "250"),
        (".86", ".86"),
        ("-07", "-07"),
        (" 1  2 ", "1 2"),
        ("-", "?"),
        (".", ""),
        ("???", "?"),
    ],
)
def test_texts_are_tidied(raw, text):
    [best] = merge([look({raw: 1})])
    assert best.text == text
    assert [raw[int(place)] for place in best.places] == list(text.replace("?", ""))


def test_looks_are_averaged():
    best, _ = merge([look({"1": 0.6, "7": 0.4}), look({"7": 1.0})])
    assert (best.text, best.probability) == ("7", pytest.approx(0.7))


def test_a_pattern_settles_a_close_call():
    assert merge([look({"1215": 0.6, "12/5": 0.4})], r"\d+/\d+")[0].text == "12/5"


def test_a_pattern_does_not_overrule_plain_ink():
    assert merge([look({"1215": 0.97, "12/5": 0.03})], r"\d+/\d+")[0].text == "1215"


def test_a_pattern_chooses_the_spelling():
    assert merge([look({"1 200,5": 1})], r"\d+\.\d")[0].text == "1200.5"


@pytest.mark.parametrize(("pattern", "text"), [("17|45", "17"), (r"1\.2", "1.2")])
def test_what_fits_is_found_however_unlikely(pattern, text):
    steps = certain("1_2_-") + 1e-5
    best, second, *_ = merge([decode(steps, ALPHABET, 0, 1, pattern)], pattern)
    assert (best.text, second.text) == ("12", text)
    assert second.probability < 0.01


@pytest.mark.parametrize(
    ("one", "rival", "chance", "best"),
    [("150", "750", 0.45, "150"), ("150", "750", 0.2, "750"), ("14", "4", 0.45, "4")],
)
def test_a_leading_one_wins_a_close_call_between_long_numbers(one, rival, chance, best):
    assert merge([look({one: chance, rival: 1 - chance})])[0].text == best


@pytest.mark.parametrize(
    ("slashed", "is_kept"),
    [
        ("7/10", True),
        ("85/100", True),
        ("120/80", True),
        ("3/2025", True),
        ("235/3", False),
        ("6/962", False),
    ],
)
def test_a_doubtful_slash_stays_only_where_people_write_one(slashed, is_kept):
    best = merge([look({slashed: 0.8, slashed.replace("/", "1"): 0.2})])[0]
    assert (best.text == slashed) == is_kept


@pytest.mark.parametrize(("odd", "best"), [(0.6, "2001"), (0.99, "2.00.1")])
def test_an_odd_shape_loses_only_a_close_call(odd, best):
    assert merge([look({"2.00.1": odd, "2001": 1 - odd})])[0].text == best
