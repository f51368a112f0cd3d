import contextlib
import importlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import gatheory as gt

with contextlib.suppress(ImportError):  # The claims run without the test extra.
    from hypothesis import settings

    # No deadline, because a first call compiles.
    settings.register_profile(
        "seeded", derandomize=True, deadline=None, max_examples=60, database=None
    )
    settings.load_profile("seeded")

EXPERIMENT_FILE = """\
generations = 20
population = 50
mutation = 0.005

[problem]
kind = "onemax"
length = 100

[selection]
kind = "boltzmann"
strength = 0.3

[crossover]
kind = "uniform"
"""


@pytest.fixture(autouse=True)
def _outside_the_checkout(tmp_path, monkeypatch):
    """New interpreters must import the installed package, and stray files must land elsewhere."""
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def require():
    """Import an optional extra. A missing one skips the test, except in CI, where it fails."""
    return importlib.import_module if os.environ.get("CI") else pytest.importorskip


@pytest.fixture(scope="session")
def ga():
    """The experiment of `experiment_file`; tests vary it with `ga.but(...)`."""
    return gt.Experiment(
        problem=gt.OneMax(100),
        population=50,
        generations=20,
        mutation=0.005,
        selection=gt.Boltzmann(0.3),
        crossover=gt.Uniform(),
    )


@pytest.fixture
def experiment_file(tmp_path):
    """Write the file of `ga`, with some of its text replaced."""

    def write(*replacements, name="run.toml"):
        text = EXPERIMENT_FILE
        for old, new in zip(replacements[::2], replacements[1::2], strict=True):
            assert old in text
            text = text.replace(old, new)
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return write


@pytest.fixture(scope="session")
def python():
    """Run a new interpreter, and return its completed process."""

    def run(*arguments, **options):
        command = [sys.executable, *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True, timeout=600, **options)

    return run


@pytest.fixture
def checkout(tmp_path, ga):
    """A copy of the source that a test may damage. Python prefers it when started there."""
    from pytest_gatheory import regression

    gt.simulate(ga, 2)  # Compile first, so that the copy takes the cache along.
    root, leave_out = tmp_path / "checkout", shutil.ignore_patterns("reference_data", "*.pyc")
    for module in (gt, regression):
        package = Path(module.__file__).parent
        shutil.copytree(package, root / package.name, ignore=leave_out)
    shutil.copytree(regression.REFERENCES, root / "reference_data")
    (root / "pytest.ini").touch()
    return root
