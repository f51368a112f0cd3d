"""From fitness to selection weights."""

import math
from typing import Any

import numpy as np

from gatheory.model.curves import Floats
from gatheory.sim import layout
from gatheory.sim.compiler import kernel, subroutine
from gatheory.sim.lanes import (
    below,
    equal,
    load,
    maximum,
    multiply_add,
    popcount,
    reinterpret,
    repeat,
    store,
)
from gatheory.sim.layout import LANES, Indices, Plan, Tables, Words, Workspace
from gatheory.sim.statistics import highest
from gatheory.sim.streams import add_normals, shuffle

_TAYLOR = tuple(1 / math.factorial(power) for power in range(9, -1, -1))
_ROUNDER = 1.5 * 2.0**52  # Adding this leaves the nearest integer in the lowest bits.
_U = np.uint64


@kernel
def _exp(x: Any) -> Any:
    """Return exp(x) for x <= 0, in lanes, to a relative error of 1e-11."""
    x = maximum(x, -600.0)
    exponent = x * (1 / math.log(2)) + _ROUNDER
    rest = x - (exponent - _ROUNDER) * math.log(2)
    series = repeat(_TAYLOR[0], LANES)
    for coefficient in _TAYLOR[1:]:
        series = multiply_add(series, rest, coefficient)
    scale = reinterpret(exponent, np.uint64) << 52
    return reinterpret(reinterpret(series, np.uint64) + scale, np.float64)


@kernel
def weigh(plan: Plan, tables: Tables, work: Workspace, beta: float, k2: float) -> None:
    """Add any noise to `work.fitness`, and turn it into `work.weights`, one per genome."""
    fitness, weights, size = work.fitness, work.weights, plan.population
    noise = plan.noise_variance + plan.relative_noise_variance * k2
    if noise > 0:
        add_normals(work.stream, fitness, size, math.sqrt(noise))
    if plan.selection == layout.BOLTZMANN:
        top = highest(fitness, size)
        for start in range(0, size, LANES):
            store(weights, start, _exp((load(fitness, start, LANES) - top) * beta))
    else:
        share_ties = plan.selection == layout.RANKED_SHARING_TIES
        by_rank = tables.rank_probabilities
        _weigh_by_rank(work.stream, fitness, by_rank, share_ties, work.keys, work.order, weights)
    for index in range(size, plan.genomes):  # Both gametes of a diploid
        weights[index] = weights[index - size]


@subroutine
def _weigh_by_rank(
    stream: Words,
    fitness: Floats,
    by_rank: Floats,
    share_ties: bool,
    keys: Floats,
    order: Indices,
    weights: Floats,
) -> None:
    """Give out the weights `by_rank`. Tied members share theirs, or take them in random order."""
    size = len(by_rank)
    for index in range(size):
        order[index] = index
    if not share_ties:
        shuffle(stream, order, size)
    for index in range(size):
        keys[index] = fitness[order[index]]
    offset = _merge_sort(keys, order, size)
    first, shared = 0, 0.0
    for rank in range(size):
        shared += by_rank[rank]
        if not share_ties or rank + 1 == size or keys[offset + rank] != keys[offset + rank + 1]:
            for tied in range(first, rank + 1):
                weights[order[offset + tied]] = shared / (rank + 1 - first)
            first, shared = rank + 1, 0.0


@kernel
def _merge_sort(keys: Floats, items: Indices, size: int) -> int:
    """Sort stably between the two halves of the arrays; return where the result starts."""
    # Runs of 64 are sorted by counting, in one vector comparison per key.
    for start in range(0, size, 64):
        run, count = load(keys, start, 64), min(64, size - start)
        present = ~_U(0) >> _U(64 - count)
        for index in range(count):
            key, earlier = keys[start + index], (_U(1) << _U(index)) - _U(1)
            before = (below(run, key) & present) | (equal(run, key) & earlier)
            place = _U(size + start + popcount(before))
            keys[place], items[place] = key, items[start + index]
    source, target, width = size, 0, 64
    while width < size:
        for start in range(0, size, 2 * width):
            left, stop = source + start, source + min(start + 2 * width, size)
            middle = right = min(left + width, stop)
            for out in range(target + start, target + stop - source):
                # Written without branches: they would be mispredicted half the time.
                second = (right < stop) & ((left == middle) | (keys[_U(right)] < keys[_U(left)]))
                taken = _U(left + (right - left) * second)
                keys[_U(out)], items[_U(out)] = keys[taken], items[taken]
                left, right = left + 1 - second, right + second
        source, target, width = target, source, 2 * width
    return source
