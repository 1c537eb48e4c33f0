"""How activations and weights lie in memory: channels last, padded to whole vectors."""

import itertools
import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from cifre.engine.host import LANES
from cifre.engine.tiles import WIDEST
from cifre.errors import SettingError

Array = NDArray[Any]
Table = NDArray[np.int32]

LINE = 64
"""Bytes in a cache line."""
PAGE = 4096
MOAT = 1040
"""Numbers left between two threads' parts of an array, lest each one's prefetcher take the other's lines."""
HEAVY = 4000
"""Vectors of weights beyond which even a narrow dense layer is worth dividing."""
MOST_ELEMENTS = 2**29
"""In any one buffer. Offsets are 32-bit, and this leaves them room."""

# Large arrays all start at one place in a page, and a load waits for any store to the same place in a page.
_staggers = itertools.cycle(line * LINE % PAGE for line in range(0, 64 * 23, 23))


def check_size(elements: int) -> None:
    if elements > MOST_ELEMENTS:
        raise SettingError(
            f"one layer would hold {elements:,} numbers, and the limit is {MOST_ELEMENTS:,}: "
            "use a smaller batch, input or layer"
        )


def zeros(*shape: int, dtype: DTypeLike = np.float32) -> Array:
    """An array that starts on a cache line, and shares none with another."""
    check_size(math.prod(shape))
    size = math.prod(shape) * np.dtype(dtype).itemsize
    stagger = next(_staggers) if size > 4 * PAGE else 0
    raw = np.zeros(size + stagger + 2 * LINE, np.uint8)
    start = -raw.ctypes.data % LINE + stagger
    return raw[start : start + size].view(dtype).reshape(shape)


def padded(count: int) -> int:
    return -(-count // LANES) * LANES


def pitch_for(channels: int) -> int:
    """Rows a large power of two apart would all fight for the same few cache sets."""
    return padded(channels) + (LINE // 4 if padded(channels) % 256 == 0 else 0)


def grid(*axes: tuple[int, int]) -> Table:
    """The offsets of a block of elements, given each axis as (count, step)."""
    check_size(math.prod(count for count, _ in axes))
    offsets = np.zeros(1, np.int32)
    for count, step in axes:
        offsets = np.add.outer(offsets, np.arange(count, dtype=np.int32) * (step if count > 1 else 0)).ravel()
    return offsets


@dataclass(eq=False)
class Tensor:
    """One (height, width, channels) value a sample. A program gives it memory when it is linked.

    Pixels are `pitch` floats apart. The floats after the last channel are finite and otherwise meaningless.
    """

    height: int
    width: int
    channels: int
    pitch: int = 0
    needs_gradient: bool = False
    is_sparse: bool = False
    """Whether it may well be mostly zeros, as pictures of writing are."""
    data: Array = field(init=False, repr=False)

    def __post_init__(self) -> None:
        self.pitch = self.pitch or pitch_for(self.channels)
        self.shape = self.height, self.width, self.channels
        self.pixels = self.height * self.width
        self.stride = padded(self.pixels * self.pitch)
        self.aligned = self.pitch % LANES == 0
        check_size(self.stride)

    def like(self) -> "Tensor":
        return Tensor(*self.shape, self.pitch, self.needs_gradient)

    def values(self) -> Array:
        """A (samples, height, width, channels) view of a tensor that its program keeps."""
        pixels = self.data[:, : self.pixels * self.pitch]
        return pixels.reshape(-1, self.height, self.width, self.pitch)[..., : self.channels]


class Weights:
    """A matrix of parameters, cut into panels of columns that are one tile wide and contiguous.

    `shape` is how users see it; the last axis gives the columns.
    """

    def __init__(self, *shape: int, penalised: bool = False) -> None:
        self.shape, self.penalised = shape, penalised
        self.height, self.width = math.prod(shape[:-1]), shape[-1]
        check_size(self.height * padded(self.width))
        vectors = padded(self.width) // LANES
        count = -(-vectors // WIDEST)
        if count > 1 or (len(shape) == 2 and penalised and vectors > 1 and self.height * vectors > HEAVY):
            count += count % 2  # an even number, for two cores to share
        edges = [-(-vectors * i // count) * LANES for i in range(count + 1)]
        self.panels = [slice(edges[i], edges[i + 1]) for i in range(count)]
        self.pitch = pitch = edges[1]
        self.rows = grid((self.height, pitch))
        if self.height == 1:
            self.columns = grid((edges[-1], 1))
            self.data = zeros(edges[-1])
        else:
            starts = [i * self.height * pitch - panel.start for i, panel in enumerate(self.panels)]
            self.columns = (np.repeat(starts, np.diff(edges)) + np.arange(edges[-1])).astype(np.int32)
            self.data = zeros(count * self.height * pitch)

    def span(self, panel: slice) -> slice:
        """Where a panel lies in `data`."""
        start = int(self.columns[panel.start])
        return panel if self.height == 1 else slice(start, start + self.height * self.pitch)

    def unpack(self, data: Array) -> Array:
        """The values, in the users' shape, of these weights or of any array laid out as they are."""
        return np.hstack(self._blocks(data))[:, : self.width].reshape(self.shape)

    def pack(self, values: Array, data: Array) -> None:
        matrix = values.reshape(self.height, self.width)
        for panel, block in zip(self.panels, self._blocks(data), strict=True):
            block[:, : self.width - panel.start] = matrix[:, panel]

    def _blocks(self, data: Array) -> list[Array]:
        if self.height == 1:
            return [data[None, panel] for panel in self.panels]
        blocks = data.reshape(len(self.panels), self.height, -1)
        return [
            block[:, : panel.stop - panel.start] for block, panel in zip(blocks, self.panels, strict=True)
        ]
