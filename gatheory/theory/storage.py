"""Repeated mutation of a perceptron that stores random patterns (chapter 6)."""

from collections.abc import Iterator
from itertools import count

import numpy as np
from scipy.special import ndtr
from scipy.stats import binom

from gatheory.model.curves import Floats
from gatheory.model.errors import TheoryError
from gatheory.model.experiment import Experiment
from gatheory.model.patterns import error_probabilities
from gatheory.model.problems import Storage
from gatheory.theory import cumulants
from gatheory.theory.density import normal
from gatheory.theory.recording import Row

_COST_CELLS = 8192  # enough for the variance to 0.1% at 1,000 patterns


def flip_probability(gamma: float) -> float:
    """Return Delta of (6.28), the chance that mutation changes a pattern's output."""
    return float(np.arccos(gamma) / np.pi)


def mutate_step_error(before: Floats, patterns: int, flip: float) -> Floats:
    """Return the cumulants of the step error after mutation, (6.27)."""
    k1, k2, _, _ = before
    keep, mix = 1 - 2 * flip, flip * (1 - flip)
    added = [
        flip * patterns,
        mix * patterns,
        mix * keep * (patterns - 2 * k1),
        mix * (patterns * (1 - 6 * mix) - 8 * k2 * keep**2),
    ]
    return keep**cumulants.ORDERS * before + added


def mutate_square_error(error: float, patterns: int, gamma: float) -> float:
    """Return the mean summed square error after mutation, (6.31) and (6.32)."""
    x = np.roots([1, 1, 0, -patterns / error]).real.max()
    sine = np.sqrt(1 - gamma**2)
    stays = (x * x * sine**2 + gamma**2) * (1 - np.arctan2(x * sine, gamma) / np.pi)
    arrives = np.arccos(gamma) - gamma * sine * (1 - 1 / x**2)
    return float(error * stays + x * patterns / (np.pi * (1 + x)) * arrives)


def mean_stability(error: Floats, patterns: int) -> Floats:
    """Return the mean stability of an unbiased genome with a given step error, (6.36)."""
    return np.sqrt(2 / np.pi) * (1 - 2 * error / patterns)


class _Start:
    """An unbiased sample of the genomes with less error than `start_below`, over all patterns."""

    def __init__(self, problem: Storage) -> None:
        length, self.patterns = problem.length, problem.patterns
        stabilities = (2 * np.arange(length + 1) - length) / np.sqrt(length)
        near = np.abs(stabilities) < 8
        self.stabilities = stabilities[near]
        self._chances = binom.pmf(np.flatnonzero(near), length, 0.5)
        shortfall = np.maximum(-self.stabilities, 0)
        self.costs = shortfall**2 if problem.error == "square" else np.sign(shortfall)
        limit = problem.start_below or np.inf
        if limit > self.patterns / 2 + 12 * np.sqrt(self.patterns) + 64:  # It turns nobody away.
            self._places, self._one = np.zeros(len(self.costs)), np.ones(1)
        else:
            unit = limit / (_COST_CELLS - 0.5) if problem.error == "square" else 1
            places, cells = self.costs / unit, int(np.ceil(limit / unit))
            self._places, lower = places, places.astype(int)
            # A cost between two cells is split over both, so that its mean is kept.
            shares = self._chances * np.array([lower + 1 - places, places - lower])
            masses = np.bincount(np.append(lower, lower + 1), shares.ravel(), cells)
            self._one = masses[:cells].astype(float)

    def joint(self, together: int) -> Floats:
        """Return the joint distribution of the stabilities of one pattern, or of two."""
        others, power, rest = self.patterns - together, self._one, np.eye(1, len(self._one))[0]
        while others > 0:
            if others % 2:
                rest = np.convolve(rest, power)[: len(rest)]
            power, others = np.convolve(power, power)[: len(rest)], others // 2
        room = np.append(np.cumsum(rest)[::-1], 0)
        places, chances = self._places, self._chances
        if together == 2:
            places, chances = np.add.outer(places, places), np.outer(chances, chances)
        joint = chances * np.interp(places, np.arange(len(room)), room)
        if not joint.sum() > 1e-200:
            raise TheoryError("start_below is out of reach: no genome has so little error")
        return joint / joint.sum()


def trajectory(experiment: Experiment, *, composed: bool) -> Iterator[Row]:
    """Yield the error's mean and, where the model has it, variance, for ever.

    The thesis iterates one round of mutation, as if each round left an unbiased sample. If
    `composed`, t rounds are one mutation with Gamma^t, applied to the one sample that is unbiased.
    """
    assert isinstance(experiment.problem, Storage)
    problem, gamma = experiment.problem, 1 - 2 * experiment.mutation_rate
    start, patterns = _Start(problem), problem.patterns
    single, pair = start.joint(1), start.joint(2)

    def summed(means: Floats, squares: Floats) -> Floats:
        # Centred on the pair's own mean: the grid's error in it would count M^2 times.
        centred, mean = means - pair.sum(0) @ means, single @ means
        variance = single @ squares - mean**2 + (patterns - 1) * centred @ pair @ centred
        return patterns * np.array([mean, variance, 0, 0])

    state = first = summed(start.costs, start.costs**2)
    for generation in count(1):
        row = {"k1": state[0], "k2": cumulants.of_sample(state, experiment.population)[1]}
        yield row if composed or problem.error == "step" else {"k1": state[0]}
        if composed and problem.error == "step":
            state = _composed_step_error(first, problem, gamma**generation)
        elif composed:
            state = summed(*_shortfall_moments(start.stabilities, gamma**generation))
        elif problem.error == "step":
            state = mutate_step_error(state, patterns, flip_probability(gamma))
        else:
            state = np.array([mutate_square_error(max(state[0], 1e-12), patterns, gamma), 0, 0, 0])


def _composed_step_error(first: Floats, problem: Storage, gamma: float) -> Floats:
    """Apply (6.27) with the exact chance of a flip, which varies with the bits that changed."""
    changed = binom.pmf(np.arange(problem.length + 1), problem.length, (1 - gamma) / 2)
    flip, spread, _, _ = cumulants.of_distribution(error_probabilities(problem.length), changed)
    after = mutate_step_error(first, problem.patterns, flip)
    after[1] += spread * ((problem.patterns - 2 * first[0]) ** 2 + 4 * first[1] - problem.patterns)
    return after


def _shortfall_moments(stabilities: Floats, gamma: float) -> tuple[Floats, Floats]:
    """Return the mean and mean square of a pattern's square error after mutation."""
    spread = np.sqrt(max(1 - gamma**2, 1e-20))
    a = -gamma * stabilities / spread
    second = (a * a + 1) * ndtr(a) + a * normal(a)
    fourth = (a**4 + 6 * a * a + 3) * ndtr(a) + (a**3 + 5 * a) * normal(a)
    return spread**2 * second, spread**4 * fourth
