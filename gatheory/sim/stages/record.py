"""Record: measure the population, and keep it if asked to."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gatheory.model import problems, schedules
from gatheory.model.curves import Floats
from gatheory.model.experiment import Experiment
from gatheory.sim.compiler import Step, Steps, kernel
from gatheory.sim.layout import ROW_GROUP, Clock, World, pack
from gatheory.sim.vector.arrays import (
    LANES,
    Words,
    highest,
    split,
    sum_of,
    zeros,
)
from gatheory.sim.vector.lanes import (
    load,
    popcount,
    repeat,
    store,
    total,
)

kernel(schedules.optimal_batch)
kernel(schedules.scheduled_batch)


@dataclass(frozen=True)
class Sheet:
    """Where statistics go: runs by generations by `Experiment.statistics`."""

    rows: Floats
    generations: int
    width: int


@kernel
def _write(sheet: Sheet, clock: Clock, column: int, value: float) -> None:
    sheet.rows[(clock.run * sheet.generations + clock.generation) * sheet.width + column] = value


def plan(experiment: Experiment, world: World, rows: Floats) -> Steps:
    """Return the steps that write each of the experiment's statistics to `rows`."""
    problem, sheet = experiment.problem, Sheet(rows, *rows.shape[1:])
    column, digits = experiment.statistics.index, max(4, experiment.genomes.bit_length())
    counts = SiteCounts(digits, zeros(digits * world.stride, np.uint64))
    unit = problem.length if isinstance(problem, problems.Perceptron) else 1
    steps = [
        Cumulants(world, unit, sheet, column("k1"), column("best")),
        Correlation(world, counts, sheet, column("q")),
    ]
    if isinstance(problem, problems.Perceptron):
        world.clock.batch = problem.batch or 0
        if matched := problem.match_population:
            strength, ratio = (
                getattr(experiment.selection, "strength", 0),
                experiment.population / matched,
            )
            steps.append(Batch(world, strength, ratio, sheet, column("batch")))
    if isinstance(problem, problems.Diploid):
        sites = problem.dominant_sites
        marked = Marked(
            counts, -1 if sites is None else sites, pack(np.arange(problem.length) < (sites or 0))
        )
        steps.append(Dominance(world, marked, sheet, *map(column, ("H", "Q", "mean_fitness"))))
    if isinstance(problem, problems.Switching):
        marked = Marked(
            counts, problem.flip_count, pack(np.arange(problem.length) < problem.flip_count)
        )
        steps.append(Switched(world, marked, problem.flip_at, sheet, column("O"), column("Q")))
    return steps


@dataclass(frozen=True)
class Cumulants(Step):
    """k1 to k4 in adjacent columns, and the best fitness, all with phenotypes in some `unit`."""

    world: World
    unit: float
    sheet: Sheet
    k1: int
    best: int

    def run(self) -> None:
        population, clock, unit = self.world.population, self.world.clock, self.unit
        k1, k2, k3, k4 = cumulants(population.phenotypes, population.size)
        clock.k1, clock.k2 = k1 / unit, k2 / (unit * unit)
        _write(self.sheet, clock, self.k1, clock.k1)
        _write(self.sheet, clock, self.k1 + 1, clock.k2)
        _write(self.sheet, clock, self.k1 + 2, k3 / (unit * unit * unit))
        _write(self.sheet, clock, self.k1 + 3, k4 / (unit * unit * unit * unit))
        _write(
            self.sheet, clock, self.best, highest(population.fitness, self.world.individuals) / unit
        )


@dataclass(frozen=True)
class Batch(Step):
    """The number of patterns per evaluation that (5.22) prescribes."""

    world: World
    strength: float
    population_ratio: float
    sheet: Sheet
    batch: int

    def run(self) -> None:
        clock = self.world.clock
        clock.batch = schedules.scheduled_batch(
            self.strength, clock.k1, clock.k2, self.population_ratio
        )
        _write(self.sheet, clock, self.batch, clock.batch)


@dataclass(frozen=True)
class SiteCounts:
    """The number of +1 alleles at every site. Row j of `planes` has digit j of all the counts."""

    digits: int
    planes: Words


@dataclass(frozen=True)
class Correlation(Step):
    """Count the alleles at each site, and find q."""

    world: World
    counts: SiteCounts
    sheet: Sheet
    q: int

    def run(self) -> None:
        world = self.world
        count_sites(world, self.counts)
        _, correlation = site_sums(world, self.counts, world.sites, world.length)
        _write(self.sheet, world.clock, self.q, correlation / world.length)


@dataclass(frozen=True)
class Marked:
    """Sites that count +1, where the others count -1. With a `count` of -1, all count 0."""

    counts: SiteCounts
    count: int
    sites: Words


