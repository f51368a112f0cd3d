"""Cross: make the brood from its parents."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Self, assert_never

import numpy as np
from numpy.typing import NDArray

from gatheory.model import operators
from gatheory.model.experiment import Experiment
from gatheory.sim.coins import CERTAIN, Coins, set_chances, toss
from gatheory.sim.compiler import Step, Steps, kernel, subroutine
from gatheory.sim.layout import Group, Parents, RowShape, World, copy_row, parents_wanted, row_words
from gatheory.sim.masks import Pool, independent_sites, take
from gatheory.sim.streams import TILE, fill, next_uniform
from gatheory.sim.vector.arrays import BYTE_LANES, LANES, Indices, sum_of, zeros
from gatheory.sim.vector.primitives import (
    below,
    convert,
    join,
    load,
    maximum,
    multiply_high,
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
    parents = Parents(1, 1, indices)

    def mating(source: Callable[[Group], Steps]) -> tuple[Parents, Steps]:
        couples = Parents(1 if crossover.paired else 2, 2, indices)
        pool = Pool.of(world, parents_wanted(couples, children) // 2, crossover.probability, source)
        return couples, [Mate(world, shape, indices, crossover.paired, pool)]

    match crossover:
        case operators.NoCrossover():
            steps: Steps = [Copy(world, shape, indices, 1.0)]
        case operators.Uniform(bias=bias):
            parents, steps = mating(partial(independent_sites, world, 1 - bias))
        case operators.OnePoint() | operators.TwoPoint():
            places = operators.cut_places(crossover.cuts, world.length)
            second = isinstance(crossover, operators.TwoPoint)
            distinct = second and not getattr(crossover, "replace", None)
            cuts = places.start, len(places), second, distinct, zeros(2 * TILE, np.uint32)
            parents, steps = mating(lambda masks: [Cut(world, shape, masks, *cuts)])
        case operators.BitSimulated(paired=True):
            counts = zeros(64, np.int16 if children < 2**15 else np.int32)
            steps = [
                PermuteColumns(world, indices, Tickets.of(size), counts, np.zeros_like(counts))
            ]
        case operators.BitSimulated(probability=probability):
            steps = [DrawAlleles(world, Tickets.of(size), Coins.new())]
            if probability < 1:
                steps.append(Copy(world, shape, indices, 1 - probability))
            else:
                parents = Parents(0, 1, indices)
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
class Mate(Step):
    """A child is its first parent with the second's sites in a mask. A sibling gets the rest."""

    world: World
    shape: RowShape
    parents: Indices
    paired: bool
    pool: Pool

    def run(self) -> None:
        world, block, stride = self.world, self.shape.block, row_words(self.shape)
        population, children, size = world.population.rows, world.brood.rows, world.brood.size
        masks, active, each = self.pool.masks.rows, self.pool.active, 1 + self.paired
        mating, matings = 0, (size + self.paired) >> self.paired
        while mating < matings:
            first, count = take(self.pool, world, matings - mating)
            for mask in range(first, first + count):
                mother, father = (
                    self.parents[2 * mating] * stride,
                    self.parents[2 * mating + 1] * stride,
                )
                child, crossed = each * mating, active[mask]
                for at in range(0, stride, block):
                    a, b = (
                        load(population, mother + at, block),
                        load(population, father + at, block),
                    )
                    swapped = (a ^ b) & load(masks, mask * world.words + at, block) & crossed
                    store(children, child * stride + at, a ^ swapped)
                    if self.paired and child + 1 < size:
                        store(children, (child + 1) * stride + at, b ^ swapped)
                mating += 1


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
    draws: Indices

    def run(self) -> None:
        masks, block = self.masks.rows, self.shape.block
        fill(self.world.stream, self.draws, 2 * self.masks.size)
        for mask in range(self.masks.size):
            cut = (self.draws[2 * mask] * self.places) >> 32
            other = (self.draws[2 * mask + 1] * (self.places - self.distinct)) >> 32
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
class Tickets:
    """A whole number for each member, to add up over the members that have +1 at a site."""

    held: NDArray[np.int32]
    byte_lanes: NDArray[np.int32]

    @classmethod
    def of(cls, size: int) -> Self:
        """Return no tickets for so many members."""
        return cls(zeros(size, np.int32), BYTE_LANES)


