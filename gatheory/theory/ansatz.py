"""The maximum entropy ansatz (4.18): the mean allele at a site is tanh(z J + x eta)."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import erf

from gatheory.model.curves import Floats
from gatheory.model.errors import TheoryError
from gatheory.theory.density import normal, normal_nodes
from gatheory.theory.sites import Sites, powers_of

_ETA, _ETA_MASS = normal_nodes(0.3, 7.5)
_STEP = 0.35
_FIELDS = _STEP * np.arange(-42, 43)
_TAU, _ERF = np.concatenate([[-1], np.tanh(_FIELDS), [1]]), erf(_FIELDS)
_TOLERANCE, _MOST_STEPS = 1e-11, 100


@dataclass(frozen=True)
class Ansatz:
    """The Lagrange multipliers z and x^2 (`variance`) for some sites."""

    sites: Sites
    z: float = 0.0
    variance: float = 0.0

    @cached_property
    def nodes(self) -> tuple[Floats, Floats]:
        """Values of tau and their masses, as class by node, for averages over eta."""
        centre, x = self.z * self.sites.weights[:, None], np.sqrt(self.variance)
        if x < 1:
            return np.tanh(centre + x * _ETA), _ETA_MASS + 0 * centre
        # A wide field turns tanh into a step in eta, so integrate over the field itself. The
        # mass beyond the grid goes to tau = -1 and +1, split to get the mean of erf right.
        mass = normal((_FIELDS - centre) / x) * (_STEP / x)
        rest = 1 - mass.sum(1, keepdims=True)
        lean = erf(centre / np.sqrt(1 + 2 * self.variance)) - (mass @ _ERF)[:, None]
        return _TAU + 0 * centre, np.hstack([(rest - lean) / 2, mass, (rest + lean) / 2])

    @cached_property
    def moments(self) -> Floats:
        """The mean of tau to tau^4 in each class, (4.20)."""
        return powers_of(*self.nodes)

    @property
    def correlation(self) -> float:
        """q, (4.19b)."""
        return self.sites.total(0, self.moments[1]) / self.sites.length

    def fitted(self, mean: float, correlation: float | None = None) -> Self:
        """Solve (4.19) by Newton's method, starting from here.

        Without a `correlation`, x stays as it is. That is (4.30) and (4.31), since selection
        adds y to z. A correlation that x = 0 already exceeds gives x = 0.
        """
        sites, guess = self.sites, self
        reach = sites.total(1)
        if not (abs(mean) < reach and (correlation or 0) < 1):
            raise TheoryError(
                f"the maximum entropy ansatz has no solution: it needs |K1| below {reach:.6g} and "
                f"q below 1, and got K1 = {mean:.6g}, q = {correlation or self.correlation:.6g}"
            )
        for _ in range(_MOST_STEPS):
            m1, m2, m3, m4 = guess.moments
            mean_miss, slope = mean - sites.total(1, m1), sites.total(2, 1 - m2)
            cross, step, miss = sites.total(1, m1 - m3), 0.0, 0.0
            if not slope > 0:
                break
            if correlation is not None:
                miss = (correlation - guess.correlation) * sites.length
                stiffness = sites.total(0, 1 - 4 * m2 + 3 * m4) + 2 * cross**2 / slope
                step = (miss - 2 * cross * mean_miss / slope) / max(stiffness, 1e-300)
                if guess.variance == 0 and step <= 0:
                    miss = 0.0
                floor = guess.variance if guess.variance < 1 else 0.75 * guess.variance
                step = min(max(step, -floor), 1 + 2 * guess.variance)
            if max(abs(mean_miss) / reach, abs(miss) / sites.length) < _TOLERANCE:
                return guess
            stride = abs(guess.z) / 2 + np.sqrt(1 + guess.variance) * sites.length / reach
            shift = min(max((mean_miss + cross * step) / slope, -stride), stride)
            guess = replace(guess, z=guess.z + shift, variance=guess.variance + step)
        raise TheoryError(f"the maximum entropy ansatz has no solution at K1 = {mean:.6g}")
