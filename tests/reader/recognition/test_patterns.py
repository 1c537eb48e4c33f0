import pytest

from cifre.errors import SettingError
from cifre.reader.recognition.patterns import expression_for, fits, for_each, one_of


@pytest.mark.parametrize(
    ("name", "good", "bad"),
    [
        ("integer", ["7", "007", "-12"], ["1.5", "", "1-2"]),
        ("decimal", ["7", "12,5", "-0.25", ".86"], ["1.2.3", "1/2"]),
        ("date", ["31/12/1999", "12-31-99", "2024.02.29"], ["32/01/2020", "13/13/13", "1/2-2020"]),
        ("time", ["9:05", "23.59", "12:00:30"], ["25:00", "12:60", "1200"]),
    ],
)
def test_ready_names(name, good, bad):
    assert [text for text in good + bad if fits(expression_for(name), text)] == good


def test_a_list_of_values_is_taken_literally():
    allowed = one_of(["1.5", "+3", *map(str, range(20_000, 23_000))])
    assert [text for text in ("1.5", "125", "+3", "22999", "229") if fits(allowed, text)] == [
        "1.5",
        "+3",
        "22999",
    ]


def test_a_beginning_fits_so_far():
    assert fits(r"\d{4}", "19", so_far=True)
    assert not fits(r"\d{4}", "19.", so_far=True)


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [
        ("intger", "no pattern is named"),
        ("(12", "not a regular expression"),
        (r"(\d+|\d\d?)+(\d*)*\1\2$", "too long"),
        (r"((1{999}){999}){999}", "too large"),
    ],
)
def test_bad_patterns_are_refused(pattern, cause):
    with pytest.raises(SettingError, match=cause):
        expression_for(pattern)


def test_each_crop_gets_a_pattern():
    assert for_each("1", 2) == ["1", "1"]
    assert for_each(["1", None], 2) == ["1", None]
    with pytest.raises(SettingError, match="1 patterns were given for 2"):
        for_each(["1"], 2)
