"""The selection weights of each problem and scheme, on a Gram-Charlier population."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.stats import binom

from gatheory.model import schedules
from gatheory.model.curves import Floats
from gatheory.model.errors import TheoryError
from gatheory.model.experiment import Experiment
from gatheory.model.operators import RankBased, Ranking, Tournament
from gatheory.model.problems import Perceptron, SubsetSum
from gatheory.theory.cumulants import ORDERS
from gatheory.theory.density import gram_charlier, normal, normal_nodes
from gatheory.theory.selection import Members

Curve = Callable[[Floats], Floats]

# Beyond this many e-folds of weight per standard deviation, only the best member ever breeds.
STEEPEST = 8.0


@dataclass(frozen=True)
class Fitness:
    """Fitness given the phenotype: Gaussian, with a mean and a variance, as in (5.3) and (5.15).

    With `trials`, it is instead minus a binomial count of errors, with the same mean.
    """

    mean: Curve = np.positive
    variance: Curve = np.zeros_like
    trials: int = 0

    def nodes(self, phenotypes: Floats, step: float, reach: float) -> tuple[Floats, Floats]:
        """Return values and their masses, a row per phenotype. Arguments are in deviations."""
        mean, deviation = (
            self.mean(phenotypes)[:, None],
            np.sqrt(self.variance(phenotypes))[:, None],
        )
        if not deviation.any():
            return mean, np.ones_like(mean)
        # Rows share one lattice, so that ranking them finds true ties and no accidental ones.
        spacing = (
            np.maximum(np.floor(step * deviation), 1) if self.trials else step * deviation + 1e-12
        )
        count = int(np.max(reach * deviation / spacing)) + 2
        values = spacing * (np.round(mean / spacing) + np.arange(-count, count + 1))
        if self.trials:
            mass = binom.pmf(-values, self.trials, -mean / self.trials)
        else:
            mass = normal((values - mean) / (spacing / step))
        return values, mass / mass.sum(1, keepdims=True)


@dataclass(frozen=True)
class Evaluation:
    """One generation's fitness, Boltzmann strength and, for a perceptron, batch size."""

    fitness: Fitness
    beta: float
    batch: int = 0

    def blur(self, phenotype: float) -> float:
        """Return beta sigma: the e-folds of weight per deviation of the noise at a phenotype."""
        return self.beta * float(np.sqrt(self.fitness.variance(np.array([phenotype]))[0]))


def error_rate(overlap: Floats) -> Floats:
    """Return a large perceptron's chance of a wrong output, (5.16a)."""
    return np.arccos(np.clip(overlap, -1, 1)) / np.pi


def evaluation(
    experiment: Experiment, k1: float, k2: float, *, discrete: bool = False
) -> Evaluation:
    """Apply the experiment's schedules to a finite population's mean and variance.

    A perceptron's count of errors is Gaussian, (5.15), unless it is `discrete`, and so binomial.
    """
    problem, length = experiment.problem, experiment.problem.length
    strength = getattr(experiment.selection, "strength", 0.0)
    noise = experiment.noise.variance + experiment.noise.relative_variance * k2
    if isinstance(problem, SubsetSum):
        fitness = Fitness(lambda r: -((r - problem.target) ** 2) / length, lambda r: 0 * r + noise)
        return Evaluation(fitness, schedules.stabilizing_beta(strength, k2, length))
    if not isinstance(problem, Perceptron):
        fitness = Fitness(variance=lambda r: 0 * r + noise)
        return Evaluation(fitness, schedules.directional_beta(strength, k2))
    batch = problem.batch or 0
    if problem.match_population:
        ratio = experiment.population / problem.match_population
        batch = schedules.scheduled_batch(strength, k1, k2, ratio)
    fitness = Fitness(
        lambda r: -max(batch, 1) * error_rate(r),
        lambda r: batch * error_rate(r) * (1 - error_rate(r)) + noise,
        batch if discrete and not noise else 0,
    )
    return Evaluation(fitness, schedules.perceptron_beta(strength, k1, k2, max(batch, 1)), batch)


