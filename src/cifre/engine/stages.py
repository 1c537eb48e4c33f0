"""A stage: the kernel calls that the threads make between one meeting and the next."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, Protocol

from cifre.engine.memory import Tensor

CACHED_FLOATS = 2**17
"""What a block may touch and still sit in a core's own cache."""
WORTH_SHARING = 4000
"""Cycles of work below which handing half to another core takes longer than doing it."""


class Callee(Protocol):
    @property
    def address(self) -> int: ...

    @property
    def takes_float(self) -> list[bool]: ...


class Call(NamedTuple):
    kernel: Callee
    arguments: tuple[Any, ...]


@dataclass
class Stage:
    """Either `calls` for every block of samples, between a `preamble` and an `ending`, or `shares`."""

    calls: list[Call] = field(default_factory=list)
    preamble: list[Call] = field(default_factory=list)
    ending: list[Call] = field(default_factory=list)
    shares: list[list[Call]] = field(default_factory=list)
    cycles: float = 0
    weights: int = 0
    largest_block: int = 2**31

    @cached_property
    def tensors(self) -> list[Tensor]:
        """For linking, when all the calls are there."""
        calls = self.calls + [call for share in self.shares for call in share]
        arguments = (argument for call in calls for argument in call.arguments)
        words = (word for each in arguments for word in (each if isinstance(each, tuple) else [each]))
        return list(dict.fromkeys(word for word in words if isinstance(word, Tensor)))
