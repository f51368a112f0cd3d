"""The correlation after selection, and the duplicates that a high correlation implies."""

import numpy as np

from gatheory.model.curves import Floats
from gatheory.theory.ansatz import Ansatz


def after_selection(
    ansatz: Ansatz, selected_mean: float, duplicated_mean: float, duplication: float
) -> float:
    """Return q_infinity (4.30) plus the duplication term, (4.39) or (4.48)."""
    # Pairs that are picked twice can lie beyond what the sites can reach; then they are identical.
    reachable = abs(duplicated_mean) < ansatz.sites.total(1)
    among_duplicated = ansatz.fitted(duplicated_mean).correlation if reachable else 1.0
    return ansatz.fitted(selected_mean).correlation + duplication * (1 - among_duplicated)


def duplicate_probability(correlation: Floats, length: int) -> Floats:
    """Return the chance that two members are identical, (4.25), for q near 1."""
    return np.exp(-length / 2 * (1 - correlation))


def effective_population(correlation: Floats, length: int, size: int) -> Floats:
    """Return P less the expected duplicate pairs, (4.26) and (4.27). It turns negative."""
    return size * (1 - (size - 1) / 2 * duplicate_probability(correlation, length))
