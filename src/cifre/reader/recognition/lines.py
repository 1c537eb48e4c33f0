"""The line recogniser: a ConvNet reads a whole strip under CTC, so touching digits need no cutting."""

from collections.abc import Sequence

from cifre.errors import ModelError
from cifre.nn import CTC, Network
from cifre.reader.recognition.calibration import Calibration
from cifre.reader.recognition.decoding import Candidate, decode, merge
from cifre.reader.recognition.patterns import Patterns, for_each
from cifre.reader.recognition.recogniser import Grey, Reading
from cifre.reader.recognition.sharing import shared_out
from cifre.reader.recognition.strips import HEIGHT, Ink, Strip, find_ink

SETTLED = 0.9
"""A first reading less likely than this gets further looks."""
FURTHER_LOOKS = ((1.0, 1.3), (0.85, 1.0))
"""Zoom and stretch of each: wider for cramped digits, smaller for long tails."""


class LineRecogniser:
    """Reads crops with a line network. It keeps no state, so any thread may call it."""

    def __init__(self, network: Network) -> None:
        if not isinstance(network.loss, CTC) or network.input_shape != (HEIGHT, None):
            raise ModelError(f"a line model is trained with CTC on strips {HEIGHT} pixels high, of any width")
        self.network, self.alphabet = network, network.loss.alphabet
        self.calibration = Calibration.from_notes(network.notes)

    def recognise(
        self, crops: Sequence[Grey], pattern: Patterns = None, min_confidence: float | None = None
    ) -> list[Reading]:
        """Read each crop, as `cifre.reader.recognition.recogniser.Recogniser` describes."""
        patterns = for_each(pattern, len(crops))

        def read(index: int) -> Reading:
            found = self.candidates(find_ink(crops[index]), patterns[index])
            return self.calibration.judge(found, patterns[index], min_confidence)

        return shared_out(read, [crop.shape[1] / len(crop) for crop in crops])

    def candidates(self, ink: Ink, pattern: str | None = None) -> list[Candidate]:
        """The ways to read a crop's ink, likeliest first, before calibration."""
        first = self._look(ink.strip(), pattern)
        found = merge([first], pattern)
        if found[0].probability >= SETTLED:
            return found
        return merge([first, *(self._look(ink.strip(*look), pattern) for look in FURTHER_LOOKS)], pattern)

    def _look(self, strip: Strip, pattern: str | None) -> list[Candidate]:
        [steps] = self.network.outputs(strip.pixels[None])  # one strip fits in the cache: batches are slower
        pitch = strip.pitch * strip.pixels.shape[1] / len(steps)
        return decode(steps, self.alphabet, strip.left + pitch / 2, pitch, pattern)
