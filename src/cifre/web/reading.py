"""Routes that read uploads: for other programs, and into the workspace."""

import io
from collections.abc import AsyncIterator, Callable
from dataclasses import replace
from pathlib import PurePath
from typing import Annotated, Literal

from fastapi import APIRouter, Form, Response, UploadFile
from fastapi.responses import JSONResponse
from pydantic import BaseModel, ConfigDict, Field

from cifre.errors import PictureError, SettingError
from cifre.reader.numbers import Notation
from cifre.reader.output.records import Style, printable
from cifre.reader.output.writers import write_jsonl
from cifre.reader.pictures import count_pages, load
from cifre.reader.pipeline import Layout, Reader
from cifre.reader.results import Page
from cifre.reader.workspace.options import Options
from cifre.web.schemas import PageSchema, Problem
from cifre.web.service import Model, Served, Service, run_on

MOST_PAGES = 1000  # in one request
JSON_LINES = "application/x-ndjson"
MULTIPART = Form(media_type="multipart/form-data")

router = APIRouter()


class Upload(BaseModel):
    """Pictures, and the options of `cifre read`. Forms travel with the request: nothing names a file."""

    model_config = ConfigDict(extra="forbid")

    file: list[UploadFile] = Field(description="A picture or a PDF. May be repeated.")
    layout: Layout = Field("auto", description="field: one cropped number a picture. table: a grid.")
    pattern: str | None = Field(None, description="integer, decimal, date, time or a regular expression.")
    min_confidence: float | None = Field(None, description="Readings below this, from 0 to 1, are unsure.")
    locale: str | None = Field(None, description="it, de, en_US...: settles the value of 1.250.")
    form: UploadFile | None = Field(None, description="A form's TOML file.")
    reference: UploadFile | None = Field(None, description="The reference picture of that form.")
    roster: list[UploadFile] = Field([], description="A list that it names. May be repeated.")

    def reader(self, model: Model, usual: Options = Options()) -> Reader:  # noqa: B008 (it is frozen)
        """A request that does not say how to read takes the form of `usual`, if that has one."""
        if usual.form and not (self.form or self.reference or self.pattern) and self.layout == "auto":
            return replace(usual, locale=self.locale or usual.locale).reader(model.recogniser)
        try:
            form = self.form.file.read().decode("utf-8-sig") if self.form else None
        except UnicodeDecodeError as error:
            raise SettingError("the form is not a TOML file in UTF-8") from error
        reference = self.reference.file.read() if self.reference else None
        options = Options(self.layout, self.pattern, self.min_confidence, self.locale, form, reference)
        rosters = tuple((PurePath(file.filename or "").name, file.file.read()) for file in self.roster)
        return options.reader(model.recogniser, rosters)


class ReadRequest(Upload):
    model: Literal["default", "adapted"] = Field(
        "default", description="The server's model, or the newest one adapted in its workspace."
    )


class JsonLines(JSONResponse):
    """Lines that are already encoded. Were it a plain `Response`, OpenAPI would call each a string."""

    media_type = JSON_LINES

    def render(self, content: bytes) -> bytes:
        return content


@router.post(
    "/read",
    summary="Read the handwritten numbers in pictures",
    operation_id="read",
    response_class=JsonLines,
    responses={
        200: {"model": PageSchema, "description": "One line of JSON for each page, in order."},
        "4XX": {
            "description": "Refused.",
            "content": {"application/json": {"schema": Problem.model_json_schema()}},
        },
    },
)
async def read(request: Annotated[ReadRequest, MULTIPART], service: Served) -> Response:
    """Returns what `cifre read --format jsonl` prints, and stores nothing. One bad page fails the request."""
    model = service.base if request.model == "default" else service.adapted
    if model is None:
        raise SettingError("no model has been adapted in this server's workspace")
    reader, lines = await run_on(service.readers, request.reader, model), io.BytesIO()
    async for page in _pages(service, request.file, reader):
        write_jsonl([page], lines, Style(True, True, Notation()))
    return JsonLines(lines.getvalue())


@router.post("/pages", include_in_schema=False)
async def add_pages(request: Annotated[Upload, MULTIPART], service: Served) -> dict[str, object]:
    model, errors = service.current, list[str]()
    usual = await run_on(service.readers, service.workspace.latest_options)
    reader = await run_on(service.readers, request.reader, model, usual)
    ids = [
        await run_on(service.readers, service.workspace.add, page, reader, model.path)
        async for page in _pages(service, request.file, reader, errors.append)
    ]
    return {"pages": ids, "errors": list(map(printable, errors))}


async def _pages(
    service: Service, files: list[UploadFile], reader: Reader, on_error: Callable[[str], None] | None = None
) -> AsyncIterator[Page]:
    """Each page takes its own turn on the threads, so that a long PDF holds up nobody else."""
    allowance = MOST_PAGES
    for file in files:
        name, content = file.filename or "-", await file.read()
        count = await run_on(service.readers, _count, content)
        if (allowance := allowance - count) < 0:
            raise PictureError(f"{name}: past the limit of {MOST_PAGES} pages a request; use `cifre read`")
        for index in range(count):
            try:
                yield await run_on(service.readers, _read_page, reader, content, name, index)
            except PictureError as error:
                if on_error is None:
                    raise
                on_error(str(error))


def _count(content: bytes) -> int:
    try:
        return count_pages(content)
    except PictureError:
        return 1  # reading that page reports the error under the file's name


def _read_page(reader: Reader, content: bytes, name: str, index: int) -> Page:
    [picture] = load(content, slice(index, index + 1), name)
    return reader.read_picture(picture)
