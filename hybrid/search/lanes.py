"""`Lanes`: sixteen floats that a kernel holds in vector registers, with +, -, * and /.

numba vectorises only a whole innermost loop, so by itself it cannot keep such sums across a loop.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, overload, register_model

WIDTH = 16
_VECTOR = ir.VectorType(ir.FloatType(), WIDTH)


class _LanesType(types.Type):  # type: ignore[misc]
    pass


LANES = _LanesType("Lanes")
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _as_vector(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    """A number goes into every lane."""
    if kind == LANES:
        return value
    number = context.cast(builder, value, kind, types.float32)
    first = builder.insert_element(_VECTOR(None), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), WIDTH)(None))


def _operation(emit: Any) -> Any:
    """Of two values, each `Lanes` or a number."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(signature.args, values, strict=True)
        return emit(builder, *(_as_vector(context, builder, *pair) for pair in pairs))

    return intrinsic(lambda _, a, b: (LANES(a, b), generate))


def _overload(instruction: str, *operators: Any) -> None:
    apply = _operation(
        lambda builder, a, b: getattr(builder, instruction)(a, b, flags=["contract"])
    )
    for each in operators:
        overload(each)(lambda a, b: (lambda a, b: apply(a, b)) if LANES in (a, b) else None)


_overload("fadd", operator.add, operator.iadd)
_overload("fsub", operator.sub)
_overload("fmul", operator.mul, operator.imul)
_overload("fdiv", operator.truediv)
zeros = intrinsic(lambda _: (LANES(), lambda *_: _VECTOR(None)))
larger = _operation(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))


@intrinsic  # type: ignore[untyped-decorator]
def root(_: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        name, kind = f"llvm.sqrt.v{WIDTH}f32", ir.FunctionType(_VECTOR, [_VECTOR])
        return builder.call(builder.module.declare_intrinsic(name, fnty=kind), values)

    return LANES(LANES), generate


@intrinsic  # type: ignore[untyped-decorator]
def above(_: Any, value: Any, limit: Any) -> Any:
    """An integer, whose bit k is set if lane k is above the limit."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bits = builder.fcmp_ordered(">", values[0], _as_vector(context, builder, limit, values[1]))
        return builder.zext(builder.bitcast(bits, ir.IntType(WIDTH)), ir.IntType(64))

    return types.int64(LANES, limit), generate


@intrinsic  # type: ignore[untyped-decorator]
def lowest_bit(_: Any, bits: Any) -> Any:
    """Its number. Some bit must be set."""
    return bits(bits), lambda _, builder, __, values: builder.cttz(values[0], ir.IntType(1)(1))


def _place(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    return builder.bitcast(builder.gep(data, [values[1]]), _VECTOR.as_pointer())


@intrinsic  # type: ignore[untyped-decorator]
def load(_: Any, row: Any, start: Any) -> Any:
    """From a contiguous row of float32."""
    return LANES(row, types.intp), lambda *given: given[1].load(_place(*given), align=4)


@intrinsic  # type: ignore[untyped-decorator]
def store(_: Any, row: Any, start: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _place(context, builder, signature, values), align=4)

    return types.void(row, types.intp, LANES), generate
