"""Sections 3.4 and 3.5: selection by rank, and the two ways to sample."""

from itertools import product

import numpy as np

import gatheory as gt
from gatheory.model.curves import Estimate, Floats
from gatheory.model.operators import Selection
from gatheory.theory import cumulants, expansions
from gatheory.theory.selection import select, select_to_first_order
from gatheory.theory.weights import by_quantile, surrogate_share
from pytest_gatheory.claims import REFINED
from pytest_gatheory.claims.tools import (
    BOTH,
    BY_SIZE,
    GAUSSIAN,
    INFINITE,
    POOL,
    Comparisons,
    against_model,
    breed,
    exactly,
    gaussian_pool,
    over,
    pool,
    refined_run,
    side_by_side,
    weigh,
)
from pytest_gatheory.declarations import Ensemble, Lab, claim

_GA = gt.Experiment(
    problem=gt.OneMax(101),
    population=40,
    generations=50,
    mutation=0.005,
    selection=gt.Tournament(2),
    crossover=gt.Uniform(),
)
TOURNAMENT = Ensemble("tournament", _GA, runs=1000, floor=300, models=BOTH)
RANKING = Ensemble("ranking", _GA.but(selection=gt.Ranking()), runs=1000, floor=300, models=BOTH)
TRUNCATION = Ensemble(
    "truncation", _GA.but(selection=gt.Truncation(0.7)), runs=1000, floor=300, models=BOTH
)


@claim("Rattray (1996), (3.1), (3.23), (3.27) and section 3.4.3", "self-test")
def pick_frequencies(lab: Lab) -> Comparisons:
    """Each member, wherever it stands and whoever it ties with, is picked as often as its scheme
    says, by roulette and by universal sampling."""
    fitness = np.array([3.0, 1, 5, 3, 0, 2, 3, 6])
    lower, tied = (fitness[:, None] > fitness).sum(1), (fitness[:, None] == fitness).sum(1)
    schemes: dict[Selection, Floats] = {
        gt.Boltzmann(0): np.exp(0.3 * fitness),
        gt.Tournament(3): ((lower + tied) ** 3 - lower**3) / tied,
        gt.Ranking(1): lower + (tied + 1) / 2 + 1,
        gt.Truncation(0.5): np.clip((lower + tied - 4) / tied, 0, 1),
    }
    rows, members = np.tile(fitness, (lab.repeats(20_000), 1)), np.arange(8)
    for sampling, (scheme, weights) in product(("roulette", "universal"), schemes.items()):
        parents = weigh(lab, rows, 0.3, selection=scheme.but(sampling=sampling)).parents
        (observed,) = over(members, lambda member: np.mean(parents == member, 1))
        short = weights * (members < 7)
        yield gt.Comparison(
            f"share of picks, {scheme.kind()} by {sampling}",
            observed,
            weights / weights.sum(),
            rivals={"the last member is never picked": short / short.sum()},
            x_label="member",
        )


@claim("Rattray (1996), (3.5) with (3.24), and (3.26)", "approximation")
def truncation_by_threshold(lab: Lab) -> Comparisons:
    """Keeping everyone above the parent's mean gives the cumulants of (3.5), and from P = 20 on
    those of (3.26)."""
    sizes = np.array([20, 30, 50, 100])

    def above_mean(size: int) -> Floats:
        phenotypes = lab.rng.standard_normal((lab.repeats(6000), size))
        return pool(phenotypes, weigh(lab, np.sign(phenotypes), beta=50))

    members = by_quantile(GAUSSIAN, surrogate_share(gt.Truncation(0.5), 0))
    expected = exactly(sizes, lambda size: select(members, size).cumulants)
    infinite = {INFINITE: expansions.threshold_truncation(sizes * 1e9)[1]}
    observed = over(sizes, above_mean)
    yield gt.Comparison(POOL[0], observed[0], expected[0], **BY_SIZE)
    yield gt.Comparison(POOL[1], observed[1], expected[1], rivals=infinite, **BY_SIZE)
    closed = expansions.threshold_truncation(sizes)
    names = [f"{name}, against (3.26)" for name in POOL[:2]]
    yield from side_by_side(names, expected, closed, {}, (0.0, 5.9), **BY_SIZE)


@claim("ours; Rattray (1996) announces the threshold of (3.26) as a simplification", "extension")
def truncation_by_rank(lab: Lab) -> Comparisons:
    """Keeping the better half is not the same as a threshold at the mean: the gain is lower by
    0.627/P, and the variance keeps 1 - 1/P, not 1 - 2/P."""
    sizes = np.array([16, 24, 40, 80])
    yield from side_by_side(
        POOL[:2],
        over(sizes, lambda size: gaussian_pool(lab, 20_000, size, selection=gt.Truncation(0.5))),
        expansions.rank_truncation(sizes),
        {"(3.26)": expansions.threshold_truncation(sizes)},
        gaps=(3.3, 16.1),
        **BY_SIZE,
    )


