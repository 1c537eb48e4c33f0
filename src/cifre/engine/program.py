"""A program: kernel calls in stages, with the threads meeting between one stage and the next.

Calls that treat every sample alone join the same stage. Each thread takes its samples through all of them a
block at a time, so that what one call writes is still in the cache when the next reads it.
"""

import struct
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import DTypeLike

from cifre.engine.arguments import Counted, Repeated, Stream, View, Word
from cifre.engine.host import LANES
from cifre.engine.kernels.matrices import COUNTED
from cifre.engine.memory import Array, Tensor, Weights, check_size, zeros
from cifre.engine.routine import Routine

CACHED_FLOATS = 2**17
"""What a block may touch and still sit in a core's own cache."""
WORTH_SHARING = 4000
"""Cycles of work below which handing half to another core takes longer than doing it."""
MOST_STREAMS = 8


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

    def tensors(self) -> dict[Tensor, None]:
        calls = self.calls + [call for share in self.shares for call in share]
        return {word: None for call in calls for word in _flatten(call.arguments) if isinstance(word, Tensor)}


class Program:
    """Collects calls for batches of `batch` samples. `keep` makes every tensor readable after a run.

    Programs whose weights never change can share, in `derived`, what they compute from the weights alone.
    """

    def __init__(
        self, batch: int, threads: int, keep: bool = False, derived: dict[Weights, Weights] | None = None
    ) -> None:
        self.batch, self.threads, self.keep, self.derived = batch, threads, keep, derived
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

    def last(self, thread: int, call: Call, cycles: float = 0) -> None:
        """Work that can wait for `catch_up`, which saves the threads a meeting."""
        self._closing.shares[thread].append(call)
        self._closing.cycles += cycles

    def catch_up(self) -> None:
        self.together(self._closing.shares, self._closing.cycles)
        self._closing = Stage(shares=[[] for _ in range(self.threads)])

    def cut(self) -> None:
        """End a section. Each becomes a routine of its own, over the same tensors."""
        self.catch_up()
        self._sections.append([Stage(shares=self._opening)] * any(self._opening) + self._stages)
        self._start_section()

    def link(self) -> list[Routine]:
        self.cut()
        stages = [stage for section in self._sections for stage in section]
        uses = Counter(tensor for stage in stages for tensor in stage.tensors())
        for tensor, count in uses.items():
            if count > 1 or self.keep:
                tensor.data = zeros(self.batch, tensor.stride)
        routines = []
        for section in self._sections:
            owned: list[Any] = []
            plan = [self._link(stage, owned) for stage in section]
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
        self._closing = Stage(shares=[[] for _ in range(self.threads)])

    def _link(self, stage: Stage, owned: list[Any]) -> list[Array | None]:
        """The words of each thread's share."""
        tensors = stage.tensors()
        if stage.shares:
            for tensor in tensors:
                if not hasattr(tensor, "data"):
                    tensor.data = zeros(self.batch, tensor.stride)
            linker = _Linker(self.batch, {}, owned)
            return [
                _write((linker.forms(share), [(0, thread, self.batch)])) if share or not thread else None
                for thread, share in enumerate(stage.shares)
            ]

        floats = sum(tensor.stride for tensor in tensors)
        stage.cycles += self.batch * floats / LANES
        threads = min(self.threads, self.batch) if stage.cycles > WORTH_SHARING else 1
        most = -(-self.batch // threads)
        # Weights too large for the cache are fetched again for each block, so they call for larger blocks.
        fitting = max(CACHED_FLOATS, 3 * stage.weights if stage.weights > CACHED_FLOATS else 0) // max(
            floats, 1
        )
        blocks = -(-most // max(1, min(fitting, stage.largest_block)))
        block = -(-most // blocks)
        # A tensor that lives within one stage needs room for only a block of samples on each thread.
        scratch = {t: zeros(threads, block * t.stride) for t in tensors if not hasattr(t, "data")}
        preamble, calls, ending = map(
            _Linker(block, scratch, owned).forms, (stage.preamble, stage.calls, stage.ending)
        )
        shares: list[Array | None] = []
        for thread in range(threads):
            start, stop = (-(-self.batch * t // threads) for t in (thread, thread + 1))
            own, once = (
                [(i, thread, min(block, stop - i)) for i in range(start, stop, block)],
                [(0, thread, 0)],
            )
            shares.append(_write((preamble, once), (calls, own), (ending, once)))
        return shares


@dataclass
class _Linker:
    """Turns calls into rows of `Word` coefficients, and notes in `owned` all that they point at."""

    block: int
    scratch: dict[Tensor, Array]
    owned: list[Any]

    def forms(self, calls: list[Call]) -> Array:
        rows: list[tuple[int, ...]] = []
        for kernel, arguments in calls:
            words = [word for argument in arguments for word in self._spell(argument)]
            rows += (kernel.address, 0, 0, 0), (len(words) + 2, 0, 0, 0)
            for word, is_float in zip(words, kernel.takes_float, strict=True):
                rows.append(self._form(struct.unpack("q", struct.pack("d", word))[0] if is_float else word))
            self.owned.append(kernel)
        return np.array(rows, np.int64).reshape(-1, 4)

    def _spell(self, argument: Any) -> list[Any]:
        if isinstance(argument, View):
            return [argument.data, *self._table(argument.rows), *self._table(argument.columns)]
        return list(argument) if type(argument) is tuple else [argument]

    def _table(self, table: Array | Repeated | Counted) -> tuple[Array | Word, int | Word]:
        if isinstance(table, Counted):
            return table.table, COUNTED
        if not isinstance(table, Repeated):
            return np.ascontiguousarray(table, np.int32), len(table)
        check_size(self.block * len(table.offsets))
        starts = np.arange(self.block, dtype=np.int32) * np.int32(table.stride)
        return np.add.outer(starts, table.offsets, dtype=np.int32), Word(samples=len(table.offsets))

    def _form(self, word: Any) -> tuple[int, ...]:
        if isinstance(word, int):
            return word, 0, 0, 0
        if isinstance(word, Tensor) and word in self.scratch:
            data = self.scratch[word]
            self.owned.append(data)
            return data.ctypes.data, 0, data.strides[0], 0
        self.owned.append(word)
        if isinstance(word, Tensor):
            return word.data.ctypes.data, word.data.strides[0], 0, 0
        if isinstance(word, Word):
            return word[:4]
        return (word.cells if isinstance(word, Stream) else word).ctypes.data, 0, 0, 0


def _write(*parts: tuple[Array, list[tuple[int, int, int]]]) -> Array:
    """Each part's calls for each of its blocks, given as (first sample, thread, samples). A zero closes them."""
    words = [np.array([(1, *block) for block in blocks], np.int64) @ forms.T for forms, blocks in parts]
    return np.concatenate([*words, [0]], axis=None)


def _flatten(arguments: tuple[Any, ...]) -> Iterator[Any]:
    for argument in arguments:
        yield from argument if isinstance(argument, tuple) else (argument,)
