from dataclasses import replace
from decimal import Decimal

import numpy as np
import pytest
from form_pages import checked, field

ACROSS = 'columns = ["a", "b", "c", "total"]\nsums = ["total = a .. c"]\n'
BOTH_WAYS = """
columns = ["a", "b", "c", "total"]
rows = ["*", "all"]
sums = ["total = a + ... + c", "all = sum(*)"]
"""


def doubts(page):
    return {f.name: f.suggestion for f in page.fields if f.is_doubtful}


def test_a_sum_that_holds_makes_an_unsure_cell_ok():
    cell = checked(ACROSS, ["3", field("1", 0.6, _7=0.35), "5", "9"])["1 b"]
    assert (cell.status, cell.confidence > 0.99) == ("ok", True)


def test_a_sum_vouches_for_nothing_when_two_mistakes_could_cancel():
    page = checked(ACROSS, [field("1", 0.6, _7=0.4), field("7", 0.6, _1=0.4), "5", "13"])
    assert doubts(page) == {"1 a": "", "1 b": ""}
    assert page["1 a"].confidence == pytest.approx(0.6**2 / (0.6**2 + 0.4**2), abs=0.01)


def test_the_least_confidence_still_holds():
    page = checked(ACROSS, ["3", field("1", 0.6, _7=0.35), "5", "9"], min_confidence=1)
    assert page["1 b"].status == "unsure"


def test_a_sum_that_fails_blames_the_runner_up_and_changes_nothing():
    page = checked(ACROSS, ["3", field("1", 0.95, _7=0.04), "5", "15"])
    assert page["1 b"].suggestion == "7"
    assert (page["1 b"].text, page["1 b"].value, page["1 b"].status) == ("1", 1, "unsure")
    assert page["1 b"].reason == "total = a .. c in row 1 fails: the parts give 9, not 15"
    assert page["1 b"].confidence == min(f.confidence for f in page.fields)


def test_when_all_is_clearly_written_the_writers_total_is_doubted():
    assert doubts(checked(ACROSS, "20 30 40 148")) == {"1 total": ""}


def test_a_row_and_a_column_that_fail_point_at_their_crossing():
    page = checked(BOTH_WAYS, "11 12 13 36", "21 72 23 66", "31 32 33 96", "63 66 69 198")
    assert doubts(page) == {"2 b": "22"}


def test_two_mistakes_in_one_sum_are_both_mended():
    page = checked(ACROSS, [field("10", 0.9, _70=0.09), field("3", 0.9, _8=0.09), "5", "83"])
    assert {name: text for name, text in doubts(page).items() if text} == {"1 a": "70", "1 b": "8"}


def test_a_sum_settles_a_lost_point_either_way():
    assert not doubts(checked(ACROSS + "decimals = 2", "1.00 89 0.11 2.00"))
    assert doubts(checked(ACROSS + "decimals = 2", "1.00 89 0.11 90.11")) == {"1 b": "89.00"}


def test_blanks_and_dashes_count_as_nothing_and_a_blank_total_checks_nothing():
    page = checked(ACROSS, ["3", "", "?", "3"], ["3", field("4", 0.7), "5", ""])
    assert [f.status for f in page.fields] == ["ok", "empty", "other", "ok", "ok", "unsure", "ok", "empty"]


def test_a_cell_that_was_missed_comes_under_suspicion():
    page = checked(BOTH_WAYS, "11 12 13 36", ["21", "", "23", "66"], "32 34 36 102")
    assert doubts(page) == {"2 b": "22"}


def test_a_sum_lifts_no_broken_rule():
    assert list(doubts(checked(ACROSS + "range = [0, 9]", "3 12 5 20"))) == ["1 b"]


def test_a_doubt_about_a_cells_place_lifts_only_if_all_its_sums_hold():
    covered = replace(field("1"), status="unsure", reason="covered")
    assert not doubts(checked(BOTH_WAYS, [covered, "2", "3", "6"], "1 2 3 6"))
    assert "1 a" in doubts(checked(BOTH_WAYS, [covered, "2", "3", "6"], "51 2 3 56"))


@pytest.mark.parametrize(
    ("equation", "holding", "failing"),
    [
        ("a + b + c = total", "1 2 3 6", "1 2 3 7"),
        ("total = a - b + c", "1 5 3 -1", "1 5 3 9"),
        ("total = mean(a .. c)", "1 2 2 1.7", "1 2 2 1.8"),
        ("total = mean(a, b, c)", "1  2 1.5", "1  2 1.0"),
        ("100 = a .. total", "10 20 30 40", "10 20 30 41"),
        ("total = a", "1.50 2 3 1,5", "1 2 3 2"),
        ("total = a .. c", "1 2 3 6", "1 2 3 2203"),  # the same modulo the ring that the sums are taken in
    ],
)
def test_kinds_of_sum(equation, holding, failing):
    page = checked(f'columns = ["a", "b", "c", "total"]\nsums = "{equation}"', holding, failing)
    assert {name[0] for name in doubts(page)} == {"2"}


def test_a_sum_may_be_kept_to_some_columns():
    form = 'columns = ["a", "b"]\nrows = ["x", "y", "all"]\nsums = ["all = x + y for a"]'
    assert not doubts(checked(form, "1 1", "2 2", "3 9"))


def test_no_single_misreading_stays_ok_and_its_true_value_is_suggested():
    rng = np.random.default_rng(0)
    for _ in range(20):
        cents = rng.integers(100, 999, (4, 3))
        cents = np.column_stack([cents, cents.sum(axis=1)])
        texts = [[f"{n / 100:.2f}" for n in row] for row in np.vstack([cents, cents.sum(axis=0)])]
        y, x = rng.integers(5), rng.integers(4)
        true, texts[y][x] = (
            texts[y][x],
            texts[y][x][:-1] + str((int(texts[y][x][-1]) + rng.integers(1, 10)) % 10),
        )
        rows = checked(BOTH_WAYS, *texts).tables[0].rows
        assert [f for row in rows for f in row if f.is_doubtful] == [rows[y][x]]
        assert Decimal(rows[y][x].suggestion) == Decimal(true)
