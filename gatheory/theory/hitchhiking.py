"""Drift that persists: a member's luck is inherited until crossover has diluted it."""

import numpy as np

from gatheory.model.curves import Floats
from gatheory.theory.selection import select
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
        self, duplication: float, tilt: float, linkage: float, lead: float, variances: Floats
    ) -> float:
        """Advance a generation, and return its drift, of which `duplication` is the new part.

        `tilt` is the gain per unit of variance, and `linkage` the share of an association that
        survives crossover and mutation. `lead` is how far the mean of members picked twice lies
        above the selected mean. `variances` are the phenotype's, before and after selection.
        """
        own, leads, spreads, earned, fading, counted = self._cohorts
        earned += tilt * fading
        fading *= linkage * min(variances[1] / variances[0], 1)
        total = own + 2 * earned * leads + earned**2 * spreads
        reached = np.exp(np.interp(total, self._variances, self._log_sums))
        inherited = np.sum(reached - counted)
        counted[:] = reached
        variance = np.interp(np.log(duplication), self._log_sums, self._variances)
        start = np.exp(np.interp(variance, self._variances, self._log_sums))
        newest = [variance, lead, variances[1], 0, linkage, start]
        self._cohorts = np.column_stack([self._cohorts[:, -_MEMORY:], newest])
        return float(duplication + inherited)
