"""Tiles of vectors held in registers: the heart of the product, the transposition and Winograd's transforms.

This is LLVM rather than Numba because the shapes must be unrolled, and Numba would take seconds over each.
Offsets are all read before the first store: a load may have to wait for the address of any store before it.
"""

from collections.abc import Iterable
from types import SimpleNamespace
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numpy.typing import NDArray

from cifre.engine.host import LANES, REGISTERS
from cifre.engine.vectors import BITS, I64, VECTOR, broadcast, call_llvm, intrinsic, vector_at

TALLEST = (0, 8, 6, 6, 6) if REGISTERS == 32 else (0, 8, 6, 4)
"""The most rows that a tile of each width, in vectors, can have without spilling registers."""
WIDEST = len(TALLEST) - 1


@intrinsic
def multiply_tiles(_: Any, height: Any, count: Any, a: Any, b: Any, c: Any, bias: Any, factors: Any) -> Any:
    """Set the first `count` tiles of `height` rows of `c` to `keep * c + gain * (a @ b + bias)`.

    `factors` is `(keep, gain)`. The columns of `b` are adjacent and make up one tile's width.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        height, count, *matrices, bias, factors = arguments
        a, b, c = (_fields(builder, signature.args[2], matrix) for matrix in matrices)
        keep, gain = cgutils.unpack_tuple(builder, factors)
        done = builder.append_basic_block("done")
        shapes = builder.switch(builder.add(builder.mul(height, I64(WIDEST * LANES)), b.width), done)
        for width, tallest in enumerate(TALLEST):
            for rows in range(1, tallest + 1):
                block = builder.append_basic_block(f"tile{rows}x{width}")
                shapes.add_case(I64((rows * WIDEST + width) * LANES), block)
                builder.position_at_end(block)
                _Tile(builder, rows, width).emit(count, a, b, c, bias, keep, gain)
                builder.branch(done)
        builder.position_at_end(done)
        return context.get_dummy_value()

    return types.void(types.int64, types.int64, a, b, c, bias, types.UniTuple(types.float32, 2)), emit


class _Emitter:
    def __init__(self, builder: Any) -> None:
        self.builder = builder

    def offset(self, table: Any, index: Any) -> Any:
        return self.builder.sext(self.builder.load(self.builder.gep(table, [index])), I64)

    def square(self, table: Any, size: int) -> list[list[Any]]:
        """The offsets in an evenly spaced table that starts at 0, worked out from two of its entries."""
        down, across, mul = self.offset(table, I64(size)), self.offset(table, I64(1)), self.builder.mul
        return [
            [self.builder.add(mul(down, I64(i)), mul(across, I64(j))) for j in range(size)]
            for i in range(size)
        ]

    def row(self, matrix: Any, index: Any) -> tuple[Any, Any]:
        """A row's offset, and whether there is such a row: one past the end or at -1 is padding."""
        builder = self.builder
        listed = builder.icmp_signed("<", index, matrix.height)
        offset = self.offset(matrix.rows, builder.select(listed, index, I64(0)))
        return offset, builder.and_(listed, builder.icmp_signed(">=", offset, I64(0)))

    def follow(self, data: Any, table: Any, index: Any) -> Any:
        return self.builder.gep(data, [self.offset(table, index)])

    def load(self, pointer: Any, offset: Any) -> Any:
        return self.builder.load(vector_at(self.builder, pointer, offset), align=4)

    def fma(self, x: Any, y: Any, z: Any) -> Any:
        return call_llvm(self.builder, f"llvm.fmuladd.v{LANES}f32", VECTOR, x, y, z)

    def combine(self, weights: Iterable[float], vectors: Iterable[Any]) -> Any:
        """The weighted sum, with no work for the weights of zero and a 1 put first to save a product."""
        terms = sorted(zip(weights, vectors, strict=True), key=lambda term: term[0] != 1)
        result = VECTOR([-0.0] * LANES)
        for weight, vector in terms:
            if weight:
                result = self.fma(VECTOR([float(weight)] * LANES), vector, result)
        return result


