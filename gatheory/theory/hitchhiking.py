"""Drift that persists: a member's luck is inherited until crossover has diluted it."""

from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np
from scipy.special import expit, logit

from gatheory.model.curves import Floats
from gatheory.theory.contest import Outcome, by_roulette
from gatheory.theory.density import normal_nodes
from gatheory.theory.linkage import Survival

_MEMORY = 50  # generations for which a cohort is followed
_MOST_DRIFT = 0.8  # Sums over cohorts can pass 1, long after the bound has given up.


class Cohorts(NamedTuple):
    """The populations of past generations, whose members still differ in their descendants.

    A member hands on part of its phenotype, so its descendants go on earning weight. One that
    deviates by z ends with the contribution w(z) exp(`earned` z) to the pool.
    """

    duplication: Floats  # the sum of p^2 when the cohort was selected
    lead: Floats  # as in `Outcome`
    spread: Floats
    concentration: Floats  # the sum of its members' squared contributions, by now
    earned: Floats  # by kind of pair: the sum of the later tilts, each times `attached`
    attached: Floats  # by kind of pair: the part of z that still goes with a member's alleles

    @classmethod
    def none(cls, kinds: int) -> Self:
        """Return the state before the first generation."""
        return cls(*np.empty((4, 0)), *np.empty((2, 0, kinds)))


class Luck(NamedTuple):
    """What one generation's selection does through the cohorts."""

    cohorts: Cohorts
    drift: float  # the growth of their concentrations
    covariance: float  # of a site's drift with its linkage to the phenotype, over its variance


# From a sum of p^2, and the growth of the log mean square weight, to the new sum.
Concentrate = Callable[[Floats, Floats], Floats]


def gamma(duplication: Floats, growth: Floats) -> Floats:
    """Concentrate weights with a short tail. For gamma weights, the odds grow exactly so."""
    return expit(logit(duplication) + growth)


def lognormal(size: int) -> Concentrate:
    """Concentrate Boltzmann weights, whose long tail a finite population soon cuts short."""
    (x, mass), strengths = normal_nodes(0.1, 12), np.linspace(0, 5, 26)
    logs = np.log([mass @ by_roulette(np.exp(s * x), mass, size)[1] / size for s in strengths])

    def concentrate(duplication: Floats, growth: Floats) -> Floats:
        variance = np.interp(np.log(duplication), logs, strengths**2)
        return np.exp(np.interp(variance + growth, strengths**2, logs))

    return concentrate


def advance(
    cohorts: Cohorts, outcome: Outcome, tilt: float, survival: Survival, concentrate: Concentrate
) -> Luck:
    """Take the cohorts through a selection that weighs a small deviation z by exp(`tilt` z)."""
    pairs, duplication = survival.pairs, outcome.duplication
    if not pairs.any():
        return Luck(cohorts, 0.0, 0.0)
    earned = cohorts.earned + tilt * cohorts.attached
    leads = cohorts.lead[:, None] + earned * cohorts.spread[:, None]
    growth = earned * (cohorts.lead[:, None] + leads) @ survival.shares
    concentration = concentrate(cohorts.duplication, growth)
    drift = min(max((concentration - cohorts.concentration).sum(), 0), _MOST_DRIFT)
    attached = cohorts.attached * outcome.narrowing
    covariance = duplication * outcome.lead + concentration @ (leads * attached) @ survival.shares

    older = cohorts._replace(concentration=concentration, earned=earned, attached=attached * pairs)
    # Coalescence ends an association too: the duplicates' share of it is already counted.
    kept = pairs * (1 - duplication)
    newest = duplication, outcome.lead, outcome.spread, duplication, 0 * pairs, kept
    both = (np.concatenate([old[-_MEMORY:], [new]]) for old, new in zip(older, newest, strict=True))
    return Luck(Cohorts(*both), float(drift), float(covariance))
