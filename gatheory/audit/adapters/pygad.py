"""Operators written for PyGAD, each given as it would be to `pygad.GA`: by name or as a function.

They are called as `GA.run` calls them, on a whole brood. Further options go to `pygad.GA`, as in
`selection("tournament", K_tournament=3)`.
"""

import random
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from gatheory import audit
from gatheory.audit.adapted import AdaptedSelection, AdaptedVariation
from gatheory.audit.adapters.loops import elites
from gatheory.audit.adapters.wrapping import REALS, SHORT_LENGTHS, load, title
from gatheory.audit.checks import Check
from gatheory.audit.genomes import Bits, Genomes
from gatheory.audit.permutation_laws import Inversion, Swap
from gatheory.audit.permutations import Permutations
from gatheory.audit.probe import Fault, Operator, Results, preserved_globals
from gatheory.audit.real_laws import SBX, Polynomial
from gatheory.audit.reals import Reals
from gatheory.audit.selection_laws import Best
from gatheory.model.errors import GatheoryError
from gatheory.model.experiment import Experiment
from gatheory.model.operators import (
    NoSelection,
    OnePoint,
    Proportional,
    Ranking,
    Tournament,
    TwoPoint,
    Uniform,
)
from gatheory.model.problems import OneMax
from gatheory.model.survival import Elite

_REFUSED = ("bool", "list")


def _algorithm(population: Results, **options: Any) -> Any:
    defaults = {"num_parents_mating": 2, "keep_elitism": 0, "keep_parents": 0, "gene_type": int}
    build = load("pygad").GA
    # Built during an operator's first call, it must not use up that call's random numbers.
    with preserved_globals():
        try:
            ga = build(
                **{"num_generations": 100, "suppress_warnings": True} | defaults | options,
                fitness_func=lambda ga, solution, index: 0,
                initial_population=population,
            )
        except (TypeError, ValueError) as error:
            size = "{} genomes of length {}".format(*population.shape)
            raise GatheoryError(f"PyGAD refuses these options for {size}: {error}") from error
    # Releases from 3.8 have generators of their own. The audits seed the global ones.
    ga.numpy_random_generator, ga.python_random_generator = np.random, random
    ga.last_generation_fitness = np.ones(len(population))
    return ga


def _call(method: Operator, operator: str | Operator, ga: Any, *arguments: Any) -> Any:
    """PyGAD passes the algorithm to a user's function, but not to its own methods."""
    return method(*arguments, ga) if callable(operator) else method(*arguments)


def _array(result: object, shape: tuple[int, ...]) -> Results:
    if type(result) is not np.ndarray:
        raise Fault("output type", f"PyGAD's loop needs a NumPy array, not {type(result).__name__}")
    if result.shape != shape:
        raise Fault("output size", f"it returned shape {result.shape}, not {shape}")
    return result.copy()


def selection(operator: str | Operator, **options: Any) -> AdaptedSelection:
    """Wrap a `parent_selection_type`, and check that its indices match its parents."""

    @cache
    def algorithm(size: int, count: int) -> Any:
        rows = np.arange(size).repeat(2).reshape(size, 2)
        ga = _algorithm(rows, parent_selection_type=operator, num_parents_mating=count, **options)
        # PyGAD clips this to the population, and the audit's are smaller than any real one.
        ga.K_tournament = options.get("K_tournament", ga.K_tournament)
        return ga

    def pick(fitness: Results, count: int, minimise: bool, rng: np.random.Generator) -> Results:
        ga = algorithm(len(fitness), count)
        ga.last_generation_fitness = -fitness if minimise else fitness  # PyGAD always maximises.
        parents, indices = _call(ga.select_parents, operator, ga, ga.last_generation_fitness, count)
        rows, indices = _array(parents, (count, 2))[:, 0], _array(indices, (count,))
        if not np.array_equal(indices, rows):
            evidence = f"it gave the indices {indices.tolist()} with the rows {rows.tolist()}"
            raise Fault("indices match rows", evidence)
        return indices

    return AdaptedSelection(title(operator, options), pick)


def crossover(operator: str | Operator, **options: Any) -> AdaptedVariation:
    """Wrap a `crossover_type`, which makes child k from parents k and k + 1 of a pool of two."""
    algorithm = _breeder(crossover_type=operator, **options)

    def breed(matings: Results, genomes: Genomes, rng: np.random.Generator) -> Results:
        ga, shape = algorithm(genomes, matings[:, 0]), matings[:, 0].shape

        def brood(pool: Results) -> Results:
            ga.last_generation_parents = pool.copy()
            return _young(ga.crossover, operator, ga, ga.last_generation_parents, shape)

        # Odd children take the pool in reverse, and may be the twins of the even ones. So they
        # come from a second call.
        even, odd = brood(matings[0]), brood(matings[1, ::-1])
        return np.where(np.arange(len(matings))[:, None] % 2, odd, even)

    untried = ("pools of more than two parents",)
    return AdaptedVariation(title(operator, options), breed, refused=_REFUSED, untried=untried)


