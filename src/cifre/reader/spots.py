"""Spots: what the layout found at a place in the picture, which becomes a field once it is read."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cifre.reader.ink.marks import Box
from cifre.reader.layout.lines import Patch
from cifre.reader.recognition.recogniser import Reading
from cifre.reader.results import Field


@dataclass(frozen=True)
class Spot:
    patch: Patch
    corners: NDArray[np.floating]
    """(4, 2): x and y in the picture, clockwise from the writing's own top left."""
    doubt: str = ""
    """Why it cannot be trusted however clearly it reads, even as empty."""
    characters: int | None = None
    """How many it must hold, where each has a box of its own."""

    @property
    def turns(self) -> int:
        """The quarter turns anticlockwise that set its writing upright."""
        x, y = self.corners[1] - self.corners[0]
        return round(np.arctan2(y, x) / (np.pi / 2)) % 4

    def field(self, reading: Reading, zoom: NDArray[np.floating], size: tuple[int, int]) -> Field:
        """The reading with the layout's doubts added. The original is `zoom` times the picture's size."""
        status = reading.status
        if status == "ok" and (self.patch.is_doubtful or self.patch.is_faint):
            status = "unsure"
        elif status == "other" and self.patch.is_faint:
            status = "empty"
        corners = (self.corners * zoom).round().clip(0, size).astype(int)
        box = Box(*corners.min(axis=0).tolist(), *corners.max(axis=0).tolist())
        alternatives = tuple((text, round(float(chance), 4)) for text, chance in reading.alternatives)
        confidence, crop = round(float(reading.confidence), 4), self.patch.crop
        tilted = () if np.array_equal(corners, box.corners) else corners.tolist()
        field = Field(reading.text, status, confidence, box, alternatives, crop, corners=tilted)
        if field.text and self.characters not in (None, len(field.text.replace(" ", ""))):
            field = field.doubted(f"{self.characters} of its boxes are filled")
        return field.doubted(self.doubt) if self.doubt else field
