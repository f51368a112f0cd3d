"""The generation loop, written once for every problem and operator."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gatheory.model.curves import Floats
from gatheory.sim import layout
from gatheory.sim.breeding import breed, mutate
from gatheory.sim.compiler import entry_point, kernel
from gatheory.sim.layout import Flag, Plan, Tables, Words, Workspace
from gatheory.sim.problems import (
    batch_size,
    draw_population,
    draw_problem,
    examine_perceptrons,
    find_fitness,
    find_phenotypes,
    selection_beta,
)
from gatheory.sim.selection import weigh
from gatheory.sim.statistics import count_sites, cumulants, site_sums, sum_of
from gatheory.sim.streams import seed_stream

FINISHED, STOPPED, NO_START = range(3)


class Output(NamedTuple):
    """Where a block of runs leaves its results. The first axis is the run."""

    rows: Floats  # by generation, in the order of `Experiment.statistics`
    kept_generations: NDArray[np.int64]  # ascending; these also keep what follows
    populations: Words
    phenotypes: Floats
    site_weights: Floats


@entry_point
def evolve(
    plan: Plan,
    tables: Tables,
    work: Workspace,
    population: Words,
    children: Words,
    key: Words,
    first_run: int,
    starts: Words,
    out: Output,
    stop: Flag,
) -> int:
    """Run the GA once per row of `out`. Row r of `starts`, if any, is run r's first population."""
    for run in range(len(out.rows)):
        seed_stream(work.stream, key, first_run + run, work.random)
        draw_problem(plan, tables, work)
        for site in range(out.site_weights.shape[1]):
            out.site_weights[run, site] = work.site_weights[site]
        if len(starts):
            for word in range(starts.shape[1]):
                population[word] = starts[run % len(starts), word]
        elif not draw_population(plan, tables, work, population, stop):
            return STOPPED if stop[0] else NO_START
        kept = 0
        for generation in range(plan.generations + 1):
            if stop[0]:
                return STOPPED
            row = out.rows[run, generation]
            batch = _record(plan, tables, work, population, generation, row)
            if kept < len(out.kept_generations) and generation == out.kept_generations[kept]:
                for word in range(out.populations.shape[2]):
                    out.populations[run, kept, word] = population[word]
                for index in range(plan.genomes):
                    out.phenotypes[run, kept, index] = work.phenotypes[index]
                kept += 1
            if generation == plan.generations:
                break
            if plan.problem == layout.PERCEPTRON:
                examine_perceptrons(plan, tables, work, batch)
            weigh(plan, tables, work, selection_beta(plan, row[0], row[1], batch), row[1])
            breed(plan, work, population, children)
            mutate(plan, tables, work, children)
            population, children = children, population
    return FINISHED


@kernel
def _record(
    plan: Plan, tables: Tables, work: Workspace, population: Words, generation: int, row: Floats
) -> int:
    """Evaluate the population, write its statistics to `row`, and return the batch size."""
    length, batch = plan.length, 0
    find_phenotypes(plan, tables, work, population, generation)
    digits = count_sites(plan, population, work.planes)
    k1, k2, k3, k4 = cumulants(work.phenotypes, plan.genomes)
    best = find_fitness(plan, tables, work, population)
    alleles, correlation = site_sums(plan, work.planes, digits, tables.sites, length)
    if plan.problem == layout.PERCEPTRON:
        unit = float(length)
        k1, best = k1 / unit, best / unit
        k2, k3, k4 = k2 / (unit * unit), k3 / (unit * unit * unit), k4 / (unit * unit * unit * unit)
        batch = batch_size(plan, k1, k2)
        if plan.population_ratio:
            row[6] = batch
    elif plan.problem == layout.DIPLOID or plan.problem == layout.SWITCHING:
        signed_alleles = signed_correlation = 0.0  # marked sites count +1, the others -1
        if plan.marked_sites >= 0:
            marked = site_sums(plan, work.planes, digits, tables.marked, plan.marked_sites)
            signed_alleles = 2 * marked[0] - alleles
            signed_correlation = 2 * marked[1] - correlation
        if plan.problem == layout.DIPLOID:
            row[6], row[7] = signed_alleles, signed_correlation / length
            row[8] = sum_of(work.fitness, plan.population) / plan.population
        else:
            flipped = generation >= plan.flip_at
            row[6], row[7] = alleles, (-signed_correlation if flipped else correlation) / length
    row[0], row[1], row[2], row[3], row[4], row[5] = k1, k2, k3, k4, correlation / length, best
    return batch
