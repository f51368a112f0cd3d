"""Sites in classes of equal weight, so that nothing grows with the length of a genome."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gatheory.model.curves import Floats
from gatheory.model.problems import (
    Diploid,
    OneMax,
    Paramagnet,
    Perceptron,
    Problem,
    SubsetSum,
    Switching,
)
from gatheory.theory.cumulants import ORDERS, of_distribution

# Classes crowd towards small weights: late in a run, only those sites still vary.
_GROUP_EDGES = np.array([1 / 64, 1 / 16, 1 / 4, 3 / 5])
_SCALE_EDGES = 4.0 ** np.arange(-8, 0)
_NODES_PER_GROUP = 3


@dataclass(frozen=True)
class Sites:
    """`counts[c]` sites have weight `weights[c]`. Counts need not be whole."""

    weights: Floats
    counts: Floats

    @property
    def length(self) -> float:
        """The number of sites."""
        return float(self.counts.sum())

    def total(self, power: int, values: Floats | float = 1.0) -> float:
        """Return the sum over sites of J^power times a value per class."""
        return float((self.counts * self.weights**power * values).sum())

    def cumulants(self, moments: Floats) -> Floats:
        """Return the cumulants of independent sites, (4.10), given the mean tau to tau^4."""
        m1, m2, m3, m4 = moments
        each = m1, 1 - m2, -2 * (m1 - m3), -2 * (1 - 4 * m2 + 3 * m4)
        return np.array(each) * self.weights ** ORDERS[:, None] @ self.counts


def sites_of(problem: Problem, *, by_scale: bool = False) -> Sites:
    """Return a problem's classes. Marked sites (dominant, or due to flip) are the first class.

    Given weights are grouped by rank or, if `by_scale`, so that a group's differ by little.
    """
    length = problem.length
    if isinstance(problem, Paramagnet | SubsetSum):
        if problem.weights is None:
            nodes, masses = np.polynomial.legendre.leggauss(14)
            roots = (nodes + 1) / 2
            return Sites(roots**2, length * masses * roots)
        # Flipping a weight's sign only renames the two alleles.
        sizes = np.sort(np.abs(problem.weights))
        scales = np.searchsorted(sizes, sizes[-1] * _SCALE_EDGES)
        groups = np.split(sizes, scales if by_scale else (_GROUP_EDGES * length).astype(int))
        return Sites(*np.hstack([_gauss_rule(group) for group in groups if len(group)]))
    marked = problem.dominant_sites if isinstance(problem, Diploid) else None
    marked = problem.flip_count if isinstance(problem, Switching) else marked
    counts = np.array([length] if marked is None else [marked, length - marked], float)
    weight = 1 / length if isinstance(problem, Perceptron) else 0.5 if offset_of(problem) else 1.0
    return Sites(np.full(len(counts), weight), counts)


def offset_of(problem: Problem) -> float:
    """Return the constant in a phenotype. A count of ones is N / 2 plus half the alleles' sum."""
    return problem.length / 2 if isinstance(problem, OneMax) and problem.units == "ones" else 0.0


def _gauss_rule(values: Floats) -> Floats:
    """Return a few nodes and counts with the same low moments as sorted `values`."""
    distinct = np.unique(values, return_counts=True)
    if len(distinct[0]) <= _NODES_PER_GROUP:
        return np.array(distinct, float)
    # Golub and Welsch: diagonalise multiplication by x on the polynomials of low degree.
    scaled = (values - values[0]) / np.ptp(values)
    basis, _ = np.linalg.qr(np.vander(scaled, _NODES_PER_GROUP, increasing=True))
    nodes, vectors = np.linalg.eigh(basis.T @ (basis * scaled[:, None]))
    return np.array([values[0] + np.ptp(values) * nodes, len(values) * vectors[0] ** 2])


def powers_of(tau: Floats, mass: Floats) -> Floats:
    """Return the mean tau to tau^4 in each class, from nodes along the last axis."""
    square = tau * tau
    return np.sum(np.array([tau, square, square * tau, square * square]) * mass, -1)


@dataclass(frozen=True)
class Genotypes:
    """What a member can carry at one site: two alleles or, if diploid, three pairs of them.

    Genotype g adds `values[g, c]` to the phenotype at a site of class c.
    """

    values: Floats

    @property
    def alleles(self) -> Floats:
        """The mean allele that each genotype passes on, ready to broadcast over class and node."""
        return np.linspace(1, -1, len(self.values))[:, None, None]

    def probabilities(self, tau: Floats) -> Floats:
        """Return genotype by class by node, for mean alleles `tau` and random mating."""
        tau = tau + 0 * self.values[0][:, None]
        plus, minus = (1 + tau) / 2, (1 - tau) / 2
        pairs = len(self.values) == 3
        return np.array([plus * plus, 2 * plus * minus, minus * minus] if pairs else [plus, minus])

    def cumulants(self, tau: Floats, mass: Floats) -> Floats:
        """Return the mean cumulants of what one site adds to the phenotype, by class."""
        chances = np.moveaxis(self.probabilities(tau), 0, -1)
        return np.sum(of_distribution(self.values.T[:, None], chances) * mass, -1)


def genotypes_of(problem: Problem, sites: Sites) -> Genotypes:
    """Return the terms of (4.1), or of (7.1) for a diploid."""
    if not isinstance(problem, Diploid):
        return Genotypes(np.array([sites.weights, -sites.weights]))
    dominance = np.array([0] if problem.dominant_sites is None else [1, -1])
    return Genotypes(np.array([sites.weights, dominance, -sites.weights]))


class Carriers(NamedTuple):
    """Facts about `Genotypes` at some mean alleles, all as genotype by class by node."""

    values: Floats
    alleles: Floats
    chances: Floats
    deviations: Floats  # of each value from its site's mean
    variances: Floats  # of each site, so without the first axis

    @classmethod
    def of(cls, genotypes: Genotypes, tau: Floats, genomes: int) -> "Carriers":
        """Tabulate the genotypes in a population of `genomes` strings with mean alleles `tau`."""
        values, chances = genotypes.values[:, :, None], genotypes.probabilities(tau)
        if len(values) == 3:  # A gamete cannot pair with itself, so a lone copy is heterozygous.
            moved = np.multiply.outer([-1, 2, -1], chances[1]) / (2 * (genomes - 1))
            chances = np.maximum(chances + moved, 0)
        deviations = values - np.sum(chances * values, 0)
        variances = np.sum(chances * deviations**2, 0)
        return cls(values, genotypes.alleles, chances, deviations, variances)
