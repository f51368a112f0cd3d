"""Chapter 6: mutation of a perceptron that stores random patterns."""

from typing import Any

import numpy as np

import gatheory as gt
from gatheory.model.curves import Estimate, Floats
from gatheory.plot.charts import Chart
from gatheory.theory import replica, storage
from pytest_gatheory.claims import REFINED
from pytest_gatheory.claims.tools import (
    BOTH,
    Charts,
    Comparisons,
    against_model,
    breed,
    exactly,
    excess,
    over,
    refined_run,
    side_by_side,
    strictly,
    trace,
)
from pytest_gatheory.declarations import Ensemble, Lab, claim, figure

_LENGTH, _PATTERNS = 341, 40
_GA = gt.Experiment(
    problem=gt.Storage(_LENGTH, _PATTERNS, "step", start_below=_PATTERNS / 3),
    population=1000,
    generations=40,
    mutation=0.01,
    selection=gt.NoSelection(),
    crossover=gt.NoCrossover(),
)
STEP = Ensemble("fig6_1", _GA, runs=500, floor=300, models=BOTH)
SQUARE = Ensemble(
    "fig6_2", _GA.but(problem=_GA.problem.but(error="square"), mutation=0.02), runs=100, models=BOTH
)
TWICE = Ensemble("two_rounds", _GA.but(generations=2), runs=100, models=())
# Two rounds at rate p flip an allele with probability 2p(1 - p).
DOUBLED = Ensemble(
    "fig6_1_doubled_rate", _GA.but(generations=1, mutation=2 * 0.01 * 0.99), runs=100
)
_ITERATED = "the iterated theory"


def _first_round(lab: Lab, ensemble: Ensemble, name: str, gap: float) -> gt.Comparison:
    simulated, theory = lab.simulated(ensemble)[name], lab.predicted(ensemble.experiment)[name]
    rivals = {"mutation has no effect": theory.mean[0]}
    return gt.Comparison(
        f"{name}, first round", simulated[:2], theory[:2], gt.Percent(gap), rivals=rivals
    )


@figure("6.1")
def fig6_1(lab: Lab) -> Charts:
    """The step error of 1,000 configurations that start below a third of the patterns and are then
    only mutated, at rate 0.01. N = 341, 40 patterns."""
    traces = [
        trace(lab, STEP, "k1", label="mean", symbol="s"),
        trace(lab, STEP, "k2", label="variance", symbol="^"),
    ]
    yield Chart("step error", traces)


@claim(
    "Rattray (1996), figure 6.1, (6.27) and section 6.4.1",
    "breakdown",
    figure=fig6_1,
    headline="The theory of mutation for a perceptron that stores patterns fits one round, and "
    "fails from the second.",
    found="It overshoots the mean error by up to 3 patterns, 41% of the whole rise that it "
    "predicts.",
)
def mutation_inconsistency_fig6_1(lab: Lab) -> Comparisons:
    """For the step error, (6.27) describes the first round of mutation from an unbiased sample.
    After that it diverges from the simulation."""
    yield from against_model(lab, STEP, {}, k1=40.5, k2=30.7)
    yield _first_round(lab, STEP, "k1", 3.1)
    yield _first_round(lab, STEP, "k2", 0.7)
    for name, label in (("k1", "mean"), ("k2", "variance")):
        yield strictly(f"overshoot of the {label}", excess(lab, STEP, name)[2:], "above")
    yield strictly("overshoot of the mean, at worst", excess(lab, STEP, "k1")[17], "above", 2.9)


@figure("6.2")
def fig6_2(lab: Lab) -> Charts:
    """The mean summed square error in the experiment of figure 6.1, at mutation rate 0.02."""
    yield Chart("summed square error", [trace(lab, SQUARE, "k1", label="mean", symbol="s")])


@claim(
    "Rattray (1996), figure 6.2, (6.31) and section 6.4.1",
    "breakdown",
    figure=fig6_2,
    found="From round 20 on it is too high, by about 0.4.",
)
def mutation_inconsistency_fig6_2(lab: Lab) -> Comparisons:
    """For the summed square error the theory is better, but it still deviates significantly."""
    yield from against_model(lab, SQUARE, {}, k1=5.5)
    yield _first_round(lab, SQUARE, "k1", 2.7)
    yield strictly("overshoot of the mean", excess(lab, SQUARE, "k1")[20:], "above")


@claim("Rattray (1996), (6.38) and (6.39)", "breakdown")
def mutation_inconsistency_two_rounds(lab: Lab) -> Comparisons:
    """Two rounds of mutation are one round at twice the rate, in simulation. In the theory they
    cost more."""
    twice, once = lab.simulated(TWICE)["k1"][2], lab.simulated(DOUBLED)["k1"][1]
    yield gt.Comparison(
        "k1, two rounds against one",
        twice,
        once,
        rivals={_ITERATED: lab.predicted(_GA)["k1"].mean[2]},
    )
    rates, start = np.geomspace(1e-4, 0.03, 8), np.array([12.0, 0, 0, 0])

    def mutated(before: Floats, gamma: float) -> Floats:
        return storage.mutate_step_error(before, _PATTERNS, storage.flip_probability(gamma))

    def rises(rate: float) -> Floats:
        gamma = 1 - 2 * rate
        after = mutated(start, gamma**2)[0], mutated(mutated(start, gamma), gamma)[0]
        return np.array(after) - start[0]

    in_one, in_two = exactly(rates, rises)
    options: dict[str, Any] = {"x_label": "mutation rate", "log": "xy"}
    yield gt.Comparison("the theory's rise in error", in_one, in_two, gt.Factor(1.41), **options)
    yield strictly("its rise in two rounds", in_two, "above", in_one.mean, **options)


