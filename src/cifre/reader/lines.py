"""The line recogniser: a ConvNet reads a whole strip under CTC, so touching digits need no cutting."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from cifre.errors import ModelError
from cifre.nn import CTC, Network
from cifre.reader.calibration import Calibration
from cifre.reader.decoding import Candidate, merge, search
from cifre.reader.recogniser import Grey, Reading
from cifre.reader.strips import HEIGHT, Strip, find_ink

SHIPPED_MODEL = Path(__file__).parent / "models" / "lines.safetensors"

SETTLED = 0.98
"""A first reading less likely than this gets further looks."""
FURTHER_LOOKS = ((1.0, 1.3), (0.85, 1.0))
"""Zoom and stretch of each: wider for cramped digits, smaller for long tails."""


class LineRecogniser:
    """Reads crops with a line network. It keeps no state, so any thread may call it."""

    def __init__(self, network: Network) -> None:
        if not isinstance(network.loss, CTC) or network.input_shape != (HEIGHT, None):
            raise ModelError(f"a line model is trained with CTC on strips {HEIGHT} pixels high, of any width")
        self.network, self.alphabet = network, network.loss.alphabet
        self.calibration = Calibration(**network.notes.get("calibration", {}))

    def recognise(
        self, crops: Sequence[Grey], pattern: str | None = None, min_confidence: float | None = None
    ) -> list[Reading]:
        """Read each crop, as `cifre.reader.recogniser.Recogniser` describes."""
        compiled = None if pattern is None else re.compile(pattern)
        return [self.calibration.judge(c, compiled, min_confidence) for c in self.candidates(crops, compiled)]

    def candidates(
        self, crops: Sequence[Grey], pattern: re.Pattern[str] | None = None
    ) -> list[list[Candidate]]:
        """The ways to read each crop, likeliest first, before calibration."""
        inks = [find_ink(crop) for crop in crops]
        looks = [[found] for found in self._search([ink.strip() for ink in inks])]
        merged = [merge(look, pattern) for look in looks]

        doubtful = [i for i, candidates in enumerate(merged) if candidates[0].probability < SETTLED]
        further = iter(self._search([inks[i].strip(*look) for i in doubtful for look in FURTHER_LOOKS]))
        for i in doubtful:
            merged[i] = merge(looks[i] + [next(further) for _ in FURTHER_LOOKS], pattern)
        return merged

    def _search(self, strips: Sequence[Strip]) -> list[list[Candidate]]:
        """Run the network on the strips of each width together."""
        by_width = defaultdict(list)
        for i, strip in enumerate(strips):
            by_width[strip.pixels.shape[1]].append(i)
        found = {}
        for width, members in by_width.items():
            outputs = self.network.outputs(np.stack([strips[i].pixels for i in members]))
            for i, steps in zip(members, outputs, strict=True):
                pitch = strips[i].pitch * width / len(steps)
                found[i] = search(steps, self.alphabet, strips[i].left + pitch / 2, pitch)
        return [found[i] for i in range(len(strips))]
