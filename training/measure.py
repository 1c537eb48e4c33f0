"""The model card's figures: `python -m training.measure DATA`."""

import itertools
import re
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import Annotated

import typer

from cifre.reader.adaptation.labels import Example
from cifre.reader.adaptation.scoring import Scores, is_right
from cifre.reader.recognition.choice import load_recogniser
from cifre.reader.recognition.recogniser import Reading, Recogniser
from training.crops import load_crops

SETS = ("clinic", "cheques", "ballpoint", "lone-digits")
BANDS = (0, 0.5, 0.8, 0.9, 0.95, 0.99, 1)


def read_set(recogniser: Recogniser, folder: Path, whole: bool = True) -> tuple[list[Example], list[Reading]]:
    """A labelled folder, or its held-back part, and how it is read. Some folders label only the digits."""
    crops = [crop for crop in load_crops(folder) if whole or crop.held_back]
    readings = recogniser.recognise([crop.pixels for crop in crops])
    if (folder / "DIGITS_ONLY").exists():
        readings = [replace(reading, text=re.sub(r"\D", "", reading.text)) for reading in readings]
    return [Example(folder.name, i, crop.pixels, crop.text) for i, crop in enumerate(crops)], readings


def as_cells(scores: Scores) -> str:
    return f"{scores.accuracy:.1%} | {scores.accepted:.1%} | {scores.wrong_among_accepted:.1%}"


def main(
    data: Annotated[Path, typer.Argument(exists=True, help="The folder that holds train/ and measure/.")],
    model: Annotated[Path | None, typer.Option(help="By default the shipped one.")] = None,
) -> None:
    """Print Markdown tables of accuracy and calibration, and how words are judged."""
    recogniser, verdicts = load_recogniser(model), []
    print("| Set | Fields | Right | `ok` | Wrong among `ok` |\n|---|---|---|---|---|")
    for name in SETS:
        examples, readings = read_set(recogniser, data / "measure" / name)
        print(f"| {name} | {len(examples):,} | {as_cells(Scores.of(examples, readings))} |")
        verdicts += [
            (r.confidence, is_right(e, r)) for e, r in zip(examples, readings, strict=True) if r.text
        ]

    print("\n| Confidence | Fields | Mean confidence | Right |\n|---|---|---|---|")
    for low, high in itertools.pairwise(BANDS):
        if band := [verdict for verdict in verdicts if low < verdict[0] <= high]:
            claimed, right = map(fmean, zip(*band, strict=True))
            print(f"| {low} to {high} | {len(band):,} | {claimed:.1%} | {right:.1%} |")

    statuses = [reading.status for reading in read_set(recogniser, data / "train/words", whole=False)[1]]
    counts = ", ".join(f"{statuses.count(status)} {status}" for status in sorted(set(statuses)))
    print(f"\nOf {len(statuses)} words held back: {counts}.")


if __name__ == "__main__":
    typer.run(main)
