"""The refined model: allele frequencies by weight class, in place of the ansatz.

It keeps the thesis's selection, crossover and mutation. `docs/refined.md` has the derivation.
"""

from collections.abc import Iterator
from itertools import count

import numpy as np
from scipy.special import bdtrc, gammaln

from gatheory.model.curves import Floats
from gatheory.model.experiment import Experiment
from gatheory.model.operators import RankBased
from gatheory.model.problems import Diploid, SubsetSum, Switching
from gatheory.theory import operators, weights
from gatheory.theory.density import shape_of
from gatheory.theory.extremes import Summit, closest_among_duplicates
from gatheory.theory.frequencies import FrequencyGrid, tilt
from gatheory.theory.hitchhiking import Hitchhiking
from gatheory.theory.recording import Row, shared_statistics
from gatheory.theory.selection import select, select_infinite
from gatheory.theory.sites import genotypes_of, powers_of, sites_of


def trajectory(experiment: Experiment) -> Iterator[Row]:
    """Yield each generation's statistics, for ever."""
    model = _Model(experiment)
    for generation in count():
        if isinstance(experiment.problem, Switching) and generation == experiment.problem.flip_at:
            model.flip_first_class()
        yield model.draw_population(generation)
        model.breed()


class _Model:
    """An infinite pool, and the finite population that was last drawn from it."""

    def __init__(self, experiment: Experiment) -> None:
        self.experiment, self.size = experiment, experiment.population
        self.sites = sites_of(experiment.problem)
        self.genotypes = genotypes_of(experiment.problem, self.sites)
        self.grid = FrequencyGrid(experiment.genomes)
        self.summit = Summit(self.genotypes, self.sites, self.grid.tau)
        self.hitchhiking = Hitchhiking(self.size)
        self.share = _rank_share(experiment)
        # The pool: each class's distribution of tau, and the phenotype's cumulants.
        self.tau: Floats = np.zeros((len(self.sites.counts), 1))
        self.mass: Floats = np.ones_like(self.tau)
        self.pool = self._unlinked_pool()
        self.least_variance = 1e-10 * self.pool[1]  # Without mutation, it tends to zero.
        self.pair_skew = 0.0  # the part of K3 from terms with a repeated site
        self.linkage_scatter = 0.0  # the relative variance of K2 between runs, due to linkage
        self.wander = 0.0  # the variance of K1 between runs

    def _unlinked_pool(self) -> Floats:
        return self.sites.cumulants(powers_of(self.tau, self.mass))

    def _unlinked_trait(self, tau: Floats, mass: Floats) -> Floats:
        trait = self.genotypes.cumulants(tau, mass) @ self.sites.counts
        trait[1] = max(trait[1], self.least_variance)
        return trait

    def flip_first_class(self) -> None:
        """Change the sign of some weights. Bit-simulated crossover has left no linkage."""
        self.tau[0] *= -1
        self.pool = self._unlinked_pool()
        self.pool[1] = max(self.pool[1], self.least_variance)

    def draw_population(self, generation: int) -> Row:
        """Sample the pool, and return the statistics of the sample."""
        moments = powers_of(self.tau, self.mass)
        self.sampled = self.grid.sample(self.tau, self.mass)
        self.scatter = self._scatter(moments)
        # What selection acts on: the phenotype or, for a diploid, the fitness of two gametes.
        diploid = isinstance(self.experiment.problem, Diploid)
        self.trait = _tamed(self._unlinked_trait(self.tau, self.mass) if diploid else self.pool)
        self.unlinked = _tamed(self._unlinked_trait(self.grid.tau, self.sampled))
        row = shared_statistics(self.experiment, generation, self.pool, self.sites, moments)
        self.now = weights.evaluation(self.experiment, row["k1"], row["k2"], discrete=True)
        return row | {"best": self._best(), "batch": self.now.batch}

    def _scatter(self, moments: Floats) -> float:
        """Return the relative variance of K2 between runs, due to allele frequencies."""
        sites, (_, m2, _, m4) = self.sites, moments
        variance, spread = sites.total(2, 1 - m2), sites.total(4, m4 - m2 * m2)
        if getattr(self.experiment.problem, "weights", ()) is None:  # redrawn for each run
            spread += sites.total(4, (1 - m2) ** 2) - variance**2 / sites.length
        return float(np.clip(spread / max(variance, self.least_variance) ** 2, 1e-6, 1e6))

    def _best(self) -> float:
        problem, trait, size = self.experiment.problem, self.trait, self.size
        if isinstance(problem, SubsetSum):
            identity = self.sites.total(0, np.sum(self.mass * np.log((1 + self.tau**2) / 2), 1))
            runs = identity, self.scatter, self.wander
            return -closest_among_duplicates(trait, problem.target, size, *runs) / problem.length
        unlinked = self.unlinked
        stretch = np.sqrt(trait[1] / unlinked[1]) * _mean_root(self.linkage_scatter)
        skew, kurtosis = np.subtract(shape_of(trait), shape_of(unlinked))
        lead = self.summit.best(self.sampled, size, stretch, skew, kurtosis) - unlinked[0]
        return float(min(trait[0] + max(lead, 0), self.sites.total(1)))

    def breed(self) -> None:
        """Turn the sampled population into the next pool."""
        experiment, trait, size = self.experiment, self.trait, self.size
        if self.share:
            members = weights.by_quantile(trait, self.share, self.now.fitness, self.sites.total(1))
        else:
            members = weights.boltzmann(trait, self.now.beta, self.now.fitness)
        infinite, (selected, duplication) = select_infinite(members), select(members, size)
        if isinstance(experiment.selection, RankBased):  # Ranks fix both of these exactly.
            selected[0] = infinite[0]
            duplication = float(np.sum(experiment.selection.rank_probabilities(size) ** 2))
        gain = (selected[0] - trait[0]) * self._mean_spread()
        gamma, relaxation = (
            1 - 2 * experiment.mutation_rate,
            operators.relaxation(experiment.crossover),
        )
        linkage = (1 - relaxation[1]) * gamma**2  # the share that outlives a generation

        drift = self.hitchhiking.drift(members, duplication, gain, selected[1] / trait[1], linkage)
        # Drawing the population has already caused a drift of 1 / genomes.
        further = (min(drift, 0.9) * size - 1) / (experiment.genomes - 1)
        self.mass = self.grid.drift(self.sampled, max(further, 0))
        gain += self._beyond_four_cumulants(_equivalent_tilt(trait, gain))
        counts = self.mass * self.sites.counts[:, None]
        self.tau = tilt(self.genotypes, self.grid.tau, counts, gain, _curvature(trait, infinite))

        unlinked = self._unlinked_pool()
        pool = operators.cross(self.pool + selected - trait, experiment.crossover, unlinked)
        # The term that (4.9c) omits: the skew that comes from having a finite population.
        pair_skew = self.pair_skew + selected[2] - infinite[2] * (1 - 3 / size)
        pool[0], pool[2] = unlinked[0], pool[2] + (relaxation[2] - relaxation[1]) * pair_skew
        moments = powers_of(self.tau, self.mass)
        self.pool = operators.mutate(pool, experiment.mutation_rate, self.sites, moments)
        self.pool[1] = max(self.pool[1], self.least_variance)
        self.tau *= gamma

        self.pair_skew = pair_skew * linkage * gamma
        self.linkage_scatter = (self.linkage_scatter + 2 * duplication) * linkage**2
        # Selection pulls a stray mean back only in runs where some site still varies.
        varying = -np.expm1(-self.sites.total(0, self.sampled[:, 1:-1].sum(1)))
        pull = varying * (1 - (infinite[1] / trait[1]) ** 2)
        self.wander = gamma**2 * (self.wander * (1 - pull) + drift * selected[1])

    def _beyond_four_cumulants(self, y: float) -> float:
        """Return what the sites gain under a tilt y, less what four tamed cumulants say they do."""
        values = self.genotypes.values[:, :, None]
        chances = self.genotypes.probabilities(self.grid.tau)
        tilted = chances * np.exp(np.maximum(y * values - np.max(y * values, 0), -300))
        shifts = np.sum((tilted / tilted.sum(0) - chances) * values, 0)
        exact = self.sites.counts @ np.sum(shifts * self.sampled, 1)
        return float(exact - y * _gain_per_tilt(self.unlinked, y))

    def _mean_spread(self) -> float:
        """Return E sqrt(k2) / sqrt(E k2), since the gain goes as each run's own spread."""
        if isinstance(self.experiment.problem, SubsetSum):
            return 1.0
        scatter, genomes = self.scatter + self.linkage_scatter, self.experiment.genomes
        if not self.share:  # Boltzmann selection scales by the spread of the sample itself.
            scatter += 2 / (genomes - 1) + float(shape_of(self.trait)[1]) / genomes
        return _mean_root(scatter)


