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
from gatheory.theory import cumulants, operators, weights
from gatheory.theory.extremes import Summit, closest_among_duplicates
from gatheory.theory.frequencies import FrequencyGrid
from gatheory.theory.hitchhiking import Hitchhiking
from gatheory.theory.recording import Row, shared_statistics
from gatheory.theory.selection import Members, select, select_infinite
from gatheory.theory.sites import genotypes_of, powers_of, sites_of


def trajectory(experiment: Experiment) -> Iterator[Row]:
    """Yield each generation's statistics, for ever."""
    model = _Model(experiment)
    for generation in count():
        if isinstance(experiment.problem, Switching) and generation == experiment.problem.flip_at:
            model.flip_first_class()
        row = model.draw_population(generation)
        yield row
        model.breed(row["k1"], row["k2"])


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
        self.tau = np.zeros((len(self.sites.counts), 1))
        self.mass = np.ones_like(self.tau)
        self.pool = self.sites.cumulants(powers_of(self.tau, self.mass))
        self.least_variance = 1e-10 * self.pool[1]  # Without mutation, it tends to zero.
        self.pair_skew = 0.0  # the part of K3 from terms with a repeated site
        self.wander = 0.0  # the variance of K1 between runs

    def flip_first_class(self) -> None:
        excess = self.pool - self.sites.cumulants(powers_of(self.tau, self.mass))
        self.tau[0] *= -1
        overlap = (1 - 2 * self.sites.counts[0] / self.sites.length) ** cumulants.ORDERS
        self.pool = self.sites.cumulants(powers_of(self.tau, self.mass)) + overlap * excess

    def draw_population(self, generation: int) -> Row:
        """Sample the pool, and return the statistics of the sample."""
        experiment, sites, problem = self.experiment, self.sites, self.experiment.problem
        moments = powers_of(self.tau, self.mass)
        row = shared_statistics(experiment, generation, self.pool, sites, moments)
        self.sampled = self.grid.sample(self.tau, self.mass)
        self.scatter = self._scatter(moments)
        self.trait = self._diploid_fitness() if isinstance(problem, Diploid) else self.pool
        if isinstance(problem, SubsetSum):
            identity = sites.total(0, np.sum(self.mass * np.log((1 + self.tau**2) / 2), 1))
            row["best"] = (
                closest_among_duplicates(
                    _tamed(self.pool),
                    problem.target,
                    self.size,
                    identity,
                    self.scatter,
                    self.wander,
                )
                / -problem.length
            )
        else:
            # The sites of the sample are a little less varied than the pool, and unlinked.
            unlinked = self._unlinked_trait(self.grid.tau + 0 * self.tau[:, :1], self.sampled)
            lead = self.summit.best(self.sampled, self.size) - unlinked[0]
            best = self.trait[0] + lead * np.sqrt(self.trait[1] / unlinked[1])
            row["best"] = min(best, sites.total(1))
        row["batch"] = weights.evaluation(experiment, row["k1"], row["k2"]).batch
        return row

    def _scatter(self, moments: Floats) -> float:
        """Return the squared relative spread of the pool's variance between runs."""
        sites, (_, m2, _, m4) = self.sites, moments
        variance, spread = sites.total(2, 1 - m2), sites.total(4, m4 - m2 * m2)
        if getattr(self.experiment.problem, "weights", ()) is None:  # redrawn for each run
            spread += sites.total(4, (1 - m2) ** 2) - variance**2 / sites.length
        return float(np.clip(spread / max(variance, self.least_variance) ** 2, 1e-6, 1e6))

    def _unlinked_trait(self, tau: Floats, mass: Floats) -> Floats:
        chances = np.moveaxis(self.genotypes.probabilities(tau), 0, -1)
        each = cumulants.of_distribution(self.genotypes.values.T[:, None], chances)
        return np.maximum(
            np.sum(each * mass, -1) @ self.sites.counts,
            [-np.inf, self.least_variance, -np.inf, -np.inf],
        )

    def _diploid_fitness(self) -> Floats:
        return self._unlinked_trait(self.tau, self.mass)

    def breed(self, k1: float, k2: float) -> None:
        """Turn the sampled population into the next pool."""
        experiment, sites, size = self.experiment, self.sites, self.size
        trait, gamma = _tamed(self.trait), 1 - 2 * experiment.mutation
        members = self._members(trait, k1, k2)
        infinite = select_infinite(members)
        selected, duplication = select(members, size)
        if isinstance(experiment.selection, RankBased):  # Ranks fix both of these exactly.
            selected[0] = infinite[0]
            duplication = float(np.sum(experiment.selection.rank_probabilities(size) ** 2))
        gain = (selected[0] - trait[0]) * self._mean_spread(trait)
        relaxation = operators.relaxation(experiment.crossover)
        drift = self.hitchhiking.drift(
            duplication,
            tilt=gain / trait[1],
            linkage=(1 - relaxation[1]) * gamma**2,
            lead=members.duplicated_mean() - infinite[0],
            variances=np.array([trait[1], selected[1]]),
        )
        # Drawing the population has already caused a drift of 1 / genomes.
        extra = (min(drift, 0.9) * size - 1) / (experiment.genomes - 1)
        self.mass = self.grid.drift(self.sampled, max(extra, 0))
        self.tau = self._tilted(gain, _curvature(trait, infinite))
        moments = powers_of(self.tau, self.mass)
        unlinked = sites.cumulants(moments)
        pool = operators.cross(self.pool + selected - trait, experiment.crossover, unlinked)
        # The term that (4.9c) omits. It is the skew that comes from having a finite population.
        pair_skew = self.pair_skew + selected[2] - infinite[2] * (1 - 3 / size)
        pool[0], pool[2] = unlinked[0], pool[2] + (relaxation[2] - relaxation[1]) * pair_skew
        self.pair_skew = pair_skew * (1 - relaxation[1]) * gamma**3
        self.pool = operators.mutate(pool, experiment.mutation, sites, moments)
        self.tau *= gamma
        self.pool[1] = max(self.pool[1], self.least_variance)
        # Selection pulls a stray mean back only in runs where some site still varies.
        varying = -np.expm1(-sites.total(0, self.sampled[:, 1:-1].sum(1)))
        pull = varying * (1 - (infinite[1] / trait[1]) ** 2)
        self.wander = gamma**2 * (self.wander * (1 - pull) + drift * selected[1])

    def _members(self, trait: Floats, k1: float, k2: float) -> Members:
        now = weights.evaluation(self.experiment, k1, k2, discrete=True)
        if self.share:
            return weights.by_quantile(trait, self.share, now.fitness, self.sites.total(1))
        return weights.boltzmann(trait, now.beta, now.fitness)

    def _mean_spread(self, trait: Floats) -> float:
        """Return E sqrt(k2) / sqrt(E k2), since the gain goes as each run's own spread."""
        if isinstance(self.experiment.problem, SubsetSum):
            return 1.0
        scatter, genomes = self.scatter, self.experiment.genomes
        if not self.share:  # Boltzmann selection scales by the spread of the sample itself.
            scatter += 2 / (genomes - 1) + max(trait[3] / trait[1] ** 2, -1) / genomes
        shape = 1 / scatter
        return float(np.exp(gammaln(shape + 0.5) - gammaln(shape)) / np.sqrt(shape))

    def _tilted(self, gain: float, curvature: float) -> Floats:
        """Return each node's tau under the weight exp(y R + curvature R^2 / 2) with this gain.

        Without curvature this is (4.31).
        """
        values = self.genotypes.values[:, :, None]
        chances = self.genotypes.probabilities(self.grid.tau + 0 * values[0])
        deviation = values - np.sum(chances * values, 0)
        # A run in which this site varies has the site's variance on top of the average.
        variance = self.trait[1]
        felt = variance / (variance + np.sum(chances * deviation**2, 0))
        bent = chances * np.exp(np.maximum(curvature * felt * deviation**2 / 2, -50))
        counts, y = self.mass * self.sites.counts[:, None], 0.0
        stride, lever = 1 / np.ptp(values), deviation * np.sqrt(felt)
        for _ in range(40):
            exponents = y * lever
            tilted = bent * np.exp(np.maximum(exponents - exponents.max(0), -300))
            tilted /= tilted.sum(0)
            shift = np.sum(tilted * deviation, 0)
            miss = gain - np.sum(counts * shift)
            slope = np.sum(counts * np.sum(tilted * (deviation - shift) * lever, 0))
            if abs(miss) < 1e-9 * np.sqrt(self.trait[1]) or not slope > 0:
                break
            y += np.clip(miss / slope, -stride - abs(y) / 2, stride + abs(y) / 2)
        return np.sum(tilted * self.genotypes.alleles, 0)


