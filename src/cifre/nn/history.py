"""What a training run reports."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Score(NamedTuple):
    cost: float
    accuracy: float | None
    """From 0 to 1; None for regression."""


@dataclass(frozen=True)
class Epoch:
    number: int
    """From 1."""
    cost: float
    """The mean over the epoch's samples, each as its batch found it, without penalties."""
    seconds: float
    validation_cost: float | None = None
    validation_accuracy: float | None = None

    @property
    def merit(self) -> float:
        """What early stopping compares: accuracy where there is one."""
        return -(self.validation_cost or 0) if self.validation_accuracy is None else self.validation_accuracy

    def __str__(self) -> str:
        text = f"cost {self.cost:.4g}"
        if self.validation_accuracy is not None:
            return f"{text}, validation accuracy {self.validation_accuracy:.2%}"
        return text if self.validation_cost is None else f"{text}, validation cost {self.validation_cost:.4g}"


@dataclass(repr=False)
class History:
    """The epochs of one run, in order."""

    epochs: list[Epoch] = field(default_factory=list)
    compile_seconds: float = 0
    expand_seconds: float = 0
    """What it took to add shifted and turned copies of the data beforehand."""

    def __len__(self) -> int:
        return len(self.epochs)

    def __iter__(self) -> Iterator[Epoch]:
        return iter(self.epochs)

    def __getitem__(self, index: int) -> Epoch:
        return self.epochs[index]

    def __repr__(self) -> str:
        return (
            f"<History of {len(self)} epochs in {self.train_seconds:.3g} s: {self[-1] if self else 'empty'}>"
        )

    @property
    def train_seconds(self) -> float:
        """Shuffling and augmentation count; compiling, validating and callbacks do not."""
        return self.expand_seconds + sum(epoch.seconds for epoch in self)

    @property
    def best(self) -> Epoch:
        """The first epoch with the best validation score."""
        return max(self, key=lambda epoch: epoch.merit)

    def plot(self) -> "Figure":
        from cifre.nn.plots import plot_history

        return plot_history(self)
