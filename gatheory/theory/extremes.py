"""The refined model's best member: near the optimum, and among duplicates."""

import numpy as np
from scipy.special import gammaincinv, ndtr

from gatheory.model.curves import Floats
from gatheory.theory.density import as_cdf, closest_square
from gatheory.theory.sites import Genotypes, Sites

_OFFSETS, _OFFSET_MASS = np.polynomial.hermite_e.hermegauss(5)
_QUANTILES, _QUANTILE_MASS = np.polynomial.legendre.leggauss(8)


class Summit:
    """The expected maximum of a sum over independent sites, by the saddle point method.

    Unlike a Gram-Charlier tail, this one ends where the available alleles do.
    """

    def __init__(self, genotypes: Genotypes, sites: Sites, tau: Floats) -> None:
        scale = np.sqrt(sites.total(2))
        strongest = 12 * np.sqrt(sites.length)
        gentle = np.linspace(-3.55, 5.95, 96)
        self._tilts = np.append(gentle, np.geomspace(6.1, max(strongest, 7), 48)) / scale
        values = genotypes.values[:, :, None, None]
        exponents = values * self._tilts
        top = exponents.max(0)
        chances = genotypes.probabilities(tau)[..., None]
        tilted = chances * np.exp(np.maximum(exponents - top, -500))
        norm = tilted.sum(0)
        mean = np.sum(tilted * values, 0) / norm
        variance = np.sum(tilted * (values - mean) ** 2, 0) / norm
        steps = np.ptp(genotypes.values, axis=0)[:, None, None] / (len(genotypes.values) - 1)
        tables = np.array([np.log(norm) + top, mean, variance, variance * steps**2])
        self._tables = (tables * sites.counts[:, None, None]).reshape(4, -1, len(self._tilts))

    def best(self, mass: Floats, size: int, stretch: float, skew: float, kurtosis: float) -> float:
        """Return the expected best of `size` members, given the masses of tau by class.

        Linkage between sites multiplies the standard deviation by `stretch`, and adds `skew` and
        `kurtosis`. It changes how likely each phenotype is, but not which can occur.
        """
        tilts = self._tilts
        generating, level, variance, stepped = mass.ravel() @ self._tables
        variance = np.maximum(variance, 1e-300)
        # Barndorff-Nielsen's normal score, with Daniels's correction for the typical lattice step.
        step = np.sqrt(np.maximum(stepped, 1e-300) / variance)
        root = np.sign(tilts) * np.sqrt(np.maximum(2 * (tilts * level - generating), 1e-20))
        scaled = 2 * np.sinh(np.clip(tilts * step / 2, -300, 300)) / step * np.sqrt(variance)
        score = (root + np.log(scaled / root) / root) / stretch
        x = np.clip(score, -3, 3)
        score -= skew / 6 * (x * x - 1) + kurtosis / 24 * x * (x * x - 3)  # Cornish and Fisher
        return float(level[-1] - np.trapezoid(as_cdf(ndtr(score)) ** size, level))


def closest_among_duplicates(
    pool: Floats, target: float, size: int, log_identity: float, scatter: float, wander: float
) -> float:
    """Return the expected least (R - target)^2, over runs that converge at different times.

    A run's diversity is a gamma variable with mean 1 and variance `scatter`. It scales both the
    run's K2 and `log_identity`, the log of the chance that two members are identical. The
    run's mean phenotype is Gaussian about K1, with variance `wander`.
    """
    diversity = gammaincinv(1 / min(scatter, 50), (_QUANTILES + 1) / 2)
    diversity = np.maximum(diversity / (diversity @ _QUANTILE_MASS / 2), 1e-12)[:, None]
    runs = pool[:, None, None] * diversity ** np.array([0, 1, 1.5, 2])[:, None, None]
    runs = runs + np.array([1, 0, 0, 0])[:, None, None] * np.sqrt(wander) * _OFFSETS
    squares = closest_square(runs, target, size, np.exp(diversity * log_identity))
    return float(_QUANTILE_MASS @ squares @ _OFFSET_MASS / (2 * _OFFSET_MASS.sum()))
