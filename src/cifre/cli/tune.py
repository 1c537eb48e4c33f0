"""`cifre tune`."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from cifre.cli import options
from cifre.cli.tables import print_table

if TYPE_CHECKING:
    from cifre.nn.tuning import Trial

HEADINGS = (
    "stage",
    "samples",
    "rate",
    "weight decay",
    "training cost",
    "validation cost",
    "accuracy",
    "epoch",
    "",
)


def tune(
    name: options.RecipeName,
    data: options.Data = None,
    target: options.Target = None,
    ignore: options.Ignore = None,
    size: options.Size = None,
    samples: Annotated[int, Option(min=10, metavar="N", help="Training samples in each short trial.")] = 1000,
    epochs: Annotated[int | None, Option(min=1, metavar="N", help="In place of the recipe's.")] = None,
    seed: options.Seed = 0,
    jobs: Annotated[
        int | None,
        Option(min=1, max=256, metavar="N", help="Trials at a time. By default all cores, up to 8."),
    ] = None,
    cluster: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run the trials on the workers of this Dask scheduler.")
    ] = None,
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="FILE", help="By default RECIPE-tuned.toml, numbered if taken."),
    ] = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Search a recipe's learning rate, weight decay and epochs."""
    wanted = output or Path(f"{Path(name).stem}-tuned.toml")
    options.check_output(output or options.free_name(wanted), overwrite)

    from cifre.nn import Recipe, tuning

    recipe = Recipe.load(name)
    recipe = replace(recipe, epochs=epochs or recipe.epochs)
    dataset = options.load_data(data, target, ignore, size)
    result = tuning.tune(
        recipe,
        dataset.x_train,
        dataset.y_train,
        samples=samples,
        seed=seed,
        jobs=jobs,
        cluster=cluster,
        callback=_announce,
    )
    path = output if output and overwrite else options.free_name(wanted)
    result.recipe.save(path)
    print_table(HEADINGS, (_row(trial, trial is result.winner) for trial in result.trials))
    typer.echo(f"Saved {path}", err=True)


def _announce(trial: "Trial") -> None:
    outcome = trial.best if trial.epochs else "diverged"
    typer.echo(
        f"rate {trial.rate:g}, decay {trial.weight_decay:g}, {trial.samples:,} samples: {outcome}", err=True
    )


def _row(trial: "Trial", wins: bool) -> list[object]:
    settings = [trial.stage, f"{trial.samples:,}", f"{trial.rate:g}", f"{trial.weight_decay:g}"]
    if not trial.epochs:
        return [*settings, "", "", "", "", "diverges"]
    costs, accuracy = (trial.training_cost, trial.validation_cost), trial.best.validation_accuracy
    remark = "winner" if wins else "" if trial.falls else "oscillates"
    shown = "" if accuracy is None else f"{accuracy:.2%}"
    return [*settings, *(f"{cost:.4g}" for cost in costs), shown, trial.best.number, remark]
