"""Cross: make the brood from its parents."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, assert_never

import numpy as np

from gatheory.model import operators
from gatheory.model.experiment import Experiment
from gatheory.sim.coins import Coins
from gatheory.sim.columns import DrawAlleles, PermuteColumns, Tickets
from gatheory.sim.compiler import Step, Steps, kernel
from gatheory.sim.layout import Group, Parents, RowShape, World, copy_row, parents_wanted, row_words
from gatheory.sim.masks import Pool, independent_sites, take
from gatheory.sim.streams import (
    GENERATORS,
    advance,
    close_lanes,
    next_uniform,
    open_lanes,
    random_words,
)
from gatheory.sim.structs import Constant
from gatheory.sim.vector.arrays import LANES, Indices, zeros
from gatheory.sim.vector.bits import BYTE_LANES
from gatheory.sim.vector.primitives import (
    below,
    halves,
    load,
    maximum,
    numbered,
    reinterpret,
    repeat,
    store,
    where,
)

_U = np.uint64


def plan(experiment: Experiment, world: World) -> tuple[Parents, Steps]:
    """Return the parents that selection must pick, and the steps that then fill `world.brood`."""
    crossover, size, children = experiment.crossover, experiment.genomes, experiment.children
    shape, indices = world.shape, zeros(2 * children, np.uint32)
    parents, couples = Parents(1, 1, indices), Parents(1 if crossover.paired else 2, 2, indices)

    tickets = Tickets(zeros(size, np.int32), BYTE_LANES)

    def mating(source: Callable[[Group], Steps]) -> tuple[Parents, Steps]:
        pool = Pool.of(world, parents_wanted(couples, children) // 2, crossover.probability, source)
        return couples, [Mate(Matings(world, shape, indices, crossover.paired), pool)]

    match crossover:
        case operators.NoCrossover():
            steps: Steps = [Copy(world, shape, indices, 1.0)]
        case operators.Uniform(bias=0.5, probability=1, paired=paired) if (
            children >= GENERATORS // 2
        ):
            parents, steps = couples, [MateEvenly(Matings(world, shape, indices, paired))]
        case operators.Uniform(bias=bias):
            parents, steps = mating(partial(independent_sites, world, 1 - bias))
        case operators.OnePoint() | operators.TwoPoint():
            places = operators.cut_places(crossover.cuts, world.length)
            second = isinstance(crossover, operators.TwoPoint)
            distinct = second and not getattr(crossover, "replace", None)
            cuts = places.start, len(places), second, distinct
            parents, steps = mating(lambda masks: [Cut(world, shape, masks, *cuts)])
        case operators.BitSimulated(paired=True):
            counts = zeros(64, np.int16 if children < 2**15 else np.int32)
            steps = [
                PermuteColumns(
                    world,
                    indices,
                    tickets,
                    8 * counts.itemsize,
                    counts,
                    np.zeros_like(counts),
                )
            ]
        case operators.BitSimulated(probability=probability):
            steps = [DrawAlleles(world, tickets, Coins.new(), zeros(children, np.uint64))]
            steps += [Copy(world, shape, indices, 1 - probability)] if probability < 1 else []
            parents = Parents(int(probability < 1), 1, indices, with_weights=True)
        case _:
            assert_never(crossover)
    siblings_would_fuse = crossover.paired and size > experiment.population
    return parents, [*steps, ShuffleRows(world, shape)] if siblings_would_fuse else steps


@dataclass(frozen=True)
class Copy(Step):
    """With some `probability`, a child copies one parent."""

    world: World
    shape: RowShape
    parents: Indices
    probability: float

    def run(self) -> None:
        population, children = self.world.population.rows, self.world.brood.rows
        for child in range(self.world.brood.size):
            if self.probability == 1 or next_uniform(self.world.stream) < self.probability:
                copy_row(self.shape, population, self.parents[child], children, child)


@dataclass(frozen=True)
class Matings:
    """Mating m has the parents 2m and 2m + 1, and one child or, if `paired`, two."""

    world: World
    shape: RowShape
    parents: Indices
    paired: Constant


@kernel
def _mate(matings: Matings, groups: Any, mating: int, at: int, mask: Any) -> None:
    """A child is its first parent with the second's sites in a mask. A sibling gets the rest."""
    (population, children), stride = groups, row_words(matings.shape)
    a = load(population, matings.parents[2 * mating] * stride + at, mask)
    b = load(population, matings.parents[2 * mating + 1] * stride + at, mask)
    swapped, row = (a ^ b) & mask, (mating << matings.paired) * stride
    store(children, row + at, a ^ swapped)
    if matings.paired:
        store(children, row + stride + at, b ^ swapped)


