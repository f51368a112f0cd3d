"""Operators written for DEAP, called as `eaSimple` calls them. They use the global generators.

Individuals are lists, or NumPy arrays if `genomes` names a form of array.
"""

import random
from functools import cache
from typing import Any

import numpy as np

from gatheory import audit
from gatheory.audit.adapted import AdaptedSelection, AdaptedVariation
from gatheory.audit.adapters.loops import whole_loop
from gatheory.audit.adapters.wrapping import REALS, SHORT_LENGTHS, load, title
from gatheory.audit.checks import Check
from gatheory.audit.genomes import Genomes
from gatheory.audit.permutation_laws import PMX, Inversion, Order, Swap
from gatheory.audit.permutations import Permutations
from gatheory.audit.probe import Fault, Operator, Results
from gatheory.audit.real_laws import SBX, Blend, Gaussian, Polynomial
from gatheory.audit.selection_laws import Best
from gatheory.model.experiment import Experiment
from gatheory.model.operators import (
    BitFlip,
    NoSelection,
    OnePoint,
    Proportional,
    Tournament,
    TwoPoint,
    Uniform,
)
from gatheory.model.problems import OneMax


@cache
def _individuals(array: bool, minimise: bool = False) -> type:
    """Return what `creator.create` would, without adding a class to DEAP's global registry."""
    weights = {"weights": (-1.0 if minimise else 1.0,)}
    fitness = type("Fitness", (load("deap.base").Fitness,), weights)

    def start(self: Any, genes: Any = (), *values: float) -> None:
        if not array:
            self.extend(genes)
        self.fitness = fitness(values)

    def new(cls: Any, genes: Any, *_: float) -> Any:
        return np.array(genes).view(cls)

    if array:
        base = load("deap.creator").class_replacers[np.ndarray]
        return type("Individual", (base,), {"__new__": new, "__init__": start})
    return type("Individual", (list,), {"__init__": start})


def selection(operator: Operator, **options: Any) -> AdaptedSelection:
    """Wrap `operator(individuals, k, **options)`, such as `tools.selTournament`."""

    def pick(fitness: Results, count: int, minimise: bool, rng: np.random.Generator) -> list[int]:
        # Each genome is its own index, which survives a selection that clones.
        individual = _individuals(False, minimise)
        population = [individual([index], value) for index, value in enumerate(fitness.tolist())]
        return [chosen[0] for chosen in operator(population, count, **options)]

    return AdaptedSelection(title(operator, options), pick)


def crossover(operator: Operator, **options: Any) -> AdaptedVariation:
    """Wrap `operator(a, b, **options)`, such as `tools.cxUniform`."""
    return _variation(operator, options)


def mutation(operator: Operator, **options: Any) -> AdaptedVariation:
    """Wrap `operator(individual, **options)`, such as `tools.mutFlipBit`."""
    return _variation(operator, options)


def _variation(operator: Operator, options: dict[str, Any]) -> AdaptedVariation:
    def breed(matings: Results, genomes: Genomes, rng: np.random.Generator) -> list[Any]:
        array = genomes.form not in (None, "list")
        genes = map(genomes.copy, matings[0]) if array else matings[0].tolist()
        parents = [_individuals(array)(each, 1.0) for each in genes]
        young = tuple(operator(*parents, **options))
        if len(young) != len(parents) or not all(hasattr(each, "fitness") for each in young):
            due = "two individuals" if len(parents) == 2 else "one individual"
            raise Fault("output type", f"DEAP's loop needs a tuple of {due}, with their fitness")
        return [young]

    untried = ("individuals that are NumPy arrays",)
    return AdaptedVariation(title(operator, options), breed, rows=1, untried=untried)


def checks() -> list[Check]:
    """Return DEAP's own operators with their laws."""
    tools = load("deap.tools")
    selections = [
        *((selection(tools.selTournament, tournsize=k), Tournament(k)) for k in (2, 3)),
        (selection(tools.selRoulette), Proportional()),
        (selection(tools.selStochasticUniversalSampling), Proportional(sampling="universal")),
        (selection(tools.selRandom), NoSelection(sampling="roulette")),
        (selection(tools.selBest), Best()),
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
        *(check.with_defaults(lengths=SHORT_LENGTHS) for check in _other_genomes(tools)),
        Check(whole_loop, eaSimple, experiment=SIMPLE),
    ]


def _other_genomes(tools: Any) -> list[Check]:
    bounds, orders = {"low": REALS.low, "up": REALS.high}, Permutations()
    crossovers = [
        (crossover(tools.cxSimulatedBinary, eta=10), SBX(10, 1, False, "ignore"), REALS),
        (
            crossover(tools.cxSimulatedBinaryBounded, eta=10, **bounds),
            SBX(10, 0.5, True, "truncate"),
            REALS,
        ),
        (crossover(tools.cxBlend, alpha=0.3), Blend(0.3, False, "ignore"), REALS),
        (crossover(tools.cxPartialyMatched), PMX("with-both", False, False, running=True), orders),
        (crossover(tools.cxOrdered), Order("sites", False, False, "from-cut"), orders),
    ]
    polynomial = mutation(tools.mutPolynomialBounded, eta=10, indpb=0.3, **bounds)
    gaussian = mutation(tools.mutGaussian, mu=0, sigma=0.5, indpb=0.3)
    mutations = [
        (polynomial, Polynomial(10, 0.3, "truncate"), REALS),
        (gaussian, Gaussian(0.5, 0.3, bounds="ignore"), REALS),
        (mutation(tools.mutShuffleIndexes, indpb=0.1), Swap(0.1, replace=False), orders),
        (mutation(tools.mutInversion), Inversion(replace=True), orders),
    ]
    return [
        *(Check(audit.crossover, cross, law=law, genomes=on) for cross, law, on in crossovers),
        *(Check(audit.mutation, mutate, law=law, genomes=on) for mutate, law, on in mutations),
    ]


SIMPLE = Experiment(
    problem=OneMax(24, "ones"),
    population=30,
    generations=8,
    selection=Tournament(3),
    crossover=TwoPoint("with-end", paired=True, probability=0.6),
    mutation=BitFlip(0.05, probability=0.3),
)


def eaSimple(experiment: Any, seed: int) -> list[Any]:
    """Run DEAP's loop of this name, with the operators of `SIMPLE` at an experiment's settings."""
    tools, toolbox = load("deap.tools"), load("deap.base").Toolbox()
    mutation = experiment.mutation_operator
    toolbox.register("evaluate", lambda genome: (sum(genome),))
    toolbox.register("select", tools.selTournament, tournsize=experiment.selection.size)
    toolbox.register("mate", tools.cxTwoPoint)
    toolbox.register("mutate", tools.mutFlipBit, indpb=mutation.rate)
    recorder = tools.Statistics()
    recorder.register("genomes", np.array)
    random.seed(seed)
    start = [
        _individuals(False)(random.choices((0, 1), k=experiment.problem.length))
        for _ in range(experiment.population)
    ]
    settings = experiment.crossover.probability, mutation.probability, experiment.generations
    _, log = load("deap.algorithms").eaSimple(start, toolbox, *settings, recorder, verbose=False)
    return log.select("genomes")
