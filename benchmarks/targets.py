"""Measure the figures of docs/speed.md, on an idle machine.

    python benchmarks/targets.py [baseline] [operators] [cores] [predict] [commands] [memory]

A ratio is the median over rounds in which its two sides alternate.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np
import packed_numpy
from workloads import LARGE, ONE_MAX, WORKLOADS, individuals

import gatheory as gt
from pytest_gatheory.catalogue import catalogue, declared
from pytest_gatheory.declarations import Ensemble

EXAMPLE = Path(__file__).resolve().parent.parent / "docs/run.toml"


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def cost(experiment, total=3e6, jobs=1):
    """Return seconds per individual-generation."""
    runs = max(2, int(total / individuals(experiment)))
    return seconds(partial(gt.simulate, experiment, runs, jobs=jobs)) / (
        runs * individuals(experiment)
    )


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


def baseline():
    grid = [sized(n, p) for n in (30, 300, 600, 5000) for p in (10, 100, 2000)]
    for experiment in (ONE_MAX, LARGE, *grid):
        times = ratio(partial(numpy_cost, experiment), partial(cost, experiment))
        size = f"N {experiment.problem.length}, P {experiment.population}"
        speed = 1e-6 / cost(experiment)
        print(f"{size}: {times:.1f} times packed NumPy; {speed:.0f} million a second")


def operators():
    for name, experiment in WORKLOADS.items():
        print(
            f"{name}: {ratio(partial(cost, experiment), partial(cost, ONE_MAX)):.1f} times one-max"
        )


def cores():
    print(
        f"two cores: {ratio(*(partial(cost, ONE_MAX, 5e7, jobs) for jobs in (1, 2))):.2f} times one"
    )


def predict():
    ensembles = (each for topic in catalogue() for each in declared(Ensemble, topic))
    figures = {each.name: each.experiment for each in ensembles if each.models}
    for model in ("thesis", "refined"):
        slowest = max((seconds(partial(gt.predict, e, model)), name) for name, e in figures.items())
        print(f"slowest figure, {model} model: {slowest[0]:.2f} s ({slowest[1]})")
    small, huge = (
        partial(seconds, partial(gt.predict, sized(n, n), "thesis")) for n in (100, 10**6)
    )
    print(f"thesis model at N = P = 1,000,000: {ratio(huge, small):.2f} times that at 100")


def command(*words, **environment):
    """Return the wall seconds of a Python command, and the megabytes of its largest process."""
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        quiet = {"stdout": subprocess.DEVNULL, "cwd": folder, "env": os.environ | environment}
        with subprocess.Popen([sys.executable, *map(str, words)], **quiet) as process:
            _, status, usage = os.wait4(process.pid, 0)
        if status:
            raise RuntimeError(f"{words} failed")
        return time.perf_counter() - start, usage.ru_maxrss / 1024


def commands():
    for words in (["--help"], ["simulate", EXAMPLE, "--runs", 100], ["predict", EXAMPLE]):
        times = [command("-m", "gatheory", *words)[0] for _ in range(5)]
        print(f"gatheory {words[0]}: {statistics.median(times):.2f} s")
    with tempfile.TemporaryDirectory() as cache:
        for label, profile in (("cold", "thesis"), ("warm", "thesis"), ("warm", "quick")):
            words = "-m", "pytest", "--gatheory-only", "-n2", f"--gatheory-profile={profile}"
            wall, megabytes = command(*words, NUMBA_CACHE_DIR=cache)
            print(f"claims, {profile}, {label}: {wall:.1f} s, {megabytes:.0f} MB a process")


def memory():
    def peak(experiment, runs):
        """NumPy reports its arrays to tracemalloc, and the kernels allocate nothing else."""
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


if __name__ == "__main__":
    gt.simulate(ONE_MAX, 2)
    for name in sys.argv[1:] or ("baseline", "operators", "cores", "predict", "commands", "memory"):
        globals()[name]()
