import json
from pathlib import Path

from cifre.experiments import runner


def test_a_group_gives_a_table_results_and_a_report(command):
    status, out, _ = command("reproduce", "neuron", "-o", "out", "--seeds", 2)
    assert status == 0
    assert out.splitlines()[1].split() == ["neuron-easy", "0.090", "0.094", "yes"]
    easy, saturated, *_ = results = json.loads(Path("out/results.json").read_text())
    assert (easy["name"], easy["published"], round(easy["measured"], 2)) == ("neuron-easy", 0.09, 0.09)
    assert saturated["published"] is None
    assert [result["agrees"] for result in results] == [True] * 5
    assert Path("out/report.html").read_text().count("data:image/png") == 2


def test_with_no_name_it_says_how_to_run_what_did_not_fit(command, monkeypatch):
    monkeypatch.setattr(runner, "BUDGET_SECONDS", 0)
    status, _, err = command("reproduce", "-o", "out")
    assert status == 0 and "expanded-dropout" in err and "cifre reproduce all -o out" in err


def test_an_unknown_name_is_answered_with_the_known_ones(command):
    status, _, err = command("reproduce", "spiral", "-o", "out")
    assert status == 2 and "neuron, spirals, regression" in err
    assert not Path("out").exists()
