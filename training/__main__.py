"""Rebuild the shipped line recogniser: `python -m training DATA`."""

import logging
from pathlib import Path
from typing import Annotated

import cv2
import typer
from threadpoolctl import threadpool_limits

from cifre import nn
from cifre.reader.adaptation.rehearsal import SHIPPED_LESSONS, save_lessons
from cifre.reader.recognition.lines import LineRecogniser
from cifre.reader.recognition.shipped import LINE_MODEL
from training import recipe
from training.calibrate import calibrate
from training.samples import load_sources, rehearsal_lessons


def main(
    data: Annotated[Path, typer.Argument(exists=True, help="The folder that holds train/ and adapt/.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The model to write.")] = LINE_MODEL,
    start: Annotated[Path | None, typer.Option(exists=True, help="A line model to train further.")] = None,
    work: Annotated[Path, typer.Option(help="Where the checkpoint is kept.")] = Path("build/lines"),
    rounds: Annotated[int, typer.Option(min=1, help="The length of the run.")] = recipe.ROUNDS,
    rate: Annotated[
        float, typer.Option(min=0, help="At its peak. A tenth suits a touch-up.")
    ] = recipe.PEAK_RATE,
    threads: Annotated[int, typer.Option(min=1)] = 1,
) -> None:
    """Train and calibrate the line recogniser. Run it again to carry on after an interruption."""
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    cv2.setNumThreads(1)  # the pictures and matrices are too small to share out
    threadpool_limits(1)
    work.mkdir(parents=True, exist_ok=True)
    network = _load(start) if start else recipe.line_network()
    sources = load_sources(data / "train")
    network = _load(recipe.train(network, sources, work, rounds, threads, rate))
    calibrate(network, data)
    network.save(output, half=True)
    save_lessons(rehearsal_lessons(sources), output.with_name(SHIPPED_LESSONS.name))


def _load(path: Path) -> nn.Network:
    network = nn.load(path)
    if not isinstance(network, nn.Network):
        raise typer.BadParameter(f"{path} is an ensemble")
    return LineRecogniser(network).network


if __name__ == "__main__":
    typer.run(main)
