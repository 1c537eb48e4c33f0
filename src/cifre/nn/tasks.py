"""What a network's outputs mean: how answers become targets for the cost, and outputs become answers."""

import itertools
import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from cifre.engine.kernels.costs import END
from cifre.engine.memory import Array
from cifre.errors import DataError
from cifre.nn.inputs import Scaling, check_finite, numbers
from cifre.nn.passes import Shape

MOST_SPELLINGS = 8
MOST_CLASSES = 2**13


class Targets(NamedTuple):
    """Sample i's target is `table[rows[i]]`, so a million labels need only one row a class."""

    table: Array
    rows: Array


@dataclass
class Classes:
    """One output a class, or a single output that answers yes from 0.5 up."""

    names: Array
    smoothing: float = 0

    def target_shape(self, output: Shape) -> Shape:
        return output

    def encode(self, y: Any, output: Shape) -> Targets:
        labels, count = as_labels(y), len(self.names)
        if labels.ndim == 1:
            table, rows = np.eye(count, dtype=np.float32), self._find(labels)
        else:
            table, rows = self._shares(labels), np.arange(len(labels))
        table = table * np.float32(1 - self.smoothing) + np.float32(self.smoothing / count)
        return Targets(np.ascontiguousarray(table[:, count - output[2] :]), rows)

    def present(self, outputs: Array) -> Array:
        return outputs.reshape(len(outputs), outputs.shape[-1])

    def decode(self, outputs: Array) -> Array:
        return self.names[outputs.argmax(1) if outputs.shape[1] > 1 else (outputs[:, 0] >= 0.5).astype(int)]

    def accuracy(self, outputs: Array, y: Any) -> float:
        labels = as_labels(y)
        truth = self.names[self._find(labels) if labels.ndim == 1 else self._shares(labels).argmax(1)]
        return float(np.mean(self.decode(outputs) == truth))

    def _find(self, labels: Array) -> Array:
        distinct, inverse = np.unique(labels, return_inverse=True)
        places = {name: i for i, name in enumerate(self.names.tolist())}
        for label in distinct.tolist():
            if label not in places:
                first, last = self.names[[0, -1]].tolist()
                raise DataError(
                    f"the label {label!r} of sample {np.argmax(labels == label)} is out of range: "
                    f"the network's {len(places)} classes run from {first!r} to {last!r}"
                )
        return np.array([places[label] for label in distinct.tolist()], np.int64)[inverse]

    def _shares(self, labels: Array) -> Array:
        if labels.shape[1:] != self.names.shape or not are_shares(labels):
            raise DataError(
                f"y must be a label for each sample, or {len(self.names)} shares that add up to 1"
            )
        return labels.astype(np.float32)


@dataclass
class Values:
    """Regression: the outputs are the answers."""

    scaling: Scaling | None = None

    def target_shape(self, output: Shape) -> Shape:
        return output

    def encode(self, y: Any, output: Shape) -> Targets:
        values, size = numbers(y, "y"), math.prod(output)
        if math.prod(values.shape[1:]) != size:
            raise DataError(f"the network has {size} outputs, so y cannot have the shape {values.shape}")
        values = values.reshape(len(values), *output)
        with np.errstate(over="ignore"):
            table = np.ascontiguousarray(self.scaling.apply(values) if self.scaling else values, np.float32)
        check_finite(table, "y")
        return Targets(table, np.arange(len(table)))

    def present(self, outputs: Array) -> Array:
        values = self.scaling.undo(outputs) if self.scaling else outputs
        return values[:, 0, 0] if values.shape[1:3] == (1, 1) else values

    def decode(self, outputs: Array) -> Array:
        return outputs[:, 0] if outputs.shape[1:] == (1,) else outputs

    def accuracy(self, outputs: Array, y: Any) -> None:
        return None


@dataclass
class Texts:
    """A row of outputs, each a character of `alphabet` or the blank. A label may be a tuple of spellings."""

    alphabet: str

    def target_shape(self, output: Shape) -> Shape:
        return 1, 1, MOST_SPELLINGS * (output[1] + 1) + 1

    def encode(self, y: Any, output: Shape) -> Targets:
        table = np.full((len(y), self.target_shape(output)[2]), END, np.float32)
        for sample, label in enumerate(y):
            row = [code for text in _spellings(label) for code in self._spell(text, output[1])]
            table[sample, : len(row)] = row
        return Targets(table, np.arange(len(table)))

    def present(self, outputs: Array) -> Array:
        return outputs[:, 0]

    def decode(self, outputs: Array) -> Array:
        """The likeliest path, with repeats merged and blanks dropped."""
        letters = ["", *self.alphabet]
        return np.array(
            ["".join(letters[i] for i, _ in itertools.groupby(path)) for path in outputs.argmax(2)]
        )

    def accuracy(self, outputs: Array, y: Any) -> float:
        return float(
            np.mean([text in _spellings(label) for text, label in zip(self.decode(outputs), y, strict=True)])
        )

    def _spell(self, text: str, steps: int) -> list[int]:
        if unknown := set(text) - set(self.alphabet):
            raise DataError(f"the label {text!r} has {min(unknown)!r}, which is not in the alphabet")
        if len(text) + sum(a == b for a, b in itertools.pairwise(text)) > steps:
            raise DataError(f"the label {text!r} does not fit in {steps} output columns: widen its picture")
        return [len(text), *(self.alphabet.index(letter) + 1 for letter in text)]


Task = Classes | Values | Texts


def _spellings(label: Any) -> list[str]:
    texts = list(label) if isinstance(label, list | tuple) else [label]
    if not 1 <= len(texts) <= MOST_SPELLINGS or not all(isinstance(text, str) for text in texts):
        raise DataError(
            f"a label must be a string or a tuple of up to {MOST_SPELLINGS} strings, not {label!r}"
        )
    return list(dict.fromkeys(texts))


def as_labels(y: Any) -> Array:
    """Numbers or strings, with a single column taken as a plain list."""
    try:
        labels = np.asarray(y)
    except ValueError:
        raise DataError("y must have one shape for all samples") from None
    if labels.dtype == object and all(isinstance(label, str) for label in labels.flat):
        labels = labels.astype(str)
    if labels.dtype.kind != "U" or labels.ndim == 0:
        labels = numbers(labels, "y")
        if labels.size:
            check_finite(labels, "y")
    return labels[:, 0] if labels.shape[1:] == (1,) else labels


def are_shares(labels: Array) -> bool:
    """Whether each row is one-hot, or spreads one label over several classes."""
    return labels.dtype.kind != "U" and labels.min() >= 0 and np.allclose(labels.sum(1), 1, atol=1e-3)


def find_classes(labels: Array, outputs: int, squashed: bool, exclusive: bool) -> Array | None:
    """The classes that the labels name, or None if they are values to regress on.

    `squashed` outputs lie between 0 and 1; `exclusive` ones also add up to 1, and so can only be classes.
    """
    count = max(outputs, 2)
    if labels.dtype.kind == "U":
        return np.unique(labels)
    if labels.ndim > 1:
        one_hot = squashed and labels.ndim == 2 and are_shares(labels) and np.all(labels.max(1) == 1)
        return np.arange(count) if exclusive or one_hot else None
    if labels.dtype == bool and count == 2 and squashed:
        return np.array([False, True])
    if np.all(labels % 1 == 0) and (squashed or outputs > 1):
        return np.arange(count)
    if exclusive:
        raise DataError("y holds fractions, which are no class labels: for regression use the Quadratic loss")
    return None
