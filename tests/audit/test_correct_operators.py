"""Operators as people write them must pass. studies/audit_false_alarms.py repeats `CHECKS`."""

import random
from functools import partial

import numpy as np
import pytest
from scipy.stats import rankdata

import gatheory as gt
from gatheory import audit
from gatheory.audit import Check

REVERSED = "reversed: it favours the least fit"


def spin(weights, count, rng):
    return rng.choice(len(weights), count, p=weights / weights.sum())


def fittest(entrants, fitness):
    return entrants[np.arange(len(entrants)), fitness[entrants].argmax(1)]


def tournament(fitness, count, rng):
    return fittest(rng.integers(len(fitness), size=(count, 3)), fitness)


def python_tournament(fitness, count, rng):
    everyone = range(len(fitness))
    return [max(random.choices(everyone, k=2), key=fitness.__getitem__) for _ in range(count)]


def tournament_of_distinct(fitness, count, rng):
    entrants = [rng.choice(len(fitness), 2, replace=False) for _ in range(count)]
    return fittest(np.array(entrants), fitness)


def tournament_from_permutations(fitness, count, rng):
    dealt = np.concatenate([rng.permutation(len(fitness)) for _ in range(3)])
    return fittest(dealt[: 3 * count].reshape(count, 3), fitness)


def order_with_random_ties(fitness, rng):
    return np.lexsort([rng.random(len(fitness)), fitness])


def ranking_with_random_ties(fitness, count, rng):
    return spin(order_with_random_ties(fitness, rng).argsort() + 1, count, rng)


def ranking_with_averaged_ties(fitness, count, rng):
    return spin(rankdata(fitness), count, rng)


