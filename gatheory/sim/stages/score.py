"""Score: find the phenotype and the noise-free fitness of each genome."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from gatheory.model import problems
from gatheory.model.curves import Floats
from gatheory.model.errors import GatheoryError
from gatheory.model.experiment import Experiment, Noise
from gatheory.sim.compiler import Step, Steps, kernel
from gatheory.sim.layout import Group, World, empty_rows, pack
from gatheory.sim.streams import (
    next_word,
)
from gatheory.sim.vector.arrays import (
    LANES,
    Words,
    round_up,
    sum_of,
    zeros,
)
from gatheory.sim.vector.lanes import (
    convert,
    load,
    maximum,
    minimum,
    popcount,
    repeat,
    store,
    total,
    unzip,
    where,
)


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

    def steps(self, group: Group) -> Steps:
        """Return the steps that score a group."""
        return [*self.phenotypes(group), *self.fitness(group)]


def new_group(experiment: Experiment) -> Group:
    """Return an empty group, with an array for each score that the experiment tells apart."""
    problem, size = experiment.problem, experiment.genomes
    phenotypes = fitness = zeros(size, float)
    if isinstance(problem, problems.SubsetSum | problems.Storage | problems.Diploid):
        fitness = zeros(size, float)
    noisy = experiment.noise != Noise() or isinstance(problem, problems.Perceptron)
    seen = zeros(size, float) if noisy else fitness
    return Group(size, empty_rows(size, problem.length), phenotypes, fitness, seen)


def plan(experiment: Experiment, world: World) -> Scoring:
    """Return the steps that score the experiment's problem."""
    none = Patterns(0, 0, False, np.empty(0, np.uint64))
    ones = Scoring([], lambda group: [Ones(world, group)], lambda group: [], np.empty(0), none)
    match problem := experiment.problem:
        case problems.OneMax(units="spins") | problems.Perceptron():
            return ones
        case problems.Paramagnet():
            return _weighted(problem, world, ones)
        case problems.SubsetSum(target=target):
            weighted = _weighted(problem, world, ones)
            return weighted._replace(fitness=lambda group: [Closeness(world, group, target)])
        case problems.Diploid(dominant_sites=sites):
            dominant = pack(np.arange(problem.length) < (sites or 0))
            return ones._replace(
                fitness=lambda group: [Fuse(world, group, sites is not None, dominant)]
            )
        case problems.Switching(flip_at=flip_at, flip_count=count):
            flipped = pack(np.arange(problem.length) < count)
            return ones._replace(
                phenotypes=lambda group: [
                    Ones(world, group),
                    Switch(world, group, flip_at, count, flipped),
                ]
            )
        case problems.Storage(patterns=count, error=error):
            width = round_up(count, LANES)
            patterns = Patterns(
                count, width, error == "square", zeros(world.words * width, np.uint64)
            )
            return ones._replace(
                instance=[DrawPatterns(world, patterns)],
                phenotypes=lambda group: [Errors(world, group, patterns)],
                patterns=patterns,
            )
    raise GatheoryError(f"the simulator has no kernel for {problem!r}")


def _weighted(
    problem: problems.Paramagnet | problems.SubsetSum, world: World, ones: Scoring
) -> Scoring:
    weights = zeros(problem.length, float)
    if problem.weights is not None:
        # On a common grid all sums are exact, so rounding cannot split a tie between phenotypes.
        grid = np.spacing(np.abs(problem.weights).sum() or 1.0)
        weights[: problem.length] = np.round(np.array(problem.weights) / grid) * grid
    return ones._replace(
        instance=[DrawWeights(world, weights)] if problem.weights is None else [],
        phenotypes=lambda group: [WeightedSum(world, group, weights)],
        site_weights=weights[: problem.length],
    )


@dataclass(frozen=True)
class Ones(Step):
    """The sum of the alleles."""

    world: World
    group: Group

    def run(self) -> None:
        population, out, stride = self.group.rows, self.group.phenotypes, self.world.stride
        for first in range(0, self.group.size, LANES):
            ones = repeat(np.uint64(0), LANES)
            for at in range(first * stride, (first + 1) * stride, LANES):
                later = _count_four_rows(population, at + 4 * stride, stride)
                ones = ones + _add_neighbours(_count_four_rows(population, at, stride), later)
            store(out, first, convert(ones, np.float64) * 2.0 - self.world.length)


