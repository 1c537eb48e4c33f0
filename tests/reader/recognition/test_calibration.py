import numpy as np
import pytest

from cifre.errors import ModelError
from cifre.reader.recognition.calibration import Calibration, Verdict
from cifre.reader.recognition.decoding import Candidate


def judge(probabilities, **options):
    candidates = [Candidate(text, p, tuple(range(len(text)))) for text, p in probabilities.items()]
    return Calibration(threshold=0.9).judge(candidates, **options)


@pytest.mark.parametrize(
    ("probabilities", "text", "status"),
    [
        ({"12": 0.99, "17": 0.01}, "12", "ok"),
        ({"12": 0.7, "17": 0.3}, "12", "unsure"),
        ({"": 0.99, "1": 0.01}, "", "empty"),
        ({"?": 0.99, "8": 0.01}, "", "other"),
        ({"": 0.6, "1": 0.4}, "1", "unsure"),
        ({"?": 0.6, "8": 0.4}, "8", "unsure"),
        ({"508?": 1.0}, "508", "unsure"),
        ({"???0??": 1.0}, "", "other"),
    ],
)
def test_statuses(probabilities, text, status):
    reading = judge(probabilities)
    assert (reading.text, reading.status) == (text, status)
    assert len(reading.centres) == len(text)


def test_runners_up_are_numbers():
    assert judge({"12": 0.6, "?": 0.3, "17": 0.1}).alternatives == (("17", pytest.approx(0.1, abs=1e-3)),)


def test_runners_up_share_what_the_confidence_leaves():
    candidates = [
        Candidate("12", 0.98, (0, 1)),
        Candidate("17", 0.015, (0, 1)),
        Candidate("72", 0.005, (0, 1)),
    ]
    reading = Calibration(slope=0.5).judge(candidates)
    (_, second), (_, third) = reading.alternatives
    assert reading.confidence < 0.9
    assert reading.confidence + second + third == pytest.approx(1, abs=0.01)
    assert second == pytest.approx(3 * third)


def test_runners_up_that_fit_the_pattern_are_not_crowded_out():
    reading = judge({"1": 0.5, **{f"1{n}": 0.05 for n in range(9)}, "7": 0.001}, pattern=r"\d")
    assert "7" in dict(reading.alternatives)


def test_an_odd_digit_is_guessed_rather_than_dropped():
    reading = judge({"1?5": 0.7, "145": 0.3})
    assert (reading.text, reading.status) == ("145", "unsure")


def test_the_caller_may_set_the_threshold():
    assert judge({"12": 0.7}, min_confidence=0.6).status == "ok"
    assert judge({"12": 0.95}, min_confidence=0.99).status == "unsure"


def test_a_misfit_is_unsure_at_any_threshold():
    reading = judge({"12": 1.0}, pattern=r"\d", min_confidence=0)
    assert (reading.text, reading.status) == ("12", "unsure")


def test_fitting_recovers_a_known_overconfidence():
    random = np.random.default_rng(0)
    claimed = random.uniform(-2, 6, 20_000)
    extra = random.integers(4, size=len(claimed))
    right = random.random(len(claimed)) < 1 / (1 + np.exp(0.4 - 0.5 * claimed - 0.3 * extra))
    texts = ["1.00" + "0" * count for count in extra]
    fitted = Calibration().refitted(list(map(Verdict, 1 / (1 + np.exp(-claimed)), right, texts)))
    assert (fitted.slope, fitted.shift, fitted.per_digit) == pytest.approx((0.5, -0.4, 0.3), abs=0.05)


def test_fitting_survives_a_few_samples_that_are_all_right():
    fitted = Calibration().refitted([Verdict(p, True) for p in (0.99, 1.0, 0.9)])
    assert fitted.confidence(0.2) < 0.5 < fitted.confidence(0.9) < 1


def test_the_threshold_suits_the_hardest_set():
    easy = [Verdict(0.999, True)] * 100 + [Verdict(0.85, True)]
    hard = [Verdict(0.999, True)] * 100 + [Verdict(0.93, False)] * 10
    assert Calibration().made_safe([easy]).threshold == 0.9
    assert 0.93 <= Calibration().made_safe([easy, hard]).threshold < 0.95


@pytest.mark.parametrize("stored", [3, {"tilt": 1}, {"slope": "1"}, {"shift": float("nan")}, {"slope": 1e9}])
def test_a_damaged_calibration_is_refused(stored):
    with pytest.raises(ModelError, match="calibration"):
        Calibration.from_notes({"calibration": stored})
