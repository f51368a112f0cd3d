import numpy as np
import pytest
from scipy.stats import binom, binomtest

import gatheory as gt


def ar1(rng, shape):
    values = rng.normal(size=shape)
    for point in range(1, shape[1]):
        values[:, point] = 0.99 * values[:, point - 1] + np.sqrt(1 - 0.99**2) * values[:, point]
    return values


# Each has mean zero.
CURVES = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "skewed": lambda rng, shape: rng.exponential(size=shape) - 1,
    "lognormal": lambda rng, shape: rng.lognormal(size=shape) - np.exp(0.5),
    "heavy-tailed": lambda rng, shape: rng.standard_t(3, shape),
    "discrete": lambda rng, shape: (rng.random(shape) < 0.3) - 0.3,
    "rare": lambda rng, shape: (rng.random(shape) < 0.02) - 0.02,
    "autocorrelated": ar1,
}


@pytest.mark.parametrize("against", ["exact", "sample", "frozen"])
@pytest.mark.parametrize("draw", CURVES.values(), ids=CURVES)
def test_the_band_keeps_its_level(draw, against):
    rng, trials, alpha = np.random.default_rng(0), 400, 0.05

    def sample(runs):
        return gt.Estimate.from_runs(draw(rng, (runs, 30)))

    stored, failures = sample(400), 0
    for _ in range(trials):
        expected = (
            {"exact": 0, "frozen": stored}.get(against) if against != "sample" else sample(100)
        )
        comparison = gt.Comparison("x", sample(100), expected, frozen=against == "frozen")
        failures += not gt.judge([comparison], alpha).passed
    assert binomtest(failures, trials, alpha, alternative="greater").pvalue > 0.001


@pytest.mark.parametrize("draw", CURVES.values(), ids=CURVES)
def test_a_shift_at_one_point_is_found_and_located(draw):
    values = draw(np.random.default_rng(0), (2000, 30))
    values[:, 17] += values.std() / 3
    verdict = gt.judge([gt.Comparison("height", gt.Estimate.from_runs(values), 0)])
    assert verdict.status == "fail"
    assert verdict.findings[0].startswith("height at generation 17: observed")


@pytest.fixture
def line():
    return gt.Estimate.from_runs(np.arange(11) + np.random.default_rng(0).normal(0, 0.1, (100, 11)))


def status(*arguments, **options):
    return gt.judge([gt.Comparison("x", *arguments, **options)]).status


def test_bands_allow_their_gap_and_no_more(line):
    truth = np.arange(11.0)
    assert status(line, truth + 0.3, gt.Percent(3)) == "pass"
    assert status(line, truth + 0.5, gt.Percent(3)) == "fail"
    assert status(line[1:], 2.1 * truth[1:], gt.Factor(2)) == "pass"
    assert status(line[1:], 2.4 * truth[1:], gt.Factor(2)) == "fail"
    assert status(line, -1, gt.AtLeast()) == status(line, 11, gt.AtMost()) == "pass"
    assert status(line, 1, gt.AtLeast()) == status(line, 9, gt.AtMost()) == "fail"


def test_a_surviving_rival_is_never_a_pass(line):
    truth = np.arange(11.0)
    assert status(line, truth, rivals={"far": truth + 1}) == "pass"
    assert status(line, truth, rivals={"far": truth + 1, "near": truth + 0.01}) == "inconclusive"
    assert status(line, truth, gt.Percent(20), rivals={"far": truth + 1}) == "inconclusive"
    assert status(line, truth, rivals={"silent": truth * np.nan}) == "inconclusive"


def test_too_few_runs_are_never_a_pass():
    assert status(gt.Estimate.from_runs(np.eye(5)), 0.2) == "inconclusive"


@pytest.mark.parametrize("side", ["mean", "se", "expected"])
def test_nan_never_passes(line, side):
    expected = line.mean.copy()
    (expected if side == "expected" else getattr(line, side))[4] = np.nan
    assert status(line, expected, gt.Percent(50)) == "fail"


def test_points_without_spread_must_simply_be_equal():
    ones, more = (gt.Estimate.from_runs(np.full((100, 3), value)) for value in (0.1, 0.1001))
    assert status(ones, ones, frozen=True) == status(ones, 0.1) == "pass"
    assert status(more, ones, frozen=True) == status(more, ones) == "fail"
    assert status(more, 0.1) == "inconclusive"  # One run in a thousand may be 0.
    assert "All runs gave one value" in verdict_on(np.ones(20), 0.95).findings[0]


def test_curves_of_different_lengths_are_refused(line):
    with pytest.raises(gt.GatheoryError, match=r"11 points .* got shape \(3,\)"):
        status(line, [1, 2, 3])


def verdict_on(values, expected, **options):
    return gt.judge([gt.Comparison("x", gt.Estimate.from_runs(values), expected, **options)])


