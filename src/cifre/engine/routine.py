"""Runs a linked program: the caller leads, and Python threads help without the interpreter lock."""

import ctypes
import functools
import os
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

import numpy as np

from cifre.engine.arguments import Stream
from cifre.engine.kernels import loop
from cifre.engine.memory import Array, zeros

KernelPointer = ctypes.CFUNCTYPE(None, ctypes.c_void_p)

MOST_THREADS = 64
WORTH_WAKING = 200_000
"""Cycles of work below which a run is over before a sleeping helper has joined it."""
TRIALS_A_RUN, LEAST_TRIAL = 40, 4
"""A long run spends one part in forty on trying each way, if that is at least four steps."""


class Crew(threading.local):
    """Each calling thread has its own mailboxes and its own helpers behind them."""

    def __init__(self) -> None:
        self.mailboxes = zeros(MOST_THREADS, loop.MAILBOX, dtype=np.int64)
        self.address = self.mailboxes.ctypes.data
        self.pool = ThreadPoolExecutor(MOST_THREADS, "cifre")

    def gather(self, threads: int) -> None:
        for thread in range(1, threads):
            if not self.mailboxes[thread, loop.PRESENT]:
                self.mailboxes[thread, loop.PRESENT] = 1
                with suppress(RuntimeError):  # pools end with the main thread; the leader can do without
                    self.pool.submit(_assist, KernelPointer(loop.assist.address), self.mailboxes, thread)


def _assist(assist: Any, mailboxes: Array, thread: int) -> None:
    assist((ctypes.c_int64 * 2)(mailboxes.ctypes.data, thread))


_crew = Crew()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: Crew.__init__(_crew))  # a child inherits no threads


class Routine:
    """Stages ready to run, for one caller at a time. Results do not depend on who takes which share."""

    def __init__(
        self, stages: list[list[Array | None]], cells: Array, streams: list[Stream], cycles: float, owned: Any
    ) -> None:
        self.streams, self.cycles = streams, cycles
        used = [thread for shares in stages for thread, share in enumerate(shares) if share is not None]
        self.threads = 1 + max(used, default=0)
        plan = zeros(len(stages), self.threads, dtype=np.int64)
        for row, shares in zip(plan, stages, strict=True):
            row[: len(shares)] = [0 if share is None else share.ctypes.data for share in shares[: len(row)]]
        self._arguments = (ctypes.c_int64 * 7)(
            0, plan.ctypes.data, len(stages), self.threads, 0, cells.ctypes.data, len(cells)
        )
        self._lead = KernelPointer(loop.lead.address)
        self._owned = plan, stages, cells, owned
        self._callbacks = [thing for thing in owned if hasattr(thing, "raise_failure")]
        self._alone = zeros(self.threads, loop.MAILBOX, dtype=np.int64)
        self._alone_address = self._alone.ctypes.data

    def run(self, steps: int = 1) -> None:
        for stream in self.streams:
            if stream.steps_left < steps:
                raise IndexError("a stream is shorter than the run")
            stream.steps_left -= steps
        if self._callbacks:
            self._run_with_callbacks(steps)
        elif self.threads == 1 or steps < LEAST_TRIAL * TRIALS_A_RUN:
            self._run(steps, helped=self.threads > 1)
        else:
            # Cores may be far apart, busy, or moved about by a hypervisor: see whether help helps just now.
            trial = steps // TRIALS_A_RUN
            alone, helped = self._time(trial, helped=False), self._time(trial, helped=True)
            self._run(steps - 2 * trial, helped=helped < alone)

    def shortcut(self) -> Callable[[], None]:
        """A call that takes one step alone with no checks, for a routine whose streams are all held."""
        assert all(stream.steps_left == np.inf for stream in self.streams)
        if self._callbacks:
            return self.run
        self._arguments[0], self._arguments[4] = 1, self._alone_address
        return functools.partial(self._lead, ctypes.c_void_p(ctypes.addressof(self._arguments)))

    def _run(self, steps: int, helped: bool) -> None:
        if helped and steps * self.cycles > WORTH_WAKING:
            _crew.gather(self.threads)
        self._arguments[0], self._arguments[4] = steps, _crew.address if helped else self._alone_address
        self._lead(self._arguments)

    def _time(self, steps: int, helped: bool) -> float:
        self._run(steps // 2, helped)  # for the helpers to wake and the data to change caches
        start = time.perf_counter()
        self._run(steps - steps // 2, helped)
        return time.perf_counter() - start

    def _run_with_callbacks(self, steps: int) -> None:
        """Alone, because the Python code may itself run a network with this thread's helpers."""
        for _ in range(steps):
            self._run(1, helped=False)
            for callback in self._callbacks:
                callback.raise_failure()
