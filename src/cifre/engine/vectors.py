"""Teaches Numba a vector of floats and pointer arithmetic, so that kernels read as loops over vectors.

Vectors take `+ - * /`, `<` and `==`, with each other or with numbers.
"""

import operator
from collections.abc import Callable
from typing import Annotated, Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from cifre.engine.host import LANES

Bytes = Annotated[Any, types.CPointer(types.uint8)]
Floats = Annotated[Any, types.CPointer(types.float32)]
Doubles = Annotated[Any, types.CPointer(types.float64)]
Ints = Annotated[Any, types.CPointer(types.int32)]
Words = Annotated[Any, types.CPointer(types.int64)]
# A stream points at a pointer, which is set before each run and may move on after each step.
ByteStream = Annotated[Any, types.CPointer(types.CPointer(types.uint8))]
FloatStream = Annotated[Any, types.CPointer(types.CPointer(types.float32))]
WordStream = Annotated[Any, types.CPointer(types.CPointer(types.int64))]
Vector = Any

intrinsic: Callable[[Callable[..., Any]], Any] = extending.intrinsic
"""Kernels call an intrinsic without its first parameter, which Numba's own annotations overlook."""

I32, I64 = ir.IntType(32), ir.IntType(64)
VECTOR, BITS = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(I32, LANES)


class Lanes(types.Type):
    """A value that lives in one vector register."""

    def __init__(self, name: str, element: ir.Type) -> None:
        super().__init__(f"{name}{LANES}")
        self.element = element


vector, mask = Lanes("vector", ir.FloatType()), Lanes("mask", ir.IntType(1))


@register_model(Lanes)
class LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Lanes) -> None:
        super().__init__(manager, kind, ir.VectorType(kind.element, LANES))


def call_llvm(builder: Any, name: str, result: Any, *values: Any) -> Any:
    signature = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), values)


def broadcast(builder: Any, scalar: Any) -> Any:
    first = builder.insert_element(VECTOR(None), scalar, I32(0))
    return builder.shuffle_vector(first, first, BITS(None))


def vector_at(builder: Any, pointer: Any, offset: Any) -> Any:
    return builder.bitcast(builder.gep(pointer, [offset]), VECTOR.as_pointer())


