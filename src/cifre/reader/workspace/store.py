"""The workspace: putting pages in, and getting them out."""

import hashlib
import json
import logging
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Self

from cifre.errors import MissingError
from cifre.files import StrPath
from cifre.reader.output.records import printable
from cifre.reader.pipeline import Reader
from cifre.reader.results import Page
from cifre.reader.workspace import cells, outlines
from cifre.reader.workspace.cells import Cell, Crops
from cifre.reader.workspace.database import Connection, Database, one
from cifre.reader.workspace.images import snapshot
from cifre.reader.workspace.options import Options, model_name
from cifre.reader.workspace.outlines import Outline

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Summary:
    revision: int
    """Grows with every change."""
    pages: int
    doubts: int
    words: int
    sure: int
    """These three count the unchecked cells that are `unsure`, `other` and `ok`."""
    checked: int
    corrected: int
    """The checked cells whose answer differs from their reading."""


@dataclass(frozen=True)
class Entry:
    """A page in the list of pages."""

    id: int
    file: str
    page: int
    doubts: int


@dataclass(frozen=True)
class StoredPage:
    id: int
    outline: Outline
    cells: dict[int, Cell]
    """By id, in reading order."""

    @property
    def page(self) -> Page:
        """With the answers in place of the readings."""
        bare = Page.from_dict(outlines.filled(self.outline, lambda _: cells.BLANK.to_dict()))
        return bare.with_fields(cell.field for cell in self.cells.values())


class Workspace:
    """The pages in a folder's database. Any number of threads and processes may use it at once."""

    def __init__(self, folder: StrPath, create: bool = False) -> None:
        self.folder = Path(folder)
        self.database = Database(self.folder, create)
        with self.database.reading() as db:
            [[self.id]] = db.execute("SELECT id FROM state")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.database.close()

    def add(
        self, page: Page, reader: Reader, model: StrPath | None = None, picture: bytes | None = None
    ) -> int:
        """Keep a page that `reader` has read with the file `model`, and return its id.

        `picture` is its `snapshot`, if the page no longer holds one. A page that is here already takes the
        new reading: whole if nobody has edited it, and else in its unchecked cells.
        """
        picture, name = picture or snapshot(page), model_name(model)
        identity = hashlib.sha256(ascii((PurePath(page.file).name, page.page)).encode() + picture).hexdigest()
        with self.database.writing() as db:
            options = Options.of(reader).keep(db)
            found = db.execute("SELECT id FROM pages WHERE identity = ?", (identity,)).fetchone()
            if found:
                _renew(db, found[0], page, options, name)
                return found[0]
            [[id]] = db.execute(
                "INSERT INTO pages (identity, file, number, options) VALUES (?, ?, ?, ?) RETURNING id",
                (identity, printable(page.file), page.page, options),
            )
            db.execute("INSERT INTO pictures VALUES (?, ?)", (id, picture))
            _lay_out(db, id, page, name)
            return id

    def refresh(self, id: int, page: Page, model: StrPath | None = None) -> None:
        """Put a new reading of a page into those of its cells that nobody has checked."""
        with self.database.writing() as db:
            _end_sample(db)
            cells.refresh(db, id, list(page.fields), model_name(model))

    def summary(self) -> Summary:
        counts = ", ".join(f"total({name})" for name in ("doubts", "words", "sure", "checked", "corrected"))
        with self.database.reading() as db:
            [[revision]] = db.execute("SELECT revision FROM state")
            [totals] = db.execute(f"SELECT count(*), {counts} FROM pages WHERE NOT removed")
        return Summary(revision, *map(int, totals))

    def entries(
        self, search: str = "", start: int = 0, limit: int = -1, backwards: bool = False
    ) -> list[Entry]:
        """The pages from the id `start` on, or back from it, whose file's name holds `search`."""
        side, direction = ("<=", "DESC") if backwards else (">=", "ASC")
        with self.database.reading() as db:
            rows = db.execute(
                f"""SELECT id, file, number, doubts FROM pages
                WHERE id {side} ? AND NOT removed AND instr(lower(file), lower(?))
                ORDER BY id {direction} LIMIT ?""",
                (start, search, limit),
            )
            return [Entry(*row) for row in rows]

    def load(self, id: int, crops: Crops = "none") -> StoredPage:
        with self.database.reading() as db:
            one(db, f"page {id}", "SELECT 1 FROM pages WHERE id = ? AND NOT removed", id)
            return _stored(db, id, crops)

    def pages(self, ids: Iterable[int] | None = None, crops: Crops = "none") -> Iterator[StoredPage]:
        """These pages, or all in the order added, with one in memory at a time."""
        for id in [entry.id for entry in self.entries()] if ids is None else ids:
            try:
                stored = self.load(id, crops)
            except MissingError:  # removed while the earlier ones were at work
                continue
            yield stored

    def widest(self, ids: Iterable[int]) -> int:
        """The cells in the longest row of these pages."""
        with self.database.reading() as db:
            places = (place for id in ids for _, place in outlines.places(cells.outline_of(db, id)))
            return max((column for _, _, column in places), default=0)

    def picture(self, id: int) -> bytes:
        with self.database.reading() as db:
            return one(db, f"page {id}", "SELECT content FROM pictures WHERE page = ?", id)[0]

    def options(self, id: int) -> Options:
        with self.database.reading() as db:
            return Options.of_page(db, id)

    def result(self, stored: StoredPage) -> Page:
        """The page with its answers, and the values, names and flags that its locale or form gives them."""
        reader = self.options(stored.id).reader()
        page = reader.valued(stored.page)
        with self.database.reading() as db:
            is_edited = _is_edited(db, stored.id)
        return reader.form.rechecked(page, reader.locale) if reader.form and is_edited else page

    def latest_options(self) -> Options:
        """Those of the page that was added last."""
        entries = self.entries(start=2**63 - 1, limit=1, backwards=True)
        return self.options(entries[0].id) if entries else Options()


