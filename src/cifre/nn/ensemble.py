"""Several networks that answer as one."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from cifre.engine.memory import Array
from cifre.errors import SettingError
from cifre.files import StrPath
from cifre.nn.inputs import by_name
from cifre.nn.losses import Loss
from cifre.nn.network import Network
from cifre.nn.settings import choice
from cifre.nn.tasks import Task


class Ensemble:
    """Takes the `mean` of its members' outputs, or lets them `vote`, with the mean breaking ties."""

    def __init__(self, members: Iterable[Network], rule: str = "mean") -> None:
        self.members, self.rule = list(members), choice("rule", rule, ("mean", "vote"))
        self.notes: dict[str, Any] = {}
        if not self.members or not all(isinstance(member, Network) for member in self.members):
            raise SettingError("an ensemble needs a list of at least one network")
        jobs = {
            (m.input_shape, type(m.task), str(getattr(m.task, "alphabet", "")), *_names(m))
            for m in self.members
        }
        if len(jobs) > 1:
            raise SettingError(
                "the members of an ensemble must take the same input and give the same classes"
            )
        if rule == "vote" and self.classes is None:
            raise SettingError("only classifiers can vote")

    def predict(self, x: ArrayLike, *, threads: int | None = None) -> Array:
        each = self.member_outputs(x, threads=threads)
        if self.rule == "mean" or self.classes is None:
            return self.task.decode(each.mean(0))
        votes = sum(self.task.decode(outputs)[:, None] == self.classes for outputs in each)
        mean = each.mean(0)
        support = mean if mean.shape[1] > 1 else np.hstack([1 - mean, mean])
        return self.classes[np.where(votes == np.max(votes, 1, keepdims=True), support, -np.inf).argmax(1)]

    def outputs(self, x: ArrayLike, *, threads: int | None = None) -> Array:
        """The mean of the members' outputs."""
        return self.member_outputs(x, threads=threads).mean(0)

    def member_outputs(self, x: ArrayLike, *, threads: int | None = None) -> Array:
        """(members, samples, outputs)."""
        x = by_name(x, self.notes)
        return np.stack([member.outputs(x, threads=threads) for member in self.members])

    def variance(self, x: ArrayLike) -> Array:
        """Between the members, shaped as `predict` is for regression and as `outputs` otherwise."""
        spread = self.member_outputs(x).var(0)
        return spread[:, 0] if spread.shape[1:] == (1,) and self.classes is None else spread

    def std(self, x: ArrayLike) -> Array:
        return np.sqrt(self.variance(x))

    def save(self, path: StrPath, *, half: bool = False) -> None:
        from cifre.nn.storage import save

        save(self, path, half)

    @property
    def loss(self) -> Loss:
        return self.members[0].loss

    @property
    def task(self) -> Task:
        return self.members[0].task

    @property
    def classes(self) -> Array | None:
        return self.members[0].classes

    @property
    def input_shape(self) -> tuple[int | None, ...]:
        return self.members[0].input_shape

    @property
    def parameter_count(self) -> int:
        return sum(member.parameter_count for member in self.members)

    def __repr__(self) -> str:
        return f"Ensemble({len(self.members)} networks, rule={self.rule!r})"


def _names(network: Network) -> list[Any]:
    return [] if network.classes is None else network.classes.tolist()


Model = Network | Ensemble
