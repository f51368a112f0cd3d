"""Padded arrays, and sums and extremes over them."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from gatheory.model.curves import Floats
from gatheory.sim.compiler import kernel
from gatheory.sim.vector.lanes import (
    largest,
    load,
    maximum,
    total,
    where,
)

Words = NDArray[np.uint64]
Indices = NDArray[np.uint32]

LANES = 8  # 64-bit numbers in a vector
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
def split(values: Floats, count: int, filler: float) -> tuple[int, Any]:
    """Return where the last vector starts, and that vector with `filler` past the end.

    Filling the array itself would be simpler, but loads stall on stores that they straddle.
    """
    start = (count - 1) & -LANES
    return start, where((1 << (count - start)) - 1, load(values, start, LANES), filler)


@kernel
def highest(values: Floats, count: int) -> float:
    """Return the largest of the first `count` values."""
    end, top = split(values, count, -np.inf)
    for start in range(0, end, LANES):
        top = maximum(top, load(values, start, LANES))
    return largest(top)


@kernel
def sum_of(values: Floats, count: int) -> float:
    """Return the sum of the first `count` values."""
    end, sums = split(values, count, 0.0)
    for start in range(0, end, LANES):
        sums = sums + load(values, start, LANES)
    return total(sums)
