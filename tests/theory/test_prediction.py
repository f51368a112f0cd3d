import contextlib
import re

import numpy as np
import pytest

import gatheory as gt
from gatheory.theory import storage
from gatheory.theory.ansatz import Ansatz
from gatheory.theory.frequencies import FrequencyGrid
from gatheory.theory.sites import sites_of

given = pytest.importorskip("hypothesis").given
st = pytest.importorskip("hypothesis.strategies")


@given(z=st.floats(-4, 4), x=st.floats(0.05, 40))
def test_the_ansatz_recovers_its_multipliers(z, x):
    sites = sites_of(gt.Paramagnet(100))
    truth = Ansatz(sites, z, x * x)
    fitted = Ansatz(sites).fitted(sites.total(1, truth.moments[0]), truth.correlation)
    assert [fitted.z, np.sqrt(fitted.variance)] == pytest.approx([z, x], rel=1e-4, abs=1e-5)


def test_many_weights_are_summed_up_by_a_few():
    weights = np.random.default_rng(0).lognormal(size=5000) * np.resize([1, -1], 5000)
    sites = sites_of(gt.Paramagnet(5000, weights))
    assert len(sites.weights) == 15
    assert [sites.total(n) for n in range(5)] == pytest.approx(
        [np.sum(abs(weights) ** n) for n in range(5)]
    )


@given(size=st.integers(2, 1500), tau=st.floats(-1, 1), loss=st.floats(0, 0.05))
def test_the_frequency_grid_drifts_by_exactly_the_stated_amount(size, tau, loss):
    grid = FrequencyGrid(size)
    mass = grid.drift(grid.sample(np.array([[tau]]), np.ones((1, 1))), loss)[0]
    kept = (1 - tau**2) * (1 - 1 / size) * (1 - loss)
    assert [mass.sum(), mass @ grid.tau, 1 - mass @ grid.tau**2] == pytest.approx(
        [1, tau, kept], abs=1e-9
    )


