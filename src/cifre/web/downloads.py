"""Routes that hand over files. Each is written whole first, so that no error passes for a short file."""

import tempfile
from collections.abc import Callable, Iterator
from typing import IO, Literal
from zipfile import ZipFile

from fastapi import APIRouter, Response
from fastapi.responses import FileResponse, StreamingResponse

from cifre.errors import MissingError
from cifre.reader.workspace import exports
from cifre.web.review import Id
from cifre.web.service import Served

CHUNK = 1 << 20
NAMES = {"csv": "numbers.csv", "xlsx": "numbers.xlsx", "jsonl": "numbers.jsonl", "audit": "audit.csv"}

router = APIRouter(prefix="/downloads")


@router.get("/labels")
def labels(service: Served) -> Response:
    def write(file: IO[bytes]) -> None:
        with ZipFile(file, "w") as archive:
            for name, content in exports.label_files(service.workspace):
                archive.writestr(name, content)

    return _attachment("labels.zip", write)


@router.get("/model")
def model(service: Served) -> Response:
    if not (path := service.adapted and service.adapted.path):
        raise MissingError("no model has been adapted in this workspace")
    return FileResponse(path, filename=path.name)


@router.get("/{format}")
def result(
    format: Literal["csv", "xlsx", "jsonl", "audit"],
    service: Served,
    page: Id | None = None,
    search: str = "",
    locale: str | None = None,
) -> Response:
    workspace = service.workspace
    ids = [entry.id for entry in workspace.entries(search) if page in (None, entry.id)]
    if not ids:
        raise MissingError("there are no pages to download")
    return _attachment(
        NAMES[format], lambda file: exports.export(workspace, ids, format, file, locale=locale)
    )


def _attachment(name: str, write: Callable[[IO[bytes]], None]) -> Response:
    def chunks() -> Iterator[bytes]:
        with tempfile.TemporaryFile() as file:
            write(file)
            file.seek(0)
            yield b""
            while chunk := file.read(CHUNK):
                yield chunk

    next(content := chunks())  # the writing happens here, while an error can still be answered
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    return StreamingResponse(content, media_type="application/octet-stream", headers=headers)
