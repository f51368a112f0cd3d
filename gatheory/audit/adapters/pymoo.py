"""Operators written for pymoo, each given as an instance, and called as its `Mating` calls them.

That is on a whole brood, through the operator's `vtype` and `repair`, and with a `GA` in its
first generation as `algorithm`. Binary genomes are bool, unless `genomes` is "int".
"""

from functools import cache
from typing import Any

import numpy as np

from gatheory import audit
from gatheory.audit.adapted import AdaptedSelection, AdaptedVariation
from gatheory.audit.adapters.loops import whole_loop
from gatheory.audit.adapters.wrapping import REALS, SHORT_LENGTHS, load, title
from gatheory.audit.checks import Check
from gatheory.audit.genomes import Bits, Genomes
from gatheory.audit.permutation_laws import Inversion, Order
from gatheory.audit.permutations import Permutations
from gatheory.audit.probe import Results, preserved_globals
from gatheory.audit.real_laws import SBX, Gaussian, Polynomial
from gatheory.model.errors import GatheoryError
from gatheory.model.experiment import Experiment
from gatheory.model.operators import NoSelection, OnePoint, Tournament, TwoPoint, Uniform
from gatheory.model.problems import OneMax
from gatheory.model.survival import Plus


@cache
def _algorithm(genomes: Genomes, length: int, size: int) -> Any:
    vtype = bool if genomes in (Bits(), Bits(form="bool")) else genomes.dtype
    low, high = genomes.bounds(length)
    problem = load("pymoo.core.problem").Problem(length, n_obj=1, xl=low, xu=high, vtype=vtype)
    # Built during an operator's first call, it must not use up that call's random numbers.
    with preserved_globals():
        algorithm = load("pymoo.algorithms.soo.nonconvex.ga").GA(pop_size=size)
        algorithm.setup(problem, termination=("n_gen", 100), seed=0)
    algorithm.n_iter = 1
    return algorithm


def _generation(genomes: Genomes, genes: Results, costs: Results, rng: np.random.Generator) -> Any:
    """Return an algorithm that is about to breed from these genomes."""
    algorithm = _algorithm(genomes, genes.shape[1], len(genes))
    columns = {"X": genes.astype(algorithm.problem.vtype), "F": costs[:, None]}
    algorithm.pop = load("pymoo.core.population").Population.new(**columns)
    algorithm.random_state = rng
    return algorithm


def _call(operator: Any, algorithm: Any, *arguments: Any, **options: Any) -> Any:
    rng = algorithm.random_state
    return operator(algorithm.problem, *arguments, random_state=rng, algorithm=algorithm, **options)


def _title(operator: Any, kind: str, *names: str) -> str:
    """Check an operator's kind, and read the parameters that tell two instances apart."""
    if not isinstance(operator, getattr(load(f"pymoo.core.{kind.lower()}"), kind)):
        raise GatheoryError(f"the operator must be an instance of pymoo's {kind}; got {operator!r}")
    found = {name: getattr(operator, name, None) for name in names}
    settings = {name: getattr(x, "value", x) for name, x in found.items() if x is not None}
    return title(operator, settings)