def _lowering(emit: Callable[..., Any], *casts: Any) -> Callable[..., Any]:
    """Adapt `emit(builder, *values)` to Numba, casting each argument; `None` leaves one as it is."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def cast(value: Any, given: Any, wanted: Any) -> Any:
            if wanted is vector and given != vector:
                return broadcast(builder, context.cast(builder, value, given, types.float32))
            return context.cast(builder, value, given, wanted or given)

        result = emit(builder, *map(cast, arguments, signature.args, casts))
        return context.get_dummy_value() if signature.return_type == types.void else result

    return lower


def primitive(result: Any, *casts: Any) -> Callable[[Callable[..., Any]], Any]:
    """Make `emit(builder, *values)` a function for kernels to call."""

    def define(emit: Callable[..., Any]) -> Any:
        lower = _lowering(emit, *casts)
        typers = (
            lambda _: (result(), lower),
            lambda _, a: (result(a), lower),
            lambda _, a, b: (result(a, b), lower),
            lambda _, a, b, c: (result(a, b, c), lower),
        )
        return intrinsic(typers[len(casts)])

    return define


def _define_operator(operators: list[Any], result: Any, emit: Callable[..., Any]) -> None:
    for op in operators:
        type_callable(op)(lambda _: lambda a, b: result if vector in (a, b) else None)
        for kinds in (Lanes, Lanes), (Lanes, types.Number), (types.Number, Lanes):
            lower_builtin(op, *kinds)(_lowering(emit, vector, vector))


_define_operator([operator.add, operator.iadd], vector, ir.IRBuilder.fadd)
_define_operator([operator.sub, operator.isub], vector, ir.IRBuilder.fsub)
_define_operator([operator.mul, operator.imul], vector, ir.IRBuilder.fmul)
_define_operator([operator.truediv], vector, ir.IRBuilder.fdiv)
_define_operator([operator.lt], mask, lambda builder, a, b: builder.fcmp_ordered("<", a, b))
_define_operator([operator.eq], mask, lambda builder, a, b: builder.fcmp_ordered("==", a, b))

type_callable(operator.add)(lambda _: lambda p, n: p if isinstance(p, types.CPointer) else None)
lower_builtin(operator.add, types.CPointer, types.Integer)(
    _lowering(lambda builder, pointer, count: builder.gep(pointer, [count]), None, types.int64)
)


@primitive(vector, None, types.int64)
def load(builder: Any, pointer: Any, offset: Any) -> Any:
    return builder.load(vector_at(builder, pointer, offset), align=4)


@primitive(vector, None, types.int64)
def load_bytes(builder: Any, pointer: Any, offset: Any) -> Any:
    address = builder.bitcast(
        builder.gep(pointer, [offset]), ir.VectorType(ir.IntType(8), LANES).as_pointer()
    )
    return builder.uitofp(builder.load(address, align=1), VECTOR)


@primitive(types.void, None, types.int64, vector)
def store(builder: Any, pointer: Any, offset: Any, value: Any) -> None:
    builder.store(value, vector_at(builder, pointer, offset), align=4)


@primitive(vector, vector)
def splat(builder: Any, value: Any) -> Any:
    return value


@primitive(vector)
def lane_numbers(builder: Any) -> Any:
    return VECTOR([float(lane) for lane in range(LANES)])


@primitive(vector, None, vector, vector)
def where(builder: Any, condition: Any, yes: Any, no: Any) -> Any:
    return builder.select(condition, yes, no)


@primitive(vector, vector, vector)
def maximum(builder: Any, a: Any, b: Any) -> Any:
    """A NaN in `a` comes through, so that divergence shows."""
    return builder.select(builder.fcmp_ordered("<", a, b), b, a)


@primitive(vector, vector, vector)
def minimum(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), b, a)


@primitive(vector, vector, vector)
def either(builder: Any, a: Any, b: Any) -> Any:
    """The bits of both, which make a zero only where both are zero."""
    return builder.bitcast(builder.or_(builder.bitcast(a, BITS), builder.bitcast(b, BITS)), VECTOR)


@primitive(vector, vector)
def sqrt(builder: Any, value: Any) -> Any:
    return call_llvm(builder, f"llvm.sqrt.v{LANES}f32", VECTOR, value)


@primitive(vector, vector)
def shift_into_exponent(builder: Any, value: Any) -> Any:
    """The floats whose exponents are the lowest bits of `value`."""
    return builder.bitcast(builder.shl(builder.bitcast(value, BITS), BITS([23] * LANES)), VECTOR)


@primitive(types.float32, vector)
def total(builder: Any, value: Any) -> Any:
    result = call_llvm(
        builder, f"llvm.vector.reduce.fadd.v{LANES}f32", VECTOR.element, VECTOR.element(0), value
    )
    result.fastmath.add("reassoc")
    return result


@primitive(types.float32, vector)
def largest(builder: Any, value: Any) -> Any:
    return call_llvm(builder, f"llvm.vector.reduce.fmax.v{LANES}f32", VECTOR.element, value)


@primitive(types.int64, None)
def lane_bits(builder: Any, condition: Any) -> Any:
    return builder.zext(builder.bitcast(condition, ir.IntType(LANES)), I64)


@primitive(types.int64, types.int64)
def lowest_bit(builder: Any, bits: Any) -> Any:
    return builder.cttz(bits, cgutils.true_bit)


@primitive(types.void, None)
def prefetch(builder: Any, pointer: Any) -> None:
    address = builder.bitcast(pointer, cgutils.voidptr_t)
    call_llvm(builder, "llvm.prefetch.p0", ir.VoidType(), address, I32(0), I32(2), I32(1))
