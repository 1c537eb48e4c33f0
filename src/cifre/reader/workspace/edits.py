"""What people change. Every edit is logged with the value it replaced, so that any can be undone."""

import json
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Literal

from cifre.errors import ConflictError, SettingError
from cifre.reader.forms.form import Form
from cifre.reader.workspace import cells, outlines
from cifre.reader.workspace.database import Connection, one
from cifre.reader.workspace.options import Options
from cifre.reader.workspace.outlines import Outline, Part
from cifre.reader.workspace.store import Workspace

LONGEST_ANSWER = 500

Subject = Literal["answer", "outline", "removed"]
Value = str | int | None

_HOMES = {"answer": ("cells", "id"), "outline": ("outlines", "page"), "removed": ("pages", "id")}


@dataclass(frozen=True)
class Edit:
    id: int
    page: int
    cell: int | None
    """The cell that was answered, or the first that was added."""
    revision: int


def answer(workspace: Workspace, cell: int, text: str, replaces: str | None = None) -> Edit:
    """Record what a person says that a cell holds: nothing, a number, a word, or `?` for a mere mark.

    `replaces` is the answer that they saw there. If someone has given another since, theirs is kept and
    this raises `ConflictError`. Sending the same answer twice is harmless.
    """
    text = _cleaned(text)
    with workspace.database.writing() as db:
        page = _page_of(db, cell)
        current = _get(db, "answer", cell)
        if current == text and replaces != text:  # sent again, because the first reply was lost
            return _latest(db, "answer", cell)
        if current != replaces:
            raise ConflictError(
                "this cell was unchecked elsewhere"
                if current is None
                else f"this cell was set to “{current}” elsewhere"
            )
        return _apply(db, page, "answer", cell, text)


def insert(workspace: Workspace, part: Part, beside: int, after: bool = True) -> Edit:
    """Add an empty number, row or column next to a cell."""
    with workspace.database.writing() as db:
        page = _page_of(db, beside)
        new_cell = partial(cells.create, db, page)
        return _reshape(db, page, lambda outline: outlines.insert(outline, part, beside, after, new_cell))


def add_line(workspace: Workspace, page: int) -> Edit:
    """Add a line of one empty number, even to a page where nothing was found."""
    with workspace.database.writing() as db:
        return _reshape(db, page, lambda outline: outline["lines"].append([cells.create(db, page)]))


def remove(workspace: Workspace, part: Part, cell: int) -> Edit:
    """Take out a number, or the row, column or block that it stands in."""
    with workspace.database.writing() as db:
        return _reshape(db, _page_of(db, cell), lambda outline: outlines.remove(outline, part, cell))


def remove_page(workspace: Workspace, page: int) -> Edit:
    with workspace.database.writing() as db:
        return _apply(db, page, "removed", page, 1)


def undo(workspace: Workspace, edit: int) -> Edit:
    """Reverse an edit, unless that would discard a later one. To redo it, undo the edit returned."""
    with workspace.database.writing() as db:
        page, subject, target, old, new = one(
            db, f"edit {edit}", "SELECT page, subject, target, old, new FROM edits WHERE id = ?", edit
        )
        if _get(db, subject, target) != new or (subject == "outline" and _loses_answers(db, edit, old, new)):
            raise ConflictError("that has been changed since, so it was not undone")
        return _apply(db, page, subject, target, old)


def _cleaned(text: str) -> str:
    text = " ".join(text.split())
    if len(text) > LONGEST_ANSWER:
        raise SettingError(f"a cell holds {LONGEST_ANSWER} characters at most")
    if any(unicodedata.category(character) in ("Cc", "Cs") for character in text):
        raise SettingError("a cell cannot hold control characters")
    return text


def _page_of(db: Connection, cell: int) -> int:
    page, place = one(db, f"cell {cell}", "SELECT page, place FROM cells WHERE id = ?", cell)
    if place is None:
        raise ConflictError("this cell was removed elsewhere")
    return page


def _reshape(db: Connection, page: int, change: Callable[[Outline], None]) -> Edit:
    outline = json.loads(str(_get(db, "outline", page)))
    change(outline)
    if (form := Options.of_page(db, page).reader().form) and not _fits(outline, form):
        raise SettingError("the form does not allow that on this page: empty the cells, or change the form")
    return _apply(db, page, "outline", page, json.dumps(outline))


def _fits(outline: Outline, form: Form) -> bool:
    """Under a form, only a table that takes any number of rows may change its shape."""
    lines, tables = outline["lines"], outline["tables"]
    return (
        list(map(len, lines)) == [1] * len(form.fields)
        and len(tables) == len(form.tables)
        and all(
            len(rows[0]) == len(spec.read_columns)
            and spec.takes(len(rows) + len(spec.rows) - len(spec.read_rows))
            for rows, spec in zip(tables, form.tables, strict=True)
        )
    )


def _loses_answers(db: Connection, edit: int, old: str, new: str) -> bool:
    """Whether any cell that the edit added has been answered since."""
    first_later = "SELECT old FROM edits WHERE id > ? AND subject = 'answer' AND target = ? ORDER BY id"
    return any(
        (row := db.execute(first_later, (edit, cell)).fetchone()) and row[0] != _get(db, "answer", cell)
        for cell in _added(old, new)
    )


def _added(old: str, new: str) -> list[int]:
    before = set(outlines.cell_ids(json.loads(old)))
    return [cell for cell in outlines.cell_ids(json.loads(new)) if cell not in before]


def _get(db: Connection, subject: Subject, target: int) -> Value:
    table, key = _HOMES[subject]
    return one(db, f"{key} {target}", f"SELECT {subject} FROM {table} WHERE {key} = ?", target)[0]


def _apply(db: Connection, page: int, subject: Subject, target: int, value: Value) -> Edit:
    table, key = _HOMES[subject]
    db.execute(
        "INSERT INTO edits (page, subject, target, old, new) VALUES (?, ?, ?, ?, ?)",
        (page, subject, target, _get(db, subject, target), value),
    )
    db.execute(f"UPDATE {table} SET {subject} = ? WHERE {key} = ?", (value, target))
    (cells.recount if subject == "answer" else cells.arrange)(db, page)
    return _latest(db, subject, target)


def _latest(db: Connection, subject: Subject, target: int) -> Edit:
    id, page, old, new, revision = db.execute(
        """SELECT edits.id, page, old, new, revision FROM edits, state
        WHERE subject = ? AND target = ? ORDER BY edits.id DESC""",
        (subject, target),
    ).fetchone()
    touched = [target] if subject == "answer" else _added(old, new) if subject == "outline" else []
    return Edit(id, page, next(iter(touched), None), revision)
