"""Chapter 3: one round of selection by weights that depend on fitness alone."""

from typing import Any

import numpy as np

import gatheory as gt
from gatheory.model.curves import Floats
from gatheory.theory import expansions
from gatheory.theory.selection import select, select_infinite, select_to_first_order
from gatheory.theory.weights import Fitness, boltzmann
from pytest_gatheory.claims.tools import (
    GAUSSIAN,
    INFINITE,
    POOL,
    Comparisons,
    breed,
    exactly,
    gaussian_pool,
    over,
    side_by_side,
    strictly,
)
from pytest_gatheory.declarations import Lab, claim

SKEWED = np.array([0, 1, -0.3, 0.4])
WEAK = np.linspace(0, 0.3, 7)  # The thesis's figures for haploids have strengths up to 0.3.


def _exact(parent: Floats, beta: float, size: int) -> Floats:
    return np.append(*select(boltzmann(parent, beta), size))


def _first_order(parent: Floats, beta: float, size: int) -> Floats:
    return np.append(*select_to_first_order(boltzmann(parent, beta), size))


@claim("Rattray (1996), (3.5), (3.12) and (3.17)")
def exact_in_population_size(lab: Lab) -> Comparisons:
    """Quadrature gives every cumulant after Boltzmann selection among ten, and the duplication,
    at any strength. A Gaussian parent comes out negatively skewed."""
    betas = (0, 0.3, 0.6, 1, 1.5, 2, 3)
    observed = over(betas, lambda beta: gaussian_pool(lab, 20_000, 10, beta))
    rivals = {
        INFINITE: exactly(betas, lambda beta: [*select_infinite(boltzmann(GAUSSIAN, beta)), 0])
    }
    expected = exactly(betas, lambda beta: _exact(GAUSSIAN, beta, 10))
    yield from side_by_side(POOL, observed, expected, rivals, x_label="strength β")
    yield strictly(f"{POOL[2]}, sign", observed[2][1:], "below", x_label="strength β")


@claim(
    "Rattray (1996), (3.9), (3.14) and (3.20)",
    "approximation",
)
def expansion_in_one_over_p(lab: Lab) -> Comparisons:
    """The expansion in 1/P is accurate for weak selection: here at P = 50 and up to the strength
    0.3 of figure 4.3, from a Gaussian parent and from a skewed one."""
    parents = {
        "Gaussian": (GAUSSIAN, (0.0, 3.0, 4.0, 22.8, 2.6)),
        "skewed": (SKEWED, (0.0, 0.2, 2.2, 31.3, 2.3)),
    }
    for case, (parent, gaps) in parents.items():
        yield from side_by_side(
            [f"{name}, {case}" for name in POOL],
            exactly(WEAK, lambda beta: _exact(parent, beta, 50)),
            exactly(WEAK, lambda beta: _first_order(parent, beta, 50)),
            {INFINITE: exactly(WEAK, lambda beta: [*select_infinite(boltzmann(parent, beta)), 0])},
            gaps,
            x_label="strength β",
        )


@claim(
    "Rattray (1996), section 3.3.2",
    "breakdown",
    found="It gives too little variance. The exact result follows the simulation throughout.",
)
def variance_shoulder(lab: Lab) -> Comparisons:
    """The weak selection approximation breaks down near the shoulder in the variance after
    selection, at β′ = 0.5, where β = β′ √(2 ln P / K₂)."""
    scaled, options = np.linspace(0, 1, 9), dict[str, Any](x_label="scaled strength β′")
    for size, floor, gap in ((32, 2000, 64.2), (256, 400, 58.9)):
        unit, case = np.sqrt(2 * np.log(size)), f"P = {size}"
        (observed,) = over(scaled, lambda b: gaussian_pool(lab, floor, size, b * unit)[1])
        (exact,) = exactly(scaled, lambda b: _exact(GAUSSIAN, b * unit, size)[1])
        (expansion,) = exactly(scaled[:5], lambda b: _first_order(GAUSSIAN, b * unit, size)[1])
        yield gt.Comparison(f"{POOL[1]}, {case}", observed, exact, rivals={INFINITE: 1}, **options)
        yield gt.Comparison(
            f"the expansion's K₂, {case}", exact[:5], expansion, gt.Percent(gap), **options
        )
        yield strictly(
            f"K₂ at the shoulder, {case}", observed[4], "above", expansion.mean[4], **options
        )


