from collections import Counter

import numpy as np
import pytest

import gatheory as gt
from gatheory.theory import cumulants, storage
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


@given(size=st.integers(2, 10**6), tau=st.floats(-1, 1), loss=st.floats(0, 0.5))
def test_the_frequency_grid_drifts_by_exactly_the_stated_amount(size, tau, loss):
    grid = FrequencyGrid(size)
    sampled, nodes = grid.sampling(np.array([tau])), grid.tau[None]
    mass = grid.scatter(sampled, nodes, loss * (1 - nodes**2), 0 * nodes)[0]
    kept = (1 - tau**2) * (1 - 1 / size) * (1 - loss)
    assert [mass.sum(), mass @ grid.tau, 1 - mass @ grid.tau**2] == pytest.approx(
        [1, tau, kept], abs=1e-7
    )


def test_a_mixtures_cumulants_are_those_of_its_distribution():
    values, (first, second) = np.arange(6.0), np.random.default_rng(0).dirichlet(np.ones(6), 2)
    parts = (cumulants.of_distribution(values, each) for each in (first, second))
    whole = cumulants.of_distribution(values, 0.3 * first + 0.7 * second)
    assert cumulants.of_mixture(*parts, 0.3) == pytest.approx(whole)


@pytest.mark.parametrize("model", ["thesis", "refined"])
def test_a_prediction_is_possible_or_refused(model):
    outcomes = Counter()

    @given(
        problem=st.sampled_from(
            [
                gt.OneMax,
                gt.Paramagnet,
                lambda n: gt.SubsetSum(n, n / 4),
                lambda n: gt.Perceptron(n, batch=n),
                lambda n: gt.Diploid(n, n // 3),
                lambda n: gt.Switching(n, 4, n // 2),
            ]
        ),
        length=st.sampled_from([100, 1000, 10**5]),
        population=st.sampled_from([50, 1000, 10**5]),
        extreme=st.sampled_from(
            [
                *[{}] * 8,
                *({"length": n} for n in (1, 2, 10)),
                *({"population": n} for n in (2, 3)),
                *({"mutation": rate} for rate in (0, 0.5, 1)),
                *({"selection": gt.Boltzmann(strength)} for strength in (0, 2, 1e20)),
                {"selection": gt.Tournament(10**6)},
                {"selection": gt.Truncation(0.01)},
                {"crossover": gt.NoCrossover()},
                {"noise": gt.Noise(variance=1e20)},
            ]
        ),
    )
    def check(problem, length, population, extreme):
        settings = {
            "population": population,
            "mutation": 1 / length,
            "selection": gt.Boltzmann(0.1),
            "crossover": gt.BitSimulated(),
        } | extreme
        length = settings.pop("length", length)
        try:
            curves = gt.predict(
                gt.Experiment(problem=problem(length), generations=8, **settings), model
            )
        except gt.TheoryError:
            outcomes["refused"] += 1
            return
        outcomes["answered"] += 1
        assert np.isfinite(list(curves.columns().values())).all()
        assert np.all(curves["k2"].mean >= 0)
        assert np.all(np.abs(curves["q"].mean) <= 1)
        assert np.all(np.abs(curves["k1"].mean) <= length)
        assert all((each.bound is None) == (model == "thesis") for each in curves.values())

    check()
    assert outcomes["answered"] >= 20
    assert outcomes["refused"] >= 3


def test_no_solution_names_the_generation(ga):
    with pytest.raises(gt.TheoryError, match=r"thesis model stops at generation \d+: .*ansatz"):
        gt.predict(ga.but(mutation=0, generations=300), "thesis")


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
