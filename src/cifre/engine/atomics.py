"""The few machine instructions that the threads need to work together."""

import sys
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from cifre.engine.host import X86
from cifre.engine.vectors import I32, I64, call_llvm, primitive

FLUSH_DENORMALS = 0x8040
"""The bits of the x86 float mode that make tiny numbers zero. Intel takes a hundred cycles over each."""


@primitive(types.int64, None)
def acquire(builder: Any, cell: Any) -> Any:
    return builder.load_atomic(cell, "acquire", 8)


@primitive(types.void, None, types.int64)
def release(builder: Any, cell: Any, value: Any) -> None:
    builder.store_atomic(value, cell, "release", 8)


@primitive(types.boolean, None, types.int64, types.int64)
def compare_and_swap(builder: Any, cell: Any, expected: Any, value: Any) -> Any:
    return builder.extract_value(builder.cmpxchg(cell, expected, value, "acq_rel", "acquire"), 1)


@primitive(types.void)
def pause(builder: Any) -> None:
    if X86:
        call_llvm(builder, "llvm.x86.sse2.pause", ir.VoidType())
    else:
        call_llvm(builder, "llvm.aarch64.hint", ir.VoidType(), I32(1))


@primitive(types.void)
def yield_core(builder: Any) -> None:
    call_llvm(builder, "SwitchToThread" if sys.platform == "win32" else "sched_yield", I32)


@primitive(types.int32)
def float_mode(builder: Any) -> Any:
    cell = cgutils.alloca_once_value(builder, I32(0))
    if X86:
        call_llvm(builder, "llvm.x86.sse.stmxcsr", ir.VoidType(), builder.bitcast(cell, cgutils.voidptr_t))
    return builder.load(cell)


@primitive(types.void, types.int32)
def set_float_mode(builder: Any, mode: Any) -> None:
    if X86:
        cell = cgutils.alloca_once_value(builder, mode)
        call_llvm(builder, "llvm.x86.sse.ldmxcsr", ir.VoidType(), builder.bitcast(cell, cgutils.voidptr_t))


@primitive(types.CPointer(types.int64), types.int64)
def words_at(builder: Any, address: Any) -> Any:
    return builder.inttoptr(address, I64.as_pointer())


@primitive(types.void, types.int64, None)
def call_kernel(builder: Any, address: Any, words: Any) -> None:
    builder.call(
        builder.inttoptr(address, ir.FunctionType(ir.VoidType(), [words.type]).as_pointer()), [words]
    )
