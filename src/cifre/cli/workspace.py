"""`cifre workspace`."""

import dataclasses
import json
import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from cifre.cli.options import Json, Overwrite, check_output
from cifre.cli.outputs import Format, choose_format
from cifre.errors import SettingError, WorkspaceError
from cifre.files import replacing, write_atomically

workspace = typer.Typer(help="Get the checked result out of a workspace.", no_args_is_help=True)

Folder = Annotated[
    Path | None, Argument(metavar="[DIR]", help="The workspace. By default the one that `cifre serve` uses.")
]


def usual_workspace() -> Path:
    from platformdirs import user_data_path

    return user_data_path("cifre", appauthor=False) / "workspace"


@workspace.command()
def export(
    folder: Folder = None,
    output: Annotated[Path | None, Option("--output", "-o", metavar="FILE", help="Write here.")] = None,
    format: Annotated[
        Format | None, Option(help="By default text, or what the extension of -o says.")
    ] = None,
    audit: Annotated[
        bool, Option("--audit", help="CSV with a row a cell: what was read, by which model, checked or not.")
    ] = False,
    only: Annotated[str, Option(metavar="TEXT", help="Only pages whose file's name holds this.")] = "",
    marks: Annotated[bool, Option(help="End doubtful readings in ?.")] = True,
    locale: Annotated[
        str | None, Option(metavar="NAME", help="it, de, en_US...: separator and decimal mark.")
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Write the pages with their corrections."""
    format = choose_format(format, output) if format or output or not audit else Format.csv
    if audit and format is not Format.csv:
        raise SettingError("an audit is a CSV file; --format jsonl holds the same facts")
    if output:
        check_output(output, overwrite)

    from cifre.reader.workspace import Workspace, exports

    with Workspace(folder or usual_workspace()) as opened:
        entries = opened.entries(only)
        if not entries:
            raise WorkspaceError(f"{opened.folder} has no pages" + (f" named with {only!r}" if only else ""))
        ids = [entry.id for entry in entries]
        with replacing(output) if output else nullcontext(sys.stdout.buffer) as file:
            exports.export(opened, ids, "audit" if audit else format, file, marks, locale)
    typer.echo(f"pages: {len(ids)}; doubts left: {sum(entry.doubts for entry in entries)}", err=True)


@workspace.command()
def labels(
    output: Annotated[Path, Option("--output", "-o", metavar="DIR", help="For LABELS.csv and crops/.")],
    folder: Folder = None,
    overwrite: Overwrite = False,
) -> None:
    """Write the checked cells as crops and a LABELS.csv, which `cifre adapt` takes."""
    from cifre.reader.workspace import Workspace, exports

    with Workspace(folder or usual_workspace()) as opened:
        if not opened.summary().checked:
            raise WorkspaceError(f"{opened.folder} has no checked cells")
        (output / exports.CROPS).mkdir(parents=True, exist_ok=True)
        check_output(output / exports.LABELS, overwrite)
        for name, content in exports.label_files(opened):
            write_atomically(output / name, content)
    typer.echo(f"wrote {output / exports.LABELS}", err=True)


@workspace.command()
def status(folder: Folder = None, as_json: Json = False) -> None:
    """Say how far the checking has come, and what the sample found."""
    from cifre.reader.workspace import Workspace, learning, queues

    with Workspace(folder or usual_workspace()) as opened:
        counts, sample, model = opened.summary(), queues.estimate(opened), learning.adapted_model(opened)
    if as_json:
        facts = {"sample": dataclasses.asdict(sample), "adapted": model and str(model)}
        return typer.echo(json.dumps(dataclasses.asdict(counts) | facts))
    typer.echo(f"pages: {counts.pages}")
    typer.echo(f"checked: {counts.checked}, of which {counts.corrected} corrected")
    typer.echo(f"unchecked: {counts.doubts} unsure, {counts.words} other, {counts.sure} ok")
    if sample.checked:
        typer.echo(
            f"sample{' (before reading again)' * sample.is_old}: {sample.wrong} of {sample.checked} wrong;"
            f" error rate of ok cells {sample.low:.1%} to {sample.high:.1%}, at {queues.LEVEL:.0%} confidence"
        )
    if model:
        typer.echo(f"adapted model: {model}")
