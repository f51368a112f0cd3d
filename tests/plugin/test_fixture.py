import json

import pytest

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

    visible = float(first["note"].split("a shift of ")[1].split()[0])
    monkeypatch.setenv("SHIFT", str(1.3 * visible))
    result = run("--gatheory-seed=2")
    result.assert_outcomes(failed=2)
    result.stdout.fnmatch_lines(["*position at point 19: observed*"])

    monkeypatch.setenv("POINTS", "21")
    run().stdout.fnmatch_lines(["*is stale: *{'position': 20}*{'position': 21}*"])


def test_unusable_samples_are_named_and_never_stored(pytester, run):
    cases = {
        "np.ones((5, 3))": "at least 20 runs; got shape (5, 3)",
        "np.ones((30, 3, 2))": "must be runs by points",
        "np.full((30, 3), np.nan)": "must be finite; got nan at index [0, 0]",
        "[[1], [1, 2]]": "must be numbers",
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
