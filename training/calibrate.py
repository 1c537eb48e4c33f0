"""Fit the confidence, and the threshold for `ok`, on numbers that training never saw."""

import dataclasses
import itertools
import logging
from pathlib import Path

from cifre import nn
from cifre.reader.calibration import Calibration, Verdict
from cifre.reader.decoding import meaning
from cifre.reader.lines import LineRecogniser
from training.crops import load_crops

SETS = ("adapt/clinic", "adapt/cheques", "train/registers")
"""Their held-back crops are used. The weather labels are no use here: they do not show the marks."""

log = logging.getLogger(__name__)


def calibrate(network: nn.Network, data: Path) -> None:
    """Store a calibration in the network's notes."""
    network.notes.pop("calibration", None)
    recogniser = LineRecogniser(network)
    sets = [_verdicts(recogniser, data / name) for name in SETS]
    calibration = Calibration().refitted(list(itertools.chain(*sets))).made_safe(sets)
    network.notes["calibration"] = dataclasses.asdict(calibration)
    log.info("%s", calibration)


def _verdicts(recogniser: LineRecogniser, folder: Path) -> list[Verdict]:
    crops = [crop for crop in load_crops(folder) if crop.held_back]
    digits_only = (folder / "DIGITS_ONLY").exists()

    def key(text: str) -> str:
        return "".join(filter(str.isdigit, text)) if digits_only else meaning(text)

    readings = recogniser.recognise([crop.pixels for crop in crops])
    right = [key(reading.text) == key(crop.text) for reading, crop in zip(readings, crops, strict=True)]
    log.info("%s: %d of %d right", folder.name, sum(right), len(right))
    return [
        (r.confidence, verdict) for r, verdict in zip(readings, right, strict=True) if r.text and r.confidence
    ]