def mutation(operator: str | Operator, **options: Any) -> AdaptedVariation:
    """Wrap a `mutation_type`."""
    algorithm = _breeder(mutation_type=operator, **options)

    def breed(matings: Results, genomes: Genomes, rng: np.random.Generator) -> Results:
        ga = algorithm(genomes, matings[:, 0])
        return _young(ga.mutation, operator, ga, matings[:, 0].copy())

    return AdaptedVariation(title(operator, options), breed, refused=_REFUSED)


def _breeder(**options: Any) -> Callable[[Genomes, Results], Any]:
    """Return a maker of algorithms. Options override what the kind of genome implies."""
    made: dict[tuple[Genomes, int], Any] = {}

    def algorithm(genomes: Genomes, population: Results) -> Any:
        length = population.shape[1]
        if (genomes, length) not in made:
            implied: dict[str, Any] = {"gene_type": genomes.dtype}
            if isinstance(genomes, Bits):
                implied["gene_space"] = [0, 1]
            elif isinstance(genomes, Reals):
                low, high = (bound.tolist() for bound in genomes.bounds(length))
                implied |= {"init_range_low": low, "init_range_high": high}
            made[genomes, length] = _algorithm(population, **implied | options)
        return made[genomes, length]

    return algorithm


def _young(method: Operator, operator: str | Operator, ga: Any, *arguments: Any) -> Results:
    young = _array(_call(method, operator, ga, *arguments), ga.population.shape)
    # Recent releases cast and round what a user's function returns.
    prepare = getattr(ga, "prepare_operator_output", None) if callable(operator) else None
    return prepare(young) if prepare else young


def checks() -> list[Check]:
    """Return PyGAD's own operators with their laws."""
    selections = [
        *((selection("tournament", K_tournament=k), Tournament(k)) for k in (2, 3)),
        (selection("rank"), Ranking()),
        (selection("rws"), Proportional()),
        (selection("sus"), Proportional(sampling="universal")),
        (selection("random"), NoSelection(sampling="roulette")),
        (selection("sss"), Best()),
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
        # Each parent is admitted with this probability, and it takes both of this pool to cross.
        Check(
            audit.crossover,
            crossover("uniform", crossover_probability=0.8),
            law=Uniform(probability=0.64),
        ),
        *(
            Check(audit.mutation, mutation("random", mutation_probability=p), rate=p)
            for p in (0.05, 0.1)
        ),
        *(check.with_defaults(lengths=SHORT_LENGTHS) for check in _other_genomes()),
        *(Check(elites, GA, experiment=ELITIST.but(survival=Elite(count))) for count in (1, 4)),
    ]


def _other_genomes() -> list[Check]:
    orders, ga = Permutations(), load("pygad").GA
    # Some releases say that they swap only genes half a genome apart, which is then no fault.
    swap = None if "first half" in (ga.swap_mutation.__doc__ or "") else Swap(replace=False)
    checks = [
        Check(audit.mutation, mutation("swap"), law=swap, genomes=orders),
        # PyGAD keeps to this length on purpose.
        Check(audit.mutation, mutation("inversion"), law=Inversion("half", False), genomes=orders),
    ]
    if not hasattr(ga, "sbx_crossover"):
        return checks
    sbx = crossover("sbx", sbx_crossover_eta=10)
    polynomial = mutation("polynomial", polynomial_mutation_eta=10, mutation_probability=0.3)
    return [
        *checks,
        Check(audit.crossover, sbx, law=SBX(10, 1, True, "nearest"), genomes=REALS),
        Check(audit.mutation, polynomial, law=Polynomial(10, 0.3, "truncate"), genomes=REALS),
    ]


# Under so much mutation, a member that is not kept is soon lost.
ELITIST = Experiment(
    problem=OneMax(24, "ones"),
    population=10,
    generations=10,
    selection=Tournament(3),
    crossover=OnePoint("with-start"),
    mutation=0.3,
    survival=Elite(1),
)


def GA(experiment: Any, seed: int) -> list[Any]:
    """Run PyGAD's loop on one-max, with `keep_elitism` as in an experiment like `ELITIST`."""
    shape = experiment.population, experiment.problem.length
    history = [np.random.default_rng(seed).integers(2, size=shape)]
    load("pygad").GA(
        num_generations=experiment.generations,
        num_parents_mating=experiment.population // 2,
        fitness_func=lambda ga, solution, index: solution.sum(),
        on_generation=lambda ga: history.append(ga.population.copy()),
        initial_population=history[0].copy(),
        gene_type=int,
        gene_space=[0, 1],
        parent_selection_type="tournament",
        mutation_probability=experiment.mutation,
        keep_elitism=experiment.survival.count,
        random_seed=seed,
        suppress_warnings=True,
    ).run()
    return history