def growth(rng, runs):
    return np.exp(rng.normal(-0.4, 0.4, (runs, 50)).cumsum(1)), np.exp(-0.32 * np.arange(1, 51))


def flag(rng, runs):
    return rng.random(runs) < 0.95, 0.95


def rare_cost(rng, runs):
    return 100 * (rng.random(runs) < 0.05), 5


@pytest.mark.parametrize(
    ("draw", "runs"),
    [(growth, 30), (growth, 100), (flag, 20), (rare_cost, 20)],
)
def test_a_sample_that_may_have_missed_a_tail_does_not_fail(draw, runs):
    rng = np.random.default_rng(0)
    verdicts = [verdict_on(*draw(rng, runs)) for _ in range(400)]
    assert sum(verdict.status == "fail" for verdict in verdicts) <= 1
    remedies = [finding for verdict in verdicts for finding in verdict.findings]
    assert len(remedies) > 20
    assert all("more runs" in remedy or "Use at least" in remedy for remedy in remedies)


def astray(values, rng, share, signs=(1,)):
    count = round(share * len(values))
    values[:count] = 1e6 * rng.choice(signs, values[:count].shape) * rng.uniform(1, 2, (count, 1))
    return values


WORSE = {
    "one outlier": lambda x, rng: astray(x + 50, rng, 0.01),
    "one outlier, shifted away from it": lambda x, rng: astray(x - 50, rng, 0.01),
    "a tenth diverge": lambda x, rng: astray(x, rng, 0.1),
    "a tenth diverge both ways": lambda x, rng: astray(x + 50, rng, 0.1, (-1, 1)),
    "stuck, with an outlier": lambda x, rng: astray(0 * x + 50, rng, 0.01),
    "a heavy tail": lambda x, rng: x + 1000 * rng.lognormal(0, 2, x.shape),
}


@pytest.mark.parametrize("against", ["exact", "sample", "frozen"])
@pytest.mark.parametrize("spoil", WORSE.values(), ids=WORSE)
def test_wild_runs_do_not_buy_a_pass(spoil, against):
    rng = np.random.default_rng(0)
    expected = 0 if against == "exact" else gt.Estimate.from_runs(rng.normal(size=(400, 5)))
    for _ in range(20):
        values = spoil(rng.normal(size=(100, 5)), rng)
        assert not verdict_on(values, expected, frozen=against == "frozen").passed


@pytest.mark.parametrize("frozen", [False, True])
def test_only_the_expected_runs_decide_how_far_a_pass_may_be(frozen):
    expected, values = np.random.default_rng(0).normal(size=(2, 400, 5))
    values -= values.mean(0)
    verdicts = [
        verdict_on(1 + spread * values, gt.Estimate.from_runs(expected), frozen=frozen)
        for spread in (1, 30, 1000)
    ]
    assert [verdict.status for verdict in verdicts] == ["fail", "inconclusive", "inconclusive"]
    assert verdicts[1].panels[0].allowance == verdicts[2].panels[0].allowance


def test_an_infinite_error_never_passes(line):
    line.se[4] = np.inf
    assert status(line, line.mean + 1e-3) == "fail"


@pytest.mark.parametrize(
    ("band", "value"),
    [
        *((band, value) for band in (gt.Percent, gt.Exact) for value in (-5, np.nan, np.inf, "5")),
        *((gt.Factor, value) for value in (0.5, 0, -2, np.inf, None)),
    ],
)
def test_a_band_that_means_nothing_is_refused(band, value):
    with pytest.raises(gt.GatheoryError, match=rf"{band.__name__} must be a number from .*{value}"):
        band(value)


def test_a_comparison_of_the_wrong_things_is_refused(line):
    with pytest.raises(gt.GatheoryError, match=r"band must be such as .*Percent.*got 5"):
        status(line, 0, 5)
    with pytest.raises(gt.GatheoryError, match=r"observed must be such as Estimate\.from_runs"):
        status(np.ones((30, 3)), 0)


@pytest.mark.parametrize(
    ("runs", "successes", "chance", "status"),
    [
        (1000, 0, 0.5, "fail"),
        (1000, 1, 0.5, "fail"),
        (1000, 1000, 0.9, "fail"),
        (20, 20, 0.95, "inconclusive"),
    ],
)
def test_flags_fail_once_no_rare_event_could_explain_them(runs, successes, chance, status):
    observed = gt.Estimate.from_runs(np.arange(runs) < successes)
    assert gt.judge([gt.Comparison("success", observed, chance)]).status == status


@pytest.mark.parametrize("runs", [20, 100, 400])
def test_flags_keep_their_level_at_every_chance(runs):
    samples = [gt.Estimate.from_runs(np.arange(runs) < count) for count in range(runs + 1)]
    for chance in (0.003, 0.03, 0.2, 0.5, 0.95):
        fails = [gt.judge([gt.Comparison("x", x, chance)]).status == "fail" for x in samples]
        assert binom.pmf(np.flatnonzero(fails), runs, chance).sum() <= 0.001
