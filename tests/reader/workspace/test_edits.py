import csv
import io
import random
from dataclasses import replace

import pytest
from workspaces import add, page, texts

from cifre import Form, Reader
from cifre.errors import ConflictError, MissingError, SettingError
from cifre.reader.workspace import Workspace, edits, exports


@pytest.mark.parametrize(
    ("typed", "text", "status", "value"),
    [
        (" 12,5 ", "12,5", "ok", 12.5),
        ("007", "007", "ok", None),
        ("De  Luca", "De Luca", "ok", None),
        ("", "", "empty", None),
        ("?", "", "other", None),
    ],
)
def test_an_answer_replaces_the_reading(workspace, typed, text, status, value):
    id, [cell] = add(workspace, lines=[["1?"]])
    edits.answer(workspace, cell, typed)
    [field] = workspace.load(id).page.fields
    assert (field.text, field.status, field.value) == (text, status, value)


@pytest.mark.parametrize("text", ["1" * 501, "a\0b", "\ud800"])
def test_what_no_cell_can_hold_is_refused(workspace, text):
    with pytest.raises(SettingError):
        edits.answer(workspace, add(workspace, lines=[["1"]])[1][0], text)


def test_two_people_never_overwrite_each_other_unawares(workspace):
    _, [cell] = add(workspace, lines=[["1?"]])
    with Workspace(workspace.folder) as other:
        theirs = edits.answer(other, cell, "7")
    with pytest.raises(ConflictError, match="7"):
        edits.answer(workspace, cell, "4")
    assert edits.answer(workspace, cell, "7").id == theirs.id
    edits.answer(workspace, cell, "4", replaces="7")
    with pytest.raises(ConflictError):
        edits.undo(workspace, theirs.id)
    assert texts(workspace) == ["4"]


def test_numbers_rows_and_columns_come_and_go(workspace):
    id, (a, b, c, d, *_) = add(workspace, lines=[["1", "2"]], table=[["3", "4"], ["5", "6"]])
    for text, edit in enumerate(
        [
            edits.insert(workspace, "number", a),
            edits.insert(workspace, "row", b, after=False),
            edits.add_line(workspace, id),
            edits.insert(workspace, "row", c),
            edits.insert(workspace, "column", c, after=False),
        ]
    ):
        edits.answer(workspace, edit.cell, "vwxyz"[text])
    assert texts(workspace) == ["w\n1 v 2\nx\n\nz\t3\t4\n\ty\t\n\t5\t6"]
    edits.remove(workspace, "number", a)
    edits.remove(workspace, "column", d)
    edits.remove(workspace, "row", c)
    assert texts(workspace) == ["w\nv 2\nx\n\n\ty\n\t5"]
    with pytest.raises(ConflictError, match="removed"):
        edits.answer(workspace, c, "3")
    with pytest.raises(SettingError, match="only a table"):
        edits.insert(workspace, "column", b)


def test_undoing_a_new_row_never_takes_someone_s_answer_with_it(workspace):
    added = edits.insert(workspace, "row", add(workspace, table=[["1"]])[1][0])
    answered = edits.answer(workspace, added.cell, "2")
    with pytest.raises(ConflictError):
        edits.undo(workspace, added.id)
    edits.undo(workspace, answered.id)
    edits.undo(workspace, added.id)
    assert texts(workspace) == ["1"]


def test_a_removed_page_comes_back_with_its_answers(workspace):
    id, [cell] = add(workspace, lines=[["1?"]])
    edits.answer(workspace, cell, "2")
    removal = edits.remove_page(workspace, id)
    assert (texts(workspace), workspace.summary().checked) == ([], 0)
    with pytest.raises(MissingError):
        workspace.load(id)
    edits.undo(workspace, removal.id)
    assert (texts(workspace), workspace.summary().checked) == (["2"], 1)


