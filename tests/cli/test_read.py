import csv
import json
import os
import shutil
import signal
import subprocess
import sys
from functools import partial
from pathlib import Path

import openpyxl
import pytest
from PIL import Image

from cifre.reader.batches.jobs import Settings, read_parts, workers_for
from cifre.reader.batches.parts import find_parts
from cifre.reader.pipeline import Reader
from cifre.reader.recognition.shipped import LINE_MODEL
from cifre.reader.workspace import Workspace

EXAMPLES = Path(__file__).parents[2] / "examples"
NUMBERS = EXAMPLES / "numbers.jpg"


@pytest.fixture
def run(command):
    return partial(command, "read")


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "scans").mkdir()
    for number in (10, 2, 1):
        shutil.copy(NUMBERS, folder / f"page{number}.jpg")
    return folder


def origins(jsonl):
    return [(Path(page["file"]).name, page["page"]) for page in map(json.loads, jsonl.splitlines())]


def test_the_command_reads_standard_input(run):
    command = [Path(sys.executable).with_name("cifre"), "read", "-", "--no-marks"]
    result = subprocess.run(command, input=NUMBERS.read_bytes(), capture_output=True, check=True)
    assert result.stdout.decode() == run(NUMBERS, "--no-marks")[1] != ""


def test_a_bad_file_is_named_and_the_rest_are_read_in_order(run, folder):
    (folder / "page3.jpg").write_bytes(b"broken")
    (folder / "notes.txt").touch()
    blank = Image.new("L", (60, 60), 255)
    blank.save(folder / "page4.pdf", save_all=True, append_images=[blank] * 5)
    status, out, err = run(folder, "--format", "jsonl")
    assert status == 1
    assert origins(out) == [
        ("page1.jpg", 1),
        ("page2.jpg", 1),
        *(("page4.pdf", n) for n in range(1, 7)),
        ("page10.jpg", 1),
    ]
    assert "page3.jpg: not a JPEG" in err
    assert "9 read, 1 failed" in err


def test_processes_give_the_same_output(run, folder):
    assert run(folder, "--jobs", 2)[:2] == run(folder, "--jobs", 1)[:2]


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        (["missing.jpg"], 1, "missing.jpg: No such file"),
        ([NUMBERS, "--model", "missing.safetensors"], 1, "missing.safetensors"),
        ([NUMBERS, "--pattern", "["], 2, "not a regular expression"),
        ([NUMBERS, "--locale", "klingon"], 2, "unknown locale"),
        ([NUMBERS, "--format", "xlsx"], 2, "needs a file"),
        ([NUMBERS, "--form", "missing.toml"], 2, "cannot read missing.toml"),
        ([NUMBERS, "--one-row-per", "cell"], 2, "add --form"),
        ([NUMBERS, "-o", "out.doc"], 2, "--format"),
        ([NUMBERS, "-o", "out.csv", "--format", "jsonl"], 2, "contradicts"),
        ([NUMBERS, "-o", "nowhere/out.csv"], 2, "no folder"),
    ],
)
def test_a_wrong_call_gets_one_line(run, arguments, status, cause):
    code, out, err = run(*arguments)
    assert (code, out, err.count("\n")) == (status, "", 1)
    assert cause in err


def test_an_output_is_replaced_only_on_request_and_only_by_a_result(run, tmp_path):
    (output := tmp_path / "out.txt").write_text("precious")
    assert run(NUMBERS, "-o", output)[0] == 2
    assert run("missing.jpg", "-o", output, "--overwrite")[0] == 1
    assert output.read_text() == "precious"
    assert run(NUMBERS, "-o", output, "--overwrite", "--no-marks")[0] == 0
    assert output.read_text() == run(NUMBERS, "--no-marks")[1]
    assert list(tmp_path.iterdir()) == [output]