def boltzmann(
    parent: Floats, beta: float, fitness: Fitness | None = None, *, diploid: bool = False
) -> Members:
    """Weigh by exp(beta * fitness), (3.15). A `diploid`'s phenotype is its gametes' mean, (7.2)."""
    fitness = fitness or Fitness()
    probe = parent[0] + np.sqrt(parent[1]) * np.linspace(-2, 2, 5)
    slope = beta * np.abs(np.diff(fitness.mean(probe))).max()
    blur = beta * np.sqrt(fitness.variance(probe).max())
    if not max(slope, blur) <= STEEPEST:
        raise TheoryError(
            f"selection is too strong for the theory: the weight changes by "
            f"e^{max(slope, blur):.3g} per standard deviation, and e^{STEEPEST:g} is the most"
        )
    x, mass = _phenotype_nodes(parent, 0.3 / max(slope, 0.47), 7.5 + 2 * min(slope, 2))
    powers = x ** ORDERS[:, None]
    if diploid:
        powers = ((powers[:, :, None] + powers[:, None]) / 2).reshape(4, -1)
        mass = np.outer(mass, mass).ravel()
    mass, values, powers = _with_fitness(
        parent, fitness, mass, powers, 0.55 / max(blur, 0.6), 6 + blur
    )
    weight = np.exp(beta * (values - values.max()))
    return Members(mass, weight, powers, parent[0], np.sqrt(parent[1]))


def by_quantile(
    parent: Floats, share: Curve, fitness: Fitness | None = None, ceiling: float = np.inf
) -> Members:
    """Weigh by place in the parent distribution of fitness, the surrogate for rank of (3.28).

    `share(c)` is the total weight of the worst fraction c of that distribution. These
    schemes reach far into the tail, so it is cut at `ceiling`, the highest possible phenotype.
    """
    fitness = fitness or Fitness()
    noisy = fitness.variance(parent[:1]).any()
    x, mass = _phenotype_nodes(parent, 0.2 if noisy else 0.02, 6.5)
    mass = np.maximum(mass, 0) / np.maximum(mass, 0).sum()
    # Dropping the negative mass must not move the mean or the variance.
    x = (x - mass @ x) / np.sqrt(mass @ x**2 - (mass @ x) ** 2)
    x = np.minimum(x, (ceiling - parent[0]) / np.sqrt(parent[1]))
    mass, values, powers = _with_fitness(parent, fitness, mass, x ** ORDERS[:, None], 0.2, 4.6)
    likely = mass > 1e-11
    mass = mass[likely] / mass[likely].sum()
    _, level = np.unique(values[likely], return_inverse=True)  # Equal fitness, equal weight.
    level_mass = np.bincount(level, mass)
    edges = np.minimum(np.append(0, np.cumsum(level_mass)), 1)
    weight = np.maximum(np.diff(share(edges)), 0) / level_mass
    return Members(mass, weight[level], powers[:, likely], parent[0], np.sqrt(parent[1]))


def surrogate_share(selection: RankBased, size: int) -> Curve:
    """Return the thesis's `share` for `by_quantile`: (3.23), (3.28) or (3.34)."""
    if isinstance(selection, Tournament):
        return lambda c: c**selection.size
    if isinstance(selection, Ranking):  # A member at quantile c expects rank 1 + (P - 1) c.
        floor = 2 * (1 + selection.offset) / (size - 1)
        return lambda c: c * (c + floor) / (1 + floor)
    return lambda c: np.maximum(c - 1 + selection.keep, 0)


def _phenotype_nodes(parent: Floats, step: float, reach: float) -> tuple[Floats, Floats]:
    x, _ = normal_nodes(step, reach)
    mass = gram_charlier(parent, parent[0] + np.sqrt(parent[1]) * x)
    return x, mass / mass.sum()


def _with_fitness(
    parent: Floats, fitness: Fitness, mass: Floats, powers: Floats, step: float, reach: float
) -> tuple[Floats, Floats, Floats]:
    """Return masses, fitness values and powers, with each node split over any noise."""
    values, noise = fitness.nodes(parent[0] + np.sqrt(parent[1]) * powers[0], step, reach)
    used = np.nonzero(noise)
    return (mass[:, None] * noise)[used], values[used], powers[:, used[0]]
