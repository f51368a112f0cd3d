"""What kernels can do with lanes, beyond arithmetic. Nothing checks bounds: arrays are padded.

A `count` is a constant, or lanes whose count to match. A `dtype` is a NumPy type, or an array
whose type to match. A comparison returns a word with bit i set where lane i holds.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from gatheory.sim.vector.lanes import INDEX, Lanes, broadcast, lanewise, pick

_Combine = Callable[[Any, Any, Any, Lanes], Any]


def _count(count: Any) -> int:
    return count.count if isinstance(count, Lanes) else count.literal_value


def _dtype(dtype: Any) -> Any:
    return dtype.dtype if isinstance(dtype, types.CPointer) else dtype.instance_type


def _address(context: Any, builder: Any, signature: Any, args: Any, lanes: Lanes) -> Any:
    index = context.cast(builder, args[1], signature.args[1], types.intp)
    pointer = context.get_value_type(lanes).as_pointer()
    return builder.bitcast(builder.gep(args[0], [index]), pointer)


@intrinsic(prefer_literal=True)
def load(typing: Any, array: Any, start: Any, count: Any) -> Any:
    """Return `array[start : start + count]`."""
    lanes = Lanes(array.dtype, _count(count))

    def code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args, lanes), align=1)

    return lanes(array, start, count), code


@intrinsic
def store(typing: Any, array: Any, start: Any, lanes: Any) -> Any:
    """Write all lanes to `array`, from `start` on."""

    def code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(args[2], _address(context, builder, signature, args, lanes), align=1)

    return (types.void(array, start, lanes), code) if lanes.dtype == array.dtype else None


@intrinsic
def tail(typing: Any, array: Any, start: Any) -> Any:
    """Return `array[start:]`."""
    return array(array, types.intp), lambda _, builder, __, args: builder.gep(args[0], [args[1]])


@intrinsic(prefer_literal=True)
def gather(typing: Any, array: Any, indices: Any, start: Any, count: Any) -> Any:
    """Return `array[indices[start : start + count]]`, by single loads: AVX2's gather is slower."""
    lanes = Lanes(array.dtype, _count(count))

    def code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = ir.Constant(context.get_value_type(lanes), ir.Undefined)
        first = builder.gep(args[1], [context.cast(builder, args[2], start, types.intp)])
        for lane in range(lanes.count):
            index = builder.load(builder.gep(first, [INDEX(lane)]))
            place = builder.gep(args[0], [context.cast(builder, index, indices.dtype, types.intp)])
            vector = builder.insert_element(vector, builder.load(place), INDEX(lane))
        return vector

    return lanes(array, indices, start, count), code


@intrinsic(prefer_literal=True)
def repeat(typing: Any, value: Any, count: Any) -> Any:
    """Return `count` copies of a number."""
    lanes = Lanes(types.unliteral(value), _count(count))

    def code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return broadcast(context, builder, args[0], value, lanes)

    return lanes(value, count), code


@intrinsic(prefer_literal=True)
def numbered(typing: Any, dtype: Any, count: Any) -> Any:
    """Return 0, 1, 2, and so on."""
    lanes = Lanes(_dtype(dtype), _count(count))

    def code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return ir.Constant(context.get_value_type(lanes), list(range(lanes.count)))

    return lanes(dtype, count), code


def _compare(builder: Any, relation: str, left: Any, right: Any, lanes: Lanes) -> Any:
    on_integers = builder.icmp_signed if lanes.is_signed else builder.icmp_unsigned
    return (builder.fcmp_ordered if lanes.is_float else on_integers)(relation, left, right)


def _larger(builder: Any, left: Any, right: Any, lanes: Lanes) -> Any:
    return builder.select(_compare(builder, ">", left, right, lanes), left, right)


def _smaller(builder: Any, left: Any, right: Any, lanes: Lanes) -> Any:
    return builder.select(_compare(builder, "<", left, right, lanes), left, right)


def _sum(builder: Any, left: Any, right: Any, lanes: Lanes) -> Any:
    return (builder.fadd if lanes.is_float else builder.add)(left, right)


def _high_half(builder: Any, left: Any, right: Any, lanes: Lanes) -> Any:
    bits = lanes.dtype.bitwidth
    wide = ir.VectorType(ir.IntType(2 * bits), lanes.count)
    product = builder.mul(builder.zext(left, wide), builder.zext(right, wide))
    return builder.trunc(builder.lshr(product, wide([bits] * lanes.count)), left.type)


def _pairwise(combine: _Combine) -> Any:
    def apply(typing: Any, left: Any, right: Any) -> Any:
        return left(left, right), lanewise(combine)

    return intrinsic(apply)


def _comparison(relation: str) -> Any:
    def emit(builder: Any, left: Any, right: Any, lanes: Lanes) -> Any:
        flags = _compare(builder, relation, left, right, lanes)
        return builder.zext(builder.bitcast(flags, ir.IntType(lanes.count)), ir.IntType(64))

    def compare(typing: Any, left: Any, right: Any) -> Any:
        return types.uint64(left, right), lanewise(emit)

    return intrinsic(compare)


