"""How well a recogniser reads labelled crops."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Self

from cifre.files import StrPath
from cifre.reader.adaptation.labels import Example, Labels, load_examples
from cifre.reader.recognition.choice import load_recogniser
from cifre.reader.recognition.decoding import LETTER, meaning
from cifre.reader.recognition.recogniser import Grey, Reading, Recogniser

if TYPE_CHECKING:
    from matplotlib.figure import Figure

GALLERY = (8, 6)
"""Rows and columns of mistakes drawn at most."""


@dataclass(frozen=True)
class Disagreement:
    """An example whose label says `text`, but which was read as `read`. Either may be the wrong one."""

    name: str
    index: int
    text: str
    read: str
    confidence: float
    crop: Grey = field(repr=False, compare=False)

    @classmethod
    def of(cls, example: Example, reading: Reading) -> Self:
        return cls(
            example.name, example.index, example.text, _as_label(reading), reading.confidence, example.crop
        )

    def to_dict(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "text": self.text,
            "read": self.read,
            "confidence": round(self.confidence, 4),
        }

    def __str__(self) -> str:
        return f"{self.name}: labelled {self.text or 'empty'}, read as {self.read or 'empty'}"


@dataclass(frozen=True)
class Scores:
    """Shares from 0 to 1. Accepted means marked `ok`. The most confident of the `mistakes` comes first."""

    fields: int
    accuracy: float
    accepted: float
    wrong_among_accepted: float
    mistakes: tuple[Disagreement, ...] = field(repr=False)

    @classmethod
    def of(cls, examples: Sequence[Example], readings: Sequence[Reading]) -> Self:
        wrong = [pair for pair in zip(examples, readings, strict=True) if not is_right(*pair)]
        wrong.sort(key=lambda pair: -pair[1].confidence)
        count, accepted = max(len(examples), 1), sum(reading.status == "ok" for reading in readings)
        return cls(
            len(examples),
            1 - len(wrong) / count,
            accepted / count,
            sum(reading.status == "ok" for _, reading in wrong) / max(accepted, 1),
            tuple(Disagreement.of(*pair) for pair in wrong),
        )

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {"mistakes": [mistake.to_dict() for mistake in self.mistakes]}

    def plot(self) -> "Figure":
        """A gallery of the most confident mistakes."""
        from matplotlib.figure import Figure

        most_rows, columns = GALLERY
        shown = self.mistakes[: most_rows * columns]
        rows = max(-(-len(shown) // columns), 1)
        figure = Figure((2 * columns, 1.2 * rows + 0.5), layout="constrained")
        figure.suptitle(f"{self}. Label → reading:")
        for place, mistake in enumerate(shown, 1):
            axes = figure.add_subplot(rows, columns, place)
            axes.imshow(mistake.crop, cmap="gray")
            axes.set_title(f"{mistake.text or 'empty'} → {mistake.read or 'empty'}", fontsize=10)
            axes.set(xticks=[], yticks=[])
            axes.set_xlabel(mistake.name.partition(" (")[0], fontsize=8)
        return figure

    def __str__(self) -> str:
        return (
            f"{self.accuracy:.1%} of {self.fields:,} right; {self.accepted:.1%} marked ok, "
            f"{self.wrong_among_accepted:.1%} of those wrong"
        )


def evaluate(labels: Labels, model: StrPath | Recogniser | None = None) -> Scores:
    """Score a model, by default the shipped one, on a `file,text` CSV or on `(picture, text)` pairs."""
    recogniser = load_recogniser(model)
    examples = load_examples(labels)
    return Scores.of(examples, recogniser.recognise([example.crop for example in examples]))


def is_right(example: Example, reading: Reading) -> bool:
    """Gaps, closing marks and point against comma make no difference."""
    return meaning(_as_label(reading)) == meaning(example.text)


def _as_label(reading: Reading) -> str:
    return LETTER if reading.status == "other" else reading.text
