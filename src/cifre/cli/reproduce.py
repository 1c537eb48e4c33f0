"""`cifre reproduce`."""

from pathlib import Path
from typing import Annotated

import typer

from cifre.cli.options import Threads
from cifre.cli.tables import print_table


def reproduce(
    output: Annotated[
        Path,
        typer.Option("--output", "-o", file_okay=False, help="The folder for results.json and report.html."),
    ],
    names: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[NAME]...",
            help="Experiments, or the groups neuron, spirals, regression, mlp, regularisation, conv and all. "
            "With none: what fits in five minutes.",
            show_default=False,
        ),
    ] = None,
    seeds: Annotated[int, typer.Option(help="Runs of each experiment that takes under a minute.")] = 5,
    threads: Threads = None,
) -> None:
    """Rerun the classic experiments.

    Finished runs are kept in the folder, so the same command carries on after an interruption.
    """
    from cifre import experiments
    from cifre.experiments.report import describe_claim, describe_range

    results = experiments.reproduce(names or (), output, seeds=seeds, threads=threads)
    rows = [
        (
            result.experiment.name,
            "an effect" if result.published is None else describe_claim(result.experiment)[0],
            format(result.measured, result.experiment.style),
            describe_range(result.experiment, result.values),
            "yes" if result.agrees else "NO",
        )
        for result in results
    ]
    print_table(["experiment", "published", "measured", "range", "agrees"], rows)
    typer.echo(f"The report is {output / 'report.html'}", err=True)
    done = {result.experiment.name for result in results}
    left = [each for each in experiments.EXPERIMENTS.values() if each.name not in done]
    if left and not names:
        minutes = sum(each.seconds for each in left) / 60
        typer.echo(
            f"Not run: {', '.join(each.name for each in left)}.\n"
            f"Name one, or run them all in about {minutes:.0f} core-minutes: cifre reproduce all -o {output}",
            err=True,
        )
