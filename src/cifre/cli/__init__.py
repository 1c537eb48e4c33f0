"""The `cifre` command. Each subcommand imports its work only when it runs, to keep `--help` quick."""

import atexit
import gc
import logging
import sys

import typer

from cifre.cli.adapt import adapt
from cifre.cli.evaluate import evaluate
from cifre.cli.export import export
from cifre.cli.form import form
from cifre.cli.predict import predict
from cifre.cli.read import read
from cifre.cli.reproduce import reproduce
from cifre.cli.serve import serve
from cifre.cli.train import train
from cifre.cli.tune import tune
from cifre.cli.workspace import workspace
from cifre.errors import CifreError, SettingError

app = typer.Typer(
    help="Read handwritten numbers, and train the networks that do it.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
app.callback()(lambda: None)
app.command()(read)
app.add_typer(form, name="form")
app.command()(serve)
app.add_typer(workspace, name="workspace")
app.command()(adapt)
app.command()(train)
app.command()(evaluate)
app.command()(predict)
app.command()(tune)
app.command()(reproduce)
app.command()(export)


def main() -> None:
    """Run the command: exit 1 when an input failed, 2 when the call was wrong."""
    log = logging.getLogger("cifre")
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    # Imports make many objects that live to the end: searching them for garbage adds a fifth to a short run.
    gc.set_threshold(10_000)
    atexit.register(gc.freeze)
    try:
        app()
    except (CifreError, OSError) as error:
        typer.echo(f"cifre: {_cause(error)}", err=True)
        sys.exit(2 if isinstance(error, SettingError) else 1)


def _cause(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return str(error)
