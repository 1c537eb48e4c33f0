import io
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from workspaces import add, page, texts

from cifre import Reader
from cifre.errors import WorkspaceError
from cifre.reader.workspace import Workspace, edits, queues, snapshot

FORMAT_1 = Path(__file__).parent / "format-1"


def test_a_page_comes_back_with_its_fields_crops_picture_and_options(workspace):
    original = replace(page("bad\udcff<name>.jpg", [["007", "1,5?"]], [["1", ""], ["?", "4"]]), turns=3)
    id = workspace.add(original, Reader(layout="table", pattern=r"\d+", locale="it"))
    kept = workspace.load(id, crops="all").page
    assert kept == original
    assert all(np.array_equal(a.crop, b.crop) for a, b in zip(kept.fields, original.fields, strict=True))
    assert Image.open(io.BytesIO(workspace.picture(id))).size == original.size
    reader = workspace.options(id).reader()
    assert (reader.layout, reader.pattern, reader.locale) == ("table", r"\d+", "it")


def test_a_kept_picture_has_lost_its_exif_data():
    photo = Image.new("RGB", (900, 600), "white")
    photo.info["comment"], photo.getexif()[0x010F] = b"at home", "Maker"
    kept = Image.open(io.BytesIO(snapshot(replace(page(), picture=photo))))
    assert (kept.format, dict(kept.getexif()), kept.info.get("comment")) == ("JPEG", {}, None)


def test_a_page_added_again_is_not_doubled_and_keeps_its_corrections(workspace):
    _, cells = add(workspace, "photos/a.jpg", [["1?", "2?"]])
    edits.answer(workspace, cells[0], "7")
    assert add(workspace, "a.jpg", [["3", "4"]])[1] == cells
    add(workspace, "b.jpg", [["5", "6"]])
    assert texts(workspace) == ["7 4", "5 6"]


def test_only_an_unedited_page_takes_a_new_layout(workspace):
    add(workspace, lines=[["1", "2"]])
    _, cells = add(workspace, table=[["3", "4"]])
    assert texts(workspace) == ["3\t4"]
    edits.answer(workspace, cells[1], "9")
    add(workspace, lines=[["5", "6"]])
    assert texts(workspace) == ["5\t9"]


def test_a_new_reading_reaches_the_unchecked_cells_in_its_place_only(workspace):
    id, cells = add(workspace, table=[["1?", "2?", "3?"], ["4?", "5?", "6?"]])
    edits.answer(workspace, cells[0], "1")
    edits.remove(workspace, "column", cells[2])
    fresh = page(table=[["10", "20", "30"], ["40", "50", "60"]])
    shifts = [0, 2, 0, 20, 0, 0]
    moved = (
        replace(f, box=f.box._replace(top=f.box.top + shift))
        for f, shift in zip(fresh.fields, shifts, strict=True)
    )
    workspace.refresh(id, fresh.with_fields(moved))
    assert texts(workspace) == ["1\t20\n4?\t50"]
    assert workspace.load(id).cells[cells[0]].reading.status == "unsure"


def test_every_answer_that_was_acknowledged_survives_a_kill(workspace):
    _, cells = add(workspace, table=[["1?"] * 20] * 20)
    script = f"""
from cifre.reader.workspace import Workspace, edits
workspace = Workspace({str(workspace.folder)!r})
for cell in {cells}:
    edits.answer(workspace, cell, str(cell))
    print(cell, flush=True)
input()
"""
    with subprocess.Popen(
        [sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as child:
        acknowledged = [int(child.stdout.readline()) for _ in range(30)]
        child.kill()
    with Workspace(workspace.folder) as reopened:
        [stored] = reopened.pages()
        assert [stored.cells[cell].answer for cell in acknowledged] == list(map(str, acknowledged))
        assert reopened.summary().checked == sum(cell.answer is not None for cell in stored.cells.values())


def test_a_full_disk_loses_nothing_and_leaves_no_half_page(workspace):
    _, [cell] = add(workspace, lines=[["1?"]])
    with workspace.database.reading() as db:
        db.execute("PRAGMA max_page_count = 1")  # as many as it has now
    with pytest.raises(WorkspaceError, match="full"):
        add(workspace, "b.jpg", table=[["1"] * 30] * 30)
    edits.answer(workspace, cell, "2")
    assert texts(workspace) == ["2"]


@pytest.mark.parametrize(
    ("statement", "message"),
    [("PRAGMA user_version = 2", "has format 2"), ("PRAGMA application_id = 0", "another program")],
)
def test_another_format_is_refused_untouched(tmp_path, statement, message):
    file = shutil.copytree(FORMAT_1, tmp_path / "copy") / "workspace.sqlite"
    with closing(sqlite3.connect(file)) as db:
        db.execute(statement)
    before = file.read_bytes()
    with pytest.raises(WorkspaceError, match=message):
        Workspace(file.parent, create=True)
    assert file.read_bytes() == before


def test_what_is_no_workspace_is_named(tmp_path):
    with pytest.raises(WorkspaceError, match="is not a workspace"):
        Workspace(tmp_path)
    (tmp_path / "workspace.sqlite").write_text("not SQLite " * 99)
    with pytest.raises(WorkspaceError, match="not a database"):
        Workspace(tmp_path)


def test_a_workspace_of_format_1_opens(tmp_path):
    """Never make this fixture again: it stands for the workspaces that people already have."""
    with Workspace(shutil.copytree(FORMAT_1, tmp_path / "copy")) as old:
        assert texts(old) == ["007 12,5\n\nRossi\t4?\n6\t\n9\t"]
        assert (old.summary().checked, queues.estimate(old).wrong) == (4, 1)
        assert old.options(1).locale == "it"
        assert next(old.load(1, crops="all").page.fields).crop.shape == (8, 8)
        edits.undo(old, 5)
        assert texts(old) == ["007 12,5\n\nRossi\t4?\n6\t\n\t"]
