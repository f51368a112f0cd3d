"""Sections 4.5, 4.6 and 4.9: what selection does to the correlation between genomes."""

from itertools import product
from typing import Any

import numpy as np
from scipy.special import ndtri

import gatheory as gt
from gatheory.model.curves import Floats
from gatheory.theory import correlation, cumulants, expansions
from gatheory.theory.ansatz import Ansatz
from gatheory.theory.binomial import binomial
from gatheory.theory.bit_simulated import select_sites
from gatheory.theory.selection import Members, select
from gatheory.theory.sites import Genotypes, Sites
from gatheory.theory.weights import boltzmann
from pytest_gatheory.claims.tools import (
    INFINITE,
    Comparisons,
    breed,
    columns,
    exactly,
    over,
    side_by_side,
    weigh,
)
from pytest_gatheory.declarations import Lab, claim

THREE_SITES = np.array([0.3, -0.6, 0.8])


def _typical_sites(ansatz: Ansatz, length: int) -> Floats:
    """Return mean alleles at evenly spaced quantiles of the ansatz."""
    return np.tanh(ansatz.z + np.sqrt(ansatz.variance) * ndtri((np.arange(length) + 0.5) / length))


def _draw(lab: Lab, floor: int, size: int, means: Floats) -> Floats:
    """Return populations with independent sites, as runs by genomes by sites."""
    uniform = lab.rng.random((lab.repeats(floor), size, len(means)), np.float32)
    return 2 * (uniform < (1 + means) / 2).astype(np.float32) - 1


def _selected_sites(lab: Lab, alleles: Floats, fitness: Floats, beta: float) -> Floats:
    """Return each site's mean allele in the pool, as runs by sites."""
    return np.einsum("rg,rgs->rs", weigh(lab, fitness, beta).probabilities, alleles)


@claim("Rattray (1996), (4.30), (4.31) and (4.39)", "approximation")
def correlation_after_selection(lab: Lab) -> Comparisons:
    """From a maximum entropy population of 30, selection raises q by a natural increase and a
    duplication term."""
    length, size, strengths = 60, 30, np.array([0, 0.15, 0.3, 0.45, 0.6])
    ansatz = Ansatz(Sites(np.ones(1), np.array([length])), z=0.4, variance=0.3)
    parent = ansatz.sites.cumulants(ansatz.moments)
    alleles = _draw(lab, 2000, size, _typical_sites(ansatz, length))
    before = (size * np.mean(alleles.mean(1, dtype=float) ** 2, 1) - 1) / (size - 1)

    def observed(strength: float) -> Floats:
        means = _selected_sites(lab, alleles, alleles.sum(2), strength / np.sqrt(parent[1]))
        return np.mean(means**2, 1) - before

    def expected(strength: float, size: int) -> float:
        members = boltzmann(parent, strength / np.sqrt(parent[1]))
        after, duplication = select(members, size)
        q = correlation.after_selection(ansatz, after[0], members.duplicated_mean(), duplication)
        return q - ansatz.correlation

    yield from side_by_side(
        ["rise in q"],
        over(strengths, observed),
        exactly(strengths, lambda strength: expected(strength, size)),
        {INFINITE: exactly(strengths, lambda strength: expected(strength, 10**7))},
        gaps=(1.1,),
        x_label="strength β √K₂",
    )


@claim("Rattray (1996), (4.40) and (4.50)", "identity", "differs")
def duplicated_mean_is_normalised(lab: Lab) -> Comparisons:
    """The k of (4.40) and (4.50) is the mean phenotype of members that are picked twice, so it
    must be divided by the mean squared weight. As printed it is not."""
    length, tau = 20, 0.6
    phenotypes, chances = np.arange(-length, length + 1.0, 2), binomial(length, (1 + tau) / 2)
    powers, betas = phenotypes ** cumulants.ORDERS[:, None], np.linspace(0, 0.02, 6)
    # Two tilts of one-max stay independent sites; the stabilizing case is summed directly.
    stabilizing = np.exp(-2 * np.outer(betas, (phenotypes - 16) ** 2 / length)) * chances
    cases = {
        "(4.40)": (phenotypes, length * np.tanh(np.arctanh(tau) + 2 * betas)),
        "(4.50)": (
            -((phenotypes - 16) ** 2) / length,
            stabilizing @ phenotypes / stabilizing.sum(1),
        ),
    }
    for name, (fitness, exact) in cases.items():
        weights = np.exp(np.outer(betas, fitness))
        yield gt.Comparison(
            f"k, {name}",
            gt.Estimate.exact(exact, betas),
            [Members(chances, weight, powers).duplicated_mean() for weight in weights],
            rivals={f"{name} as printed": weights**2 @ (chances * phenotypes)},
            x_label="strength β",
        )