@kernel
def _tickets_by_site(world: World, tickets: Tickets, word: int) -> Any:
    """Return the total for each of the 64 sites of one word."""
    octets, table = reinterpret(world.population.rows, np.uint8), tickets.byte_lanes
    sums = repeat(np.int32(0), 64)
    for index in range(world.population.size):
        at = 8 * (index * world.stride + word)
        sums = sums + (
            join(_spread(table, octets, at), _spread(table, octets, at + 4)) & tickets.held[index]
        )
    return sums


@kernel
def _spread(table: NDArray[np.int32], octets: NDArray[np.uint8], at: int) -> Any:
    """Return a lane for each bit of four bytes."""
    first = join(load(table, 8 * octets[at], 8), load(table, 8 * octets[at + 1], 8))
    return join(first, join(load(table, 8 * octets[at + 2], 8), load(table, 8 * octets[at + 3], 8)))


@dataclass(frozen=True)
class DrawAlleles(Step):
    """Bit-simulated crossover: draw each allele with the weighted frequency at its site."""

    world: World
    tickets: Tickets
    coins: Coins

    def run(self) -> None:
        world, size = self.world, self.world.population.size
        # Rounding the running total, and not each share, issues exactly CERTAIN tickets.
        scale, covered, issued = CERTAIN * 2.0**30 / sum_of(world.weights, size), 2**29, 0
        for index in range(size):
            covered += int(world.weights[index] * scale)
            self.tickets.held[index], issued = (covered >> 30) - issued, covered >> 30
        for word in range(world.words):
            set_chances(
                self.coins, reinterpret(_tickets_by_site(world, self.tickets, word), np.uint32)
            )
            toss(world.stream, self.coins, world.brood.rows, word, world.stride, world.brood.size)


@dataclass(frozen=True)
class PermuteColumns(Step):
    """Paired bit-simulated crossover: deal the parents' alleles out without replacement."""

    world: World
    parents: Indices
    copies: Tickets
    counts: NDArray[Any]  # in the narrowest type that holds the size of the brood
    draws: NDArray[Any]

    def run(self) -> None:
        world, children, size = self.world, self.world.brood.rows, self.world.brood.size
        for index in range(world.population.size):
            self.copies.held[index] = 0
        for child in range(size):
            self.copies.held[self.parents[child]] += 1
        for word in range(world.words):
            ones = convert(_tickets_by_site(world, self.copies, word), self.counts)
            for child in range(size):
                # A site gets +1 if a uniform number, times the alleles left, is below its ones.
                fill(world.stream, self.draws, 64)
                draws, left = load(self.draws, 0, 64), size - child
                bits = below(multiply_high(draws, left), ones)
                doubtful = bits & ~below(multiply_high(draws + 1, left), ones)
                if doubtful:
                    store(self.counts, 0, ones)
                    bits ^= _lost_by_later_digits(self, doubtful, left)
                ones = where(bits, ones - 1, ones)
                children[child * world.stride + word] = bits


@subroutine
def _lost_by_later_digits(step: PermuteColumns, doubtful: Any, left: int) -> Any:
    """Extend the draws whose first digits leave the comparison open."""
    unit, lost = 2.0 ** (512 // len(reinterpret(repeat(0, LANES), step.draws))), _U(0)
    for site in range(64):
        if doubtful >> _U(site) & _U(1):
            draw = step.draws[site] % unit + next_uniform(step.world.stream)
            lost |= _U(draw * left >= step.counts[site] * unit) << _U(site)
    return lost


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
