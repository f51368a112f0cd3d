"""Evaluate: what selection and survival see of a fitness, which may be noisy."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from gatheory.model import problems
from gatheory.model.curves import Floats
from gatheory.model.experiment import Experiment, Noise
from gatheory.model.patterns import error_probabilities
from gatheory.sim.compiler import Step, Steps, kernel
from gatheory.sim.layout import Group, World
from gatheory.sim.tables import Tables, look_up
from gatheory.sim.variates import SCRATCH_WORDS, add_normals, binomials
from gatheory.sim.vector.arrays import LANES, zeros
from gatheory.sim.vector.primitives import load, store

# Up to here, a table of error counts takes a few megabytes, and its weights fit in a float.
_LARGEST_BATCH, _MOST_CHANCES = 1000, 2**18


def is_exact(experiment: Experiment) -> bool:
    """Whether an evaluation is simply the fitness."""
    return experiment.noise == Noise() and not isinstance(experiment.problem, problems.Perceptron)


def is_steady(experiment: Experiment) -> bool:
    """Whether a genome has the same evaluation in every generation."""
    return is_exact(experiment) and not isinstance(experiment.problem, problems.Switching)


def plan(experiment: Experiment, world: World, group: Group) -> Steps:
    """Return the steps that fill `group.seen` afresh."""
    steps: Steps = []
    if isinstance(problem := experiment.problem, problems.Perceptron):
        world.clock.batch = problem.batch or 0
        steps.append(_examine(problem, world, group))
    if (noise := experiment.noise) != Noise():
        steps.append(AddNoise(world, group, bool(steps), noise.variance, noise.relative_variance))
    return steps


def _examine(problem: problems.Perceptron, world: World, group: Group) -> Step:
    largest = min(_LARGEST_BATCH, _MOST_CHANCES // problem.length - 2 * LANES)
    if problem.batch and problem.batch <= largest:
        return LookUpErrors(world, group, _error_counts(problem.length, problem.batch))
    errors = _error_table(problem.length, bool(problem.batch or problem.match_population))
    return Examine(world, group, errors, zeros(SCRATCH_WORDS, np.int64))


@lru_cache(maxsize=2)
def _error_counts(length: int, batch: int) -> Tables:
    """Return the binomial law of the errors on a batch, for each number of wrong weights."""
    chances, counts = error_probabilities(length)[:, None], np.arange(batch)
    rarer = np.minimum(chances, 1 - chances)  # Counting the rarer result avoids an overflow.
    ratios = rarer / (1 - rarer) * ((batch - counts) / (counts + 1))
    weights = np.insert(ratios.cumprod(1), 0, 1, axis=1)
    return Tables.of(np.where(chances > 0.5, weights[:, ::-1], weights))


@lru_cache(maxsize=2)
def _error_table(length: int, finite: bool) -> Floats:
    if finite:
        return error_probabilities(length)
    # NumPy's arccos would differ between processors in its last digit.
    return np.array([math.acos(1 - 2 * wrong / length) / math.pi for wrong in range(length + 1)])


@kernel
def _wrong_weights(world: World, group: Group, index: int) -> int:
    return (world.length - int(group.phenotypes[index])) >> 1


@dataclass(frozen=True)
class LookUpErrors(Step):
    """Evaluate perceptrons as minus their errors on a fresh batch of a fixed, small size."""

    world: World
    group: Group
    errors: Tables

    def run(self) -> None:
        for index in range(self.group.size):
            law = _wrong_weights(self.world, self.group, index)
            self.group.seen[index] = -look_up(self.world.stream, self.errors, law)


@dataclass(frozen=True)
class Examine(Step):
    """Evaluate perceptrons as minus their errors on any fresh batch, or minus their error rate."""

    world: World
    group: Group
    error_probabilities: Floats  # by number of wrong weights
    scratch: NDArray[np.int64]

    def run(self) -> None:
        world, seen, size = self.world, self.group.seen, self.group.size
        for index in range(size):
            seen[index] = self.error_probabilities[_wrong_weights(world, self.group, index)]
        if world.clock.batch:
            binomials(world.stream, world.clock.batch, seen, size, self.scratch)
        for start in range(0, size, LANES):
            store(seen, start, load(seen, start, LANES) * -1.0)


@dataclass(frozen=True)
class AddNoise(Step):
    """Add Gaussian noise to the fitness or, if the group has been `examined`, to that result."""

    world: World
    group: Group
    examined: bool
    variance: float
    relative_variance: float

    def run(self) -> None:
        group = self.group
        noise = self.variance + self.relative_variance * self.world.clock.k2
        values = group.seen if self.examined else group.fitness
        add_normals(self.world.stream, values, group.seen, group.size, math.sqrt(max(noise, 0.0)))
