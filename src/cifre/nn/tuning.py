"""Nielsen's broad strategy: find the rate and the penalty on a little data, then confirm them on all."""

import contextlib
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Any

import joblib
import numpy as np

from cifre.cluster import connect, deaths_reported, results
from cifre.engine.memory import Array
from cifre.errors import DataError, DivergenceError
from cifre.nn.catalogue import OPTIMIZERS
from cifre.nn.history import Epoch
from cifre.nn.recipes import Recipe
from cifre.nn.settings import create, thread_count, whole

TRIAL_EPOCHS = 30
FIRST_EPOCHS = 5
"""At a rate that is not too high, the cost falls in each of these, give or take `JITTER`."""
JITTER = 0.05
PATIENCE = 10
VALIDATION_SHARE = 1 / 6
"""For a recipe that holds nothing back."""
RUNGS = 6
"""The most steps by ten in either direction."""
REFINEMENTS = 0.25, 0.5, 2, 4

Workers = Callable[[Callable[[Recipe], list[Epoch]], list[Recipe]], Iterable[list[Epoch]]]
"""A `map` that runs somewhere else."""


@dataclass(frozen=True)
class Trial:
    stage: str
    recipe: Recipe
    samples: int
    epochs: list[Epoch]
    """Empty if it diverged."""

    @property
    def rate(self) -> float:
        return create("the optimizer", self.recipe.optimizer, OPTIMIZERS).rate

    @property
    def weight_decay(self) -> float:
        return create("the optimizer", self.recipe.optimizer, OPTIMIZERS).weight_decay

    @property
    def falls(self) -> bool:
        """Whether the training cost fell from the start, and did not oscillate or diverge."""
        steps = pairwise(self.epochs[:FIRST_EPOCHS])
        return bool(self.epochs) and all(b.cost <= a.cost * (1 + JITTER) for a, b in steps)

    @property
    def training_cost(self) -> float:
        return self.epochs[-1].cost if self.epochs else math.inf

    @property
    def validation_cost(self) -> float:
        """At its lowest. On a hundred samples it tells trials apart better than accuracy can."""
        return min((epoch.validation_cost or 0 for epoch in self.epochs), default=math.inf)

    @property
    def best(self) -> Epoch:
        return max(self.epochs, key=lambda epoch: epoch.merit)


@dataclass(frozen=True)
class Tuning:
    trials: list[Trial]
    winner: Trial
    recipe: Recipe
    """The winner's, with as many epochs as it needed."""


def tune(
    recipe: Recipe,
    x: Array,
    y: Array,
    *,
    samples: int = 1000,
    seed: int = 0,
    jobs: int | None = None,
    cluster: str | None = None,
    callback: Callable[[Trial], object] | None = None,
) -> Tuning:
    """Search the rate, the weight decay and the epochs. The data's end validates, so it should be shuffled.

    Trials use `samples` samples, and a tenth as many to validate. Each runs on one thread, `jobs` at a time
    or on the Dask `cluster` at that address, and comes out the same either way. The recipe as given competes
    in the last round.
    """
    validated = replace(recipe, validation=recipe.validation or VALIDATION_SHARE)
    with _workers(thread_count(jobs), cluster) as workers:
        search = Search(validated, x, y, whole("samples", samples, 10), seed, workers, callback)
        rate = search.find_rate()
        winner = search.confirm(rate, search.find_lambda(rate))
    epochs = winner.recipe.epochs if recipe.schedule else winner.best.number
    tuned = replace(recipe, optimizer=winner.recipe.optimizer, epochs=epochs)
    return Tuning(search.trials, winner, tuned)


@contextlib.contextmanager
def _workers(jobs: int, cluster: str | None) -> Iterator[Workers]:
    if cluster:
        with connect(cluster) as client:
            yield lambda train, recipes: results([client.submit(train, r, pure=False) for r in recipes])
    else:
        with deaths_reported():
            yield lambda train, recipes: joblib.Parallel(jobs, return_as="generator")(
                map(joblib.delayed(train), recipes)
            )


