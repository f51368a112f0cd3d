"""The refined model. The numbers of its steps are those of `docs/refined.md`."""

from collections.abc import Iterator
from itertools import count
from typing import NamedTuple, assert_never

import numpy as np
from scipy.special import poch

from gatheory.model.curves import Floats
from gatheory.model.errors import TheoryError
from gatheory.model.experiment import Experiment, Noise
from gatheory.model.operators import (
    Boltzmann,
    NoSelection,
    Proportional,
    RankBased,
    Ranking,
    Tournament,
    Truncation,
)
from gatheory.model.problems import Diploid, Paramagnet, SubsetSum, Switching
from gatheory.theory import contest, hitchhiking, linkage, phenotypes, response, weights
from gatheory.theory.contest import Outcome
from gatheory.theory.cumulants import ORDERS
from gatheory.theory.density import shape_of
from gatheory.theory.extremes import closest_among_duplicates
from gatheory.theory.frequencies import FrequencyGrid
from gatheory.theory.hitchhiking import Cohorts
from gatheory.theory.linkage import Linkage
from gatheory.theory.phenotypes import Phenotypes
from gatheory.theory.recording import Row, shared_statistics
from gatheory.theory.sites import Carriers, genotypes_of, offset_of, sites_of

# The most e-folds of weight per deviation of noise. By then one lucky member takes nearly all.
_LOUDEST = 4.0
_STEEPEST = 60.0  # The most e-folds from the mean weight, so that a cube stays in range.


class Nudge(NamedTuple):
    """Factors on the model's two least certain terms, to see how much they matter."""

    response: float = 1.0
    drift: float = 1.0


class Setting:
    """What stays the same throughout a run."""

    def __init__(self, experiment: Experiment) -> None:
        problem, selection = experiment.problem, experiment.selection
        self.experiment, self.size = experiment, experiment.population
        self.sites = sites_of(problem, by_scale=True)
        self.least_variance = 1e-12 * self.sites.total(2)  # Without mutation, it tends to zero.
        self.genotypes = genotypes_of(problem, self.sites)

        self.grid, self.gamma = FrequencyGrid(experiment.genomes), 1 - 2 * experiment.mutation_rate
        self.powers = self.grid.tau ** ORDERS[:, None]
        self.sampling = self.grid.sampling(self.gamma * self.grid.tau)
        self.carriers = Carriers.of(self.genotypes, self.grid.tau, experiment.genomes)
        self.survival = linkage.survival_under(experiment.crossover, problem.length, self.gamma)

        self.boltzmann = isinstance(selection, Boltzmann)
        self.by_rank = None
        if isinstance(selection, RankBased):
            self.by_rank = contest.by_rank(selection, self.size)
        self.concentrate = hitchhiking.lognormal(self.size) if self.boltzmann else hitchhiking.gamma
        # Ranks turn on the smallest differences. Noise hides those, and multiplies the work.
        batch = getattr(problem, "batch", None) or experiment.match_population
        self.points = 128 if batch or experiment.noise != Noise() else 2048 if self.by_rank else 256


class Pool(NamedTuple):
    """The state: the infinite pool that a generation is drawn from, averaged over runs."""

    mass: Floats  # the share of each class's sites at each node of the grid, before mutation
    linkage: Linkage
    cohorts: Cohorts
    wander: float  # the variance of K1 between runs


class Population(NamedTuple):
    """A generation, as drawn from its pool."""

    mass: Floats  # the allele frequencies among its members
    moments: Floats  # the pool's mean tau to tau^4, by class
    unlinked: Floats  # the cumulants that independent sites would give the pool
    cumulants: Floats  # those that it has
    trait: Floats  # the cumulants of what is selected: for a diploid, the fitness of two gametes
    phenotypes: Phenotypes  # the distribution of that trait
    scatter: float  # the relative variance of the pool's K2 between runs


class Generation(NamedTuple):
    """The statistics of one generation, and the workings from which `bounds` judges them."""

    row: Row
    pool: Pool
    population: Population
    evaluation: weights.Evaluation
    outcome: Outcome
    inherited: float  # the drift from hitch-hiking


def trajectory(setting: Setting, nudge: Nudge) -> Iterator[Generation]:
    """Yield each generation, for ever."""
    experiment, problem, grid = setting.experiment, setting.experiment.problem, setting.grid
    unbiased = np.zeros((len(setting.sites.counts), 1))
    kinds = len(setting.survival.shares)
    pool = Pool(grid.place(unbiased, unbiased + 1), Linkage.none(kinds), Cohorts.none(kinds), 0.0)
    for time in count():
        if isinstance(problem, Switching) and time == problem.flip_at:  # (7.34)
            pool = pool._replace(mass=np.array([pool.mass[0, ::-1], pool.mass[1]]))
        population = _draw(setting, pool)
        row = shared_statistics(
            experiment, time, population.cumulants, setting.sites, population.moments
        )
        now = weights.evaluation(experiment, row["k1"], row["k2"], discrete=True)
        row["k1"] += offset_of(problem)
        row |= {"best": _best(setting, pool, population), "batch": now.batch}

        outcome = _select(setting, population, now)
        gain = outcome.change[0] * _mean_spread(setting, population)
        carried = _carrier_weights(setting, population, outcome)
        tau = _respond(setting, population, carried, gain, nudge)
        tilt = gain / population.trait[1]
        luck = hitchhiking.advance(
            pool.cohorts, outcome, tilt, setting.survival, setting.concentrate
        )
        mass = _drift(setting, population, carried, tau, luck.drift, nudge)
        generation = Generation(row, pool, population, now, outcome, luck.drift)
        yield generation
        links = _relink(setting, pool, population, outcome, mass, luck.covariance)
        wander = _wander(setting, generation) if isinstance(problem, SubsetSum) else 0.0
        pool = Pool(mass, links, luck.cohorts, wander)


