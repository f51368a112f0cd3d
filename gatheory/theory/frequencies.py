"""The distribution of allele frequencies over sites, carried on a grid of allele counts."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import expit
from scipy.stats import binom

from gatheory.model.curves import Floats

_SPACING = 0.1  # in log odds. Half of it moves no curve by 0.1% of its range.
_STENCIL = 4  # An even number of nodes damps the ripples that moving a mass leaves behind.
_MARGIN = 4  # copies added to each allele's count, to give loss and fixation finite log odds


def binomial_nodes(trials: int, chances: Floats) -> tuple[Floats, Floats]:
    """Return counts and masses for binomial averages, a row per chance, at a fixed cost.

    Counts are half a standard deviation apart, which is exact for smooth functions.
    """
    chances = chances[:, None]
    stride = np.maximum(np.sqrt(trials * chances * (1 - chances)) // 2, 1)
    counts = np.round(trials * chances) + stride * np.arange(-24, 25)
    mass = binom.pmf(counts, trials, chances)
    return np.clip(counts, 0, trials), mass / mass.sum(1, keepdims=True)


class FrequencyGrid:
    """Counts of the better allele among `size` genomes, as mean alleles `tau`.

    Counts are evenly spaced in log odds, so a million genomes need only 250 nodes. A
    distribution is a row of masses on the nodes. They are quadrature weights, and some can be
    negative.
    """

    def __init__(self, size: int) -> None:
        end = np.log(size / _MARGIN + 1)
        log_odds = np.linspace(-end, 0, int(end / _SPACING) + 2)
        lower = np.round((size + 2 * _MARGIN) * expit(log_odds) - _MARGIN)
        counts = np.unique([lower, size - lower])
        self.size, self.tau = size, 2 * counts / size - 1

        self._stencils = sliding_window_view(self.tau, min(_STENCIL, len(counts))).T
        gaps = self._stencils[:, None] - self._stencils
        self._lagrange = 1 / np.prod(gaps, 1, where=gaps != 0)

    def place(self, tau: Floats, mass: Floats) -> Floats:
        """Spread each row's masses over the nodes nearest to `tau`, keeping three moments."""
        (points, stencils), width = self._stencils.shape, len(self.tau)
        first = np.clip(np.searchsorted(self.tau, tau) - points // 2, 0, stencils - 1)
        offsets = tau - self._stencils[:, first]
        offsets[offsets == 0] = 1e-30
        shares = offsets.prod(0) * mass / offsets * self._lagrange[:, first]
        cells = first + width * np.arange(len(tau))[:, None] + np.arange(points)[:, None, None]
        placed = np.bincount(cells.ravel(), shares.ravel(), width * len(tau))
        return np.asarray(placed, float).reshape(-1, width)

    def sampling(self, tau: Floats) -> Floats:
        """Return the masses after drawing a population, a row for each pool's `tau`."""
        drawn, chances = binomial_nodes(self.size, (1 + tau) / 2)
        return self.place(2 * drawn / self.size - 1, chances)

    def scatter(self, mass: Floats, tau: Floats, variance: Floats, third: Floats) -> Floats:
        """Move each node's mass to two values with the mean `tau` and these central moments.

        Moments that no distribution between -1 and 1 has are cut to the nearest that one has.
        """
        up, down = np.maximum(1 - tau, 1e-15), np.maximum(1 + tau, 1e-15)
        variance = np.clip(variance, 1e-40, up * down)
        lean = np.clip(third / variance, variance / down - down, up - variance / up)
        gap = np.sqrt(lean * lean + 4 * variance)
        ends = np.hstack([tau + (lean - gap) / 2, tau + (lean + gap) / 2])
        return self.place(ends, np.hstack([mass * (1 + lean / gap), mass * (1 - lean / gap)]) / 2)
