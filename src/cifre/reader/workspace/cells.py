"""Cells: what a model read at one place of a page, and what a person answered there."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from cifre.reader.ink.marks import Box
from cifre.reader.results import Field
from cifre.reader.workspace.database import Connection
from cifre.reader.workspace.images import as_png, decoded
from cifre.reader.workspace.outlines import Outline, cell_ids

NOT_A_NUMBER = "?"
"""The answer for a word or mark that nobody typed out."""
BLANK = Field("", "empty", 1.0, Box(0, 0, 0, 0))
"""The reading of a cell that a person added."""
SAME_PLACE = 0.8  # of their union: boxes that share so much are two readings of one field

Crops = Literal["none", "doubtful", "checked", "all"]
"""The cells whose crops are wanted, as decoding them takes most of the time."""
_CROPS = {
    "none": "FALSE",
    "doubtful": "answer IS NULL AND status IN ('unsure', 'other')",
    "checked": "answer IS NOT NULL",
    "all": "TRUE",
}


@dataclass(frozen=True)
class Cell:
    id: int
    reading: Field
    model: str | None
    """None if a person added the cell."""
    answer: str | None
    """What a person typed or accepted. None while nobody has checked the cell."""

    @property
    def field(self) -> Field:
        """The answer if there is one, and else the reading."""
        if self.answer == NOT_A_NUMBER:
            return replace(self.reading.corrected(""), status="other")
        return self.reading if self.answer is None else self.reading.corrected(self.answer)


def create(db: Connection, page: int, reading: Field = BLANK, model: str | None = None) -> int:
    """A new cell, which has no place until the page is arranged."""
    [[cell]] = db.execute(
        "INSERT INTO cells (page, status, shown, reading, model) VALUES (?, ?, ?, ?, ?) RETURNING id",
        (page, *_columns(reading), model),
    )
    _keep_crop(db, cell, reading)
    return cell


def of_page(db: Connection, page: int, crops: Crops = "none") -> dict[int, Cell]:
    """By id, in reading order."""
    rows = db.execute(
        f"""SELECT id, reading, model, answer, (SELECT png FROM crops WHERE cell = id AND {_CROPS[crops]})
        FROM cells WHERE page = ? AND place IS NOT NULL ORDER BY place""",
        (page,),
    )
    return {
        id: Cell(id, Field.from_dict(json.loads(reading) | {"crop": png and np.asarray(decoded(png))}), *rest)
        for id, reading, *rest, png in rows
    }


def refresh(db: Connection, page: int, readings: Sequence[Field], model: str) -> None:
    """Give each unchecked cell the new reading that lies in its place, if there is one."""
    boxes = np.array([reading.box for reading in readings], float).reshape(-1, 4)
    by_box = {(reading.name, reading.box): reading for reading in readings}
    for cell in of_page(db, page).values() if readings else ():
        reading = by_box.get((cell.reading.name, cell.reading.box))
        if reading is None:
            shares = _shared(cell.reading.box, boxes)
            reading = readings[int(shares.argmax())]
            if shares.max() < SAME_PLACE or reading.name != cell.reading.name:
                continue
        renew(db, cell, reading, model)
    recount(db, page)


def renew(db: Connection, cell: Cell, reading: Field, model: str) -> None:
    """Give the cell this reading, unless a person has checked or added it."""
    if cell.answer is None and cell.model is not None:
        db.execute(
            "UPDATE cells SET status = ?, shown = ?, reading = ?, model = ? WHERE id = ?",
            (*_columns(reading), model, cell.id),
        )
        db.execute("DELETE FROM crops WHERE cell = ?", (cell.id,))
        _keep_crop(db, cell.id, reading)


def outline_of(db: Connection, page: int) -> Outline:
    [[outline]] = db.execute("SELECT outline FROM outlines WHERE page = ?", (page,))
    return json.loads(outline)


def arrange(db: Connection, page: int) -> None:
    """Number the cells as the outline orders them. The rest are kept, for undo, but have no place."""
    [[removed]] = db.execute("SELECT removed FROM pages WHERE id = ?", (page,))
    db.execute("UPDATE cells SET place = NULL WHERE page = ? AND place IS NOT NULL", (page,))
    if not removed:
        db.executemany("UPDATE cells SET place = ? WHERE id = ?", enumerate(cell_ids(outline_of(db, page))))
    recount(db, page)


def recount(db: Connection, page: int) -> None:
    db.execute(
        """UPDATE pages SET (doubts, words, sure, checked, corrected) = (
            SELECT count(*) FILTER (WHERE answer IS NULL AND status = 'unsure'),
                   count(*) FILTER (WHERE answer IS NULL AND status = 'other'),
                   count(*) FILTER (WHERE answer IS NULL AND status = 'ok'),
                   count(answer),
                   count(*) FILTER (WHERE answer != shown)
            FROM cells WHERE page = :page AND place IS NOT NULL
        ) WHERE id = :page""",
        {"page": page},
    )


def confirmation(reading: Field) -> str:
    """The answer that agrees with a reading."""
    return NOT_A_NUMBER if reading.status == "other" else reading.text


def _columns(reading: Field) -> tuple[str, str, str]:
    return reading.status, confirmation(reading), json.dumps(reading.to_dict(), separators=(",", ":"))


def _keep_crop(db: Connection, cell: int, reading: Field) -> None:
    if reading.crop is not None:
        db.execute("INSERT INTO crops VALUES (?, ?)", (cell, as_png(reading.crop)))


def _shared(box: Box, boxes: np.ndarray) -> np.ndarray:
    """The intersection over the union of `box` with each row of the (count, 4) `boxes`."""
    common = (np.minimum(boxes[:, 2:], box[2:]) - np.maximum(boxes[:, :2], box[:2])).clip(0).prod(axis=1)
    areas = (boxes[:, 2:] - boxes[:, :2]).prod(axis=1)
    return common / np.maximum(areas + box.width * box.height - common, 1)
