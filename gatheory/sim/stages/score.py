"""Score: find the phenotype and the noise-free fitness of each genome."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple, assert_never

import numpy as np
from numpy.typing import NDArray

from gatheory.model import problems
from gatheory.model.curves import Floats
from gatheory.model.experiment import Experiment
from gatheory.sim.compiler import Step, Steps, kernel
from gatheory.sim.layout import SHORT_ROW, Group, RowShape, World, empty_rows, pack, row_words
from gatheory.sim.stages import evaluate
from gatheory.sim.stages.custom import users_fitness
from gatheory.sim.streams import next_word
from gatheory.sim.structs import Constant
from gatheory.sim.vector.arrays import LANES, Words, round_up, zeros
from gatheory.sim.vector.bits import ones_in_two_rows
from gatheory.sim.vector.primitives import (
    below,
    convert,
    load,
    lowest_bit,
    maximum,
    minimum,
    numbered,
    popcount,
    reinterpret,
    repeat,
    store,
    total,
    where,
)

# Up to here, sums of weights are tabulated for each byte of a genome. Beyond, for each half byte.
_LONGEST_BY_BYTES = 2**14
_ROUNDER = 1.5 * 2.0**52  # Adding this rounds to a whole number.
_U = np.uint64


@dataclass(frozen=True)
class Patterns:
    """What a perceptron must store: word by word, with `width` patterns across the lanes."""

    count: int
    width: int
    square_error: bool
    bits: Words


class Scoring(NamedTuple):
    """How a problem is scored."""

    instance: Steps  # draws what is random about the problem itself, once a run
    phenotypes: Callable[[Group], Steps]
    fitness: Callable[[Group], Steps]
    site_weights: Floats
    patterns: Patterns
    changes: bool = False  # from one generation to the next, so that survivors need scoring again

    def steps(self, group: Group) -> Steps:
        """Return the steps that score a group."""
        return [*self.phenotypes(group), *self.fitness(group)]


def new_group(experiment: Experiment, size: int) -> Group:
    """Return an empty group, with an array for each score that the experiment tells apart."""
    problem, room = experiment.problem, max(experiment.genomes, experiment.children)
    phenotypes = fitness = zeros(room, float)
    if isinstance(problem, problems.SubsetSum | problems.Storage | problems.Diploid):
        fitness = zeros(room, float)
    seen = fitness if evaluate.is_exact(experiment) else zeros(room, float)
    return Group(size, empty_rows(room, problem.length), phenotypes, fitness, seen)


def plan(experiment: Experiment, world: World) -> Scoring:
    """Return the steps that score the experiment's problem."""
    sites, none = np.arange(world.length), Patterns(0, 0, False, np.empty(0, np.uint64))

    def scored(phenotypes: Callable[[Group], Steps]) -> Scoring:
        return Scoring([], phenotypes, lambda group: [], np.empty(0), none)

    def ones(scale: int, offset: int) -> Scoring:
        words = world.words if world.words <= SHORT_ROW else LANES
        return scored(
            lambda group: [
                Ones(world.shape, words, group, scale, offset, zeros(group.size, np.int32))
            ]
        )

    spins = ones(2, -world.length)
    match problem := experiment.problem:
        case problems.OneMax(units=units):
            return {"spins": spins, "ones": ones(1, 0)}[units]
        case problems.Perceptron():
            return spins
        case problems.LeadingOnes():
            return scored(lambda group: [LeadingOnes(world, group)])
        case problems.Trap(block=block):
            ends = pack(sites % block == 0), pack(sites % block == block - 1)
            return scored(lambda group: [Traps(world, group, block, *ends)])
        case problems.Custom(fitness=fitness):
            return scored(lambda group: [users_fitness(fitness, world, group)])
        case problems.Paramagnet():
            return _weighted(problem, world, spins, _decimal_scale(problem.weights, 0))
        case problems.SubsetSum(target=target):
            scale = _decimal_scale(problem.weights, target)
            aim = target, scale or 1, _ROUNDER if scale else 0
            weighted = _weighted(problem, world, spins, scale)
            return weighted._replace(fitness=lambda group: [Closeness(world, group, *aim)])
        case problems.Diploid(dominant_sites=count):
            dominant = pack(sites < (count or 0))
            return spins._replace(
                fitness=lambda group: [Fuse(world, group, count is not None, dominant)]
            )
        case problems.Switching(flip_at=flip_at, flip_count=count):
            switch = flip_at, pack(sites < count)
            return scored(lambda group: [Switch(world, group, *switch)])._replace(changes=True)
        case problems.Storage(patterns=count, error=error):
            width = round_up(count, LANES)
            patterns = Patterns(
                count, width, error == "square", zeros(world.words * width, np.uint64)
            )
            errors = scored(lambda group: [Errors(world, group, patterns)])
            return errors._replace(instance=[DrawPatterns(world, patterns)], patterns=patterns)
        case _:
            assert_never(problem)


