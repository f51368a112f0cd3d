"""Measure the figures of docs/speed.md, on an idle machine.

    tox -e targets -- [PART ...]            kernels and NumPy held to AVX2, as on most CI runners
    tox -e targets-native -- [PART ...]     with all that this processor has

A ratio is the median over rounds in which its two sides alternate. The parts `release` and `claims`
take the first release from git.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
import tracemalloc
from collections import Counter
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import packed_numpy
from workloads import HITS, LARGE, ONE_MAX, WORKLOADS, enlarged, individuals, textbook

import gatheory as gt
from pytest_gatheory.catalogue import catalogue, declared
from pytest_gatheory.declarations import Ensemble
from pytest_gatheory.scheduling import unit_of

ROOT = Path(__file__).resolve().parent.parent
EXAMPLE = ROOT / "docs/run.toml"
FIRST_RELEASE = "abaea37"
# Reads an experiment per line, and prints the seconds per child of whichever gatheory it imports.
TIMER = """
import sys, time, gatheory as gt
for line in sys.stdin:
    experiment = eval(line, {name: getattr(gt, name) for name in dir(gt)})
    children = experiment.genomes * experiment.generations
    runs = max(4, int(1e7 / children / (2 + experiment.problem.length / 128)))
    gt.simulate(experiment, 2, jobs=1)
    start = time.perf_counter()
    gt.simulate(experiment, runs, jobs=1)
    print((time.perf_counter() - start) / runs / children, flush=True)
"""


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def cost(experiment, total=3e6, jobs=1):
    """Return seconds per child."""
    runs = max(2, int(total / individuals(experiment)))
    work = partial(gt.simulate, experiment, runs, jobs=jobs)
    return seconds(work) / (runs * individuals(experiment))


def numpy_cost(experiment):
    runs = max(1, 60_000 // (experiment.population * -(-experiment.problem.length // 64)))
    work = partial(packed_numpy.evolve, experiment, runs, np.random.default_rng(0))
    return seconds(work) / (runs * individuals(experiment))


def ratio(top, bottom, rounds=7):
    return statistics.median(top() / bottom() for _ in range(rounds))


def sized(length, population):
    return ONE_MAX.but(
        problem=gt.OneMax(length), population=population, generations=30, mutation=0.75 / length
    )


@contextmanager
def first_release():
    """Yield a folder in which Python imports the first release."""
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.check_output(["git", "-C", ROOT, "archive", FIRST_RELEASE])
        subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
        yield folder


@contextmanager
def timer(folder=ROOT, **environment):
    """Yield a function that gives an experiment's cost in another process."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    words, variables = [sys.executable, "-c", TIMER], os.environ | environment
    with subprocess.Popen(words, cwd=folder, env=variables, **pipes) as process:

        def measure(experiment):
            print(experiment, file=process.stdin, flush=True)
            return float(process.stdout.readline())

        yield measure


def baseline():
    grid = [sized(n, p) for n in (30, 300, 600, 5000) for p in (10, 100, 2000)]
    for experiment in (ONE_MAX, LARGE, *grid):
        times = ratio(partial(numpy_cost, experiment), partial(cost, experiment))
        size = f"N {experiment.problem.length}, P {experiment.population}"
        speed = 1e-6 / cost(experiment)
        print(f"{size}: {times:.1f} times packed NumPy; {speed:.0f} million children a second")


def release():
    cases, gains = WORKLOADS | {f"{name}, large": enlarged(x) for name, x in WORKLOADS.items()}, []
    with first_release() as folder, timer(folder) as before, timer() as now:
        for name, experiment in cases.items():
            gains.append(ratio(partial(before, experiment), partial(now, experiment), rounds=3))
            print(f"{name}: {gains[-1]:.2f} times the first release")
    print(f"geometric mean {statistics.geometric_mean(gains):.2f}, least {min(gains):.2f}")


def operators():
    for name, experiment in WORKLOADS.items():
        times = ratio(partial(cost, experiment), partial(cost, ONE_MAX))
        print(f"{name}: {times:.1f} times one-max")
    for length, population in ((100, 100), (1000, 500), (400, 24)):
        base, features = textbook(length, population)
        for name, experiment in features.items():
            times = ratio(partial(cost, experiment, 1e6), partial(cost, base, 1e6))
            print(f"{name}, N {length}, P {population}: {times:.1f} times one-max")


def hits():
    for name, experiment in HITS.items():
        work = partial(gt.first_hit, experiment, 100, 3000, jobs=1)
        evaluations = work().evaluations.sum()
        times = ratio(partial(seconds, work), partial(cost, textbook(100, 100)[0])) / evaluations
        print(f"first_hit, {name}: an evaluation costs {times:.1f} children of one-max")


