import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest

import gatheory as gt
from gatheory.sim.runs import run_block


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
    ],
)
def test_bad_arguments_are_named(ga, options, message):
    with pytest.raises(gt.GatheoryError, match=message):
        gt.simulate(ga, **options)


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
    expected = gt.simulate(ga, 20_000, jobs=1).to_csv()
    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": str(tmp_path)}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        distributed.Client(cluster) as client,
    ):
        curves = gt.simulate(ga, 20_000, executor=client.get_executor(), observe=[DiesOnce()])
    assert (tmp_path / "killed").exists()
    assert curves.to_csv() == expected
