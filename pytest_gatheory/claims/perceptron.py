"""Sections 5.4.1, 5.4.2 and 5.4.5: a perceptron that learns from a teacher."""

from functools import partial

import numpy as np

import gatheory as gt
from gatheory.model.curves import Floats
from gatheory.model.patterns import error_probabilities
from gatheory.theory import weights
from gatheory.theory.selection import select_infinite
from pytest_gatheory.claims.tools import (
    BOTH,
    Charts,
    Comparisons,
    against_model,
    boltzmann_ga,
    cases_overlaid,
    exactly,
    excess,
    joined,
    over,
    side_by_side,
    steps,
    strictly,
    weigh,
)
from pytest_gatheory.declarations import Ensemble, Lab, claim, figure

_GA = boltzmann_ga(
    gt.Perceptron(155),
    gt.BitSimulated(),
    population=80,
    generations=150,
    mutation=0.005,
    strength=0.3,
)
INFINITE_BATCH, LARGE_BATCH, SMALL_BATCH = (
    Ensemble(
        f"fig5_3_lambda_{name}",
        _GA.but(problem=gt.Perceptron(155, batch=batch)),
        runs=1000,
        floor=1000,
        models=BOTH if batch == 60 else ("thesis",),
    )
    for name, batch in (("inf", None), ("065", 101), ("039", 60))
)
_CASES = {"infinite batch": INFINITE_BATCH, "λ = 0.65": LARGE_BATCH, "λ = 0.39": SMALL_BATCH}
_INVERSE_BATCHES = 0, 1 / 0.65, 1 / 0.39


@claim("ours; Rattray (1996) announces (5.16a) as the limit of large N", "extension")
def error_given_overlap(lab: Lab) -> Comparisons:
    """On real patterns the error rate is a staircase in the number of wrong weights. The
    arccos(R)/π of (5.16a) is its large-N limit, and is visibly off at N = 31."""
    length, wrong = 31, np.arange(13)
    sums = np.cumsum(
        2 * lab.rng.integers(2, size=(lab.repeats(60_000), length), dtype=np.int8) - 1, 1
    )
    teacher = sums[:, -1]
    yield from side_by_side(
        ["error rate"],
        over(wrong, lambda d: (teacher >= 0) != (teacher - 2 * sums[:, d - 1] * (d > 0) >= 0)),
        [error_probabilities(length)[wrong]],
        {"(5.16a)": [weights.error_rate(1 - 2 * wrong / length)]},
        x_label="wrong weights",
    )


@claim("Rattray (1996), (5.14) and (5.16)", "self-test")
def fresh_batches(lab: Lab) -> Comparisons:
    """Each evaluation has a batch of its own: errors are binomial, and independent between equal
    students."""
    wrong = np.array([1, 5, 20, 60, 120])
    rates = error_probabilities(155)[wrong]

    def moments(batch: int, count: int) -> list[Floats]:
        students = np.full((lab.repeats(2000), 8), 155.0 - 2 * count)
        errors = -weigh(lab, students, problem=gt.Perceptron(155, batch=batch)).fitness
        return [errors.mean(1) / batch, errors.var(1, ddof=1) / batch]

    for batch in (101, 20_000):
        yield from side_by_side(
            (f"error rate, batch {batch}", f"variance per pattern, batch {batch}"),
            over(wrong, partial(moments, batch)),
            [rates, rates * (1 - rates)],
            {"one batch for the whole population": [rates, 0 * rates]},
            x_label="wrong weights",
            log="x",
        )


@claim(
    "Rattray (1996), (5.17) to (5.19)",
    "approximation",
    found="The gap is largest at the highest overlap.",
)
def linearised_error(lab: Lab) -> Comparisons:
    """Selection on the training error acts as selection on the overlap with strength kβ, so the
    scaled strength sets the gain: here for figure 5.3's smallest batch, up to its last overlap."""
    overlaps = np.linspace(0, 0.9, 10)

    def gain(overlap: float) -> float:
        variance = (1 - overlap**2) / 155
        now = weights.evaluation(SMALL_BATCH.experiment, overlap, variance, discrete=True)
        members = weights.boltzmann(np.array([overlap, variance, 0, 0]), now.beta, now.fitness)
        return (select_infinite(members)[0] - overlap) / np.sqrt(variance)

    rivals = {"k without its √(1 - K₁²)": [0.3 / np.sqrt(1 - overlaps**2)]}
    yield from side_by_side(
        ["gain in K₁ / √K₂"],
        exactly(overlaps, gain),
        [0.3 + 0 * overlaps],
        rivals,
        (7.1,),
        x_label="mean overlap K₁",
    )


@figure("5.3", in_paper=3)
def fig5_3(lab: Lab) -> Charts:
    """The mean and variance of the overlap with the teacher, for an infinite batch and for batches
    of λN patterns. N = 155, P = 80, mutation 0.005, strength 0.3, bit-simulated crossover."""
    yield from cases_overlaid(lab, _CASES, "Ds^", k1="mean overlap κ₁", k2="k2")


@claim("Rattray (1996), figure 5.3", "approximation", figure=fig5_3)
def fig5_3_learning(lab: Lab) -> Comparisons:
    """The theory follows the overlap's mean and variance, with a slight systematic error for the
    smallest batch. A smaller batch gives worse performance."""
    rivals = {"infinite batch": lab.predicted(_GA)}
    yield from against_model(lab, INFINITE_BATCH, {}, "infinite batch", k1=0.3, k2=0.4)
    yield from against_model(lab, LARGE_BATCH, rivals, "λ = 0.65", k1=1.0, k2=1.0)
    yield from against_model(lab, SMALL_BATCH, rivals, "λ = 0.39", k1=1.9, k2=1.9)
    yield strictly("theory minus κ₁, λ = 0.39", excess(lab, SMALL_BATCH, "k1")[100:131], "above")
    means = joined([lab.simulated(each)["k1"][90] for each in _CASES.values()], _INVERSE_BATCHES)
    yield strictly("change in κ₁, generation 90", steps(means), "below", x_label="1 / λ")


@figure("5.4", in_paper=4)
def fig5_4(lab: Lab) -> Charts:
    """The largest overlap with the teacher, in the runs of figure 5.3."""
    yield from cases_overlaid(lab, _CASES, "Ds^", best="largest overlap")


@claim("Rattray (1996), figure 5.4", "approximation", figure=fig5_4)
def fig5_4_best_overlap(lab: Lab) -> Comparisons:
    """The theory follows the largest overlap in the same runs."""
    rivals = {"infinite batch": lab.predicted(_GA)}
    yield from against_model(lab, INFINITE_BATCH, {}, "infinite batch", best=0.5)
    yield from against_model(lab, LARGE_BATCH, rivals, "λ = 0.65", best=1.4)
    yield from against_model(lab, SMALL_BATCH, rivals, "λ = 0.39", best=2.5)


@claim(
    "Rattray (1996), figure 5.4 and section 5.4.5",
    "contradiction",
    figure=fig5_4,
    found="As we compute it, the theory is slightly too high there, for all three batches.",
)
def fig5_4_late_underestimate(lab: Lab) -> Comparisons:
    """The theory slightly underestimates the largest overlap towards the end of each run."""
    last = joined([excess(lab, each, "best")[-1] for each in _CASES.values()], _INVERSE_BATCHES)
    name = "theory minus the best, generation 150"
    yield strictly(name, last, "above", opposite="an underestimate", x_label="1 / λ")
