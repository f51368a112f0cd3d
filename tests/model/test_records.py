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


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"population": 51, "crossover": gt.Uniform(paired=True)}, "even population; got 51"),
        ({"selection": gt.Proportional()}, "selection must be Boltzmann"),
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
