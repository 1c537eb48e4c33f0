"""Real labelled crops, split by writer or page into a part to train on and a part held back."""

import csv
import zlib
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from cifre.reader.recognition.recogniser import Grey

HELD_BACK_ONE_IN = 10


@dataclass(frozen=True)
class Crop:
    pixels: Grey
    text: str
    held_back: bool


def load_crops(folder: Path) -> list[Crop]:
    """The rows of the folder's `labels.csv`. A set without groups is held back whole."""
    with (folder / "labels.csv").open(newline="", encoding="utf-8") as labels:
        return [
            Crop(
                np.asarray(cv2.imread(str(folder / row["file"]), cv2.IMREAD_GRAYSCALE), np.uint8),
                row["text"],
                zlib.crc32(row.get("group", "").encode()) % HELD_BACK_ONE_IN == 0,
            )
            for row in csv.DictReader(labels)
        ]
