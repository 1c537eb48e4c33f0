"""`cifre serve`."""

import warnings
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from cifre.cli.options import ReadingModel
from cifre.cli.workspace import usual_workspace
from cifre.extras import require


def serve(
    port: Annotated[int, Option(min=0, max=65535, metavar="N", help="0 takes any free one.")] = 8321,
    workspace: Annotated[
        Path | None,
        Option(metavar="DIR", help="Where pages and corrections are kept. By default in your data folder."),
    ] = None,
    model: ReadingModel = None,
    host: Annotated[
        str, Option(metavar="ADDRESS", help="0.0.0.0 opens the server to the network, behind a token.")
    ] = "127.0.0.1",
    token: Annotated[
        str | None,
        Option(envvar="CIFRE_TOKEN", metavar="TEXT", help="Require this token. Also read from CIFRE_TOKEN."),
    ] = None,
    max_upload: Annotated[int, Option(min=1, metavar="MB", help="The largest request.")] = 100,
) -> None:
    """Check and correct readings in the browser, and read pictures over HTTP."""
    require("web", "serving")

    from cifre.reader.workspace import Workspace
    from cifre.web import server
    from cifre.web.app import create_app

    warnings.filterwarnings("ignore", module="PIL")  # what matters among these becomes an error of ours
    token, folder = server.token_for(host, token), workspace or usual_workspace()
    with server.listen(host, port) as listener, Workspace(folder, create=True) as opened:
        app = create_app(opened, model and model.absolute(), token, max_upload)
        typer.echo(f"Workspace: {folder}\nOpen {server.address(listener, token)} (Ctrl-C stops)", err=True)
        with suppress(KeyboardInterrupt):
            server.server_for(app).run([listener])
