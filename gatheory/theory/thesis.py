"""The thesis's difference equations, iterated."""

from collections.abc import Iterator
from itertools import count

import numpy as np

from gatheory.model import schedules
from gatheory.model.curves import Floats
from gatheory.model.errors import TheoryError
from gatheory.model.experiment import Experiment
from gatheory.model.operators import RankBased
from gatheory.model.problems import Diploid, SubsetSum, Switching
from gatheory.theory import correlation, density, operators, weights
from gatheory.theory.ansatz import Ansatz
from gatheory.theory.bit_simulated import select_sites
from gatheory.theory.recording import Row, shared_statistics
from gatheory.theory.selection import select
from gatheory.theory.sites import Sites, genotypes_of, sites_of


def trajectory(experiment: Experiment) -> Iterator[Row]:
    """Yield each generation's statistics, for ever."""
    two_classes = getattr(experiment.problem, "dominant_sites", None) is not None
    if two_classes or isinstance(experiment.problem, Switching):
        return _four_constraints(experiment)
    return _two_constraints(experiment)


def _two_constraints(experiment: Experiment) -> Iterator[Row]:
    """Follow K1 to K4 and q, as chapters 4 and 5 and section 7.3 do."""
    sites, size, selection = (
        sites_of(experiment.problem),
        experiment.population,
        experiment.selection,
    )
    diploid = isinstance(experiment.problem, Diploid)
    ansatz = Ansatz(sites)
    pool = sites.cumulants(ansatz.moments)
    for generation in count():
        row = shared_statistics(experiment, generation, pool, sites, ansatz.moments)
        now = weights.evaluation(experiment, row["k1"], row["k2"])
        yield row | {"best": _best(experiment, pool, sites), "batch": now.batch}
        if isinstance(selection, RankBased):
            share = weights.surrogate_share(selection, size)
            members = weights.by_quantile(pool, share, now.fitness, sites.total(1))
        else:
            members = weights.boltzmann(pool, now.beta, now.fitness, diploid=diploid)
        pool, duplication = select(members, size)
        duplication *= size / experiment.genomes  # A diploid's share is split over two gametes.
        q = correlation.after_selection(ansatz, pool[0], members.duplicated_mean(), duplication)
        ansatz = ansatz.fitted(pool[0], q)
        pool = operators.cross(pool, experiment.crossover, sites.cumulants(ansatz.moments))
        pool = operators.mutate(pool, experiment.mutation_rate, sites, ansatz.moments)
        if not pool[1] > 0:
            raise TheoryError("the variance is no longer positive")
        ansatz = ansatz.fitted(pool[0], operators.mutate_correlation(q, experiment.mutation_rate))


def _four_constraints(experiment: Experiment) -> Iterator[Row]:
    """Follow a mean and a correlation in each of two classes of site, (7.15) and (7.33)."""
    problem, gamma = experiment.problem, 1 - 2 * experiment.mutation_rate
    sites = sites_of(problem)
    genotypes, strength = genotypes_of(problem, sites), getattr(experiment.selection, "strength", 0)
    classes = [Ansatz(Sites(np.ones(1), np.ones(1)))] * 2
    means: Floats = np.zeros(2)
    squares: Floats = np.zeros(2)
    for generation in count():
        if isinstance(problem, Switching) and generation == problem.flip_at:
            means[0] *= -1  # (7.34)
        classes = [old.fitted(*new) for old, *new in zip(classes, means, squares, strict=True)]
        moments = np.hstack([ansatz.moments for ansatz in classes])
        pool = sites.cumulants(moments)
        row = shared_statistics(experiment, generation, pool, sites, moments)
        # Under dominance, the thesis has no distribution of fitness to take a best member from.
        yield (
            row if isinstance(problem, Diploid) else row | {"best": _best(experiment, pool, sites)}
        )
        tau, mass = np.zeros((2, 2, max(ansatz.nodes[0].size for ansatz in classes)))
        for index, ansatz in enumerate(classes):
            used = ansatz.nodes[0].size
            tau[index, :used], mass[index, :used] = ansatz.nodes[0][0], ansatz.nodes[1][0]
        beta = schedules.directional_beta(strength, row["k2"])
        means, squares = select_sites(
            genotypes, sites.counts, tau, mass, beta, experiment.population
        )
        means, squares = gamma * means, gamma**2 * squares  # (7.16)


def _best(experiment: Experiment, pool: Floats, sites: Sites) -> float:
    problem, size = experiment.problem, experiment.population
    if isinstance(problem, SubsetSum):
        return -float(density.closest_square(pool, problem.target, size)) / problem.length
    if isinstance(problem, Diploid):  # the mean of two independent gametes
        pool = pool / [1, 2, 4, 8]
    return float(np.clip(density.best_member(pool, size), pool[0], sites.total(1)))
