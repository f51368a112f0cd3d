"""Chapter 6: mutation of a perceptron that stores random patterns."""

from typing import Any

import numpy as np

import gatheory as gt
from gatheory.model.curves import Estimate, Floats
from gatheory.theory import replica, storage
from pytest_gatheory.claims import REFINED
from pytest_gatheory.claims.tools import (
    BOTH,
    Comparisons,
    breed,
    exactly,
    over,
    refined_run,
    side_by_side,
)
from pytest_gatheory.declarations import Ensemble, Lab, claim

_LENGTH, _PATTERNS = 341, 40
_GA = gt.Experiment(
    problem=gt.Storage(_LENGTH, _PATTERNS, "step", start_below=_PATTERNS / 3),
    population=1000,
    generations=40,
    mutation=0.01,
    selection=gt.NoSelection(),
    crossover=gt.NoCrossover(),
)
STEP = Ensemble("fig6_1", _GA, runs=500, models=BOTH)
SQUARE = Ensemble(
    "fig6_2", _GA.but(problem=_GA.problem.but(error="square"), mutation=0.02), runs=100, models=BOTH
)
# Two rounds at rate p flip an allele with probability 2p(1 - p).
DOUBLED = Ensemble(
    "fig6_1_doubled_rate", _GA.but(generations=1, mutation=2 * 0.01 * 0.99), runs=100
)
_ITERATED = "the iterated theory"


def _overshoot(lab: Lab, ensemble: Ensemble, name: str) -> Estimate:
    """Return the iterated theory minus the simulation."""
    theory = lab.predicted(ensemble.experiment)[name].mean
    return lab.simulated(ensemble)[name].scaled(-1).shifted(theory)


def _first_round(lab: Lab, ensemble: Ensemble, name: str, gap: float) -> gt.Comparison:
    simulated, theory = lab.simulated(ensemble)[name], lab.predicted(ensemble.experiment)[name]
    rivals = {"mutation has no effect": theory.mean[0]}
    return gt.Comparison(
        f"{name}, first round", simulated[:2], theory[:2], gt.Percent(gap), rivals=rivals
    )


def _all_rounds(lab: Lab, ensemble: Ensemble, name: str, gap: float) -> gt.Comparison:
    simulated, theory = lab.simulated(ensemble)[name], lab.predicted(ensemble.experiment)[name]
    return gt.Comparison(f"{name}, all rounds", simulated, theory, gt.Percent(gap))


@claim("Rattray (1996), figure 6.1 and (6.27)", "breakdown", "breaks down")
def mutation_inconsistency_fig6_1(lab: Lab) -> Comparisons:
    """For the step error, (6.27) fits the first round of mutation from an unbiased sample. From the
    second round on it overshoots, by about 3 patterns in the mean at worst."""
    yield _all_rounds(lab, STEP, "k1", 40.5)
    yield _first_round(lab, STEP, "k1", 3.1)
    yield gt.Comparison(
        "overshoot of the mean, round 2",
        _overshoot(lab, STEP, "k1")[2],
        0.47,
        gt.Factor(1.00),
        rivals={f"{_ITERATED} at round 2": 0},
    )
    yield _all_rounds(lab, STEP, "k2", 30.7)
    yield _first_round(lab, STEP, "k2", 0.7)
    yield gt.Comparison(
        "overshoot of the mean, at worst",
        _overshoot(lab, STEP, "k1")[14:22],
        3.06,
        gt.Factor(1.01),
        rivals={_ITERATED: 0},
    )


@claim("Rattray (1996), figure 6.2 and (6.31)", "breakdown", "breaks down")
def mutation_inconsistency_fig6_2(lab: Lab) -> Comparisons:
    """For the summed square error, (6.31) fits the first round and fails more slowly: by round 20
    it overshoots by about 0.4."""
    yield _all_rounds(lab, SQUARE, "k1", 5.5)
    yield _first_round(lab, SQUARE, "k1", 2.7)
    yield gt.Comparison(
        "overshoot of the mean, round 20",
        _overshoot(lab, SQUARE, "k1")[20],
        0.39,
        gt.Factor(1.02),
        rivals={_ITERATED: 0},
    )


@claim("Rattray (1996), (6.38) and (6.39)", "breakdown", "breaks down")
def mutation_inconsistency_two_rounds(lab: Lab) -> Comparisons:
    """Two rounds of mutation are one round at twice the rate, in simulation. In the theory they
    cost more, at every rate."""
    twice, once = lab.simulated(STEP)["k1"][2], lab.simulated(DOUBLED)["k1"][1]
    yield gt.Comparison(
        "k1, two rounds against one",
        twice,
        once,
        rivals={_ITERATED: lab.predicted(_GA)["k1"].mean[2]},
    )
    rates, start = np.geomspace(1e-4, 0.03, 8), np.array([12.0, 0, 0, 0])

    def mutated(before: Floats, gamma: float) -> Floats:
        return storage.mutate_step_error(before, _PATTERNS, storage.flip_probability(gamma))

    def excess(rate: float) -> float:
        gamma = 1 - 2 * rate
        return (mutated(mutated(start, gamma), gamma)[0] - 12) / (mutated(start, gamma**2)[0] - 12)

    yield gt.Comparison(
        "rise in two rounds / in one, in the theory",
        exactly(rates, excess)[0],
        1.25,
        gt.AtLeast(),
        rivals={"a consistent theory": 1},
        x_label="mutation rate",
        log="x",
    )


@claim("Rattray (1996), (6.34), (6.36) and (6.37)", "breakdown", "breaks down")
def mutation_inconsistency_stability(lab: Lab) -> Comparisons:
    """Mutation shrinks the mean stability by exactly Γ, (6.34). That contradicts (6.36) and (6.37)
    together, so a mutated population is no longer unbiased."""
    sets, rates = lab.repeats(100), np.array([0, 0.01, 0.03, 0.1])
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
            breed(lab, start, 100, keep=True, mutation=rate, selection=gt.NoSelection()).alleles(1)
        )
        unbiased = storage.mean_stability(np.sum(after < 0, 2).mean(1), _PATTERNS)
        return [
            after.mean((1, 2)) - (1 - 2 * rate) * before.mean((1, 2)),
            after.mean((1, 2)) - unbiased,
        ]

    error = np.sum(before < 0, 2).mean(keepdims=True)[0]
    flips = np.array([storage.flip_probability(1 - 2 * rate) for rate in rates])
    clash = (1 - 2 * rates - (1 - 2 * flips)) * storage.mean_stability(error, _PATTERNS)
    exact, biased = over(rates, shrinkage)
    options: dict[str, Any] = {"x_label": "mutation rate"}
    yield gt.Comparison(
        "mean stability minus (6.34)", exact, 0, rivals={"(6.36) with (6.37)": -clash}, **options
    )
    yield gt.Comparison(
        "mean stability minus (6.36)",
        biased,
        clash,
        gt.Percent(2.6),
        rivals={"still unbiased": 0},
        **options,
    )


@claim("Rattray (1996), section 6.2.2 and (6.17) to (6.20)", "identity")
def critical_capacity(lab: Lab) -> Comparisons:
    """The replica-symmetric entropy of error-free genomes vanishes at 0.8331 patterns per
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


@claim(REFINED, "approximation", "beyond")
def refined_fig6_1_and_fig6_2(lab: Lab) -> Comparisons:
    """Applying mutation once with Γᵗ predicts both errors at every round."""
    yield from refined_run(lab, STEP, "step error", k1=0.2, k2=0.6)
    yield from refined_run(lab, SQUARE, "square error", k1=0.1, k2=0.3)
