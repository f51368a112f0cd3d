"""The distribution of allele frequencies over sites, carried on a grid of allele counts."""

import numpy as np

from gatheory.model.curves import Floats
from gatheory.theory.binomial import binomial
from gatheory.theory.sites import Genotypes


class FrequencyGrid:
    """Counts of the +1 allele among `size` genomes, as mean alleles `tau`.

    Every count is kept near loss and fixation. In between, counts are about half the standard
    deviation of one generation's drift apart, so the grid grows only as the root of `size`.
    """

    def __init__(self, size: int) -> None:
        angles = np.linspace(0, np.pi / 2, int(np.pi * np.sqrt(size)) + 2)
        lower = np.round(size * np.sin(angles / 2) ** 2)
        counts = np.unique(np.concatenate([lower, size - lower]))
        self.size, self.tau = size, 2 * counts / size - 1
        drawn = binomial(size, counts[:, None] / size)
        self._resampling = self._place(np.linspace(-1, 1, size + 1) + 0 * drawn, drawn)

    def _place(self, tau: Floats, mass: Floats) -> Floats:
        """Move each row's masses to the three nearest nodes, keeping their mean and variance."""
        nodes, width = self.tau, len(self.tau)
        middle = np.clip(np.searchsorted((nodes[1:] + nodes[:-1]) / 2, tau), 1, width - 2)
        a, b, c = nodes[middle - 1], nodes[middle], nodes[middle + 1]
        below = (tau - b) * (tau - c) / ((a - b) * (a - c))
        above = (tau - a) * (tau - b) / ((c - a) * (c - b))
        cells = middle + width * np.arange(len(tau))[:, None]
        shares = np.array([below, 1 - below - above, above]) * mass
        places = np.array([cells - 1, cells, cells + 1])
        placed = np.bincount(places.ravel(), shares.ravel(), width * len(tau))
        return placed.astype(float).reshape(-1, width)

    def sample(self, tau: Floats, mass: Floats) -> Floats:
        """Return the masses on the grid after drawing a population from pools with these `tau`."""
        return self._place(tau, mass) @ self._resampling

    def drift(self, mass: Floats, loss: float) -> Floats:
        """Return the masses after neutral drift that removes the share `loss` of 1 - tau^2."""
        kept = 1.0
        while kept * (1 - 1 / self.size) > 1 - loss:
            mass, kept = mass @ self._resampling, kept * (1 - 1 / self.size)
        part = self.size * (1 - (1 - loss) / kept)
        return mass + part * (mass @ self._resampling - mass)


def tilt(
    genotypes: Genotypes, tau: Floats, counts: Floats, gain: float, curvature: float
) -> Floats:
    """Return each `tau` after selection that raises the mean phenotype by `gain`.

    `counts` are the numbers of sites, by class and node. A genotype that deviates by d from its
    site's mean has the weight exp(y d + `curvature` d^2 / 2), as in (4.31) without curvature.
    """
    values, chances = genotypes.values[:, :, None], genotypes.probabilities(tau)
    deviation = values - np.sum(chances * values, 0)
    own = np.sum(chances * deviation**2, 0)
    # Selection is scaled by a run's variance, which a site that varies there adds its own to.
    variance = max(np.sum(counts * own), 1e-12 * own.max())
    lever = deviation * np.sqrt(variance / (variance + own))
    bent = chances * np.exp(np.maximum(curvature * lever**2 / 2, -50))
    # Near the optimum, four cumulants can promise a gain that the large weights cannot deliver.
    # An unbounded y would take it from the small ones, so y stays near its linear estimate.
    y, bound = (
        0.0,
        3 * abs(gain) / max(np.sum(counts * chances * deviation * lever), variance / 100),
    )
    for _ in range(40):  # Newton's method
        exponents = y * lever
        tilted = bent * np.exp(np.maximum(exponents - exponents.max(0), -300))
        tilted /= tilted.sum(0)
        shift = np.sum(tilted * deviation, 0)
        miss = gain - np.sum(counts * shift)
        slope = np.sum(counts * np.sum(tilted * (deviation - shift) * lever, 0))
        previous, y = y, np.clip(y + miss / max(slope, 1e-9 * variance), -bound, bound)
        if abs(y - previous) * np.sqrt(variance) < 1e-9:
            break
    return np.sum(tilted * genotypes.alleles, 0)
