"""Fit the confidence, and the threshold for `ok`, on numbers that training never saw."""

import dataclasses
import itertools
import logging
from pathlib import Path

from cifre import nn
from cifre.reader.adaptation.scoring import is_right
from cifre.reader.recognition.calibration import Calibration, Verdict
from cifre.reader.recognition.lines import LineRecogniser
from training.measure import read_set

SETS = ("adapt/clinic", "adapt/cheques", "train/registers")
"""Their held-back crops are used. The weather labels are no use here: they do not show the marks."""
TOLERATED_ERROR = 0.0175
"""Nearer to 2% than adapting dares go: here there are thousands of crops, and the hardest set decides."""

log = logging.getLogger(__name__)


def calibrate(network: nn.Network, data: Path) -> None:
    """Store a calibration in the network's notes."""
    network.notes.pop("calibration", None)
    recogniser = LineRecogniser(network)
    sets = [_verdicts(recogniser, data / name) for name in SETS]
    calibration = (
        Calibration().refitted(list(itertools.chain(*sets))).made_safe(sets, tolerated=TOLERATED_ERROR)
    )
    network.notes["calibration"] = dataclasses.asdict(calibration)
    log.info("%s", calibration)


def _verdicts(recogniser: LineRecogniser, folder: Path) -> list[Verdict]:
    pairs = list(zip(*read_set(recogniser, folder, whole=False), strict=True))
    log.info("%s: %d of %d right", folder.name, sum(is_right(*pair) for pair in pairs), len(pairs))
    return [Verdict(r.confidence, is_right(e, r), r.text) for e, r in pairs if r.text and r.confidence]
