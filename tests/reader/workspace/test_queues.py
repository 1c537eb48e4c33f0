from collections import Counter

import pytest
from scipy.stats import binomtest
from workspaces import add, page

from cifre.reader.workspace import edits, queues


def cells_in(workspace, queue, after=None, limit=50):
    return [stop.cell for stop in queues.upcoming(workspace, queue, after, limit)]


def test_queues_run_across_pages_and_wrap_round(workspace):
    _, (a, sure, word, b, _) = add(workspace, "1.jpg", [["1?", "2"]], [["?", "3?", ""]])
    removed, _ = add(workspace, "2.jpg", [["4?"]])
    _, (c, checked) = add(workspace, "3.jpg", [["5?", "6?"]])
    edits.remove_page(workspace, removed)
    edits.answer(workspace, checked, "6")
    assert cells_in(workspace, "doubts") == [a, b, c]
    assert cells_in(workspace, "doubts", after=sure, limit=2) == [b, c]
    assert cells_in(workspace, "doubts", after=b) == [c, a, b]
    assert cells_in(workspace, "words") == [word]
    assert cells_in(workspace, "all") == [a, sure, word, b, c]


def test_a_sample_draws_evenly_from_the_unchecked_sure_cells(workspace):
    _, (_, _, _, checked, lone) = add(workspace, "1.jpg", [["1?", "?", "", "2", "3"]])
    _, many = add(workspace, "2.jpg", [["4"] * 4])
    edits.answer(workspace, checked, "2")
    firsts = Counter()
    for _ in range(200):
        queues.draw_sample(workspace, 3)
        firsts[cells_in(workspace, "sample")[0]] += 1
    assert set(firsts) == {lone, *many}
    assert max(firsts.values()) < 80  # seven standard deviations above 40


def test_the_estimate_counts_corrected_and_removed_numbers_and_outlasts_rereading(workspace):
    id, _ = add(workspace, lines=[["1"] * 30])
    queues.draw_sample(workspace, 20)
    sample = cells_in(workspace, "sample")
    for cell, text in zip(sample, "1111111?7", strict=False):
        edits.answer(workspace, cell, text)
    edits.remove(workspace, "number", sample[-1])
    found = queues.estimate(workspace)
    assert (found.size, found.checked, found.wrong, found.is_old) == (20, 10, 3, False)
    workspace.refresh(id, page(lines=[["7"] * 30]))
    found = queues.estimate(workspace)
    assert (found.size, found.checked, found.wrong, found.is_old) == (10, 10, 3, True)


@pytest.mark.parametrize(("hits", "trials"), [(0, 100), (3, 50), (1, 1), (40, 1000)])
def test_the_interval_agrees_with_scipy(hits, trials):
    expected = binomtest(hits, trials).proportion_ci(method="wilson")
    assert queues.wilson_interval(hits, trials) == pytest.approx(expected)


def test_cells_that_a_new_layout_replaces_do_not_count_as_mistakes(workspace):
    add(workspace, lines=[["1", "2"]])
    queues.draw_sample(workspace, 2)
    add(workspace, table=[["1", "2"]])
    assert queues.estimate(workspace).checked == 0
