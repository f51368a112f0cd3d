"""Exact facts about a binary perceptron on uniformly random patterns."""

import numpy as np

from gatheory.model.curves import Floats


def error_probabilities(length: int) -> Floats:
    """Return the chance of a wrong output for a student with 0, 1, ..., N wrong weights.

    The arccos(R) / pi of (5.16a) is the large-N limit of this staircase. Outputs are compared
    with sgn(0) = +1, as in (5.8).
    """
    half = length // 2
    steps = np.arange(1, half + 1)
    central = np.append(1, np.cumprod(1 - 0.5 / steps))  # C(2j, j) / 4^j
    stairs = np.append(0, np.cumsum(central * central[::-1]))
    return np.minimum(stairs[(np.arange(length + 1) + 1) // 2], 1)
