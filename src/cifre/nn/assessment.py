"""How well a model does on samples with known answers, and where it goes wrong."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from cifre.engine.memory import Array
from cifre.errors import DataError, ModelError
from cifre.nn.ensemble import Model
from cifre.nn.inputs import by_name, numbers
from cifre.nn.tasks import MOST_CLASSES, Texts, as_labels

if TYPE_CHECKING:
    from cifre.nn.plots import Plot


@dataclass(frozen=True, repr=False)
class Classification:
    x: Array
    truth: Array
    predicted: Array
    confidence: Array
    """The model's output for each class that it predicted."""

    @property
    def accuracy(self) -> float:
        return float(np.mean(self.truth == self.predicted))

    @cached_property
    def classes(self) -> Array:
        return np.union1d(self.truth, self.predicted)

    @cached_property
    def confusion(self) -> Array:
        """Counts, with a row for each true class and a column for each predicted one."""
        counts = np.zeros((len(self.classes),) * 2, int)
        np.add.at(counts, tuple(np.searchsorted(self.classes, [self.truth, self.predicted])), 1)
        return counts

    @cached_property
    def mistakes(self) -> Array:
        """The positions of the samples that it got wrong, the most confident first."""
        wrong = np.flatnonzero(self.truth != self.predicted)
        return wrong[np.argsort(-self.confidence[wrong], kind="stable")]

    def to_dict(self) -> dict[str, Any]:
        counts = {"samples": len(self.x), "mistakes": len(self.mistakes), "classes": self.classes.tolist()}
        return {"test_accuracy": self.accuracy, **counts, "confusion": self.confusion.tolist()}

    def plot(self) -> "Plot":
        """The confusion matrix and, for pictures, a gallery of the mistakes."""
        from cifre.nn.mistakes import plot_classification

        return plot_classification(self)

    def __repr__(self) -> str:
        return f"accuracy {self.accuracy:.2%}: {len(self.mistakes):,} wrong of {len(self.x):,}"


@dataclass(frozen=True, repr=False)
class Regression:
    """Both arrays are (samples, outputs)."""

    truth: Array
    predicted: Array

    @property
    def rmse(self) -> float:
        return math.sqrt(np.mean((self.predicted - self.truth) ** 2))

    @property
    def mae(self) -> float:
        return float(np.mean(np.abs(self.predicted - self.truth)))

    @property
    def r2(self) -> float | None:
        """The share of the variance that the model explains; None if the answers do not vary."""
        variance = float(self.truth.var(0).mean())
        return 1 - self.rmse**2 / variance if variance else None

    def to_dict(self) -> dict[str, Any]:
        errors = {"test_rmse": self.rmse, "test_mae": self.mae, "test_r2": self.r2}
        return {"test_accuracy": None, **errors, "samples": len(self.truth)}

    def plot(self) -> "Plot":
        """Predicted against true values, and the spread of the errors."""
        from cifre.nn.mistakes import plot_regression

        return plot_regression(self)

    def __repr__(self) -> str:
        explained = "" if self.r2 is None else f", R^2 {self.r2:.3f}"
        return (
            f"RMS error {self.rmse:.4g}, mean absolute error {self.mae:.4g}{explained} on {len(self.truth):,}"
        )


def is_label(y: Any, label: int | str) -> Array:
    """The answers to a yes-or-no question about one class."""
    labels = as_labels(y)
    if labels.ndim > 1:
        raise DataError("a question about one class needs one label for each sample")
    return (
        labels == label
        if isinstance(label, int) and labels.dtype.kind != "U"
        else labels.astype(str) == str(label)
    )


def assess(model: Model, x: ArrayLike, y: Any, *, threads: int | None = None) -> Classification | Regression:
    """A sample of a class that the model never met counts as a mistake."""
    if isinstance(model.task, Texts):
        raise ModelError("this model reads lines of text: only classifiers and regressions can be assessed")
    samples, truth = numbers(by_name(x, model.notes), "x"), as_labels(y)
    if not 0 < len(samples) == len(truth):
        raise DataError(
            f"x has {len(samples)} samples and y has {len(truth)}: both need the same number, above 0"
        )
    if "yes" in model.notes and truth.dtype != bool:
        truth = is_label(truth, model.notes["yes"])
    predicted = model.predict(samples, threads=threads)
    if model.classes is None:
        if truth.dtype.kind == "U" or truth.size != predicted.size:
            raise DataError(
                f"the model predicts {predicted[0].size} number(s) a sample, unlike these answers"
            )
        return Regression(*(values.reshape(len(truth), -1).astype(float) for values in (truth, predicted)))
    if truth.shape[1:] == model.classes.shape:
        truth = model.classes[truth.argmax(1)]
    if "U" in (truth.dtype.kind, predicted.dtype.kind):
        truth, predicted = truth.astype(str), predicted.astype(str)
    labels = np.unique(truth)
    if (
        truth.ndim > 1
        or len(labels) > MOST_CLASSES
        or not np.isin(labels, model.classes.astype(predicted.dtype)).any()
    ):
        raise DataError(
            f"labels such as {labels[0]} do not suit a model of classes such as {model.classes[0]}"
        )
    pictures = samples.reshape(-1, *model.input_shape) if len(model.input_shape) > 1 else samples
    return Classification(pictures, truth, predicted, confidences(model, samples, predicted, threads))


def confidences(model: Model, x: ArrayLike, predicted: Array, threads: int | None = None) -> Array:
    """A classifier's output for each class that it predicted, which under a vote may not be the greatest."""
    outputs = model.outputs(x, threads=threads)
    outputs = outputs if outputs.shape[1] > 1 else np.hstack([1 - outputs, outputs])
    return outputs[predicted[:, None] == np.asarray(model.classes, predicted.dtype)]