@given(
    problem=st.sampled_from(
        [
            gt.OneMax,
            gt.Paramagnet,
            lambda n: gt.SubsetSum(n, n / 4),
            lambda n: gt.Perceptron(n, batch=9),
            lambda n: gt.Diploid(n, n // 3),
            lambda n: gt.Switching(n, 9, n),
            lambda n: gt.Storage(n, 9, "square", 4),
        ]
    ),
    length=st.sampled_from([1, 2, 10, 100, 10**5]),
    population=st.sampled_from([2, 3, 10, 100, 10**5]),
    mutation=st.sampled_from([0, 0.005, 0.5, 1]),
    selection=st.sampled_from(
        [
            *map(gt.Boltzmann, (0, 0.3, 0.3, 2, 50)),
            gt.Tournament(9),
            gt.Truncation(0.01),
            gt.NoSelection(),
        ]
    ),
    crossover=st.sampled_from([gt.Uniform(), gt.BitSimulated(), gt.NoCrossover()]),
    model=st.sampled_from(["thesis", "thesis", "refined"]),
)
def test_a_prediction_is_possible_or_refused(problem, length, model, **settings):
    experiment = gt.Experiment(problem=problem(length), generations=30, **settings)
    with contextlib.suppress(gt.TheoryError):
        curves = gt.predict(experiment, model).columns()
        assert np.isfinite(list(curves.values())).all()
        assert np.all(curves.get("k2", 0) >= 0)
        assert np.all(np.abs(curves.get("q", 0)) <= 1)
        assert np.all(np.abs(curves["k1"]) <= max(length, 9))


def test_no_solution_names_the_generation(ga):
    with pytest.raises(gt.TheoryError, match=r"thesis model stops at generation \d+: .*ansatz"):
        gt.predict(ga.but(mutation=0, generations=300), "thesis")


@pytest.mark.parametrize("model", ["thesis", "refined"])
@pytest.mark.parametrize(
    "changes",
    [
        {"selection": gt.Boltzmann(0.3, sampling="universal")},
        {"problem": gt.Diploid(100)},
        {"problem": gt.Storage(101, 9)},
    ],
)
def test_an_uncovered_combination_points_to_simulate(ga, changes, model):
    with pytest.raises(gt.TheoryError, match=r"does not cover .*; use simulate"):
        gt.predict(ga.but(**changes), model)


@pytest.mark.parametrize(
    ("changes", "parameter"),
    [
        ({"population": 4}, "population"),
        ({"problem": gt.OneMax(5)}, "length"),
        ({"problem": gt.Paramagnet(100, [100] + [1] * 99)}, "weights"),
        ({"selection": gt.Boltzmann(3)}, "strength"),
        ({"selection": gt.Truncation(0.05)}, "keep"),
        ({"crossover": gt.Uniform(0.05)}, "bias"),
        ({"crossover": gt.NoCrossover()}, "crossover"),
        ({"mutation": 0.4}, "mutation"),
        ({"noise": gt.Noise(relative_variance=100)}, "noise"),
        ({"generations": 10**5}, "generations"),
        (
            {
                "problem": gt.Switching(100, 5, 30),
                "selection": gt.Boltzmann(0.6),
                "crossover": gt.BitSimulated(),
                "mutation": 0.0003,
            },
            "mutation",
        ),
        (
            {
                "problem": gt.Perceptron(100, match_population=20),
                "selection": gt.Boltzmann(0.1),
                "population": 80,
            },
            "first batch",
        ),
    ],
)
def test_outside_its_region_the_default_model_refuses(ga, changes, parameter):
    with pytest.raises(gt.TheoryError, match=rf'{parameter}.*simulate.*model="thesis"'):
        gt.predict(ga.but(**changes))


def test_a_converging_paramagnet_is_told_its_last_generation(ga):
    ranked = ga.but(problem=gt.Paramagnet(100), selection=gt.Tournament(2), generations=200)
    with pytest.raises(gt.TheoryError, match=r"generations.* is 200") as refusal:
        gt.predict(ranked)
    last = int(re.search(r"from 0 to (\d+)", str(refusal.value))[1])
    assert 0.8 < gt.predict(ranked.but(generations=last))["q"].mean[-1] <= 0.85
    with pytest.raises(gt.TheoryError):
        gt.predict(ranked.but(generations=last + 1))


@pytest.mark.parametrize("problem", [gt.OneMax, gt.Paramagnet])
@pytest.mark.parametrize(
    ("length", "population", "strength", "mutations", "crossover"),
    [
        (50, 50, 0.35, 0.2, gt.Uniform(0.4)),
        (50, 1000, 0.35, 0.2, gt.BitSimulated()),
        (50, 1000, 0.1, 1, gt.Uniform(0.4)),
        (500, 50, 0.35, 0.2, gt.Uniform(0.4)),
        (500, 50, 0.1, 1, gt.BitSimulated()),
    ],
)
def test_corners_of_the_region_are_within_its_promise(
    problem, length, population, strength, mutations, crossover
):
    experiment = gt.Experiment(
        problem=problem(length),
        population=population,
        generations=300,
        mutation=mutations / length,
        selection=gt.Boltzmann(strength),
        crossover=crossover,
    )
    simulated, predicted = gt.simulate(experiment, 100_000 // population), gt.predict(experiment)
    names, band = ("k1", "k2", "q", "best"), gt.Percent(2.0)
    assert str(band) == "2.5%"
    verdict = gt.judge((gt.Comparison(n, simulated[n], predicted[n], band) for n in names), 1e-4)
    assert verdict.passed, verdict


@pytest.mark.parametrize("patterns", [40, 601, 999])
def test_the_square_error_of_many_patterns_does_not_depend_on_the_grid(ga, monkeypatch, patterns):
    experiment = ga.but(
        problem=gt.Storage(4999, patterns, "square", 0.48 * patterns),
        selection=gt.NoSelection(),
        crossover=gt.NoCrossover(),
    )
    coarse = gt.predict(experiment)["k2"].mean
    monkeypatch.setattr(storage, "_COST_CELLS", 20_000)
    assert coarse == pytest.approx(gt.predict(experiment)["k2"].mean, rel=1e-3)


def test_an_unknown_model_is_named(ga):
    with pytest.raises(gt.GatheoryError, match="did you mean 'thesis'"):
        gt.predict(ga, "theses")
