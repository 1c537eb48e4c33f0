"""The application: its routes, its static files, and how errors become answers."""

import mimetypes
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles

from cifre.errors import CifreError, ConflictError, MissingError, WorkspaceError
from cifre.reader.output.records import printable
from cifre.reader.workspace import Workspace
from cifre.web import downloads, pad, reading, review
from cifre.web.guard import Guard
from cifre.web.learner import Learner
from cifre.web.service import Service

STATIC = Path(__file__).parent / "static"
STATUS_OF_ERROR = {MissingError: 404, ConflictError: 409, WorkspaceError: 503, OSError: 503, CifreError: 422}

mimetypes.add_type("text/javascript", ".js")  # Windows' registry may say text/plain, which browsers refuse


def create_app(
    workspace: Workspace, model: Path | None = None, token: str | None = None, upload_megabytes: int = 100
) -> FastAPI:
    service = Service(workspace, model)
    learner = Learner(service)
    pad.warm_up(service)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        yield
        learner.close()
        service.close()

    # FastAPI's own pages of documentation load from a CDN, so only the description itself is served.
    app = FastAPI(
        title="cifre",
        summary="Read handwritten numbers.",
        version=version("cifre"),
        openapi_url="/api/openapi.json",
        docs_url=None,
        redoc_url=None,
        lifespan=lifespan,
    )
    app.state.service, app.state.learner = service, learner
    app.include_router(reading.router, prefix="/api")
    for router in (review.router, review.editing, downloads.router, pad.router):
        app.include_router(router, prefix="/api", include_in_schema=False)
    app.mount("/", StaticFiles(directory=STATIC, html=True))
    app.add_middleware(Guard, token=token, upload_megabytes=upload_megabytes)
    for kind in (*STATUS_OF_ERROR, RequestValidationError):
        app.add_exception_handler(kind, _explain)
    return app


async def _explain(request: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        name = next(part for part in reversed(first["loc"]) if isinstance(part, str))
        status, message = 422, f"{name}: {first['msg']}"
    else:
        status = next(status for kind, status in STATUS_OF_ERROR.items() if isinstance(error, kind))
        message = str(error)
    return JSONResponse({"detail": printable(message)}, status)
