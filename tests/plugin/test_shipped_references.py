"""Faults and updates, tried on a copy of the checkout."""

import pytest

import gatheory as gt
from pytest_gatheory import Ensemble

TEST = "gatheory::ranks::regression-tournament-simulation"
FILE = "reference_data/tournament-simulation.csv"


@pytest.fixture
def run(python, checkout):
    return lambda *arguments, **options: python(
        "-m", "pytest", *arguments, **{"cwd": checkout} | options
    )


def test_a_damaged_reference_fails_until_it_is_updated(run, checkout):
    reference = checkout / FILE
    reference.write_bytes(reference.read_bytes()[:2000])
    others = {
        path: path.stat().st_mtime_ns for path in reference.parent.iterdir() if path != reference
    }
    done = run("--gatheory-only", "-k", "regression-tournament")
    assert done.returncode == 1
    assert f"{FILE} is truncated" in done.stdout
    assert "--gatheory-update" in done.stdout
    assert reference.stat().st_size == 2000
    done = run("--gatheory-only", "--lf", "--gatheory-update", "--gatheory-profile=quick")
    assert "1 passed" in done.stdout
    assert "regression-tournament-simulation  updated" in done.stdout
    assert "# runs: 20000" in reference.read_text()
    assert others == {path: path.stat().st_mtime_ns for path in others}


def test_another_project_cannot_rewrite_shipped_references(run, checkout, tmp_path, monkeypatch):
    (checkout / FILE).unlink()
    (tmp_path / "project").mkdir()
    monkeypatch.setenv("PYTHONPATH", str(checkout))
    done = run(TEST, "--gatheory-update", cwd=tmp_path / "project")
    assert f"{FILE} is missing; reinstall" in done.stdout
    assert not (checkout / FILE).exists()


def test_a_faster_mutation_says_what_and_where(run, checkout):
    (checkout / "conftest.py").write_text(
        "from gatheory.sim.stages import mutate\n"
        "exact = mutate._toggle_counts\n"
        "mutate._toggle_counts = lambda alleles, rate: exact(alleles, 1.1 * rate)\n"
    )
    done = run(TEST)
    assert done.returncode == 1
    for part in (
        "q at generation ",
        "observed",
        "expected",
        "band",
        FILE,
        f"seed 0; repeat with: pytest {TEST} ",
    ):
        assert part in done.stdout


WILD_RUN = """
import gatheory as gt

run, simulate = gt.run, gt.simulate

def spoiled_runs(experiment, runs, **options):
    k1 = run(experiment, runs, **options)["k1"] + {shift}
    k1[0] = 1e9
    return {{"k1": k1}}

def spoiled_means(experiment, runs, **options):
    curves, k1 = simulate(experiment, runs, **options), spoiled_runs(experiment, runs, **options)
    return gt.Curves({{**curves, "k1": gt.Estimate.from_runs(k1["k1"])}}, curves.provenance)

gt.run, gt.simulate = {single_runs}, spoiled_means
"""


@pytest.mark.parametrize(
    ("shift", "single_runs", "line"),
    [
        (0, "spoiled_runs", "1 unchanged"),
        (2, "spoiled_runs", "fail: k1 moved from the reference."),
        (2, "run", "*inconclusive: k1 at generation*too far for runs like the expected ones*"),
    ],
)
def test_one_wild_run_neither_fails_nor_hides_a_shift(pytester, shift, single_runs, line):
    pytester.makeconftest(WILD_RUN.format(shift=shift, single_runs=single_runs))
    result = pytester.runpytest_subprocess(TEST, "--gatheory-profile=quick")
    assert result.ret == bool(shift)
    result.stdout.fnmatch_lines([line])


def test_an_ensemble_needs_runs(ga):
    with pytest.raises(gt.GatheoryError, match=r"runs must be a whole number from 1 .*-5"):
        Ensemble("none", ga, runs=-5)
