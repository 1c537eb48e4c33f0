"""An adaptation from end to end: hold rows back, train, find wrong labels, recalibrate, keep the better."""

import copy
import dataclasses
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from cifre.errors import DataError, ModelError
from cifre.files import StrPath
from cifre.nn.settings import real
from cifre.reader.adaptation.labels import Example, Labels, load_examples
from cifre.reader.adaptation.scoring import Disagreement, Scores, is_right
from cifre.reader.adaptation.tuning import Tuner
from cifre.reader.recognition.calibration import Calibration, Verdict
from cifre.reader.recognition.choice import load_recogniser
from cifre.reader.recognition.decoding import has_digit, meaning
from cifre.reader.recognition.lines import LineRecogniser
from cifre.reader.recognition.recogniser import Reading
from cifre.reader.recognition.strips import find_ink

FEWEST_EXAMPLES = 20
"""Different pictures of numbers. With fewer, too few are held back to tell better from worse."""
HELD_BACK, MOST_HELD_BACK = 0.2, 400
ENOUGH_TO_RELAX = 150
"""Held-back numbers needed before the threshold for `ok` may be lowered."""
WARY_THRESHOLD = 0.985
"""The least threshold with fewer, as training makes a network too sure."""
CHECK_AFTER_SHOWINGS = 4
"""By then the network knows the handwriting, but has not yet learnt wrong labels by heart."""
SUSPICIOUS = 0.9
"""A reading this confident that differs from its label makes the label suspect."""


@dataclass(frozen=True)
class Adaptation:
    """`before` and `after` score the rows held back. Unless `improved`, the model is the given one."""

    recogniser: LineRecogniser
    before: Scores
    after: Scores
    improved: bool
    suspects: tuple[Disagreement, ...]
    """Labels that look wrong, the likeliest first."""

    def save(self, path: StrPath) -> None:
        self.recogniser.network.save(path)

    def to_dict(self) -> dict[str, Any]:
        return {
            "before": self.before.to_dict(),
            "after": self.after.to_dict(),
            "improved": self.improved,
            "suspects": [suspect.to_dict() for suspect in self.suspects],
        }

    def __str__(self) -> str:
        after = (
            f"After:  {self.after}" if self.improved else "Training did no better, so the model is unchanged."
        )
        return f"Before: {self.before}\n{after}"


def adapt(
    examples: Labels,
    output: StrPath | None = None,
    *,
    model: StrPath | None = None,
    seconds: float = 90,
    threads: int | None = None,
    seed: int = 0,
    progress: Callable[[float], object] | None = None,
) -> Adaptation:
    """Fine-tune `model`, by default the shipped one, on a CSV file of `file,text` or `(picture, text)` pairs.

    Training lasts at most `seconds`. `progress` is called with the share done, and may raise to cancel.
    """
    seconds = max(real("seconds", seconds), 1e-3)
    given = load_recogniser(model)
    if not isinstance(given, LineRecogniser):
        raise ModelError(f"{model} reads digit by digit: only a line model can be adapted")
    labelled, unlabelled = _without_unlabelled(load_examples(examples), given)
    taught, held_back = _split(labelled)

    network = copy.deepcopy(given.network)
    tuner = Tuner(network, taught, seed, threads)
    suspects = None
    for done in tuner.run(seconds):
        if suspects is None and (tuner.showings >= CHECK_AFTER_SHOWINGS or done == 1):
            suspects = _suspects(_score(LineRecogniser(network), taught))
        if progress:
            progress(done)

    tuned = _recalibrated(LineRecogniser(network), held_back)
    before, after = _score(given, held_back), _score(tuned, held_back)
    improved = (after.accuracy, _belief(tuned, held_back)) > (before.accuracy, _belief(given, held_back))
    kept, after = (tuned, after) if improved else (given, before)
    doubted = sorted([*unlabelled, *(suspects or ()), *_suspects(after)], key=lambda s: -s.confidence)
    adaptation = Adaptation(kept, before, after, improved, tuple(doubted))
    if output is not None:
        adaptation.save(output)
    return adaptation


def _without_unlabelled(
    examples: list[Example], recogniser: LineRecogniser
) -> tuple[list[Example], Sequence[Disagreement]]:
    """Set aside blank labels that seem not yet typed: they would teach the network to drop numbers."""
    blank = _score(recogniser, [example for example in examples if not example.text])
    skipped = blank.mistakes if blank.accuracy < 0.5 else tuple(_suspects(blank))
    indices = {mistake.index for mistake in skipped}
    return [example for example in examples if example.index not in indices], skipped


def _split(examples: list[Example]) -> tuple[list[Example], list[Example]]:
    """Split by the pictures' checksums: copies stay together, and adapting again holds the same rows back."""
    checksums = [zlib.crc32(example.crop.tobytes()) for example in examples]
    numbers = sorted({n for n, example in zip(checksums, examples, strict=True) if has_digit(example.text)})
    if len(numbers) < FEWEST_EXAMPLES:
        raise DataError(f"adapting needs at least {FEWEST_EXAMPLES} pictures of numbers, not {len(numbers)}")
    bound = numbers[min(round(HELD_BACK * len(numbers)), MOST_HELD_BACK)]
    taught = [example for n, example in zip(checksums, examples, strict=True) if n >= bound]
    return taught, [example for n, example in zip(checksums, examples, strict=True) if n < bound]


def _recalibrated(recogniser: LineRecogniser, held_back: list[Example]) -> LineRecogniser:
    usual, recogniser.calibration = recogniser.calibration, Calibration()
    verdicts = [
        Verdict(reading.confidence, is_right(example, reading), reading.text)
        for example, reading in zip(held_back, _read(recogniser, held_back), strict=True)
        if reading.text and reading.confidence
    ]
    wary = max(usual.threshold, WARY_THRESHOLD)
    least = {} if len(verdicts) >= ENOUGH_TO_RELAX else {"least": wary}
    # A network that has learned this hand no longer undersells its long numbers.
    calibration = dataclasses.replace(usual, per_digit=0).refitted(verdicts).made_safe([verdicts], **least)
    recogniser.network.notes["calibration"] = dataclasses.asdict(calibration)
    return LineRecogniser(recogniser.network)


def _belief(recogniser: LineRecogniser, examples: list[Example]) -> float:
    """The total probability given to the labels, which decides between models that read equally many."""
    return sum(
        candidate.probability
        for example in examples
        for candidate in recogniser.candidates(find_ink(example.crop))
        if meaning(candidate.text) == meaning(example.text)
    )


def _read(recogniser: LineRecogniser, examples: list[Example]) -> list[Reading]:
    return recogniser.recognise([example.crop for example in examples])


def _score(recogniser: LineRecogniser, examples: list[Example]) -> Scores:
    return Scores.of(examples, _read(recogniser, examples))


def _suspects(scores: Scores) -> list[Disagreement]:
    return [mistake for mistake in scores.mistakes if mistake.confidence >= SUSPICIOUS]
