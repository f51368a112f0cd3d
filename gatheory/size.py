"""Sizing advice from the refined model. Each answer states its assumptions and can check itself.

An answer is given only where the model's bounds say that it will pass that check.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import Annotated, NamedTuple

import numpy as np
from msgspec import Meta

import gatheory as gt
from gatheory.model.curves import Curves, Estimate, Floats
from gatheory.model.errors import GatheoryError, TheoryError
from gatheory.model.experiment import Experiment, Noise
from gatheory.model.operators import Boltzmann
from gatheory.model.problems import OneMax, Paramagnet, Perceptron, SubsetSum
from gatheory.model.record import checked
from gatheory.stats.bands import AtLeast, AtMost, Factor, extent
from gatheory.stats.comparison import Comparison, judge
from gatheory.stats.verdict import Verdict
from gatheory.theory.prediction import bounded, unbounded

_Overlap = Annotated[float, Meta(gt=0, lt=1, description="a number between 0 and 1, exclusive")]
_Simulate = Callable[[Experiment], Curves]

_LARGEST_POPULATION = 10**6
# In shares of the range of k1: the lag that the advice aims at, and the most that it promises.
_AIMED_LAG, _PROMISED_LAG = 0.005, 0.025
# Two GAs that keep pace have much the same error. This share of their bounds covers the rest.
_UNSHARED = 0.15
_POPULATION_RATIOS = (2, math.e, 3.5, 4.5, 6)
_CLOSEST_COST, _LOOSEST_COST = 1.1, 1.3  # the factors within which a cost may be promised
# The largest bound on k2, relative to k2, at which a subset sum's best is known within its factor.
_LOOSEST_VARIANCE = 0.25


@dataclass(frozen=True, repr=False)
class Advice:
    """An answer: `value` is its population or generation, and `experiment` follows it."""

    answer: str
    value: int
    experiment: Experiment
    assumptions: tuple[str, ...]
    _checks: Callable[[_Simulate], Iterator[Comparison]] = field(compare=False)
    batches: tuple[int, ...] = ()  # patterns per evaluation by generation, for a learning problem

    def verify(self, runs: int = 1000, *, seed: int = 0, jobs: int | None = None) -> Verdict:
        """Check the answer by simulation."""
        return judge(self._checks(lambda each: gt.simulate(each, runs, seed=seed, jobs=jobs)))

    def __repr__(self) -> str:
        return "\n".join([self.answer, "This assumes:", *(f"  - {x}" for x in self.assumptions)])


def question_for(experiment: Experiment) -> str:
    """Return the name of the function here that applies to an experiment."""
    if isinstance(experiment.problem, Perceptron):
        return "batch"
    return "duplicates" if isinstance(experiment.problem, SubsetSum) else "noise"


def _strength(experiment: Experiment, question: str) -> float:
    """Return the Boltzmann strength of a run on which there is something to advise."""
    if not isinstance(experiment.selection, Boltzmann):
        kind = experiment.selection.kind()
        raise TheoryError(f"advice on {question} needs boltzmann selection; got {kind}")
    if not experiment.selection.strength:
        raise TheoryError(f"advice on {question} needs a strength above 0; got 0")
    if not experiment.generations:
        raise TheoryError(f"advice on {question} needs at least 1 generation; got 0")
    return experiment.selection.strength


def _bound(estimate: Estimate) -> Floats:
    assert estimate.bound is not None
    return estimate.bound


def noise(experiment: Experiment) -> Advice:
    """Return the smallest population at which a noisy GA keeps up with itself without the noise."""
    given, kind = experiment.noise, experiment.problem.kind()
    if given == Noise() or not isinstance(experiment.problem, OneMax | Paramagnet):
        raise TheoryError(
            "advice needs a onemax or paramagnet problem with [noise], a perceptron, or a "
            f"subset-sum; got {kind} {'without' if given == Noise() else 'with'} noise"
        )
    strength, clean = _strength(experiment, "noise"), experiment.but(noise=Noise())
    goal = bounded(clean, "k1")["k1"]
    unit = extent(goal.mean)

    def shortfall(population: int) -> str:
        try:
            reached = bounded(experiment.but(population=population), "k1")["k1"]
        except TheoryError as refusal:
            return str(refusal)
        lag = goal.mean - reached.mean
        most = np.max(lag + _UNSHARED * (_bound(goal) + _bound(reached)))
        if lag.max() > _AIMED_LAG * unit or most > _PROMISED_LAG * unit:
            return f"k1 may still lag by {most / unit:.1%} of its range"
        return ""

    population = _smallest(shortfall, clean)
    resized = experiment.but(population=population)
    # (5.7), at the generation when the noise counts for most.
    relative = given.relative_variance or given.variance / unbounded(clean)["k2"].min()
    exponent = strength**2 * relative + math.log(clean.population)
    formula = f"{math.exp(exponent):,.0f}" if exponent < math.log(1e9) else "over a billion"

    def checks(simulate: _Simulate) -> Iterator[Comparison]:
        goal, reached = simulate(clean)["k1"], simulate(resized)["k1"]
        least = goal.shifted(-_PROMISED_LAG * unit)
        # The runs must be enough even in the generation where they scatter most.
        worse = least.shifted(
            np.where(reached.se == reached.se.max(), -_PROMISED_LAG * unit, np.nan)
        )
        yield Comparison("k1", reached, least, AtLeast(), rivals={"it lags twice as far": worse})

    return Advice(
        f"Use population {population} to keep up with {clean.population} without noise.\n"
        f"Equation (5.7), which holds for large populations and mild noise, gives {formula}.",
        population,
        resized,
        (
            "Gaussian noise, drawn afresh for each evaluation",
            "beta scaled by the spread of the noise-free phenotypes",
            f"that mean fitness matters, to {_PROMISED_LAG:.1%} of its range, in each of the "
            f"{experiment.generations} generations",
        ),
        checks,
    )


def _smallest(shortfall: Callable[[int], str], start: Experiment) -> int:
    """Return, to 2%, the smallest population from that of `start` up that has no `shortfall`."""
    shortfall = cache(shortfall)
    low = high = start.population
    while reason := shortfall(high):
        if high >= _LARGEST_POPULATION:
            raise TheoryError(
                f"no population up to {_LARGEST_POPULATION:,} is sure to keep up: {reason}. A "
                "lower strength, or the mean of several evaluations, makes noise count for less"
            )
        low, high = high, min(4 * high, _LARGEST_POPULATION)
    while high > 1.02 * low and low < (middle := _even(math.sqrt(low * high), start)) < high:
        low, high = (middle, high) if shortfall(middle) else (low, middle)
    return high


class _Plan(NamedTuple):
    """A way to learn, and what the model expects it to cost."""

    experiment: Experiment  # cut short soon after it has reached the overlap
    batches: tuple[int, ...]
    cost: float
    doubt: float  # the factor within which the cost is known


def batch(experiment: Experiment, overlap: float = 0.8) -> Advice:
    """Return the population and batch schedule that reach a mean `overlap` on the fewest patterns.

    All candidates follow (5.22), with P0 the experiment's `match_population` or, without one, its
    `population`.
    """
    overlap = checked("overlap", overlap, _Overlap)
    if not isinstance(experiment.problem, Perceptron):
        raise TheoryError(f"advice on batch needs a perceptron; got {experiment.problem.kind()}")
    _strength(experiment, "batch")
    matched = experiment.match_population or experiment.population
    problem = Perceptron(experiment.problem.length, match_population=matched)
    plans, refusals = [], []
    for ratio in _POPULATION_RATIOS:
        candidate = experiment.but(problem=problem, population=_even(matched * ratio, experiment))
        try:
            plans.append(_plan(candidate, overlap))
        except GatheoryError as refusal:
            refusals.append(refusal)
    if not plans:
        raise refusals[0]
    best = min(plans, key=lambda plan: plan.cost)
    population, batches = best.experiment.population, best.batches

    def checks(simulate: _Simulate) -> Iterator[Comparison]:
        spent = _spent(best.experiment, simulate(best.experiment), overlap)
        # A `Factor` allows a tenth more than it is given.
        yield Comparison(
            "patterns", spent, best.cost, Factor(best.doubt / 1.1), x_label="population"
        )
        for other, *_ in (plans[0], plans[-1]):
            if other != best.experiment:
                limit = _spent(other, simulate(other), overlap).scaled(1.1)
                name = f"patterns (against 110% of population {other.population}'s)"
                yield Comparison(name, spent, limit, AtMost(), x_label="population")

    shown = range(0, len(batches), math.ceil(len(batches) / 6))
    return Advice(
        f"Use population {population} with match_population {matched}: overlap {overlap:g} takes "
        f"{len(batches)} generations and {best.cost:.3g} patterns, to within "
        f"{best.doubt - 1:.0%}.\nPatterns per evaluation, by generation: "
        f"{', '.join(f'{batches[time]} at {time}' for time in shown)}.",
        population,
        best.experiment.but(generations=experiment.generations),
        (
            "that evaluating patterns is the only cost",
            "a fresh batch for every evaluation, sized by (5.22) from the population's overlaps",
            f"a choice among the populations {[plan.experiment.population for plan in plans]}, "
            "whose cost the model can bound; the minimum is broad",
        ),
        checks,
        batches,
    )


def _plan(experiment: Experiment, overlap: float) -> _Plan:
    """Predict the cost of an overlap, from no more generations than that takes."""
    expected = unbounded(experiment, until=lambda row: row["k1"] >= overlap)
    generations = _arrival(expected["k1"], overlap)
    short = experiment.but(generations=min(generations * 5 // 4 + 2, experiment.generations))
    curves = bounded(short, "k1", "batch")
    k1, schedule = curves["k1"], curves["batch"].mean
    # Errors in the batch mostly cancel over a run, and the least doubt allows for the rest.
    most, cost, least = (
        _patterns(k1.mean + side * _bound(k1), schedule, overlap) for side in (-1, 0, 1)
    )
    doubt = max(cost / least, most / cost, _CLOSEST_COST)
    if doubt > _LOOSEST_COST:
        raise TheoryError(
            f"the cost of overlap {overlap:g} at population {experiment.population} is known only "
            f"to within {doubt - 1:.0%}, and advice needs {_LOOSEST_COST - 1:.0%}. Lower overlap, "
            "raise population, or simulate"
        )
    batches = schedule[:generations].astype(int).tolist()
    return _Plan(short, tuple(batches), cost * experiment.population, doubt)


def _arrival(k1: Floats, overlap: float) -> int:
    """Return the first generation after the start whose mean has reached `overlap`."""
    if not np.any(k1[1:] >= overlap):
        raise GatheoryError(
            f"overlap {overlap:g} is not reached for sure in {len(k1) - 1} generations, only "
            f"{k1.max():.3f}; raise generations, or lower overlap"
        )
    return 1 + int(np.argmax(k1[1:] >= overlap))


def _patterns(k1: Floats, batches: Floats, overlap: float) -> float:
    """Return the patterns per member until `overlap`. The last generation counts in part."""
    end = _arrival(k1, overlap)
    unused = (k1[end] - overlap) / (k1[end] - min(k1[end - 1], overlap * (1 - 1e-9)))
    return float(batches[:end].sum() - unused * batches[end - 1])


def _spent(experiment: Experiment, curves: Curves, overlap: float) -> Estimate:
    """Return the patterns that simulated runs used until their mean reached `overlap`."""
    k1, batches = curves["k1"], curves["batch"]
    cost = _patterns(k1.mean, batches.mean, overlap)
    # Errors add up, whatever their correlation.
    error = cost - _patterns(k1.mean + k1.se, batches.mean - batches.se, overlap)
    axis, mean, se, skew = np.array([[experiment.population], [cost], [error], [0]])
    return Estimate(axis, mean, se, skew, k1.runs).scaled(experiment.population)


def duplicates(experiment: Experiment) -> Advice:
    """Return the generation after which duplicates make a subset sum's best member worse."""
    problem = experiment.problem
    if not isinstance(problem, SubsetSum):
        raise TheoryError(f"advice on duplicates needs a subset-sum; got {problem.kind()}")
    _strength(experiment, "duplicates")
    best = unbounded(experiment)["best"]
    peak = int(best.argmax())
    falls = best[-1] < 1.1 * best[peak]
    stop = peak if falls else experiment.generations
    _check_dense(problem, math.sqrt(-best[peak] * problem.length))
    # The best is known only by a factor, which follows the relative error of the diversity.
    k2 = bounded(experiment.but(generations=stop), "k2")["k2"]
    doubt = _bound(k2)[-1] / k2.mean[-1]
    if doubt > _LOOSEST_VARIANCE:
        raise TheoryError(
            f"by generation {stop}, k2 is not known to within {_LOOSEST_VARIANCE:.0%}, as advice "
            "on duplicates needs. Lower the strength, raise population, or simulate"
        )

    def checks(simulate: _Simulate) -> Iterator[Comparison]:
        found = simulate(experiment)["best"]
        yield Comparison("best", found[stop], best[stop], Factor(1.5))
        later = found[stop:]
        yield Comparison("best, never twice as good later", later, best[stop] / 2, AtMost())

    return Advice(
        f"Duplicates end progress at generation {peak}, with a best fitness of {best[peak]:.3g}."
        if falls
        else f"Duplicates do not end progress within {stop} generations"
        + (", and with mutation they may never." if experiment.mutation_rate else "; try more."),
        stop,
        experiment.but(generations=stop),
        (
            "the best member of each generation, averaged over runs, with no elitism",
            "a broad peak: a tenth more or fewer generations matter little",
        ),
        checks,
    )


def _check_dense(problem: SubsetSum, distance: float) -> None:
    """Raise unless different genomes have different sums, more finely spaced than `distance`."""
    if problem.weights is None:
        return
    sizes = np.unique(
        np.abs(problem.weights).round(12 - int(np.log10(max(map(abs, problem.weights)))))
    )
    step = np.diff(sizes, prepend=0)[sizes > 0].min()
    if len(sizes) < 0.9 * problem.length or step > distance / 4:
        raise TheoryError(
            "advice on duplicates needs weights so varied that only identical genomes share a "
            f"sum; got {len(sizes)} distinct sizes among {problem.length}, {step:.3g} or more apart"
        )


def _even(population: float, experiment: Experiment) -> int:
    """Round a population, to an even number if crossover is paired."""
    step = 2 if experiment.crossover.paired else 1
    return step * round(population / step)
