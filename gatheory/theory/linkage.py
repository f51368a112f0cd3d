"""Associations between sites: what they add to the cumulants, and how they fade."""

from typing import NamedTuple, Self, assert_never

import numpy as np

from gatheory.model.curves import Floats
from gatheory.model.operators import (
    BitFlip,
    BitSimulated,
    Crossover,
    Mutation,
    NoCrossover,
    OnePoint,
    TwoPoint,
    Uniform,
    cut_places,
)
from gatheory.theory import operators
from gatheory.theory.cumulants import ORDERS, of_mixture
from gatheory.theory.sites import Sites


class Linkage(NamedTuple):
    """What associations add to the cumulants of independent sites."""

    cumulants: Floats
    pairs: Floats  # by kind of pair: the addition to K2, if all pairs of sites were of that kind

    @classmethod
    def none(cls, kinds: int) -> Self:
        """Return the linkage of a random population."""
        return cls(np.zeros(4), np.zeros(kinds))

    def plus(self, cumulants: Floats) -> Self:
        """Add associations that fall evenly on all pairs of sites."""
        return type(self)(self.cumulants + cumulants, self.pairs + cumulants[1])


class Survival(NamedTuple):
    """How much linkage outlives one crossover and one mutation."""

    shares: Floats  # Pairs of sites come in kinds, by how far apart they are.
    pairs: Floats  # the part of an association that each kind of pair keeps
    orders: Floats  # the part that K1 to K4 keep on average, (4.9)
    gamma: float  # the factor by which mutation multiplies a mean allele


def survival_under(crossover: Crossover, length: int, gamma: float) -> Survival:
    """Return the survival of linkage under a crossover, and mutation with this `gamma`."""
    shares: Floats
    match crossover:
        case Uniform() | BitSimulated() | NoCrossover():
            relaxation = operators.relaxation(crossover)
            shares, parted = np.ones(1), relaxation[1:2]
        case OnePoint() | TwoPoint():
            shares, parted = _parted_by_cuts(crossover, length)
            relaxation = operators.uniform_relaxation(float(shares @ parted) / 2)
        case _:
            assert_never(crossover)
    pairs, orders = (1 - crossover.probability * x for x in (parted, relaxation))
    return Survival(shares, pairs * gamma**2, orders * gamma**ORDERS, gamma)


def _parted_by_cuts(crossover: OnePoint | TwoPoint, length: int) -> tuple[Floats, Floats]:
    """Return quadrature masses over the distance between two sites, and the chance of parting."""
    nodes, masses = np.polynomial.legendre.leggauss(8)
    roots = (nodes + 1) / 2  # Squaring crowds the nodes towards close pairs, which matter most.
    distances, places = 1 + (length - 2) * roots**2, len(cut_places(crossover.cuts, length))
    parted = distances / places
    if isinstance(crossover, TwoPoint):  # Exactly one cut must fall between the two.
        parted *= 2 * (places - distances) / (places if crossover.replace else places - 1)
    return 2 * masses * roots * (1 - roots**2), parted


def relax(linkage: Linkage, unlinked: Floats, covariance: float, survival: Survival) -> Linkage:
    """Return the linkage after crossover and mutation: (4.9), with the term that (4.9c) omits.

    Terms of K3 with a repeated site involve only two sites, so they last as pairs do. They are
    -6 times the sum over sites of J tau times the site's linkage to the phenotype. The mean
    frequencies give one part, and the `covariance` that drift creates gives the other.
    """
    repeated = 3 * linkage.pairs * unlinked[2] / unlinked[1] - 6 * covariance * unlinked[1]
    outlasting = survival.pairs * survival.gamma - survival.orders[2]
    pairs, cumulants = linkage.pairs * survival.pairs, linkage.cumulants * survival.orders
    cumulants[:2] = 0, survival.shares @ pairs
    cumulants[2] += survival.shares @ (repeated * outlasting)
    return Linkage(cumulants, pairs)


def of_mutating_some(mutation: Mutation, unlinked: Floats, sites: Sites, moments: Floats) -> Floats:
    """Return the linkage that arises because a child is mutated as a whole, or not at all."""
    assert isinstance(mutation, BitFlip)
    if mutation.probability == 1:
        return np.zeros(4)
    mutated = operators.mutate(unlinked, mutation.flip_rate, sites, moments)
    evenly = operators.mutate(unlinked, mutation.probability * mutation.flip_rate, sites, moments)
    return of_mixture(mutated, unlinked, mutation.probability) - evenly