class _Tile(_Emitter):
    def __init__(self, builder: Any, height: int, width: int) -> None:
        self.builder, self.height = builder, height
        self.columns = [I64(j * LANES) for j in range(width)]
        self.sums = [[cgutils.alloca_once(builder, VECTOR) for _ in range(width)] for _ in range(height)]

    def emit(self, count: Any, a: Any, b: Any, c: Any, bias: Any, keep: Any, gain: Any) -> None:
        builder = self.builder
        b_data = self.follow(b.data, b.columns, I64(0))
        c_columns = [self.follow(c.data, c.columns, j) for j in self.columns]
        with cgutils.for_range(builder, count) as tile:
            rows = [
                builder.add(builder.mul(tile.index, I64(self.height)), I64(i)) for i in range(self.height)
            ]
            for line in self.sums:
                for j, cell in zip(self.columns, line, strict=True):
                    builder.store(self.load(bias, j), cell)
            self.accumulate([self.follow(a.data, a.rows, i) for i in rows], a, b_data, b.rows)
            with builder.if_else(builder.fcmp_ordered("==", keep, keep.type(0))) as (overwrite, blend):
                with overwrite:
                    self.write(rows, c.rows, c_columns, None, gain)
                with blend:
                    self.write(rows, c.rows, c_columns, keep, gain)

    def accumulate(self, a_rows: list[Any], a: Any, b_data: Any, b_rows: Any) -> None:
        builder = self.builder
        with cgutils.for_range(builder, a.width) as k:
            tap = self.offset(a.columns, k.index)
            b_row = self.follow(b_data, b_rows, k.index)
            b_vectors = [self.load(b_row, j) for j in self.columns]
            for a_row, line in zip(a_rows, self.sums, strict=True):
                x = broadcast(builder, builder.load(builder.gep(a_row, [tap])))
                for w, cell in zip(b_vectors, line, strict=True):
                    builder.store(self.fma(x, w, builder.load(cell)), cell)
        _forbid_unrolling(builder, k.index)

    def write(self, rows: list[Any], c_rows: Any, c_columns: list[Any], keep: Any, gain: Any) -> None:
        builder = self.builder
        for row, line in zip([self.offset(c_rows, i) for i in rows], self.sums, strict=True):
            for column, cell in zip(c_columns, line, strict=True):
                value = builder.fmul(builder.load(cell), broadcast(builder, gain))
                if keep is not None:
                    value = self.fma(self.load(column, row), broadcast(builder, keep), value)
                builder.store(value, vector_at(builder, column, row), align=4)


def sandwich(matrix: NDArray[Any], onto: str | None = None) -> Any:
    """Make `f(x, y, row, offset, bias)`, which sets y = matrix @ x @ matrix.T, on top of `bias` or `target`.

    Here x and y are square grids of vectors: the columns of one row of a `Matrix`, from `offset` on.
    """

    @intrinsic
    def apply(_: Any, x: Any, y: Any, row: Any, offset: Any, bias: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            code, (row, offset, bias), size = _Emitter(builder), arguments[2:], matrix.shape[1]
            x, y = (_fields(builder, signature.args[0], grid) for grid in arguments[:2])
            source, target = (builder.gep(code.follow(m.data, m.rows, row), [offset]) for m in (x, y))
            inputs, outputs = code.square(x.columns, size), code.square(y.columns, len(matrix))
            halves = []
            for offsets in inputs:
                line = [code.load(source, at) for at in offsets]
                halves.append([code.combine(weights, line) for weights in matrix])
            for j, column in enumerate(zip(*halves, strict=True)):
                for i, weights in enumerate(matrix):
                    at, value = outputs[i][j], code.combine(weights, column)
                    if onto:
                        value = builder.fadd(value, bias if onto == "bias" else code.load(target, at))
                    builder.store(value, vector_at(builder, target, at), align=4)
            return context.get_dummy_value()

        return types.void(x, y, types.int64, types.int64, bias), emit

    return apply


@intrinsic
def transpose_tile(_: Any, source: Any, target: Any, top: Any, left: Any, add: Any) -> Any:
    """Copy or add one square of LANES vectors, from (top, left) in `source` to (left, top) in `target`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        code, (top, left, add) = _Emitter(builder), arguments[2:]
        source, target = (_fields(builder, signature.args[0], matrix) for matrix in arguments[:2])
        x, y = code.follow(source.data, source.columns, left), code.follow(target.data, target.columns, top)
        lines = []
        for i in range(LANES):
            row, exists = code.row(source, builder.add(top, I64(i)))
            lines.append(
                builder.select(exists, code.load(x, builder.select(exists, row, I64(0))), VECTOR(None))
            )
        half = LANES // 2
        zips = [BITS([start + i // 2 + i % 2 * LANES for i in range(LANES)]) for start in (0, half)]
        for _ in range(half.bit_length()):  # each perfect shuffle moves one bit from row number to lane
            lines = [builder.shuffle_vector(lines[i], lines[half + i], z) for i in range(half) for z in zips]
        rows = [code.row(target, builder.add(left, I64(j))) for j in range(LANES)]
        for (row, exists), line in zip(rows, lines, strict=True):
            with builder.if_then(exists, likely=True):
                value = builder.select(add, builder.fadd(line, code.load(y, row)), line)
                builder.store(value, vector_at(builder, y, row), align=4)
        return context.get_dummy_value()

    return types.void(source, target, types.int64, types.int64, types.boolean), emit


def _fields(builder: Any, kind: Any, value: Any) -> SimpleNamespace:
    return SimpleNamespace(**dict(zip(kind.fields, cgutils.unpack_tuple(builder, value), strict=True)))


def _forbid_unrolling(builder: Any, index: ir.PhiInstr) -> None:
    """A tile already fills the pipelines: unrolling it further only spills registers and slows compiling."""
    module, (_, latch) = builder.module, index.incomings[-1]
    loop = module.add_metadata([f"loop{len(module.metadata)}"])
    loop.operands = (loop, module.add_metadata(["llvm.loop.unroll.disable"]))
    latch.terminator.set_metadata("llvm.loop", loop)