def _draw(setting: Setting, pool: Pool) -> Population:
    """Step 1: mutate the pool's allele frequencies, and draw a population."""
    sites, problem = setting.sites, setting.experiment.problem
    moments = setting.gamma ** ORDERS[:, None] * (setting.powers @ pool.mass.T)
    unlinked = sites.cumulants(moments)
    unlinked[1] = max(unlinked[1], setting.least_variance)
    linked = unlinked + pool.linkage.cumulants
    linked[1] = max(linked[1], unlinked[1] / 20)  # The terms of order 1/P can overshoot zero.

    _, m2, _, m4 = moments
    spread = sites.total(4, m4 - m2 * m2)
    if isinstance(problem, Paramagnet | SubsetSum) and problem.weights is None:  # drawn in each run
        spread += sites.total(4, (1 - m2) ** 2) - unlinked[1] ** 2 / sites.length
    # Once every site is fixed only rounding is left, of either sign, and next to no run varies.
    spread = abs(spread) + 1e-12 * sites.total(4)
    scatter = min(max(spread / unlinked[1] ** 2, 1e-6), 1e6)
    trait, distribution = _phenotypes(setting, pool, linked)
    mass = pool.mass @ setting.sampling
    return Population(mass, moments, unlinked, linked, trait, distribution, scatter)


def _phenotypes(setting: Setting, pool: Pool, trait: Floats) -> tuple[Floats, Phenotypes]:
    """Step 2: return the cumulants and the distribution of what selection acts on."""
    sites, problem = setting.sites, setting.experiment.problem
    jumps, counts = 2 * sites.weights, pool.mass * sites.counts[:, None]
    tau = setting.gamma * setting.grid.tau
    if isinstance(problem, Diploid):
        trait = setting.genotypes.cumulants(tau, pool.mass) @ sites.counts
        trait[1] = max(trait[1], setting.least_variance)
        if problem.dominant_sites is None:  # Each gamete's allele counts by half.
            jumps, counts = jumps / 2, 2 * counts
        else:  # A heterozygote counts as its dominant allele.
            tau = tau + np.array([[1], [-1]]) * (1 - tau * tau) / 2
    independent = phenotypes.of_sites(jumps, counts, tau, setting.points)
    return trait, phenotypes.with_cumulants(independent, trait)


def _select(setting: Setting, population: Population, now: weights.Evaluation) -> Outcome:
    """Step 3: find what each phenotype can expect from selection."""
    selection, size = setting.experiment.selection, setting.size
    values, (mean, variance, _, _) = population.phenotypes.values, population.trait
    blur = now.blur(mean)
    beta, blur = now.beta * _LOUDEST / max(blur, _LOUDEST), min(blur, _LOUDEST)
    # The nodes must resolve the weight, and reach the noise at which its square peaks.
    step = 0.4 if setting.by_rank else 0.6 / max(blur, 0.75)
    fitness, noise = now.fitness.nodes(values, step, 5 + 2 * blur)

    def weigh(levels: Floats, mass: Floats) -> Floats:
        match selection:
            case Tournament() | Ranking() | Truncation():
                assert setting.by_rank
                return setting.by_rank(levels, mass)
            case Boltzmann():
                exponents = beta * (levels - mass @ levels)
                if size * mass[exponents > _STEEPEST].sum() > 0.1:  # They would seem to be equal.
                    raise TheoryError("selection is so strong that the best member takes all")
                raw = np.exp(np.clip(exponents, -_STEEPEST, _STEEPEST))
            case Proportional():
                zero = _weightless(setting, population, selection)
                raw = np.maximum(levels - zero, 1e-9 * np.sqrt(variance))
            case NoSelection():
                raw = np.ones_like(levels)
            case _:
                assert_never(selection)
        return contest.by_roulette(raw, mass, size)

    ranked = setting.by_rank is not None
    return contest.hold(population.phenotypes, fitness, noise, weigh, size, ranked=ranked)


def _weightless(setting: Setting, population: Population, selection: Proportional) -> float:
    """Return the phenotype to which proportional selection gives no weight."""
    values, mass, _ = population.phenotypes
    worst = float(values[::-1] @ phenotypes.last_of(mass[::-1], setting.size))
    zero = -offset_of(setting.experiment.problem)
    return {"none": zero, "worst": worst, "if-negative": min(worst, zero)}[selection.shift]


