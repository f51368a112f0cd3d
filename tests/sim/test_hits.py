from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import gatheory as gt


@pytest.mark.parametrize(
    ("changes", "target", "each"),
    [
        ({}, 66, 50),
        ({"survival": gt.Elite(2), "selection": gt.Tournament(2)}, 80, 48),
        ({"population": 1, "survival": gt.Plus(1), "generations": 300}, 50, 1),
        ({"problem": gt.Diploid(100, 30)}, 40, 50),
        ({"problem": gt.Perceptron(100, match_population=20)}, 0.5, 50),
        ({"noise": gt.Noise(relative_variance=1), "selection": gt.Ranking()}, 70, 50),
        ({}, 24, 50),
    ],
)
def test_a_hit_is_the_first_generation_whose_best_reaches_the_target(ga, changes, target, each):
    experiment = ga.but(**changes)
    reached = gt.run(experiment, 300, seed=2)["best"] >= target
    expected = np.where(reached.any(1), reached.argmax(1), np.inf)
    hits = gt.first_hit(experiment, target=target, runs=300, seed=2)
    assert len(set(expected)) > 2
    assert np.array_equal(hits.generations, expected)
    assert np.array_equal(hits.evaluations, experiment.population + each * expected)
    assert hits.success_rate == reached.any(1).mean()
    with ThreadPoolExecutor(3) as executor:
        assert (
            gt.first_hit(experiment, target, 300, seed=2, executor=executor).to_csv()
            == hits.to_csv()
        )


def test_runs_that_never_hit_are_never_averaged_away(ga):
    every, some, none = (gt.first_hit(ga, target, 100) for target in (30, 72, 101))
    assert "mean" in repr(every).splitlines()[1]
    assert 0 < some.success_rate < 0.5
    assert "median" not in repr(some)
    assert "no mean" in repr(some)
    assert none.to_csv().endswith("99,inf,inf\n")
    lines = gt.plot_hits({"a": every, "b": some, "c": none}).axes[0].lines
    assert [line.get_ydata()[-1] for line in lines] == [1, some.success_rate, 0]
    assert lines[2].get_xdata()[-1] == 50 * 21


@pytest.mark.parametrize("divisor", [1, 100, 7])
def test_rounding_neither_hides_an_optimum_nor_makes_one(ga, divisor):
    def success(problem, target):
        experiment = ga.but(problem=problem, mutation=0.2, generations=100)
        return gt.first_hit(experiment, target, 5).success_rate

    for seed in range(10):
        whole = np.random.default_rng(seed).integers(1, 100, 8)
        weights, reachable = whole / divisor, (whole[:5].sum() - whole[5:].sum()) / divisor
        assert success(gt.Paramagnet(8, weights), sum(weights)) == 1
        assert success(gt.Paramagnet(8, weights), sum(weights) + 1e-9) == 0
        assert success(gt.SubsetSum(8, reachable, weights), 0) == 1
        assert success(gt.SubsetSum(8, reachable + 1e-7, weights), 0) == 0
