import re

import numpy as np
import pytest

import gatheory as gt
from gatheory.theory import bounds
from gatheory.theory.signs import MEANINGS

UNLINKED = gt.BitSimulated()
ANSWERED = {
    "everyday": {"selection": gt.Tournament(3), "mutation": 0.01, "generations": 40},
    "no mutation": {"problem": gt.Paramagnet(200), "mutation": 0, "generations": 120},
    "two tiers": {
        "problem": gt.Paramagnet(100, [1] * 40 + [0.3] * 60),
        "population": 100,
        "generations": 60,
        "mutation": 0.01,
        "selection": gt.Tournament(2),
    },
    "rare mutations": {
        "problem": gt.OneMax(300),
        "population": 30,
        "generations": 500,
        "mutation": 1e-4,
        "selection": gt.Tournament(2),
        "crossover": UNLINKED,
    },
    "noise": {"noise": gt.Noise(relative_variance=6), "generations": 60},
    "simple GA": {
        "problem": gt.OneMax(25, "ones"),
        "population": 500,
        "generations": 80,
        "mutation": 0.05,
        "selection": gt.Proportional(),
        "crossover": gt.TwoPoint(probability=0.9),
    },
    "probabilities": {
        "population": 200,
        "selection": gt.Tournament(2),
        "crossover": gt.Uniform(probability=0.8, paired=True),
        "mutation": gt.BitFlip(0.02, redraw=True, probability=0.7),
    },
    "schedule": {"problem": gt.Perceptron(151, match_population=20), "crossover": UNLINKED},
    "diploid": {"problem": gt.Diploid(100, 50), "crossover": UNLINKED, "generations": 60},
    "switching": {"problem": gt.Switching(100, 30, 60), "crossover": UNLINKED, "generations": 60},
    "subset sum": {"problem": gt.SubsetSum(150, 37), "selection": gt.Boltzmann(0.03)},
    "subset sum by rank": {
        "problem": gt.SubsetSum(100, 30),
        "population": 100,
        "generations": 60,
        "mutation": 0.01,
        "selection": gt.Tournament(2),
    },
    "ties in tournaments": {
        "problem": gt.Perceptron(101, batch=2),
        "population": 300,
        "generations": 60,
        "mutation": 0.01,
        "selection": gt.Tournament(5),
    },
    "storage": {
        "problem": gt.Storage(101, 20, "square", 7),
        "selection": gt.NoSelection(),
        "crossover": gt.NoCrossover(),
    },
    "no generations": {"generations": 0},
    "many sites": {
        "problem": gt.OneMax(10**6),
        "generations": 4,
        "mutation": 1e-6,
        "crossover": UNLINKED,
    },
    "many members": {"population": 10**5, "selection": gt.Tournament(2), "mutation": 0},
}


def excess(experiment):
    """Return each curve's largest distance from simulation, less its bound and 4.5 errors."""
    work = experiment.population * (experiment.generations + 1) * (experiment.problem.length + 500)
    simulated = gt.simulate(experiment, int(np.clip(3e9 / work, 30, 3000)))
    return {
        name: np.max(abs(x.mean - simulated[name].mean) - x.bound - 4.5 * simulated[name].se)
        / (np.ptp(x.mean) or 1)
        for name, x in gt.predict(experiment).items()
    }


@pytest.mark.parametrize("name", ANSWERED)
def test_every_curve_lies_within_its_bound(ga, name):
    found = excess(ga.but(**ANSWERED[name]))
    assert max(found.values()) < 1e-3, found


def test_the_bound_is_needed(ga, monkeypatch):
    experiment = ga.but(problem=gt.OneMax(300), selection=gt.Boltzmann(0.5))
    assert max(excess(experiment).values()) < 1e-3
    monkeypatch.setattr(bounds.Evidence, "bound", lambda self, name: 0 * self.curves[name])
    assert excess(experiment)["q"] > 0.005


