"""The simulator runs the same GA as its twin, for every record and every field."""

import runpy
from pathlib import Path
from typing import get_args

import msgspec
import numpy as np
import pytest

import gatheory as gt
from gatheory.model import operators, problems, survival
from gatheory.model.record import Record

Twin = runpy.run_path(str(Path(__file__).with_name("twin.py")))["Twin"]

ANY = gt.NoSelection("roulette")
SMALL = gt.Experiment(
    problem=gt.OneMax(70),
    population=10,
    generations=6,
    mutation=0.02,
    selection=gt.Boltzmann(0.8),
    crossover=gt.Uniform(),
)


def neighbours(genome):
    return np.sum(genome[1:] == genome[:-1])


def case(problem=SMALL.problem, selection=SMALL.selection, crossover=SMALL.crossover, **changes):
    return SMALL.but(problem=problem, selection=selection, crossover=crossover, **changes)


# Between them, the lengths lie on both sides of a word, of a short row, and of a vector.
CASES = {
    "onemax": case(),
    "long": case(gt.OneMax(1100), crossover=gt.Uniform(paired=True)),
    "longer": case(gt.OneMax(2049), population=33, generations=3),
    "paramagnet": case(gt.Paramagnet(257), crossover=gt.Uniform(0.2)),
    "two members": case(gt.Paramagnet(30), population=2, survival=gt.Plus(8)),
    "own weights": case(gt.Paramagnet(64, np.arange(64)), gt.Truncation(0.5, sampling="universal")),
    "subset sum": case(gt.SubsetSum(20, 3.0, np.linspace(-1, 2, 20))),
    "noise": case(gt.OneMax(65), crossover=gt.BitSimulated(), noise=gt.Noise(relative_variance=3)),
    "perceptron": case(gt.Perceptron(21, batch=9), crossover=gt.BitSimulated(probability=0.6)),
    "schedule": case(
        gt.Perceptron(21, match_population=3), gt.Boltzmann(0.5, sampling="universal")
    ),
    "some bit-simulated": case(
        selection=gt.Tournament(2), crossover=gt.BitSimulated(probability=0.5)
    ),
    "infinite batch": case(gt.Perceptron(63), survival=gt.Elite(3)),
    "diploid": case(gt.Diploid(70, 25), crossover=gt.Uniform(0.1, paired=True)),
    "no dominance": case(gt.Diploid(40), gt.Tournament(3), gt.OnePoint("with-start")),
    "switching": case(gt.Switching(70, 3, 66), crossover=gt.BitSimulated(paired=True)),
    "switching survivors": case(gt.Switching(70, 3, 40), survival=gt.Plus(5)),
    "storage": case(gt.Storage(66, 9, "step", 4), crossover=gt.NoCrossover(paired=True)),
    "square": case(gt.Storage(66, 9, "square", 2), gt.NoSelection()),
    "tournament": case(gt.OneMax(9), gt.Tournament(2), population=70),
    "large tournament": case(gt.OneMax(256), gt.Tournament(7, replace=False), population=30),
    "ranking": case(selection=gt.Ranking(-1, sampling="universal"), mutation=0.1, population=30),
    "truncation": case(selection=gt.Truncation(0.3), population=140, noise=gt.Noise(variance=9)),
    "dealt": case(gt.OneMax(128), gt.Tournament(3, sampling="dealt"), gt.TwoPoint(), population=11),
    "roulette": case(
        gt.OneMax(12, "ones"),
        gt.Proportional(),
        gt.OnePoint(paired=True, probability=0.6),
        population=41,
    ),
    "shift": case(gt.OneMax(513), gt.Proportional("worst", sampling="universal"), gt.OnePoint()),
    "negative": case(gt.OneMax(30), gt.Proportional("if-negative"), gt.Uniform(probability=0.3)),
    "leading ones": case(
        gt.LeadingOnes(8),
        gt.Tournament(2),
        gt.TwoPoint("with-both", True, paired=True, probability=0.8),
    ),
    "trap": case(gt.Trap(129, 3), mutation=gt.Flips(2, probability=0.5), survival=gt.Comma(25)),
    "custom": case(gt.Custom(512, neighbours), crossover=gt.TwoPoint("with-end")),
    "redraw": case(
        crossover=gt.NoCrossover(probability=0.5), mutation=gt.BitFlip(0.2, True, probability=0.3)
    ),
    "elite": case(crossover=gt.Uniform(paired=True), mutation=0.2, survival=gt.Elite(1)),
    "noisy comma": case(selection=ANY, noise=gt.Noise(variance=30), survival=gt.Comma(30)),
    "noisy plus": case(selection=ANY, noise=gt.Noise(relative_variance=1), survival=gt.Plus(10)),
    "random replacement": case(selection=gt.Tournament(4), survival=gt.ReplaceRandom(4)),
    "one member": case(gt.OneMax(40), ANY, population=1, mutation=0.05, survival=gt.Plus(20)),
    "distinct": case(
        gt.OneMax(6), gt.Tournament(2), survival=gt.Plus(6, distinct=True), generations=3
    ),
    # Whole numbers make ties, and `q` shows who wins them.
    **{
        f"plus {offspring}, {ties}": case(
            gt.Trap(48, 24),
            ANY,
            population=4,
            mutation=0.03,
            survival=gt.Plus(offspring, ties),
            generations=generations,
        )
        for offspring, generations in ((1, 12), (5, 4))
        for ties in ("newer", "older", "random")
    },
}


@pytest.mark.parametrize("experiment", CASES.values(), ids=CASES)
def test_the_simulator_runs_the_same_ga_as_its_twin(experiment):
    def run(seed):
        return Twin(experiment, np.random.default_rng(seed)).curves()

    verdict = gt.audit.whole_run(run, experiment, alpha=1e-5)
    assert verdict.passed, verdict


def test_the_cases_vary_every_field_of_every_record():
    def settings(record):
        yield type(record), None
        for field in msgspec.structs.fields(record):
            value = getattr(record, field.name)
            if value != field.default:
                yield type(record), field.name
            if isinstance(value, Record):
                yield from settings(value)

    kinds = problems.Problem | operators.Selection | operators.Crossover | operators.Mutation
    records = get_args(kinds | survival.Survival | gt.Noise | gt.Experiment)
    every = {(kind, name) for kind in records for name in (None, *kind.__struct_fields__)}
    assert every <= {each for experiment in CASES.values() for each in settings(experiment)}
