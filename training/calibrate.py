"""Fit the confidence, and the threshold for `ok`, on numbers that training never saw."""

import dataclasses
import logging
from pathlib import Path

import numpy as np

from cifre import nn
from cifre.reader.calibration import Calibration
from cifre.reader.decoding import meaning
from cifre.reader.lines import LineRecogniser
from training.crops import load_crops

SETS = ("adapt/clinic", "adapt/cheques", "train/registers")
"""Their held-back crops are used. The weather labels are no use here: they do not show the marks."""
TOLERATED_ERROR = 0.015
"""The share of `ok` readings that may be wrong in any one set: under 2%, to leave room for other sets."""
THRESHOLDS = np.arange(0.8, 1, 0.005)

log = logging.getLogger(__name__)


def calibrate(network: nn.Network, data: Path) -> None:
    """Store a calibration in the network's notes."""
    network.notes.pop("calibration", None)
    recogniser = LineRecogniser(network)
    results = {name: _verdicts(recogniser, data / name) for name in SETS}
    probabilities, right = zip(
        *(verdict for verdicts in results.values() for verdict in verdicts), strict=True
    )
    fitted = Calibration.fit(probabilities, right, threshold=1)

    def error(verdicts: list[tuple[float, bool]], threshold: float) -> float:
        accepted = [right for probability, right in verdicts if fitted.confidence(probability) >= threshold]
        return accepted.count(False) / max(len(accepted), 1)

    safe = (
        t for t in THRESHOLDS if all(error(verdicts, t) <= TOLERATED_ERROR for verdicts in results.values())
    )
    calibration = dataclasses.replace(fitted, threshold=round(float(next(safe, 1)), 3))
    network.notes["calibration"] = dataclasses.asdict(calibration)
    log.info("%s", calibration)


def _verdicts(recogniser: LineRecogniser, folder: Path) -> list[tuple[float, bool]]:
    """The confidence of each number read, and whether it was right."""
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
