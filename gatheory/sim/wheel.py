"""From weights to parents, by roulette or by stochastic universal sampling."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gatheory.model.curves import Floats
from gatheory.sim.compiler import Step, kernel
from gatheory.sim.layout import World
from gatheory.sim.streams import (
    fill_halves,
    next_word,
    shuffle,
)
from gatheory.sim.vector.arrays import (
    LANES,
    Indices,
    Words,
    sum_of,
)
from gatheory.sim.vector.lanes import (
    below,
    convert,
    load,
    repeat,
    store,
    where,
)

_U = np.uint64
_SMALL_WHEEL = 32  # Up to here, comparing with every edge is quicker than building a guide.


@dataclass(frozen=True)
class Wheel(Step):
    """Pick `count` parents in proportion to their weights."""

    world: World
    count: int
    universal: bool
    spins: Indices
    edges: Words
    guide: Indices

    def run(self) -> None:
        world, count, spins, edges = self.world, self.count, self.spins, self.edges
        size = world.population.size
        if self.universal:
            spacing = _U(2**63 - 1) // _U(count)
            pointer = next_word(world.stream) % spacing
            for index in range(count):
                spins[index] = (pointer + _U(index) * spacing) >> _U(31)
            shuffle(world.stream, spins, count)
        else:
            fill_halves(world.stream, spins, count)
        _find_edges(world.weights, size, edges)
        if size <= _SMALL_WHEEL:
            _count_edges(edges, size, spins, count, world.parents)
            return
        shift = _build_guide(edges, size, self.guide)
        for index in range(count):
            spin = _U(spins[index])
            owner = _U(self.guide[spin >> shift])
            owner += _U(spin >= edges[owner])  # Often needed, so done without a branch.
            while spin >= edges[owner]:
                owner += _U(1)
            world.parents[index] = owner


@kernel
def _find_edges(weights: Floats, size: int, edges: Words) -> None:
    """Lay the weights out on a wheel of 2^32 positions: member i owns those below `edges[i]`."""
    scale = 2.0**62 / sum_of(weights, size)
    for start in range(0, size, LANES):
        store(edges, start, convert(load(weights, start, LANES) * scale, np.uint64))
    covered = _U(2**29)
    for index in range(size):
        covered += edges[index]
        edges[index] = covered >> _U(30)
    edges[size - 1] = 2**32


@kernel
def _count_edges(edges: Words, size: int, spins: Indices, count: int, owners: Indices) -> None:
    """A spin's owner is the number of edges that it has passed."""
    for start in range(0, count, 32):
        spun, passed = load(spins, start, 32), repeat(np.uint32(0), 32)
        for index in range(size - 1):
            if edges[index] >> _U(32):  # The rest have no weight, and this edge would wrap to 0.
                break
            passed = where(below(spun, edges[index]), passed, passed + 1)
        store(owners, start, passed)


@kernel
def _build_guide(edges: Words, size: int, guide: Indices) -> Any:
    """Cut the wheel into equal cells, and name the owner of the position just before each.

    Return the shift that turns a position into its cell.
    """
    shift = _U(31)
    while _U(2**32) >> shift < _U(4 * size):
        shift -= _U(1)
    cell, owner = _U(0), repeat(np.uint32(0), 16)
    for index in range(size):
        stop = edges[index] >> shift
        # Writing too far is harmless and spares a branch: the next member overwrites it.
        store(guide, cell + _U(1), owner)
        while cell + _U(16) < stop:
            cell += _U(16)
            store(guide, cell + _U(1), owner)
        cell, owner = stop, owner + 1
    return shift
