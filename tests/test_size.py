import numpy as np
import pytest

import gatheory as gt


@pytest.fixture
def learning(ga):
    return ga.but(
        problem=gt.Perceptron(151),
        population=40,
        generations=90,
        crossover=gt.BitSimulated(),
        mutation=0.002,
    )


@pytest.mark.parametrize(
    "noise", [gt.Noise(relative_variance=12), gt.Noise(variance=300)], ids=repr
)
def test_the_advised_population_keeps_up_and_the_old_one_does_not(ga, noise):
    noisy = ga.but(noise=noise, generations=60)
    advice = gt.size.noise(noisy)
    assert advice.verify().passed
    goal, before, after = (
        gt.simulate(x)["k1"].mean[-1]
        for x in (noisy.but(noise=gt.Noise()), noisy, advice.experiment)
    )
    assert before < 0.97 * goal < after


def test_advice_is_no_larger_than_it_must_be_where_the_formula_overshoots(ga):
    noisy = ga.but(
        problem=gt.OneMax(155),
        population=20,
        generations=60,
        selection=gt.Boltzmann(0.5),
        noise=gt.Noise(relative_variance=10),
    )
    advice = gt.size.noise(noisy)
    assert 100 <= advice.value <= 140
    assert "(5.7), which holds for large populations and mild noise, gives 244" in advice.answer
    assert advice.verify().passed
    assert advice.verify(runs=20).status == "inconclusive"


def test_the_advised_schedule_is_the_simulated_one(learning):
    advice = gt.size.batch(learning, overlap=0.7)
    assert advice.verify(300).passed
    assert 2 * 40 < advice.value < 6 * 40
    simulated = gt.simulate(advice.experiment, 300)["batch"].mean[: len(advice.batches)]
    assert np.array(advice.batches) == pytest.approx(simulated, rel=0.08)


def test_the_advised_generation_is_the_simulated_peak(ga):
    problem = gt.SubsetSum(100, target=25)
    experiment = ga.but(problem=problem, selection=gt.Boltzmann(0.03), mutation=0, generations=200)
    advice = gt.size.duplicates(experiment)
    assert advice.verify().passed
    assert advice.value == pytest.approx(
        gt.simulate(experiment, 4000)["best"].mean.argmax(), rel=0.15
    )
    assert "do not end progress" in repr(gt.size.duplicates(experiment.but(generations=40)))


def test_the_peak_stays_put_however_long_a_converged_run_goes_on(ga):
    experiment = ga.but(
        problem=gt.SubsetSum(110, 22),
        population=24,
        mutation=0,
        selection=gt.Boltzmann(0.05),
        crossover=gt.BitSimulated(),
    )
    short, long = (gt.size.duplicates(experiment.but(generations=n)).value for n in (100, 500))
    assert short == long < 100


def test_a_wrong_answer_fails_its_verification(ga, monkeypatch):
    monkeypatch.setattr(gt.size, "_smallest", lambda shortfall, start: start.population + 1)
    advice = gt.size.noise(ga.but(noise=gt.Noise(relative_variance=12), generations=60))
    assert advice.verify().status == "fail"


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"population": 4}, "cannot bound k1"),
        ({"crossover": gt.NoCrossover()}, "light crossover"),
        ({"noise": gt.Noise(relative_variance=1000)}, "no population up to 1,000,000"),
        ({"selection": gt.Boltzmann(0)}, "strength above 0"),
        ({"generations": 0}, "at least 1 generation"),
        ({"survival": gt.Elite(1)}, "does not cover survival=Elite"),
    ],
)
def test_noise_that_the_model_cannot_answer_for_is_refused(ga, changes, reason):
    with pytest.raises(gt.TheoryError, match=reason):
        gt.size.noise(ga.but(noise=gt.Noise(relative_variance=6)).but(**changes))


@pytest.mark.parametrize("weights", [[0.5] * 100, np.arange(100) % 10 / 9], ids=["equal", "ten"])
def test_duplicates_are_refused_where_different_genomes_share_a_sum(ga, weights):
    problem = gt.SubsetSum(100, 25, weights)
    experiment = ga.but(problem=problem, selection=gt.Boltzmann(0.03), mutation=0, generations=200)
    with pytest.raises(gt.TheoryError, match="only identical genomes share a sum"):
        gt.size.duplicates(experiment)


def test_questions_that_do_not_apply_say_why(ga, learning):
    with pytest.raises(gt.GatheoryError, match=r"overlap 0\.999 is not reached"):
        gt.size.batch(learning, 0.999)
    with pytest.raises(gt.TheoryError, match="needs a subset-sum; got onemax"):
        gt.size.duplicates(ga)
    with pytest.raises(gt.TheoryError, match="needs boltzmann selection; got tournament"):
        gt.size.noise(ga.but(noise=gt.Noise(variance=1), selection=gt.Tournament()))
