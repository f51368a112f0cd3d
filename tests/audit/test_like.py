"""`like=` on selection and binary genomes, and what it does with a trusted operator that fails.

studies/audit_false_alarms.py repeats `CHECKS` and `FAULTS`.
"""

import random
from functools import partial

import numpy as np
import pytest

import gatheory as gt
from gatheory import audit
from gatheory.audit import Check


def tournament(fitness, count, rng):
    first, second = rng.integers(len(fitness), size=(2, count))
    return np.where(fitness[first] >= fitness[second], first, second)


def looped_tournament(fitness, count, rng):
    everyone = range(len(fitness))
    return [max(random.choices(everyone, k=2), key=fitness.__getitem__) for _ in range(count)]


def roulette(fitness, count, rng):
    return rng.choice(len(fitness), count, p=fitness / fitness.sum())


def looped_roulette(fitness, count, rng):
    return random.choices(range(len(fitness)), fitness, k=count)


def universal(fitness, count, rng):
    ranks = fitness.argsort().argsort() + 1
    return np.searchsorted(ranks.cumsum() / ranks.sum(), (rng.random() + np.arange(count)) / count)


def shuffled_universal(fitness, count, rng):
    return rng.permutation(universal(fitness, count, rng))


def best_first(fitness, count, rng):
    return np.argsort(-fitness, kind="stable")[:count]


def three_point(a, b, rng, replace=False):
    cuts = rng.choice(np.arange(1, len(a)), 3, replace=replace)
    swapped = np.searchsorted(np.sort(cuts), np.arange(len(a)), side="right") % 2
    return np.where(swapped, b, a), np.where(swapped, a, b)


def two_masks(a, b, rng):
    return np.where(rng.random((2, len(a))) < 0.5, a, b)


def one_mask(a, b, rng):
    return np.where(rng.random(len(a)) < 0.5, [a, b], [b, a])


def flip(genome, rng, rate=0.1):
    return np.asarray(genome) ^ (rng.random(len(genome)) < rate)


def flip_a_binomial_number(genome, rng):
    return np.asarray(genome) ^ (rng.permutation(len(genome)) < rng.binomial(len(genome), 0.1))


def flip_a_binomial_block(genome, rng):
    block = np.arange(len(genome)) < rng.binomial(len(genome), 0.1)
    return np.asarray(genome) ^ np.roll(block, rng.integers(len(genome)))


def selects(operator, like, **options):
    return Check(audit.selection, operator, like=like, **options)


CHECKS = [
    selects(tournament, looped_tournament),
    selects(looped_roulette, roulette),
    selects(shuffled_universal, shuffled_universal),
    selects(lambda f, count, rng: np.argsort(f, kind="stable")[-count:], best_first),
    Check(audit.crossover, three_point, like=three_point),
    Check(audit.crossover, two_masks, like=two_masks),
    Check(audit.mutation, flip_a_binomial_number, like=flip),
]
FAULTS = [
    (selects(lambda f, *x: tournament(np.float32(f), *x), tournament), "awkward fitness", "offset"),
    (selects(lambda f, *x: tournament(f.argsort().argsort(), *x), tournament), "ties", "tied with"),
    (selects(lambda f, *x: tournament(f[:-1], *x), tournament), "pick frequency", "picks"),
    (selects(universal, shuffled_universal), "mates", "repeat the one before"),
    (selects(lambda f, *x: best_first(np.abs(f), *x), best_first), "awkward fitness", "negative"),
    (Check(audit.crossover, partial(three_point, replace=True), like=three_point), "outcomes", ""),
    (Check(audit.crossover, two_masks, like=one_mask), "children", "one child only"),
    (Check(audit.mutation, flip_a_binomial_block, like=flip), "site correlation", "apart"),
    (Check(audit.mutation, partial(flip, rate=0.105), like=flip), "counts", "change"),
    (Check(audit.mutation, lambda x, rng: flip(np.sort(x), rng), like=flip), "sites", "random"),
]


def run(check):
    return check.with_defaults(
        **{} if check.audit is audit.selection else {"lengths": [5, 100]}
    ).run()


@pytest.mark.parametrize("check", CHECKS, ids=repr)
def test_the_same_law_passes(check):
    report = run(check)
    assert report.passed, report


@pytest.mark.parametrize(("check", "name", "evidence"), FAULTS, ids=[repr(f[0]) for f in FAULTS])
def test_another_law_is_caught_for_the_right_reason(check, name, evidence):
    report = run(check)
    assert name in report.failures, report
    assert evidence in report.failures[name], report
    assert "seeding" not in report.failures


def test_a_pass_must_reject_a_rival():
    rare = partial(flip, rate=0.01)
    report = audit.mutation(rare, like=rare, lengths=[10], calls=100)
    assert report.status == "inconclusive"
    assert "one call in ten is idle" in report.doubt


def test_the_two_operators_get_different_random_numbers():
    draws = []

    def recorded(genome, rng):
        draws.append(rng.random())
        return flip(genome, rng)

    audit.mutation(lambda x, rng: recorded(x, rng), like=recorded, lengths=[9], calls=1)
    assert len(set(draws[:6])) == 6


def test_inputs_that_the_trusted_operator_refuses_are_reported_as_untried():
    report = audit.selection(roulette, like=roulette, calls=100)
    assert not report.failures
    assert "6 inputs that roulette cannot take (on all zero fitness" in report.untried[0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"like": 3}, "like must be a function.*got 3"),
        ({"like": flip, "rate": 0.1}, "give like or rate, not both"),
        ({"like": flip, "law": gt.Flips(1)}, "give like or law, not both"),
        ({"like": flip, "probability": 0.5}, "give like or probability, not both"),
        ({"like": lambda genome: genome}, "must work on most inputs, but on .* TypeError"),
        ({"like": lambda genome, rng: genome}, "must change something"),
    ],
)
def test_a_useless_like_is_refused(options, message):
    with pytest.raises(gt.GatheoryError, match=message):
        audit.mutation(flip, calls=50, **options)
