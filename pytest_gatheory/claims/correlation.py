"""Sections 4.5, 4.6 and 4.9: what selection does to the correlation between genomes."""

from functools import reduce
from itertools import product
from typing import Any

import numpy as np
from scipy.special import ndtri
from scipy.stats import binom

import gatheory as gt
from gatheory.model.curves import Floats
from gatheory.theory import correlation, cumulants, duplicates, expansions
from gatheory.theory.ansatz import Ansatz
from gatheory.theory.bit_simulated import select_sites
from gatheory.theory.density import normal_nodes
from gatheory.theory.selection import Members, select
from gatheory.theory.sites import Genotypes, Sites
from gatheory.theory.weights import boltzmann
from pytest_gatheory.claims.tools import (
    INFINITE,
    Comparisons,
    breed,
    columns,
    exactly,
    identical_pairs,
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


def _allele_after(members: Members, size: int) -> tuple[float, float]:
    """Return the expected tau and tau^2 after selection, exactly in P, for members that pass on
    one allele."""
    mean, variance, _, _ = select(members, size).cumulants
    return mean, 1 - variance


def _exact_correlation(means: Floats, copies: int, beta: float, size: int) -> float:
    """Return q after selection on one-max, with `copies` independent sites of each mean allele."""
    chances, squares = (1 + means) / 2, []
    for index, chance in enumerate(chances):
        counts = copies - (np.arange(len(means)) == index)
        each = (binom.pmf(np.arange(n + 1), n, p) for n, p in zip(counts, chances, strict=True))
        others = reduce(np.convolve, each)
        likely = np.flatnonzero(others > 1e-12)
        ones, alleles = np.append(likely + 1, likely), np.repeat([1.0, -1.0], len(likely))
        mass = np.outer([chance, 1 - chance], others[likely]).ravel()
        members = Members(mass, np.exp(2 * beta * ones), alleles ** cumulants.ORDERS[:, None])
        squares.append(_allele_after(members, size)[1])
    return float(np.mean(squares))


@claim("Rattray (1996), (4.30), (4.31) and (4.39)", "approximation")
def correlation_after_selection(lab: Lab) -> Comparisons:
    """From a maximum entropy population, selection raises q by a natural increase and a duplication
    term: here at N = 155 and P = 50, up to the strength 0.3."""
    length, size, strengths = 155, 50, np.array([0, 0.15, 0.3])
    ansatz = Ansatz(Sites(np.ones(1), np.array([length])), z=0.4, variance=0.3)
    parent, means = ansatz.sites.cumulants(ansatz.moments), _typical_sites(ansatz, length // 5)
    betas = dict(zip(strengths, strengths / np.sqrt(parent[1]), strict=True))
    alleles = _draw(lab, 400, size, np.repeat(means, 5))
    before = (size * np.mean(alleles.mean(1, dtype=float) ** 2, 1) - 1) / (size - 1)

    def observed(strength: float) -> Floats:
        after = _selected_sites(lab, alleles, alleles.sum(2), betas[strength])
        return np.mean(after**2, 1) - before

    def expected(strength: float, size: int) -> float:
        members = boltzmann(parent, betas[strength])
        after, duplication = select(members, size)
        q = correlation.after_selection(ansatz, after[0], members.duplicated_mean(), duplication)
        return q - ansatz.correlation

    exact = exactly(
        strengths, lambda b: _exact_correlation(means, 5, betas[b], size) - np.mean(means**2)
    )
    x_label = "strength β √K₂"
    yield from side_by_side(
        ["rise in q, simulated"], over(strengths, observed), exact, {}, x_label=x_label
    )
    yield from side_by_side(
        ["rise in q"],
        exact,
        exactly(strengths, lambda strength: expected(strength, size)),
        {INFINITE: exactly(strengths, lambda strength: expected(strength, 10**7))},
        gaps=(0.4,),
        x_label=x_label,
    )


@claim("Rattray (1996), (4.40) and (4.50)", "correction")
def duplicated_mean_is_normalised(lab: Lab) -> Comparisons:
    """The k of (4.40) and (4.50) is the mean phenotype of members that are picked twice, so it
    must be divided by the mean squared weight. As printed it is not."""
    length, tau, target, betas = 20, 0.6, 16, np.linspace(0, 0.02, 6)
    sums, (x, normal) = np.arange(-length, length + 1.0, 2), normal_nodes(0.1)
    # Tilted twice, one-max keeps independent sites, and a Gaussian of mean 12 and variance 4 stays
    # a Gaussian. So both means have closed forms.
    pull, spread = 4 * betas / length, 12 + 2 * x
    cases = {
        "(4.40)": (sums, binom.pmf(np.arange(length + 1), length, (1 + tau) / 2), sums),
        "(4.50)": (spread, normal, -((spread - target) ** 2) / length),
    }
    closed = length * np.tanh(np.arctanh(tau) + 2 * betas), (3 + pull * target) / (1 / 4 + pull)
    for (name, (phenotypes, chances, fitness)), exact in zip(cases.items(), closed, strict=True):
        weights, powers = np.exp(np.outer(betas, fitness)), phenotypes ** cumulants.ORDERS[:, None]
        yield gt.Comparison(
            f"k, {name}",
            gt.Estimate.exact(exact, betas),
            [Members(chances, weight, powers).duplicated_mean() for weight in weights],
            rivals={f"{name} as printed": weights**2 @ (chances * phenotypes)},
            x_label="strength β",
        )


@claim("Rattray (1996), (4.60), (4.65), (7.22), (7.23), (7.25) and (7.28)", "approximation")
def bit_simulated_limit(lab: Lab) -> Comparisons:
    """On independent sites, the 1/P expansion gives the mean allele and its square after weak
    selection, for haploids and for diploids with dominance: here at P = 50, up to the strength
    0.5."""
    means, signs, ones = np.array([0.3, 0.5, 0.1]), np.array([1, -1, 1]), np.ones(3)
    size, betas = 50, np.linspace(0, 0.5, 4) / np.sqrt(np.sum(1 - means**2))
    genomes = np.array(list(product([1.0, -1.0], repeat=3)))
    chances = np.prod((1 + genomes * means) / 2, 1)
    # Each kind of member, with its gametes and its chance. A haploid has the same gamete twice.
    pairs = np.repeat(genomes, 8, 0), np.tile(genomes, (8, 1)), np.outer(chances, chances).ravel()
    cases = {
        "haploid": ([ones, -ones], (genomes, genomes, chances), (0.0, 0.1)),
        "diploid": ([ones, signs, -ones], pairs, (0.0, 0.1, 0.0, 0.1)),
    }

    def macroscopics(taus: Floats, squares: Floats) -> list[Floats]:
        return [taus.sum(), squares.mean(), taus @ signs, squares @ signs / 3]

    for name, (fitnesses, (first, second, mass), gaps) in cases.items():
        fitness = np.sum(first + second + signs * (1 - first * second), 1) / 2
        orders = cumulants.ORDERS[:, None]
        powers = [(a**orders + b**orders) / 2 for a, b in zip(first.T, second.T, strict=True)]

        def exact(beta: float) -> list[Floats]:
            sites = [_allele_after(Members(mass, np.exp(beta * fitness), x), size) for x in powers]
            return macroscopics(*np.transpose(sites))

        def expanded(size: int) -> list[gt.Estimate]:
            sites = Genotypes(np.array(fitnesses)), ones, means[:, None], ones[:, None]
            return exactly(betas, lambda beta: macroscopics(*select_sites(*sites, beta, size)))

        yield from side_by_side(
            [f"{x} after selection, {name}" for x in ("K₁", "q", "H", "Q")[: len(gaps)]],
            exactly(betas, exact),
            expanded(size),
            {INFINITE: expanded(10**9)},
            gaps,
            x_label="strength β",
        )


@claim("Rattray (1996), (4.67) and (4.68)", "correction")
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


@claim(
    "Rattray (1996), (4.23) and (4.24)",
    found="So (4.24) describes a typical population, and is below the mean over populations.",
)
def duplicate_pairs(lab: Lab) -> Comparisons:
    """On independent sites, two members are identical with the probability (4.23). Averaging its
    logarithm over the ansatz gives (4.24)."""
    length, size = 150, 80
    sites = Ansatz(Sites(np.ones(1), np.array([length])))
    ansatzes = {q: sites.fitted(0, q) for q in (0.91, 0.93, 0.95, 0.97)}
    pools = {q: columns(_typical_sites(ansatz, length), size) for q, ansatz in ansatzes.items()}
    qs, pairs = np.array(list(pools)), size * (size - 1) / 2

    def identical(q: float) -> Floats:
        changes: Any = {"problem": gt.Paramagnet(length), "crossover": gt.BitSimulated()}
        return identical_pairs(breed(lab, pools[q], 600, keep=True, **changes).phenotypes(1))

    def typical(q: float) -> float:
        """Take 1,000 times the sites at evenly spaced quantiles, in sets of the true length."""
        sets = _typical_sites(ansatzes[q], 1000 * length).reshape(length, -1).T
        return float(np.exp(np.mean(np.log([*map(duplicates.identical_probability, sets)]))))

    options: dict[str, Any] = {"x_label": "correlation q", "log": "y"}
    yield gt.Comparison(
        "identical pairs",
        over(qs, identical)[0],
        [pairs * duplicates.identical_probability(pool.mean(0)) for pool in pools.values()],
        rivals={"every site has τ² = q": pairs * ((1 + qs) / 2) ** length},
        **options,
    )
    formula = [duplicates.typical_identical_probability(x) for x in ansatzes.values()]
    yield gt.Comparison(
        "geometric mean of (4.23)",
        exactly(qs, typical)[0],
        formula,
        gt.Exact(1e-4),
        rivals={"the arithmetic mean": ((1 + qs) / 2) ** length},
        **options,
    )
