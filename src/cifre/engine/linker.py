"""Shares a stage out among the threads, and spells each share as the words that the compiled loop reads."""

import struct
from dataclasses import dataclass
from typing import Any

import numpy as np

from cifre.engine.arguments import Counted, Repeated, Stream, View, Word
from cifre.engine.host import LANES
from cifre.engine.kernels.matrices import COUNTED
from cifre.engine.memory import MOAT, Array, Tensor, check_size, zeros
from cifre.engine.stages import CACHED_FLOATS, WORTH_SHARING, Call, Stage

Block = tuple[int, int, int]
"""The first sample, the thread, and the number of samples."""


def link(stage: Stage, batch: int, threads: int, owned: list[Any]) -> list[Array | None]:
    """Each thread's words, or None where it has no work. All that they point at is added to `owned`."""
    return _link_shares(stage, batch, owned) if stage.shares else _link_blocks(stage, batch, threads, owned)


def _link_shares(stage: Stage, batch: int, owned: list[Any]) -> list[Array | None]:
    speller = _Speller(batch, {}, owned)
    return [
        _write((speller.forms(share), [(0, thread, batch)])) if share or not thread else None
        for thread, share in enumerate(stage.shares)
    ]


def _link_blocks(stage: Stage, batch: int, threads: int, owned: list[Any]) -> list[Array | None]:
    tensors = stage.tensors
    floats = sum(tensor.stride for tensor in tensors)
    stage.cycles += batch * floats / LANES
    threads = min(threads, batch) if stage.cycles > WORTH_SHARING else 1
    block = _block_size(stage, floats, -(-batch // threads))
    # A tensor that lives within one stage needs room for only a block of samples on each thread.
    scratch = {t: zeros(threads, block * t.stride + MOAT) for t in tensors if not hasattr(t, "data")}
    speller = _Speller(block, scratch, owned)
    preamble, calls, ending = map(speller.forms, (stage.preamble, stage.calls, stage.ending))
    shares: list[Array | None] = []
    for thread in range(threads):
        start, stop = (-(-batch * t // threads) for t in (thread, thread + 1))
        blocks = [(first, thread, min(block, stop - first)) for first in range(start, stop, block)]
        shares.append(_write((preamble, [(0, thread, 0)]), (calls, blocks), (ending, [(0, thread, 0)])))
    return shares


def _block_size(stage: Stage, floats: int, samples: int) -> int:
    """Cut a thread's `samples`, of `floats` each, into even blocks that fit in the cache."""
    # Weights too large for the cache are fetched again for each block, so they call for larger blocks.
    room = 3 * stage.weights if stage.weights > CACHED_FLOATS else CACHED_FLOATS
    fitting = max(1, min(room // max(floats, 1), stage.largest_block))
    blocks = -(-samples // fitting)
    return -(-samples // blocks)


def _write(*parts: tuple[Array, list[Block]]) -> Array:
    """Each part's calls for each of its blocks, and a zero to close them."""
    words = [np.array([(1, *block) for block in blocks], np.int64) @ forms.T for forms, blocks in parts]
    return np.concatenate([*words, [0]], axis=None)


@dataclass
class _Speller:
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
