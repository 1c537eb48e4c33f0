"""Rebuild the shipped line recogniser: `python -m training DATA`."""

import logging
from pathlib import Path
from typing import Annotated

import cv2
import typer

from cifre import nn
from cifre.reader.lines import SHIPPED_MODEL
from training import recipe
from training.calibrate import calibrate
from training.samples import load_sources


def main(
    data: Annotated[Path, typer.Argument(exists=True, help="The folder that holds train/ and adapt/.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The model to write.")] = SHIPPED_MODEL,
    work: Annotated[Path, typer.Option(help="Where the checkpoint is kept.")] = Path("build/lines"),
    rounds: Annotated[int, typer.Option(min=1, help="The length of the run.")] = recipe.ROUNDS,
    threads: Annotated[int, typer.Option(min=1)] = 1,
) -> None:
    """Train and calibrate the line recogniser. Run it again to carry on after an interruption."""
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    cv2.setNumThreads(1)  # the pictures are too small to share out
    work.mkdir(parents=True, exist_ok=True)
    network = nn.load(recipe.train(load_sources(data / "train"), work, rounds, threads))
    assert isinstance(network, nn.Network)
    calibrate(network, data)
    network.save(output, half=True)


if __name__ == "__main__":
    typer.run(main)
