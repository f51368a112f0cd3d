"""Operators written for DEAP. They work on lists and draw from the global generators."""

from functools import cache
from typing import Any

import numpy as np

from gatheory import audit
from gatheory.audit.adapters.wrapping import load, named
from gatheory.audit.checks import Check
from gatheory.audit.probe import Operator, Results
from gatheory.model.operators import (
    NoSelection,
    OnePoint,
    Proportional,
    Tournament,
    TwoPoint,
    Uniform,
)


class _Individual(list[int]):
    """What `creator.create` would make, without adding a class to DEAP's global registry."""

    fitness: Any


@cache
def _maximised() -> Any:
    return type("FitnessMax", (load("deap.base").Fitness,), {"weights": (1.0,)})


def _individual(genome: object, *fitness: float) -> _Individual:
    individual = _Individual(np.asarray(genome).tolist())
    individual.fitness = _maximised()(fitness)
    return individual


def selection(operator: Operator, **options: Any) -> Operator:
    """Wrap `operator(individuals, k, **options)`, such as `tools.selTournament`."""

    @named(operator, options)
    def select(fitness: Results, count: int, rng: np.random.Generator) -> list[int]:
        # Each genome is its own index, which survives a selection that clones.
        individuals = [_individual([index], value) for index, value in enumerate(fitness.tolist())]
        return [chosen[0] for chosen in operator(individuals, count, **options)]

    return select


def crossover(operator: Operator, **options: Any) -> Operator:
    """Wrap `operator(a, b, **options)`, such as `tools.cxUniform`."""

    @named(operator, options)
    def cross(a: Results, b: Results, rng: np.random.Generator) -> Any:
        return operator(_individual(a), _individual(b), **options)

    return cross


def mutation(operator: Operator, **options: Any) -> Operator:
    """Wrap `operator(individual, **options)`, such as `tools.mutFlipBit`."""

    @named(operator, options)
    def mutate(genome: Results, rng: np.random.Generator) -> Any:
        return operator(_individual(genome), **options)

    return mutate


def checks() -> list[Check]:
    """Return DEAP's own operators with their laws."""
    tools = load("deap.tools")
    selections = [
        *((selection(tools.selTournament, tournsize=k), Tournament(k)) for k in (2, 3)),
        (selection(tools.selRoulette), Proportional()),
        (selection(tools.selStochasticUniversalSampling), Proportional(sampling="universal")),
        (selection(tools.selRandom), NoSelection(sampling="roulette")),
    ]
    crossovers = [
        (crossover(tools.cxOnePoint), OnePoint("interior")),
        (crossover(tools.cxTwoPoint), TwoPoint("with-end", replace=False)),
        *((crossover(tools.cxUniform, indpb=p), Uniform(1 - p)) for p in (0.5, 0.25)),
    ]
    return [
        *(Check(audit.selection, select, law=law) for select, law in selections),
        *(Check(audit.crossover, cross, law=law) for cross, law in crossovers),
        *(Check(audit.mutation, mutation(tools.mutFlipBit, indpb=p), rate=p) for p in (0.05, 0.1)),
    ]
