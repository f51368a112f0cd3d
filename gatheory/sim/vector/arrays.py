"""Padded arrays, and sums and extremes over them."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from gatheory.model.curves import Floats
from gatheory.sim.compiler import kernel
from gatheory.sim.vector.primitives import (
    below,
    convert,
    largest,
    load,
    maximum,
    minimum,
    numbered,
    smallest,
    total,
    where,
)

Words = NDArray[np.uint64]
Indices = NDArray[np.uint32]

LANES = 8  # numbers in a vector: one register of AVX-512, or two of AVX2
_PADDING = 64


def zeros(size: int, dtype: DTypeLike) -> NDArray[Any]:
    """Return zeros that start on a cache line, with room for vectors to run past the end."""
    memory = np.zeros(size + _PADDING + 16, dtype)
    start = -memory.ctypes.data % 64 // memory.itemsize
    return memory[start : start + size + _PADDING]


def round_up(number: int, multiple: int) -> int:
    """Return the least multiple that is not below `number`."""
    return -(-number // multiple) * multiple


@kernel
def last_lanes(values: Floats, count: int, filler: float) -> tuple[int, Any]:
    """Return where the last vector starts, and that vector with `filler` past the end.

    Filling the array itself would be simpler, but loads stall on stores that they straddle.
    """
    start = (count - 1) & -LANES
    present = below(numbered(np.int32, LANES), count - start)
    return start, where(present, load(values, start, LANES), filler)


@kernel
def highest(values: Floats, count: int) -> float:
    """Return the largest of the first `count` values."""
    if count == 1:
        return values[0]
    end, top = last_lanes(values, count, -np.inf)
    for start in range(0, end, LANES):
        top = maximum(top, load(values, start, LANES))
    return largest(top)


@kernel
def lowest(values: Floats, count: int) -> float:
    """Return the smallest of the first `count` values."""
    if count == 1:
        return values[0]
    end, bottom = last_lanes(values, count, np.inf)
    for start in range(0, end, LANES):
        bottom = minimum(bottom, load(values, start, LANES))
    return smallest(bottom)


@kernel
def sum_of(values: Floats, count: int) -> float:
    """Return the sum of the first `count` values, in double precision."""
    end, last = last_lanes(values, count, 0.0)
    sums = convert(last, np.float64)
    for start in range(0, end, LANES):
        sums = sums + convert(load(values, start, LANES), np.float64)
    return total(sums)