@lru_cache(maxsize=2)
def _decimal_scale(weights: tuple[float, ...] | None, target: float) -> float | None:
    """Return the power of ten that makes all the numbers whole, if they are short decimals."""
    if weights is None:
        return None
    numbers = np.array([*weights, target])
    for scale in (float(10**digits) for digits in range(23)):
        scaled = numbers * scale
        if np.abs(scaled).sum() > 2**44:
            break
        if np.allclose(scaled, np.rint(scaled), rtol=1e-15, atol=0):
            return scale
    return None


def _weighted(
    problem: problems.Paramagnet | problems.SubsetSum,
    world: World,
    base: Scoring,
    scale: float | None,
) -> Scoring:
    """On a common grid all sums are exact, so rounding cannot split a tie between phenotypes.

    Decimals are added as whole numbers and then divided by their `scale`, so 0.1 + 0.2 is 0.3.
    """
    weights, grid = zeros(64 * world.words, float), 2.0**-33
    if problem.weights is not None:
        grid = 1.0 if scale else np.spacing(np.abs(problem.weights).sum())
        weights[: problem.length] = np.round(np.array(problem.weights) * (scale or 1) / grid) * grid
    bits = 8 if problem.length <= _LONGEST_BY_BYTES else 4
    sums = PartialSums(bits, weights, grid, zeros(64 * world.words // bits << bits, np.int64))
    totals = zeros(max(world.population.size, world.brood.size), np.int64)
    return base._replace(
        instance=[Tabulate(world, sums, problem.weights is None)],
        phenotypes=lambda group: [
            WeightedSum(world, group, sums, totals),
            *([Divide(group, scale)] if scale else []),
        ],
        site_weights=weights[: problem.length] / scale if scale else weights[: problem.length],
    )


@dataclass(frozen=True)
class Ones(Step):
    """The number of ones, times `scale`, plus `offset`."""

    shape: RowShape
    words: Constant  # in a short row, or `LANES` for any long one
    group: Group
    scale: int
    offset: int
    counts: NDArray[np.int32]

    def run(self) -> None:
        rows, out, size = self.group.rows, self.group.phenotypes, self.group.size
        if self.words > SHORT_ROW:
            stride, pairs = row_words(self.shape), reinterpret(self.counts, np.int64)
            for pair in range((size + 1) >> 1):
                pairs[pair] = ones_in_two_rows(rows, 2 * pair * stride, stride)
        elif size == 1:  # A vector would have to wait for this one count to reach the cache.
            out[0] = _ones_in_short_row(self, rows, 0) * self.scale + self.offset
            return
        else:
            for index in range(size):
                self.counts[index] = _ones_in_short_row(self, rows, index)
        for first in range(0, size, LANES):
            ones = convert(load(self.counts, first, LANES), np.float64)
            store(out, first, ones * self.scale + self.offset)


@kernel
def _ones_in_short_row(step: Ones, rows: Words, index: int) -> int:
    ones = 0
    for word in range(step.words):
        ones += popcount(rows[index * SHORT_ROW + word])
    return ones


@dataclass(frozen=True)
class LeadingOnes(Step):
    """The number of ones before the first zero."""

    world: World
    group: Group

    def run(self) -> None:
        rows, out, world = self.group.rows, self.group.phenotypes, self.world
        for index in range(self.group.size):
            first, word = index * world.stride, 0
            while word < world.words - 1 and not ~rows[first + word]:
                word += 1
            out[index] = 64 * word + lowest_bit(~rows[first + word])


@dataclass(frozen=True)
class Traps(Step):
    """Each block scores k - 1 less its ones, and k + 1 more if it is full."""

    world: World
    group: Group
    block: int
    firsts: Words  # a row with the first site of each block
    lasts: Words

    def run(self) -> None:
        rows, out, world = self.group.rows, self.group.phenotypes, self.world
        all_zero = world.length // self.block * (self.block - 1)
        for index in range(self.group.size):
            ones, full, carry = 0, 0, _U(0)
            for word in range(world.words):
                # One added at a block's first site carries to its last only through ones.
                bits = rows[index * world.stride + word]
                inner = bits & ~self.lasts[word]
                added = inner + (self.firsts[word] | carry)
                carry = _U(added < inner)
                ones, full = ones + popcount(bits), full + popcount(added & bits & self.lasts[word])
            out[index] = all_zero - ones + (self.block + 1) * full


@dataclass(frozen=True)
class PartialSums:
    """For each run of so many `bits` of a genome, the phenotype of each value, in `grid` steps."""

    bits: Constant
    weights: Floats
    grid: float
    table: NDArray[np.int64]


@dataclass(frozen=True)
class Tabulate(Step):
    """Draw the weights if they are `random`, and tabulate their sums."""

    world: World
    sums: PartialSums
    random: bool

    def run(self) -> None:
        world, sums, bits = self.world, self.sums, self.sums.bits
        if world.clock.run and not self.random:
            return
        for site in range(world.length if self.random else 0):
            sums.weights[site] = (np.int64(next_word(world.stream) >> _U(32)) + 0.5) * 2.0**-32
        for first in range(0, world.length, bits):
            at, all_minus = first // bits << bits, 0
            for bit in range(bits):
                all_minus -= int(sums.weights[first + bit] / sums.grid)
            sums.table[at] = all_minus
            for bit in range(bits):  # What a vector writes too far is overwritten in a later turn.
                gain = 2 * int(sums.weights[first + bit] / sums.grid)
                for start in range(at, at + (1 << bit), LANES):
                    store(sums.table, start + (1 << bit), load(sums.table, start, LANES) + gain)


@dataclass(frozen=True)
class WeightedSum(Step):
    """The sum of the alleles times their weights. Word by word, the table in use stays cached."""

    world: World
    group: Group
    sums: PartialSums
    totals: NDArray[np.int64]

    def run(self) -> None:
        world, rows, size, bits = self.world, self.group.rows, self.group.size, self.sums.bits
        for index in range(size):
            self.totals[index] = 0
        for word in range(world.words):
            for index in range(size):
                alleles, phenotype = rows[index * world.stride + word], self.totals[index]
                for part in range(64 // bits):
                    value = np.int64(alleles >> _U(part * bits)) & ((1 << bits) - 1)
                    phenotype += self.sums.table[((word * (64 // bits) + part) << bits) + value]
                self.totals[index] = phenotype
        for index in range(size):
            self.group.phenotypes[index] = self.totals[index] * self.sums.grid


@dataclass(frozen=True)
class Divide(Step):
    """Turn sums of whole numbers into the decimals that they stand for."""

    group: Group
    scale: float

    def run(self) -> None:
        phenotypes = self.group.phenotypes
        for start in range(0, self.group.size, LANES):
            store(phenotypes, start, load(phenotypes, start, LANES) / self.scale)


@dataclass(frozen=True)
class Closeness(Step):
    """The fitness of a subset sum, (4.44). A decimal miss is made whole, so both signs tie."""

    world: World
    group: Group
    target: float
    scale: float
    rounder: float

    def run(self) -> None:
        divisor = -self.world.length * self.scale * self.scale
        for start in range(0, self.group.size, LANES):
            miss = (load(self.group.phenotypes, start, LANES) - self.target) * self.scale
            miss = miss + self.rounder - self.rounder
            store(self.group.fitness, start, miss * miss / divisor)


@dataclass(frozen=True)
class Fuse(Step):
    """The fitness of each pair of gametes, (7.1)."""

    world: World
    group: Group
    dominance: bool
    dominant: Words

    def run(self) -> None:
        world, rows, phenotypes = self.world, self.group.rows, self.group.phenotypes
        for index in range(world.individuals):
            mate, bonus = index + world.individuals, 0
            for word in range(world.words if self.dominance else 0):
                mixed = rows[index * world.stride + word] ^ rows[mate * world.stride + word]
                bonus += 2 * popcount(mixed & self.dominant[word]) - popcount(mixed)
            self.group.fitness[index] = (phenotypes[index] + phenotypes[mate]) * 0.5 + bonus


@dataclass(frozen=True)
class Switch(Step):
    """The sum of the alleles, with weight -1 on the `flipped` sites from `flip_at` on."""

    world: World
    group: Group
    flip_at: int
    flipped: Words

    def run(self) -> None:
        world, rows, out = self.world, self.group.rows, self.group.phenotypes
        switched = ~_U(0) if world.clock.generation >= self.flip_at else _U(0)
        for index in range(self.group.size):
            ones = 0
            for word in range(world.words):
                ones += popcount(
                    rows[index * world.stride + word] ^ (self.flipped[word] & switched)
                )
            out[index] = 2 * ones - world.length


@dataclass(frozen=True)
class DrawPatterns(Step):
    """Draw the patterns to store."""

    world: World
    patterns: Patterns

    def run(self) -> None:
        world, patterns = self.world, self.patterns
        for word in range(world.words):
            for at in range(word * patterns.width, word * patterns.width + patterns.count):
                patterns.bits[at] = next_word(world.stream) & world.sites[word]


@dataclass(frozen=True)
class Errors(Step):
    """The training error, and minus that as the fitness."""

    world: World
    group: Group
    patterns: Patterns

    def run(self) -> None:
        group = self.group
        for index in range(group.size):
            error = storage_error(self.world, self.patterns, group.rows, index * self.world.stride)
            group.phenotypes[index], group.fitness[index] = error, -error


@kernel
def storage_error(world: World, patterns: Patterns, population: Words, row: int) -> float:
    """Return (6.6) at threshold zero."""
    errors = repeat(0.0, LANES)
    for first in range(0, patterns.count, LANES):
        differing = repeat(np.uint64(0), LANES)
        for word in range(world.words):
            bits = (
                load(patterns.bits, word * patterns.width + first, LANES) ^ population[row + word]
            )
            differing = differing + popcount(bits)
        shortfall = maximum(
            convert(convert(differing, np.int32), np.float64) * 2.0 - world.length, 0.0
        )
        cost = shortfall * shortfall if patterns.square_error else minimum(shortfall, 1.0)
        errors = errors + where(below(numbered(np.int64, LANES), patterns.count - first), cost, 0.0)
    return total(errors) / (world.length if patterns.square_error else 1)