@claim("Rattray (1996), (6.34), (6.36) and (6.37)", "breakdown")
def mutation_inconsistency_stability(lab: Lab) -> Comparisons:
    """Mutation shrinks the mean stability by exactly Γ, (6.34). That contradicts (6.36) and (6.37)
    together, so a mutated population is no longer unbiased."""
    sets, rates = lab.repeats(150), np.array([0, 0.01, 0.02])
    patterns, candidates = (
        2 * lab.rng.integers(2, size=(sets, rows, _LENGTH), dtype=np.int8).astype(np.float32) - 1
        for rows in (_PATTERNS, 160)
    )

    def stabilities(genomes: Any) -> Floats:
        return genomes @ patterns.transpose(0, 2, 1) / np.sqrt(_LENGTH)

    # Choosing by error alone leaves the genomes unbiased, given their error.
    errors = np.count_nonzero(stabilities(candidates) < 0, 2)
    start = np.take_along_axis(candidates, errors.argsort(1, kind="stable")[:, :20, None], 1)
    before = stabilities(start)

    def shrinkage(rate: float) -> list[Floats]:
        after = stabilities(
            breed(lab, start, 150, keep=True, mutation=rate, selection=gt.NoSelection()).alleles(1)
        )
        unbiased = storage.mean_stability(np.sum(after < 0, 2).mean(1), _PATTERNS)
        return [
            after.mean((1, 2)) - (1 - 2 * rate) * before.mean((1, 2)),
            after.mean((1, 2)) / unbiased,
        ]

    error = np.sum(before < 0, 2).mean(keepdims=True)[0]
    flips = np.array([storage.flip_probability(1 - 2 * rate) for rate in rates])
    clash = (1 - 2 * rates - (1 - 2 * flips)) * storage.mean_stability(error, _PATTERNS)
    exact, biased = over(rates, shrinkage)
    options: dict[str, Any] = {"x_label": "mutation rate"}
    yield gt.Comparison(
        "mean stability minus (6.34)", exact, 0, rivals={"(6.36) with (6.37)": -clash}, **options
    )
    name = "mean stability / (6.36)"
    yield gt.Comparison(f"{name}, unbiased", biased[0], 1, gt.Percent(0.1), **options)
    yield gt.Comparison(f"{name}, mutated", biased[1:], 1, gt.Percent(17.1), **options)
    yield strictly(f"{name}, sign", biased[-1], "above", 1, opposite="still unbiased", **options)


@claim("Rattray (1996), section 6.2.2 and (6.17) to (6.20)", "identity", found="It is 0.8331.")
def critical_capacity(lab: Lab) -> Comparisons:
    """The replica-symmetric entropy of error-free genomes vanishes at about 0.83 patterns per
    weight."""
    capacity = Estimate.exact(replica.critical_capacity())
    yield gt.Comparison(
        "critical capacity",
        capacity,
        0.8331,
        gt.Exact(1e-4),
        rivals={"annealed": 1},
        x_label="error E",
    )


@claim("Rattray (1996), (6.19), (6.21), (6.24) and (6.27a)", "approximation")
def annealed_limit(lab: Lab) -> Comparisons:
    """At low capacity the replica-symmetric result for mutation reduces to the annealed one."""
    gammas = np.linspace(0.5, 0.98, 7)
    yield gt.Comparison(
        "generating function at q = 0",
        exactly(gammas, lambda gamma: replica.replica_symmetric_step(0.3, -0.7, gamma, 0))[0],
        [replica.annealed_step(0.3, -0.7, gamma) for gamma in gammas],
        x_label="Γ",
    )
    flips = np.array([storage.flip_probability(gamma) for gamma in gammas])
    yield gt.Comparison(
        "error rate after mutation, λ = 40/341",
        exactly(gammas, lambda gamma: replica.error_rate_after_mutation(40 / 341, 1 / 3, gamma))[0],
        (1 + flips) / 3,
        gt.Percent(0.2),
        rivals={"an additive problem (Δ = pₘ)": (1 + (1 - gammas) / 2) / 3},
        x_label="Γ",
    )


@claim("Rattray (1996), (6.29) to (6.32)", "identity")
def square_error_after_mutation(lab: Lab) -> Comparisons:
    """The mean summed square error after mutation, (6.31), is the slope of (6.29), provided that
    the arctangent is taken between 0 and π."""
    gammas, x = np.linspace(-0.9, 0.9, 10), 1.3
    error, nu = 1 / (x * x * (1 + x)), (1 - x * x) / 2
    slopes = exactly(
        gammas,
        lambda g: (
            (replica.annealed_square(1e-5, nu, g) - replica.annealed_square(-1e-5, nu, g)) / 2e-5
        ),
    )
    yield from side_by_side(
        ["error per pattern after mutation"],
        slopes,
        exactly(gammas, lambda gamma: storage.mutate_square_error(error, 1, gamma)),
        {"as for the step error": [error + (1 - 2 * error) * np.arccos(gammas) / np.pi]},
        band=gt.Exact(1e-6),
        x_label="Γ",
    )


@claim(REFINED, "extension")
def refined_fig6_1(lab: Lab) -> Comparisons:
    """Applying mutation once with Γᵗ predicts the step error at every round."""
    yield from refined_run(lab, STEP, k1=0.2, k2=0.6)


@claim(REFINED, "extension")
def refined_fig6_2(lab: Lab) -> Comparisons:
    """Applying mutation once with Γᵗ predicts the summed square error at every round."""
    yield from refined_run(lab, SQUARE, k1=0.1, k2=0.3)
