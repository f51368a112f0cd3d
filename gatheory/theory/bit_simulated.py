"""Boltzmann selection on independent sites, to order 1/P (sections 4.9 and 7.4)."""

import numpy as np

from gatheory.model.curves import Floats
from gatheory.theory.sites import Genotypes


def select_sites(
    genotypes: Genotypes, counts: Floats, tau: Floats, mass: Floats, beta: float, size: int
) -> tuple[Floats, Floats]:
    """Return the mean of tau and of tau^2 in each class after selection.

    Summed over classes these are (4.60) and (4.65) for haploids, and (7.22), (7.23), (7.25) and
    (7.28) for diploids. `tau` and `mass` give each class's distribution, as class by node.
    """
    alleles, factor = genotypes.alleles, np.exp(beta * genotypes.values)[:, :, None]
    once = genotypes.probabilities(tau) * factor
    twice = once * factor
    spread = np.exp(counts @ np.sum(mass * np.log(twice.sum(0) / once.sum(0) ** 2), 1))
    picked = np.sum(once * alleles, 0) / once.sum(0)
    doubled, doubled_square = (np.sum(twice * alleles**n, 0) / twice.sum(0) for n in (1, 2))
    mean = picked - spread / size * (doubled - picked)
    square = picked**2 + spread / size * (doubled_square - 4 * picked * doubled + 3 * picked**2)
    return np.sum(mass * mean, 1), np.sum(mass * square, 1)
