"""Every record and every field changes a prediction, is known not to, or is refused by name."""

import re
from typing import get_args

import msgspec
import numpy as np
import pytest

import gatheory as gt
from gatheory.model.operators import Crossover, Mutation, Selection
from gatheory.model.problems import Problem
from gatheory.model.survival import Survival
from gatheory.theory import bounds

SLOTS = {
    "problem": Problem,
    "selection": Selection,
    "crossover": Crossover,
    "mutation": Mutation,
    "survival": Survival,
    "noise": gt.Noise,
}
RECORDS = {kind: slot for slot, kinds in SLOTS.items() for kind in get_args(kinds) or [kinds]}
# For each field, a value that it takes if it has no default, and another one.
VALUES = {
    "batch": (None, 40),
    "bias": (None, 0.3),
    "block": (3, 7),
    "count": (1, 2),
    "cuts": (None, "with-both"),
    "distinct": (None, True),
    "dominant_sites": (None, 9),
    "error": (None, "square"),
    "fitness": (np.sum, np.max),
    "flip_at": (1, 2),
    "flip_count": (5, 9),
    "flips": (1, 2),
    "generations": (None, 4),
    "keep": (0.5, 0.7),
    "length": (21, 63),
    "match_population": (None, 20),
    "offset": (None, 9),
    "offspring": (50, 50),
    "paired": (None, True),
    "patterns": (5, 9),
    "population": (None, 60),
    "probability": (None, 0.5),
    "rate": (0.01, 0.02),
    "redraw": (None, True),
    "relative_variance": (None, 1),
    "replace": (None, "the other"),
    "sampling": (None, "the other"),
    "shift": (None, "worst"),
    "size": (None, 3),
    "start_below": (None, 2),
    "strength": (0.1, 0.2),
    "target": (4, 6),
    "ties": (None, "older"),
    "units": (None, "ones"),
    "variance": (None, 9),
    "weights": (None, range(1, 22)),
}
# As docs/refined.md says, under "The region".
NO_DIFFERENCE = {
    "refined": {"paired", "NoCrossover.probability"},
    "thesis": {"paired", "NoCrossover.probability", "Tournament.replace", "Storage.length"},
}
FIELDS = [
    (kind, field)
    for kind in (gt.Experiment, *RECORDS)
    for field in msgspec.structs.fields(kind)
    if kind is not gt.Experiment or field.name not in SLOTS
]


@pytest.fixture(autouse=True)
def _any_bound_will_do(monkeypatch):
    monkeypatch.setattr(bounds, "WIDEST", np.inf)


def plain(kind):
    required = (field.name for field in msgspec.structs.fields(kind) if field.required)
    return kind(**{name: VALUES[name][0] for name in required})


def around(record, ga, model):
    """Return an experiment that has a record, among operators that go with it."""
    if isinstance(record, gt.Storage):  # From a random start, no curve depends on the length.
        record = record.but(start_below=record.start_below or 3)
    company = {
        gt.Diploid: {"crossover": gt.BitSimulated()},
        gt.Switching: {"crossover": gt.BitSimulated()},
        gt.Storage: {"selection": gt.NoSelection(), "crossover": gt.NoCrossover()},
        gt.Proportional: {"problem": gt.OneMax(21, "ones" if model == "refined" else "spins")},
    }
    return ga.but(generations=3, **company.get(type(record), {}), **{RECORDS[type(record)]: record})


def outcome(experiment, model):
    try:
        return {
            name: x.mean.round(11).tolist() for name, x in gt.predict(experiment, model).items()
        }
    except gt.TheoryError as refusal:
        return str(refusal)


@pytest.mark.parametrize("model", NO_DIFFERENCE)
@pytest.mark.parametrize("slot", sorted(SLOTS.keys() - {"noise"}))
def test_a_record_has_a_prediction_of_its_own_or_is_refused_by_name(ga, slot, model):
    predictions = []
    for kind in get_args(SLOTS[slot]):
        record = gt.NoSelection("roulette") if kind is gt.NoSelection else plain(kind)
        found = outcome(around(record, ga, model), model)
        if isinstance(found, str):
            assert f"the {model} model does not cover {slot}={kind.__name__}(" in found
        else:
            assert found not in predictions, kind
            predictions.append(found)
    assert predictions


@pytest.mark.parametrize("model", NO_DIFFERENCE)
@pytest.mark.parametrize(
    ("kind", "field"), FIELDS, ids=[f"{kind.__name__}.{field.name}" for kind, field in FIELDS]
)
def test_a_field_matters_or_is_known_not_to_or_is_refused_by_name(ga, kind, field, model):
    name, value = field.name, VALUES[field.name][1]
    if value == "the other":
        value = {"roulette": "universal", "universal": "roulette"}.get(
            field.default, not field.default
        )
    if kind is gt.Experiment:
        experiments = ga.but(generations=3), ga.but(generations=3).but(**{name: value})
    else:
        records = plain(kind), plain(kind).but(**{name: value})
        experiments = [around(record, ga, model) for record in records]
    before, after = (outcome(experiment, model) for experiment in experiments)
    if isinstance(after, str):
        assert re.search(rf"does not cover .*({name}|={kind.__name__}\().*; use simulate", after)
    else:
        same = {name, f"{kind.__name__}.{name}"} & NO_DIFFERENCE[model]
        assert (before == after) == bool(same)


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({"population": 1}, "a population of one"),
        ({"selection": gt.Tournament(sampling="dealt")}, "dealt sampling"),
        ({"problem": gt.Diploid(100)}, "diploid problem except"),
        ({"problem": gt.Storage(101, 9)}, "storage with selection"),
        (
            {"problem": gt.Perceptron(99, match_population=9), "noise": gt.Noise(variance=1)},
            "scheduled batch with noise",
        ),
        ({"problem": gt.SubsetSum(99, 25), "noise": gt.Noise(variance=1)}, "fixed noise variance"),
        ({"problem": gt.Paramagnet(3, [0, 0, 0])}, "all zero"),
        ({"problem": gt.Paramagnet(3, [1, 2, 3]), "crossover": gt.OnePoint()}, "own weights"),
        ({"selection": gt.Proportional()}, "negative fitness"),
        ({"selection": gt.Proportional("worst"), "noise": gt.Noise(variance=1)}, "without noise"),
        (
            {"problem": gt.Switching(100, 5, 5), "crossover": gt.BitSimulated(probability=0.5)},
            "of every child",
        ),
        (
            {"problem": gt.Diploid(100), "mutation": gt.BitFlip(0.01, probability=0.5)},
            "mutation probability",
        ),
        (
            {
                "problem": gt.Storage(100, 9),
                "selection": gt.NoSelection(),
                "crossover": gt.NoCrossover(),
            },
            "even length 100",
        ),
    ],
)
def test_an_uncovered_combination_is_named(ga, changes, named):
    with pytest.raises(gt.TheoryError, match=rf"does not cover .*{named}.*; use simulate"):
        gt.predict(ga.but(**changes))
