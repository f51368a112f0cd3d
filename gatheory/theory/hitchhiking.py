"""Drift that persists: a member's luck is inherited until crossover has diluted it."""

import numpy as np

from gatheory.theory.selection import Members, select
from gatheory.theory.weights import boltzmann

_GAUSSIAN = np.array([0.0, 1, 0, 0])
_MEMORY = 50  # generations


class Hitchhiking:
    """Follows how unequal each past generation's contributions to the gene pool have become.

    A member's phenotype goes on earning its descendants weight, fading by the share of linkage
    that survives each generation. The sum of squared contributions of its generation therefore
    keeps growing, and each generation's growth is drift in that generation.
    """

    def __init__(self, size: int) -> None:
        # The sum of p^2 among `size` members, against the variance of their log weights.
        strengths = np.linspace(0, 3, 16)
        self._variances = strengths**2
        self._log_sums = np.log([select(boltzmann(_GAUSSIAN, b), size)[1] for b in strengths])
        self._cohorts = np.empty((6, 0))

    def drift(
        self, members: Members, duplication: float, gain: float, narrowing: float, linkage: float
    ) -> float:
        """Advance a generation, and return its drift, of which `duplication` is the new part.

        Selection among these `members` raised the mean by `gain` and multiplied the variance by
        `narrowing`. The share `linkage` of an association survives crossover and mutation.
        """
        own, leads, spreads, earned, fading, counted = self._cohorts
        earned += gain / members.unit**2 * fading
        fading *= linkage * min(narrowing, 1)
        total = own + 2 * earned * leads + earned**2 * spreads
        reached = np.exp(np.interp(total, self._variances, self._log_sums))
        inherited = np.sum(reached - counted)
        counted[:] = reached
        variance = np.interp(np.log(duplication), self._log_sums, self._variances)
        start = np.exp(np.interp(variance, self._variances, self._log_sums))
        # The mean and variance of the phenotype among members picked once, and picked twice.
        means, squares = np.transpose([members.moments(power)[:2] for power in (1, 2)])
        once, twice = (squares - means**2) * members.unit**2
        lead = (means[1] - means[0]) * members.unit
        kept = linkage * (1 - duplication)  # Coalescence ends associations too.
        newest = [variance, lead, max(2 * twice - once, 0), 0, kept, start]
        self._cohorts = np.column_stack([self._cohorts[:, -_MEMORY:], newest])
        return float(duplication + inherited)
