"""The replica-symmetric mutation calculation and its annealed limit, at threshold zero."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import log_ndtr, ndtr

from gatheory.model.curves import Floats
from gatheory.model.errors import TheoryError
from gatheory.theory.density import normal_nodes

_U, _MASS = normal_nodes(0.25, 7)


class Saddle(NamedTuple):
    """The solution of (6.20) for the step error at t = 0. `discount` is exp(nu)."""

    discount: float
    q: float
    phi: float


def _log_stored(discount: float, q: float) -> tuple[Floats, Floats]:
    """Return each quenched field, and the log weight of a pattern with that field."""
    field = _U * np.sqrt(q / (1 - q))
    return field, np.log(discount * ndtr(-field) + ndtr(field)) if discount else log_ndtr(field)


def saddle_point(capacity: float, error_rate: float) -> Saddle:
    """Solve (6.20) for `capacity` patterns per weight, of which the share `error_rate` is wrong."""

    def excess_error(discount: float, q: float) -> float:
        field, log_weight = _log_stored(discount, q)
        return _MASS @ (discount * ndtr(-field) * np.exp(-log_weight)) - error_rate

    q = 0.0
    for _ in range(2000):
        discount = brentq(excess_error, 1e-12, 1e12, (q,), xtol=1e-14) if error_rate else 0.0
        field, log_weight = _log_stored(discount, q)
        pull = (1 - discount) ** 2 * np.exp(-(field**2) - 2 * log_weight) / (2 * np.pi)
        phi = capacity / (1 - q) * (_MASS @ pull)
        previous, q = q, _MASS @ np.tanh(_U * np.sqrt(phi)) ** 2
        if abs(q - previous) < 1e-13:
            return Saddle(discount, q, float(phi))
        if q > 0.99:
            break
    raise TheoryError(
        f"no replica-symmetric solution at capacity {capacity} and error {error_rate}"
    )


def entropy(capacity: float, error_rate: float = 0.0) -> float:
    """Return the log of the number of genomes with this error, per weight: (6.17) and (6.18)."""
    discount, q, phi = saddle_point(capacity, error_rate)
    patterns = _MASS @ _log_stored(discount, q)[1] - error_rate * np.log(discount or 1)
    weights = _MASS @ np.log(2 * np.cosh(_U * np.sqrt(phi))) - phi * (1 - q) / 2
    return float(weights + capacity * patterns)


def critical_capacity() -> float:
    """Return the capacity at which the entropy of error-free genomes vanishes (section 6.2.2)."""
    return float(brentq(entropy, 0.7, 0.9, xtol=1e-10))


def replica_symmetric_step(t: float, nu: float, gamma: float, q: float) -> float:
    """Return G0 / n of (6.19) for the step error. All replicas share one mutation mask."""
    mass, scale = np.outer(_MASS, _MASS), np.sqrt(q / (1 - q))
    before = scale * _U[:, None]
    after = gamma * before + scale * np.sqrt(1 - gamma**2) * _U
    # The chance that both stabilities are negative, by Plackett's integral over correlation.
    nodes, weights = np.polynomial.legendre.leggauss(24)
    angle = (np.arcsin(gamma) * (nodes + 1) / 2)[:, None, None]
    exponent = (before**2 + after**2 - 2 * before * after * np.sin(angle)) / np.cos(angle) ** 2
    linked = np.tensordot(weights, np.exp(-exponent / 2), 1) * np.arcsin(gamma) / (4 * np.pi)
    apart = (1 + np.expm1(nu) * ndtr(before)) * (1 + np.expm1(t) * ndtr(after))
    return float(np.sum(mass * np.log(apart + np.expm1(nu) * np.expm1(t) * linked)))


def error_rate_after_mutation(capacity: float, error_rate: float, gamma: float) -> float:
    """Return the replica-symmetric mean of E / M after mutation: the slope of G0 in t."""
    discount, q, _ = saddle_point(capacity, error_rate)
    up, down = (replica_symmetric_step(t, np.log(discount), gamma, q) for t in (1e-4, -1e-4))
    return (up - down) / 2e-4


def annealed_step(t: float, nu: float, gamma: float) -> float:
    """Return G_ann for the step error, (6.24)."""
    turned = -np.expm1(nu) * np.arccos(gamma) / (2 * np.pi)
    return float(np.log((1 + np.exp(nu)) / 2 + np.expm1(t) * (np.exp(nu) / 2 + turned)))


def annealed_square(t: float, nu: float, gamma: float) -> float:
    """Return G_ann for the summed square error, (6.29), with its arctangent in [0, pi]."""

    def quadrant(t: float, nu: float, gamma: float) -> float:
        root = np.sqrt(1 - 2 * nu - 2 * t * (1 - 2 * nu * (1 - gamma**2)))
        return (1 - np.arctan2(np.sqrt(1 - gamma**2) * root, gamma) / np.pi) / (2 * root)

    corners = (0, 0, gamma), (t, 0, -gamma), (0, nu, -gamma), (t, nu, gamma)
    return float(np.log(sum(quadrant(*corner) for corner in corners)))
