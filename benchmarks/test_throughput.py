"""Timings to track. The saved JSON has each one's throughput under `extra_info`."""

import runpy
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import gatheory as gt

workloads = runpy.run_path(Path(__file__).with_name("workloads.py"))
SMALL = workloads["WORKLOADS"]
BOTH = SMALL | {f"{name}, large": workloads["enlarged"](each) for name, each in SMALL.items()}
BOTH |= workloads["textbook"](100, 100)[1]
BOTH |= {f"{name}, large": each for name, each in workloads["textbook"](1000, 500)[1].items()}
PREDICTED = (
    "one-max",
    "paramagnet",
    "subset sum",
    "noise",
    "perceptron, fixed batch",
    "diploid",
    "storage, step",
    "tournament",
)


def timed(benchmark, work, unit, amount):
    work()  # The first call compiles, or loads compiled code.
    result = benchmark(work)
    if benchmark.stats:
        benchmark.extra_info[f"{unit} per second"] = amount / benchmark.stats["min"]
    return result


@pytest.mark.benchmark(group="simulate")
@pytest.mark.parametrize("experiment", BOTH.values(), ids=BOTH)
def test_simulate(benchmark, experiment):
    each = workloads["individuals"](experiment)
    runs = max(2, 500_000 // each)
    curves = timed(
        benchmark,
        partial(gt.simulate, experiment, runs, jobs=1),
        "children",
        runs * each,
    )
    assert curves["k1"].mean[-1] > curves["k1"].mean[0]


@pytest.mark.benchmark(group="single runs")
@pytest.mark.parametrize("experiment", workloads["HITS"].values(), ids=workloads["HITS"])
def test_first_hit(benchmark, experiment):
    work = partial(gt.first_hit, experiment, 100, 300, jobs=1)
    assert timed(benchmark, work, "evaluations", work().evaluations.sum()).success_rate == 1


@pytest.mark.benchmark(group="single runs")
@pytest.mark.parametrize("runs", [1, 200])
def test_run(benchmark, runs):
    work = partial(gt.run, SMALL["one-max"], runs, jobs=1)
    assert len(timed(benchmark, work, "runs", runs)["best"]) == runs


@pytest.mark.benchmark(group="predict")
@pytest.mark.parametrize("model", ["thesis", "refined"])
@pytest.mark.parametrize("name", [*PREDICTED, *(f"{name}, large" for name in PREDICTED)])
def test_predict(benchmark, name, model):
    experiment = BOTH[name].but(generations=30)
    curves = timed(benchmark, partial(gt.predict, experiment, model), "generations", 30)
    assert curves["k1"].mean[-1] > curves["k1"].mean[0]


def select(fitness, count, rng):
    a, b = rng.integers(len(fitness), size=(2, count))
    return np.where(fitness[a] >= fitness[b], a, b)


AUDITS = {
    "selection": partial(gt.audit.selection, select, gt.Tournament(2)),
    "crossover": partial(
        gt.audit.crossover, lambda a, b, rng: np.where(rng.random(len(a)) < 0.5, a, b), gt.Uniform()
    ),
    "mutation": partial(gt.audit.mutation, lambda x, rng: x ^ (rng.random(len(x)) < 0.05), 0.05),
}


@pytest.mark.benchmark(group="audit", min_rounds=2)
@pytest.mark.parametrize("calls", [1000, 5000])
@pytest.mark.parametrize("audit", AUDITS.values(), ids=AUDITS)
def test_audit(benchmark, audit, calls):
    assert timed(benchmark, partial(audit, calls=calls), "calls on each input", calls).passed
