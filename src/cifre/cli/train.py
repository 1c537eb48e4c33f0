"""`cifre train`."""

import json
import math
import sys
import time
import zlib
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from cifre.cli import options
from cifre.errors import DivergenceError

if TYPE_CHECKING:
    from cifre.nn import Epoch

REPORT_SECONDS = 1
"""The least time between two lines of progress in a log."""


def train(
    name: options.RecipeName,
    data: options.Data = None,
    target: options.Target = None,
    ignore: options.Ignore = None,
    size: options.Size = None,
    epochs: Annotated[int | None, Option(min=1, metavar="N", help="By default the recipe's.")] = None,
    members: Annotated[
        int | None, Option(min=1, metavar="N", help="Train an ensemble of so many networks.")
    ] = None,
    seed: options.Seed = 0,
    device: Annotated[str, Option(metavar="cpu|cuda", help="cuda needs the gpu extra.")] = "cpu",
    threads: options.Threads = None,
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="MODEL", help="By default RECIPE.safetensors, numbered if taken."),
    ] = None,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """Train a network from a recipe.

    After Ctrl-C or a kill, the same command carries on from the last epoch.
    """
    wanted = output or Path(f"{Path(name).stem}.safetensors")
    options.check_output(output or options.free_name(wanted), overwrite)

    from cifre import nn

    recipe = nn.Recipe.load(name)
    recipe = replace(recipe, epochs=epochs or recipe.epochs, members=members or recipe.members)
    dataset = options.load_data(data, target, ignore, size)
    source = dataset.describe()
    # Named after the run, so that other runs with the same output neither take it up nor stumble on it.
    checkpoint = f"{wanted}.{zlib.crc32(repr((recipe, seed, source)).encode()):08x}.checkpoint"
    leftovers = recipe.checkpoints(checkpoint)
    try:
        model, histories = recipe.train(
            dataset.x_train,
            dataset.y_train,
            seed=seed,
            checkpoint=checkpoint,
            callback=None if sys.stderr.isatty() else _log_epochs(),
            threads=threads,
            device=device,
        )
    except KeyboardInterrupt:
        if leftovers[0].exists():
            typer.echo(f"Stopped. The same command will carry on from {checkpoint}", err=True)
        raise
    except DivergenceError:
        _remove(leftovers)
        raise

    model.notes["trained_on"] = source
    path = output if output and overwrite else options.free_name(wanted)  # it may have been taken meanwhile
    model.save(path)
    _remove(leftovers)
    typer.echo(f"Saved {path}", err=True)

    result = nn.assess(model, dataset.x_test, dataset.y_test, threads=threads)
    run = {
        "epochs": max(map(len, histories)),
        "train_seconds": sum(history.train_seconds for history in histories),
        "compile_seconds": sum(history.compile_seconds for history in histories),
        "model": str(path),
    }
    scores = {key: value for key, value in result.to_dict().items() if key.startswith("test_")}
    length = "one epoch" if run["epochs"] == 1 else f"{run['epochs']} epochs"
    words = f"Test {result}, after {length} in {run['train_seconds']:.1f} s"
    typer.echo(json.dumps(scores | run) if as_json else words)


def _log_epochs() -> Callable[..., None]:
    """What stands in for the progress bar where there is no terminal."""
    last = -math.inf

    def log(epoch: "Epoch") -> None:
        nonlocal last
        if time.monotonic() - last >= REPORT_SECONDS:
            typer.echo(f"epoch {epoch.number}: {epoch}", err=True)
            last = time.monotonic()

    return log


def _remove(paths: list[Path]) -> None:
    for path in paths:
        path.unlink(missing_ok=True)
