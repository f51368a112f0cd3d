"""What is measured in a population: phenotype cumulants, and sums over its sites."""

from typing import Any

import numpy as np

from gatheory.model.curves import Floats
from gatheory.sim.compiler import kernel
from gatheory.sim.lanes import largest, load, maximum, popcount, repeat, store, total, where
from gatheory.sim.layout import LANES, ROW_GROUP, Plan, Words


@kernel
def _split(values: Floats, count: int, filler: float) -> tuple[int, Any]:
    """Return where the last vector starts, and that vector with `filler` past the end.

    Filling the array itself would be simpler, but loads stall on stores that they straddle.
    """
    start = (count - 1) & -LANES
    return start, where((1 << (count - start)) - 1, load(values, start, LANES), filler)


@kernel
def highest(values: Floats, count: int) -> float:
    """Return the largest of the first `count` values."""
    end, top = _split(values, count, -np.inf)
    for start in range(0, end, LANES):
        top = maximum(top, load(values, start, LANES))
    return largest(top)


@kernel
def sum_of(values: Floats, count: int) -> float:
    """Return the sum of the first `count` values."""
    end, sums = _split(values, count, 0.0)
    for start in range(0, end, LANES):
        sums = sums + load(values, start, LANES)
    return total(sums)


@kernel
def _powers(x: Any) -> Any:
    square = x * x
    return x, square, square * x, square * square


@kernel
def cumulants(values: Floats, count: int) -> tuple[float, float, float, float]:
    """Return the first four cumulants, dividing by P as in (2.3)."""
    # Measured from a member, the powers stay small and a converged population gives exact zeros.
    origin = values[0]
    end, last = _split(values, count, origin)
    s1, s2, s3, s4 = _powers(last - origin)
    for start in range(0, end, LANES):
        x1, x2, x3, x4 = _powers(load(values, start, LANES) - origin)
        s1, s2, s3, s4 = s1 + x1, s2 + x2, s3 + x3, s4 + x4
    m1, m2, m3, m4 = total(s1) / count, total(s2) / count, total(s3) / count, total(s4) / count
    k2 = m2 - m1 * m1
    k3 = m3 - m1 * (3 * m2 - 2 * m1 * m1)
    k4 = m4 - m1 * (4 * m3 - m1 * (6 * m2 - 3 * m1 * m1)) - 3 * k2 * k2
    return origin + m1, k2, k3, k4


@kernel
def _add(low: Any, a: Any, b: Any) -> Any:
    """Add three bits in every position at once; return the sum bits and the carries."""
    partial = low ^ a
    return partial ^ b, (low & a) | (partial & b)


@kernel
def _add_four_rows(ones: Any, twos: Any, population: Words, at: int, stride: int) -> Any:
    ones, first = _add(ones, load(population, at, LANES), load(population, at + stride, LANES))
    at += 2 * stride
    ones, second = _add(ones, load(population, at, LANES), load(population, at + stride, LANES))
    twos, fours = _add(twos, first, second)
    return ones, twos, fours


@kernel
def count_sites(plan: Plan, population: Words, planes: Words) -> int:
    """Count the +1 alleles at every site, and return the number of binary digits in a count.

    Row j of `planes` gets digit j of all the counts. Carry-save adders (Harley and Seal) do
    this in about two operations per vector of sites.
    """
    stride, digits = plan.stride, 4
    while plan.genomes >> digits:
        digits += 1
    for at in range(0, digits * stride, LANES):
        store(planes, at, repeat(np.uint64(0), LANES))
    for row in range(0, plan.genomes * stride, ROW_GROUP * stride):
        for block in range(0, stride, LANES):
            at = row + block
            ones, twos = load(planes, block, LANES), load(planes, stride + block, LANES)
            ones, twos, a = _add_four_rows(ones, twos, population, at, stride)
            ones, twos, b = _add_four_rows(ones, twos, population, at + 4 * stride, stride)
            fours, first = _add(load(planes, 2 * stride + block, LANES), a, b)
            ones, twos, a = _add_four_rows(ones, twos, population, at + 8 * stride, stride)
            ones, twos, b = _add_four_rows(ones, twos, population, at + 12 * stride, stride)
            fours, second = _add(fours, a, b)
            eights, carry = _add(load(planes, 3 * stride + block, LANES), first, second)
            store(planes, block, ones)
            store(planes, stride + block, twos)
            store(planes, 2 * stride + block, fours)
            store(planes, 3 * stride + block, eights)
            for digit in range(4, digits):
                plane = load(planes, digit * stride + block, LANES)
                store(planes, digit * stride + block, plane ^ carry)
                carry = carry & plane
    return digits


@kernel
def site_sums(
    plan: Plan, planes: Words, digits: int, chosen: Words, sites: int
) -> tuple[float, float]:
    """Sum over the `sites` that are set in `chosen`: the mean allele, and the correlation.

    The correlation is over distinct pairs, (2.14). It needs the counts only through their
    squares, which are sums over pairs of digits, so no count is ever unpacked.
    """
    counts = squares = repeat(np.uint64(0), LANES)
    for block in range(0, plan.stride, LANES):
        for j in range(digits):
            plane = load(planes, j * plan.stride + block, LANES) & load(chosen, block, LANES)
            ones = popcount(plane)
            products = ones << j
            for k in range(j):
                both = popcount(plane & load(planes, k * plan.stride + block, LANES))
                products = products + (both << (k + 1))
            counts, squares = counts + (ones << j), squares + (products << j)
    size, plus = plan.genomes, total(counts)
    differing_pairs = 2 * (size * plus - total(squares))
    return (2 * plus - sites * size) / size, sites - 2 * differing_pairs / (size * (size - 1))
