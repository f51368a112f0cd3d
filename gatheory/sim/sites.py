"""Count the +1 alleles at every site of a population, without ever unpacking a row."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gatheory.sim.compiler import kernel
from gatheory.sim.layout import ROW_GROUP, Group, RowShape, row_words
from gatheory.sim.vector.arrays import Words
from gatheory.sim.vector.primitives import load, popcount, repeat, store, tail, total

_STRIP = 128  # rows over which the site counter keeps its lowest digits in registers


@dataclass(frozen=True)
class SiteCounts:
    """The number of +1 alleles at every site. Row j of `planes` has digit j of all the counts."""

    shape: RowShape
    digits: int
    planes: Words


@kernel
def _add(low: Any, a: Any, b: Any) -> Any:
    """Add three bits in every position at once; return the sum bits and the carries."""
    partial = low ^ a
    return partial ^ b, (low & a) | (partial & b)


@kernel
def _add_four_rows(ones: Any, twos: Any, rows: Words, at: int, stride: int) -> Any:
    ones, first = _add(ones, load(rows, at, ones), load(rows, at + stride, ones))
    ones, second = _add(ones, load(rows, at + 2 * stride, ones), load(rows, at + 3 * stride, ones))
    twos, fours = _add(twos, first, second)
    return ones, twos, fours


@kernel
def count_sites(population: Group, counts: SiteCounts) -> None:
    """Count the +1 alleles at every site.

    Carry-save adders (Harley and Seal) do this in about five operations per vector of sites.
    """
    rows, planes, stride, block = (
        population.rows,
        counts.planes,
        row_words(counts.shape),
        counts.shape.block,
    )
    for at in range(4 * stride, counts.digits * stride, block):
        store(planes, at, repeat(np.uint64(0), block))
    for strip in range(0, population.size, _STRIP):
        for first in range(0, stride, block):
            ones = twos = fours = eights = repeat(np.uint64(0), block)
            if strip:
                ones, twos = load(planes, first, block), load(planes, stride + first, block)
                fours = load(planes, 2 * stride + first, block)
                eights = load(planes, 3 * stride + first, block)
            for row in range(strip, min(strip + _STRIP, population.size), ROW_GROUP):
                at = row * stride + first
                ones, twos, a = _add_four_rows(ones, twos, rows, at, stride)
                ones, twos, b = _add_four_rows(ones, twos, rows, at + 4 * stride, stride)
                fours, early = _add(fours, a, b)
                ones, twos, a = _add_four_rows(ones, twos, rows, at + 8 * stride, stride)
                ones, twos, b = _add_four_rows(ones, twos, rows, at + 12 * stride, stride)
                fours, late = _add(fours, a, b)
                eights, carry = _add(eights, early, late)
                for digit in range(4, counts.digits):
                    plane = load(planes, digit * stride + first, block)
                    store(planes, digit * stride + first, plane ^ carry)
                    carry = carry & plane
            store(planes, first, ones)
            store(planes, stride + first, twos)
            store(planes, 2 * stride + first, fours)
            store(planes, 3 * stride + first, eights)


@kernel
def site_sums(size: int, counts: SiteCounts, chosen: Words, sites: int) -> tuple[float, float]:
    """Sum over the `sites` that are set in `chosen`: the mean allele, and the correlation.

    The correlation is over distinct pairs, (2.14). It needs the counts only through their
    squares, which are sums over pairs of digits, so no count is ever unpacked.
    """
    planes, stride, block = counts.planes, row_words(counts.shape), counts.shape.block
    sums = squares = repeat(np.uint64(0), block)
    for first in range(0, stride, block):
        for j in range(4):  # Apart from the rest, these are unrolled.
            sums, squares = _add_digit(
                sums, squares, tail(planes, first), stride, j, load(chosen, first, block)
            )
        for j in range(4, counts.digits):
            sums, squares = _add_digit(
                sums, squares, tail(planes, first), stride, j, load(chosen, first, block)
            )
    plus = total(sums)
    differing_pairs = 2 * (size * plus - total(squares))
    return (2 * plus - sites * size) / size, sites - 2 * differing_pairs / (size * (size - 1))


@kernel
def _add_digit(sums: Any, squares: Any, planes: Words, stride: int, j: int, chosen: Any) -> Any:
    """Add what digit j of the counts gives: alone, times itself, and times each lower digit."""
    plane = load(planes, j * stride, chosen) & chosen
    ones, products = popcount(plane), repeat(np.uint64(0), chosen)
    for k in range(j - 1, -1, -1):
        products = products + products + popcount(plane & load(planes, k * stride, chosen))
    return sums + (ones << j), squares + (ones << 2 * j) + (products << (j + 1))
