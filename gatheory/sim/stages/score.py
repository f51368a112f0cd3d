"""Score: find the phenotype and the noise-free fitness of each genome."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, assert_never

import numpy as np
from numpy.typing import NDArray

from gatheory.model import problems
from gatheory.model.curves import Floats
from gatheory.model.experiment import Experiment
from gatheory.sim.compiler import Step, Steps, kernel
from gatheory.sim.layout import SHORT_ROW, Group, RowShape, World, empty_rows, pack, row_words
from gatheory.sim.stages import evaluate, weighted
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
        case problems.Paramagnet() | problems.SubsetSum():
            weights, instance, phenotypes, fitnesses = weighted.plan(problem, world)
            return Scoring(instance, phenotypes, fitnesses, weights, none)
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
