"""The report tells what happened, and touches only its own files."""

import json
import re

import pytest

CHECKS = """
import os
from pathlib import Path

import numpy as np
import pytest

def first_time(name):
    first = not Path(name).exists()
    Path(name).touch()
    return first

def test_steady(curve_regression):
    curve_regression(np.arange(30))
"""


def outcomes(pytester):
    results = json.loads((pytester.path / "report/results.json").read_text())["results"]
    return [(result["id"].rpartition("::")[2], result["outcome"]) for result in results]


@pytest.mark.parametrize("name", ["index.html", "results.json"])
def test_someone_elses_file_is_refused_before_any_test_runs(pytester, run, name):
    pytester.makepyfile(CHECKS)
    (pytester.mkdir("docs") / name).write_text("about pytest-gatheory")
    result = run("--gatheory-update", "--gatheory-report=docs")
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    result.stderr.fnmatch_lines([f"*would replace *{name}, which is not part of a gatheory*"])
    assert [path.read_text() for path in (pytester.path / "docs").iterdir()] == [
        "about pytest-gatheory"
    ]
    assert not list(pytester.path.rglob("*.csv"))


def test_stale_figures_go_and_other_files_stay(pytester, run):
    pytester.makepyfile(CHECKS + "def test_other(curve_regression): curve_regression(np.ones(30))")
    figures = pytester.mkdir("report") / "figures"
    figures.mkdir()
    (figures / "mine.svg").write_text("<svg/>")
    assert run("--gatheory-update", "--gatheory-report=report").ret == 0
    assert len(list(figures.iterdir())) == 3
    assert run("-k", "steady", "--gatheory-report=report").ret == 0
    mine, steady = sorted(path.name for path in figures.iterdir())
    assert (mine, "steady" in steady) == ("mine.svg", True)


def test_every_way_for_a_check_to_fail_is_counted(pytester, run):
    pytester.makepyfile(
        test_checks=CHECKS
        + """
@pytest.fixture
def bad_end():
    yield
    raise OSError

@pytest.fixture
def fatal():
    os._exit(1)

def test_raises(curve_regression): raise KeyError
def test_late(request): request.getfixturevalue("curve_regression"); raise KeyError
def test_raises_after(curve_regression): curve_regression(np.ones(30)); raise KeyError
def test_teardown(curve_regression, bad_end): pass
def test_crashes(curve_regression): os._exit(1)
def test_crashes_in_setup(curve_regression, fatal): pass
def test_unrelated(): raise KeyError
""",
        test_broken="import missing",
    )
    assert run("-n1", "--gatheory-update", "--gatheory-report=report").ret == 1
    failed = [name.removeprefix("test_") for name, word in outcomes(pytester) if word == "error"]
    assert sorted(failed) == [
        *("broken.py", "crashes", "crashes_in_setup", "late"),
        *("raises", "raises_after", "teardown"),
    ]
    page = (pytester.path / "report/index.html").read_text()
    assert re.search(r">7 of \d+ tests failed<", page)


@pytest.mark.parametrize("options", [["-n0"], ["-n1", "--gatheory", "-k", "test_"]], ids=" ".join)
def test_only_the_last_attempt_is_listed(pytester, run, require, options):
    require("pytest_rerunfailures")
    flaky = "def test_flaky(curve_regression):\n    curve_regression(np.full(30, {}))\n"
    pytester.makepyfile(test_checks=CHECKS + flaky.format("0"))
    run("--gatheory-update")
    crash = "def test_crash(curve_regression): first_time('b') and os._exit(1)\n"
    crash *= "-n1" in options
    pytester.makepyfile(test_checks=CHECKS + crash + flaky.format("first_time('a')"))
    result = run("--reruns=1", "--gatheory-report=report", *options)
    assert (result.ret, result.parseoutcomes()["rerun"]) == (0, 1 + bool(crash))
    assert outcomes(pytester) == [("test_steady", "unchanged"), ("test_flaky", "unchanged")]


def test_ctrl_c_while_drawing_is_an_interruption(pytester, run):
    pytester.makepyfile(CHECKS)
    pytester.makeconftest(
        """
        import signal
        from matplotlib.figure import Figure

        class Finalised:
            def __del__(self):
                signal.raise_signal(signal.SIGINT)

        signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
        Figure.savefig = lambda *arguments, **options: Finalised()
        """
    )
    result = run("--gatheory-update", "--gatheory-report=report")
    assert (result.ret, result.stderr.str()) == (pytest.ExitCode.INTERRUPTED, "")
    result.stdout.fnmatch_lines(["*updated*", "no report was written: the run was cut short"])
    assert not (pytester.path / "report").exists()