def _tamed(pool: Floats) -> Floats:
    """Limit skewness and kurtosis to what a Gram-Charlier density can follow."""
    units = np.sqrt(pool[1]) ** cumulants.ORDERS
    return np.clip(
        pool,
        [-np.inf, 0, -1.5 * units[2], -1.5 * units[3]],
        [np.inf, np.inf, 1.5 * units[2], 3 * units[3]],
    )


def _curvature(before: Floats, after: Floats) -> float:
    """Return the curvature of log weight that explains what a plain tilt does not of the variance."""
    gain, tilt = after[0] - before[0], 0.0
    _, k2, k3, k4 = before
    for _ in range(3):
        tilt = gain / max(k2 + tilt * (k3 / 2 + tilt * k4 / 6), k2 / 2)
    tilted_variance = max(k2 + tilt * (k3 + tilt * k4 / 2), k2 / 4)
    return float(min(after[1] / tilted_variance - 1, 0) / k2)


def _rank_share(experiment: Experiment) -> weights.Curve | None:
    """Return the weight that the members below each quantile expect from their true ranks."""
    if not isinstance(experiment.selection, RankBased):
        return None
    size, quantiles = experiment.population, (1 - np.cos(np.linspace(0, np.pi, 401))) / 2
    reach_rank = bdtrc(np.arange(size), size, quantiles[:, None])
    shares = reach_rank @ experiment.selection.rank_probabilities(size)
    return lambda c: np.interp(c, quantiles, shares)
