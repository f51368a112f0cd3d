"""A short vector type for Numba, so that kernels do not depend on auto-vectorisation.

LLVM lowers these vectors to whatever the processor has. Reductions run in a fixed order and no
multiplication is fused with an addition, so the hardware changes no result. Arithmetic, bitwise
operators and `len` work as on arrays, with a scalar allowed on the right.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, models, register_model, type_callable

INDEX = ir.IntType(32)


class Lanes(types.Type):
    """`count` numbers of one `dtype`."""

    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype, self.count = dtype, count
        self.is_float = isinstance(dtype, types.Float)
        self.is_signed = not self.is_float and dtype.signed
        super().__init__(f"Lanes({dtype}, {count})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, lanes.count))


def pick(builder: Any, vector: Any, indices: list[int], second: Any = None) -> Any:
    """Gather lanes by position from `vector` followed by `second`, which defaults to zeros."""
    order = ir.Constant(ir.VectorType(INDEX, len(indices)), indices)
    return builder.shuffle_vector(vector, second or ir.Constant(vector.type, None), order)


def broadcast(context: Any, builder: Any, value: Any, source: Any, lanes: Lanes) -> Any:
    """Return `value` if it is lanes already, and else a copy of it in each lane."""
    if isinstance(source, Lanes):
        return value
    empty = ir.Constant(context.get_value_type(lanes), ir.Undefined)
    scalar = context.cast(builder, value, source, lanes.dtype)
    return pick(builder, builder.insert_element(empty, scalar, INDEX(0)), [0] * lanes.count)


def lanewise(emit: Callable[[Any, Any, Any, Lanes], Any]) -> Callable[..., Any]:
    """Turn `emit(builder, left, right, lanes)` into code that first broadcasts `right`."""

    def code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lanes, other = signature.args
        return emit(builder, args[0], broadcast(context, builder, args[1], other, lanes), lanes)

    return code


def _define_operator(function: Any, on_integers: str, on_floats: str = "") -> None:
    def emit(builder: Any, left: Any, right: Any, lanes: Lanes) -> Any:
        return getattr(builder, on_floats if lanes.is_float else on_integers)(left, right)

    def result_type(left: Any, right: Any) -> Any:
        fits = isinstance(left, Lanes) and (right == left or isinstance(right, types.Number))
        return left if fits else None

    type_callable(function)(lambda context: result_type)
    lower_builtin(function, Lanes, types.Any)(lanewise(emit))


_define_operator(operator.add, "add", "fadd")
_define_operator(operator.sub, "sub", "fsub")
_define_operator(operator.mul, "mul", "fmul")
_define_operator(operator.truediv, "udiv", "fdiv")
_define_operator(operator.and_, "and_")
_define_operator(operator.or_, "or_")
_define_operator(operator.xor, "xor")
_define_operator(operator.lshift, "shl")
_define_operator(operator.rshift, "lshr")  # Also on signed lanes, zeros come in.

type_callable(len)(lambda context: lambda lanes: types.int64 if isinstance(lanes, Lanes) else None)


@lower_builtin(len, Lanes)
def _length(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return context.get_constant(types.int64, signature.args[0].count)
