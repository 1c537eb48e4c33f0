"""A program: kernel calls in stages, with the threads meeting between one stage and the next.

Calls that treat every sample alone join the same stage. Each thread takes its samples through all of them a
block at a time, so that what one call writes is still in the cache when the next reads it.
"""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from cifre.engine import linker
from cifre.engine.arguments import Stream
from cifre.engine.memory import Weights, zeros
from cifre.engine.routine import Routine
from cifre.engine.stages import WORTH_SHARING, Call, Callee, Stage

MOST_STREAMS = 8


class Program:
    """Collects calls for batches of `batch` samples. `keep` makes every tensor readable after a run.

    Programs whose weights never change can share, in `derived`, what they compute from the weights alone.
    """

    def __init__(
        self, batch: int, threads: int, keep: bool = False, derived: dict[Weights, Weights] | None = None
    ) -> None:
        self.batch, self.threads, self.keep, self.derived = batch, threads, keep, derived
        self.floats = 0
        """Once it is linked, the most that its tensors take."""
        self._sections: list[list[Stage]] = []
        self._cells = zeros(MOST_STREAMS, 2, dtype=np.int64)
        self._streams: list[Stream] = []
        self._start_section()

    def stream(self, dtype: DTypeLike, size: int = 1) -> Stream:
        self._streams.append(Stream(self._cells[len(self._streams)], dtype, size))
        return self._streams[-1]

    def each(self, kernel: Callee, *arguments: Any, cycles: float = 0, weights: int = 0) -> None:
        """Call `kernel` on every block. `cycles` (a sample) and `weights` (floats read) steer the split."""
        stage = self._open_stage()
        stage.calls.append(Call(kernel, arguments))
        stage.cycles += self.batch * cycles
        stage.weights += weights

    def together(self, shares: Sequence[list[Call]], cycles: float = 0) -> None:
        """A stage that sees the whole batch, with a list of calls for each thread."""
        if any(shares):
            self._stages.append(Stage(shares=list(shares), cycles=cycles))

    def once(self, kernel: Callee, *arguments: Any) -> None:
        self.together([[Call(kernel, arguments)]])

    def first(self, calls: list[Call], cycles: float) -> None:
        """Work on the weights alone, done before any sample's by the thread that has the least of it."""
        thread = self._loads.index(min(self._loads)) if cycles > WORTH_SHARING / 2 else 0
        self._opening[thread] += calls
        self._loads[thread] += cycles

    def limit_block(self, samples: int) -> None:
        self._open_stage().largest_block = samples

    def prepare(self, kernel: Callee, *arguments: Any) -> None:
        """Have each thread of the present stage make this call once, before its first block."""
        self._open_stage().preamble.append(Call(kernel, arguments))

    def conclude(self, kernel: Callee, *arguments: Any) -> None:
        """Have each thread of the present stage make this call once, after its last block."""
        self._open_stage().ending.append(Call(kernel, arguments))

    def derive(self, source: Weights, result: Weights, call: Call) -> Weights:
        """What `call` makes of `source`: in every step, or once and for all if weights never change."""
        if self.derived is None:
            self.first([call], result.data.size / 2)
            return result
        if source not in self.derived:
            program = Program(1, 1)
            program.together([[call]])
            program.link()[0].run()
            self.derived[source] = result
        return self.derived[source]

    def cut(self) -> None:
        """End a section. Each becomes a routine of its own, over the same tensors."""
        self._sections.append([Stage(shares=self._opening)] * any(self._opening) + self._stages)
        self._start_section()

    def link(self) -> list[Routine]:
        self.cut()
        stages = [stage for section in self._sections for stage in section]
        uses = Counter(tensor for stage in stages for tensor in stage.tensors)
        self.floats = self.batch * sum(tensor.stride for tensor in uses)
        for stage in stages:
            for tensor in stage.tensors:
                if (uses[tensor] > 1 or stage.shares or self.keep) and not hasattr(tensor, "data"):
                    tensor.data = zeros(self.batch, tensor.stride)
        routines = []
        for section in self._sections:
            owned: list[Any] = []
            plan = [linker.link(stage, self.batch, self.threads, owned) for stage in section]
            streams = [stream for stream in self._streams if any(stream is thing for thing in owned)]
            cycles = sum(stage.cycles for stage in section)
            routines.append(Routine(plan, self._cells[: len(self._streams)], streams, cycles, owned))
        return routines

    def _open_stage(self) -> Stage:
        if not self._stages or self._stages[-1].shares:
            self._stages.append(Stage())
        return self._stages[-1]

    def _start_section(self) -> None:
        self._stages: list[Stage] = []
        self._loads = [0.0] * self.threads
        self._opening: list[list[Call]] = [[] for _ in range(self.threads)]
