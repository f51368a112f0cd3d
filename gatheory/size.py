"""Sizing advice from the theory. Each answer states its assumptions and can check itself."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Annotated

import numpy as np
from msgspec import Meta

import gatheory as gt
from gatheory.model.curves import Curves, Estimate
from gatheory.model.errors import GatheoryError, TheoryError
from gatheory.model.experiment import Experiment, Noise
from gatheory.model.operators import Boltzmann
from gatheory.model.problems import OneMax, Paramagnet, Perceptron, SubsetSum
from gatheory.model.record import checked
from gatheory.stats.bands import AtLeast, AtMost, Factor, Percent, extent
from gatheory.stats.comparison import Comparison, judge
from gatheory.stats.verdict import Verdict
from gatheory.theory.expansions import resized_population

_Overlap = Annotated[float, Meta(gt=0, lt=1, description="a number between 0 and 1, exclusive")]
_Simulate = Callable[[Experiment], Curves]
_POPULATION_RATIOS = (2, math.e, 3.5, 4.5, 6)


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
    if not isinstance(experiment.selection, Boltzmann):
        kind = experiment.selection.kind()
        raise TheoryError(f"advice on {question} needs boltzmann selection; got {kind}")
    return experiment.selection.strength


def noise(experiment: Experiment) -> Advice:
    """Return the population at which a noisy GA keeps up with itself without the noise, (5.7)."""
    given, kind = experiment.noise, experiment.problem.kind()
    if given == Noise() or not isinstance(experiment.problem, OneMax | Paramagnet):
        raise TheoryError(
            "advice needs a onemax or paramagnet problem with [noise], a perceptron, or a "
            f"subset-sum; got {kind} with {given}"
        )
    strength, clean = _strength(experiment, "noise"), experiment.but(noise=Noise())
    if strength > 0.5 or experiment.selection.sampling != "roulette":
        raise TheoryError(
            "resizing holds for roulette sampling and strength up to 0.5; "
            f"got {experiment.selection}"
        )
    relative, assumptions = given.relative_variance, []
    if given.variance:
        relative = given.variance / float(gt.predict(clean)["k2"].mean.min())
        assumptions.append(
            f"the worst generation, when the noise is {relative:.3g} times k2; at other times this "
            "population does better than the noise-free one"
        )
    if strength**2 * relative > 4:
        raise TheoryError(
            f"resizing holds while (beta sigma)^2 is at most 4; got {strength**2 * relative:.3g}. "
            "Lower the strength, or average several evaluations"
        )
    population = _even(resized_population(clean.population, strength, relative), clean)
    resized = experiment.but(population=population)

    def checks(simulate: _Simulate) -> Iterator[Comparison]:
        goal, reached = simulate(clean)["k1"], simulate(resized)["k1"]
        if given.variance:
            yield Comparison("k1", reached, goal.shifted(-0.025 * extent(goal.mean)), AtLeast())
        else:
            yield Comparison("k1", reached, goal, Percent(2.0))

    return Advice(
        f"Use population {population} to keep up with {clean.population} without noise.",
        population,
        resized,
        (
            "Gaussian noise, drawn afresh for each evaluation",
            "beta scaled by the spread of the noise-free phenotypes",
            "that mean fitness matters, to 2.5% of its range; the best member will be higher",
            *assumptions,
        ),
        checks,
    )


def batch(experiment: Experiment, overlap: float = 0.8) -> Advice:
    """Return the population and batch schedule that reach a mean `overlap` on the fewest patterns.

    All candidates follow (5.22), so all learn as fast as an infinite batch does at the
    experiment's `match_population` or, without one, at its `population`.
    """
    overlap = checked("overlap", overlap, _Overlap)
    if not isinstance(experiment.problem, Perceptron):
        raise TheoryError(f"advice on batch needs a perceptron; got {experiment.problem.kind()}")
    _strength(experiment, "batch")
    matched = experiment.match_population or experiment.population
    problem = Perceptron(experiment.problem.length, match_population=matched)
    predictions, refusals = {}, []
    for ratio in _POPULATION_RATIOS:
        candidate = experiment.but(problem=problem, population=_even(matched * ratio, experiment))
        try:
            predictions[candidate] = gt.predict(candidate)
        except TheoryError as refusal:
            refusals.append(refusal)
    if not predictions:
        raise refusals[0]
    candidates = list(predictions)
    costs = {each: _cost(each, curves, overlap) for each, curves in predictions.items()}
    best = min(candidates, key=lambda candidate: costs[candidate].mean[0])
    generations = int(np.argmax(predictions[best]["k1"].mean >= overlap))
    batches = tuple(predictions[best]["batch"].mean[:generations].astype(int).tolist())

    def checks(simulate: _Simulate) -> Iterator[Comparison]:
        spent = _cost(best, simulate(best), overlap)
        yield Comparison("patterns", spent, costs[best], Factor(1.0), x_label="population")
        for other in (candidates[0], candidates[-1]):
            if other != best:
                limit = _cost(other, simulate(other), overlap).scaled(1.1)
                name = f"patterns (against 110% of population {other.population}'s)"
                yield Comparison(name, spent, limit, AtMost(), x_label="population")

    samples = ", ".join(f"{batches[g]} at {g}" for g in range(0, generations, -(-generations // 6)))
    return Advice(
        f"Use population {best.population} with match_population {matched}: overlap {overlap:g} "
        f"takes {generations} generations and {costs[best].mean[0]:.3g} patterns.\n"
        f"Patterns per evaluation, by generation: {samples}.",
        best.population,
        best,
        (
            "that evaluating patterns is the only cost",
            "a fresh batch for every evaluation, sized by (5.22) from the population's overlaps",
            f"a choice among the populations {[each.population for each in candidates]}, where "
            "the theory is accurate; the minimum is broad",
        ),
        checks,
        batches,
    )


def _cost(experiment: Experiment, curves: Curves, overlap: float) -> Estimate:
    """Return the patterns used until the mean overlap reaches `overlap`."""
    k1, batches = curves["k1"], curves["batch"]
    end = 1 + int(np.argmax(k1.mean[1:] >= overlap))
    if k1.mean[end] < overlap:
        raise GatheoryError(
            f"overlap {overlap:g} is not reached in {experiment.generations} generations, only "
            f"{k1.mean.max():.3f}; raise generations, or lower overlap"
        )
    # The last generation counts in part. Errors add up, whatever their correlation.
    patterns_per_overlap = batches.mean[end - 1] / (k1.mean[end] - k1.mean[end - 1])
    cost = batches.mean[:end].sum() - patterns_per_overlap * (k1.mean[end] - overlap)
    error = batches.se[:end].sum() + patterns_per_overlap * k1.se[end]
    axis, mean, se, skew = np.array([[experiment.population], [cost], [error], [0]])
    return Estimate(axis, mean, se, skew, k1.runs).scaled(experiment.population)


def duplicates(experiment: Experiment) -> Advice:
    """Return the generation after which duplicates make a subset sum's best member worse."""
    if not isinstance(experiment.problem, SubsetSum):
        raise TheoryError(
            f"advice on duplicates needs a subset-sum; got {experiment.problem.kind()}"
        )
    best = gt.predict(experiment)["best"].mean
    peak = int(best.argmax())
    falls = best[-1] < 1.1 * best[peak]
    stop = peak if falls else experiment.generations

    def checks(simulate: _Simulate) -> Iterator[Comparison]:
        found = simulate(experiment)["best"]
        yield Comparison("best", found[stop], best[stop], Factor(1.5))
        later = found[stop:]
        yield Comparison("best, never twice as good later", later, best[stop] / 2, AtMost())

    return Advice(
        f"Duplicates end progress at generation {peak}, with a best fitness of {best[peak]:.3g}."
        if falls
        else f"Duplicates do not end progress within {stop} generations; try more generations.",
        stop,
        experiment.but(generations=stop),
        (
            "the best member of each generation, averaged over runs, with no elitism",
            "weights varied enough that only identical genomes share a phenotype",
            "a broad peak: a tenth more or fewer generations matter little",
        ),
        checks,
    )


def _even(population: float, experiment: Experiment) -> int:
    """Round a population, to an even number if crossover is paired."""
    step = 2 if experiment.crossover.paired else 1
    return step * round(population / step)
