"""Operators written for PyGAD, each given as it would be to `pygad.GA`: by name or as a function.

Further options go to `pygad.GA`, as in `selection("tournament", K_tournament=3)`.
"""

import random
from functools import cache
from typing import Any

import numpy as np

from gatheory import audit
from gatheory.audit.adapters.wrapping import check_rows, load, named
from gatheory.audit.checks import Check
from gatheory.audit.probe import Operator, Results, preserved_globals
from gatheory.model.operators import (
    NoSelection,
    OnePoint,
    Proportional,
    Ranking,
    Tournament,
    TwoPoint,
    Uniform,
)


def _algorithm(population: Results, **options: Any) -> Any:
    defaults = {"num_parents_mating": 2, "keep_elitism": 0, "keep_parents": 0, "gene_type": int}
    # Built during an operator's first call, it must not use up that call's random numbers.
    with preserved_globals():
        ga = load("pygad").GA(
            num_generations=1,
            fitness_func=lambda ga, solution, index: 0,
            initial_population=population,
            suppress_warnings=True,
            **defaults | options,
        )
    # Releases from 3.8 have generators of their own. The audits seed the global ones.
    ga.numpy_random_generator, ga.python_random_generator = np.random, random
    return ga


def _call(method: Operator, operator: str | Operator, ga: Any, *arguments: Any) -> Any:
    """PyGAD passes the algorithm to a user's function, but not to its own methods."""
    return method(*arguments, ga) if callable(operator) else method(*arguments)


def selection(operator: str | Operator, **options: Any) -> Operator:
    """Wrap a `parent_selection_type`, and check that its indices match its parents."""

    @cache
    def algorithm(size: int, count: int) -> Any:
        rows = np.arange(size).repeat(2).reshape(size, 2)
        return _algorithm(rows, parent_selection_type=operator, num_parents_mating=count, **options)

    @named(operator, options)
    def select(fitness: Results, count: int, rng: np.random.Generator) -> Any:
        ga = algorithm(len(fitness), count)
        ga.last_generation_fitness = fitness
        parents, indices = _call(ga.select_parents, operator, ga, fitness, count)
        check_rows(indices, parents[:, 0])
        return indices

    return select


def crossover(operator: str | Operator, **options: Any) -> Operator:
    """Wrap a `crossover_type`, which makes one child."""

    @cache
    def algorithm(length: int) -> Any:
        return _algorithm(np.zeros((2, length), int), crossover_type=operator, **options)

    @named(operator, options)
    def cross(a: Results, b: Results, rng: np.random.Generator) -> Any:
        ga = algorithm(len(a))
        return _call(ga.crossover, operator, ga, np.array([a, b], int), (1, len(a)))

    return cross


def mutation(operator: str | Operator, **options: Any) -> Operator:
    """Wrap a `mutation_type`. The gene space is [0, 1] unless the options say otherwise."""
    settings = {"mutation_type": operator, "gene_space": [0, 1]} | options

    @cache
    def algorithm(length: int) -> Any:
        return _algorithm(np.zeros((2, length), int), **settings)

    @named(operator, options)
    def mutate(genome: Results, rng: np.random.Generator) -> Any:
        ga = algorithm(len(genome))
        return _call(ga.mutation, operator, ga, np.array([genome], int))

    return mutate


def checks() -> list[Check]:
    """Return PyGAD's own operators with their laws."""
    selections = [
        *((selection("tournament", K_tournament=k), Tournament(k)) for k in (2, 3)),
        (selection("rank"), Ranking()),
        (selection("rws"), Proportional()),
        (selection("sus"), Proportional(sampling="universal")),
        (selection("random"), NoSelection(sampling="roulette")),
    ]
    crossovers = [
        (crossover("single_point"), OnePoint("with-start")),
        (crossover("two_points"), TwoPoint("with-both", replace=False)),
        (crossover("uniform"), Uniform()),
        (crossover("scattered"), Uniform()),
    ]
    return [
        *(Check(audit.selection, select, law=law) for select, law in selections),
        *(Check(audit.crossover, cross, law=law) for cross, law in crossovers),
        # Each parent is admitted with this probability, and it takes two to cross.
        Check(
            audit.crossover,
            crossover("uniform", crossover_probability=0.8),
            law=Uniform(),
            probability=0.8**2,
        ),
        *(
            Check(audit.mutation, mutation("random", mutation_probability=p), rate=p)
            for p in (0.05, 0.1)
        ),
    ]