class Search:
    def __init__(
        self,
        recipe: Recipe,
        x: Array,
        y: Array,
        samples: int,
        seed: int,
        workers: Workers,
        callback: Callable[[Trial], object] | None,
    ) -> None:
        self.recipe, self.seed, self.workers, self.callback = recipe, seed, workers, callback
        held = max(round(len(x) * recipe.validation), 1)
        self.all, self.size = (x, y), len(x) - held
        if self.size < 2:
            raise DataError(f"{len(x)} samples are too few to tune on")
        self.few_size, held = min(samples, self.size), min(max(samples // 10, 100), held)
        chosen = np.r_[: self.few_size, len(x) - held : len(x)]
        self.few = x[chosen], y[chosen]
        self.brief = replace(
            recipe, epochs=TRIAL_EPOCHS, validation=held / len(chosen), patience=None, members=1
        )
        self.trials: list[Trial] = []

    def find_rate(self) -> float:
        """By tens from 0.01, up while the cost falls and down while it oscillates, and then more finely."""

        def at(*rates: float) -> list[Trial]:
            return self._try_briefly("rate", [(rate, 0) for rate in rates])

        coarse = _climb(
            at, 0.01, lambda trial: (not trial.falls, trial.training_cost if trial.falls else trial.rate)
        )
        finer = self._try_briefly("refine", [(coarse.rate * factor, 0) for factor in REFINEMENTS])
        return min([coarse, *finer], key=lambda trial: (not trial.falls, trial.validation_cost)).rate

    def find_lambda(self, rate: float) -> float:
        """By tens from 1, whichever way the validation cost falls."""

        def at(*lambdas: float) -> list[Trial]:
            return self._try_briefly("lambda", [(rate, each / self.few_size) for each in lambdas])

        return (
            _climb(at, 1, lambda trial: (False, _round(trial.validation_cost))).weight_decay * self.few_size
        )

    def confirm(self, rate: float, lambda_: float) -> Trial:
        """On all the data, with early stopping. Many samples may want a gentler rate and decay than few."""
        recipe = replace(self.recipe, members=1)
        if not recipe.schedule:  # a schedule needs its whole run
            recipe = replace(recipe, epochs=2 * recipe.epochs, patience=PATIENCE)
        decays = sorted({lambda_ / self.size, lambda_ / math.sqrt(self.size * self.few_size)})
        found = [_with(recipe, each, decay) for each in (rate, rate / 4) for decay in decays]
        finals = self._run(
            [("as given", recipe), *(("all data", each) for each in found)], self.all, self.size
        )
        finished = [trial for trial in finals if trial.epochs]
        if not finished:
            raise DivergenceError("training diverged at every rate that was tried: scale the data")
        return max(finished, key=lambda trial: (trial.best.merit, -trial.validation_cost))

    def _try_briefly(self, stage: str, settings: Sequence[tuple[float, float]]) -> list[Trial]:
        recipes = [(stage, _with(self.brief, *each, l1=0)) for each in settings]
        return self._run(recipes, self.few, self.few_size)

    def _run(
        self, recipes: Sequence[tuple[str, Recipe]], data: tuple[Array, Array], size: int
    ) -> list[Trial]:
        runs = self.workers(partial(_train, *data, self.seed), [recipe for _, recipe in recipes])
        for epochs, (stage, recipe) in zip(runs, recipes, strict=True):
            self.trials.append(Trial(stage, recipe, size, epochs))
            if self.callback:
                self.callback(self.trials[-1])
        return self.trials[-len(recipes) :]


def _climb(
    at: Callable[..., list[Trial]], start: float, badness: Callable[[Trial], tuple[bool, float]]
) -> Trial:
    """Try `start` and its neighbours, then go on by tens, two at a time, while the best lies at an end."""
    ladder = dict(zip((-1, 0, 1), at(start / 10, start, start * 10), strict=True))
    while True:
        best = min(sorted(ladder, key=abs), key=lambda rung: badness(ladder[rung]))
        way = -1 if best == min(ladder) else 1 if best == max(ladder) else 0
        if not way or abs(best) + 2 > RUNGS:
            return ladder[best]
        rungs = best + way, best + 2 * way
        ladder |= zip(rungs, at(*(start * 10.0**rung for rung in rungs)), strict=True)


def _with(recipe: Recipe, rate: float, weight_decay: float, **others: float) -> Recipe:
    table: dict[str, Any] = (
        recipe.optimizer if isinstance(recipe.optimizer, dict) else {"type": recipe.optimizer}
    )
    rounded = {"rate": _round(rate), "weight_decay": _round(weight_decay)}
    return replace(recipe, optimizer=table | rounded | others)


def _round(value: float) -> float:
    """Three digits: tidy in a recipe, and as fine a difference between trials as means anything."""
    return float(f"{value:.3g}")


def _train(x: Array, y: Array, seed: int, recipe: Recipe) -> list[Epoch]:
    try:
        _, [history] = recipe.train(x, y, seed=seed, threads=1, progress=False)
    except DivergenceError:
        return []
    return history.epochs
