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


def test_resizing_follows_the_formula(ga):
    assert gt.size.noise(ga.but(population=100, noise=gt.Noise(relative_variance=12))).value == 294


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


def test_a_wrong_answer_fails_its_verification(ga, monkeypatch):
    monkeypatch.setattr(gt.size, "resized_population", lambda size, beta, variance: size + 1)
    advice = gt.size.noise(ga.but(noise=gt.Noise(relative_variance=12), generations=60))
    assert advice.verify().status == "fail"


def test_questions_that_do_not_apply_say_why(ga, learning):
    with pytest.raises(gt.GatheoryError, match=r"overlap 0\.999 is not reached"):
        gt.size.batch(learning, 0.999)
    with pytest.raises(gt.TheoryError, match="needs a subset-sum; got onemax"):
        gt.size.duplicates(ga)
    with pytest.raises(gt.TheoryError, match="needs boltzmann selection; got tournament"):
        gt.size.noise(ga.but(noise=gt.Noise(variance=1), selection=gt.Tournament()))
