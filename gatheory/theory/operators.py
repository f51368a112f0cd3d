"""Mutation and crossover of an additive phenotype in an infinite population."""

import numpy as np

from gatheory.model.curves import Floats
from gatheory.model.errors import TheoryError
from gatheory.model.operators import BitSimulated, Crossover, NoCrossover, Uniform
from gatheory.theory.cumulants import ORDERS
from gatheory.theory.sites import Sites


def mutate(cumulants: Floats, rate: float, sites: Sites, moments: Floats) -> Floats:
    """Return (4.6), without the off-site term of K4. `moments` are those of tau, by class."""
    gamma = 1 - 2 * rate
    lost = 1 - gamma**2
    added = [
        0,
        lost * sites.total(2),
        -2 * gamma * lost * sites.total(3, moments[0]),
        -2 * lost * sites.total(4, 1 - 3 * gamma**2 + 4 * gamma**2 * (1 - moments[1])),
    ]
    return gamma**ORDERS * cumulants + added


def mutate_correlation(correlation: float, rate: float) -> float:
    """Return (4.7)."""
    return (1 - 2 * rate) ** 2 * correlation


def relaxation(crossover: Crossover) -> Floats:
    """Return how far crossover takes each cumulant towards that of independent sites, (4.9)."""
    match crossover:
        case BitSimulated():
            return np.array([0, 1, 1, 1.0])
        case Uniform(bias=bias):
            return uniform_relaxation(bias * (1 - bias))
        case NoCrossover():
            return np.zeros(4)
    raise TheoryError(f"(4.9) does not cover {crossover.kind()} crossover")


def uniform_relaxation(mixing: float) -> Floats:
    """Return `relaxation` where A = a (1 - a) is `mixing`, half the chance of parting two sites."""
    return np.array([0, 2 * mixing, 3 * mixing, 2 * mixing * (2 - mixing)])


def cross(cumulants: Floats, crossover: Crossover, independent: Floats) -> Floats:
    """Return (4.9) as printed. K3 and K4 are approximate: see `crossover_remainder`."""
    return cumulants + relaxation(crossover) * (independent - cumulants)


def crossover_remainder(alleles: Floats, weights: Floats, bias: float) -> Floats:
    """Return what (4.9) leaves out, for a pool with equal shares of the rows of `alleles`.

    The printed equations treat every term as if its sites were distinct. These extra terms do
    not close on the macroscopics, so whole runs of the thesis model go without them.
    """
    mixing = bias * (1 - bias)
    means = weights * alleles.mean(0)
    deviations = weights * alleles - means
    pairs = deviations.T @ deviations / len(alleles)
    np.fill_diagonal(pairs, 0)
    links, squares = pairs.sum(1), np.sum(pairs**2)
    others = deviations.sum(1, keepdims=True) - deviations
    other_pairs = others**2 - (np.sum(deviations**2, 1, keepdims=True) - deviations**2)
    triples = np.mean(deviations * other_pairs, 0)  # sum over j, k of c_ijk, all distinct
    t21 = -6 * means @ links
    t2 = (24 * means**2 - 8 * weights**2) @ links + 12 * means @ pairs @ means - 6 * squares
    t3 = -12 * (means @ triples + links @ links - squares)
    fourth = (
        2 * (1 - mixing) * t2
        + (1 - 2 * mixing) * t3
        + 24 * mixing * squares
        + 12 * (1 - 4 * mixing) * links @ links
    )
    return mixing * np.array([0, 0, t21, fourth])
