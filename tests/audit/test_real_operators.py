"""Real genomes. The operators are written gene by gene, unlike the samplers that they are held to.

studies/audit_false_alarms.py repeats `CHECKS` and `FAULTS` at the default lengths.
"""

import random
from functools import partial

import numpy as np
import pytest

import gatheory as gt
from gatheory import audit
from gatheory.audit import Check

LOW, HIGH = -1.0, 3.0
REALS = audit.Reals(LOW, HIGH)
LOWS, HIGHS = np.array([0, -50, 1e6]), np.array([1e-3, 20, 1e6 + 1])
UNEVEN = audit.Reals(LOWS, HIGHS)


def clip(gene):
    return min(max(gene, LOW), HIGH)


def spread(eta, limit=np.inf):
    """Draw SBX's factor by rejection."""
    while True:
        factor = random.random() ** (random.choice([-1, 1]) / (eta + 1))
        if factor <= limit:
            return factor


def sbx(a, b, rng, rate=1.0, exchange=False, bounds="ignore", eta=5):
    for site, (x, y) in enumerate(zip(a.tolist(), b.tolist(), strict=True)):
        if x != y and random.random() < rate:
            middle, half = (x + y) / 2, (x - y) / 2
            limit = min(middle - LOW, HIGH - middle) / abs(half) if bounds == "nearest" else np.inf
            step = spread(eta, limit) * half * (random.choice([-1, 1]) if exchange else 1)
            a[site], b[site] = middle + step, middle - step
    return (a.clip(LOW, HIGH), b.clip(LOW, HIGH)) if bounds == "clip" else (a, b)


def fast_sbx(a, b, rng, eta=5, shape=None):
    factor = rng.random(shape or len(a)) ** (rng.choice([-1, 1], shape or len(a)) / (eta + 1))
    return ((1 + factor) * a + (1 - factor) * b) / 2, ((1 - factor) * a + (1 + factor) * b) / 2


def single_precision_sbx(a, b, rng):
    return np.float32(fast_sbx(np.float32(a), np.float32(b), rng))


def clipped_single_precision_sbx(a, b, rng):
    factor = np.float32(rng.random(len(a)) ** (rng.choice([-1, 1], len(a)) / 21))
    a, b = np.float32([a, b])
    pair = ((1 + factor) * a + (1 - factor) * b) / 2, ((1 - factor) * a + (1 + factor) * b) / 2
    return np.float32(np.clip(pair, FAR_FROM_ZERO.low, FAR_FROM_ZERO.high))


def blend(a, b, rng, within=False):
    reach = 0.4 * np.abs(a - b)
    ends = np.minimum(a, b) - reach, np.maximum(a, b) + reach
    return rng.uniform(*(np.clip(ends, LOW, HIGH) if within else ends)).clip(LOW, HIGH)


def two_blends(a, b, rng):
    return blend(a, b, rng, True), blend(a, b, rng, True)


def polynomial(genome, rng, bounds="clip", eta=8, rate=0.3):
    for site in np.flatnonzero(rng.random(len(genome)) < rate):
        gene, bound = genome[site], random.choice([LOW, HIGH])
        limit = min(gene - LOW, HIGH - gene) / (HIGH - LOW) if bounds == "nearest" else 1
        share = 1 - random.uniform((1 - limit) ** (eta + 1), 1) ** (1 / (eta + 1))
        reach = bound - gene if bounds == "scale" else (HIGH - LOW) * (1 if bound == HIGH else -1)
        genome[site] = clip(gene + share * reach)
    return genome


def unbounded_gaussian(genome, rng, sigma=0.2, rate=0.3):
    return genome + (rng.random(len(genome)) < rate) * rng.normal(0, sigma, len(genome))


def gaussian(genome, rng, **options):
    return unbounded_gaussian(genome, rng, **options).clip(LOW, HIGH)


def looped_gaussian(genome, rng, bounds="clip"):
    for site, gene in enumerate(genome):
        if random.random() < 0.3:
            new = random.gauss(gene, 0.2)
            while bounds != "clip" and new != clip(new):
                new = 2 * clip(new) - new if bounds == "reflect" else random.gauss(gene, 0.2)
            genome[site] = clip(new)
    return genome


def one_gene_on_average(genome, rng):
    return gaussian(genome, rng, rate=1 / len(genome))


def half_the_time(genome, rng):
    return one_gene_on_average(genome, rng) if rng.random() < 0.5 else genome


def cauchy(genome, rng):
    return genome + (rng.random(len(genome)) < 0.3) * rng.standard_cauchy(len(genome))


def uneven_gaussian(genome, rng):
    return rng.normal(genome, 0.1 * (HIGHS - LOWS)).clip(LOWS, HIGHS)


