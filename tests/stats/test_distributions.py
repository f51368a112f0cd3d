import re
from itertools import combinations

import msgspec
import numpy as np
import pytest
from scipy.stats import binom, hypergeom

import gatheory as gt
from gatheory.plot.files import render
from gatheory.stats.distributions import Distribution, log_tail
from gatheory.stats.samples import SampleComparison

LAWS = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "cauchy": lambda rng, shape: rng.standard_cauchy(shape),
    "coin": lambda rng, shape: rng.random(shape) < 0.3,
    "rare": lambda rng, shape: rng.random(shape) < 0.02,
    "counts": lambda rng, shape: rng.poisson(20, shape),
    "capped": lambda rng, shape: np.minimum(rng.normal(size=shape), 0.5),
    "as narrow as rounding": lambda rng, shape: 1 + 2e-11 * rng.normal(size=shape),
    "often infinite": lambda rng, shape: np.where(
        rng.random(shape) < 0.3, np.inf, rng.random(shape)
    ),
}


def p_value(reference, sample):
    return Distribution.of(reference).compare(sample).p_value


@pytest.mark.parametrize(("stored", "fresh"), [(20, 20), (300, 30), (30, 300)])
@pytest.mark.parametrize("draw", LAWS.values(), ids=LAWS)
def test_each_point_keeps_its_level(draw, stored, fresh):
    rng, points = np.random.default_rng(0), 2000
    log_p = Distribution.of(draw(rng, (stored, points))).compare(draw(rng, (fresh, points))).log_p
    for level in (0.5, 0.05, 0.005):
        assert np.sum(log_p <= np.log(level)) <= binom.isf(1e-4, points, level)


@pytest.mark.parametrize("pooled", [range(16), [0] * 9 + [1] * 7, [0] * 5 + [1, 2, 3] + [4] * 8])
def test_the_level_holds_over_every_way_to_deal_the_runs(pooled):
    deals = [[*own, *set(range(16)) - set(own)] for own in combinations(range(16), 8)]
    runs = np.array(pooled)[np.transpose(deals)]
    p_values = np.sort(np.exp(Distribution.of(runs[:8]).compare(runs[8:]).log_p))
    assert p_values[0] < 0.05
    assert np.all(np.arange(1, len(deals) + 1) / len(deals) <= p_values)


def test_the_tail_is_bounded_and_tightly_where_it_is_small():
    hits, other_hits = np.meshgrid(np.arange(61), np.arange(91))
    exact = hypergeom.logsf(hits - 1, 150, 60, hits + other_hits)
    excess = log_tail(hits, 60, other_hits, 90) - exact
    assert excess.min() > -1e-9
    assert excess[exact < np.log(1e-4)].max() < 0.05


@pytest.mark.parametrize(
    ("law", "change"),
    [
        ("normal", lambda x, rng: x + 0.25),
        ("normal", lambda x, rng: 1.4 * x),
        ("normal", lambda x, rng: np.sign(x)),
        ("normal", lambda x, rng: np.where(rng.random(x.shape) < 0.03, 1e6, x)),
        ("cauchy", lambda x, rng: 2 * x),
        ("coin", lambda x, rng: rng.random(x.shape) < 0.42),
        ("rare", lambda x, rng: np.zeros_like(x)),
        ("counts", lambda x, rng: x + 1),
        ("often infinite", lambda x, rng: np.minimum(x, 1e300)),
    ],
)
def test_a_change_at_one_point_is_found_and_located(law, change):
    rng = np.random.default_rng(0)
    reference, sample = LAWS[law](rng, (2, 2000, 30))
    sample[:, 17] = change(sample[:, 17], rng)
    difference = Distribution.of(reference).compare(sample)
    assert (difference.p_value < 0.001, difference.worst) == (True, 17)


def test_rounding_is_no_change_but_tiny_values_count():
    rng = np.random.default_rng(0)
    tenths = rng.integers(4, size=(200, 5))
    rounded = (tenths * 0.1 + 0.3) - 0.1 * 3
    assert p_value(tenths / 10, rounded) == p_value(rounded, tenths / 10) == 1
    single = np.float32(tenths / 10)
    assert p_value(single, np.nextafter(single, 1)) == 1
    assert p_value(tenths / 10, tenths / 10 + 1e-9) < 1e-9
    assert p_value(1e-30 * tenths, 2e-30 * tenths) < 1e-9
    falling = rng.lognormal(size=(200, 3)) * [1e20, 1, 1e-40]
    assert p_value(falling, falling * [1, 1, 10]) < 1e-9