@claim("Rattray (1996), (4.60), (4.65), (7.22), (7.23), (7.25) and (7.28)", "approximation")
def bit_simulated_limit(lab: Lab) -> Comparisons:
    """On independent sites, the 1/P expansion gives the mean allele and its square after selection
    among 20, for haploids and for diploids with dominance."""
    means = np.array([0.3, 0.5, 0.1])
    size, betas, signs = 20, np.array([0, 0.15, 0.3, 0.45]), np.array([1, -1, 1])
    first, second = (_draw(lab, 20_000, size, means) for _ in range(2))
    diploid_fitness = np.sum(first + second + signs * (1 - first * second), 2) / 2
    ones = np.ones(3)
    cases = {
        "haploid": (Genotypes(np.array([ones, -ones])), first, first.sum(2), (0.2, 0.8)),
        "diploid": (
            Genotypes(np.array([ones, signs, -ones])),
            (first + second) / 2,
            diploid_fitness,
            (0.2, 0.2, 0.6, 0.1),
        ),
    }

    def macroscopics(taus: Floats, squares: Floats) -> list[Floats]:
        return [taus.sum(-1), squares.mean(-1), taus @ signs, squares @ signs / 3]

    for name, (genotypes, alleles, fitness, gaps) in cases.items():
        pools = {beta: _selected_sites(lab, alleles, fitness, beta) for beta in betas}

        def expanded(size: int) -> list[gt.Estimate]:
            sites = genotypes, ones, means[:, None], ones[:, None]
            return exactly(betas, lambda beta: macroscopics(*select_sites(*sites, beta, size)))

        expected, infinite = expanded(size), expanded(10**9)
        yield from side_by_side(
            [
                f"{statistic} after selection, {name}"
                for statistic in ("K₁", "q", "H", "Q")[: len(gaps)]
            ],
            over(betas, lambda beta: macroscopics(pools[beta], pools[beta] ** 2)),
            expected,
            {INFINITE: infinite},
            gaps,
            x_label="strength β",
        )


@claim("Rattray (1996), (4.67) and (4.68)", "approximation", "differs")
def linkage_disequilibrium(lab: Lab) -> Comparisons:
    """Weak selection in a finite population links independent sites negatively. The leading term
    of (4.68) is 2 K₂², where the thesis prints 3 K₂²."""
    genomes = np.array(list(product([1.0, -1.0], repeat=3)))
    chances, phenotypes = np.prod((1 + genomes * THREE_SITES) / 2, 1), genomes.sum(1)
    parent, size, betas = (
        cumulants.of_distribution(phenotypes, chances),
        200,
        np.linspace(0, 0.03, 7),
    )

    def exact(beta: float) -> float:
        variances = [
            select(
                Members(chances, np.exp(beta * phenotypes), x ** cumulants.ORDERS[:, None]), size
            )[0][1]
            for x in (phenotypes, *genomes.T)
        ]
        return size * (variances[0] - sum(variances[1:]))

    corrected = size * np.array([expansions.linkage_disequilibrium(parent, b, size) for b in betas])
    rivals = {"(4.68) as printed": [corrected - betas**2 * parent[1] ** 2]}
    yield from side_by_side(
        ["P D after selection"],
        exactly(betas, exact),
        [corrected],
        rivals,
        (2.2,),
        x_label="strength β",
    )


@claim("Rattray (1996), (4.23) to (4.26)", "approximation")
def duplicate_pairs(lab: Lab) -> Comparisons:
    """Among 80 genomes of 150 independent sites, the number of identical pairs is exactly that of
    (4.23), which (4.26) overestimates, by a factor that shrinks from five as q rises."""
    length, size = 150, 80
    sites = Ansatz(Sites(np.ones(1), np.array([length])))
    pools = [
        columns(_typical_sites(sites.fitted(0, q), length), size) for q in (0.91, 0.93, 0.95, 0.97)
    ]
    by_q = {float(np.mean(pool.mean(0) ** 2)): pool for pool in pools}
    qs, pairs = np.array(list(by_q)), size * (size - 1) / 2

    def identical(q: float) -> Floats:
        # With random weights, only identical genomes share a phenotype.
        runs = breed(
            lab, by_q[q], 600, keep=True, problem=gt.Paramagnet(length), crossover=gt.BitSimulated()
        )
        phenotypes = runs.phenotypes(1)
        return (np.sum(phenotypes[:, :, None] == phenotypes[:, None], (1, 2)) - size) / 2

    (observed,) = over(qs, identical)
    exact = pairs * np.array([np.prod((1 + pool.mean(0) ** 2) / 2) for pool in pools])
    options: dict[str, Any] = {
        "rivals": {"every site has τ² = q": pairs * ((1 + qs) / 2) ** length},
        "x_label": "correlation q",
        "log": "y",
    }
    yield gt.Comparison("identical pairs, against (4.23)", observed, exact, **options)
    estimate = pairs * correlation.duplicate_probability(qs, length)
    yield gt.Comparison(
        "identical pairs, against (4.26)",
        observed,
        estimate,
        gt.Factor(4.87),
        x_label="correlation q",
        log="y",
    )