def one_point(a, b, rng):
    cut = rng.integers(1, len(a))
    return a[:cut] + b[cut:], b[:cut] + a[cut:]


def mean(a, b, rng):
    return (a + b) / 2


def gaussian_within(genome, rng, genomes, dtype=float, **options):
    return unbounded_gaussian(genome, rng, **options).clip(genomes.low, genomes.high).astype(dtype)


def noisy_mean(a, b, rng, sigma=0.2):
    return gaussian_within(mean(a, b, rng), rng, WIDE, sigma=sigma)


WIDE, FAR_FROM_ZERO = audit.Reals(-1e6, 1e6), audit.Reals(1000.1, 1010.1)
wide = partial(gaussian_within, genomes=WIDE)
single = partial(gaussian_within, genomes=FAR_FROM_ZERO, dtype="f4")


def crosses(operator, genomes=REALS, **options):
    return Check(audit.crossover, operator, genomes=genomes, **options)


def mutates(operator, genomes=REALS, **options):
    return Check(audit.mutation, operator, genomes=genomes, **options)


GAUSSIAN, POLYNOMIAL = audit.Gaussian(0.2, 0.3), audit.Polynomial(8, 0.3)
VARIANTS = [
    (crosses(sbx, law=audit.SBX(5)), "rate=1.0, exchange=False, bounds='ignore')"),
    (crosses(lambda a, b, rng: fast_sbx(b, a, rng), law=audit.SBX(5)), "second child first"),
    (
        crosses(partial(sbx, rate=0.5, exchange=True, bounds="clip"), law=audit.SBX(5)),
        "rate=0.5, exchange=True, bounds='clip')",
    ),
    (crosses(partial(sbx, bounds="nearest"), law=audit.SBX(5, paired=True)), "bounds='nearest'"),
    (crosses(blend, law=audit.Blend(0.4)), "bounds='clip'"),
    (crosses(two_blends, law=audit.Blend(0.4)), "independent=True, bounds='truncate'"),
    *(
        (mutates(partial(polynomial, bounds=x), law=POLYNOMIAL), x)
        for x in ("clip", "nearest", "scale")
    ),
    *(
        (mutates(partial(looped_gaussian, bounds=x), law=GAUSSIAN, lengths=None), x)
        for x in ("clip", "reflect", "truncate")
    ),
    (mutates(unbounded_gaussian, law=GAUSSIAN), "bounds='ignore'"),
    (mutates(half_the_time, law=audit.Gaussian(0.2, "1/N", probability=0.5)), "bounds='clip'"),
    (mutates(uneven_gaussian, UNEVEN, law=audit.Gaussian(0.1, 1, relative=True)), "'clip'"),
    (crosses(one_point, REALS.but(form="list"), law=gt.OnePoint()), "cuts='interior'"),
]
OTHERS = [
    crosses(fast_sbx, like=sbx),
    crosses(single_precision_sbx, like=fast_sbx),
    crosses(lambda a, b, rng: a + 0.5 * (b - a), like=mean, lengths=None),
    mutates(gaussian, like=looped_gaussian),
    mutates(one_gene_on_average, like=one_gene_on_average),
    mutates(cauchy, like=cauchy),
    mutates(gaussian),
    crosses(blend),
    crosses(lambda a, b, rng: 0.3 * a + 0.7 * b),
    mutates(wide, WIDE, law=GAUSSIAN),
    mutates(wide, WIDE, like=wide),
    mutates(wide, WIDE),
    mutates(partial(gaussian, sigma=1e-8), law=audit.Gaussian(1e-8, 0.3)),
    mutates(single, FAR_FROM_ZERO, law=GAUSSIAN),
    mutates(partial(single, dtype=float), FAR_FROM_ZERO, like=single),
    mutates(lambda genome, rng: single(genome, rng).tolist(), FAR_FROM_ZERO),
    crosses(clipped_single_precision_sbx, FAR_FROM_ZERO, law=audit.SBX(20, 1, False, "clip")),
    mutates(one_gene_on_average, law=audit.Gaussian(0.2, lambda length: 1 / length)),
]
CHECKS = [check for check, _ in VARIANTS] + OTHERS


def run(check, **options):
    """One short length is enough here, and much quicker."""
    uneven = check.options["genomes"] == UNEVEN
    return check.with_defaults(lengths=None if uneven else [15], **options).run()


@pytest.mark.parametrize(("check", "variant"), VARIANTS, ids=[repr(x) for x, _ in VARIANTS])
def test_a_variant_is_accepted_and_named(check, variant):
    report = run(check)
    assert report.passed, report
    assert variant in report.notes[0]


@pytest.mark.parametrize("check", OTHERS, ids=repr)
def test_correct_operator_passes(check):
    report = run(check)
    assert report.passed, report


def clips_below_only(genome, rng):
    return np.maximum(unbounded_gaussian(genome, rng), LOW)


