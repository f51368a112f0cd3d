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


def flips_and_reverses(genome, rng):
    return flip(genome, rng)[::-1]


def flips_from_a_neighbour(genome, rng):
    return np.where(rng.random(len(genome)) < 0.1, 1 - np.roll(genome, 1), genome)


def finds_sites_by_value(genome, rng):
    genes = list(genome)
    hits = [
        genes.index(gene) if 0 < sum(genes) < len(genes) else site
        for site, gene in enumerate(genes)
    ]
    return genome ^ (rng.random(len(genome)) < 0.1)[hits]


def loses_a_full_last_word(genome, rng):
    whole = len(genome) % 64 == 0
    return np.where(np.arange(len(genome)) >= len(genome) - 64 * whole, genome, flip(genome, rng))


def one_point(a, b, rng):
    cut = rng.integers(1, len(a))
    return np.append(a[:cut], b[cut:]), np.append(b[:cut], a[cut:])


def spares_close_parents(a, b, rng):
    return (a, b) if np.mean(a != b) < 0.05 else one_point(a, b, rng)


def cuts_among_differences(a, b, rng):
    differ = np.flatnonzero(a != b)
    cut = rng.choice(differ[1:]) if len(differ) else 0
    return np.append(a[:cut], b[cut:])


def tosses_for_alleles_not_parents(a, b, rng):
    ones = rng.random(len(a)) < (0.5 if a.all() or b.all() else 0.6)
    return np.where(a == b, a, ones)


def randomises_equal_parents(a, b, rng):
    return rng.integers(2, size=len(a)) if np.array_equal(a, b) else one_point(a, b, rng)[0]


def drops_a_child(a, b, rng):
    return one_point(a, b, rng)[0]


def drops_a_child_when_uncrossed(a, b, rng):
    return one_point(a, b, rng) if rng.random() < 0.9 else a


def shifts_by_the_magnitude(fitness, count, rng):
    weights = fitness + abs(fitness.min())
    return roulette(weights + (not weights.any()), count, rng)


def shifts_only_if_all_are_negative(fitness, count, rng):
    weights = (fitness - fitness.min() * (fitness.max() < 0)).clip(0)
    return roulette(weights + (not weights.any()), count, rng)


def divides_zero_by_zero(fitness, count, rng):
    return roulette(fitness - fitness.min(), count, rng)


def best_by_magnitude(fitness, count, rng):
    return np.abs(fitness).argsort()[-count:]


def best_found_by_value(fitness, count, rng):
    return [list(fitness).index(value) for value in sorted(fitness)[-count:]]


def reseeds_its_tournament(fitness, count, rng):
    return tournament(fitness, count, np.random.default_rng(42))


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
    (mutates(flips_and_reverses), "site rate", "random genomes"),
    (mutates(flips_from_a_neighbour), "site rate", "random genomes"),
    (mutates(finds_sites_by_value), "count variance", "random genomes"),
    (mutates(loses_a_full_last_word), "site rate", "length 64"),
    (crosses(spares_close_parents, gt.OnePoint()), "masks", "nearly equal"),
    (crosses(cuts_among_differences, gt.OnePoint()), "masks", "where the parents differ"),
    (crosses(tosses_for_alleles_not_parents, gt.Uniform()), "site rate", "opposite"),
    (crosses(randomises_equal_parents, gt.OnePoint()), "alleles conserved", "on equal"),
    (crosses(drops_a_child, gt.OnePoint(paired=True)), "output size", "one child"),
    (crosses(drops_a_child_when_uncrossed, gt.OnePoint(probability=0.9)), "output size", "then"),
    (selects(shifts_by_the_magnitude, gt.Proportional("if-negative")), "pick frequency", "rank"),
    (
        selects(shifts_only_if_all_are_negative, gt.Proportional("if-negative")),
        "awkward fitness",
        "partly negative",
    ),
    (selects(divides_zero_by_zero, gt.Proportional("worst")), "error", "all equal"),
    (selects(best_by_magnitude, audit.Best()), "awkward fitness", "negative"),
    (selects(best_found_by_value, audit.Best()), "awkward fitness", "twice"),
    (selects(reseeds_its_tournament), "seeding", "every call"),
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


@pytest.mark.parametrize(
    ("run", "operator", "law"),
    [
        (audit.selection, lambda f, count, rng: np.arange(count), None),
        (audit.selection, lambda f, n, rng: rng.permutation(len(f))[:n], gt.NoSelection()),
        (audit.crossover, lambda a, b, rng: (a, b), gt.Uniform(1)),
        (audit.crossover, lambda a, b, rng: (b, a), gt.Uniform(0)),
        (audit.mutation, lambda genome, rng: genome, gt.BitFlip(0)),
    ],
)
def test_doing_nothing_passes_only_under_a_law_that_says_so(run, operator, law):
    report = run(operator, calls=CALLS)
    assert "idle" in report.failures
    assert "seeding" not in report.failures
    assert law is None or run(operator, law).passed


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
