"""A distribution from its cumulants, and the best of several draws from it."""

import numpy as np
from scipy.special import betaln, ndtr

from gatheory.model.curves import Floats

REACH = 8.5  # standard deviations; no population has a member beyond


def shape_of(cumulants: Floats) -> tuple[Floats, Floats]:
    """Return the skewness and the excess kurtosis."""
    return cumulants[2] / cumulants[1] ** 1.5, cumulants[3] / cumulants[1] ** 2


def normal(x: Floats) -> Floats:
    """Return the standard normal density."""
    return np.exp(-x * x / 2) / np.sqrt(2 * np.pi)


def normal_nodes(step: float, reach: float = REACH) -> tuple[Floats, Floats]:
    """Return trapezoid nodes and masses for averages over a standard normal variable."""
    count = int(reach / step)
    nodes = step * np.arange(-count, count + 1)
    return nodes, normal(nodes) / normal(nodes).sum()


def gram_charlier(cumulants: Floats, phenotypes: Floats) -> Floats:
    """Return the density (2.11). It has the given cumulants, but can dip below zero."""
    (skew, kurtosis), spread = shape_of(cumulants), np.sqrt(cumulants[1])
    x = (phenotypes - cumulants[0]) / spread
    series = 1 + skew / 6 * x * (x * x - 3) + kurtosis / 24 * (x * x * (x * x - 6) + 3)
    return normal(x) * series / spread


def gram_charlier_cdf(cumulants: Floats, phenotypes: Floats) -> Floats:
    """Return the integral of (2.11) up to each phenotype."""
    skew, kurtosis = shape_of(cumulants)
    x = (phenotypes - cumulants[0]) / np.sqrt(cumulants[1])
    return ndtr(x) - normal(x) * (skew / 6 * (x * x - 1) + kurtosis / 24 * x * (x * x - 3))


def as_cdf(values: Floats) -> Floats:
    """Mend a Gram-Charlier integral, along the last axis, into a true distribution function."""
    return np.maximum.accumulate(np.clip(values, 0, 1), -1)


def best_member(cumulants: Floats, size: float) -> float:
    """Return the expected maximum of `size` independent phenotypes, (2.16)."""
    phenotypes = cumulants[0] + np.sqrt(cumulants[1]) * np.linspace(-REACH, REACH, 341)
    all_below = as_cdf(gram_charlier_cdf(cumulants, phenotypes)) ** size
    return float(phenotypes[-1] - np.trapezoid(all_below, phenotypes))


def closest_square(
    cumulants: Floats, target: float, size: float | Floats, identical: Floats | None = None
) -> Floats:
    """Return the expected least (R - target)^2 among `size` phenotypes, (4.52) and (4.53).

    `cumulants` may have further axes, which `size` must match. If two members are `identical`
    with some probability, the number of distinct ones follows Ewens's sampling formula.
    """
    each = cumulants[..., None]
    offset, reach = np.abs(each[0] - target), 6 * np.sqrt(each[1])
    nearest = np.maximum(offset - reach, 0)
    # The nodes crowd towards the near end, where the closest of many draws falls.
    steps = np.linspace(0, 1, 81)
    span = offset + reach - nearest
    distance = nearest + span * steps**3
    within = gram_charlier_cdf(each, target + distance) - gram_charlier_cdf(each, target - distance)
    misses, draws = 1 - as_cdf(within), np.asarray(size)[..., None]
    if identical is None:
        none_within = misses**draws
    else:
        odds = 1 / np.clip(identical[..., None], 1e-4 / draws, 1 - 1e-12) - 1
        none_within = np.exp(betaln(odds, draws) - betaln(odds * misses, draws))
    integral = np.trapezoid(6 * distance * span * steps**2 * none_within, steps)
    return nearest[..., 0] ** 2 + integral


def closest_square_flat(cumulants: Floats, size: float) -> float:
    """Return `closest_square` for a population centred on the target and flat there, (4.55)."""
    _, k2, _, k4 = cumulants
    return float(np.pi * k2 / ((size + 1) * (size + 2) * (1 + k4 / (8 * k2**2)) ** 2))