@kernel
def _signed_sums(world: World, marked: Marked) -> tuple[float, float, float, float]:
    """Return the sums of `site_sums` over all sites, then with signs."""
    alleles, correlation = site_sums(world, marked.counts, world.sites, world.length)
    if marked.count < 0:
        return alleles, correlation, 0.0, 0.0
    part = site_sums(world, marked.counts, marked.sites, marked.count)
    return alleles, correlation, 2 * part[0] - alleles, 2 * part[1] - correlation


@dataclass(frozen=True)
class Dominance(Step):
    """H and Q of (7.10) and (7.11), and the mean fitness of the diploids."""

    world: World
    dominant: Marked
    sheet: Sheet
    H: int
    Q: int
    mean_fitness: int

    def run(self) -> None:
        world, clock = self.world, self.world.clock
        _, _, alleles, correlation = _signed_sums(world, self.dominant)
        _write(self.sheet, clock, self.H, alleles)
        _write(self.sheet, clock, self.Q, correlation / world.length)
        mean = sum_of(world.population.fitness, world.individuals) / world.individuals
        _write(self.sheet, clock, self.mean_fitness, mean)


@dataclass(frozen=True)
class Switched(Step):
    """O and Q of (7.31)."""

    world: World
    flipped: Marked
    flip_at: int
    sheet: Sheet
    O: int  # noqa: E741
    Q: int

    def run(self) -> None:
        world, clock = self.world, self.world.clock
        alleles, correlation, _, signed = _signed_sums(world, self.flipped)
        weighted = -signed if clock.generation >= self.flip_at else correlation
        _write(self.sheet, clock, self.O, alleles)
        _write(self.sheet, clock, self.Q, weighted / world.length)


@dataclass(frozen=True)
class Keep(Step):
    """Copy out the populations of the generations that have a slot, and the run's weights."""

    world: World
    slots: NDArray[np.int64]  # by generation, or -1
    kept: int
    populations: Words
    phenotypes: Floats
    weighted_sites: int
    site_weights: Floats
    kept_weights: Floats

    def run(self) -> None:
        clock, population = self.world.clock, self.world.population
        if self.slots[clock.generation] < 0:
            return
        first = (clock.run * self.kept + self.slots[clock.generation]) * population.size
        for word in range(population.size * self.world.stride):
            self.populations[first * self.world.stride + word] = population.rows[word]
        for index in range(population.size):
            self.phenotypes[first + index] = population.phenotypes[index]
        for site in range(self.weighted_sites):
            self.kept_weights[clock.run * self.weighted_sites + site] = self.site_weights[site]


@kernel
def _powers(x: Any) -> Any:
    square = x * x
    return x, square, square * x, square * square


@kernel
def cumulants(values: Floats, count: int) -> tuple[float, float, float, float]:
    """Return the first four cumulants, dividing by P as in (2.3)."""
    # Measured from a member, the powers stay small and a converged population gives exact zeros.
    origin = values[0]
    end, last = split(values, count, origin)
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
def count_sites(world: World, counts: SiteCounts) -> None:
    """Count the +1 alleles at every site.

    Carry-save adders (Harley and Seal) do
    this in about two operations per vector of sites.
    """
    stride, population, digits, planes = (
        world.stride,
        world.population.rows,
        counts.digits,
        counts.planes,
    )
    for at in range(0, digits * stride, LANES):
        store(planes, at, repeat(np.uint64(0), LANES))
    for row in range(0, world.population.size * stride, ROW_GROUP * stride):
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


@kernel
def site_sums(world: World, counted: SiteCounts, chosen: Words, sites: int) -> tuple[float, float]:
    """Sum over the `sites` that are set in `chosen`: the mean allele, and the correlation.

    The correlation is over distinct pairs, (2.14). It needs the counts only through their
    squares, which are sums over pairs of digits, so no count is ever unpacked.
    """
    digits, planes = counted.digits, counted.planes
    counts = squares = repeat(np.uint64(0), LANES)
    for block in range(0, world.stride, LANES):
        for j in range(digits):
            plane = load(planes, j * world.stride + block, LANES) & load(chosen, block, LANES)
            ones = popcount(plane)
            products = ones << j
            for k in range(j):
                both = popcount(plane & load(planes, k * world.stride + block, LANES))
                products = products + (both << (k + 1))
            counts, squares = counts + (ones << j), squares + (products << j)
    size, plus = world.population.size, total(counts)
    differing_pairs = 2 * (size * plus - total(squares))
    return (2 * plus - sites * size) / size, sites - 2 * differing_pairs / (size * (size - 1))
