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


def test_curves_that_say_too_little_are_inconclusive(ga):
    def run(seed):
        return {"k4": run_block(ga, seed, range(1))["k4"][0]}

    assert gt.audit.whole_run(run, ga, runs=20).status == "inconclusive"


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