@pytest.mark.parametrize("seed", range(4))
def test_undo_and_redo_retrace_any_edits(workspace, seed):
    rng = random.Random(seed)
    id, _ = add(workspace, lines=[["1", "2?"], ["?"]], table=[["3", "", "4?"], ["5", "6", "7"]])

    def edit_at_random():
        stored = workspace.load(id)
        if not stored.cells:
            return edits.add_line(workspace, id)
        cell = rng.choice(list(stored.cells.values()))
        if rng.random() < 0.5:
            return edits.answer(workspace, cell.id, str(rng.randrange(9)), cell.answer)
        is_in_line = any(cell.id in line for line in stored.outline["lines"])
        part = rng.choice(["row", "number" if is_in_line else "column"])
        return rng.choice([edits.insert, edits.remove])(workspace, part, cell.id)

    def seen():
        return workspace.load(id), workspace.entries(), workspace.summary().checked

    states, done = [seen()], []
    for _ in range(15):
        done.append(edit_at_random())
        states.append(seen())
    for expected in (states[-2::-1], states[1:]):
        reversals = [(edits.undo(workspace, edit.id), seen()) for edit in reversed(done)]
        assert [state for _, state in reversals] == expected
        done = [edit for edit, _ in reversals]


def test_a_form_lets_only_its_open_ended_rows_change_and_renames_them(workspace):
    form = Form.parse('[tables.t]\ncolumns = ["a", "b"]\nrows = ["*", "total"]')
    reader = Reader(form=form)
    id = workspace.add(reader.valued(page(table=[["1", "2"], ["3", "4"]])), reader)
    first, *_ = workspace.load(id).cells
    for change, part in [(edits.remove, "row"), (edits.insert, "column"), (edits.remove, "block")]:
        with pytest.raises(SettingError, match="form"):
            change(workspace, part, first)
    edits.answer(workspace, edits.insert(workspace, "row", first, after=False).cell, "9")
    result = workspace.result(workspace.load(id))
    assert [result[name].text for name in ("1 a", "2 a", "total a")] == ["9", "1", "3"]


def sheet(workspace, names="a, b"):
    first, second = names.split(", ")
    text = (
        f'columns = ["{first}", "{second}", "total"]\nrange = [0, 20]\nsums = ["total = {first} + {second}"]'
    )
    reader = Reader(form=Form.parse(f"[tables.t]\n{text}"))
    id = workspace.add(
        reader.form.checked(replace(page(table=[["10", "1?", "21"]]), one_row_per="row")), reader
    )
    return id, list(workspace.load(id).cells)


@pytest.mark.parametrize(
    ("typed", "status", "reason"),
    [
        ("11", "ok", ""),
        ("1", "unsure", "the parts give 11, not 21"),
        ("111", "unsure", "111 is outside the range 0 to 20"),
        ("1o", "unsure", "1o is not a number"),
        ("absent", "unsure", "the parts give 10, not 21"),
    ],
)
def test_rules_and_sums_are_checked_again_after_an_answer(workspace, typed, status, reason):
    id, cells = sheet(workspace)
    for cell, text in zip(cells, ("10", typed, "21"), strict=True):
        edits.answer(workspace, cell, text)
    exports.export(workspace, [id], "csv", file := io.BytesIO())
    [row] = csv.DictReader(file.getvalue().decode().splitlines())
    assert (row["status"], row["b"], row["total"]) == (status, typed, "21")
    assert reason in row["reason"] and bool(reason) == bool(row["reason"])


def test_a_corrected_page_takes_the_names_of_a_changed_form(workspace):
    id, cells = sheet(workspace)
    edits.answer(workspace, cells[1], "11")
    assert sheet(workspace, "theory, practice") == (id, cells)
    assert workspace.result(workspace.load(id))["1 practice"].text == "11"


def test_a_corrected_page_keeps_its_form_when_read_without_one(workspace):
    id, cells = sheet(workspace)
    edits.answer(workspace, cells[0], "10")
    workspace.add(page(table=[["10", "99", "21"]]), Reader())
    assert workspace.result(workspace.load(id))["1 b"].shown() == "1?"


def test_a_removed_row_breaks_a_sum_and_an_emptied_cell_its_rule(workspace):
    form = Form.parse(
        '[tables.t]\ncolumns = ["a"]\nrows = ["*", "total"]\nsums = ["total = *"]\nrequired = true'
    )
    id = workspace.add(form.checked(page(table=[["1"], ["2"], ["3"], ["6"]])), Reader(form=form))
    first, second, *_ = workspace.load(id).cells
    edits.remove(workspace, "row", second)
    assert "the parts give 4, not 6" in list(workspace.result(workspace.load(id)).fields)[-1].reason
    edits.answer(workspace, first, "")
    assert next(workspace.result(workspace.load(id)).fields).reason == "is required"
