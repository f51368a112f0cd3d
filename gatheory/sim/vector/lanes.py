"""A short vector type for Numba, so that kernels do not depend on auto-vectorisation.

LLVM lowers these vectors to whatever the processor has. Reductions run in a fixed order and nothing
is fused implicitly, so the width of the hardware changes no result. Arithmetic and bitwise
operators work lane by lane, with a scalar allowed on the right. Nothing checks bounds: arrays
are padded to whole vectors.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

_INDEX = ir.IntType(32)


class Lanes(types.Type):
    """`count` numbers of one `dtype`: floats, or unsigned integers."""

    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype, self.count = dtype, count
        self.is_float = isinstance(dtype, types.Float)
        super().__init__(f"Lanes({dtype}, {count})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, lanes.count))


def _pick(builder: Any, vector: Any, indices: list[int], second: Any = None) -> Any:
    """Gather lanes by position from `vector` followed by `second`, which defaults to zeros."""
    order = ir.Constant(ir.VectorType(_INDEX, len(indices)), indices)
    return builder.shuffle_vector(vector, second or ir.Constant(vector.type, None), order)


def _as_lanes(context: Any, builder: Any, value: Any, source: Any, lanes: Lanes) -> Any:
    if isinstance(source, Lanes):
        return value
    empty = ir.Constant(context.get_value_type(lanes), ir.Undefined)
    scalar = context.cast(builder, value, source, lanes.dtype)
    return _pick(builder, builder.insert_element(empty, scalar, _INDEX(0)), [0] * lanes.count)


def _address(context: Any, builder: Any, signature: Any, args: Any, lanes: Lanes) -> Any:
    index = context.cast(builder, args[1], signature.args[1], types.intp)
    return builder.bitcast(
        builder.gep(args[0], [index]), context.get_value_type(lanes).as_pointer()
    )


def _lanewise(emit: Callable[[Any, Any, Any, Lanes], Any]) -> Callable[..., Any]:
    """Turn `emit(builder, left, right, lanes)` into code that first broadcasts `right`."""

    def code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lanes, other = signature.args
        return emit(builder, args[0], _as_lanes(context, builder, args[1], other, lanes), lanes)

    return code


def _define_operator(function: Any, on_integers: str, on_floats: str = "") -> None:
    def emit(builder: Any, left: Any, right: Any, lanes: Lanes) -> Any:
        return getattr(builder, on_floats if lanes.is_float else on_integers)(left, right)

    def result_type(left: Any, right: Any) -> Any:
        fits = isinstance(left, Lanes) and (right == left or isinstance(right, types.Number))
        return left if fits else None

    type_callable(function)(lambda context: result_type)
    lower_builtin(function, Lanes, types.Any)(_lanewise(emit))


_define_operator(operator.add, "add", "fadd")
_define_operator(operator.sub, "sub", "fsub")
_define_operator(operator.mul, "mul", "fmul")
_define_operator(operator.truediv, "udiv", "fdiv")
_define_operator(operator.and_, "and_")
_define_operator(operator.or_, "or_")
_define_operator(operator.xor, "xor")
_define_operator(operator.lshift, "shl")
_define_operator(operator.rshift, "lshr")


def _compare(builder: Any, relation: str, left: Any, right: Any, lanes: Lanes) -> Any:
    compare = builder.fcmp_ordered if lanes.is_float else builder.icmp_unsigned
    return compare(relation, left, right)


def _larger(builder: Any, left: Any, right: Any, lanes: Lanes) -> Any:
    return builder.select(_compare(builder, ">", left, right, lanes), left, right)


def _smaller(builder: Any, left: Any, right: Any, lanes: Lanes) -> Any:
    return builder.select(_compare(builder, "<", left, right, lanes), left, right)


def _sum(builder: Any, left: Any, right: Any, lanes: Lanes) -> Any:
    return (builder.fadd if lanes.is_float else builder.add)(left, right)


def _comparison(relation: str) -> Any:
    def emit(builder: Any, left: Any, right: Any, lanes: Lanes) -> Any:
        flags = _compare(builder, relation, left, right, lanes)
        return builder.zext(builder.bitcast(flags, ir.IntType(lanes.count)), ir.IntType(64))

    def compare(typing: Any, left: Any, right: Any) -> Any:
        return types.uint64(left, right), _lanewise(emit)

    return intrinsic(compare)


def _reduction(combine: Callable[[Any, Any, Any, Lanes], Any]) -> Any:
    def code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lanes, vector = signature.args[0], args[0]
        while (half := vector.type.count // 2) > 0:
            low, high = (_pick(builder, vector, [*range(i, i + half)]) for i in (0, half))
            vector = combine(builder, low, high, lanes)
        return builder.extract_element(vector, _INDEX(0))

    def reduce(typing: Any, lanes: Any) -> Any:
        return (lanes.dtype if lanes.is_float else types.int64)(lanes), code

    return intrinsic(reduce)


def _call(builder: Any, name: str, kind: Any, args: list[Any]) -> Any:
    """Call one of LLVM's own functions on a word, or on lanes of 64 bits."""
    suffix = "i64"
    if isinstance(kind, Lanes):
        suffix = f"v{kind.count}{'f' if kind.is_float else 'i'}64"
    declared = ir.FunctionType(args[0].type, [arg.type for arg in args])
    function = cgutils.get_or_insert_function(builder.module, declared, f"llvm.{name}.{suffix}")
    return builder.call(function, args)


