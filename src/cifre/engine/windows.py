"""Windows that slide over a picture: their offset tables, the padding around them, and max-pooling."""

from dataclasses import dataclass

from cifre.engine.arguments import Repeated, View, per_sample
from cifre.engine.kernels import matrices, pooling, units
from cifre.engine.memory import Table, Tensor, grid
from cifre.engine.program import Program
from cifre.errors import DataError

Pair = tuple[int, int]


@dataclass(frozen=True)
class Window:
    size: Pair
    stride: Pair = (1, 1)
    padding: Pair = (0, 0)

    def places(self, height: int, width: int) -> Pair:
        """How many times the window fits each way in a picture, before its padding."""
        spare = height + 2 * self.padding[0] - self.size[0], width + 2 * self.padding[1] - self.size[1]
        if min(spare) < 0:
            raise DataError(
                f"a {self.size[0]}x{self.size[1]} window does not fit in its {height}x{width} input"
            )
        return spare[0] // self.stride[0] + 1, spare[1] // self.stride[1] + 1

    def overlaps(self, places: Pair) -> bool:
        return any(
            n > 1 and size > step for n, size, step in zip(places, self.size, self.stride, strict=True)
        )

    def origins(self, places: Pair, down: int, across: int) -> Table:
        """Where each window starts, when rows are `down` apart and pixels `across`."""
        return grid((places[0], self.stride[0] * down), (places[1], self.stride[1] * across))

    def taps(self, down: int, across: int, channels: int = 1) -> Table:
        return grid((self.size[0], down), (self.size[1], across), (channels, 1))

    def over(self, x: Tensor, places: Pair, channels: int = 1) -> View:
        """One row a window and one column a tap, in a tensor that has its padding."""
        steps = x.width * x.pitch, x.pitch
        return View(x, Repeated(self.origins(places, *steps), x.stride), self.taps(*steps, channels))


def pad(program: Program, x: Tensor, margins: Pair, extra: Pair = (0, 0)) -> Tensor:
    """A copy with zeros on every side, and `extra` ones below and to the right."""
    if margins == extra == (0, 0):
        return x
    height, width = x.height + 2 * margins[0] + extra[0], x.width + 2 * margins[1] + extra[1]
    framed = Tensor(height, width, x.channels, x.pitch, x.needs_gradient)
    program.each(matrices.copy_rows, _rows(x, x, (0, 0)), _rows(framed, x, margins))
    return framed


def crop(program: Program, framed: Tensor, like: Tensor, margins: Pair) -> Tensor:
    if framed.shape == like.shape:
        return framed
    x = like.like()
    program.each(matrices.copy_rows, _rows(framed, x, margins), _rows(x, x, (0, 0)))
    return x


def align(program: Program, x: Tensor) -> Tensor:
    """The same values with each pixel on whole vectors. Only a network's input comes otherwise."""
    y = Tensor(*x.shape)
    if x.pitch == y.pitch:
        return x
    pixels = Window((1, 1))
    program.each(matrices.copy_rows, *(pixels.over(t, (x.height, x.width), x.channels) for t in (x, y)))
    return y


def add(program: Program, x: Tensor, y: Tensor) -> Tensor:
    result = x.like()
    program.each(units.add, per_sample(x.stride), x, y, result)
    return result


def _rows(frame: Tensor, inner: Tensor, margins: Pair) -> View:
    corner = (margins[0] * frame.width + margins[1]) * frame.pitch
    rows = Repeated(corner + grid((inner.height, frame.width * frame.pitch)), frame.stride)
    return View(frame, rows, grid((inner.width * inner.pitch, 1)))


class Pooling:
    """The largest value in each window, and where it was if a gradient will come back."""

    def __init__(self, program: Program, x: Tensor, window: Window) -> None:
        self.program, self.x, self.window = program, align(program, x), window
        self.places = window.places(x.height, x.width)
        self.output = Tensor(*self.places, x.channels, needs_gradient=x.needs_gradient)
        self.winners = self.output.like()
        arguments = window.over(self.x, self.places), self.x.pitch, self.output
        if x.needs_gradient:
            program.each(pooling.max_pool_noting_winners, *arguments, self.winners)
        else:
            program.each(pooling.max_pool, *arguments)


@dataclass
class PooledGradient:
    """A gradient that is zero except at a pool's winners, and has not been spread out to them yet."""

    pool: Pooling
    values: Tensor

    def spread(self) -> Tensor:
        pool, dx = self.pool, self.pool.x.like()
        overlapping = pool.window.overlaps(pool.places)
        if overlapping:
            pool.program.each(units.clear, per_sample(dx.stride), dx)
        windows = pool.window.over(dx, pool.places)
        pool.program.each(
            pooling.max_pool_backward, windows, dx.pitch, self.values, pool.winners, overlapping
        )
        return dx


Gradient = Tensor | PooledGradient


def dense(gradient: Gradient) -> Tensor:
    return gradient if isinstance(gradient, Tensor) else gradient.spread()
