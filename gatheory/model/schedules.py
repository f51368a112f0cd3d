"""How an experiment sets selection strength and batch size from the state of its population.

These rules are part of the algorithm's definition, so the theory and the simulator share them.
They use only what Numba can compile. A population without spread gets no selection.
"""

import math

LARGEST_BATCH = 10**7


def directional_beta(strength: float, k2: float) -> float:
    """Return beta for a fitness in the units of the phenotype (section 3.3.2)."""
    return strength / math.sqrt(k2) if k2 > 0 else 0.0


def stabilizing_beta(strength: float, k2: float, length: int) -> float:
    """Return beta for the subset sum problem (section 4.8.1)."""
    return strength * length / k2 if k2 > 0 else 0.0


def perceptron_beta(strength: float, k1: float, k2: float, batch: float) -> float:
    """Return beta for a count of errors in `batch` patterns: strength / (k sqrt(k2)), (5.19)."""
    return directional_beta(strength, k2) * math.pi * math.sqrt(max(1 - k1 * k1, 0.0)) / batch


def optimal_batch(strength: float, k1: float, k2: float) -> float:
    """Return N lambda_o of (5.21), the number of patterns at which (beta sigma)^2 is 1."""
    if k2 <= 0:
        return 0.0
    angle = math.acos(k1)
    return strength * strength * (1 - k1 * k1) * angle * (math.pi - angle) / k2


def scheduled_batch(strength: float, k1: float, k2: float, population_ratio: float) -> int:
    """Return the whole number of patterns that (5.22) prescribes at a given P / P0."""
    batch = optimal_batch(strength, k1, k2) / math.log(population_ratio)
    return max(1, round(min(batch, LARGEST_BATCH)))
