import pickle
from itertools import combinations, product

import numpy as np
import pytest

import gatheory as gt
from gatheory.model.patterns import error_probabilities


def test_numpy_values_become_plain_and_hashable():
    problem = gt.Paramagnet(np.int64(2), np.array([1, 2], np.float32))
    assert {problem} == {gt.Paramagnet(2, (1.0, 2.0))}
    assert pickle.loads(pickle.dumps(problem)) == problem


def test_equal_experiments_have_equal_text(ga):
    spelt_out = ga.but(noise=gt.Noise(variance=0), crossover=gt.Uniform(float("0.5"), paired=False))
    assert spelt_out.to_json() == pickle.loads(pickle.dumps(ga)).to_json() == ga.to_json()
    assert ga.but(mutation=gt.BitFlip(0.005), survival=gt.Replace()).to_json() == ga.to_json()


def test_a_whole_number_may_be_written_as_a_float(ga):
    assert ga.but(population=1e2).to_json() == ga.but(population=100).to_json()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"selection": gt.Uniform()}, "selection must be Boltzmann"),
        ({"mutation": "0.1"}, r"mutation must be a number from 0 to 1 or BitFlip"),
        ({"mutation": gt.Flips(101)}, r"at most length \(100\); got 101"),
        ({"problem": gt.OneMax(2), "crossover": gt.TwoPoint()}, "length of at least 3; got 2"),
        ({"problem": gt.OneMax(1), "crossover": gt.OnePoint()}, "length of at least 2; got 1"),
        ({"survival": gt.Elite(50)}, r"below population \(50\); got 50"),
        ({"survival": gt.Comma(49)}, r"at least population \(50\); got 49"),
        ({"survival": gt.ReplaceRandom(51)}, r"at most population \(50\); got 51"),
        ({"problem": gt.Diploid(9), "survival": gt.Elite(1)}, "diploid .* got 'elite'"),
        ({"problem": gt.Diploid(9), "selection": gt.Tournament(sampling="dealt")}, "dealt"),
        ({"crossover": gt.BitSimulated(), "selection": gt.Tournament(sampling="dealt")}, "dealt"),
        ({"crossover": gt.Uniform}, "crossover must be Uniform"),
        ({"selection": gt.Tournament(51, replace=False)}, "at most population"),
        ({"problem": gt.Perceptron(9, match_population=5), "selection": gt.Ranking()}, "boltzmann"),
    ],
)
def test_a_changed_experiment_is_checked_again(changes, message, ga):
    with pytest.raises(gt.GatheoryError, match=message):
        ga.but(**changes)


@pytest.mark.parametrize("replace", [True, False])
def test_tournament_probabilities_match_enumeration(replace):
    entrants = product(range(6), repeat=3) if replace else combinations(range(6), 3)
    wins = np.bincount([max(group) for group in entrants])
    assert gt.Tournament(3, replace).rank_probabilities(6) == pytest.approx(wins / wins.sum())


@pytest.mark.parametrize("length", [1, 2, 7, 10])
def test_error_probabilities_match_enumeration(length):
    patterns = np.array(list(product([-1, 1], repeat=length)))
    students = np.where(np.arange(length) < np.arange(length + 1)[:, None], -1, 1)
    outputs = students @ patterns.T >= 0
    assert error_probabilities(length) == pytest.approx(np.mean(outputs != outputs[0], 1))


def test_curves_print_as_a_table_and_suggest_names(ga):
    curves = gt.predict(ga)
    assert repr(curves).splitlines()[1].split() == ["generation", *ga.statistics]
    with pytest.raises(KeyError, match="did you mean 'best'"):
        curves["bst"]
