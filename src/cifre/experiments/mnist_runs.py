"""The three ways in which the MNIST experiments were scored. Each trains a recipe on the first images."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from cifre import nn
from cifre.data import mnist
from cifre.experiments.experiment import Bench, Numbers

TRAINING = 50_000
"""The other 10,000 training images validate."""


@dataclass(frozen=True)
class OnMnist:
    recipe: nn.Recipe
    size: int = TRAINING

    def train(self, bench: Bench, watched: tuple[Any, Any] | None) -> tuple[Any, nn.History]:
        data = mnist()
        x, y = data.x_train[: self.size], data.y_train[: self.size]
        network, [history] = self.recipe.train(x, y, validation=watched, seed=bench.seed, **bench.options)
        return network, history


@dataclass(frozen=True)
class WatchTest(OnMnist):
    """Test accuracy after every epoch, of which `pick` takes one. It steers nothing."""

    pick: Callable[[list[float]], float] = lambda accuracies: accuracies[-1]

    def __call__(self, bench: Bench) -> tuple[Numbers, nn.Model]:
        network, history = self.train(bench, (mnist().x_test, mnist().y_test))
        curves = _curves(history)
        return {"measured": self.pick(curves["accuracy"]), **curves}, network


class BestEpoch(OnMnist):
    """Test accuracy, taken once, with the weights of the best epoch on the validation images."""

    def __call__(self, bench: Bench) -> tuple[Numbers, nn.Model]:
        network, history = self.train(bench, _validation())
        score = network.evaluate(mnist().x_test, mnist().y_test, threads=bench.options.get("threads"))
        return {"measured": score.accuracy, "best_epoch": history.best.number, **_curves(history)}, network


class ValidateOnce(OnMnist):
    """Validation accuracy at the end."""

    def __call__(self, bench: Bench) -> tuple[Numbers, nn.Model]:
        network, _ = self.train(bench, None)
        score = network.evaluate(*_validation(), threads=bench.options.get("threads"))
        return {"measured": score.accuracy, "size": self.size}, network


def _validation() -> tuple[Any, Any]:
    return mnist().x_train[TRAINING:], mnist().y_train[TRAINING:]


def _curves(history: nn.History) -> dict[str, list[Any]]:
    return {
        "cost": [epoch.cost for epoch in history],
        "watched_cost": [epoch.validation_cost for epoch in history],
        "accuracy": [epoch.validation_accuracy for epoch in history],
    }
