"""Record: measure the population, and keep it if asked to."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gatheory.model import operators, problems, schedules, survival
from gatheory.model.curves import Floats
from gatheory.model.experiment import Experiment
from gatheory.sim.compiler import Step, Steps, kernel
from gatheory.sim.layout import Clock, World, pack
from gatheory.sim.sites import SiteCounts, count_sites, site_sums
from gatheory.sim.stages import evaluate
from gatheory.sim.vector.arrays import LANES, Words, highest, last_lanes, sum_of, zeros
from gatheory.sim.vector.primitives import load, total

kernel(schedules.optimal_batch)
kernel(schedules.scheduled_batch)


@dataclass(frozen=True)
class Sheet:
    """Where statistics go: a column for each, and these steps between runs and generations."""

    rows: Floats
    per_run: int
    per_generation: int


@kernel
def _write(sheet: Sheet, clock: Clock, column: int, value: float) -> None:
    if column >= 0:  # A population of one has no correlations.
        sheet.rows[clock.run * sheet.per_run + clock.generation * sheet.per_generation + column] = (
            value
        )


def plan(experiment: Experiment, world: World, rows: Floats) -> Steps:
    """Return the steps that fill `rows`, as runs by generations by `experiment.statistics`."""
    _, generations, width = rows.shape
    problem, sheet = experiment.problem, Sheet(rows, generations * width, width)
    column = {name: index for index, name in enumerate(experiment.statistics)}
    digits = max(4, experiment.genomes.bit_length())
    counts = SiteCounts(world.shape, digits, zeros(digits * world.stride, np.uint64))
    steps = _for_schedules(experiment, world, sheet)
    if "q" in column or "O" in column:
        steps.append(Correlation(world, counts, sheet, column.get("q", -1)))
    if isinstance(problem, problems.Diploid):
        sites = problem.dominant_sites
        marked = Marked(
            counts, -1 if sites is None else sites, pack(np.arange(problem.length) < (sites or 0))
        )
        steps.append(
            Dominance(world, marked, sheet, column["H"], column["Q"], column["mean_fitness"])
        )
    if isinstance(problem, problems.Switching):
        marked = Marked(
            counts, problem.flip_count, pack(np.arange(problem.length) < problem.flip_count)
        )
        steps.append(
            Switched(world, marked, problem.flip_at, sheet, column["O"], column.get("Q", -1))
        )
    return steps


def until(experiment: Experiment, world: World, target: float, hits: Floats) -> Steps:
    """Return steps that end each run at the `target`, and note its generation and evaluations."""
    scheduled = (
        isinstance(experiment.selection, operators.Boltzmann) or experiment.noise.relative_variance
    )
    unread = Sheet(zeros(len(experiment.statistics), float), 0, 0)
    brood_first = isinstance(experiment.survival, survival.Plus) and evaluate.is_steady(experiment)
    reached = Reached(world, target, unit_of(experiment), brood_first, hits)
    return [*_for_schedules(experiment, world, unread), reached] if scheduled else [reached]


def _for_schedules(experiment: Experiment, world: World, sheet: Sheet) -> Steps:
    """Return the steps whose results the GA itself may depend on."""
    column = experiment.statistics.index
    steps: Steps = [Cumulants(world, unit_of(experiment), sheet, column("k1"), column("best"))]
    if matched := experiment.match_population:
        assert isinstance(experiment.selection, operators.Boltzmann)
        strength, ratio = experiment.selection.strength, experiment.population / matched
        steps.append(Batch(world, strength, ratio, sheet, column("batch")))
    return steps


def unit_of(experiment: Experiment) -> int:
    """Return what phenotypes are divided by. A perceptron's is held as N times its overlap."""
    return experiment.problem.length if isinstance(experiment.problem, problems.Perceptron) else 1


@dataclass
class Reached(Step):
    """End the run if its best fitness has reached the target."""

    world: World
    target: float
    unit: float
    brood_first: bool  # Only a child can be a new best, and it is still in the brood.
    hits: Floats  # by run: the generation, and the evaluations so far
    evaluations: int = 0

    def run(self) -> None:
        world, clock, brood = self.world, self.world.clock, self.world.brood
        born = brood.size if world.population.size == world.individuals else world.individuals
        self.evaluations = self.evaluations + born if clock.generation else world.individuals
        if (
            self.brood_first
            and clock.generation
            and (not born or highest(brood.fitness, born) < self.target)
        ):
            return
        if highest(world.population.fitness, world.individuals) / self.unit >= self.target:
            self.hits[2 * clock.run] = clock.generation
            self.hits[2 * clock.run + 1] = self.evaluations
            clock.finished = True


@dataclass(frozen=True)
class Cumulants(Step):
    """k1 to k4 in adjacent columns, and the best fitness, all with phenotypes in some `unit`."""

    world: World
    unit: float
    sheet: Sheet
    k1: int
    best: int

    def run(self) -> None:
        population, clock, scale = self.world.population, self.world.clock, 1 / self.unit
        k1, k2, k3, k4 = cumulants(population.phenotypes, population.size)
        clock.k1, clock.k2 = k1 / self.unit, k2 * (scale * scale)
        _write(self.sheet, clock, self.k1, clock.k1)
        _write(self.sheet, clock, self.k1 + 1, clock.k2)
        _write(self.sheet, clock, self.k1 + 2, k3 * (scale * scale * scale))
        _write(self.sheet, clock, self.k1 + 3, k4 * (scale * scale * scale * scale))
        _write(
            self.sheet,
            clock,
            self.best,
            highest(population.fitness, self.world.individuals) / self.unit,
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
class Correlation(Step):
    """Count the alleles at each site, and find q."""

    world: World
    counts: SiteCounts
    sheet: Sheet
    q: int

    def run(self) -> None:
        world = self.world
        count_sites(world.population, self.counts)
        _, correlation = site_sums(world.population.size, self.counts, world.sites, world.length)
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
    alleles, correlation = site_sums(
        world.population.size, marked.counts, world.sites, world.length
    )
    if marked.count < 0:
        return alleles, correlation, 0.0, 0.0
    part = site_sums(world.population.size, marked.counts, marked.sites, marked.count)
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
    scores: Floats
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
            self.scores[2 * first + index] = population.phenotypes[index]
            self.scores[2 * first + population.size + index] = population.fitness[index]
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
    end, last = last_lanes(values, count, origin)
    s1, s2, s3, s4 = _powers(last - origin)
    for start in range(0, end, LANES):
        x1, x2, x3, x4 = _powers(load(values, start, LANES) - origin)
        s1, s2, s3, s4 = s1 + x1, s2 + x2, s3 + x3, s4 + x4
    share = 1 / count
    m1, m2, m3, m4 = total(s1) * share, total(s2) * share, total(s3) * share, total(s4) * share
    k2 = m2 - m1 * m1
    k3 = m3 - m1 * (3 * m2 - 2 * m1 * m1)
    k4 = m4 - m1 * (4 * m3 - m1 * (6 * m2 - 3 * m1 * m1)) - 3 * k2 * k2
    return origin + m1, k2, k3, k4
