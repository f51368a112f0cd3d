"""What each phenotype can expect from selection among P members, under any scheme.

A member's weight is P times its chance of being picked, so the mean weight is one. It varies
with the member's rivals and with noise, so its first three moments are needed.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from gatheory.model.curves import Floats
from gatheory.model.operators import RankBased, Tournament
from gatheory.theory.cumulants import of_distribution
from gatheory.theory.frequencies import binomial_nodes
from gatheory.theory.phenotypes import Phenotypes
from gatheory.theory.selection import t_nodes

# From fitness levels in rising order, and their masses, to the moments of their weights.
Weigh = Callable[[Floats, Floats], Floats]

_POWERS = np.array([[1], [2], [3]])
_QUANTILES = (1 - np.cos(np.linspace(0, np.pi, 513))) / 2  # crowded into both tails


class Outcome(NamedTuple):
    """The result of selection."""

    weights: Floats  # the mean of w, w^2 and w^3, by phenotype
    parent: Floats  # the cumulants of the phenotypes that it acted on
    change: Floats  # the change in a run's cumulants, on average
    narrowing: float  # the factor on K2, leaving out drift; at most 1
    duplication: float  # the expected sum of p^2
    lead: float  # how far the members that are picked twice lie above those picked once
    spread: float  # twice the variance of the first kind, less that of the second


def by_rank(selection: RankBased, size: int) -> Weigh:
    """Weigh by true ranks: a member at quantile c of its parent has a binomial rank."""
    chances = selection.rank_probabilities(size)
    below, mass = binomial_nodes(size, _QUANTILES)
    totals = [
        np.sum(np.append(0, np.cumsum(each))[below.astype(int)] * mass, 1)
        for each in (chances, size * chances**2, size**2 * chances**3)
    ]
    # The same for the powers of each quantile's mean weight, which leave out the luck of its rank.
    widths = np.diff(_QUANTILES)
    powers = (np.maximum(np.diff(totals[0]), 0) / widths) ** _POWERS
    totals += list(np.pad(np.cumsum(powers * widths, 1), [(0, 0), (1, 0)]))

    def weigh(_: Floats, mass: Floats) -> Floats:
        edges = np.append(0, np.cumsum(mass + 1e-12))  # An empty level still needs a weight.
        edges /= edges[-1]
        shares = np.array([np.interp(edges, _QUANTILES, total) for total in totals])
        weights, smooth = np.split(np.maximum(np.diff(shares), 0) / np.diff(edges), 2)
        if isinstance(
            selection, Tournament
        ):  # Each breaks a tie afresh, so tied members are equal.
            weights *= np.minimum((smooth[0] ** _POWERS + 1e-9) / (smooth + 1e-9), 1)
        return weights

    return weigh


def by_roulette(raw: Floats, mass: Floats, size: int) -> Floats:
    """Weigh in proportion to `raw`, dividing by the population's total as (3.5) and (3.12) do."""
    raw = raw / (mass @ raw)
    t, steps = t_nodes(mass, raw, size)
    survival = np.exp(np.outer(-t, raw))
    rivals = size * steps * t * np.minimum(survival @ mass, 1) ** (size - 1)
    integrals = np.array([rivals, size * t * rivals, (size * t) ** 2 / 2 * rivals]) @ survival
    return integrals * np.array([raw, raw * raw, raw * raw * raw])


def hold(
    phenotypes: Phenotypes, fitness: Floats, noise: Floats, weigh: Weigh, size: int, *, ranked: bool
) -> Outcome:
    """Select among `size` members. Phenotype i has `fitness[i, j]` with chance `noise[i, j]`."""
    values, mass, _ = phenotypes
    levels, level_of = np.unique(fitness, return_inverse=True)
    level_of = level_of.reshape(fitness.shape)

    def by_level(amounts: Floats) -> Floats:
        return np.asarray(np.bincount(level_of.ravel(), (amounts[:, None] * noise).ravel()), float)

    level_mass = by_level(mass)
    level_weights = weigh(levels, level_mass)
    level_weights[0] /= level_mass @ level_weights[0]
    weights = np.sum(level_weights[:, level_of] * noise, -1)

    # The selected members of all runs together, and among them those that are picked twice.
    parent, pooled = of_distribution(values, np.array([mass, mass * weights[0]])).T
    d, twice = values - pooled[0], mass * weights[1]
    lead = twice @ d / twice.sum()
    spread = 2 * twice @ (d - lead) ** 2 / twice.sum() - pooled[1]

    # K1 to K3 of the selected members vary between runs. To order 1/P, their covariance is that
    # of each member's influence on them. The law of total cumulance then gives one run's.
    effects = np.array([d, d * d - pooled[1], d * (d * d - 3 * pooled[1]) - pooled[2]])
    covariance = effects * twice @ effects.T
    if ranked:
        level_effects = np.array([by_level(mass * effect) for effect in effects])
        covariance += _displacement(level_effects, level_mass, level_weights)
    (v11, v12, v13), v22 = covariance[0] / size, covariance[1, 1] / size
    return Outcome(
        weights=weights,
        parent=parent,
        change=pooled - [0, v11, 3 * v12, 4 * v13 + 3 * v22] - parent,
        narrowing=min(pooled[1] / max(parent[1], 1e-300), 1),
        duplication=min(twice.sum() / size, 0.99),
        lead=lead,
        spread=max(spread, 0),
    )


def _displacement(effects: Floats, mass: Floats, weights: Floats) -> Floats:
    """Return what ranks change in the covariance of influences, from totals by level of fitness.

    A member moves everyone below it down a rank, so its influence is not its weight times its
    effect, but the integral of the weight over the effects up to its own.
    """
    held = mass > 1e-13
    mass, (weight, square) = mass[held], weights[:2, held]
    effects = effects[:, held] / mass
    influence = np.zeros_like(effects)
    influence[:, 1:] = np.cumsum(np.diff(effects) * (weight[1:] + weight[:-1]) / 2, 1)
    influence -= (influence @ mass)[:, None]
    return influence * mass @ influence.T - effects * mass * square @ effects.T
