import multiprocessing
import os
from concurrent.futures import Future, ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest

import gatheory as gt
from gatheory.sim.runs import run_block
from gatheory.sim.workers import available_cores


def test_threads_and_executors_change_no_bit(ga):
    expected = gt.simulate(ga, 5000, seed=3, jobs=1).to_csv()
    assert gt.simulate(ga, 5000, seed=3, jobs=3).to_csv() == expected
    for executor in (
        ThreadPoolExecutor(2),
        ProcessPoolExecutor(1, multiprocessing.get_context("spawn")),
    ):
        with executor:
            assert gt.simulate(ga, 5000, seed=3, executor=executor).to_csv() == expected


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"problem": gt.Storage(70, 9, start_below=4)},
        {"problem": gt.Paramagnet(1100), "crossover": gt.BitSimulated()},
        {"crossover": gt.TwoPoint(probability=0.7), "survival": gt.Plus(1, "older")},
        {"problem": gt.OneMax(3), "population": 7, "survival": gt.Plus(5, distinct=True)},
    ],
)
def test_a_run_depends_only_on_seed_experiment_and_number(ga, changes):
    experiment = ga.but(**changes)
    rows = run_block(experiment, 0, range(10)).rows
    assert np.array_equal(run_block(experiment, 0, range(7, 8)).rows[0], rows[7])
    assert np.array_equal(run_block(experiment.but(generations=5), 0, range(10)).rows, rows[:, :6])
    assert not np.array_equal(run_block(experiment, 1, range(10)).rows[:, 0], rows[:, 0])
    assert not np.array_equal(
        run_block(experiment.but(mutation=0.1), 0, range(10)).rows[:, 0], rows[:, 0]
    )


def test_streaming_gives_the_statistics_of_all_runs(ga):
    streamed = gt.simulate(ga, 4000)["k3"]
    direct = gt.Estimate.from_runs(run_block(ga, 0, range(4000))["k3"])
    for part in ("mean", "se", "skew"):
        assert getattr(streamed, part) == pytest.approx(getattr(direct, part))


def test_observers_agree_with_the_recorded_statistics(ga):
    observers = [gt.Histogram((9,), -60, 60, 1200), gt.AlleleMeans((9,))]
    curves = gt.simulate(ga.but(problem=gt.Paramagnet(100)), 200, observe=observers)
    density = curves["density_9"]
    assert 0.1 * density.mean.sum() == pytest.approx(1)
    assert 0.1 * density.mean @ density.axis == pytest.approx(curves["k1"].mean[9], abs=0.01)
    assert curves["square_9"].mean.mean() == pytest.approx(curves["q"].mean[9])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"runs": 1}, "runs must be a whole number from 2"),
        ({"seed": -1}, "seed must be a whole number, 0 or more; got -1"),
        ({"jobs": 0}, "jobs must be"),
        ({"observe": [gt.Histogram((21,), 0, 1)]}, "from 0 to 20; got 21"),
        ({"observe": [gt.AlleleMeans((2,))]}, "needs random weights"),
        ({"observe": [np.mean]}, "observe must be a list of Histogram"),
        ({"observe": gt.Histogram((2,), 0, 1)}, "observe must be a list"),
        ({"observe": [gt.Histogram((2,), 0, 1), gt.Histogram((2,), 0, 9)]}, "named 'density_2'"),
        ({"executor": 4}, "executor must be"),
    ],
)
def test_bad_arguments_are_named(ga, options, message):
    with pytest.raises(gt.GatheoryError, match=message):
        gt.simulate(ga, **options)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: gt.AlleleMeans((2,), bins=0), "bins must be a whole number from 1"),
        (lambda: gt.Histogram(2, 0, 1), "generations must be a list"),
        (lambda: gt.Histogram((2,), 0, np.inf), "high must be"),
        (lambda: gt.Histogram((2,), 1, 1), "low must be below high"),
    ],
)
def test_bad_observers_are_named(make, message):
    with pytest.raises(gt.GatheoryError, match=message):
        make()


def test_a_histogram_has_the_units_of_k1_and_holds_the_optimum(ga):
    experiment = ga.but(problem=gt.Perceptron(9), generations=30)
    curves = gt.simulate(experiment, 50, observe=[gt.Histogram((30, 30), -1, 1, 200)])
    density = curves["density_30"]
    assert 0.01 * density.mean.sum() == pytest.approx(1)
    assert 0.01 * density.mean @ density.axis == pytest.approx(curves["k1"].mean[30], abs=0.006)


def test_run_returns_the_runs_that_simulate_averages(ga):
    options = {"seed": 4, "observe": [gt.Histogram((9,), -60, 60)]}
    runs, curves = gt.run(ga, 3000, **options), gt.simulate(ga, 3000, **options)
    assert list(runs) == list(curves)
    for name in curves:
        assert runs[name].mean(0) == pytest.approx(curves[name].mean)
    assert np.array_equal(gt.run(ga, 1, seed=4)["best"], runs["best"][:1])
    with pytest.raises(KeyError, match="did you mean 'best'"):
        runs["bst"]
    with pytest.raises(gt.GatheoryError, match=r"the limit is 4 GiB, or 4,260,880 runs"):
        gt.run(ga, 5_000_000)


def test_a_population_of_one_has_no_correlations(ga):
    assert list(gt.simulate(ga.but(population=1), 2)) == ["k1", "k2", "k3", "k4", "best"]
    switching = gt.run(ga.but(population=1, problem=gt.Switching(9, 50, 2)), 2)
    assert np.array_equal(switching["O"], switching["k1"])
    assert "Q" not in switching


def test_negative_fitness_stops_proportional_selection_with_the_remedy(ga):
    with pytest.raises(gt.GatheoryError, match=r"got -\d+ in generation 0.*units='ones'"):
        gt.simulate(ga.but(selection=gt.Proportional()))
    flat = ga.but(problem=gt.Paramagnet(4, [0] * 4), selection=gt.Proportional(), mutation=0)
    assert gt.simulate(flat)["q"].mean[-1] == pytest.approx(1 - 0.98**20, abs=0.02)


def test_an_interrupt_leaves_an_executor_few_blocks_to_cancel(ga):
    class Interrupted(Future):
        def result(self):
            raise KeyboardInterrupt

    class Cluster:
        def submit(self, *_):
            futures.append(Interrupted())
            return futures[-1]

    futures = []
    with pytest.raises(KeyboardInterrupt):
        gt.simulate(ga, 10**9, executor=Cluster())
    assert len(futures) == 32
    assert all(future.cancelled() for future in futures)


def test_threads_keep_to_a_limit_on_processors(monkeypatch):
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")  # joblib heeds this like a container's quota.
    assert available_cores() == 1


def test_a_dask_cluster_survives_the_loss_of_a_worker(ga, require, tmp_path):
    distributed = require("distributed")

    class DiesOnce:
        generations = ()

        def measure(self, runs):
            name = str(len(list((tmp_path / "blocks").iterdir())))
            (tmp_path / "blocks" / f"{name}-{os.getpid()}").touch()
            if int(name) >= 5 and not (tmp_path / "killed").exists():
                (tmp_path / "killed").touch()
                os._exit(1)
            return ()

    (tmp_path / "blocks").mkdir()
    expected = gt.simulate(ga, 80_000, jobs=1).to_csv()
    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": str(tmp_path)}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        distributed.Client(cluster) as client,
    ):
        curves = gt.simulate(ga, 80_000, executor=client.get_executor(), observe=[DiesOnce()])
    assert (tmp_path / "killed").exists()
    assert curves.to_csv() == expected
