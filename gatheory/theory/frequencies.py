"""The distribution of allele frequencies over sites, carried on a grid of allele counts."""

import numpy as np

from gatheory.model.curves import Floats
from gatheory.theory.binomial import binomial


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
        return np.bincount(places.ravel(), shares.ravel(), width * len(tau)).reshape(-1, width)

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
