"""The theory against values that were computed independently, in higher precision."""

from itertools import product
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import binom

import gatheory as gt
from gatheory.model.patterns import error_probabilities
from gatheory.model.schedules import optimal_batch
from gatheory.theory import cumulants, density, expansions, operators, replica, storage
from gatheory.theory.bit_simulated import select_sites
from gatheory.theory.recording import diploid_mean_fitness
from gatheory.theory.selection import Members, select, select_to_first_order
from gatheory.theory.sites import Genotypes, Sites
from gatheory.theory.weights import boltzmann


def table(name):
    return np.loadtxt(Path(__file__).parents[1] / "data" / name, delimiter=",", skiprows=2).tolist()


@pytest.mark.parametrize("row", table("boltzmann_selection.csv"), ids=lambda row: str(row[:4]))
def test_boltzmann_selection(row):
    k3, k4, size, beta, *expected = row
    selected = select(boltzmann(np.array([0, 1, k3, k4]), beta), int(size))
    assert np.append(*selected) == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize("row", table("expected_maximum.csv"), ids=lambda row: str(row[:3]))
def test_expected_maximum(row):
    k3, k4, size, expected = row
    assert density.best_member(np.array([0, 1, k3, k4]), size) == pytest.approx(expected, abs=1e-7)


def test_duplication_in_one_max():
    phenotypes = np.arange(-20.0, 21, 2)
    members = Members(
        binom.pmf(np.arange(21), 20, 0.8),
        np.exp(0.1 * phenotypes),
        phenotypes ** cumulants.ORDERS[:, None],
    )
    assert members.duplicated_mean() == pytest.approx(14.258894127783515)
    assert select_to_first_order(members, 100).duplication * np.exp(0.09) == pytest.approx(
        0.012249349202185742
    )


def test_perceptron_learning():
    expected = [0.06419107997960725, 0.15937189535165167, 0.3368900165943534]
    assert error_probabilities(155)[[1, 10, 40]] == pytest.approx(expected, rel=1e-12)
    assert error_probabilities(154)[10] == pytest.approx(0.15937189535165167, rel=1e-12)
    assert optimal_batch(0.25, 0.6, 0.002) / 279 == pytest.approx(0.1471904962906203)


def test_replica_symmetric_solutions():
    assert replica.critical_capacity() == pytest.approx(0.8330785997395792)
    assert replica.saddle_point(0.8330785997395792, 0)[1:] == pytest.approx(
        [0.5639490800845617, 2.5763513190756746]
    )
    discount, q, phi = replica.saddle_point(40 / 341, 1 / 3)
    assert [np.log(discount), q, phi] == pytest.approx(
        [-0.6966703825456617, 0.008252860023928554, 0.008390409558163744]
    )
    assert replica.error_rate_after_mutation(40 / 341, 1 / 3, 0.98) == pytest.approx(
        0.35468, abs=1e-5
    )


def test_annealed_mutation():
    assert replica.annealed_step(0.3, -0.7, 0.8) == pytest.approx(-0.15876362169637612)
    assert replica.annealed_square(0.1, -0.4, 0.8) == pytest.approx(-0.10230237454892288)
    after = storage.mutate_step_error(
        np.array([12, 1, -1.5, 3]), 40, storage.flip_probability(0.98)
    )
    assert after == pytest.approx(
        [13.020296973736318, 3.1492767341639114, -0.16276066059845606, 2.9073219310465124]
    )
    assert storage.mutate_square_error(10, 40, 0.96) == pytest.approx(10.572122052787446)
    assert storage.mutate_square_error(10, 40, 0.96**10) == pytest.approx(14.282399825915864)


def test_diploids():
    series = expansions.diploid(np.array([10, 100, -20, -150]), 0.05, 50)
    assert series == pytest.approx([12.444125, 98.1028125, -37.85])
    tau, signs, ones = np.array([0.3, -0.5, 0.7]), np.array([1, -1, 1]), np.ones(3)
    assert diploid_mean_fitness(tau.sum(), signs @ tau**2 / 3, 3, 1) == pytest.approx(0.835)
    means, squares = select_sites(
        Genotypes(np.array([ones, signs, -ones])), ones, tau[:, None], ones[:, None], 0.4, 50
    )
    assert [means.sum(), signs @ means, squares.mean(), signs @ squares / 3] == pytest.approx(
        [0.7165323586953677, 1.5116541874032614, 0.2865101176209687, 0.1707463965491558]
    )


@pytest.mark.parametrize("bias", [0.5, 0.2])
def test_crossover_with_its_remainder_matches_enumeration(bias):
    rng = np.random.default_rng(0)
    alleles, weights = rng.choice([-1.0, 1.0], (7, 5)), rng.random(5)
    masks = np.array(list(product([True, False], repeat=5)))
    children = np.where(masks[:, None, None], alleles[:, None], alleles) @ weights
    chances = np.repeat(np.prod(np.where(masks, bias, 1 - bias), 1), 49) / 49
    before = cumulants.of_distribution(alleles @ weights, np.array(1 / 7))
    unlinked = Sites(weights, np.ones(5)).cumulants(alleles.mean(0) ** cumulants.ORDERS[:, None])
    after = operators.cross(before, gt.Uniform(bias), unlinked) + operators.crossover_remainder(
        alleles, weights, bias
    )
    assert after == pytest.approx(cumulants.of_distribution(children.ravel(), chances), abs=1e-12)
