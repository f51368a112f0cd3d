"""Select: evaluate the members, weigh them, and pick parents."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from gatheory.model import operators, problems, schedules
from gatheory.model.curves import Floats
from gatheory.model.errors import GatheoryError
from gatheory.model.experiment import Experiment, Noise
from gatheory.model.patterns import error_probabilities
from gatheory.sim.compiler import Step, Steps, kernel
from gatheory.sim.layout import TILE, Group, World
from gatheory.sim.streams import (
    add_normals,
    binomial,
    shuffle,
)
from gatheory.sim.vector.arrays import (
    LANES,
    Indices,
    Words,
    highest,
    zeros,
)
from gatheory.sim.vector.lanes import (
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
from gatheory.sim.wheel import Wheel

_TAYLOR = tuple(1 / math.factorial(power) for power in range(9, -1, -1))
_ROUNDER = 1.5 * 2.0**52  # Adding this leaves the nearest integer in the lowest bits.
_U = np.uint64


kernel(schedules.directional_beta)
kernel(schedules.stabilizing_beta)
kernel(schedules.perceptron_beta)
_FIXED, _DIRECTIONAL, _STABILIZING, _PERCEPTRON = range(4)


def evaluate(experiment: Experiment, world: World, group: Group) -> Steps:
    """Return the steps that fill `group.seen`."""
    steps: Steps = []
    if isinstance(problem := experiment.problem, problems.Perceptron):
        finite = problem.batch or problem.match_population
        overlaps = np.linspace(1, -1, problem.length + 1)
        errors = error_probabilities(problem.length) if finite else np.arccos(overlaps) / np.pi
        steps.append(Examine(world, group, errors, zeros(64, float), zeros(TILE, np.uint64)))
    if (noise := experiment.noise) != Noise():
        steps.append(AddNoise(world, group, not steps, noise.variance, noise.relative_variance))
    return steps


def weigh(experiment: Experiment, world: World, beta: float | None = None) -> Steps:
    """Return the steps that fill `world.weights`. A `beta` replaces Boltzmann's schedule."""
    size = experiment.population
    match selection := experiment.selection:
        case operators.Boltzmann() | operators.NoSelection() if beta is not None:
            step: Step = Boltzmann(world, beta, _FIXED)
        case operators.Boltzmann(strength=strength):
            special = {problems.SubsetSum: _STABILIZING, problems.Perceptron: _PERCEPTRON}
            step = Boltzmann(world, strength, special.get(type(experiment.problem), _DIRECTIONAL))
        case operators.NoSelection():
            step = Boltzmann(world, 0, _FIXED)
        case operators.Tournament() | operators.Ranking() | operators.Truncation() if (
            selection.sampling != "dealt"
        ):
            # Every tournament breaks a tie afresh.
            share_ties = isinstance(selection, operators.Tournament)
            scratch = zeros(2 * size, float), zeros(2 * size, np.uint32)
            step = ByRank(world, selection.rank_probabilities(size), share_ties, *scratch)
        case _:
            raise GatheoryError(f"the simulator has no kernel for {selection!r}")
    return [step, BothGametes(world)] if experiment.genomes > size else [step]


def pick(experiment: Experiment, world: World, count: int) -> Steps:
    """Return the steps that fill `world.parents`."""
    size, universal = experiment.genomes, experiment.selection.sampling == "universal"
    scratch = zeros(count, np.uint32), zeros(size, np.uint64), zeros(8 * size, np.uint32)
    return [Wheel(world, count, universal, *scratch)] if count else []


@dataclass(frozen=True)
class Examine(Step):
    """Evaluate perceptrons as minus their errors on a fresh batch, or minus their error rate."""

    world: World
    group: Group
    error_probabilities: Floats  # by number of wrong weights
    chances: Floats
    coins: Words

    def run(self) -> None:
        world, batch = self.world, self.world.clock.batch
        for index in range(world.individuals):
            wrong_weights = (world.length - int(self.group.phenotypes[index])) >> 1
            error = self.error_probabilities[wrong_weights]
            if batch:
                error = binomial(world.stream, batch, error, self.chances, self.coins)
            self.group.seen[index] = -error


@dataclass(frozen=True)
class AddNoise(Step):
    """Add Gaussian noise to an evaluation, which starts as the fitness if it is `fresh`."""

    world: World
    group: Group
    fresh: bool
    variance: float
    relative_variance: float

    def run(self) -> None:
        world, seen = self.world, self.group.seen
        for index in range(world.individuals if self.fresh else 0):
            seen[index] = self.group.fitness[index]
        noise = self.variance + self.relative_variance * world.clock.k2
        if noise > 0:
            add_normals(world.stream, seen, world.individuals, math.sqrt(noise))


@dataclass(frozen=True)
class Boltzmann(Step):
    """Weigh by exp(beta * evaluation), with beta from the problem's schedule."""

    world: World
    strength: float
    schedule: int

    def run(self) -> None:
        world, clock, beta = self.world, self.world.clock, self.strength
        if self.schedule == _DIRECTIONAL:
            beta = schedules.directional_beta(self.strength, clock.k2)
        elif self.schedule == _STABILIZING:
            beta = schedules.stabilizing_beta(self.strength, clock.k2, world.length)
        elif self.schedule == _PERCEPTRON:
            beta = schedules.perceptron_beta(self.strength, clock.k1, clock.k2, max(clock.batch, 1))
        seen = world.population.seen
        top = highest(seen, world.individuals)
        for start in range(0, world.individuals, LANES):
            store(world.weights, start, _exp((load(seen, start, LANES) - top) * beta))


@dataclass(frozen=True)
class BothGametes(Step):
    """Give each diploid's weight to its second gamete too."""

    world: World

    def run(self) -> None:
        weights, size = self.world.weights, self.world.individuals
        for index in range(size):
            weights[size + index] = weights[index]


@dataclass(frozen=True)
class ByRank(Step):
    """Give out the weights `by_rank`. Tied members share theirs, or take them in random order."""

    world: World
    by_rank: Floats
    share_ties: bool
    keys: Floats
    order: Indices

    def run(self) -> None:
        stream, fitness, weights = self.world.stream, self.world.population.seen, self.world.weights
        by_rank, share_ties, keys, order = self.by_rank, self.share_ties, self.keys, self.order
        size = self.world.individuals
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