@kernel
def _add_neighbours(left: Any, right: Any) -> Any:
    even, odd = unzip(left, right)
    return even + odd


@kernel
def _count_four_rows(population: Words, at: int, stride: int) -> Any:
    """Return the ones in a vector of each of four rows, as two partial counts per row."""
    a, b = load(population, at, LANES), load(population, at + stride, LANES)
    c, d = load(population, at + 2 * stride, LANES), load(population, at + 3 * stride, LANES)
    return _add_neighbours(
        _add_neighbours(popcount(a), popcount(b)), _add_neighbours(popcount(c), popcount(d))
    )


@dataclass(frozen=True)
class DrawWeights(Step):
    """Draw a weight for each site. With 32 bits each, sums are exact, whatever their order."""

    world: World
    weights: Floats

    def run(self) -> None:
        for site in range(self.world.length):
            bits = np.int64(next_word(self.world.stream) >> np.uint64(32))
            self.weights[site] = (bits + 0.5) * 2.0**-32


@dataclass(frozen=True)
class WeightedSum(Step):
    """The sum of the alleles times their weights."""

    world: World
    group: Group
    weights: Floats

    def run(self) -> None:
        world, rows, out = self.world, self.group.rows, self.group.phenotypes
        all_minus = -sum_of(self.weights, world.length)
        for index in range(self.group.size):
            plus = repeat(0.0, 64)
            for word in range(world.words):
                bits = rows[index * world.stride + word]
                plus = plus + where(bits, load(self.weights, 64 * word, 64), 0.0)
            out[index] = all_minus + 2 * total(plus)


@dataclass(frozen=True)
class Closeness(Step):
    """The fitness of a subset sum, (4.44)."""

    world: World
    group: Group
    target: float

    def run(self) -> None:
        for start in range(0, self.group.size, LANES):
            miss = load(self.group.phenotypes, start, LANES) - self.target
            store(self.group.fitness, start, miss * miss / -self.world.length)


@dataclass(frozen=True)
class Fuse(Step):
    """The fitness of each pair of gametes, (7.1)."""

    world: World
    group: Group
    dominance: bool
    dominant: Words

    def run(self) -> None:
        group, size, stride = self.group, self.world.individuals, self.world.stride
        for index in range(size):
            fitness = (group.phenotypes[index] + group.phenotypes[index + size]) * 0.5
            if self.dominance:
                row, other = index * stride, (index + size) * stride
                fitness += _signed_count(stride, self.dominant, group.rows, row, other)
            group.fitness[index] = fitness


@dataclass(frozen=True)
class Switch(Step):
    """From generation `flip_at` on, score the `flipped` sites with weight -1."""

    world: World
    group: Group
    flip_at: int
    flip_count: int
    flipped: Words

    def run(self) -> None:
        world, group = self.world, self.group
        if world.clock.generation >= self.flip_at:
            all_minus = 2 * self.flip_count - world.length
            for index in range(group.size):
                count = _signed_count(
                    world.stride, self.flipped, group.rows, index * world.stride, -1
                )
                group.phenotypes[index] = all_minus - 2 * count


@kernel
def _signed_count(stride: int, marked: Words, population: Words, row: int, other: int) -> int:
    """Count the bits of a row, xor another if `other` is one: +1 where marked, else -1."""
    count = repeat(np.uint64(0), LANES)
    for block in range(0, stride, LANES):
        bits = load(population, row + block, LANES)
        if other >= 0:
            bits = bits ^ load(population, other + block, LANES)
        count = count + (popcount(bits & load(marked, block, LANES)) << 1) - popcount(bits)
    return total(count)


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
        shortfall = maximum(convert(differing, np.float64) * 2.0 - world.length, 0.0)
        cost = shortfall * shortfall if patterns.square_error else minimum(shortfall, 1.0)
        errors = errors + where((1 << min(LANES, patterns.count - first)) - 1, cost, 0.0)
    return total(errors) / (world.length if patterns.square_error else 1)
