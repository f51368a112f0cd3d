"""Where each site is seldom touched, an audit must not stop before it would see a wrong one.

studies/audit_false_alarms.py repeats `CHECKS` and `FAULTS`.
"""

from functools import partial

import numpy as np
import pytest

import gatheory as gt
from gatheory import audit
from gatheory.audit import Check
from gatheory.audit.touches import Touched, pooled_touches


def hits(length, rng, rate=0.01, site=-1, factor=1, probability=1):
    """Touch one site `factor` times as often as the others."""
    chances = np.full(length, rate * (rng.random() < probability))
    chances[site] *= factor
    return rng.random(length) < chances


def flip(genome, rng, **options):
    return genome ^ hits(len(genome), rng, **options)


def gaussian(genome, rng, **options):
    return genome + hits(len(genome), rng, **options) * rng.normal(0, 0.1, len(genome))


def uniform(a, b, rng, **options):
    return np.where(hits(len(a), rng, **options), b, a)


def one_point(a, b, rng, spared=0):
    cut = rng.integers(1, len(a) - spared)
    return np.append(a[:cut], b[cut:])


def swap(genome, rng, spared=0):
    pair = rng.choice(len(genome) - spared, 2, replace=False)
    genome[pair] = genome[pair[::-1]]
    return genome


mutates, crosses = partial(Check, audit.mutation), partial(Check, audit.crossover)
GAUSSIAN = {"law": audit.Gaussian(0.1, 0.01, bounds="ignore"), "genomes": audit.Reals(0, 1)}
SWAP = {"law": audit.Swap(), "genomes": audit.Permutations(), "lengths": [200]}
SOMETIMES = {"rate": 0.02, "probability": 0.2}

CHECKS = [
    mutates(flip, rate=0.01),
    mutates(flip, like=flip),
    mutates(gaussian, **GAUSSIAN),
    mutates(partial(flip, **SOMETIMES), **SOMETIMES),
    mutates(swap, **SWAP),
    crosses(uniform, law=gt.Uniform(0.99)),
    crosses(one_point, law=gt.OnePoint(), lengths=[200]),
    crosses(one_point, like=one_point, lengths=[200]),
]
FAULTS = [
    (mutates(partial(flip, factor=0), rate=0.01), "the last site is flipped in 0 calls"),
    (mutates(partial(flip, factor=0)), "the last site is flipped in 0 calls"),
    (mutates(partial(flip, factor=0, site=0), like=flip), "the first site changes in 0 calls"),
    (mutates(partial(flip, factor=0, site=slice(150, 151)), rate=0.01), "site 150 is flipped in 0"),
    (mutates(partial(flip, factor=2), rate=0.01), "the last site"),
    (mutates(partial(flip, factor=0.5), like=flip), "site"),
    (mutates(partial(flip, factor=0, **SOMETIMES), **SOMETIMES), "the last site"),
    (mutates(partial(gaussian, factor=0), **GAUSSIAN), "the last site changes in 0 calls"),
    (mutates(partial(swap, spared=1), **SWAP), "changes in 0"),
    (crosses(partial(uniform, factor=0), law=gt.Uniform(0.99)), "the last site"),
    (crosses(partial(one_point, spared=1), law=gt.OnePoint(), lengths=[200]), "a cut falls"),
    (crosses(partial(one_point, spared=1), like=one_point, lengths=[200]), "a cut falls"),
]


@audit.parametrize_with_checks(CHECKS)
def test_correct_operator_passes(check):
    check()


@pytest.mark.parametrize(("check", "evidence"), FAULTS, ids=[repr(f[0]) for f in FAULTS])
def test_a_wrong_site_fails(check, evidence):
    report = check.run()
    assert report.status == "fail"
    assert evidence in " ".join(report.findings), report


def test_a_site_that_is_never_touched_cannot_pass_on_data_too_few_to_fail_it():
    dead = partial(flip, rate=0.002, factor=0)
    report = audit.mutation(dead, rate=0.002, lengths=[1000], calls=1000)
    assert report.status == "inconclusive"
    assert "the last site is flipped in 0 calls, against 6 under the law" in report.doubt


@pytest.mark.parametrize("source", [None, "for another"])
@pytest.mark.parametrize("chance", [0.002, 0.5])
def test_pooled_counts_keep_their_level(source, chance):
    def alarm(seen, sampled):
        due = sampled if source else np.full(3, 1000 * chance)
        return pooled_touches([Touched("{}", 3, seen, due, 1000)], source)[1].log_p < np.log(0.1)

    counts = np.random.default_rng(0).binomial(1000, chance, (500, 2, 3))
    assert np.mean([alarm(*pair) for pair in counts]) <= 0.1
