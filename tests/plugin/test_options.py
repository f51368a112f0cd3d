import json
import re

import pytest

BEST = "gatheory::sampling::best_member"
QUICK = "--gatheory-profile=quick"


def test_without_its_flags_the_plugin_is_silent_and_light(pytester, run):
    pytester.makepyfile(
        """
        import sys

        def test_nothing_heavy():
            assert "pytest_gatheory.plugin" in sys.modules
            assert not {"numpy", "numba", "scipy", "matplotlib"} & set(sys.modules)
        """
    )
    result = run("-q")
    result.assert_outcomes(passed=1)
    assert "gatheory" not in result.stdout.str()


def test_a_passing_run_prints_the_headlines_and_one_line_of_counts(run):
    ids = run("--gatheory-only", "--collect-only", "-q", "-m", "gatheory_headline").outlines[:6]
    assert [each.rpartition("::")[2] for each in ids] == [
        "finite_sample_cumulants",
        "duplicates_fig4_9",
        "resizing_whole_runs",
        "optimal_batch_cost",
        "mutation_inconsistency_fig6_1",
        "",
    ]
    selection = "--gatheory-only", QUICK, "-k", "finite_sample or member or regression-fig6_2"
    lines = run(*selection, "-q").outlines
    assert [re.sub(r"\d\.\d", "x", line) for line in lines[-3:-1]] == [
        "sampling::finite_sample_cumulants  reproduced  x standard errors; limit x",
        "3 reproduced, 1 differs, 3 unchanged (-v lists all)",
    ]
    assert "gatheory: seed 0, profile quick" in lines[-4]
    run(*selection, "-v").stdout.re_match_lines(
        [
            r"sampling::closest_member +differs +'\(4.53\) as printed' is rejected by \S+ standard",
            r"sampling::closest_member_flat +reproduced +gap 0.8% of the quantity .*; yardstick 5%",
            r"storage::regression-fig6_2-simulation +unchanged +\S+ standard errors; limit \S+$",
            "3 reproduced, 1 differs, 3 unchanged$",
        ]
    )


def test_claims_join_a_strict_projects_own_tests(pytester, run):
    pytester.makeini(
        """
        [pytest]
        testpaths = mine
        filterwarnings = error
        addopts = --strict-markers
        gatheory_seed = 12
        """
    )
    pytester.makepyfile(**{"mine/test_best_member": "def test_mine(): pass"})
    result = run("--gatheory", "-k", "best_member", "--junitxml=junit.xml")
    assert result.parseoutcomes()["passed"] == 2
    result.stdout.re_match_lines(
        [".* seed 12, profile thesis", r"sampling::best_member +reproduced +\S+ standard errors"]
    )
    assert (
        'classname="gatheory.sampling" name="best_member"'
        in (pytester.path / "junit.xml").read_text()
    )
    assert run("--gatheory-only", "mine", "-k", "best_member").parseoutcomes()["passed"] == 1
    assert run("--gatheory", "-m", "not gatheory").parseoutcomes()["passed"] == 1
    run(BEST).assert_outcomes(passed=1)


@pytest.mark.parametrize(
    ("argument", "message"),
    [
        ("--gatheory-profile=fast", "one of quick, thesis, deep; got 'fast'"),
        ("--gatheory-seed=-1", "'random' or a whole number from 0"),
        ("--gatheory-alpha=nan", "above 0 and below 1; got 'nan'"),
        (f"{BEST}s", f"did you mean '{BEST}'"),
    ],
)
def test_bad_options_are_usage_errors(run, argument, message):
    result = run("--gatheory", argument)
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    assert message in result.stderr.str()


def test_a_verdict_does_not_depend_on_workers_or_selection(pytester, run):
    ids = BEST, "gatheory::storage::mutation_inconsistency_fig6_2"
    assert run(*ids, QUICK, "-n2", "--gatheory-seed=random", "--gatheory-report=spread").ret == 0
    report = json.loads((pytester.path / "spread/results.json").read_text())
    assert run(*report["command"].split()[1:], "--gatheory-report=serial").ret == 0
    spread, serial = (
        {path.name: path.read_bytes() for path in (pytester.path / name).rglob("*.*")}
        for name in ("spread", "serial")
    )
    assert spread == serial
    assert sorted(spread) == [
        *("fig6_2.csv", "fig6_2.svg", "index.html", "results.json"),
        "storage-mutation_inconsistency_fig6_2.svg",
    ]
    assert spread["fig6_2.csv"].startswith(b"panel,curve,kind,x,y,se,runs\n1,k1,simulation,0,10.")
    assert not re.search(rb'(src|href)="(https?:)?//', spread["index.html"])
    assert run(*report["results"][0]["repeat"].split()[1:], "--gatheory-report=alone").ret == 0
    alone = json.loads((pytester.path / "alone/results.json").read_text())
    assert alone["results"][0]["verdict"] == report["results"][0]["verdict"]
    assert run(BEST, QUICK, "--gatheory-report=serial").ret == 0
    assert not list((pytester.path / "serial/figures").iterdir())


