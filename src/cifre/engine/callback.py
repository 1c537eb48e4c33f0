"""Lets a NumPy function stand in a program as a kernel would."""

import ctypes
from collections.abc import Callable

import numpy as np

from cifre.engine.arguments import per_sample
from cifre.engine.memory import Array, Tensor
from cifre.engine.program import Program
from cifre.engine.routine import KernelPointer


class Callback:
    def __init__(self, function: Callable[..., None], tensors: tuple[Tensor, ...]) -> None:
        self.function, self.tensors = function, tensors
        self.takes_float = [False] * (1 + len(tensors))
        self._failure: BaseException | None = None
        self._pointer = KernelPointer(self._call)
        self.address = ctypes.cast(self._pointer, ctypes.c_void_p).value or 0

    def raise_failure(self) -> None:
        failure, self._failure = self._failure, None
        if failure:
            raise failure

    def _call(self, words: int) -> None:
        try:
            samples, *addresses = (ctypes.c_int64 * len(self.takes_float)).from_address(words)
            if not self._failure:
                self.function(
                    *(_values(x, samples, at) for x, at in zip(self.tensors, addresses, strict=True))
                )
        except BaseException as failure:
            self._failure = failure  # it cannot pass through compiled code, so it waits for the step to end


def call_python(program: Program, function: Callable[..., None], *tensors: Tensor) -> None:
    """Call `function` on every block with a (samples, height, width, channels) array for each tensor."""
    program.each(Callback(function, tensors), per_sample(1), *tensors)


def _values(x: Tensor, samples: int, address: int) -> Array:
    block = x.like()
    block.data = np.ctypeslib.as_array(
        ctypes.cast(address, ctypes.POINTER(ctypes.c_float)), (samples, x.stride)
    )
    return block.values()
