"""Checks the samples that users pass, and shapes them as (samples, height, width, channels)."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from cifre.engine.memory import Array
from cifre.errors import DataError
from cifre.nn.passes import Shape

BRIGHTEST_PIXEL = 2
"""Floats above this are not pixels from 0 to 1 with some noise on them, but pixels that were never scaled."""


@dataclass
class Scaling:
    """Standardises each column: (value - mean) / spread."""

    mean: Array
    spread: Array

    @classmethod
    def of(cls, values: Array) -> "Scaling":
        columns = values.reshape(-1, values.shape[-1])
        spread = columns.std(0, dtype=np.float64)
        return cls(columns.mean(0, dtype=np.float64), np.where(spread > 0, spread, 1))

    def apply(self, values: Array) -> Array:
        return ((values - self.mean) / self.spread).astype(np.float32, order="C")

    def undo(self, values: Array) -> Array:
        return values * self.spread + self.mean


@dataclass
class Inputs:
    """What a network takes: the `shape` of one sample, with None for a width that may vary."""

    shape: tuple[int | None, ...]
    pixels: bool = False
    """Whether it learned from bytes, so that other numbers had better be on the same scale."""
    scaling: Scaling | None = None

    def prepare(self, x: ArrayLike) -> Array:
        """Contiguous bytes or float32. The values are not looked at: see `check_values`."""
        array = numbers(x, "x")
        given = array.shape[1:]
        array = array.reshape(len(array), *volume(given if given == self.shape else self._adapt(array.shape)))
        if self.scaling:
            return self.scaling.apply(array)
        if array.dtype == np.uint8 or array.dtype == np.float32:
            return np.ascontiguousarray(array)
        with np.errstate(over="ignore"):
            return np.ascontiguousarray(array, np.float32)

    def check_values(self, x: Array) -> None:
        if x.dtype != np.uint8 and x.size:
            peak = check_finite(x, "x")
            if self.pixels and peak > BRIGHTEST_PIXEL:
                raise DataError(
                    f"this network learned from bytes, and x goes up to {peak:g}: "
                    "pass pixels as uint8, or as floats from 0 to 1"
                )

    def _adapt(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        """The sample shape to read `shape` as. A picture and its flattened pixels stand for each other."""
        given = shape[1:]
        own = tuple((given[1] if len(given) > 1 else 0) if size is None else size for size in self.shape)
        flat = len(given) <= 1 or len(own) == 1
        if math.prod(own) and (volume(given) == volume(own) or (flat and math.prod(given) == math.prod(own))):
            return own
        wanted = ", ".join("any width" if size is None else str(size) for size in self.shape)
        hint = "; for one sample, pass [x]" if shape == self.shape else ""
        raise DataError(f"expected x of shape (samples, {wanted}), not {shape}{hint}")


def volume(shape: tuple[int, ...]) -> Shape:
    """A sample's shape as (height, width, channels). The columns of a table are one pixel's channels."""
    return (1, 1, math.prod(shape)) if len(shape) <= 1 else (shape[0], shape[1], math.prod(shape[2:]))


def by_name(x: Any, notes: dict[str, Any]) -> ArrayLike:
    """Of a data frame with headings, the columns that a model learned from, in their order."""
    columns = notes.get("trained_on", {}).get("columns")
    is_headed = all(isinstance(name, str) for name in getattr(x, "columns", [0]))
    if not columns or not is_headed or all(map(str.isdigit, columns)):
        return x
    sources = [source_of(name, x.columns) for name in columns]
    for heading in dict(sources):
        if heading not in x.columns:
            raise DataError(f"x has no column {heading!r}, which the model learned from")
        words = [word for own, word in sources if word and own == heading]
        if words and not (is_known := x[heading].astype(str).isin(words)).all():
            raise DataError(
                f"the column {heading!r} has {x[heading][~is_known].iloc[0]!r}, not one of {words}"
            )
    return np.column_stack(
        [x[heading].astype(str) == word if word else x[heading] for heading, word in sources]
    )


def source_of(name: str, headings: Collection[str]) -> tuple[str, str]:
    """The heading that an input comes from and, if it is named as in `soil=clay`, the word that it flags."""
    heading = max((each for each in headings if f"{name}=".startswith(f"{each}=")), key=len, default="")
    heading = heading or name.partition("=")[0]
    return heading, name[len(heading) + 1 :]


def numbers(values: ArrayLike, name: str) -> Array:
    try:
        array = np.asarray(values)
        array = array.astype(float) if array.dtype == object else array
    except (ValueError, TypeError) as error:
        raise DataError(
            f"{name} must be an array of numbers with one shape for all samples ({error})"
        ) from None
    if array.dtype.kind not in "biuf":
        raise DataError(f"{name} must hold real numbers, not {array.dtype}")
    if not 1 <= array.ndim <= 4 or 0 in array.shape[1:]:
        raise DataError(
            f"{name} must be (samples, features) or (samples, height, width[, channels]), not {array.shape}"
        )
    return array


def check_finite(array: Array, name: str) -> float:
    """Return the largest magnitude."""
    peak = max(float(array.max()), -float(array.min()))
    if not math.isfinite(peak):
        sample = next(i for i, values in enumerate(array) if not np.isfinite(values).all())
        what = "NaN" if np.isnan(array[sample]).any() else "an infinite or enormous value"
        raise DataError(f"{name} holds {what} in sample {sample}")
    return peak
