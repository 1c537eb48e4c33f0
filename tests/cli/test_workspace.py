import csv
import hashlib
import io
import json
import re
import subprocess
import sys
from pathlib import Path

import httpx
import pytest
from workspaces import add, texts

from cifre.reader.adaptation.labels import load_examples
from cifre.reader.recognition.shipped import LINE_MODEL
from cifre.reader.workspace import Workspace, edits, learning

EXAMPLES = Path(__file__).parents[2] / "examples"
MODEL = f"{LINE_MODEL.name}@{hashlib.sha256(LINE_MODEL.read_bytes()).hexdigest()[:8]}"


@pytest.fixture
def checked(tmp_path):
    with Workspace(tmp_path / "w", create=True) as workspace:
        _, cells = add(workspace, lines=[["1?"]], table=[["007", "3?", "?"]])
        for cell, text in [(cells[0], "7,5"), (cells[1], "007"), (cells[3], "Rossi")]:
            edits.answer(workspace, cell, text)
        edits.answer(workspace, edits.insert(workspace, "number", cells[0]).cell, "9")


@pytest.mark.usefixtures("checked")
def test_the_export_says_what_was_read_by_which_model_and_what_was_checked(command):
    assert command("workspace", "export", "w") == (
        0,
        "7,5 9\n\n007\t3?\tRossi\n",
        "pages: 1; doubts left: 1\n",
    )
    audit = csv.DictReader(io.StringIO(command("workspace", "export", "w", "--audit")[1].lstrip("\ufeff")))
    assert [
        [row[key] for key in ("table", "column", "text", "checked", "read", "model")] for row in audit
    ] == [
        ["0", "1", "7,5", "yes", "1", MODEL],
        ["0", "2", "9", "yes", "", ""],
        ["1", "1", "007", "yes", "007", MODEL],
        ["1", "2", "3", "no", "3", MODEL],
        ["1", "3", "Rossi", "yes", "", MODEL],
    ]
    first = json.loads(command("workspace", "export", "w", "--format", "jsonl")[1])["lines"][0][0]
    assert [first[key] for key in ("value", "status", "checked", "model")] == [7.5, "ok", True, MODEL]
    assert first["read"] == {"text": "1", "status": "unsure", "confidence": 0.5}
    assert json.loads(command("workspace", "status", "w", "--json")[1])["corrected"] == 3


@pytest.mark.usefixtures("checked")
def test_the_labels_are_what_adapting_takes(command):
    assert command("workspace", "labels", "w", "-o", "out")[0] == 0
    assert [example.text for example in load_examples("out/LABELS.csv")] == ["7,5", "007", "?"]


@pytest.mark.usefixtures("checked")
@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("export nowhere", 1, "not a workspace"),
        ("export w --only zzz", 1, "no pages named with 'zzz'"),
        ("export w -o LABELS.csv", 2, "--overwrite"),
        ("labels w -o .", 2, "--overwrite"),
        ("export w --audit -o a.xlsx", 2, "CSV"),
    ],
)
def test_wrong_calls_are_explained_and_replace_nothing(command, arguments, status, message):
    Path("LABELS.csv").write_text("mine")
    code, _, error = command("workspace", *arguments.split())
    assert (code, message in error, Path("LABELS.csv").read_text()) == (status, True, "mine")


def test_a_form_s_pages_are_reread_and_exported_under_its_rules_without_its_file(command):
    form = Path("f.toml")
    form.write_text('[tables.t]\ncolumns = ["a", "b", "c", "d"]\ndecimals = 1\nimplied_point = true')
    assert command("read", EXAMPLES / "table.jpg", "--form", form, "--workspace", "w")[0] == 0
    form.unlink()
    with Workspace("w") as workspace:
        edits.answer(workspace, workspace.load(1).outline["tables"][0][0][0], "275")
        learning.reread(workspace)
    first = next(csv.DictReader(io.StringIO(command("workspace", "export", "w", "--format", "csv")[1])))
    assert first["a"] == "27.5"


@pytest.mark.usefixtures("checked")
def test_serve_prints_its_address_and_a_kill_loses_no_answer(tmp_path):
    call = [sys.executable, "-c", "from cifre.cli import main; main()", "serve", "--port=0", "--workspace=w"]
    with subprocess.Popen(call, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as server:
        try:
            address = next(
                filter(None, (re.search(r"http://127.0.0.1:\d+/", line) for line in server.stderr))
            )[0]
            answer = httpx.put(
                f"{address}api/cells/3/answer", json={"text": "8"}, timeout=60, trust_env=False
            )
        finally:
            server.kill()
    with Workspace(tmp_path / "w") as workspace:
        assert (answer.status_code, texts(workspace)) == (200, ["7,5 9\n\n007\t8\tRossi"])