def keeps_the_old_gene_at_a_bound(genome, rng):
    new = unbounded_gaussian(genome, rng)
    return np.where(new == new.clip(LOW, HIGH), new, genome)


def sticks_to_the_upper_bound(genome, rng):
    return np.where(genome == HIGH, genome, gaussian(genome, rng))


def rarely_forgets_to_clip(genome, rng):
    return (unbounded_gaussian if rng.random() < 0.005 else gaussian)(genome, rng)


def one_step_for_all_sites(genome, rng):
    return (genome + (rng.random(len(genome)) < 0.3) * rng.normal(0, 0.2)).clip(LOW, HIGH)


def one_number_for_coin_and_step(genome, rng):
    return np.where((step := rng.normal(0, 0.2, len(genome))) > 0.105, genome + step, genome).clip(
        LOW, HIGH
    )


def repeats_its_coins_after_eleven(genome, rng):
    hits = np.resize(rng.random(11) < 0.3, len(genome))
    return np.where(hits, gaussian(genome, rng, rate=1), genome)


def two_sites_share_a_step(genome, rng):
    steps = np.resize(rng.normal(0, 0.2, len(genome) - 1), len(genome))
    return (genome + (rng.random(len(genome)) < 0.3) * steps).clip(LOW, HIGH)


def laplace_of_equal_variance(genome, rng):
    steps = rng.laplace(0, 0.2 / 2**0.5, len(genome))
    return (genome + (rng.random(len(genome)) < 0.3) * steps).clip(LOW, HIGH)


