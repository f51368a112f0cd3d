"""Cumulants, always as an array whose first axis holds K1 to K4."""

import numpy as np

from gatheory.model.curves import Floats

ORDERS = np.arange(1, 5)


def of_distribution(values: Floats, probabilities: Floats) -> Floats:
    """Return the cumulants of discrete distributions laid along the last axis."""
    mean = (probabilities * values).sum(-1)
    deviation = values - mean[..., None]
    square = deviation * deviation
    m2, m3, m4 = ((probabilities * square * x).sum(-1) for x in (1, deviation, square))
    return np.array([mean, m2, m3, m4 - 3 * m2 * m2])


def of_sample(parent: Floats, size: int) -> Floats:
    """Return the expected cumulants of `size` draws from a parent, (2.9) and (2.10)."""
    k1, k2, k3, k4 = parent
    p2 = 1 - 1 / size
    p3 = 1 - 3 / size + 2 / size**2
    p4 = 1 - 7 / size + 12 / size**2 - 6 / size**3
    return np.array([k1, p2 * k2, p3 * k3, p4 * k4 - 6 * p2 * k2**2 / size])


def of_mixture(first: Floats, second: Floats, share: float) -> Floats:
    """Return the cumulants of a mixture that has this `share` of `first`, and the rest `second`."""
    (d1, d2, d3, _), mixed, lean = first - second, share * (1 - share), 1 - 2 * share
    between = [
        0,
        d1**2,
        lean * d1**3 + 3 * d1 * d2,
        (1 - 6 * mixed) * d1**4 + 6 * lean * d1**2 * d2 + 3 * d2**2 + 4 * d1 * d3,
    ]
    return share * first + (1 - share) * second + mixed * np.array(between)
