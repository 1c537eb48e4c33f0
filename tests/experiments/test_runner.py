import json

import pytest

from cifre import nn
from cifre.errors import DataError, SettingError
from cifre.experiments import EXPERIMENTS, reproduce, runner
from cifre.experiments.experiment import Experiment, Group, Published


@pytest.fixture
def calls(monkeypatch):
    """Puts made-up experiments in place of the real ones, and lists their runs. Seed s measures s / 10."""
    calls = []

    def experiment(name, published, seconds):
        def run(bench):
            calls.append((name, bench.seed))
            if calls.count(("quick", 3)) == 1 and bench.seed == 3:
                raise KeyboardInterrupt
            return {"measured": bench.seed / 10}, nn.Network(nn.Dense(2)).build([1])

        return Experiment(name, "<b>", run, Published(published, "thesis", 0.05), seconds)

    experiments = [experiment("long", 0.06, 100), experiment("slow", 0.1, 50), experiment("quick", 0.25, 1)]
    monkeypatch.setattr(runner, "GROUPS", [Group("made-up", "Made up", "", experiments, [])])
    monkeypatch.setattr(runner, "EXPERIMENTS", {each.name: each for each in experiments})
    return calls


def results_in(folder):
    return json.loads((folder / "results.json").read_text())


def test_an_interrupted_run_keeps_what_it_finished(tmp_path, calls):
    with pytest.raises(KeyboardInterrupt):
        reproduce(["quick"], tmp_path)
    assert results_in(tmp_path)[0]["runs"] == [0, 0.1, 0.2]
    reproduce(["quick"], tmp_path)
    assert [seed for _, seed in calls] == [0, 1, 2, 3, 3, 4]
    assert results_in(tmp_path) == [
        {"name": "quick", "published": 0.25, "measured": 0.2, "agrees": True, "runs": [0, 0.1, 0.2, 0.3, 0.4]}
    ]


def test_a_long_experiment_runs_once_and_last_and_its_miss_shows(tmp_path, calls):
    long, *_ = reproduce(["all"], tmp_path, seeds=2)
    assert calls == [("quick", 0), ("slow", 0), ("quick", 1), ("slow", 1), ("long", 0)]
    assert not long.agrees
    page = (tmp_path / "report.html").read_text()
    assert "1 of the 3 experiments" in page and "&lt;b&gt;" in page


def test_with_no_names_a_slow_machine_still_ends_in_time(tmp_path, calls, monkeypatch):
    def clock():
        return sum(2 * runner.EXPERIMENTS[name].seconds for name, _ in calls)

    monkeypatch.setattr(runner, "monotonic", clock)
    reproduce([], tmp_path, seeds=3)
    assert calls == [("quick", 0), ("slow", 0), ("quick", 1), ("slow", 1), ("quick", 2)]
    assert clock() < runner.BUDGET_SECONDS


def test_someone_elses_results_are_not_replaced(tmp_path, calls):
    (tmp_path / "results.json").write_text("precious")
    with pytest.raises(SettingError, match="another folder"):
        reproduce(["quick"], tmp_path)
    assert (tmp_path / "results.json").read_text() == "precious"


@pytest.mark.parametrize("content", ["{", "[]", '{"format": 2, "runs": []}', '{"format": 1, "runs": [{}]}'])
def test_a_damaged_run_is_named(tmp_path, calls, content):
    (tmp_path / "runs").mkdir()
    (tmp_path / "runs/quick.json").write_text(content)
    with pytest.raises(DataError, match=r"quick\.json is damaged"):
        reproduce(["quick"], tmp_path)


def test_names_bring_along_what_they_are_compared_with():
    assert [each.name for each in runner.choose(["dropout"])] == ["overfitting", "dropout"]
    assert runner.choose(["all"]) == list(EXPERIMENTS.values())