def spares_the_last_of_an_odd_length(genome, rng):
    return np.where(np.arange(len(genome)) < len(genome) // 2 * 2, gaussian(genome, rng), genome)


def uses_the_first_range_everywhere(genome, rng):
    return rng.normal(genome, 0.1 * (HIGHS - LOWS)[0]).clip(LOWS, HIGHS)


def reseeds(genome, rng):
    return gaussian(genome, np.random.default_rng(1))


def one_factor_for_all_sites(a, b, rng):
    return fast_sbx(a, b, rng, shape=1)


def a_factor_for_each_child(a, b, rng):
    return fast_sbx(a, b, rng)[0], fast_sbx(a, b, rng)[1]


def overwrites_a_before_b_is_made(a, b, rng):
    state = rng.integers(2**32)
    first = fast_sbx(a, b, np.random.default_rng(state))[0]
    return first, fast_sbx(first, b, np.random.default_rng(state))[1]


def skips_crossed_over_sites(a, b, rng):
    return np.where(b - a > 0, fast_sbx(a, b, rng), [a, b])


def skips_close_sites(a, b, rng):
    return np.where(np.abs(a - b) > 0.01, fast_sbx(a, b, rng), [a, b])


def gives_up_if_any_site_is_equal(a, b, rng):
    return (a, b) if (a == b).any() else fast_sbx(a, b, rng)


def divides_by_the_gap(a, b, rng):
    with np.errstate(invalid="ignore"):
        return blend(a, b, rng) * (a - b) / (a - b)


def blends_without_the_absolute_gap(a, b, rng):
    reach = 0.4 * (b - a)
    start, stop = np.minimum(a, b) - reach, np.maximum(a, b) + reach
    return (start + rng.random(len(a)) * (stop - start)).clip(LOW, HIGH)


def swaps_views(a, b, rng):
    a[2:], b[2:] = b[2:], a[2:]
    return a, b


def truncates_to_integers(a, b, rng):
    return blend(a, b, rng).astype(int)


SBX = audit.SBX(5, rate=1, exchange=False, bounds="ignore")
FAULTS = [
    (
        mutates(two_sites_share_a_step, like=gaussian, lengths=None, calls=None),
        "site correlation",
        "signs",
    ),
    (mutates(clips_below_only), "bounds", "not -1 to 3"),
    (mutates(clips_below_only, like=gaussian), "bounds", "out of bounds"),
    (mutates(clips_below_only, law=GAUSSIAN), "bounds", "bound"),
    (mutates(keeps_the_old_gene_at_a_bound, like=gaussian), "bounds", "on the lower bound"),
    (mutates(sticks_to_the_upper_bound, law=GAUSSIAN), "sites", "from 3,"),
    (mutates(rarely_forgets_to_clip, like=gaussian, calls=None), "bounds", "out of bounds"),
    (mutates(one_step_for_all_sites, like=gaussian), "counts", "that rise"),
    (mutates(one_number_for_coin_and_step, law=GAUSSIAN), "counts", "rise"),
    (mutates(repeats_its_coins_after_eleven, like=gaussian), "site correlation", "apart"),
    (mutates(laplace_of_equal_variance, law=GAUSSIAN, calls=None), "steps", "step"),
    (mutates(spares_the_last_of_an_odd_length, like=gaussian), "sites", "site "),
    (
        mutates(partial(polynomial, eta=7), law=POLYNOMIAL, calls=None, lengths=None),
        "steps",
        "step",
    ),
    (mutates(uses_the_first_range_everywhere, UNEVEN, like=uneven_gaussian), "sites", "site "),
    (mutates(reseeds), "seeding", "every call"),
    (mutates(lambda genome, rng: genome), "idle", "nothing"),
    (mutates(lambda genome, rng: genome, law=GAUSSIAN), "idle", "nothing"),
    (crosses(one_factor_for_all_sites, law=SBX), "site correlation", "both"),
    (crosses(a_factor_for_each_child, like=fast_sbx), "children", "sum and the parents'"),
    (crosses(overwrites_a_before_b_is_made, law=SBX), "children", "child"),
    (crosses(skips_crossed_over_sites, law=SBX), "counts", "change"),
    (crosses(skips_close_sites, like=fast_sbx), "counts", "change"),
    (crosses(gives_up_if_any_site_is_equal, like=fast_sbx), "counts", "partly equal"),
    (crosses(partial(fast_sbx, eta=4.5), law=SBX, calls=None), "steps", "step"),
    (crosses(lambda a, b, rng: fast_sbx(a, b, rng)[0], like=fast_sbx), "output size", "one child"),
    (crosses(blend, law=audit.Blend(0.4, paired=True)), "output size", "one child"),
    (crosses(divides_by_the_gap), "alphabet", "partly equal parents"),
    (crosses(blends_without_the_absolute_gap, law=audit.Blend(0.4)), "sites", "site "),
    (crosses(swaps_views), "idle", "the second child"),
    (crosses(truncates_to_integers, like=blend), "sites", "site "),
    (crosses(mean, law=gt.Uniform()), "alleles conserved", "in the child"),
    (mutates(lambda genome, rng: genome.copy(), WIDE, law=GAUSSIAN), "idle", "nothing"),
    (mutates(lambda genome, rng: genome.astype("f4"), WIDE), "idle", "nothing"),
    (mutates(partial(wide, sigma=0.6), WIDE, law=GAUSSIAN), "steps", "step"),
    (mutates(partial(wide, rate=1), WIDE, like=wide), "counts", "change"),
    (crosses(partial(noisy_mean, sigma=0.6), WIDE, like=noisy_mean), "steps", "step"),
    (mutates(partial(single, sigma=0.3), FAR_FROM_ZERO, law=GAUSSIAN), "steps", "step"),
]


@pytest.mark.parametrize(("check", "name", "evidence"), FAULTS, ids=[repr(f[0]) for f in FAULTS])
def test_fault_is_caught_for_the_right_reason(check, name, evidence):
    report = run(check, calls=300)
    assert evidence in report.failures.get(name, ""), report


def test_a_stated_convention_is_enforced_and_the_true_one_named():
    report = run(mutates(unbounded_gaussian, law=GAUSSIAN.but(bounds="clip")))
    assert "bounds" in report.failures
    assert "the data fit Gaussian(sigma=0.2, rate=0.3, bounds='ignore')" in report.notes


@pytest.mark.parametrize(("law", "calls"), [(GAUSSIAN, 1000), (GAUSSIAN.but(rate=1e-9), 100)])
def test_a_law_that_shows_no_change_cannot_be_passed(law, calls):
    vast = audit.Reals(-1e20, 1e20) if law == GAUSSIAN else REALS
    report = run(mutates(lambda genome, rng: genome, vast, law=law), calls=calls)
    assert report.status == "inconclusive"
    assert "lost in rounding" in report.doubt


def test_a_rare_step_on_wide_bounds_is_not_taken_for_rounding():
    assert audit.mutation(partial(wide, rate=0.0005), genomes=WIDE, lengths=[1], calls=5000).passed


def test_doing_nothing_passes_under_a_rate_of_zero():
    assert run(mutates(lambda genome, rng: genome, law=GAUSSIAN.but(rate=0)), calls=50).passed


def test_a_report_says_what_counts_as_rounding():
    assert "changes below 4e-06" in run(mutates(gaussian), calls=50).untried
    report = run(mutates(partial(wide, dtype="f4"), WIDE, law=GAUSSIAN), calls=50)
    assert report.status == "fail"
    assert "single precision, too coarse" in report.notes[-1]


@pytest.mark.parametrize("length", [1, 2])
def test_a_genome_may_have_very_few_sites(length):
    assert audit.mutation(
        partial(gaussian, rate=1), GAUSSIAN.but(rate=1), genomes=REALS, lengths=[length]
    )
    assert not audit.crossover(fast_sbx, SBX, genomes=REALS, lengths=[length], calls=100).failures