# Comparisons return a word with bit i set where lane i holds.
below, equal = _comparison("<"), _comparison("==")
total, largest = _reduction(_sum), _reduction(_larger)


@intrinsic
def popcount(typing: Any, value: Any) -> Any:
    """Count the set bits of a word, or of each 64-bit lane."""

    def code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _call(builder, "ctpop", value, args)

    return (value if isinstance(value, Lanes) else types.int64)(value), code


@intrinsic
def unzip(typing: Any, left: Any, right: Any) -> Any:
    """Return the even and the odd lanes of `left` followed by `right`."""

    def code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        parts = [_pick(builder, args[0], [*range(i, 2 * left.count, 2)], args[1]) for i in (0, 1)]
        return context.make_tuple(builder, signature.return_type, parts)

    return types.UniTuple(left, 2)(left, left), code


@intrinsic
def multiply_add(typing: Any, left: Any, right: Any, addend: Any) -> Any:
    """Return `left * right + addend` for lanes of doubles, rounded once."""

    def code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        last = _as_lanes(context, builder, args[2], addend, left)
        return _call(builder, "fma", left, [args[0], args[1], last])

    return left(left, left, addend), code


@intrinsic
def minimum(typing: Any, left: Any, right: Any) -> Any:
    """Return the smaller of each pair of lanes."""
    return left(left, right), _lanewise(_smaller)


@intrinsic
def maximum(typing: Any, left: Any, right: Any) -> Any:
    """Return the larger of each pair of lanes."""
    return left(left, right), _lanewise(_larger)


@intrinsic(prefer_literal=True)
def load(typing: Any, array: Any, start: Any, count: Any) -> Any:
    """Return `array[start : start + count]`; `count` is a constant, or lanes to match."""
    lanes = Lanes(array.dtype, count.count if isinstance(count, Lanes) else count.literal_value)

    def code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args, lanes), align=1)

    return lanes(array, start, count), code


@intrinsic
def store(typing: Any, array: Any, start: Any, lanes: Any) -> Any:
    """Write all lanes to `array`, from `start` on."""

    def code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(args[2], _address(context, builder, signature, args, lanes), align=1)

    return (types.void(array, start, lanes), code) if lanes.dtype == array.dtype else None


@intrinsic(prefer_literal=True)
def repeat(typing: Any, value: Any, count: Any) -> Any:
    """Return `count` copies of a number; `count` must be a constant."""
    lanes = Lanes(types.unliteral(value), count.literal_value)

    def code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _as_lanes(context, builder, args[0], value, lanes)

    return lanes(value, count), code


@intrinsic
def where(typing: Any, bits: Any, lanes: Any, otherwise: Any) -> Any:
    """Take lane i from `lanes` where bit i of the word is set, else from `otherwise`."""

    def code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        word = builder.trunc(args[0], ir.IntType(lanes.count))
        flags = builder.bitcast(word, ir.VectorType(ir.IntType(1), lanes.count))
        return builder.select(
            flags, args[1], _as_lanes(context, builder, args[2], otherwise, lanes)
        )

    return lanes(bits, lanes, otherwise), code


@intrinsic
def reinterpret(typing: Any, lanes: Any, dtype: Any) -> Any:
    """Return the same bits as lanes of another type."""
    target = dtype.instance_type
    result = Lanes(target, lanes.count * lanes.dtype.bitwidth // target.bitwidth)

    def code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.bitcast(args[0], context.get_value_type(result))

    return result(lanes, dtype), code


@intrinsic
def convert(typing: Any, lanes: Any, dtype: Any) -> Any:
    """Return the same non-negative values in another type, rounding towards zero."""
    result = Lanes(dtype.instance_type, lanes.count)
    resize = "zext" if result.dtype.bitwidth > lanes.dtype.bitwidth else "trunc"
    instruction = "fptoui" if lanes.is_float else "uitofp" if result.is_float else resize

    def code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return getattr(builder, instruction)(args[0], context.get_value_type(result))

    return result(lanes, dtype), code