def no_fma():
    with timer(NUMBA_CPU_NAME="nehalem") as old, timer() as new:
        for name in ("one-max", "noise", "bit-simulated", "paramagnet"):
            times = ratio(partial(old, WORKLOADS[name]), partial(new, WORKLOADS[name]))
            print(f"{name}, compiled without AVX or FMA: {times:.1f} times the time")


def cores():
    times = ratio(*(partial(cost, ONE_MAX, 5e7, jobs) for jobs in (1, 2)))
    print(f"two cores: {times:.2f} times one")


def predict():
    ensembles = (each for topic in catalogue() for each in declared(Ensemble, topic))
    figures = {each.name: each.experiment for each in ensembles if each.models}
    for model in ("thesis", "refined"):
        slowest = max((seconds(partial(gt.predict, e, model)), name) for name, e in figures.items())
        print(f"slowest figure, {model} model: {slowest[0]:.2f} s ({slowest[1]})")
        small, huge = (
            partial(seconds, partial(gt.predict, sized(n, n), model)) for n in (1000, 10**6)
        )
        print(f"{model} model at N = P = 1,000,000: {ratio(huge, small):.2f} times that at 1,000")


def command(*words, folder=ROOT, **environment):
    """Return the wall seconds of a Python module, and the megabytes of its largest process."""
    start = time.perf_counter()
    quiet = {"stdout": subprocess.DEVNULL, "cwd": folder, "env": os.environ | environment}
    with subprocess.Popen([sys.executable, "-m", *map(str, words)], **quiet) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"{words} failed")
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def commands():
    small = EXAMPLE, "--runs", 100
    for words in (
        ["--help"],
        ["simulate", *small],
        ["first-hit", *small, "--target=99"],
        ["predict", EXAMPLE],
    ):
        times = [command("gatheory", *words)[0] for _ in range(5)]
        print(f"gatheory {words[0]}: {statistics.median(times):.2f} s")


def claims():
    with first_release() as old, tempfile.TemporaryDirectory() as scratch:
        suite = "pytest", "--gatheory-only", "-n2", "-p", "no:cacheprovider"
        junit, report = Path(scratch, "junit.xml"), f"--gatheory-report={scratch}/report"
        jobs = {
            "a first simulation, cold": ("gatheory", "simulate", EXAMPLE, "--runs", 100),
            "claims, cold": suite,
            "claims, warm": (*suite, f"--junitxml={junit}"),
            "claims, warm, quick": (*suite, "--gatheory-profile=quick"),
            "claims with their report, warm": (*suite, report),
        }
        for name, words in jobs.items():
            cache = f"{scratch}/{words[0]}"
            (before, _), (now, megabytes) = (
                command(
                    *(str(x).replace("/report", f"/report{side}") for x in words),
                    folder=folder,
                    NUMBA_CACHE_DIR=cache,
                )
                for side, folder in enumerate((old, ROOT))
            )
            print(
                f"{name}: {now:.1f} s, {now / before:.2f} of the first release's; "
                f"{megabytes:.0f} MB a process"
            )
        units = Counter()
        for case in ElementTree.parse(junit).iter("testcase"):
            nodeid = f"{case.get('classname').replace('.', '::')}::{case.get('name')}"
            units[unit_of(nodeid)] += float(case.get("time"))
        ((unit, longest),) = units.most_common(1)
        print(f"the longest unit under xdist: {longest / units.total():.0%} of the work ({unit})")


def memory():
    def peak(experiment, runs):
        """NumPy reports its arrays to tracemalloc, and the kernels allocate nothing else."""
        gt.simulate(experiment.but(generations=0), 2)
        tracemalloc.start()
        gt.simulate(experiment, runs, jobs=1)
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most / 2**20

    def run_seconds(experiment):
        return cost(experiment, total=1e5) * individuals(experiment)

    for runs in (1000, 100_000):
        print(f"{runs} runs: {peak(ONE_MAX, runs):.1f} MB")
    # Two populations take 0.5, 20 and 200 MB: the middle size is the one that outgrows the cache.
    for length, population in ((4000, 500), (20_000, 4000), (80_000, 10_000)):
        base = sized(length, population)
        larger = {"N": sized(10 * length, population), "P": sized(length, 10 * population)}
        for name, each in larger.items():
            slower = ratio(partial(run_seconds, each), partial(run_seconds, base), rounds=3)
            grown = peak(each, 2) / peak(base, 2)
            print(
                f"N {length}, P {population}, ten times {name}: "
                f"{slower:.1f} times the time, {grown:.1f} times the memory"
            )


PARTS = baseline, release, operators, hits, no_fma, cores, predict, commands, claims, memory

if __name__ == "__main__":
    parts = {part.__name__: part for part in PARTS}
    for name in sys.argv[1:] or parts:
        parts[name]()
