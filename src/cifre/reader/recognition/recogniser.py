"""What the page reader asks of a recogniser: crops in, readings out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

import numpy as np
from numpy.typing import NDArray

from cifre.reader.recognition.patterns import Patterns

Grey = NDArray[np.uint8]
Status = Literal["ok", "unsure", "empty", "other"]


@dataclass(frozen=True)
class Reading:
    """What one crop says. `text` is empty when the status is `empty` or `other`."""

    text: str
    status: Status
    confidence: float
    alternatives: tuple[tuple[str, float], ...] = ()
    """The runner-up texts with their probabilities, likeliest first."""
    centres: tuple[float, ...] = ()
    """Where each character of `text` stands, in pixels from the crop's left edge."""


EMPTY, WORD = Reading("", "empty", 1.0), Reading("", "other", 1.0)


class Recogniser(Protocol):
    """Reads crops in batches. Safe to call from several threads."""

    def recognise(
        self, crops: Sequence[Grey], pattern: Patterns = None, min_confidence: float | None = None
    ) -> list[Reading]:
        """Read upright crops of dark ink on light paper, each of any size and holding one line at most.

        Ink that does not fit the regular expression `pattern`, or is read with less than `min_confidence`
        (by default the recogniser's own threshold), is `unsure`. A sequence of patterns gives each crop
        its own.
        """
        ...