@kernel
def _drop_surplus(matings: Matings, at_once: int) -> None:
    """Children come so many `at_once`. Turn those beyond the brood back into padding."""
    brood, stride, block = matings.world.brood, row_words(matings.shape), matings.shape.block
    for at in range(brood.size * stride, ((brood.size + at_once - 1) & -at_once) * stride, block):
        store(brood.rows, at, repeat(_U(0), block))


@dataclass(frozen=True)
class Mate(Step):
    """Mate with masks from a pool."""

    matings: Matings
    pool: Pool

    def run(self) -> None:
        world, shape, paired = self.matings.world, self.matings.shape, self.matings.paired
        groups = world.population.rows, world.brood.rows
        masks, active = self.pool.masks.rows, self.pool.active
        done, matings = 0, (world.brood.size + paired) >> paired
        while done < matings:
            first, count = take(self.pool, world, matings - done)
            for index in range(count):
                for at in range(0, row_words(shape), shape.block):
                    mask = load(masks, (first + index) * world.words + at, shape.block)
                    _mate(self.matings, groups, done + index, at, mask & active[first + index])
            done += count
        _drop_surplus(self.matings, 1 << paired)


@dataclass(frozen=True)
class MateEvenly(Step):
    """Mate with masks straight from the generators, which work while the rows are being fetched."""

    matings: Matings

    def run(self) -> None:
        world, shape, paired = self.matings.world, self.matings.shape, self.matings.paired
        groups, state = (
            (world.population.rows, world.brood.rows),
            open_lanes(world.stream),
        )
        for first in range(0, (world.brood.size + paired) >> paired, GENERATORS // shape.block):
            for at in range(0, row_words(shape), shape.block):
                masks, state = advance(state)
                for half, mask in enumerate(halves(masks)):
                    if shape.block == LANES:
                        _mate(self.matings, groups, first + half, at, mask)
                    else:
                        _mate(self.matings, groups, first + 2 * half, at, halves(mask)[0])
                        _mate(self.matings, groups, first + 2 * half + 1, at, halves(mask)[1])
        close_lanes(world.stream, state)
        _drop_surplus(self.matings, GENERATORS // shape.block << paired)


@dataclass(frozen=True)
class Cut(Step):
    """Make masks of the sites after one cut, or between it and a `second`."""

    world: World
    shape: RowShape
    masks: Group
    first_place: int
    places: int
    second: bool
    distinct: bool

    def run(self) -> None:
        masks, block = self.masks.rows, self.shape.block
        for mask in range(self.masks.size):
            draws = reinterpret(random_words(self.world.stream, 1), np.uint32)
            cut = (draws[0] * self.places) >> 32
            other = (draws[1] * (self.places - self.distinct)) >> 32
            other += self.distinct & (other >= cut)
            for at in range(0, row_words(self.shape), block):
                starts = numbered(np.int64, block) * -64 + (self.first_place - 64 * at)
                sites = (
                    _from(starts + cut) ^ _from(starts + other)
                    if self.second
                    else _from(starts + cut)
                )
                store(masks, mask * self.world.words + at, sites)


@kernel
def _from(starts: Any) -> Any:
    """Return words with the bits from each start on. A start may lie outside its word."""
    shifts = reinterpret(maximum(starts, 0), np.uint64)
    return where(below(shifts, 64), repeat(~_U(0), starts) << shifts, 0)


@dataclass(frozen=True)
class ShuffleRows(Step):
    """Put the brood in random order, so that gametes fuse at random and not with siblings."""

    world: World
    shape: RowShape

    def run(self) -> None:
        rows, stride, block = self.world.brood.rows, row_words(self.shape), self.shape.block
        for index in range(1, self.world.brood.size):
            here, there = (
                index * stride,
                int(next_uniform(self.world.stream) * (index + 1)) * stride,
            )
            for at in range(0, stride, block):
                held = load(rows, here + at, block)
                store(rows, here + at, load(rows, there + at, block))
                store(rows, there + at, held)