def test_a_stopped_run_resumes_without_rereading(run, folder, monkeypatch):
    output, seen, read_picture = folder.with_name("out.xlsx"), [], Reader.read_picture

    def stopping_at_the_third(reader, picture):
        seen.append(Path(picture.file).stem)
        if len(seen) == 3:
            raise KeyboardInterrupt
        return read_picture(reader, picture)

    monkeypatch.setattr(Reader, "read_picture", stopping_at_the_third)
    call = folder, "-o", output, "--min-confidence", 1
    assert run(*call)[0] != 0
    assert not output.exists()
    shutil.copy(EXAMPLES / "desk.jpg", folder / "page2.jpg")
    with folder.with_name(".out.xlsx.journal").open("ab") as journal:
        journal.write(b"torn\tby a crash")
    assert run(*call)[0] == 0
    assert seen == ["page1", "page2", "page10", "page2", "page10"]
    numbers, checks = openpyxl.load_workbook(output)
    assert checks.max_row - 1 == sum(str(cell).endswith("?") for row in numbers.values for cell in row) > 0
    assert sorted(folder.parent.iterdir()) == [output, folder]


def test_a_fault_on_one_picture_costs_only_that_picture(run, folder, monkeypatch):
    read_picture = Reader.read_picture
    monkeypatch.setattr(
        Reader, "read_picture", lambda r, p: [][0] if "page2" in p.file else read_picture(r, p)
    )
    status, out, err = run(folder, "--format", "jsonl")
    assert (status, origins(out)) == (1, [("page1.jpg", 1), ("page10.jpg", 1)])
    assert "page2.jpg, page 1: could not be read" in err


def test_overlays_of_pictures_with_one_name_are_all_kept(run, tmp_path):
    assert run(NUMBERS, NUMBERS, "--overlay", tmp_path)[0] == 0
    assert sorted(path.name for path in tmp_path.iterdir()) == [
        "numbers (2).overlay.jpg",
        "numbers.overlay.jpg",
    ]


def test_a_workspace_takes_each_page_once(run, folder):
    for _ in range(2):
        status, out, err = run(folder / "page1.jpg", folder / "page2.jpg", "--workspace", "work")
        assert (status, out) == (0, "")
    assert "cifre serve --workspace work" in err
    with Workspace("work") as workspace:
        assert len(workspace.entries()) == 2


def test_a_stack_of_forms_becomes_one_table_and_the_foreign_page_is_named(run):
    forms = EXAMPLES / "forms"
    status, out, err = run(forms / "exams", NUMBERS, "--form", forms / "exam.toml", "--format", "csv")
    rows = list(csv.DictReader(out.splitlines()))
    assert (status, [Path(row["file"]).name for row in rows]) == (1, ["1.jpg", "2.jpg", "3.jpg"])
    assert list(rows[0])[:5] == ["file", "page", "status", "student", "q1"]
    assert (rows[2]["status"], "total = q1 .. q6 fails" in rows[2]["reason"]) == ("unsure", True)
    assert "numbers.jpg, page 1: does not fit the form" in err


def test_what_is_sent_to_a_cluster_needs_none_of_this_machines_files(folder):
    Image.new("L", (60, 60), 255).save(folder / "two.pdf", save_all=True, append_images=[Image.open(NUMBERS)])
    (folder / "broken.png").write_bytes(b"broken")
    parts = [part for part in find_parts(folder) if "page1" not in part.name]
    at_home, packed = list(read_parts(parts, Settings())), [part.packed() for part in parts]
    shutil.rmtree(folder)
    assert list(read_parts(packed, Settings(LINE_MODEL.read_bytes()))) == at_home
    assert [len(outcome.pages) for outcome in at_home] == [0, 1, 1, 1]


def test_a_cluster_that_loses_a_worker_loses_no_page(tmp_path):
    from distributed import LocalCluster

    for number in range(12):
        shutil.copy(NUMBERS, tmp_path / f"{number}.jpg")
    parts, settings, names = list(find_parts(tmp_path)), Settings(), []
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster,
        workers_for(parts, settings, cluster=cluster.scheduler_address) as workers,
    ):
        for outcome in read_parts(parts, settings, workers):
            names += [Path(page.file).stem for page in outcome.pages if page.lines]
            if len(names) == 3:
                os.kill(cluster.workers[0].pid, getattr(signal, "SIGKILL", signal.SIGTERM))
    assert names == list(map(str, range(12)))
