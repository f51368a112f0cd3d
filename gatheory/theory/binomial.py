"""Binomial probabilities. Importing `scipy.stats` for them would take longer than a prediction."""

import numpy as np
from scipy.special import gammaln, xlog1py, xlogy

from gatheory.model.curves import Floats


def binomial(trials: int, chance: float | Floats, hits: Floats | None = None) -> Floats:
    """Return the probability of each number of `hits`, by default 0 to `trials`."""
    hits = np.arange(trials + 1.0) if hits is None else hits
    possible = np.clip(hits, 0, trials)
    ways = gammaln(trials + 1) - gammaln(possible + 1) - gammaln(trials - possible + 1)
    logs = ways + xlogy(possible, chance) + xlog1py(trials - possible, -chance)
    return np.exp(logs) * (possible == hits)
