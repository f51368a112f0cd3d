"""A stable sort that takes linear time on whole numbers, and on values that are spread out."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from gatheory.model.curves import Floats
from gatheory.sim.compiler import kernel, subroutine
from gatheory.sim.vector.arrays import LANES, Indices, last_lanes, zeros
from gatheory.sim.vector.primitives import (
    convert,
    equal,
    largest,
    load,
    maximum,
    minimum,
    reinterpret,
    repeat,
    running_total,
    smallest,
    store,
    total,
)

_BUCKETS_EACH = 4
_MOVES_EACH = 8  # Beyond so many, the values are clumped, and merging is quicker than inserting.
_ROUNDER = 1.5 * 2.0**52


@dataclass(frozen=True)
class Sorter:
    """The memory of `sort`."""

    items: Indices  # what to sort, in the order that breaks ties
    result: Indices
    buckets: NDArray[np.int32]
    starts: NDArray[np.int32]

    @classmethod
    def of(cls, size: int) -> Self:
        """Return room to sort up to `size` items."""
        counters = zeros(size, np.int32), zeros(_BUCKETS_EACH * size, np.int32)
        return cls(zeros(size, np.uint32), zeros(size, np.uint32), *counters)


@subroutine
def sort(sorter: Sorter, keys: Floats, size: int) -> Indices:
    """Return `sorter.items`, which are 0 to `size` - 1 in some order, by ascending key."""
    low, high, whole = _survey(keys, size)
    if low == high:
        return sorter.items
    exact = whole and high - low <= _BUCKETS_EACH * size
    scale = 1.0 if exact else _BUCKETS_EACH * size / max(high - low, 1e-290)
    _distribute(sorter, keys, size, low, scale, int((high - low) * scale) + 1)
    if exact or _insert(keys, sorter.result, size):
        return sorter.result
    return _merge(keys, sorter.result, sorter.items, size)


@kernel
def _survey(keys: Floats, size: int) -> tuple[float, float, bool]:
    """Return the lowest and the highest key, and whether all are whole numbers."""
    end, low = last_lanes(keys, size, keys[0])
    high, fractions = low, reinterpret((low + _ROUNDER) - _ROUNDER - low, np.int64)
    for start in range(0, end, LANES):
        values = load(keys, start, LANES)
        low, high = minimum(low, values), maximum(high, values)
        fractions = fractions | reinterpret((values + _ROUNDER) - _ROUNDER - values, np.int64)
    return smallest(low), largest(high), equal(fractions, 0) == 2**LANES - 1


@kernel
def _distribute(
    sorter: Sorter, keys: Floats, size: int, low: float, scale: float, count: int
) -> None:
    """Sort the items into `count` buckets of equal width, by counting."""
    buckets, starts = sorter.buckets, sorter.starts
    for first in range(0, size, LANES):
        store(buckets, first, convert((load(keys, first, LANES) - low) * scale, np.int32))
    for first in range(0, count, LANES):
        store(starts, first, repeat(np.int32(0), LANES))
    for index in range(size):
        starts[buckets[index]] += 1
    before = 0
    for first in range(0, count, LANES):
        counts = load(starts, first, LANES)
        store(starts, first, running_total(counts) - counts + before)
        before += total(counts)
    for index in range(size):
        item = sorter.items[index]
        place = starts[buckets[item]]
        starts[buckets[item]] = place + 1
        sorter.result[place] = item


@kernel
def _insert(keys: Floats, items: Indices, size: int) -> bool:
    """Finish by insertion. Return False, with ties still in order, if that takes too long."""
    moves = _MOVES_EACH * size
    for index in range(1, size):
        item, place = items[index], index
        while place and keys[items[place - 1]] > keys[item]:
            items[place], items[place - 1] = items[place - 1], item
            place, moves = place - 1, moves - 1
        if moves < 0:
            return False
    return True


@kernel
def _merge(keys: Floats, source: Indices, target: Indices, size: int) -> Indices:
    """Merge ever longer runs between two arrays, and return the one that ends up sorted."""
    width = 1
    while width < size:
        for start in range(0, size, 2 * width):
            left, stop = start, min(start + 2 * width, size)
            middle = right = min(start + width, stop)
            for out in range(start, stop):
                second = right < stop and (
                    left == middle or keys[source[right]] < keys[source[left]]
                )
                target[out] = source[right if second else left]
                left, right = left + 1 - second, right + second
        source, target, width = target, source, 2 * width
    return source
