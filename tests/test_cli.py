import shlex
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import gatheory as gt
from gatheory.cli import main
from gatheory.model.files import write_atomically

on_linux = pytest.mark.skipif(
    sys.platform != "linux", reason="needs its signals, limits or devices"
)

KILL_BEFORE_RENAME = """
import os, signal, sys
from gatheory.cli import main
os.fsync = lambda descriptor: os.kill(os.getpid(), signal.SIGKILL)
main(sys.argv[1:])
"""


@pytest.fixture
def run(capsys):
    return lambda *words: (main([str(word) for word in words]), *capsys.readouterr())


def read(path):
    lines = [line for line in path.read_text().splitlines() if not line.startswith("#")]
    return np.genfromtxt(lines, delimiter=",", names=True)


def test_simulate_and_predict_write_what_python_returns(run, experiment_file, ga, tmp_path):
    out = tmp_path / "curves.csv"
    assert run("simulate", experiment_file(), "--runs", 40, "--seed", 5, "--out", out)[0] == 0
    assert read(out).dtype.names[:5] == ("generation", "k1", "k1_se", "k2", "k2_se")
    assert np.array_equal(read(out)["q_se"], gt.simulate(ga, 40, seed=5)["q"].se)
    assert run("predict", experiment_file(), "--model", "thesis", "--out", out)[0] == 0
    assert read(out).dtype.names == ("generation", *ga.statistics)
    assert np.array_equal(read(out)["best"], gt.predict(ga, "thesis")["best"].mean)
    assert run("predict", experiment_file())[1] == gt.predict(ga).to_csv()


def test_first_hit_reports_writes_and_draws(run, experiment_file, ga, tmp_path):
    words = "--target", 60, "--runs", 40, "--out", "hits.csv", "--plot", "hits.svg"
    status, out, _ = run("first-hit", experiment_file(), *words)
    hits = gt.first_hit(ga, 60, 40)
    assert (status, out) == (0, f"{hits}\n")
    assert np.array_equal(read(tmp_path / "hits.csv")["evaluations"], hits.evaluations)
    assert (tmp_path / "hits.svg").stat().st_size


def test_compare_measures_and_draws(run, experiment_file, tmp_path):
    status, table, _ = run("compare", experiment_file(), "--plot", tmp_path / "curves.PNG")
    assert status == 0
    assert abs(float(table.splitlines()[2].split()[1])) < 1
    assert (tmp_path / "curves.PNG").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("words", "edit", "message"),
    [
        (["simulate"], ("0.005", "nan"), "mutation must be"),
        (["simulate", "--runs", 0], (), "runs must be"),
        (["simulate", "--out", "absent/c.csv"], (), "in a folder that exists"),
        (["simulate", "--out", "run.toml"], (), "the experiment file itself"),
        (["first-hit", "--target", "nan"], (), "target must be"),
        (["simulate", "--out", "c.svg", "--plot", "c.svg"], (), "different files"),
        (["compare", "--plot", "c.bmp"], (), "unknown picture format 'bmp'"),
        (["predict"], ("0.3", "5"), "a few families take over"),
        (["size"], (), "advice needs"),
        (["simulate"], ('"onemax"', '"storage"\npatterns = 400\nstart_below = 9'), "out of reach"),
    ],
)
def test_bad_input_is_one_line_and_status_2(run, experiment_file, words, edit, message, tmp_path):
    status, out, error = run(*words, experiment_file(*edit))
    assert (status, out, error.count("\n")) == (2, "", 1)
    assert message in error
    assert [path.name for path in tmp_path.iterdir()] == ["run.toml"]


def test_size_answers_and_verifies(run, experiment_file):
    path = experiment_file('"uniform"', '"uniform"\n[noise]\nrelative_variance = 6')
    status, out, _ = run("size", path, "--verify")
    assert status == 0
    assert "Use population 81" in out
    assert "gives 86" in out
    assert "Simulation with seed 0: pass" in out