def _lay_out(db: Connection, id: int, page: Page, model: str) -> None:
    fields = page.fields
    outline = outlines.filled(page.to_dict(), lambda _: cells.create(db, id, next(fields), model))
    db.execute("INSERT OR REPLACE INTO outlines VALUES (?, ?)", (id, json.dumps(outline)))
    cells.arrange(db, id)


def _renew(db: Connection, id: int, page: Page, options: int, model: str) -> None:
    db.execute("UPDATE pages SET removed = 0 WHERE id = ?", (id,))
    cells.arrange(db, id)
    _end_sample(db)
    stored, is_edited = _stored(db, id), _is_edited(db, id)
    old = Options.of_page(db, id).reader().valued(stored.page)
    loses_form = is_edited and old.one_row_per and not page.one_row_per
    # Where cells stay, so do their ids, for whoever is checking them.
    if _boxes(old) == _boxes(page) and not loses_form:
        ids = iter(stored.cells)
        outline = outlines.filled(page.to_dict() | {"file": stored.outline["file"]}, lambda _: next(ids))
        db.execute("UPDATE outlines SET outline = ? WHERE page = ?", (json.dumps(outline), id))
        for cell, reading in zip(stored.cells.values(), page.fields, strict=True):
            cells.renew(db, cell, reading, model)
        cells.recount(db, id)
    elif not is_edited:
        _lay_out(db, id, page, model)
    else:
        cells.refresh(db, id, list(page.fields), model)
        if _shape(old) != _shape(page):
            log.warning(
                "%s, page %d has corrections, so it keeps its layout", printable(page.file), page.page
            )
            return
    db.execute("UPDATE pages SET options = ? WHERE id = ?", (options, id))


def _is_edited(db: Connection, id: int) -> bool:
    return bool(db.execute("SELECT 1 FROM edits WHERE page = ? AND subject != 'removed'", (id,)).fetchone())


def _stored(db: Connection, id: int, crops: Crops = "none") -> StoredPage:
    return StoredPage(id, cells.outline_of(db, id), cells.of_page(db, id, crops))


def _boxes(page: Page) -> list[object]:
    boxes = outlines.filled(page.to_dict(), lambda field: field["box"])
    return [boxes["lines"], boxes["tables"]]


def _shape(page: Page) -> Outline:
    return outlines.filled(page.to_dict() | {"file": ""}, lambda field: field.get("name"))


def _end_sample(db: Connection) -> None:
    """It was drawn from the old readings, so it must take in none of the new."""
    db.execute(
        "DELETE FROM sample WHERE (SELECT answer IS NULL AND place IS NOT NULL FROM cells WHERE id = cell)"
    )
    db.execute("UPDATE state SET sample_is_old = 1")