def test_an_everyday_bound_is_narrow_and_is_written_out(ga):
    curves = gt.predict(ga.but(generations=100))
    assert all(curves[n].bound.max() < 0.025 * np.ptp(curves[n].mean) for n in bounds.MAIN)
    assert "generation,k1,k1_bound,k2,k2_bound," in curves.to_csv()


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"population": 4}, "families"),
        ({"selection": gt.Boltzmann(3)}, "families|strong selection"),
        ({"noise": gt.Noise(relative_variance=100)}, "families"),
        ({"crossover": gt.NoCrossover()}, "light crossover"),
        ({"noise": gt.Noise(variance=1e20), "selection": gt.Tournament(2)}, "moves too little"),
        (
            {
                "problem": gt.Perceptron(21),
                "population": 100,
                "generations": 200,
                "mutation": 0.02,
                "selection": gt.Boltzmann(0.2),
            },
            "members are perfect",
        ),
        ({"crossover": gt.OnePoint(), "selection": gt.Tournament(3)}, "neighbouring sites"),
        (
            {"problem": gt.Paramagnet(100, [1] * 12 + [0.03] * 88), "population": 200},
            "large ones hide the small",
        ),
        ({"problem": gt.Paramagnet(100, [100] + [1] * 99)}, "uneven sites"),
        (
            {
                "problem": gt.Paramagnet(100, [1] * 20 + [1e-4] * 80),
                "population": 200,
                "generations": 100,
                "selection": gt.Tournament(2),
            },
            "cannot resolve",
        ),
    ],
)
def test_what_cannot_be_bounded_is_refused_with_its_cause(ga, changes, cause):
    with pytest.raises(gt.TheoryError, match=rf"within 10% .*({cause}).*simulate"):
        gt.predict(ga.but(**changes))


@pytest.mark.parametrize("strength", [5, 30, 70, 100, 1e4, 1e20])
@pytest.mark.parametrize(
    "problem", [gt.OneMax(1000), gt.Perceptron(101), gt.SubsetSum(100, 20)], ids=repr
)
def test_no_strength_is_so_great_that_it_is_answered_again(ga, problem, strength):
    with pytest.raises(gt.TheoryError):
        gt.predict(ga.but(problem=problem, selection=gt.Boltzmann(strength)))


def test_mutation_that_mostly_inverts_is_refused(ga):
    with pytest.raises(gt.TheoryError, match=r"rate 0\.9, only up to 0\.5"):
        gt.predict(ga.but(mutation=0.9))


def test_a_refusal_names_the_longest_run_that_can_be_answered(ga):
    experiment = ga.but(
        problem=gt.OneMax(1000),
        population=20,
        generations=300,
        mutation=2e-5,
        selection=gt.Boltzmann(0.85),
        crossover=UNLINKED,
    )
    with pytest.raises(gt.TheoryError, match=r"It can for \d+ generations") as refusal:
        gt.predict(experiment)
    longest = int(re.search(r"for (\d+) generations", str(refusal.value))[1])
    assert len(gt.predict(experiment.but(generations=longest))["q"].bound) == longest + 1


def test_every_sign_has_a_meaning_and_a_use():
    assert {sign for doubts in bounds.DOUBTS.values() for sign in doubts} | {"floor"} == set(
        MEANINGS
    )


def test_a_million_of_each_follow_the_infinite_population(ga):
    """There a binary tournament gains sqrt(k2 / pi), so that k1 / N is a sine."""
    length = 10**6
    experiment = ga.but(
        problem=gt.OneMax(length),
        population=10**6,
        generations=300,
        mutation=0,
        selection=gt.Tournament(2),
        crossover=UNLINKED,
    )
    k1 = gt.predict(experiment)["k1"]
    assert k1.mean == pytest.approx(length * np.sin(k1.axis / np.sqrt(np.pi * length)), rel=1e-3)


@pytest.mark.parametrize("selection", [gt.Boltzmann(0.3), gt.Tournament(2)], ids=repr)
def test_a_million_of_each_are_answered_though_the_variance_hardly_moves(ga, selection):
    huge = ga.but(problem=gt.OneMax(10**6), population=10**6, mutation=1e-6, selection=selection)
    k2 = gt.predict(huge)["k2"]
    assert k2.bound.max() < 0.025 * np.ptp(k2.mean)


def test_the_units_of_the_weights_do_not_matter(ga):
    weights = np.linspace(0.1, 1, 100)
    small, large = (
        gt.predict(ga.but(problem=gt.Paramagnet(100, x * weights))) for x in (1e-19, 1e19)
    )
    assert small["q"].mean == pytest.approx(large["q"].mean, abs=1e-4)
    assert small["k1"].bound * 1e38 == pytest.approx(large["k1"].bound, rel=0.05)
