"""The best member of a subset sum in the refined model, where duplicates decide it."""

import numpy as np
from scipy.special import gammaincinv

from gatheory.model.curves import Floats
from gatheory.theory.density import closest_square, shape_of

_OFFSETS, _OFFSET_MASS = np.polynomial.hermite_e.hermegauss(3)
_QUANTILES, _QUANTILE_MASS = np.polynomial.legendre.leggauss(8)


def closest_among_duplicates(
    pool: Floats, target: float, size: int, log_identity: float, scatter: float, wander: float
) -> float:
    """Return the expected least (R - target)^2, over runs that converge at different times.

    A run's diversity is a gamma variable with mean 1 and variance `scatter`. It scales both the
    run's K2 and `log_identity`, the log of the chance that two members are identical. The
    run's mean phenotype is Gaussian about K1, with variance `wander`.
    """
    # The Gram-Charlier density that this uses turns badly negative beyond these limits.
    shape = np.clip(shape_of(pool), -1.5, [1.5, 3])
    pool = np.append(pool[:2], shape * pool[1] ** np.array([1.5, 2]))
    diversity = gammaincinv(1 / min(scatter, 50), (_QUANTILES + 1) / 2)
    diversity = np.maximum(diversity / (diversity @ _QUANTILE_MASS / 2), 1e-12)[:, None]
    runs = pool[:, None, None] * diversity ** np.array([0, 1, 1.5, 2])[:, None, None]
    runs = runs + np.array([1, 0, 0, 0])[:, None, None] * np.sqrt(wander) * _OFFSETS
    squares = closest_square(runs, target, size, np.exp(diversity * log_identity))
    return float(_QUANTILE_MASS @ squares @ _OFFSET_MASS / (2 * _OFFSET_MASS.sum()))