def test_nan_never_passes():
    sample = np.ones((30, 3))
    sample[4, 2] = np.nan
    difference = Distribution.of(np.ones((30, 3))).compare(sample)
    assert (difference.p_value, difference.worst) == (0, 2)
    assert "NaN" in difference.describe(2)
    with pytest.raises(gt.GatheoryError, match="NaN at point 2"):
        Distribution.of(sample)


def walks(runs, drift, seed):
    return np.random.default_rng(seed).normal(drift, size=(runs, 30)).cumsum(1)


def test_a_verdict_says_what_moved_and_where_and_draws_it():
    moved = walks(200, 0, 1)
    moved[:, 12:] += 1000
    verdict = gt.judge([SampleComparison("height", moved, walks(2000, 0, 2))])
    assert verdict.panels[0].differing == list(range(12, 30))
    assert verdict.findings[0].startswith("height at generation ")
    assert "in 100% of runs, against 0% expected" in verdict.findings[0]
    assert verdict.findings[0].endswith("18 points differ, from 12 to 29")
    assert msgspec.convert(msgspec.to_builtins(verdict), gt.Verdict) == verdict
    assert b"<svg" in render(gt.plot_verdict(verdict), "svg")


@pytest.mark.parametrize(("drift", "status"), [(0.2, "pass"), (0.001, "inconclusive")])
def test_a_rival_sample_must_be_rejected(drift, status):
    rivals = {"drifting": walks(2000, drift, 3)}
    comparison = SampleComparison("height", walks(200, 0, 1), walks(2000, 0, 2), rivals=rivals)
    assert gt.judge([comparison]).status == status


@pytest.mark.parametrize("alpha", 10.0 ** -np.arange(5, 12))
def test_a_check_that_could_not_fail_does_not_pass(alpha):
    def verdict(runs, shift):
        return gt.judge(
            [SampleComparison("x", walks(runs, 0, 1) + shift, walks(runs, 0, 2))], alpha
        )

    statuses = verdict(20, 0).status, verdict(20, 1e6).status
    assert statuses in (("pass", "fail"), ("inconclusive", "inconclusive"))
    if "pass" not in statuses:
        enough = int(verdict(20, 0).findings[0].split("at least ")[1].split()[0])
        assert (verdict(enough, 0).status, verdict(enough, 1e6).status) == ("pass", "fail")


def test_flags_too_few_to_fail_either_way_do_not_pass():
    def verdict(runs, share):
        stored, fresh = (np.arange(runs) < part * runs for part in (0.5, share))
        return gt.judge([SampleComparison("solved", fresh, stored)])

    assert verdict(20, 0.5).status == verdict(20, 0).status == "inconclusive"
    enough = int(verdict(20, 0.5).findings[0].split("at least ")[1].split()[0])
    assert (verdict(enough, 0.5).status, verdict(enough, 0).status) == ("pass", "fail")


def test_a_small_change_in_a_large_value_is_legible():
    verdict = gt.judge([SampleComparison("x", np.full(30, 1e9 + 1), np.full(30, 1e9))])
    assert "above 1000000000 in 100% of runs" in verdict.findings[0]
    assert "median 1000000001 " in verdict.findings[0]


@pytest.mark.parametrize("extreme", [np.inf, -1.7e308, 1e295, 5e-324, np.nan])
def test_any_values_can_be_drawn(extreme):
    expected = np.random.default_rng(0).random((30, 3)) * [1e-300, 1, 1]
    verdict = gt.judge([SampleComparison("x", np.full((30, 3), extreme), expected)])
    assert verdict.status == "fail"
    means = gt.judge(
        [gt.Comparison("x", gt.Estimate(np.arange(3.0), *np.full((3, 3), abs(extreme)), 30), 1)]
    )
    assert render(gt.plot_verdict(verdict), "svg")
    assert render(gt.plot_verdict(means), "svg")


@pytest.mark.parametrize("kind", [bool, int, float])
def test_flags_of_any_type_say_truly_what_would_fail(kind):
    def panel(runs, points, share):
        stored, fresh = (np.tile(np.arange(runs)[:, None] < x * runs, points) for x in (0.5, share))
        return SampleComparison("x", fresh.astype(kind), stored.astype(kind)).panel(points, 0.001)

    assert "could fail" in panel(20, 200, 0).doubt
    lowest = int(re.search(r"outside (\d+)% to .* where 50%", panel(100, 1, 0.5).reach)[1]) / 100
    assert panel(100, 1, lowest - 0.015).p_value < 0.001 < panel(100, 1, lowest - 0.005).p_value
