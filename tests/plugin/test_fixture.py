import json
from pathlib import Path

import numpy as np
import pytest

import gatheory as gt
from gatheory.stats.references import write_reference

WALK = """
import os
import numpy as np
import pytest

@pytest.mark.parametrize("name", ["a/b", "a b"])
def test_walk(curve_regression, name):
    rng = np.random.default_rng(curve_regression.seed)
    steps = rng.normal(size=(400, int(os.environ.get("POINTS", 20))))
    walks = steps.cumsum(1) + len(name.split())
    walks[:, -1] += float(os.environ.get("SHIFT", 0))
    curve_regression.check({"position": walks})
"""


def test_a_reference_is_written_on_request_and_then_held(pytester, run, monkeypatch):
    pytester.makepyfile(test_walk=WALK)
    result = run()
    result.assert_outcomes(failed=2)
    result.stdout.fnmatch_lines(["*is missing; --gatheory-update writes it*"])
    assert not (pytester.path / "test_walk").exists()
    run("--gatheory-update").assert_outcomes(passed=2)
    assert len(list((pytester.path / "test_walk").glob("*.csv"))) == 2

    run("-n2", "--gatheory-seed=1", "--gatheory-report=report").assert_outcomes(passed=2)
    first = json.loads((pytester.path / "report/results.json").read_text())["results"][0]
    assert first["verdict"]["alpha"] == 0.001 / 2 / 2
    assert (pytester.path / "report" / first["figure"]).exists()

    assert "% of its runs beyond the expected range or " in first["note"]

    monkeypatch.setenv("SHIFT", "5")
    result = run("--gatheory-seed=2")
    result.assert_outcomes(failed=2)
    result.stdout.fnmatch_lines(
        [
            "fail: position moved from the reference.",
            "  position at point 19 is * of runs, against *% expected: median *400 runs)",
        ]
    )
    picture = result.stdout.str().split("Picture: ")[1].splitlines()[0]
    assert Path(picture).read_bytes().startswith(b"\x89PNG")

    monkeypatch.setenv("POINTS", "21")
    run().stdout.fnmatch_lines(["*is stale: *{'position': 20}*{'position': 21}*"])


def test_unusable_samples_are_named_and_never_stored(pytester, run):
    cases = {
        "np.ones((5, 3))": "at least 20 runs; got shape (5, 3)",
        "np.ones((30, 3, 2))": "must be runs by points",
        "np.full((30, 3), np.nan)": "is NaN or masked in run 0 at point 0",
        "[[1], [1, 2]]": "Extend a run that ends early with its last value",
        "np.ma.masked_equal(np.eye(30)[::-1], 1)": "is NaN or masked in run 0 at point 29",
        "np.ones(30) * 1j": "must be real numbers",
        "np.ones(30), alpha=2": "alpha must be a number between 0 and 1",
        "np.ones(30), name=5": "name must be a string; got 5",
        "{'=1+1': np.ones(30)}": "starts with a letter",
        "{'a': np.ones(30), 'b': np.ones(31)}": "all with the same runs",
        "{}": "one or more curves",
    }
    tests = (
        f"def test_{n}(curve_regression): curve_regression({case})" for n, case in enumerate(cases)
    )
    pytester.makepyfile(test_bad="\n".join(["import numpy as np", *tests]))
    result = run("--gatheory-update")
    result.assert_outcomes(failed=len(cases))
    assert [message for message in cases.values() if message not in result.stdout.str()] == []
    assert not (pytester.path / "test_bad").exists()


@pytest.mark.parametrize(
    "failure", ["raise OSError(28, 'No space left on device')", "os.kill(os.getpid(), 9)"]
)
@pytest.mark.parametrize("writing", ["--gatheory-update", "--gatheory-report=report"])
def test_a_full_disk_or_a_kill_leaves_old_files_whole(pytester, run, failure, writing):
    pytester.makepyfile(test_walk=WALK)
    assert run("--gatheory-update", "--gatheory-report=report").ret == 0
    old = {
        path: path.read_bytes()
        for name in ("report", "test_walk")
        for path in (pytester.path / name).rglob("*.*")
    }
    pytester.makeconftest(f"import os\ndef fail(descriptor): {failure}\nos.fsync = fail")
    result = run(writing, "--gatheory-seed=1")
    assert result.ret != 0
    assert "kill" in failure or "No space left on device" in result.stdout.str()
    assert "Traceback" not in result.stdout.str() + result.stderr.str()
    assert old == {path: path.read_bytes() for path in old}


ERRORS = """
import os
import numpy as np

def test_errors(curve_regression):
    rng = np.random.default_rng(curve_regression.seed)
    errors = rng.lognormal(0, 2, (120 if curve_regression.updating else 30, 10))
    curve_regression.check(errors * float(os.environ.get("SCALE", 1)))
"""