def _mean_spread(setting: Setting, population: Population) -> float:
    """Step 4: return E sqrt(k2) / sqrt(E k2) where beta is scaled by each run's own sqrt(k2)."""
    if not setting.boltzmann or isinstance(setting.experiment.problem, SubsetSum):
        return 1.0
    genomes, kurtosis = setting.experiment.genomes, float(shape_of(population.trait)[1])
    # A sample's k2 is taken as a gamma variable, with this relative variance.
    variance = 2 / (genomes - 1) + max(kurtosis, -2) / genomes
    return float(poch(1 / variance, 0.5) * np.sqrt(variance))


def _carrier_weights(setting: Setting, population: Population, outcome: Outcome) -> Floats:
    """Step 5: return the moments of the weight among each genotype's carriers."""
    # Under linkage, the rest of a genome offsets part of what one site adds.
    reach = np.array(population.cumulants[1] / population.unlinked[1])
    if setting.boltzmann:  # A site that varies adds to the k2 by which its own run is scaled.
        reach = reach / np.sqrt(1 + setting.carriers.variances / population.trait[1])
    return response.carrier_weights(
        setting.carriers, population.phenotypes, outcome.weights, reach, log=setting.boltzmann
    )


def _respond(
    setting: Setting, population: Population, carried: Floats, gain: float, nudge: Nudge
) -> Floats:
    """Step 5: return the mean allele that selection makes of each node's, on average."""
    counts, before = population.mass * setting.sites.counts[:, None], setting.grid.tau
    after = response.respond(setting.carriers, carried[0], counts, gain, population.trait[1])
    return before + nudge.response * (after - before)


def _drift(
    setting: Setting,
    population: Population,
    carried: Floats,
    tau: Floats,
    inherited: float,
    nudge: Nudge,
) -> Floats:
    """Step 6: return the allele frequencies after the luck of selection, new and `inherited`."""
    variance, third = response.luck(setting.carriers, carried, tau, setting.size)
    # Inherited luck falls to a few large families. It is as if one took the share sqrt(inherited).
    varying = 1 - tau * tau
    variance, third = variance + inherited * varying, third - 2 * inherited**1.5 * tau * varying
    # The nudge also covers the drift of drawing the next population.
    variance += (nudge.drift - 1) * (variance + varying / setting.experiment.genomes)
    return setting.grid.scatter(population.mass, tau, variance, nudge.drift * third)


def _relink(
    setting: Setting,
    pool: Pool,
    population: Population,
    outcome: Outcome,
    mass: Floats,
    covariance: float,
) -> Linkage:
    """Step 7: return the linkage that outlives crossover and mutation."""
    moments = setting.powers @ mass.T
    unlinked = setting.sites.cumulants(moments)
    unlinked[1] = max(unlinked[1], setting.least_variance)
    excess = population.cumulants + outcome.change - unlinked
    selected = pool.linkage.plus(excess - pool.linkage.cumulants)
    crossed = linkage.relax(selected, unlinked, covariance, setting.survival)
    mutation = setting.experiment.mutation_operator
    return crossed.plus(linkage.of_mutating_some(mutation, unlinked, setting.sites, moments))


def _best(setting: Setting, pool: Pool, population: Population) -> float:
    """Step 8: return the expected fitness of the best member."""
    problem, sites, trait = setting.experiment.problem, setting.sites, population.trait
    if isinstance(problem, SubsetSum):
        same_allele = (1 + (setting.gamma * setting.grid.tau) ** 2) / 2
        identity = min(sites.total(0, pool.mass @ np.log(same_allele)), 0)
        runs = identity, population.scatter, pool.wander
        square = closest_among_duplicates(trait, problem.target, setting.size, *runs)
        return -square / problem.length
    values, mass, _ = population.phenotypes
    ceiling = sites.total(1, 1 - 2 * population.mass[:, 0])  # Lost alleles are out of reach.
    best = phenotypes.last_of(mass, setting.size) @ np.minimum(values, ceiling)
    return float(offset_of(problem) + max(best, trait[0]))


def _wander(setting: Setting, generation: Generation) -> float:
    """Step 8: return the next variance of K1 between runs, on which a subset sum's best depends."""
    _, pool, population, now, outcome, inherited = generation
    variance, kept = population.trait[1], outcome.narrowing
    if setting.boltzmann:  # (4.47), which a run with few sites left still obeys by its own k2
        kept = 1 / (1 + 2 * now.beta * variance / setting.sites.length)
    # Selection pulls a stray mean back only in the runs that still vary. If those shared all the
    # variance equally, this would be their share of the runs.
    varying = 1 / (1 + population.scatter)
    drifted = (outcome.duplication + inherited) * variance * kept
    return float(setting.gamma**2 * (pool.wander * (1 - varying * (1 - kept**2)) + drifted))
