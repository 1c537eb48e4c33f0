"""Runs a linked program: the caller's thread leads, and Python threads help with the interpreter lock let go."""

import ctypes
import functools
import os
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from cifre.engine.arguments import Stream
from cifre.engine.kernels import loop
from cifre.engine.memory import Array, zeros

KernelPointer = ctypes.CFUNCTYPE(None, ctypes.c_void_p)

WORTH_WAKING = 400_000
"""Cycles of work below which a run is over before a sleeping helper has joined it."""


@functools.cache
def _helpers(process: int) -> ThreadPoolExecutor:
    """One pool a process, since a forked child inherits none of its parent's threads."""
    return ThreadPoolExecutor(256, "cifre")


class Routine:
    """Stages ready to run, for one caller at a time. Results do not depend on who takes which share."""

    def __init__(
        self, stages: list[list[Array | None]], cells: Array, streams: list[Stream], cycles: float, owned: Any
    ) -> None:
        self.streams, self.cycles = streams, cycles
        self.threads = max(map(len, stages), default=1)
        plan = zeros(len(stages), self.threads, dtype=np.int64)
        for row, shares in zip(plan, stages, strict=True):
            row[: len(shares)] = [0 if share is None else share.ctypes.data for share in shares]
        self._mailboxes = zeros(self.threads + 1, loop.MAILBOX, dtype=np.int64)
        self._arguments = (ctypes.c_int64 * 7)(
            0,
            plan.ctypes.data,
            len(stages),
            self.threads,
            self._mailboxes.ctypes.data,
            cells.ctypes.data,
            len(cells),
        )
        self._lead = KernelPointer(loop.lead.address)
        self._owned = plan, stages, cells, owned
        self._callbacks = [thing for thing in owned if hasattr(thing, "raise_failure")]

    def run(self, steps: int = 1) -> None:
        for stream in self.streams:
            if stream.steps_left < steps:
                raise IndexError("a stream is shorter than the run")
            stream.steps_left -= steps
        self._arguments[0] = 1 if self._callbacks else steps
        if self._callbacks:
            for _ in range(steps):
                self._lead(self._arguments)
                for callback in self._callbacks:
                    callback.raise_failure()
        elif self.threads > 1 and steps * self.cycles > WORTH_WAKING:
            self._run_with_helpers()
        else:
            self._lead(self._arguments)

    def _run_with_helpers(self) -> None:
        assist = KernelPointer(loop.assist.address)
        try:
            for thread in range(1, self.threads):
                self._mailboxes[thread, 0] = loop.IDLE
                _helpers(os.getpid()).submit(_assist, assist, self._mailboxes[thread])
            self._lead(self._arguments)
        finally:
            self._mailboxes[:, 0] = loop.CLOSED  # an interrupt must not leave a helper spinning


def _assist(assist: Any, mailbox: Array) -> None:
    assist(ctypes.byref(ctypes.c_int64(mailbox.ctypes.data)))