def truncation(fitness, count, rng):
    return rng.choice(order_with_random_ties(fitness, rng)[-(len(fitness) // 2) :], count)


def boltzmann(fitness, count, rng):
    fitness -= fitness.max()
    return spin(np.exp(0.3 * fitness / (fitness.std() or 1)), count, rng)


def stochastic_acceptance(fitness, count, rng):
    assert fitness.min() >= 0
    assert fitness.any(), "this would never return"
    picks, best = [], fitness.max()
    while len(picks) < count:
        index = random.randrange(len(fitness))
        if random.random() * best < fitness[index]:
            picks.append(index)
    return tuple(picks)


def ordered_universal(fitness, count, rng):
    pointers = (rng.random() + np.arange(count)) / count
    return np.searchsorted(fitness.cumsum() / fitness.sum(), pointers, side="right")


def shuffled_universal(fitness, count, rng):
    return rng.permutation(ordered_universal(fitness, count, rng))


def cheapest_of_three(costs, count, rng):
    return tournament(-costs, count, rng)


def windowed_roulette(fitness, count, rng):
    weights = fitness - fitness.min()
    return spin(weights + (not weights.any()), count, rng)


def roulette_on_costs(costs, count, rng):
    return windowed_roulette(-costs, count, rng)


def roulette_lifted_to_zero(fitness, count, rng):
    weights = fitness - min(fitness.min(), 0)
    return spin(weights + (not weights.any()), count, rng)


def the_best(fitness, count, rng):
    return fitness.argsort()[-count:]


def better_half_twice(fitness, count, rng):
    return np.resize(fitness.argsort()[len(fitness) // 2 :], count)


def uniform_child(a, b, rng, bias=0.5):
    return np.where(rng.random(len(a)) < bias, a, b)


def uniform_in_place(a, b, rng):
    swap = np.random.random(a.shape) < 0.5  # noqa: NPY002
    a[swap], b[swap] = b[swap], a[swap]
    return a, b


def list_one_point(a, b, rng):
    cut = random.randrange(1, len(a))
    return [a[:cut] + b[cut:], b[:cut] + a[cut:]]


def one_point_from_start(a, b, rng):
    cut = rng.integers(len(a))
    return np.concatenate([b[:cut], a[cut:]])


def two_point(a, b, rng, first=1, beyond=0, replace=False):
    start, stop = sorted(rng.choice(np.arange(first, len(a) + beyond), 2, replace=replace))
    child, sibling = a.copy(), b.copy()
    child[start:stop], sibling[start:stop] = b[start:stop], a[start:stop]
    return child, sibling


def either_child(a, b, rng):
    return two_point(a, b, rng)[rng.integers(2)]


def sometimes_crossed(a, b, rng):
    return two_point(a, b, rng) if rng.random() < 0.9 else (a, b)


def flip(genome, rng, rate=0.05):
    return genome ^ (rng.random(genome.size) < rate)


def python_flip_in_place(genome, rng):
    for site in range(len(genome)):
        if random.random() < 0.05:
            genome[site] = not genome[site]
    return (genome,)


def flip_one_on_average(genome, rng):
    return flip(genome, rng, 1 / len(genome)).astype(bool).tolist()


def redraw(genome, rng):
    return np.where(rng.random(len(genome)) < 0.1, rng.integers(2, size=len(genome)), genome)


def flip_exactly_one(genome, rng):
    genome[rng.integers(len(genome))] ^= 1
    return genome


def sometimes_mutated(genome, rng):
    return flip(genome, rng, 0.2) if rng.random() < 0.5 else genome


CHECKS = [
    Check(audit.selection, tournament, law=gt.Tournament(3)),
    Check(audit.selection, python_tournament, law=gt.Tournament(2)),
    Check(audit.selection, tournament_of_distinct, law=gt.Tournament(2, replace=False)),
    Check(audit.selection, tournament_from_permutations, law=gt.Tournament(3, replace=False)),
    Check(audit.selection, ranking_with_random_ties, law=gt.Ranking()),
    Check(audit.selection, ranking_with_averaged_ties, law=gt.Ranking()),
    Check(audit.selection, truncation, law=gt.Truncation(0.5)),
    Check(audit.selection, boltzmann, law=gt.Boltzmann(0.3)),
    Check(audit.selection, stochastic_acceptance, law=gt.Proportional()),
    Check(audit.selection, ordered_universal, law=gt.Proportional(sampling="universal")),
    Check(audit.selection, shuffled_universal, law=gt.Proportional(sampling="universal")),
    Check(audit.selection, tournament_from_permutations, law=gt.Tournament(3, sampling="dealt")),
    Check(audit.selection, cheapest_of_three, law=gt.Tournament(3), minimise=True),
    Check(audit.selection, windowed_roulette, law=gt.Proportional("worst")),
    Check(audit.selection, roulette_on_costs, law=gt.Proportional("worst"), minimise=True),
    Check(audit.selection, roulette_lifted_to_zero, law=gt.Proportional("if-negative")),
    Check(audit.selection, the_best, law=audit.Best()),
    Check(audit.selection, better_half_twice, law=gt.Truncation(0.5, sampling="universal")),
    Check(audit.crossover, partial(uniform_child, bias=0.7), law=gt.Uniform(0.7)),
    Check(audit.crossover, uniform_in_place, law=gt.Uniform(paired=True)),
    Check(audit.crossover, list_one_point, law=gt.OnePoint("interior"), genomes="list"),
    Check(audit.crossover, one_point_from_start, law=gt.OnePoint("with-start")),
    Check(audit.crossover, partial(two_point, first=0), law=gt.TwoPoint("with-start")),
    Check(audit.crossover, partial(two_point, beyond=1), law=gt.TwoPoint("with-end")),
    Check(audit.crossover, partial(two_point, replace=True), law=gt.TwoPoint(replace=True)),
    Check(audit.crossover, either_child, law=gt.TwoPoint("interior", replace=False)),
    Check(audit.crossover, sometimes_crossed, law=gt.TwoPoint(), probability=0.9),
    Check(audit.crossover, sometimes_crossed, law=gt.TwoPoint(paired=True, probability=0.9)),
    Check(audit.mutation, redraw, law=gt.BitFlip(0.1, redraw=True)),
    Check(audit.mutation, sometimes_mutated, law=gt.BitFlip(0.2, probability=0.5)),
    Check(audit.mutation, flip_exactly_one, law=gt.Flips(1)),
    Check(audit.mutation, flip, rate=0.05),
    Check(audit.mutation, python_flip_in_place, rate=0.05),
    Check(audit.mutation, flip_one_on_average, rate=lambda length: 1 / length),
    Check(audit.mutation, redraw, rate=0.1, redraw=True),
    Check(audit.mutation, flip_exactly_one, flips=1),
    Check(audit.mutation, sometimes_mutated, rate=0.2, probability=0.5),
]


@audit.parametrize_with_checks(CHECKS)
def test_correct_operator_passes(check):
    check()


@pytest.mark.parametrize(
    ("run", "operator", "law"),
    [
        (audit.selection, tournament, "Tournament(size=3)"),
        (audit.selection, boltzmann, "Boltzmann(strength=0.3)"),
        (audit.selection, stochastic_acceptance, "Proportional()"),
        (audit.selection, windowed_roulette, "Proportional(shift='worst')"),
        (audit.selection, the_best, "Best()"),
        (audit.crossover, partial(uniform_child, bias=0.7), "Uniform(bias=0.7)"),
        (audit.crossover, one_point_from_start, "OnePoint(cuts='with-start')"),
        (audit.mutation, redraw, "rate=0.05"),
        (audit.mutation, flip_exactly_one, "flips=1"),
        (audit.mutation, sometimes_mutated, "rate=0.2, probability=0.5"),
    ],
)
def test_without_a_law_the_report_names_one(run, operator, law):
    report = run(operator)
    assert report.passed, report
    assert report.law == law


@pytest.mark.parametrize(
    ("check", "fits"),
    [
        (
            Check(audit.selection, shuffled_universal, law=gt.Proportional()),
            "Proportional(sampling='universal')",
        ),
        (
            Check(audit.crossover, partial(two_point, beyond=1), law=gt.TwoPoint("with-start")),
            "TwoPoint(cuts='with-end', replace=False)",
        ),
        (Check(audit.mutation, redraw, rate=0.1), "rate=0.05"),
        (
            Check(audit.selection, ranking_with_averaged_ties, law=gt.Ranking(3), calls=300),
            "Ranking()",
        ),
        (Check(audit.selection, boltzmann, law=gt.Boltzmann(0.6)), "Boltzmann(strength=0.3)"),
        (Check(audit.selection, truncation, law=gt.Truncation(0.25)), "Truncation(keep=0.5)"),
        (Check(audit.selection, the_best, law=gt.Truncation(0.5)), "Best()"),
        (Check(audit.selection, the_best, law=audit.Best(), minimise=True), f"Best() {REVERSED}"),
        (
            Check(audit.selection, tournament, law=gt.Tournament(3), minimise=True),
            f"Tournament(size=3) {REVERSED}",
        ),
        (
            Check(audit.selection, tournament_of_distinct, law=gt.Tournament(2, sampling="dealt")),
            "Tournament(size=2, replace=False)",
        ),
        (
            Check(audit.crossover, two_point, law=gt.TwoPoint(probability=0.8)),
            "TwoPoint(cuts='interior', replace=False)",
        ),
        (Check(audit.mutation, flip, law=gt.BitFlip(0.05, redraw=True)), "rate=0.05"),
        (Check(audit.mutation, flip, law=gt.BitFlip(0.05, probability=0.8)), "rate=0.05"),
        (Check(audit.mutation, flip_exactly_one, law=gt.Flips(1, probability=0.8)), "flips=1"),
    ],
    ids=repr,
)
def test_a_variant_fails_under_another_law_and_is_told_its_own(check, fits):
    report = check.run()
    assert report.status == "fail"
    assert f"the data fit {fits}" in report.notes
    assert "seeding" not in report.failures


def test_a_tournament_may_have_more_entrants_than_the_usual_population():
    def ten(fitness, count, rng, size=10):
        order = rng.random((count, len(fitness))).argpartition(size - 1)
        return fittest(order[:, :size], fitness)

    assert audit.selection(ten).law == "Tournament(size=10, replace=False)"
    assert audit.selection(ten, like=ten).passed
    assert audit.selection(partial(ten, size=9), like=ten).status == "fail"


@pytest.mark.parametrize("check", CHECKS, ids=repr)
def test_too_little_data_is_inconclusive(check):
    report = check.with_defaults(calls=10).run()
    assert report.status == "inconclusive"
    assert not report
    assert "use more calls" in report.findings[0]
