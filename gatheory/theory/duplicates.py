"""The chance that two members are identical, from the mean alleles (section 4.5.3)."""

import numpy as np

from gatheory.model.curves import Floats
from gatheory.theory.ansatz import Ansatz


def identical_probability(means: Floats) -> float:
    """Return the chance for independent sites with these mean alleles, (4.23)."""
    return float(np.prod((1 + means**2) / 2))


def typical_identical_probability(ansatz: Ansatz) -> float:
    """Return the geometric mean of (4.23) over populations at maximum entropy, (4.24)."""
    tau, mass = ansatz.nodes
    return float(np.exp(ansatz.sites.total(0, np.sum(mass * np.log((1 + tau**2) / 2), 1))))
