"""The routes behind the page: looking at the workspace, and changing it."""

from dataclasses import asdict
from typing import Annotated, Any

from fastapi import APIRouter, Body, Depends, Header, HTTPException, Query, Request, Response
from fastapi.responses import JSONResponse
from pydantic import Field

from cifre.reader.output.records import printable
from cifre.reader.results import Page
from cifre.reader.workspace import edits, queues
from cifre.reader.workspace.cells import Cell, confirmation
from cifre.reader.workspace.edits import Edit
from cifre.reader.workspace.images import media_type
from cifre.reader.workspace.options import model_name
from cifre.reader.workspace.outlines import Part
from cifre.reader.workspace.store import Entry, StoredPage, Workspace
from cifre.web.service import Served

LARGEST_SAMPLE = 10_000

Id = Annotated[int, Field(ge=0, lt=2**63)]
Outcome = dict[str, Any]


async def _same_workspace(service: Served, cifre_workspace: Annotated[str | None, Header()] = None) -> None:
    """A tab left open while another workspace came to be served must not edit cells by the old ids."""
    if cifre_workspace not in (None, service.workspace.id):
        raise HTTPException(412, "the server now has another workspace open")


router = APIRouter()
editing = APIRouter(dependencies=[Depends(_same_workspace)])


@router.get("/status")
def status(request: Request, service: Served) -> dict[str, Any]:
    return asdict(service.workspace.summary()) | {
        "id": service.workspace.id,
        "sample": queues.estimate(service.workspace),
        "learning": request.app.state.learner.report,
        "model": model_name(service.current.path),
        "has_adapted": service.adapted is not None,
    }


@router.get("/pages")
def list_pages(
    service: Served,
    search: str = "",
    start: Id = 0,
    limit: Annotated[int, Query(ge=1, le=500)] = 50,
    backwards: bool = False,
) -> list[Entry]:
    return service.workspace.entries(search, start, limit, backwards)


@router.get("/pages/{page}")
def get_page(page: Id, service: Served) -> Response:
    stored = service.workspace.load(page)
    cells, outline = list(map(_described, stored.cells.values())), stored.outline
    if "headings" in outline:  # a form's names follow the rows that people add or remove
        named = service.workspace.result(stored)
        findings = _findings(stored, named)
        for cell, field in zip(cells, named.fields, strict=True):
            cell |= {"name": field.name, "finding": findings.get(cell["id"], "")}
        outline["headings"] = [table.headings() for table in named.tables]
    return JSONResponse(outline | {"id": page, "file": printable(outline["file"]), "cells": cells})


@router.get("/pages/{page}/picture")
def get_picture(page: Id, service: Served) -> Response:
    content = service.workspace.picture(page)
    return Response(content, media_type=media_type(content))


@router.get("/queues/{queue}")
def upcoming(queue: queues.Queue, service: Served, after: Id | None = None) -> list[queues.Stop]:
    return queues.upcoming(service.workspace, queue, after)


@editing.put("/cells/{cell}/answer")
def answer(
    cell: Id, text: Annotated[str, Body()], service: Served, replaces: Annotated[str | None, Body()] = None
) -> Outcome:
    return _outcome(service.workspace, edits.answer(service.workspace, cell, text, replaces))


@editing.post("/cells/{cell}/{part}")
def insert(cell: Id, part: Part, after: Annotated[bool, Body(embed=True)], service: Served) -> Outcome:
    return _outcome(service.workspace, edits.insert(service.workspace, part, cell, after))


@editing.delete("/cells/{cell}/{part}")
def remove(cell: Id, part: Part, service: Served) -> Outcome:
    return _outcome(service.workspace, edits.remove(service.workspace, part, cell))


@editing.post("/pages/{page}/lines")
def add_line(page: Id, service: Served) -> Edit:
    return edits.add_line(service.workspace, page)


@editing.delete("/pages/{page}")
def remove_page(page: Id, service: Served) -> Edit:
    return edits.remove_page(service.workspace, page)


@editing.post("/edits/{edit}/undo")
def undo(edit: Id, service: Served) -> Outcome:
    return _outcome(service.workspace, edits.undo(service.workspace, edit))


@editing.put("/sample")
def draw_sample(size: Annotated[int, Body(embed=True, ge=1, le=LARGEST_SAMPLE)], service: Served) -> None:
    queues.draw_sample(service.workspace, size)


@editing.post("/learning")
async def start_learning(adapt: Annotated[bool, Body(embed=True)], request: Request) -> None:
    request.app.state.learner.start(adapt)


@editing.delete("/learning")
async def stop_learning(request: Request) -> None:
    request.app.state.learner.stop()


def _outcome(workspace: Workspace, edit: Edit) -> Outcome:
    """The edit, and what its page's form still finds wrong."""
    for stored in workspace.pages([edit.page] if workspace.options(edit.page).form else []):
        findings = _findings(stored, workspace.result(stored))
        return asdict(edit) | {"file": printable(stored.outline["file"]), "findings": findings}
    return asdict(edit) | {"findings": {}}


def _findings(stored: StoredPage, result: Page) -> dict[int, str]:
    pairs = zip(stored.cells, result.fields, strict=True)
    return {
        id: f"{field.name}: {field.reason}" for id, field in pairs if field.reason and not field.is_doubtful
    }


def _described(cell: Cell) -> dict[str, Any]:
    notes = {"id": cell.id, "read": confirmation(cell.reading), "answer": cell.answer, "model": cell.model}
    return cell.reading.to_dict() | notes