def test_each_simulation_runs_once_on_one_thread(pytester, run):
    pytester.makeconftest(
        """
        import os
        import gatheory as gt
        from gatheory.sim import ensemble

        def logged(experiment, runs, **options):
            with open("log", "a") as log:
                print(options["jobs"], os.getpid(), experiment.to_json(), file=log)
            return ensemble.simulate(experiment, runs, **options)

        gt.simulate, ensemble.available_cores = logged, lambda: 2
        """
    )
    assert run("--gatheory-only", QUICK, "-n2", "-k", "by_rank or tournament or fig7_3").ret == 0
    jobs, processes, experiments = zip(
        *map(str.split, (pytester.path / "log").read_text().splitlines()), strict=True
    )
    assert (set(jobs), len(set(processes)), len(experiments), len(set(experiments))) == (
        {"1"},
        2,
        4,
        4,
    )


def test_a_crashed_worker_is_never_a_pass(pytester, run):
    pytester.makeconftest(
        """
        import os
        from pathlib import Path

        def pytest_runtest_call():
            if not Path("crashed").exists():
                Path("crashed").touch()
                os._exit(0)
        """
    )
    result = run(BEST, "-n1", "--gatheory-report=report")
    assert result.ret == pytest.ExitCode.TESTS_FAILED
    result.stdout.re_match_lines(["sampling::best_member +ERROR"])
    assert "crashed" in (pytester.path / "report/index.html").read_text()


def test_users_declare_claims_of_their_own(pytester, run):
    pytester.makepyfile(
        """
        import gatheory as gt
        from pytest_gatheory import claim

        def dice(lab):
            return gt.Estimate.from_runs(lab.rng.integers(1, 7, 2000))

        @claim("arithmetic")
        def test_true(lab):
            '''A die averages <b>3.5</b>.'''
            yield gt.Comparison("$pips^$", dice(lab), 3.5, rivals={"$three^$": 3})

        @claim("arithmetic")
        def test_false(lab):
            yield gt.Comparison("pips", dice(lab), 3, rivals={"four": 4})

        @claim("arithmetic")
        def test_unopposed(lab):
            yield gt.Comparison("pips", dice(lab), 3.5)
        """
    )
    result = run("--gatheory-report=report")
    result.assert_outcomes(passed=1, failed=2)
    result.stdout.fnmatch_lines(
        ["*pips at generation 0: observed 3.*expected 3;*", "*names no rival*"]
    )
    page = (pytester.path / "report/index.html").read_text()
    assert "&lt;b&gt;3.5" in page
    assert "<b>3.5" not in page
    assert page.index("test_false") < page.index("test_true")


@pytest.mark.parametrize(
    ("file", "lines", "shown"),
    [
        ("pyproject.toml", "gatheory_seed = 7\ngatheory_alpha = 1e-2", "seed 7, alpha 0.01"),
        ("pytest.toml", "gatheory_seed = 7\ngatheory_alpha = '0.01'", "seed 7, alpha 0.01"),
        ("pyproject.toml", "gatheory_seed = true", "'random' or a whole number*got 'True'"),
        ("pyproject.toml", "gatheory_profile = ['quick']", "one of quick, thesis, deep; got"),
        ("pyproject.toml", "gatheory_report = false", "must name a folder, in quotes; got *False"),
    ],
)
def test_settings_may_be_toml_values(pytester, run, file, lines, shown):
    table = "pytest" if file == "pytest.toml" else "tool.pytest"
    if pytest.version_tuple < (9,):  # It has no native TOML, and makes all but lists into text.
        file, table = "pyproject.toml", "tool.pytest.ini_options"
        lines = lines.replace("false", "[false]")
    (pytester.path / file).write_text(f"[{table}]\n{lines}\n")
    result = run("--gatheory", "-k", "nothing")
    assert result.ret != pytest.ExitCode.INTERNAL_ERROR
    pytest.LineMatcher(result.outlines + result.errlines).fnmatch_lines([f"*{shown}*"])
