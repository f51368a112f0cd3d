import numpy as np
import pytest

import gatheory as gt
from gatheory.stats.references import read_reference, write_reference
from gatheory.stats.stored_means import StoredMeanComparison


def normal(rng, runs):
    return rng.normal(size=(runs, 20))


def heavy(rng, runs):
    return rng.lognormal(0, 2, (runs, 20))


def astray(values, count, to=1e6):
    values[:count] = to
    return values


def status(stored, fresh, path, alpha=0.001):
    write_reference(path / "r.csv", gt.Curves({"x": gt.Estimate.from_runs(stored)}))
    comparison = StoredMeanComparison("x", fresh, read_reference(path / "r.csv")["x"])
    return gt.judge([comparison], alpha).status


@pytest.mark.parametrize("runs", [(20, 20), (400, 100), (20, 400)], ids=str)
@pytest.mark.parametrize(
    "draw",
    [
        normal,
        heavy,
        lambda rng, runs: rng.random((runs, 20)) < 0.02,
        lambda rng, runs: astray(normal(rng, runs), rng.binomial(runs, 0.02)),
        lambda rng, runs: np.full((runs, 3), np.pi) * [0, 1e-9, 1],
    ],
)
def test_the_same_law_passes(draw, runs, tmp_path):
    rng = np.random.default_rng(0)
    found = {status(*(draw(rng, count) for count in runs), tmp_path) for _ in range(20)}
    assert found == {"pass"}


@pytest.mark.parametrize(
    ("draw", "runs", "change", "allowed"),
    [
        (normal, 400, lambda x: x + 0.7, {"fail"}),
        (normal, 400, lambda x: astray(x + 0.7, 1), {"fail"}),
        (normal, 400, lambda x: 2 * x, {"fail"}),
        (normal, 20, lambda x: astray(x + 50, 1, -np.inf), {"fail"}),
        (heavy, 30, lambda x: 1000 * x, {"fail"}),
        (heavy, 400, lambda x: astray(x, 40), {"fail"}),
        (heavy, 30, lambda x: 0 * x, {"fail", "inconclusive"}),
    ],
)
def test_a_gross_change_does_not(draw, runs, change, allowed, tmp_path):
    rng = np.random.default_rng(0)
    found = {status(draw(rng, runs), change(draw(rng, runs)), tmp_path) for _ in range(10)}
    assert found <= allowed


def test_a_check_that_could_not_fail_does_not_pass(tmp_path):
    values = normal(np.random.default_rng(0), 20)
    assert status(values, values, tmp_path, alpha=1e-15) == "inconclusive"
    flags = np.arange(20) < 10
    assert status(flags, flags, tmp_path) == "inconclusive"
