"""What leaves a workspace: the checked result, an audit of every cell, and labels to learn from."""

import csv
import io
import json
from collections.abc import Iterable, Iterator
from typing import IO, Any

from cifre.reader.numbers import Notation
from cifre.reader.workspace import outlines
from cifre.reader.workspace.cells import Cell
from cifre.reader.workspace.images import as_png
from cifre.reader.workspace.learning import examples
from cifre.reader.workspace.store import StoredPage, Workspace
from cifre.reader.writers import WRITERS, Style, printable, write_rows

LABELS, CROPS = "LABELS.csv", "crops"
AUDIT = (
    *("file", "page", "table", "row", "column", "name"),
    *("text", "status", "checked", "read", "read_status", "read_confidence", "model"),
)


def export(
    workspace: Workspace,
    ids: list[int],
    format: str,
    file: IO[bytes],
    marks: bool = True,
    locale: str | None = None,
) -> None:
    """Write these pages with their corrections, in a format of `cifre read` or as an `audit`."""
    notation = Notation.of(locale)
    pages = workspace.pages(ids, crops=format == "xlsx")
    if format == "audit":
        write_rows(_audit(pages), file, notation)
    elif format == "jsonl":
        file.writelines(json.dumps(_with_origins(stored)).encode() + b"\n" for stored in pages)
    else:
        WRITERS[format]((stored.page for stored in pages), file, Style(marks, len(ids) > 1, notation))


def label_files(workspace: Workspace) -> Iterator[tuple[str, bytes]]:
    """The name and content of each checked cell's crop, and last of the list that `cifre adapt` takes."""
    rows = csv.writer(labels := io.StringIO())
    rows.writerow(("file", "text"))
    for page, cell, crop, label in examples(workspace):
        name = f"{CROPS}/{workspace.id[:6]}-page{page}-cell{cell}.png"
        rows.writerow((name, label))
        yield name, as_png(crop)
    yield LABELS, labels.getvalue().encode()


def _with_origins(stored: StoredPage) -> dict[str, Any]:
    def described(id: int) -> dict[str, Any]:
        cell = stored.cells[id]
        origin = {"checked": cell.answer is not None, "read": _as_read(cell), "model": cell.model}
        return cell.field.to_dict() | origin

    return outlines.filled(stored.outline, described)


def _as_read(cell: Cell) -> dict[str, Any] | None:
    if cell.model is None:
        return None
    return {"text": cell.reading.text, "status": cell.reading.status, "confidence": cell.reading.confidence}


def _audit(pages: Iterable[StoredPage]) -> Iterator[Iterable[object]]:
    yield AUDIT
    for stored in pages:
        origin = printable(stored.outline["file"]), stored.outline["page"]
        for id, place in outlines.places(stored.outline):
            cell = stored.cells[id]
            field, checked = cell.field, "no" if cell.answer is None else "yes"
            read = (_as_read(cell) or dict.fromkeys(range(3), "")).values()
            yield *origin, *place, field.name, field.text, field.status, checked, *read, cell.model or ""
