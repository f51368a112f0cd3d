"""Operators written for pymoo, each given as an instance. Genomes are bool, and F is minimised."""

from functools import cache
from typing import Any

import numpy as np

from gatheory import audit
from gatheory.audit.adapters.wrapping import load, named
from gatheory.audit.checks import Check
from gatheory.audit.probe import Operator, Results
from gatheory.model.operators import NoSelection, OnePoint, Tournament, TwoPoint, Uniform


@cache
def _problem(length: int) -> Any:
    return load("pymoo.core.problem").Problem(n_var=length, n_obj=1, xl=0, xu=1, vtype=bool)


def _population(**columns: Results) -> Any:
    return load("pymoo.core.population").Population.new(**columns)


def _settings(operator: Any, *names: str) -> dict[str, object]:
    """Read the parameters that tell two instances apart. pymoo keeps some in a `value`."""
    found = {name: getattr(operator, name, None) for name in names}
    return {name: getattr(x, "value", x) for name, x in found.items() if x is not None}


def selection(operator: Any) -> Operator:
    """Wrap a `Selection`."""

    @named(operator, _settings(operator, "pressure"))
    def select(fitness: Results, count: int, rng: np.random.Generator) -> Any:
        population = _population(F=-fitness[:, None])
        picks = operator.do(_problem(1), population, count, 1, to_pop=False, random_state=rng)
        return np.ravel(picks)

    return select


def crossover(operator: Any) -> Operator:
    """Wrap a `Crossover` of two parents. Its `prob` is the audit's `probability`."""

    @named(operator, _settings(operator, "prob"))
    def cross(a: Results, b: Results, rng: np.random.Generator) -> Any:
        parents = _population(X=np.array([a, b], bool))
        return operator.do(_problem(len(a)), parents, [[0, 1]], random_state=rng).get("X")

    return cross


def mutation(operator: Any) -> Operator:
    """Wrap a `Mutation`. Its `prob_var` is the audit's `rate`, and `prob` its `probability`."""

    @named(operator, _settings(operator, "prob", "prob_var"))
    def mutate(genome: Results, rng: np.random.Generator) -> Any:
        population = _population(X=np.array([genome], bool))
        return operator.do(_problem(len(genome)), population, random_state=rng).get("X")

    return mutate


def checks() -> list[Check]:
    """Return pymoo's own operators with their laws."""
    compare = load("pymoo.algorithms.soo.nonconvex.ga").comp_by_cv_and_fitness
    tournament = load("pymoo.operators.selection.tournament").TournamentSelection
    points = load("pymoo.operators.crossover.pntx")
    uniform = load("pymoo.operators.crossover.ux").UniformCrossover
    flip = load("pymoo.operators.mutation.bitflip").BitflipMutation
    selections = [
        *((tournament(compare, pressure=k), Tournament(k, replace=False)) for k in (2, 4)),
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
    ]
