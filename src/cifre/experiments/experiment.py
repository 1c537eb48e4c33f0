"""What an experiment is: something to run with a seed, and a claim to hold its numbers against."""

import functools
import statistics
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from cifre import nn

LONG_SECONDS = 60
"""An experiment that takes longer than this runs with one seed, and only when it is asked for."""

Numbers = dict[str, Any]
"""What one run leaves behind, as JSON: the figure that it `measured`, and the curves that its plots need."""


@dataclass(frozen=True)
class Bench:
    """What a run is given: its seed, and options for `fit` such as the threads and the checkpoint."""

    seed: int
    options: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Published:
    """A figure from the literature. The median may lie `below` it and `above` it by this much."""

    value: float
    source: str
    below: float
    above: float = float("inf")

    def holds(self, result: "Result") -> bool:
        return -self.below <= round(result.measured - self.value, 9) <= self.above


@dataclass(frozen=True)
class Effect:
    """Something that was described without a figure. `holds` looks for it in the result."""

    words: str
    holds: Callable[["Result"], Any]


BETTER = Effect("does better", lambda result: result.measured > result.baseline.measured)


@dataclass(frozen=True)
class Experiment:
    name: str
    title: str
    run: Callable[[Bench], tuple[Numbers, nn.Model]]
    claim: Published | Effect
    seconds: float = 0.1
    """Roughly what one run takes on one core, to plan by."""
    against: str | None = None
    """The experiment that the claim compares it with."""
    nielsen: float | None = None
    """His figure, where the thesis has one too."""
    style: str = ".2%"
    """How its figures print."""
    random: bool = True
    """Whether the seed makes any difference."""
    pitfall: str = ""
    """A known reason why it may miss its claim, which the report gives if it does."""

    @property
    def is_long(self) -> bool:
        return self.seconds > LONG_SECONDS


@dataclass(frozen=True, repr=False)
class Result:
    """An experiment's finished runs, in the order of their seeds."""

    experiment: Experiment
    runs: list[Numbers]
    model_path: Path
    others: Mapping[str, "Result"]

    @property
    def values(self) -> list[float]:
        return [run["measured"] for run in self.runs]

    @property
    def measured(self) -> float:
        return self.median(lambda run: run["measured"])

    @property
    def published(self) -> float | None:
        claim = self.experiment.claim
        return claim.value if isinstance(claim, Published) else None

    @property
    def agrees(self) -> bool:
        return bool(self.experiment.claim.holds(self))

    @property
    def baseline(self) -> "Result":
        assert self.experiment.against
        return self.others[self.experiment.against]

    @functools.cached_property
    def model(self) -> Any:
        """What the first seed trained."""
        return nn.load(self.model_path)

    def median(self, pick: Callable[[Numbers], float]) -> float:
        return statistics.median(map(pick, self.runs))

    def to_dict(self) -> dict[str, Any]:
        figures = {"published": self.published, "measured": self.measured, "agrees": self.agrees}
        return {"name": self.experiment.name, **figures, "runs": self.values}

    def __repr__(self) -> str:
        return f"<Result {self.to_dict()}>"


@dataclass(frozen=True)
class Plate:
    """A plot for the report. `draw` takes the results of those `names` that have finished."""

    draw: Callable[[list[Result]], Figure]
    names: Sequence[str]
    caption: str


@dataclass(frozen=True)
class Group:
    """Experiments that share their settings, and a chapter of the report."""

    name: str
    title: str
    about: str
    experiments: Sequence[Experiment]
    plates: Sequence[Plate]
