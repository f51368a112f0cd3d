"""The selection half of a generation, applied to phenotypes that the caller supplies."""

from typing import NamedTuple

import numpy as np

from gatheory.model.curves import Floats
from gatheory.model.errors import GatheoryError
from gatheory.model.experiment import Experiment
from gatheory.sim import layout, planning
from gatheory.sim.compiler import entry_point
from gatheory.sim.layout import Indices, Plan, Tables, Words, Workspace
from gatheory.sim.problems import examine_perceptrons, find_fitness
from gatheory.sim.selection import weigh
from gatheory.sim.statistics import cumulants, sum_of
from gatheory.sim.streams import seed_stream
from gatheory.sim.wheel import draw_parents


class Step(NamedTuple):
    """What selection made of each population. The first axis is the population."""

    cumulants: Floats  # k1 to k4 of the phenotypes
    best: Floats  # the highest noise-free fitness
    fitness: Floats  # as selection saw it, with any noise
    probabilities: Floats
    parents: Indices  # one draw per genome


def select_once(experiment: Experiment, phenotypes: Floats, beta: float, seed: int) -> Step:
    """Measure, weigh and sample each row of `phenotypes`, with the kernels of a whole run.

    Boltzmann selection uses this fixed `beta`, as the thesis's laws of one step do.
    """
    plan, tables = planning.make_plan(experiment), planning.make_tables(experiment)
    runs, size = phenotypes.shape
    if size != plan.genomes:
        raise GatheoryError(f"each row must hold {plan.genomes} phenotypes; got {size}")
    if plan.problem == layout.PERCEPTRON and not np.all(np.abs(phenotypes) <= plan.length):
        raise GatheoryError(f"a perceptron's phenotypes must lie within +-{plan.length}")
    out = Step(
        cumulants=np.empty((runs, 4)),
        best=np.empty(runs),
        fitness=np.empty((runs, plan.population)),
        probabilities=np.empty((runs, size)),
        parents=np.empty((runs, size), np.uint32),
    )
    work, genomes = planning.make_workspace(plan, tables), planning.make_population(plan)
    values, key = np.ascontiguousarray(phenotypes, float), planning.stream_key(experiment, seed)
    _select(plan, tables, work, genomes, key, values, float(beta), out)
    return out


@entry_point
def _select(
    plan: Plan,
    tables: Tables,
    work: Workspace,
    genomes: Words,
    key: Words,
    phenotypes: Floats,
    beta: float,
    out: Step,
) -> None:
    seed_stream(work.stream, key, 0, work.random)
    for run in range(len(phenotypes)):
        for index in range(plan.genomes):
            work.phenotypes[index] = phenotypes[run, index]
        measured = cumulants(work.phenotypes, plan.genomes)
        for order in range(4):
            out.cumulants[run, order] = measured[order]
        out.best[run] = find_fitness(plan, tables, work, genomes)
        if plan.problem == layout.PERCEPTRON:
            examine_perceptrons(plan, tables, work, plan.batch)
        weigh(plan, tables, work, beta, measured[1])
        draw_parents(plan, work, plan.genomes)
        scale = 1 / sum_of(work.weights, plan.genomes)
        for index in range(plan.genomes):
            out.probabilities[run, index] = work.weights[index] * scale
            out.parents[run, index] = work.parents[index]
        for index in range(plan.population):
            out.fitness[run, index] = work.fitness[index]
