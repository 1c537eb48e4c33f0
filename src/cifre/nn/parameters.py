"""The numbers that a layer learns, as users read and set them."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from cifre.engine.memory import Array, Weights
from cifre.errors import DataError, SettingError


class Parameter(Weights):
    """`version` counts the changes, so that what was derived from the values can tell when it is stale."""

    def __init__(self, values: Array, penalised: bool = False) -> None:
        super().__init__(*values.shape, penalised=penalised)
        self.version = 0
        self.pack(values, self.data)

    @property
    def value(self) -> Array:
        """A read-only copy: an edit in place would be lost, so it is refused."""
        values = self.unpack(self.data)
        values.flags.writeable = False
        return values

    @value.setter
    def value(self, values: ArrayLike) -> None:
        array = np.asarray(values, np.float32)
        if array.ndim and array.shape != self.shape:
            raise DataError(f"expected values of shape {self.shape}, not {array.shape}")
        self.pack(np.broadcast_to(array, self.shape), self.data)
        self.version += 1

    def __reduce__(self) -> tuple[Any, ...]:
        return Parameter, (self.value, self.penalised)  # the layout in memory depends on the processor


class Exposed:
    """Shows one of a layer's parameters as a plain array attribute."""

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, layer: Any, owner: type | None = None) -> Any:
        return self if layer is None else self._parameter(layer).value

    def __set__(self, layer: Any, values: ArrayLike) -> None:
        self._parameter(layer).value = values

    def _parameter(self, layer: Any) -> Parameter:
        if not layer.parameters:
            raise SettingError(
                f"this layer has no {self.name} yet: call the network's fit or build, then use its `layers`"
            )
        return layer.parameters[self.name]
