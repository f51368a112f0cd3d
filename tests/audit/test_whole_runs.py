import random

import numpy as np
import pytest

import gatheory as gt
from gatheory.sim.runs import run_block


@pytest.mark.parametrize(("rate", "status"), [(0.02, "pass"), (0.022, "fail")])
def test_a_ga_assembled_from_deap(require, rate, status, ga, tmp_path):
    base, tools = require("deap.base"), require("deap.tools")

    class Fitness(base.Fitness):
        weights = (1.0,)

    class Individual(list):
        pass

    def evaluated(genome):
        individual = Individual(genome)
        individual.fitness = Fitness((sum(genome),))
        return individual

    def run(seed):
        random.seed(seed)
        history = [[evaluated([random.randrange(2) for _ in range(40)]) for _ in range(20)]]
        for _ in range(40):
            children = [list(parent) for parent in tools.selTournament(history[-1], 20, 2)]
            for pair in zip(children[::2], children[1::2], strict=True):
                tools.cxUniform(*pair, 0.5)
            history.append([evaluated(tools.mutFlipBit(child, rate)[0]) for child in children])
        return history

    experiment = ga.but(
        problem=gt.OneMax(40),
        population=20,
        generations=40,
        mutation=0.02,
        selection=gt.Tournament(2),
        crossover=gt.Uniform(paired=True),
    )
    verdict = gt.audit.whole_run(run, experiment, runs=400, plot=tmp_path / "verdict.svg")
    assert verdict.status == status, verdict
    assert (tmp_path / "verdict.svg").stat().st_size


@pytest.mark.parametrize("problem", [gt.Switching(100, 9, 30), gt.Diploid(100, 30)], ids=repr)
def test_populations_are_scored_like_the_simulators_own(ga, problem):
    experiment = ga.but(problem=problem)

    def run(seed):
        runs = run_block(experiment, seed, range(1), keep=range(21))
        return [runs.alleles(generation)[0] for generation in range(21)]

    verdict = gt.audit.whole_run(run, experiment)
    assert verdict.passed, verdict
    assert tuple(panel.name for panel in verdict.panels) == experiment.statistics


def sloppy_ga(seed, fault=None):
    """A tournament GA with two elites, and with some fault."""
    rng = np.random.default_rng(0 if fault == "one seed" else seed)
    history = [(rng.random((12, 24)) < (0.4 if fault == "biased start" else 0.5)).astype(int)]
    if fault == "cloned start":
        history[0][:] = history[0][0]
    for _ in range(11 if fault == "late" else 10):
        old, scores = history[-1], history[-1].sum(1) * (-1 if fault == "minimises" else 1)
        entrants = rng.integers(12, size=(12, 4 if fault == "four entrants" else 2))
        new = old[entrants[np.arange(12), scores[entrants].argmax(1)]]
        new ^= rng.random(new.shape) < (0.08 if fault == "double rate" else 0.04)
        if fault != "no elite":
            new[:2] = old[np.argsort(-scores)[[0, 0 if fault == "one elite twice" else 1]]]
        history.append(new)
    ones = np.sum(history, 2)
    return {
        "late": history[1:],
        "aliased": [history[-1]] * 11,
        "ones": {"k1": ones.mean(1), "best": ones.max(1)},
        "cost": {"best": 24 - (2 * ones - 24).max(1)},
        "deviation": {"k2": (2 * ones).std(1)},
        "single precision": {
            "k1": (2 * ones - 24).astype(np.float32).mean(1),
            "k2": (2 * ones).astype(np.float32).var(1),
        },
    }.get(fault, history)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (None, None),
        ("single precision", None),
        ("one seed", "every seed gives the same run"),
        ("cloned start", "all members of the first population score the same"),
        ("biased start", "the start is not random"),
        ("late", "begin a generation late"),
        ("aliased", "store a copy"),
        ("ones", "k1 and best as ones"),
        ("deviation", "k2 as a standard deviation"),
        ("cost", "best as a cost, the length less the fitness"),
        ("minimises", "seems to minimise"),
        ("no elite", "the best fitness fell"),
        ("no elite", "fit experiment.but(survival=Replace())"),
        ("one elite twice", "first differ in generation"),
        ("double rate", "fit experiment.but(mutation=0.08)"),
        ("four entrants", "selection=Tournament(size=4)"),
    ],
)
def test_a_failure_names_its_cause(ga, fault, cause):
    experiment = ga.but(
        problem=gt.OneMax(24),
        population=12,
        generations=10,
        mutation=0.04,
        selection=gt.Tournament(2),
        crossover=gt.NoCrossover(),
        survival=gt.Elite(2),
    )
    verdict = gt.audit.whole_run(lambda seed: sloppy_ga(seed, fault), experiment)
    assert verdict.status == ("fail" if cause else "pass"), verdict
    assert not cause or cause in str(verdict), verdict
    assert fault not in ("cost", "minimises") or not verdict.broken


def test_a_log_of_the_best_so_far_is_named(ga):
    experiment = ga.but(mutation=0.1)

    def run(seed):
        return {"best": np.maximum.accumulate(run_block(experiment, seed, range(1))["best"][0])}

    assert "the best so far" in str(gt.audit.whole_run(run, experiment))


def test_one_lost_survivor_in_all_the_runs_is_proof(ga):
    experiment, calls = ga.but(survival=gt.Elite(3), generations=8), []

    def run(seed):
        runs = run_block(experiment, seed, range(1), keep=range(9))
        history = np.array([runs.alleles(generation)[0] for generation in range(9)])
        if not calls:
            history[8, np.argsort(history[8].sum(1))[:-2]] = -1
        calls.append(seed)
        return history

    (finding,) = gt.audit.whole_run(run, experiment).findings
    assert (
        f"in 1 of 200 runs, such as run({calls[0]}), the fitness of the member ranked 3" in finding
    )


def test_curves_that_say_too_little_are_inconclusive(ga):
    def run(seed):
        return {"k4": run_block(ga, seed, range(1))["k4"][0]}

    verdict = gt.audit.whole_run(run, ga, runs=20)
    assert verdict.status == "inconclusive"
    assert "20 runs were too few" in str(verdict)


@pytest.mark.parametrize(
    ("result", "message"),
    [
        ({"mean": np.zeros(21)}, "unknown curve 'mean'"),
        ({"k1": np.zeros(20)}, "k1 must have 21 values"),
        ({}, "nothing to compare"),
        (np.zeros((20, 50, 100)), r"shape \(21, 50, 100\)"),
        (np.full((21, 50, 100), 2), "alleles must be 0 and 1"),
        ([[1], [1, 0]], "regular array"),
        (None, "run must return"),
    ],
)
def test_a_result_of_the_wrong_form_is_named(ga, result, message):
    with pytest.raises(gt.GatheoryError, match=message):
        gt.audit.whole_run(lambda seed: result, ga, runs=20)
