"""Closed forms and weak selection series for one round of selection, with misprints corrected.

Whole runs use `selection.select` instead. These show what each cumulant contributes.
"""

import numpy as np

from gatheory.model.curves import Floats


def directional(parent: Floats, beta: float, size: int) -> Floats:
    """Return K1 to K3 after weak Boltzmann selection, (3.21)."""
    k1, k2, k3, k4 = parent
    second, third = (1 - 1 / size) * k2, (1 - 3 / size) * k3
    fourth = (1 - 7 / size) * k4 - 6 * k2**2 / size
    return np.array(
        [
            k1 + beta * second + beta**2 / 2 * third,
            second + beta * third + beta**2 / 2 * fourth,
            third + beta * fourth,
        ]
    )


def duplication(parent: Floats, beta: float, size: int, noise_variance: float = 0.0) -> float:
    """Return the sum of p^2, (3.22) and (5.6). The K3 term is printed with the wrong sign."""
    _, k2, k3, _ = parent
    return float(np.exp(beta**2 * noise_variance) * (1 + k2 * beta**2 + k3 * beta**3) / size)


def threshold_truncation(size: Floats) -> Floats:
    """Return K1 and K2 of a unit Gaussian, keeping all who exceed its mean, (3.26)."""
    return np.array([np.sqrt(2 / np.pi) + 0 * size, (1 - 2 / size) * (1 - 2 / np.pi)])


def rank_truncation(size: Floats) -> Floats:
    """Return K1 and K2 of a unit Gaussian, keeping the better half, to order 1/P."""
    mean = np.sqrt(2 / np.pi) * (1 - np.pi / (4 * size))
    return np.array([mean, (1 - 1 / size) * (1 - 2 / np.pi)])


def surrogate_ranking(size: Floats) -> Floats:
    """Return K1 and K2 of a unit Gaussian weighed by its own distribution function, (3.31)."""
    loss = 4 / 3 - (4 - 4 / np.sqrt(3)) / np.pi
    return np.array([(1 - 2 / (3 * size)) / np.sqrt(np.pi), 1 - 1 / np.pi - loss / size])


def true_ranking(size: Floats, offset: float = 0.0) -> Floats:
    """Return K1 and K2 of a unit Gaussian weighed by rank + `offset`, (3.27), exactly."""
    slope = (size - 1) / (size + 1 + 2 * offset)
    scatter = (size + 1) / 3 + (2 * np.sqrt(3) * (size - 2) - 4 * size + 6) / np.pi
    variance = 1 - 1 / size - slope**2 * (1 / np.pi + scatter / (size * (size - 1)))
    return np.array([slope / np.sqrt(np.pi), variance])


def binary_tournament(size: Floats) -> Floats:
    """Return K1 and K2 of the winners of P pairs from a unit Gaussian, (3.35) and (3.36)."""
    return np.array([1 / np.sqrt(np.pi) + 0 * size, (1 - 1 / size) * (1 - 1 / np.pi)])


def stabilizing(parent: Floats, target: float, strength: float, size: int) -> Floats:
    """Return K1 to K3 after weak stabilizing selection, (4.46), which drops K4 and beyond."""
    k1, k2, k3, _ = parent
    distance = target - k1
    return np.array(
        [
            k1 + strength * (1 - 1 / size) * (2 * distance - k3 / k2),
            (1 - 1 / size) * k2 - 2 * strength * (1 - 3 / size) * (k2 - distance * k3 / k2),
            (1 - 3 / size) * k3 - 6 * strength * ((1 - 8 / size) * k3 + 2 * distance * k2 / size),
        ]
    )


def stabilized_variance(strength: Floats, size: int) -> Floats:
    """Return the share of its variance that a Gaussian centred on the target keeps, (4.47)."""
    return 1 / (1 + 2 * strength) - 1 / (size * (1 + 4 * strength) ** 1.5)


def stabilizing_duplication(parent: Floats, target: float, strength: float, size: int) -> float:
    """Return the sum of p^2 under weak stabilizing selection, as it appears in (4.51)."""
    k1, k2, k3, _ = parent
    distance = target - k1
    return (
        float(1 + 2 * strength**2 * (1 + 2 * distance**2 / k2 - 2 * distance * k3 / k2**2)) / size
    )


def linkage_disequilibrium(parent: Floats, beta: float, size: int) -> float:
    """Return D after selection on independent one-max sites, (4.68), with 2 for the printed 3."""
    _, k2, _, k4 = parent
    return float(-(beta**2) / size * (2 * k2**2 + (k4 - 4 * k2) / 3))


def resized_population(size: float, beta: float, noise_variance: float) -> float:
    """Return the population that undoes Gaussian noise, (5.7)."""
    return float(size * np.exp(beta**2 * noise_variance))


def diploid(parent: Floats, beta: float, size: int) -> Floats:
    """Return the gametes' K1 to K3 without dominance, (7.8), with 1/P for (7.8a)'s 1/2P."""
    k1, k2, k3, k4 = parent
    return np.array(
        [
            k1 + beta / 2 * (1 - 1 / size) * k2 + beta**2 / 8 * (1 - 3 / size) * k3,
            (1 - 0.5 / size) * k2
            + beta / 2 * (1 - 2 / size) * k3
            + beta**2 / 8 * ((1 - 5 / size) * k4 - 6 * k2**2 / size),
            (1 - 1.5 / size) * k3 + beta / 2 * ((1 - 4 / size) * k4 - 3 * k2**2 / size),
        ]
    )
