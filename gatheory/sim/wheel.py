"""From weights to parents, by roulette or by stochastic universal sampling."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gatheory.sim.compiler import Step, Steps, kernel, rarely
from gatheory.sim.layout import Parents, World, parents_wanted
from gatheory.sim.streams import next_uniform, permutation, random_lanes, random_words
from gatheory.sim.vector.arrays import LANES, Indices, sum_of, zeros
from gatheory.sim.vector.primitives import below, convert, reinterpret, repeat, store, where

_MOST_EDGES = 32  # A wheel with no more members is quicker without a table.
_CELLS_EACH = 6  # on average
_RUN = 16  # owners that are written at a time
_U = np.uint64


def roulette(world: World, parents: Parents) -> tuple[Steps, Steps]:
    """Return the steps that lay out a wheel, and those that spin it for independent parents."""
    size = world.population.size
    if size <= _MOST_EDGES:
        return [], [_CountEdges(world, parents, zeros(size, np.int32))]
    owners = zeros((_CELLS_EACH + 1) * size, np.min_scalar_type(size - 1))
    wheel = _Wheel(owners, zeros(size, np.int64))
    return [_LayOut(world, wheel)], [_Spin(world, wheel, parents)]


def universal(world: World, parents: Parents) -> Steps:
    """Return the steps that pick parents with evenly spaced pointers, in random order."""
    size = len(parents.indices)
    return [_Point(world, parents, zeros(size, np.uint32), zeros(size, np.uint32))]


@dataclass(frozen=True)
class _CountEdges(Step):
    """A spin's owner is the number of edges between members that it has passed."""

    world: World
    parents: Parents
    edges: NDArray[np.int32]  # the last of 2^31 positions that belongs to each member

    def run(self) -> None:
        world, edges, size = self.world, self.edges, self.world.population.size
        scale, covered = 2.0**31 / sum_of(world.weights, size), 0.0
        for index in range(size):
            covered += world.weights[index]
            edges[index] = int(covered * scale + 0.5) - 1
        for start in range(0, parents_wanted(self.parents, world.brood.size), 2 * LANES):
            spins = reinterpret(random_lanes(world.stream), np.int32) >> 1
            owners = repeat(np.uint32(0), spins)
            for index in range(size - 1):
                owners = where(below(repeat(edges[index], spins), spins), owners + 1, owners)
            store(self.parents.indices, start, owners)


@dataclass
class _Wheel:
    """Each member owns whole cells of 2^32 positions, but only the positions before its end.

    So one look in a table finds a spin's owner. About one spin in 13 misses, and is left out.
    """

    owners: NDArray[Any]
    ends: NDArray[np.int64]
    cells: int = 0


@kernel
def _write_owner(owners: NDArray[Any], start: int, count: int, owner: Any) -> None:
    # Writing too far is harmless and spares a branch: the next member overwrites it.
    store(owners, start, owner)
    while rarely(count > _RUN):
        start, count = start + _RUN, count - _RUN
        store(owners, start, owner)


@dataclass(frozen=True)
class _LayOut(Step):
    world: World
    wheel: _Wheel

    def run(self) -> None:
        weights, size = self.world.weights, self.world.population.size
        owners, ends, cell = self.wheel.owners, self.wheel.ends, 0
        scale = np.float32(_CELLS_EACH * size * 2.0**32 / sum_of(weights, size))
        owner = convert(repeat(0, _RUN), owners)
        for index in range(size):
            positions = int(weights[index] * scale)
            ends[index], cells = (cell << 32) + positions, (positions + (2**32 - 1)) >> 32
            _write_owner(owners, cell, cells, owner)
            cell, owner = cell + cells, owner + 1
        self.wheel.cells = cell


@dataclass(frozen=True)
class _Spin(Step):
    world: World
    wheel: _Wheel
    parents: Parents

    def run(self) -> None:
        owners, ends, cells = self.wheel.owners, self.wheel.ends, self.wheel.cells
        count, picked = parents_wanted(self.parents, self.world.brood.size), 0
        while picked < count:
            spins = reinterpret(random_words(self.world.stream, LANES), np.uint32)
            for index in range(2 * LANES):
                position = _U(spins[index]) * _U(cells)
                owner = owners[position >> _U(32)]
                self.parents.indices[picked] = owner
                picked += int(position < _U(ends[owner]))


@dataclass(frozen=True)
class _Point(Step):
    world: World
    parents: Parents
    picks: Indices
    order: Indices

    def run(self) -> None:
        world, size = self.world, self.world.population.size
        count, picked = parents_wanted(self.parents, world.brood.size), 0
        scale, offset, covered = (
            count / sum_of(world.weights, size),
            next_uniform(world.stream),
            0.0,
        )
        owner = repeat(np.uint32(0), _RUN)
        for index in range(size):
            covered += world.weights[index]
            passed = min(int(covered * scale + offset), count)
            _write_owner(self.picks, picked, passed - picked, owner)
            picked, owner = passed, owner + 1
        for place in range(picked, count):  # Rounding may leave the last pointer just outside.
            self.picks[place] = self.picks[max(picked - 1, 0)] * (picked > 0)
        permutation(world.stream, self.order, count)
        for place in range(count):
            self.parents.indices[place] = self.picks[self.order[place]]