def test_audit_exits_1_on_a_finding(run, require, monkeypatch):
    require("pymoo")
    first_two = gt.audit.adapters.pymoo.checks()[:2]
    monkeypatch.setattr(gt.audit.adapters.pymoo, "checks", lambda: first_two)
    status, table, _ = run("audit", "pymoo")
    assert status == 1
    assert "pressure" in table


def test_help_imports_nothing_heavy(python):
    imported = python("-X", "importtime", "-m", "gatheory", "--help").stderr
    assert "gatheory.cli" in imported
    assert "numpy" not in imported


def limited(kind, amount):
    import resource

    return lambda: resource.setrlimit(getattr(resource, kind), (amount, amount))


@on_linux
def test_output_joins_what_standard_output_already_holds(experiment_file, ga, tmp_path):
    command = shlex.join([sys.executable, "-m", "gatheory", "predict", str(experiment_file())])
    script = f"echo a > log; {{ {command} --out /dev/stdout; echo b; }} >> log"
    subprocess.run(script, shell=True, check=True)
    assert (tmp_path / "log").read_text() == f"a\n{gt.predict(ga).to_csv()}b\n"


@on_linux
@pytest.mark.parametrize("words", [["predict"], ["first-hit", "--target", "9", "--runs", "2"]])
def test_a_full_standard_output_is_no_finding(experiment_file, words):
    command = [sys.executable, "-m", "gatheory", *words, experiment_file()]
    with Path("/dev/full").open("w") as full:
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "No space left" in done.stderr


@on_linux
def test_a_loop_of_links_is_named(run, experiment_file, tmp_path):
    (tmp_path / "a.csv").symlink_to("a.csv")
    status, _, error = run("predict", experiment_file(), "--out", "a.csv")
    assert (status, "loop" in error) == (2, True)
    with pytest.raises(gt.GatheoryError, match="Too many levels"):
        write_atomically("a.csv", "")


@on_linux
@pytest.mark.parametrize(
    ("length", "message"), [(10**7, "the limit is 4 GiB"), (140_000, "out of memory")]
)
def test_sizes_beyond_memory_are_refused_under_a_cap(python, experiment_file, length, message, ga):
    gt.simulate(ga, 2)  # Compiling needs more memory than loading does.
    path = experiment_file("= 100", f"= {length}", "= 50", "= 100000")
    done = python("-m", "gatheory", "simulate", path, preexec_fn=limited("RLIMIT_AS", 3 * 2**30))
    assert done.returncode == 2
    assert message in done.stderr
    assert "Traceback" not in done.stderr


@on_linux
def test_a_full_disk_or_a_kill_leaves_the_old_file_whole(python, experiment_file, tmp_path):
    out = tmp_path / "curves.csv"
    out.write_text("old")
    words = "predict", experiment_file(), "--out", out
    full = python("-B", "-m", "gatheory", *words, preexec_fn=limited("RLIMIT_FSIZE", 500))
    assert (full.returncode, full.stderr) == (
        2,
        f"gatheory: error: cannot write {out}: File too large\n",
    )
    assert {path.name for path in tmp_path.iterdir()} == {"run.toml", "curves.csv"}
    assert python("-c", KILL_BEFORE_RENAME, *words).returncode == -signal.SIGKILL
    assert out.read_text() == "old"


@on_linux
@pytest.mark.parametrize(
    ("call", "last_words"),
    [("cli.start()", []), ("cli.main()", ["KeyboardInterrupt"])],
    ids=["command", "library"],
)
def test_ctrl_c_stops_a_run_that_would_take_hours(experiment_file, call, last_words):
    path = experiment_file("= 20", "= 1000000", "= 50", "= 100000", "= 100\n", "= 5000\n")
    announce = (
        "import signal; from gatheory import cli; from gatheory.sim import ensemble\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "run = ensemble.run_block\n"
        f"ensemble.run_block = lambda *a, **k: (a[2] and print(flush=True)) or run(*a, **k); {call}"
    )
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", announce, "simulate", path], **pipes) as process:
        try:
            process.stdout.readline()
            process.send_signal(signal.SIGINT)
            _, error = process.communicate(timeout=60)
        finally:
            process.kill()
    assert (process.returncode, error.splitlines()[-1:]) == (-signal.SIGINT, last_words)