def _mean_root(variance: float) -> float:
    """Return the mean square root of a gamma variable with mean 1 and this variance."""
    shape = 1 / max(variance, 1e-6)
    return float(np.exp(gammaln(shape + 0.5) - gammaln(shape)) / np.sqrt(shape))


def _tamed(pool: Floats) -> Floats:
    """Limit skewness and kurtosis to what a Gram-Charlier density can follow."""
    skew, kurtosis = np.clip(shape_of(pool), -1.5, [1.5, 3])
    return np.array([pool[0], pool[1], skew * pool[1] ** 1.5, kurtosis * pool[1] ** 2])


def _gain_per_tilt(pool: Floats, y: float) -> float:
    """Return (4.32) over y, kept positive."""
    return float(max(pool[1] + y * (pool[2] / 2 + y * pool[3] / 6), pool[1] / 3))


def _equivalent_tilt(pool: Floats, gain: float) -> float:
    """Return the y at which the weight exp(y R) gives this gain."""
    y = 0.0
    for _ in range(6):
        y = gain / _gain_per_tilt(pool, y)
    return y


def _curvature(before: Floats, after: Floats) -> float:
    """Return the curvature of log weight that explains the variance lost beyond a plain tilt."""
    (_, k2, k3, k4), y = before, _equivalent_tilt(before, after[0] - before[0])
    tilted_variance = max(k2 + y * (k3 + y * k4 / 2), k2 / 4)
    return float(min(after[1] / tilted_variance - 1, 0) / k2)


def _rank_share(experiment: Experiment) -> weights.Curve | None:
    """Return the weight that the members below each quantile expect from their true ranks."""
    if not isinstance(experiment.selection, RankBased):
        return None
    size, quantiles = experiment.population, (1 - np.cos(np.linspace(0, np.pi, 401))) / 2
    reach_rank = bdtrc(np.arange(size), size, quantiles[:, None])
    shares = reach_rank @ experiment.selection.rank_probabilities(size)
    return lambda c: np.interp(c, quantiles, shares)
