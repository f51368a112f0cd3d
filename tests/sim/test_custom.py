"""The user's own fitness function."""

import functools
import random
import types
from dataclasses import dataclass

import numba
import numpy as np
import pytest

import gatheory as gt
from gatheory.sim.runs import run_block
from gatheory.sim.stages import custom


def count(genome):
    total = 0
    for allele in genome:
        total += allele
    return total


@dataclass
class Unhashable:
    def __call__(self, genome):
        return sum(genome.tolist())


def spoils_its_argument(genome):
    ones = genome.sum()
    genome[:] = 7
    return ones


def compiles(function, length=100):
    source = custom._Source(custom._fingerprint(function, (), set()), length, function)
    return custom._compiled(source) is not None


def scores(ga, function, length=100):
    experiment = ga.but(problem=gt.Custom(length, function), population=5, generations=2)
    runs = run_block(experiment, 0, range(2), keep=[2])
    return runs.fitness(2), np.sum(runs.alleles(2) > 0, 2)


@pytest.mark.parametrize(
    ("function", "compiled"),
    [
        (count, True),
        (numba.njit(count), True),
        (np.sum, True),
        (spoils_its_argument, True),
        (lambda genome: str(genome.tolist()).count("1"), False),
        (functools.partial(count), False),
        (Unhashable(), False),
    ],
)
def test_any_function_scores_its_genome(ga, function, compiled):
    assert np.array_equal(*scores(ga, function, 300))
    assert compiles(function, 300) == compiled


def test_code_that_compiles_to_something_else_runs_as_python():
    assert not compiles(lambda genome: genome.sum() + random.random())


PATTERN = np.random.default_rng(5).integers(2, size=100)


def product(genome):
    value = 1
    for site in range(100):
        value *= 1 + int(genome[site] == PATTERN[site])
    return value / 2.0**100


@pytest.mark.parametrize(
    "function",
    [
        product,
        lambda genome: int((genome == PATTERN).sum()) ** 10 / 100.0**10,
        lambda genome: (1 << int((genome == PATTERN).sum())) / 2.0**100,
        lambda genome: -(2 ** (70 - int((genome == PATTERN).sum()))),
    ],
)
def test_integers_that_outgrow_64_bits_only_in_good_genomes(ga, function):
    experiment = ga.but(
        problem=gt.Custom(100, function), selection=gt.Tournament(4), generations=30
    )
    runs = run_block(experiment, 0, range(2), keep=[30])
    genomes = (runs.alleles(30) > 0).astype(int)
    assert compiles(function)
    assert (genomes == PATTERN).sum(2).min() > 80
    assert runs.fitness(30).tolist() == [[function(genome) for genome in run] for run in genomes]


def test_an_edited_function_is_never_served_stale(ga):
    weights, settings, offset = np.ones(100), types.ModuleType("settings"), 0
    settings.bonus = 0
    scope = {"weights": weights, "settings": settings, "factor": 1}
    exec("def f(x): return factor * (weights * x).sum() + settings.bonus", scope)
    function = scope["f"]

    def check(factor, bonus, function=function):
        fitness, ones = scores(ga, function)
        assert np.array_equal(fitness, factor * ones + bonus)
        assert compiles(function)

    check(1, 0)
    weights *= 2
    check(2, 0)
    scope["factor"], settings.bonus = 3, 5
    check(6, 5)
    function.__code__ = (lambda x: -x.sum()).__code__
    check(-1, 0)
    closure = lambda genome: genome.sum() + offset  # noqa: E731
    check(1, 0, closure)
    offset = 4
    check(1, 4, closure)


@pytest.mark.parametrize("wrap", [lambda f: f, functools.partial], ids=["compiled", "python"])
@pytest.mark.parametrize(
    ("function", "message", "cause"),
    [
        (lambda x: 1 // int(x.sum() < 70) + x.sum(), "raised ZeroDivisionError", ZeroDivisionError),
        (lambda x: x.sum() + x[x.sum() + 30], "raised IndexError", IndexError),
        (lambda x: x.sum() if x.sum() < 70 else np.nan, "got nan on the genome [01]{100}", None),
        (lambda x: -np.inf, "got -inf", None),
        (lambda x: (1,), r"one number .* got \(1,\)", None),
        (lambda x: None, "got None", None),
    ],
)
def test_a_failure_reaches_the_user_with_its_cause(ga, wrap, function, message, cause):
    with pytest.raises(gt.GatheoryError, match=message) as error:
        gt.simulate(ga.but(problem=gt.Custom(100, wrap(function))), 40, jobs=2)
    assert isinstance(error.value.__cause__, cause or type(None))


@pytest.mark.parametrize("wrap", [lambda f: f, functools.partial], ids=["compiled", "python"])
def test_threads_and_dask_change_no_bit(ga, wrap, require, tmp_path):
    distributed, weights = require("distributed"), np.arange(100.0)
    experiment = ga.but(problem=gt.Custom(100, wrap(lambda genome: (weights * genome).sum())))
    expected = gt.simulate(experiment, 40, jobs=1).to_csv()
    assert gt.simulate(experiment, 40, jobs=3).to_csv() == expected
    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": str(tmp_path)}
    with distributed.Client(n_workers=1, threads_per_worker=2, **options) as client:
        assert gt.simulate(experiment, 40, executor=client.get_executor()).to_csv() == expected
