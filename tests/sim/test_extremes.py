"""Valid but extreme experiments, each against an answer that is known without simulating."""

import numpy as np
import pytest

import gatheory as gt
from gatheory.sim.runs import run_block

CROSSOVERS = [gt.Uniform(), gt.BitSimulated(), gt.BitSimulated(paired=True), gt.NoCrossover()]


@pytest.mark.parametrize(
    ("length", "size", "runs"),
    [
        (1, 2, 20_000),
        (63, 2, 20_000),
        (64, 3, 9000),
        (65, 9, 4000),
        (100_000, 4, 400),
        (20, 100_000, 40),
    ],
)
@pytest.mark.parametrize("rate", [0, 0.01, 0.5, 1])
def test_drift_and_mutation_without_selection(ga, length, size, runs, rate):
    experiment = ga.but(
        problem=gt.OneMax(length),
        population=size,
        generations=3,
        mutation=rate,
        selection=gt.Boltzmann(0),
    )
    curves, q = gt.simulate(experiment, runs), [0.0]
    for _ in range(3):
        q.append((1 - 2 * rate) ** 2 * (q[-1] + (1 - q[-1]) / size))
    expected = {
        "k1": np.zeros(4),
        "q": np.array(q),
        "k2": length * (1 - 1 / size) * (1 - np.array(q)),
    }
    verdict = gt.judge(
        (
            gt.Comparison(name, curves[name], values, rivals={"a third more": 1.33 * values})
            for name, values in expected.items()
        ),
        alpha=1e-5,
    )
    assert verdict.passed or (runs < 500 and verdict.status == "inconclusive"), verdict


def test_certain_mutation_flips_every_allele(ga):
    experiment = ga.but(mutation=1, selection=gt.NoSelection(), crossover=gt.NoCrossover())
    k1 = run_block(experiment, 0, range(5))["k1"]
    assert k1[:, 1:] == pytest.approx(-k1[:, :-1])


@pytest.mark.parametrize("crossover", CROSSOVERS, ids=repr)
def test_overwhelming_selection_copies_the_best(ga, crossover):
    start = np.where(np.arange(100) < 2 * np.arange(50)[:, None] ** 2 // 50, 1, -1)[[0] * 49 + [49]]
    experiment = ga.but(mutation=0, selection=gt.Boltzmann(50), crossover=crossover)
    runs = run_block(experiment, 0, range(20), start=start)
    assert np.all(runs["k1"][:, 1:] == start[-1].sum())


@pytest.mark.parametrize("crossover", CROSSOVERS, ids=repr)
@pytest.mark.parametrize(
    "problem",
    [
        gt.Paramagnet(100),
        gt.SubsetSum(100, 3.3),
        gt.Perceptron(100, match_population=20),
        gt.Storage(100, 7, "square"),
    ],
    ids=repr,
)
def test_a_converged_population_stays_exactly_so(ga, problem, crossover):
    experiment = ga.but(problem=problem, mutation=0, crossover=crossover)
    runs = run_block(experiment, 0, range(5), start=np.ones((50, 100)))
    assert np.all(runs.rows == runs.rows[:, :1])
    assert np.all(runs.rows[:, :, 1:5] == [0, 0, 0, 1])


@pytest.mark.parametrize("weight", [-1, 1e20, -1e-20, 0.1])
def test_equal_weights_of_any_size_and_sign_are_one_max(ga, weight):
    ranked = ga.but(selection=gt.Truncation(0.5))  # Rounding must not split its ties.
    for experiment in (ga, ranked):
        plain = gt.simulate(experiment, 2000)
        scaled = gt.simulate(experiment.but(problem=gt.Paramagnet(100, [weight] * 100)), 2000)
        comparisons = (
            gt.Comparison(
                name,
                scaled[name].scaled(abs(weight) ** -power),
                plain[name],
                rivals={"off": plain[name].scaled(1.05)},
            )
            for name, power in {"k1": 1, "k2": 2, "k4": 4, "q": 0, "best": 1}.items()
        )
        verdict = gt.judge(comparisons, alpha=1e-5)
        assert verdict.passed, verdict


def test_zero_and_huge_weights_side_by_side(ga):
    weights = np.array([1e12, 0, -3, 1])
    runs = run_block(ga.but(problem=gt.Paramagnet(4, weights)), 0, range(3), keep=[5])
    assert np.array_equal(runs.phenotypes(5), runs.alleles(5) @ weights)
    flat = gt.simulate(ga.but(problem=gt.Paramagnet(4, [0] * 4)), 10)
    assert not np.any([flat[name].mean for name in ("k1", "k2", "best")])


@pytest.mark.parametrize(
    "problem",
    [
        gt.Storage(341, 400, start_below=20),
        gt.Storage(1, 9, start_below=0.5),
        gt.Storage(99_999, 9999, "square", 99),
    ],
    ids=repr,
)
def test_an_unreachable_start_is_refused(ga, problem):
    with pytest.raises(gt.GatheoryError, match=r"start_below \S+ is out of reach"):
        gt.simulate(ga.but(problem=problem), 50)