@claim("Rattray (1996), (3.28) to (3.31)", "identity")
def ranking_surrogate(lab: Lab) -> Comparisons:
    """Weighing by the parent's distribution function gives (3.31), to order 1/P."""
    sizes = np.array([10, 20, 50, 100])
    members = by_quantile(GAUSSIAN, np.square)
    yield from side_by_side(
        POOL[:2],
        exactly(sizes, lambda size: select_to_first_order(members, size).cumulants),
        expansions.surrogate_ranking(sizes),
        {INFINITE: expansions.surrogate_ranking(sizes * 1e9)},
        band=gt.Exact(1e-4),
        **BY_SIZE,
    )


@claim("ours; Rattray (1996) announces the weight of (3.31) as an approximation", "extension")
def ranking_true(lab: Lab) -> Comparisons:
    """True linear ranking has other 1/P terms than its surrogate (3.31): -2/P in the gain, and
    +0.11/P in the variance."""
    sizes = np.array([5, 10, 20, 50])
    yield from side_by_side(
        POOL[:2],
        over(sizes, lambda size: gaussian_pool(lab, 6000, size, selection=gt.Ranking())),
        expansions.true_ranking(sizes),
        {"(3.31)": expansions.surrogate_ranking(sizes)},
        **BY_SIZE,
    )


@claim("Rattray (1996), (3.35) and (3.36)")
def binary_tournament(lab: Lab) -> Comparisons:
    """The winners of P binary tournaments among 2P have the mean and variance (3.36)."""
    sizes = np.array([3, 5, 10, 20])

    def winners(size: int) -> Floats:
        pairs = lab.rng.standard_normal((lab.repeats(10_000) * size, 2))
        won = weigh(lab, pairs, selection=gt.Tournament(2, replace=False)).parents[:, :1]
        return cumulants.of_distribution(
            np.take_along_axis(pairs, won, 1).reshape(-1, size), np.array(1 / size)
        )

    rivals = {"ranking, (3.31)": expansions.surrogate_ranking(sizes)}
    yield from side_by_side(
        POOL[:2], over(sizes, winners), expansions.binary_tournament(sizes), rivals, **BY_SIZE
    )


@claim("Rattray (1996), section 3.5", "correction")
def universal_sampling_halves_drift(lab: Lab) -> Comparisons:
    """When P winners fill 2P places, roulette raises q by (1 - q)/P and universal sampling by
    (1 - q)/(2P - 1): half as much, where the thesis says a quarter."""
    winners = np.array([2, 4, 8, 16])
    for sampling, expected in (("roulette", 1 / winners), ("universal", 1 / (2 * winners - 1))):

        def rise(size: int) -> Floats:
            # Zero weights tie everyone, so the winners are a random half.
            start = lab.rng.choice([-1, 1], (2 * size, 64))
            half = gt.Truncation(0.5).but(sampling=sampling)
            q = breed(lab, start, 2000, problem=gt.Paramagnet(64, (0,) * 64), selection=half)["q"]
            return (q[:, 1] - q[:, 0]) / (1 - q[:, 0])

        observed: Estimate = over(winners, rise)[0]
        rivals = {"1/4P, as printed": 1 / (4 * winners)} if sampling == "universal" else {}
        label = f"rise in q / (1 - q), {sampling}"
        yield gt.Comparison(label, observed, expected, rivals=rivals, x_label="winners P", log="xy")


@claim("Rattray (1996), section 3.4 with chapter 4", "extension")
def whole_runs_by_rank(lab: Lab) -> Comparisons:
    """The thesis's surrogate weights, iterated, follow whole runs of one-max under tournament,
    ranking and truncation selection."""
    rivals = {
        "Boltzmann selection at strength 0.3": lab.predicted(_GA.but(selection=gt.Boltzmann(0.3)))
    }
    yield from against_model(lab, TOURNAMENT, rivals, "tournament", k1=4.0, k2=3.0, q=4.6)
    yield from against_model(lab, RANKING, rivals, "ranking", k1=3.3, k2=4.2, q=5.5)
    yield from against_model(lab, TRUNCATION, rivals, "truncation", k1=3.9, k2=0.8, q=1.6)


@claim(REFINED, "extension")
def refined_by_rank(lab: Lab) -> Comparisons:
    """The refined model, with true ranks, follows those runs more closely."""
    yield from refined_run(lab, TOURNAMENT, "tournament", k1=0.2, k2=0.2, q=0.2)
    yield from refined_run(lab, RANKING, "ranking", k1=0.2, k2=0.2, q=0.2)
    yield from refined_run(lab, TRUNCATION, "truncation", k1=0.3, k2=0.3, q=0.1)
