"""The heart of the matrix product: a tile of sums held in registers, spelled out for each tile shape.

This is LLVM rather than Numba because the shapes must be unrolled, and Numba would take seconds over each.
"""

from types import SimpleNamespace
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from cifre.engine.host import LANES, REGISTERS
from cifre.engine.vectors import I64, VECTOR, broadcast, call_llvm, vector_at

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
        a, b, c = (
            SimpleNamespace(**dict(zip(kind.fields, cgutils.unpack_tuple(builder, matrix), strict=True)))
            for kind, matrix in zip(signature.args[2:5], matrices, strict=True)
        )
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


class _Tile:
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
        for i, line in zip(rows, self.sums, strict=True):
            row = self.offset(c_rows, i)
            for column, cell in zip(c_columns, line, strict=True):
                value = builder.fmul(builder.load(cell), broadcast(builder, gain))
                if keep is not None:
                    value = self.fma(self.load(column, row), broadcast(builder, keep), value)
                builder.store(value, vector_at(builder, column, row), align=4)

    def offset(self, table: Any, index: Any) -> Any:
        return self.builder.sext(self.builder.load(self.builder.gep(table, [index])), I64)

    def follow(self, data: Any, table: Any, index: Any) -> Any:
        return self.builder.gep(data, [self.offset(table, index)])

    def load(self, pointer: Any, offset: Any) -> Any:
        return self.builder.load(vector_at(self.builder, pointer, offset), align=4)

    def fma(self, x: Any, y: Any, z: Any) -> Any:
        return call_llvm(self.builder, f"llvm.fmuladd.v{LANES}f32", VECTOR, x, y, z)


def _forbid_unrolling(builder: Any, index: ir.PhiInstr) -> None:
    """A tile already fills the pipelines: unrolling it further only spills registers and slows compiling."""
    module, (_, latch) = builder.module, index.incomings[-1]
    loop = module.add_metadata([f"loop{len(module.metadata)}"])
    loop.operands = (loop, module.add_metadata(["llvm.loop.unroll.disable"]))
    latch.terminator.set_metadata("llvm.loop", loop)