@claim("Rattray (1996), (3.21)", "approximation")
def weak_selection_series(lab: Lab) -> Comparisons:
    """For weak selection the series (3.21) give the first three cumulants, and so the negative
    skew that a finite population acquires: here at P = 50, up to the strength 0.3."""
    yield from side_by_side(
        POOL[:3],
        exactly(WEAK, lambda beta: _exact(GAUSSIAN, beta, 50)),
        exactly(WEAK, lambda beta: expansions.directional(GAUSSIAN, beta, 50)),
        {INFINITE: exactly(WEAK, lambda beta: [beta, 1, 0])},
        gaps=(0.2, 4.6, 11.3),
        x_label="strength β",
    )


@claim("Rattray (1996), (3.22) and (5.6)", "correction")
def skew_lowers_duplication(lab: Lab) -> Comparisons:
    """Negative skew lowers duplication, with or without noise: the K₃ term of (3.22) and (5.6)
    has a plus sign, where the thesis prints a minus."""
    skews, size, beta = np.linspace(-0.3, 0.3, 7), 1000, 0.2
    for noise, gap in ((0, 1.9), (4, 1.8)):
        fitness = Fitness(variance=lambda r: 0 * r + noise)
        exact = np.array(
            [select(boltzmann(np.array([0, 1, k3, 0.4]), beta, fitness), size)[1] for k3 in skews]
        )
        series = np.array(
            [expansions.duplication(np.array([0, 1, k3, 0.4]), beta, size, noise) for k3 in skews]
        )
        yield gt.Comparison(
            f"change in P Σp² due to skew, noise variance {noise}",
            gt.Estimate.exact(size * (exact - exact[3]), skews),
            size * (series - series[3]),
            gt.Percent(gap),
            rivals={"the printed sign": size * (series[3] - series)},
            x_label="third cumulant K₃",
        )


@claim("Rattray (1996), (3.1), (3.15), (4.45), (5.19), (7.9) and (7.30)", "self-test")
def scheduled_strength(lab: Lab) -> Comparisons:
    """In a whole generation, each member of a given population breeds in proportion to
    exp(β F), with its problem's fitness F and schedule for β."""
    ones = np.array([9, 2, 12, 5, 7, 15, 3, 11, 6, 14, 8, 13])
    genomes = np.where((np.arange(16) + 3 * np.arange(12)[:, None]) % 16 < ones[:, None], 1.0, -1.0)
    sums, signs = genomes.sum(1), np.where(np.arange(16) < 5, 1, -1)
    weights, overlaps = np.linspace(-0.5, 1, 16), sums / 16
    weighted, switched = genomes @ weights, genomes @ -signs
    diploids = (sums[:6] + sums[6:] + (1 - genomes[:6] * genomes[6:]) @ signs) / 2
    slope = 1 / (np.pi * np.sqrt(1 - overlaps.mean() ** 2))
    # Each problem with its phenotypes, and its log weights at unit strength.
    cases = {
        gt.OneMax(16): (sums, sums / sums.std()),
        gt.Paramagnet(16, tuple(weights)): (weighted, weighted / weighted.std()),
        gt.SubsetSum(16, 3, tuple(weights)): (weighted, -((weighted - 3) ** 2) / weighted.var()),
        gt.Perceptron(16): (overlaps, -np.arccos(overlaps) / (np.pi * slope * overlaps.std())),
        gt.Diploid(16, 5): (sums, np.tile(diploids, 2) / sums.std()),
        gt.Switching(16, 0, 5): (switched, switched / switched.std()),
    }
    strengths = np.array([0, 0.3, 0.8])
    for problem, (phenotypes, logs) in cases.items():
        (observed,) = over(
            strengths,
            lambda b: breed(lab, genomes, 40_000, problem=problem, selection=gt.Boltzmann(b))["k1"][
                :, 1
            ],
        )
        expected, rival = (
            [np.average(phenotypes, weights=np.exp(factor * b * logs)) for b in strengths]
            for factor in (1, 1.04)
        )
        yield gt.Comparison(
            f"k1, {problem.kind()}",
            observed,
            expected,
            rivals={"strength 4% higher": rival},
            x_label="strength",
        )
