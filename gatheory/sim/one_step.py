"""The selection half of a generation, applied to phenotypes that the caller supplies."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gatheory.model import problems
from gatheory.model.curves import Floats
from gatheory.model.errors import GatheoryError
from gatheory.model.experiment import Experiment
from gatheory.sim.compiler import Program, Step, Steps, perform
from gatheory.sim.generations import new_world, stream_key
from gatheory.sim.layout import Parents, World
from gatheory.sim.stages import evaluate, record, score, select
from gatheory.sim.streams import seed_stream
from gatheory.sim.vector.arrays import (
    Indices,
    Words,
    sum_of,
    zeros,
)


class Selected(NamedTuple):
    """What selection made of each population. The first axis is the population."""

    cumulants: Floats  # k1 to k4 of the phenotypes
    best: Floats  # the highest noise-free fitness
    fitness: Floats  # as selection saw it, with any noise
    probabilities: Floats
    parents: Indices  # one draw per genome


def select_once(experiment: Experiment, phenotypes: Floats, beta: float, seed: int) -> Selected:
    """Measure, weigh and sample each row of `phenotypes`, with the steps of a whole run.

    Boltzmann selection uses this fixed `beta`, as the thesis's laws of one step do.
    """
    (runs, size), problem = phenotypes.shape, experiment.problem
    if size != experiment.genomes:
        raise GatheoryError(f"each row must hold {experiment.genomes} phenotypes; got {size}")
    if isinstance(problem, problems.Perceptron) and not np.all(
        np.abs(phenotypes) <= problem.length
    ):
        raise GatheoryError(f"a perceptron's phenotypes must lie within +-{problem.length}")
    world, picked = new_world(experiment), Parents(1, 1, zeros(size, np.uint32), with_weights=True)
    weighing, picking = select.plan(experiment, world, picked, beta)
    measured, parents = np.empty((runs, 5)), np.empty((runs, size), np.uint32)
    seen, weights = np.empty((runs, experiment.population)), np.empty((runs, size))
    steps = [
        *score.plan(experiment, world).fitness(world.population),
        record.Cumulants(world, 1, record.Sheet(measured, 5, 0), k1=0, best=4),
        *evaluate.plan(experiment, world, world.population),
        *weighing,
        *picking,
    ]
    given, key = np.ascontiguousarray(phenotypes, float), stream_key(experiment, seed)
    Program(_Repeat(world, key, runs, given, steps, picked, seen, weights, parents)).run()
    return Selected(measured[:, :4], measured[:, 4], seen, weights, parents)


@dataclass(frozen=True)
class _Repeat(Step):
    world: World
    key: Words
    runs: int
    phenotypes: Floats
    steps: Steps
    picked: Parents
    seen: Floats
    probabilities: Floats
    parents: Indices

    def run(self) -> None:
        world, population = self.world, self.world.population
        seed_stream(world.stream, self.key, 0)
        for run in range(self.runs):
            world.clock.run, first = run, run * population.size
            for index in range(population.size):
                population.phenotypes[index] = self.phenotypes[first + index]
            if not perform(self.steps):
                return
            scale = 1 / sum_of(world.weights, population.size)
            for index in range(population.size):
                self.probabilities[first + index] = world.weights[index] * scale
                self.parents[first + index] = self.picked.indices[index]
            for index in range(world.individuals):
                self.seen[run * world.individuals + index] = population.seen[index]
