"""`cifre adapt`, and the part of `cifre evaluate` that scores a reader."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from cifre.cli import options
from cifre.errors import SettingError

if TYPE_CHECKING:
    from cifre.reader.adaptation.scoring import Disagreement

MOST_LISTED = 20


def adapt(
    labels: Annotated[
        Path, Argument(metavar="LABELS.csv", help="Rows of file,text, with paths relative to this file.")
    ],
    output: Annotated[Path, Option("--output", "-o", metavar="MODEL", help="The model to write.")],
    model: Annotated[
        Path | None, Option(metavar="FILE", help="The model to start from. By default the shipped one.")
    ] = None,
    seconds: Annotated[float, Option(min=1, metavar="N", help="The longest that training may take.")] = 90,
    seed: Annotated[int, Option(min=0, metavar="N", help="Decides the shuffling and the warps.")] = 0,
    overwrite: options.Overwrite = False,
    threads: options.Threads = None,
    as_json: options.Json = False,
) -> None:
    """Teach the reader a handwriting from labelled pictures of single numbers."""
    if output.resolve() == labels.resolve():
        raise SettingError(f"the model would replace the labels in {labels}: give -o another name")
    options.check_output(output, overwrite)

    from rich.console import Console
    from rich.progress import Progress

    from cifre.reader import adaptation

    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("Adapting", total=1)
        result = adaptation.adapt(
            labels,
            output,
            model=model,
            seconds=seconds,
            threads=threads,
            seed=seed,
            progress=lambda done: bar.update(task, completed=done),
        )
    if as_json:
        typer.echo(json.dumps(result.to_dict()))
    else:
        typer.echo(f"On the rows held back from training:\n{result}")
        print_disagreements("Labels that look wrong", result.suspects)
    typer.echo(f"Read with it: cifre read --model {output} PICTURE", err=True)


def print_disagreements(heading: str, disagreements: Sequence["Disagreement"]) -> None:
    if disagreements:
        typer.echo("\n  ".join([f"\n{heading}:", *map(str, disagreements[:MOST_LISTED])]))
    if len(disagreements) > MOST_LISTED:
        typer.echo(f"  and {len(disagreements) - MOST_LISTED:,} more, which --json lists")
