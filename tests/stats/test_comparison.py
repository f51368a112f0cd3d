import numpy as np
import pytest
from scipy.stats import binomtest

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
        failures += gt.judge([comparison], alpha).status == "fail"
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
    assert status(more, ones, frozen=True) == status(more, 0.1) == "fail"


def test_curves_of_different_lengths_are_refused(line):
    with pytest.raises(gt.GatheoryError, match=r"11 points .* got shape \(3,\)"):
        status(line, [1, 2, 3])