def test_an_update_says_how_far_it_moved_and_may_store_more_runs(pytester, run, monkeypatch):
    pytester.makepyfile(test_errors=ERRORS)
    reference = pytester.path / "test_errors/test_errors.csv"
    run("--gatheory-update").stdout.fnmatch_lines(["*::test_errors  updated *", "*is new.*"])
    assert "# runs: 120\n" in reference.read_text()
    result = run("--gatheory-update", "--gatheory-seed=1")
    result.stdout.fnmatch_lines(["*within sampling error of the old file*"])

    monkeypatch.setenv("SCALE", "1000")
    result = run("--gatheory-update", "--gatheory-report=report")
    result.stdout.fnmatch_lines(["*has moved from the old file: curve at point * median *"])
    assert "unchanged" not in result.stdout.str()
    assert "Updated references" in (pytester.path / "report/index.html").read_text()

    reference.write_text("<<<<<<< HEAD\n" + reference.read_text())
    run("--gatheory-update").stdout.fnmatch_lines(["*cannot be compared with the old*damaged*"])
    run("--gatheory-seed=2").stdout.fnmatch_lines(
        ["*::test_errors  unchanged * standard errors; limit *", "*1 passed*"]
    )


def test_a_reference_in_format_1_still_judges(pytester, run, monkeypatch):
    pytester.makepyfile(test_errors=ERRORS)
    stored = gt.Estimate.from_runs(np.random.default_rng(5).lognormal(0, 2, (30, 10)))
    write_reference(pytester.path / "test_errors/test_errors.csv", gt.Curves({"curve": stored}))
    run().stdout.fnmatch_lines(["*holds only means; an update*", "*1 passed*"])
    monkeypatch.setenv("SCALE", "1000")
    run().stdout.fnmatch_lines(["fail: curve moved*", "*runs are at or above*", "*1 failed*"])
    run("--gatheory-update").stdout.fnmatch_lines(["*has moved from the old file*", "*1 passed*"])


@pytest.mark.parametrize("workers", ["-n0", "-n2"])
def test_two_checks_cannot_both_write_one_reference(pytester, run, workers):
    pytester.makepyfile(
        test_twins="""
        import numpy as np

        def test_a(curve_regression):
            curve_regression(np.arange(30), name="shared")

        def test_b(curve_regression):
            curve_regression(np.arange(30), name="shared")

        def test_twice(curve_regression):
            curve_regression(np.zeros(30), name="own")
            curve_regression(np.ones(30), name="own")
        """
    )
    result = run("--gatheory-update", workers)
    result.assert_outcomes(passed=1, failed=2)
    result.stdout.fnmatch_lines(["*shared.csv was just written by*its own name=*"])
    result.stdout.fnmatch_lines(["*own.csv was just written by check 1 of *::test_twice;*"])
    assert "\ncurve,0,0.0," in (pytester.path / "test_twins/own.csv").read_text()
    run("-k", "not twice").assert_outcomes(passed=2)  # Sharing one for reading is fine.


def test_a_group_in_the_id_does_not_change_the_file(pytester, run):
    pytester.makepyfile(test_errors=ERRORS)
    run("--gatheory-update").assert_outcomes(passed=1)
    # Up to release 3.8, xdist adds "@slow" to the id.
    grouped = "import pytest\npytestmark = pytest.mark.xdist_group('slow')"
    pytester.makepyfile(test_errors=grouped + ERRORS)
    run("-n1", "--dist=loadgroup").assert_outcomes(passed=1)


def test_too_small_a_share_of_alpha_is_never_a_pass(pytester, run):
    pytester.makepyfile(test_errors=ERRORS)
    run("--gatheory-update").assert_outcomes(passed=1)
    result = run("--gatheory-alpha=1e-40")
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines(["*inconclusive: no change in curve could fail*use at least*"])


def test_an_update_loses_neither_a_users_file_nor_a_usable_reference(pytester, run):
    pytester.makepyfile(test_walk=WALK)
    run("--gatheory-update").assert_outcomes(passed=2)
    foreign, reference = sorted((pytester.path / "test_walk").glob("*.csv"))
    foreign.write_text("my,data\n1,2\n")
    run("--gatheory-update").stdout.fnmatch_lines(["*is no gatheory reference*", "*1 passed*"])
    assert foreign.read_text() == "my,data\n1,2\n"
    stored = reference.read_text()
    result = run("--gatheory-update", "--gatheory-seed=1", "--gatheory-alpha=1e-280")
    result.stdout.fnmatch_lines(["*was not written; inconclusive*use at least*"])
    assert reference.read_text() == stored
