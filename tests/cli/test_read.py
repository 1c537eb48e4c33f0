import json
import shutil
import subprocess
import sys
from pathlib import Path

import openpyxl
import pytest
from PIL import Image

from cifre.cli import main
from cifre.reader import batch
from cifre.reader.pipeline import Reader

EXAMPLES = Path(__file__).parents[2] / "examples"
NUMBERS = EXAMPLES / "numbers.jpg"


@pytest.fixture
def run(monkeypatch, capfd):
    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["cifre", "read", *map(str, arguments)])
        with pytest.raises(SystemExit) as ending:
            main()
        return ending.value.code, *capfd.readouterr()

    return run


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "scans").mkdir()
    for number in (10, 2, 1):
        shutil.copy(NUMBERS, folder / f"page{number}.jpg")
    return folder


def origins(jsonl):
    return [(Path(page["file"]).name, page["page"]) for page in map(json.loads, jsonl.splitlines())]


def test_the_command_reads_standard_input():
    command = [Path(sys.executable).with_name("cifre"), "read", "-", "--no-marks"]
    result = subprocess.run(command, input=NUMBERS.read_bytes(), capture_output=True, check=True)
    assert result.stdout.decode() == (EXAMPLES / "numbers.txt").read_text()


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
    assert output.read_text() == (EXAMPLES / "numbers.txt").read_text()
    assert list(tmp_path.iterdir()) == [output]


def test_a_stopped_run_resumes_without_rereading(run, folder, monkeypatch):
    output, seen, read_pictures = folder.with_name("out.xlsx"), [], Reader.read_pictures

    def stopping_at_the_third(reader, pictures):
        seen.extend(Path(picture.file).stem for picture in pictures)
        if pictures and len(seen) == 3:
            raise KeyboardInterrupt
        return read_pictures(reader, pictures)

    monkeypatch.setattr(Reader, "read_pictures", stopping_at_the_third)
    call = folder, "-o", output, "--min-confidence", 1
    assert run(*call)[0] != 0
    assert not output.exists()
    shutil.copy(EXAMPLES / "desk.jpg", folder / "page2.jpg")
    assert run(*call)[0] == 0
    assert seen == ["page1", "page2", "page10", "page2", "page10"]
    numbers, checks = openpyxl.load_workbook(output)
    assert checks.max_row - 1 == sum(str(cell).endswith("?") for row in numbers.values for cell in row) > 0
    assert sorted(folder.parent.iterdir()) == [output, folder]


def test_overlays_of_pictures_with_one_name_are_all_kept(run, tmp_path):
    assert run(NUMBERS, NUMBERS, "--overlay", tmp_path)[0] == 0
    assert sorted(path.name for path in tmp_path.iterdir()) == [
        "numbers-2.overlay.jpg",
        "numbers.overlay.jpg",
    ]


def test_a_cluster_that_loses_a_worker_loses_no_page(tmp_path):
    from distributed import LocalCluster

    for number in range(16):
        shutil.copy(NUMBERS, tmp_path / f"{number}.jpg")
    parts, settings, names = list(batch.find_parts(tmp_path)), batch.Settings(), []
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster,
        batch.workers_for(parts, settings, cluster=cluster.scheduler_address) as workers,
    ):
        for outcome in batch.read_parts(parts, settings, workers):
            names += [Path(page.file).stem for page in outcome.pages if page.lines]
            if len(names) == 3:
                cluster.workers[0].process.process._process.kill()
    assert names == list(map(str, range(16)))
