"""What leaves a workspace: the checked result, an audit of every cell, and labels to learn from."""

import csv
import io
import json
from collections.abc import Iterable, Iterator
from typing import IO, Any

from cifre.reader.numbers import Notation
from cifre.reader.output.records import Record, Style, printable
from cifre.reader.output.writers import WRITERS, write_rows
from cifre.reader.results import Page
from cifre.reader.workspace import outlines
from cifre.reader.workspace.cells import Cell
from cifre.reader.workspace.images import as_png
from cifre.reader.workspace.learning import examples
from cifre.reader.workspace.store import StoredPage, Workspace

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
    pages = workspace.pages(ids, crops="doubtful" if format == "xlsx" else "none")
    results = ((stored, workspace.result(stored)) for stored in pages)
    if format == "audit":
        write_rows(_audit(results), file, notation)
    elif format == "jsonl":
        file.writelines(json.dumps(_with_origins(*result)).encode() + b"\n" for result in results)
    else:
        style = Style(marks, len(ids) > 1, notation, widest=workspace.widest(ids))
        WRITERS[format]((page for _, page in results), file, style)


def label_files(workspace: Workspace) -> Iterator[tuple[str, bytes]]:
    """The name and content of each checked cell's crop, and last of the list that `cifre adapt` takes."""
    rows = csv.writer(labels := io.StringIO())
    rows.writerow(("file", "text"))
    for page, cell, crop, label in examples(workspace):
        name = f"{CROPS}/{workspace.id[:6]}-page{page}-cell{cell}.png"
        rows.writerow((name, label))
        yield name, as_png(crop)
    yield LABELS, labels.getvalue().encode()


def _with_origins(stored: StoredPage, page: Page) -> dict[str, Any]:
    """As `cifre read` prints the page, with three more keys to each field."""
    cells = iter(stored.cells.values())

    def described(field: dict[str, Any]) -> dict[str, Any]:
        cell = next(cells)
        read = dict(zip(("text", "status", "confidence"), _as_read(cell), strict=True))
        return field | {"checked": cell.answer is not None, "read": cell.model and read, "model": cell.model}

    return outlines.filled(page.to_dict(), described)


def _audit(results: Iterable[tuple[StoredPage, Page]]) -> Iterator[Record]:
    yield AUDIT
    for stored, page in results:
        for (id, place), field in zip(outlines.places(stored.outline), page.fields, strict=True):
            cell = stored.cells[id]
            result = field.name, field.text, field.status, "no" if cell.answer is None else "yes"
            yield printable(page.file), page.page, *place, *result, *_as_read(cell), cell.model


def _as_read(cell: Cell) -> tuple[str, str, float] | tuple[None, None, None]:
    reading = cell.reading
    return (reading.text, reading.status, reading.confidence) if cell.model else (None, None, None)