def selection(operator: Any) -> AdaptedSelection:
    """Wrap a `Selection`, which picks pairs of mates. pymoo minimises, so fitness is negated."""

    def pick(fitness: Results, count: int, minimise: bool, rng: np.random.Generator) -> list[int]:
        # Each genome is its own index, which survives a selection that clones.
        genes, costs = np.arange(len(fitness))[:, None], fitness if minimise else -fitness
        algorithm = _generation(Bits(form="int"), genes, costs, rng)
        matings = _call(operator, algorithm, algorithm.pop, (count + 1) // 2, n_parents=2)
        picks = [parent.X[0] for mating in matings for parent in mating]
        return picks[:-1] if count % 2 else picks

    return AdaptedSelection(_title(operator, "Selection", "pressure"), pick)


def crossover(operator: Any) -> AdaptedVariation:
    """Wrap a `Crossover` of two parents. Its `prob` is the law's `probability`."""
    name = _title(operator, "Crossover", "prob", "prob_bin")
    if operator.n_parents != 2 or operator.n_offsprings > 2:
        raise GatheoryError(
            f"a crossover must have two parents and at most two children; {name} has "
            f"{operator.n_parents} and {operator.n_offsprings}"
        )

    def breed(matings: Results, genomes: Genomes, rng: np.random.Generator) -> Any:
        genes = np.concatenate(matings)
        algorithm = _generation(genomes, genes, np.zeros(len(genes)), rng)
        young = _call(operator, algorithm, algorithm.pop.reshape(-1, 2)).get("X")
        # All the first children come first.
        return young.reshape(operator.n_offsprings, len(matings), -1).swapaxes(0, 1)

    return AdaptedVariation(name, breed, refused=("list",))


def mutation(operator: Any) -> AdaptedVariation:
    """Wrap a `Mutation`. Its `prob_var` is the law's `rate`, and `prob` its `probability`."""

    def breed(matings: Results, genomes: Genomes, rng: np.random.Generator) -> Any:
        algorithm = _generation(genomes, matings[:, 0], np.zeros(len(matings)), rng)
        brood = algorithm.pop.new(X=algorithm.pop.get("X"))
        return _call(operator, algorithm, brood).get("X")

    name = _title(operator, "Mutation", "prob", "prob_var")
    return AdaptedVariation(name, breed, refused=("list",))


def checks() -> list[Check]:
    """Return pymoo's own operators with their laws."""
    compare = load("pymoo.algorithms.soo.nonconvex.ga").comp_by_cv_and_fitness
    tournament = load("pymoo.operators.selection.tournament").TournamentSelection
    points = load("pymoo.operators.crossover.pntx")
    uniform = load("pymoo.operators.crossover.ux").UniformCrossover
    flip = load("pymoo.operators.mutation.bitflip").BitflipMutation
    selections = [
        *((tournament(compare, pressure=k), Tournament(k, sampling="dealt")) for k in (2, 4)),
        (load("pymoo.operators.selection.rnd").RandomSelection(), NoSelection()),
    ]
    crossovers = [
        (points.SinglePointCrossover, OnePoint("interior"), 1.0),
        (points.TwoPointCrossover, TwoPoint("interior", replace=False), 1.0),
        (uniform, Uniform(), 1.0),
        (uniform, Uniform(), 0.9),
    ]
    return [
        *(Check(audit.selection, selection(select), law=law) for select, law in selections),
        *(
            Check(audit.crossover, crossover(cross(prob=p)), law=law, probability=p)
            for cross, law, p in crossovers
        ),
        *(
            Check(audit.mutation, mutation(flip(prob=p, prob_var=rate)), rate=rate, probability=p)
            for p, rate in ((1.0, 0.05), (0.5, 0.2))
        ),
        *(check.with_defaults(lengths=SHORT_LENGTHS) for check in _other_genomes()),
        Check(whole_loop, BGA, experiment=STOCK),
    ]


def _other_genomes() -> list[Check]:
    sbx = load("pymoo.operators.crossover.sbx").SBX
    order = load("pymoo.operators.crossover.ox").OrderCrossover
    polynomial = load("pymoo.operators.mutation.pm").PM
    gaussian = load("pymoo.operators.mutation.gauss").GM
    inversion = load("pymoo.operators.mutation.inversion").InversionMutation
    law = SBX(10, rate=0.5, exchange=True, bounds="truncate", probability=0.9)
    crossovers = [
        (sbx(eta=10), law, REALS),
        (sbx(eta=10, prob_bin=0.0), law.but(exchange=False), REALS),
        (order(), Order("sites", False, False, "from-start", probability=0.9), Permutations()),
    ]
    mutations = [
        (polynomial(eta=10, prob_var=0.3), Polynomial(10, 0.3, "truncate", probability=0.9), REALS),
        (gaussian(0.05, prob_var=0.3), Gaussian(0.05, 0.3, True, "between"), REALS),
        *(
            (inversion(p), Inversion("sites", False, probability=p), Permutations())
            for p in (1.0, 0.5)
        ),
    ]
    return [
        *(Check(audit.crossover, crossover(x), law=law, genomes=on) for x, law, on in crossovers),
        *(Check(audit.mutation, mutation(x), law=law, genomes=on) for x, law, on in mutations),
    ]


STOCK = Experiment(
    problem=OneMax(24, "ones"),
    population=24,
    generations=6,
    selection=Tournament(2, sampling="dealt"),
    crossover=OnePoint(paired=True, probability=0.9),
    mutation=1 / 24,
    survival=Plus(24, ties="older", distinct=True),
)


def BGA(experiment: Experiment, seed: int) -> list[Any]:
    """Run pymoo's algorithm of this name, with its defaults, at an experiment's size."""
    problem = load("pymoo.core.problem").Problem(
        n_var=experiment.problem.length, xl=0, xu=1, vtype=bool
    )
    problem._evaluate = lambda genomes, out, *_, **__: out.update(F=-genomes.sum(1))
    algorithm = load("pymoo.algorithms.soo.nonconvex.ga").BGA(pop_size=experiment.population)
    algorithm.setup(problem, termination=("n_gen", experiment.generations + 1), seed=seed)
    history = []
    while algorithm.has_next():
        algorithm.next()
        history.append(algorithm.pop.get("X"))
    return history
