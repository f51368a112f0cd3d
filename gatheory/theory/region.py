"""Which experiments the theory covers, and where the refined model was found accurate."""

from collections.abc import Iterator
from typing import NamedTuple

import msgspec
import numpy as np

from gatheory.model import schedules
from gatheory.model.curves import Curves
from gatheory.model.errors import TheoryError
from gatheory.model.experiment import Experiment, Noise
from gatheory.model.operators import (
    BitSimulated,
    Boltzmann,
    NoCrossover,
    NoSelection,
    Ranking,
    Tournament,
    Truncation,
    Uniform,
)
from gatheory.model.problems import (
    Diploid,
    OneMax,
    Paramagnet,
    Perceptron,
    Storage,
    SubsetSum,
    Switching,
)
from gatheory.model.record import Record
from gatheory.theory.sites import sites_of
from gatheory.theory.weights import evaluation


def check_covered(experiment: Experiment) -> None:
    """Raise unless the thesis has equations for this combination of problem and operators."""
    if reason := _unlisted(experiment) or _uncovered(experiment):
        raise TheoryError(f"the theory does not cover {reason}; use simulate")


# The records that the theory knows, each with the fields that it reads.
_COVERED: dict[type[Record], str] = {
    Experiment: "problem population generations mutation selection crossover noise",
    Noise: "variance relative_variance",
    OneMax: "length",
    Paramagnet: "length weights",
    SubsetSum: "length target weights",
    Perceptron: "length batch match_population",
    Diploid: "length dominant_sites",
    Switching: "length flip_at flip_count",
    Storage: "length patterns error start_below",
    Boltzmann: "strength sampling",
    Tournament: "size replace sampling",
    Ranking: "offset sampling",
    Truncation: "keep sampling",
    NoSelection: "sampling",
    Uniform: "bias paired",
    BitSimulated: "paired",
    NoCrossover: "paired",
}


def _unlisted(record: Record) -> str:
    if type(record) not in _COVERED:
        return repr(record)
    for field in msgspec.structs.fields(record):
        value = getattr(record, field.name)
        if field.name not in _COVERED[type(record)].split():
            if value != field.default:
                return f"{field.name}={value!r}"
        elif isinstance(value, Record) and (reason := _unlisted(value)):
            return reason
    return ""


def _uncovered(experiment: Experiment) -> str:
    problem, selection, crossover = experiment.problem, experiment.selection, experiment.crossover
    if experiment.population == 1:
        return "a population of one"
    if isinstance(problem, Storage):
        if selection != NoSelection() or not isinstance(crossover, NoCrossover):
            return "storage with selection or crossover, only under mutation"
        largest = max(problem.length, problem.patterns)
        return f"storage at size {largest}, only up to 20000" if largest > 20_000 else ""
    if selection.sampling != "roulette":
        return f"{selection.sampling} sampling, only roulette"
    if isinstance(problem, Diploid | Switching):
        plain = isinstance(selection, Boltzmann) and experiment.noise == Noise()
        if not (plain and isinstance(crossover, BitSimulated)):
            return (
                f"a {problem.kind()} problem except with boltzmann selection, bit-simulated "
                "crossover and no noise"
            )
    if not any(getattr(problem, "weights", None) or [1]):
        return "weights that are all zero"
    return ""


class _Limit(NamedTuple):
    name: str
    value: float
    low: float
    high: float = np.inf


def check_inside(experiment: Experiment) -> None:
    """Raise, naming a parameter, unless the refined model was found accurate for such settings."""
    storage = isinstance(experiment.problem, Storage)
    for limit in _storage_limits(experiment) if storage else _limits(experiment):
        _enforce(limit)


def check_course(experiment: Experiment, curves: Curves) -> None:
    """Raise if the predicted run leaves the region on the way, as its variance shrinks."""
    if isinstance(experiment.problem, Storage):
        return
    if not isinstance(experiment.selection, Boltzmann):
        converged = curves["q"].mean > 0.85  # Ranks then turn on the smallest weights.
        if isinstance(experiment.problem, Paramagnet) and converged.any():
            name = "generations, for a paramagnet under rank-based selection (q up to 0.85),"
            _enforce(_Limit(name, experiment.generations, 0, int(converged.argmax()) - 1))
        experiment = experiment.but(selection=Boltzmann(0.5))  # about that of a tournament
    worst = 0.0
    for k1, k2 in zip(curves["k1"].mean[:-1], curves["k2"].mean[:-1], strict=True):
        now = evaluation(experiment, k1, k2)
        worst = max(worst, now.beta**2 * now.fitness.variance(np.array([k1]))[0])
    source = "batch" if isinstance(experiment.problem, Perceptron) else "noise"
    most = 2 if isinstance(experiment.crossover, BitSimulated) else 1
    name = f"(beta sigma)^2 at its worst, set by {source} and population,"
    _enforce(_Limit(name, worst, 0, min(most, np.log(experiment.population / 15))))


