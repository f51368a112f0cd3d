"""Each check catches a fault of its own kind, and names it."""

import itertools
import signal
import sys

import numpy as np
import pytest

import gatheory as gt
from gatheory import audit
from gatheory.audit import Check, watchdog

# A verdict of "fail" needs no minimum of data, and these faults are not subtle.
CALLS = 300


def tournament(fitness, count, rng):
    first, second = rng.integers(len(fitness), size=(2, count))
    return np.where(fitness[first] >= fitness[second], first, second)


def flip(genome, rng, rate=0.1):
    return genome ^ (rng.random(len(genome)) < rate)


def ignores_the_last_of_many(fitness, count, rng):
    return tournament(fitness[:16], count, rng)


def always_spins_for_everyone(fitness, count, rng):
    return np.sort(tournament(fitness, len(fitness), rng))[:count][rng.permutation(count)]


def single_precision(fitness, count, rng):
    return tournament(fitness.astype(np.float32), count, rng)


def compares_magnitudes(fitness, count, rng):
    return tournament(np.abs(fitness), count, rng)


def ties_go_to_the_first(fitness, count, rng):
    return tournament(np.argsort(fitness, kind="stable").argsort(), count, rng)


def repeats_its_winners(fitness, count, rng):
    return rng.permutation(np.resize(tournament(fitness, (count + 1) // 2, rng), count))


def sorts_its_winners(fitness, count, rng):
    return np.sort(tournament(fitness, count, rng))


def roulette(fitness, count, rng):
    return rng.choice(len(fitness), count, p=fitness / fitness.sum())


def never_cuts_before_the_last_site(a, b, rng):
    cut = rng.integers(1, len(a) - 1)
    return np.concatenate([a[:cut], b[cut:]])


def swaps_exactly_half(a, b, rng):
    start = rng.integers(len(a) // 2 + 1)
    a[start : start + len(a) // 2] = b[start : start + len(a) // 2]
    return a


def swaps_views(a, b, rng):
    cut = rng.integers(1, len(a))
    a[cut:], b[cut:] = b[cut:], a[cut:]
    return a, b


def reuses_a_word_of_random_bits(a, b, rng):
    return np.where(np.resize(rng.random(64) < 0.5, len(a)), a, b)


def ignores_its_parents(a, b, rng):
    return rng.integers(2, size=len(a))


def spares_the_last_site(genome, rng):
    return np.append(flip(genome[:-1], rng), genome[-1])


def only_sets_bits(genome, rng):
    return genome | (rng.random(len(genome)) < 0.1)


def flips_a_rounded_count(genome, rng):
    count = int(0.1 * len(genome) + rng.random())
    return genome ^ (rng.permutation(len(genome)) < count)


def inverts_integers(genome, rng):
    return np.where(rng.random(len(genome)) < 0.1, np.invert(genome), genome)


def reuses_a_buffer(genome, rng, buffers={}):  # noqa: B006
    buffer = buffers.setdefault(len(genome), np.empty(len(genome), int))
    buffer[:] = flip(genome, rng)
    return buffer


def grows_lists(genome, rng):
    return genome + genome[:1] if isinstance(genome, list) else flip(genome, rng)


def has_its_own_generator(genome, rng, own=np.random.default_rng(0)):  # noqa: B008
    return flip(genome, own)


def breaks_ties_unseeded(fitness, count, rng, own=np.random.default_rng(0)):  # noqa: B008
    return tournament(np.lexsort([own.random(len(fitness)), fitness]).argsort(), count, rng)


def reseeds_on_every_call(genome, rng):
    return flip(genome, np.random.default_rng(42))


def ignores_the_seed(genome, rng, streams={}):  # noqa: B006
    return flip(genome, streams.setdefault(rng, np.random.default_rng(42)))


def selects(operator, law=gt.Tournament(2)):  # noqa: B008
    return Check(audit.selection, operator, law=law)


def crosses(operator, law):
    return Check(audit.crossover, operator, law=law)


def mutates(operator):
    return Check(audit.mutation, operator, rate=0.1)


FAULTS = [
    (selects(ignores_the_last_of_many), "pick frequency", "from 24"),
    (selects(always_spins_for_everyone), "pick frequency", "4 picks from 8"),
    (selects(single_precision), "awkward fitness", "far offset"),
    (selects(compares_magnitudes), "awkward fitness", "negative"),
    (selects(ties_go_to_the_first), "ties", "tied with"),
    (selects(repeats_its_winners), "offspring variance", "same individual"),
    (selects(roulette, gt.Proportional(sampling="universal")), "offspring variance", "rounded"),
    (selects(sorts_its_winners), "mates", "neighbouring"),
    (crosses(never_cuts_before_the_last_site, gt.OnePoint()), "masks", " 0 of the time"),
    (crosses(swaps_exactly_half, gt.TwoPoint()), "masks", "100 sites long 1 of the time"),
    (crosses(reuses_a_word_of_random_bits, gt.Uniform()), "site correlation", "length 200"),
    (mutates(spares_the_last_site), "site rate", "site 199 is flipped 0 of"),
    (mutates(only_sets_bits), "site rate", "all-1"),
    (mutates(flips_a_rounded_count), "count variance", "at most"),
    (crosses(swaps_views, gt.OnePoint()), "alleles conserved", "in the pair"),
    (crosses(ignores_its_parents, gt.Uniform()), "alleles conserved", "in the child"),
    (mutates(inverts_integers), "alphabet", "allele -1"),
    (mutates(grows_lists), "output size", "lists"),
    (mutates(reuses_a_buffer), "shared objects", "same memory"),
    (mutates(has_its_own_generator), "seeding", "the same seed"),
    (selects(breaks_ties_unseeded), "seeding", "tied fitness"),
    (mutates(reseeds_on_every_call), "seeding", "every call"),
    (mutates(ignores_the_seed), "seeding", "another seed"),
]


@pytest.mark.parametrize(("check", "name", "evidence"), FAULTS, ids=[repr(f[0]) for f in FAULTS])
def test_fault_is_caught_for_the_right_reason(check, name, evidence):
    report = check.with_defaults(calls=CALLS).run()
    assert not report
    assert evidence in report.failures.get(name, ""), report


def test_a_rate_that_is_a_tenth_too_high_fails():
    report = audit.mutation(lambda genome, rng: flip(genome, rng, 0.055), rate=0.05)
    assert "site rate" in report.failures


def test_an_operator_that_ignores_its_parameter_fails_at_a_second_value():
    two, three = (audit.selection(tournament, gt.Tournament(size)) for size in (2, 3))
    assert two.passed
    assert "pick frequency" in three.failures
    assert "the data fit Tournament(size=2)" in three.notes


@pytest.mark.parametrize("law", [gt.Tournament(2), None])
def test_minimising_is_called_reversed(law):
    report = audit.selection(lambda f, count, rng: tournament(-f, count, rng), law, calls=CALLS)
    assert report.status == "fail"
    assert "Tournament(size=2) reversed" in report.notes[0]


@pytest.mark.parametrize(
    ("run", "operator"),
    [
        (audit.selection, ties_go_to_the_first),
        (audit.crossover, swaps_exactly_half),
        (audit.mutation, spares_the_last_site),
    ],
)
def test_without_a_law_a_faulty_operator_fits_none(run, operator):
    report = run(operator, calls=CALLS)
    assert report.law is None
    assert "no known law fits" in report.findings[0]


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs Unix signals")
def test_an_endless_loop_is_a_finding(monkeypatch):
    def waits_for_some_fitness(fitness, count, rng):
        while not fitness.any():
            pass
        return tournament(fitness, count, rng)

    monkeypatch.setattr(watchdog, "SECONDS_PER_CALL", 0.5)
    report = audit.selection(waits_for_some_fitness, gt.Tournament(2), calls=CALLS)
    assert "all zero fitness" in report.failures["hang"]
    assert signal.getitimer(signal.ITIMER_VIRTUAL) == (0, 0)


NONSENSE = {
    "raises": (lambda *_: 1 / 0, "error"),
    "exits": (lambda *_: sys.exit(1), "error"),
    "none": (lambda *_: None, "output type"),
    "text": (lambda *_: "0101", "output type"),
    "scalar": (lambda *_: 1, "output type"),
    "empty": (lambda *_: [], "output size"),
    "ragged": (lambda *_: [[0, 1], [0]], "output size"),
    "endless": (lambda *_: itertools.repeat(0), "output size"),
    "nan": (lambda first, *_: np.full(len(first), np.nan), "alphabet"),
    "negative": (lambda first, *_: np.full(len(first), -1), "alphabet"),
}


@pytest.mark.parametrize(("operator", "name"), NONSENSE.values(), ids=NONSENSE)
@pytest.mark.parametrize(
    ("run", "law"),
    [(audit.selection, gt.Ranking()), (audit.crossover, gt.Uniform()), (audit.mutation, 0.1)],
    ids=["selection", "crossover", "mutation"],
)
def test_nonsense_is_a_finding_with_or_without_a_law(run, law, operator, name):
    assert name in run(operator, law, calls=CALLS).failures
    assert name in run(operator, calls=CALLS).failures