def _reduction(combine: _Combine) -> Any:
    def code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lanes, vector = signature.args[0], args[0]
        while (half := vector.type.count // 2) > 0:
            low, high = (pick(builder, vector, [*range(i, i + half)]) for i in (0, half))
            vector = combine(builder, low, high, lanes)
        result = builder.extract_element(vector, INDEX(0))
        return context.cast(builder, result, lanes.dtype, signature.return_type)

    def reduce(typing: Any, lanes: Any) -> Any:
        return (types.float64 if lanes.is_float else types.int64)(lanes), code

    return intrinsic(reduce)


below, equal = _comparison("<"), _comparison("==")
minimum, maximum = _pairwise(_smaller), _pairwise(_larger)
multiply_high = _pairwise(_high_half)  # the upper half of a product of unsigned numbers
total, smallest, largest = _reduction(_sum), _reduction(_smaller), _reduction(_larger)


def _call(builder: Any, name: str, kind: Any, value: Any) -> Any:
    """Call one of LLVM's own functions on a word, or on lanes."""
    suffix = "i64"
    if isinstance(kind, Lanes):
        suffix = f"v{kind.count}{'f' if kind.is_float else 'i'}{kind.dtype.bitwidth}"
    declared = ir.FunctionType(value.type, [value.type])
    function = cgutils.get_or_insert_function(builder.module, declared, f"llvm.{name}.{suffix}")
    return builder.call(function, [value])


@intrinsic
def popcount(typing: Any, value: Any) -> Any:
    """Count the set bits of a word, or of each lane."""

    def code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _call(builder, "ctpop", value, args[0])

    return (value if isinstance(value, Lanes) else types.int64)(value), code


@intrinsic
def lowest_bit(typing: Any, word: Any) -> Any:
    """Return the position of the lowest set bit of a word, or 64 if there is none."""
    return types.int64(word), lambda _, builder, __, args: builder.cttz(args[0], ir.IntType(1)(0))


@intrinsic
def square_root(typing: Any, lanes: Any) -> Any:
    """Return the root of each lane."""
    return lanes(lanes), lambda _, builder, __, args: _call(builder, "sqrt", lanes, args[0])


@intrinsic
def running_total(typing: Any, lanes: Any) -> Any:
    """Return the sum of each lane and all before it."""

    def code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector, step = args[0], 1
        while step < lanes.count:
            # In each run of 2 * step lanes, the upper half gains the last of the lower half.
            sources = [
                i // step * step - 1 if i & step else lanes.count for i in range(lanes.count)
            ]
            vector, step = _sum(builder, vector, pick(builder, vector, sources), lanes), 2 * step
        return vector

    return lanes(lanes), code


@intrinsic
def join(typing: Any, left: Any, right: Any) -> Any:
    """Return the lanes of `left` followed by those of `right`."""
    lanes = Lanes(left.dtype, 2 * left.count)

    def code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return pick(builder, args[0], list(range(lanes.count)), args[1])

    return lanes(left, left), code


@intrinsic
def halves(typing: Any, lanes: Any) -> Any:
    """Return the first and the second half of the lanes."""
    half = Lanes(lanes.dtype, lanes.count // 2)

    def code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        parts = [pick(builder, args[0], [*range(i, i + half.count)]) for i in (0, half.count)]
        return context.make_tuple(builder, signature.return_type, parts)

    return types.UniTuple(half, 2)(lanes), code


@intrinsic
def where(typing: Any, bits: Any, lanes: Any, otherwise: Any) -> Any:
    """Take lane i from `lanes` where bit i of the word is set, else from `otherwise`."""

    def code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        word = builder.trunc(args[0], ir.IntType(lanes.count))
        flags = builder.bitcast(word, ir.VectorType(ir.IntType(1), lanes.count))
        other = broadcast(context, builder, args[2], otherwise, lanes)
        return builder.select(flags, args[1], other)

    return lanes(bits, lanes, otherwise), code


@intrinsic
def reinterpret(typing: Any, value: Any, dtype: Any) -> Any:
    """Return the same bits as lanes, or as an array, of another type."""
    target = _dtype(dtype)
    result = types.CPointer(target)
    if isinstance(value, Lanes):
        result = Lanes(target, value.count * value.dtype.bitwidth // target.bitwidth)

    def code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.bitcast(args[0], context.get_value_type(result))

    return result(value, dtype), code


@intrinsic
def convert(typing: Any, lanes: Any, dtype: Any) -> Any:
    """Return the same values in another type. A float becomes an integer towards zero.

    Between floats and integers, only int32 is quick on AVX2.
    """
    result = Lanes(_dtype(dtype), lanes.count)
    wider = result.dtype.bitwidth > lanes.dtype.bitwidth
    instruction = {
        (True, True): "fpext" if wider else "fptrunc",
        (True, False): "fptosi" if result.is_signed else "fptoui",
        (False, True): "sitofp" if lanes.is_signed else "uitofp",
        (False, False): ("sext" if lanes.is_signed else "zext") if wider else "trunc",
    }[lanes.is_float, result.is_float]

    def code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return getattr(builder, instruction)(args[0], context.get_value_type(result))

    return result(lanes, dtype), code
