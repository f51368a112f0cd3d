"""Each problem's part of a run: its random start, its phenotypes, and its fitness."""

from typing import Any

import numpy as np

from gatheory.model import schedules
from gatheory.sim import layout
from gatheory.sim.compiler import kernel
from gatheory.sim.lanes import (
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
from gatheory.sim.layout import LANES, TILE, Flag, Plan, Tables, Words, Workspace
from gatheory.sim.statistics import highest, sum_of
from gatheory.sim.streams import binomial, fill_words, next_word

# A random start gives up after this many rejections in a row.
MOST_REJECTIONS = 1_000_000

for _schedule in (
    schedules.directional_beta,
    schedules.stabilizing_beta,
    schedules.perceptron_beta,
    schedules.optimal_batch,
    schedules.scheduled_batch,
):
    kernel(_schedule)


@kernel
def draw_problem(plan: Plan, tables: Tables, work: Workspace) -> None:
    """Draw what is random about the problem itself: its weights or its patterns."""
    for site in range(len(tables.site_weights)):
        # With 32 bits a weight, sums are exact, whatever their order.
        weight = tables.site_weights[site]
        if plan.random_weights:
            weight = (np.int64(next_word(work.stream) >> np.uint64(32)) + 0.5) * 2.0**-32
        work.site_weights[site] = weight
    width = len(work.patterns) // plan.words
    for word in range(plan.words):
        for pattern in range(plan.patterns):
            work.patterns[word * width + pattern] = next_word(work.stream) & tables.sites[word]


@kernel
def draw_population(
    plan: Plan, tables: Tables, work: Workspace, population: Words, stop: Flag
) -> bool:
    """Fill the population with random genomes; return False on giving up, or if told to stop."""
    used = TILE
    for row in range(0, plan.genomes * plan.stride, plan.stride):
        for attempt in range(MOST_REJECTIONS + 1):
            if attempt == MOST_REJECTIONS or stop[0]:
                return False
            for block in range(0, plan.words, LANES):
                if used + LANES > TILE:
                    fill_words(work.stream, work.random, TILE)
                    used = 0
                bits = load(work.random, used, LANES) & load(tables.sites, block, LANES)
                store(population, row + block, bits)
                used += min(LANES, plan.words - block)
            if plan.start_below == np.inf:
                break
            if _storage_error(plan, work.patterns, population, row) < plan.start_below:
                break
    return True


@kernel
def _storage_error(plan: Plan, patterns: Words, population: Words, row: int) -> float:
    """Return (6.6) at threshold zero. Patterns are stored word by word, across the lanes."""
    width = len(patterns) // plan.words
    errors = repeat(0.0, LANES)
    for first in range(0, plan.patterns, LANES):
        differing = repeat(np.uint64(0), LANES)
        for word in range(plan.words):
            bits = load(patterns, word * width + first, LANES) ^ population[np.uint64(row + word)]
            differing = differing + popcount(bits)
        shortfall = maximum(convert(differing, np.float64) * 2.0 - plan.length, 0.0)
        cost = shortfall * shortfall if plan.square_error else minimum(shortfall, 1.0)
        errors = errors + where((1 << min(LANES, plan.patterns - first)) - 1, cost, 0.0)
    return total(errors) / (plan.length if plan.square_error else 1)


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


@kernel
def _signed_count(plan: Plan, marked: Words, population: Words, row: int, other: int) -> int:
    """Count the bits of a row, xor another if `other` is one: +1 where marked, else -1."""
    count = repeat(np.uint64(0), LANES)
    for block in range(0, plan.stride, LANES):
        bits = load(population, row + block, LANES)
        if other >= 0:
            bits = bits ^ load(population, other + block, LANES)
        count = count + (popcount(bits & load(marked, block, LANES)) << 1) - popcount(bits)
    return total(count)


@kernel
def find_phenotypes(
    plan: Plan, tables: Tables, work: Workspace, population: Words, generation: int
) -> None:
    """Fill `work.phenotypes`. A perceptron's is still the sum of its alleles."""
    out, stride = work.phenotypes, plan.stride
    if plan.problem == layout.PARAMAGNET or plan.problem == layout.SUBSET_SUM:
        all_minus = -sum_of(work.site_weights, plan.length)
        for index in range(plan.genomes):
            plus = repeat(0.0, 64)
            for word in range(plan.words):
                bits = population[np.uint64(index * stride + word)]
                plus = plus + where(bits, load(work.site_weights, 64 * word, 64), 0.0)
            out[index] = all_minus + 2 * total(plus)
    elif plan.problem == layout.STORAGE:
        for index in range(plan.genomes):
            out[index] = _storage_error(plan, work.patterns, population, index * stride)
    elif plan.problem == layout.SWITCHING and generation >= plan.flip_at:
        all_minus = 2 * plan.marked_sites - plan.length
        for index in range(plan.genomes):
            out[index] = all_minus - 2 * _signed_count(
                plan, tables.marked, population, index * stride, -1
            )
    else:
        for first in range(0, plan.genomes, LANES):
            ones = repeat(np.uint64(0), LANES)
            for at in range(first * stride, (first + 1) * stride, LANES):
                later = _count_four_rows(population, at + 4 * stride, stride)
                ones = ones + _add_neighbours(_count_four_rows(population, at, stride), later)
            store(out, first, convert(ones, np.float64) * 2.0 - plan.length)


@kernel
def find_fitness(plan: Plan, tables: Tables, work: Workspace, population: Words) -> float:
    """Fill `work.fitness` with noise-free values, and return the highest."""
    phenotypes, fitness, size = work.phenotypes, work.fitness, plan.population
    for start in range(0, size, LANES):
        value = load(phenotypes, start, LANES)
        if plan.problem == layout.SUBSET_SUM:
            value = (value - plan.target) * (value - plan.target) / -plan.length
        elif plan.problem == layout.STORAGE:
            value = value * -1.0
        elif plan.problem == layout.DIPLOID:  # Diploid j has gametes j and j + P.
            value = (value + load(phenotypes, start + size, LANES)) * 0.5
        store(fitness, start, value)
    if plan.problem == layout.DIPLOID and plan.marked_sites >= 0:
        for index in range(size):
            rows = index * plan.stride, (index + size) * plan.stride
            fitness[index] += _signed_count(plan, tables.marked, population, rows[0], rows[1])
    return highest(fitness, size)


@kernel
def batch_size(plan: Plan, k1: float, k2: float) -> int:
    """Return the number of patterns per evaluation, or 0 for an infinite batch."""
    if plan.population_ratio:
        return schedules.scheduled_batch(plan.strength, k1, k2, plan.population_ratio)
    return plan.batch


@kernel
def selection_beta(plan: Plan, k1: float, k2: float, batch: int) -> float:
    """Return Boltzmann's beta for this generation."""
    if plan.problem == layout.SUBSET_SUM:
        return schedules.stabilizing_beta(plan.strength, k2, plan.length)
    if plan.problem == layout.PERCEPTRON:
        return schedules.perceptron_beta(plan.strength, k1, k2, max(batch, 1))
    return schedules.directional_beta(plan.strength, k2)


@kernel
def examine_perceptrons(plan: Plan, tables: Tables, work: Workspace, batch: int) -> None:
    """Set each fitness to minus the errors on a fresh batch, or to minus the error rate."""
    for index in range(plan.population):
        wrong_weights = (plan.length - int(work.phenotypes[index])) >> 1
        error = tables.error_probabilities[wrong_weights]
        if batch:
            error = binomial(work.stream, batch, error, work.chances, work.random)
        work.fitness[index] = -error