def _enforce(limit: _Limit) -> None:
    if not limit.low * (1 - 1e-9) <= limit.value <= limit.high * (1 + 1e-9):
        allowed = (
            f"from {limit.low:.4g} to {limit.high:.4g}"
            if limit.high < np.inf
            else f"at least {limit.low:.4g}"
        )
        raise _outside(f"{limit.name} is {limit.value:.4g}, and must be {allowed}")


def _outside(reason: str) -> TheoryError:
    return TheoryError(
        f"outside the region where the refined model is accurate to 2.5%: {reason}. Use simulate, "
        'or model="thesis" for the thesis\'s equations at any accuracy'
    )


def _limits(experiment: Experiment) -> Iterator[_Limit]:
    problem, selection, crossover = experiment.problem, experiment.selection, experiment.crossover
    if isinstance(crossover, NoCrossover):
        raise _outside("crossover is none, and must be uniform or bit-simulated")
    if isinstance(selection, NoSelection):
        raise _outside("selection is none")
    yield _Limit("length", problem.length, 40, 5000)
    yield _Limit("population", experiment.population, 20, min(5000, 40 * problem.length))
    yield _Limit("generations", experiment.generations, 0, 1000)
    mutations = experiment.mutation_rate * problem.length
    ranked_weights = isinstance(problem, Paramagnet) and not isinstance(selection, Boltzmann)
    least = 0.2 if ranked_weights else 0.1 if isinstance(problem, Perceptron) else 0
    yield _Limit("mutation times length", mutations, least, 3)
    weights = np.abs(getattr(problem, "weights", None) or [])
    if weights.size:
        even = np.sum(weights**2) ** 2 / np.sum(weights**4)
        yield _Limit("the effective number of weights, (sum J^2)^2 / sum J^4,", even, 12)
    # Hitch-hiking multiplies selection by the inverse of this share of linkage broken.
    broken = 2 * crossover.bias * (1 - crossover.bias) if isinstance(crossover, Uniform) else 1
    if isinstance(crossover, Uniform):
        least = 0.3 if isinstance(selection, Boltzmann) else 0.4
        yield _Limit("population, with uniform crossover,", experiment.population, 40)
        yield _Limit("bias", crossover.bias, least, 1 - least)
    if isinstance(problem, SubsetSum):
        yield from _subset_sum_limits(experiment, problem, broken)
    elif isinstance(selection, Boltzmann):
        yield _Limit("strength", selection.strength, 0.08, 0.85 * broken)
    elif isinstance(selection, Tournament):
        yield _Limit("tournament size", selection.size, 2, 3 if broken == 1 else 2)
    elif isinstance(selection, Truncation):
        least = 0.5 if broken == 1 and not ranked_weights else 0.7
        yield _Limit("keep", selection.keep, least, 0.95)
        if broken < 1:  # Its first few generations have tails that four cumulants cannot follow.
            yield _Limit("generations, under truncation,", experiment.generations, 20)
    elif isinstance(selection, Ranking):
        yield _Limit("offset", selection.offset, -1, 2 * experiment.population)
    if isinstance(selection, Boltzmann):
        # A converged population has a tiny k2, so its rare mutants meet a huge beta after the flip.
        if isinstance(problem, Switching) and selection.strength > 0.4:
            yield _Limit("mutation times length, at a strength above 0.4,", mutations, 0.15)
        # Runs round a small batch to different sizes, and the model follows only one of them.
        if isinstance(problem, Perceptron) and problem.match_population:
            ratio = experiment.population / problem.match_population
            batch = schedules.scheduled_batch(selection.strength, 0, 1 / problem.length, ratio)
            yield _Limit("the first batch, set by strength and match_population,", batch, 5)


def _subset_sum_limits(
    experiment: Experiment, problem: SubsetSum, broken: float
) -> Iterator[_Limit]:
    selection = experiment.selection
    if not isinstance(selection, Boltzmann) or experiment.noise != Noise():
        raise _outside("a subset sum needs boltzmann selection and no noise")
    sites, target = sites_of(problem), abs(problem.target)
    spread = np.sqrt(sites.total(2))
    yield _Limit("the size of target", target, 3.5 * spread, 0.75 * sites.total(1))
    yield _Limit("strength", selection.strength, 0.005, min(0.06, 0.45 * broken * spread / target))


def _storage_limits(experiment: Experiment) -> Iterator[_Limit]:
    problem = experiment.problem
    assert isinstance(problem, Storage)
    if problem.error == "step" and problem.length % 2 == 0:
        raise _outside(f"length is {problem.length}, and must be odd for the step error")
    yield _Limit("length", problem.length, 50, 5000)
    yield _Limit("patterns", problem.patterns, 5, 0.2 * problem.length)
    yield _Limit("generations", experiment.generations, 0, 1000)
    half, spread = problem.patterns / 2, np.sqrt(problem.patterns) / 2
    yield _Limit("start_below", problem.start_below or np.inf, max(half - 3 * spread, 1), half)
