"""Why a GA differs from its experiment. These are leads for the reader, and decide no verdict."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from gatheory.audit.histories import Sample, agreement
from gatheory.audit.naming import spell
from gatheory.model.curves import Floats
from gatheory.model.errors import GatheoryError
from gatheory.model.experiment import Experiment
from gatheory.model.operators import (
    BitFlip,
    Flips,
    NoCrossover,
    NoSelection,
    OnePoint,
    Proportional,
    Ranking,
    Tournament,
    Truncation,
    TwoPoint,
    Uniform,
)
from gatheory.model.problems import OneMax
from gatheory.model.record import Record
from gatheory.model.survival import Comma, Elite, Plus, Replace, ReplaceRandom
from gatheory.sim.ensemble import run

_FITS = np.log(0.01)
_SCREENED = 8  # generations, on which most other experiments can be ruled out cheaply


def misreadings(experiment: Experiment, theirs: Sample, ours: Sample) -> list[str]:
    """Explain a sample whose curves differ because they measure something else, if they do."""
    if all((curves == curves[0]).all() for curves in theirs.values()):
        return []
    return _other_units(experiment, theirs, ours) or _other_way(theirs, ours)


def causes(
    experiment: Experiment, theirs: Sample, ours: Sample, first: int, seed: int
) -> list[str]:
    """Explain a sample whose curves `first` differ from ours in some generation."""
    if all((curves == curves[0]).all() for curves in theirs.values()):
        return ["every seed gives the same run: the GA must draw its random numbers from the seed"]
    if not first:
        return [_start(theirs, ours)]
    leads = [f"the start is right, and the curves first differ in generation {first}"]
    if nearby := _nearby(experiment, theirs, seed):
        return [*leads, f"the runs fit experiment.but({nearby})"]
    late = (
        ". If they pass, look at what one generation leaves to the next: a stored fitness that is "
        "not updated, or genomes that share memory"
    )
    return [
        *leads,
        "no experiment with one setting changed fits. Test each operator alone, with "
        f"audit.selection, audit.crossover and audit.mutation{late if first > 1 else ''}",
    ]


def _other_way(theirs: Sample, ours: Sample) -> list[str]:
    for name in sorted(theirs.keys() & {"k1", "best"}, reverse=True)[:1]:
        moved, due = (x[name][:, -1].mean() - x[name][:, 0].mean() for x in (theirs, ours))
        if abs(due) > ours[name][:, -1].std() and moved / due < -0.5:
            return [
                f"{name} moves by {moved:+.3g}, and should move by {due:+.3g}: the GA seems to "
                "minimise, or to report a cost. In an experiment, higher fitness is better"
            ]
    return []


def _readings(name: str, experiment: Experiment) -> dict[str, Callable[[Floats], Floats]]:
    """Return other common forms of a curve, each as a function of ours."""
    length, size = experiment.problem.length, experiment.genomes
    order = {"k2": 2, "k3": 3, "k4": 4}.get(name, 1)
    readings: dict[str, Callable[[Floats], Floats]] = {}
    if name == "q":
        return {"pairing each genome also with itself": lambda q: q + (1 - q) / size}
    if experiment.problem == OneMax(length):
        ones = "ones, 0 to N: say so with OneMax(length, units='ones')"
        readings[ones] = lambda x: (x + length * (order == 1)) / 2**order
        readings["a share of ones, 0 to 1"] = lambda x: (x / length + (order == 1)) / 2**order
    if experiment.problem == OneMax(length, "ones"):
        spins = "spins, -N to N: say so with OneMax(length, units='spins')"
        readings[spins] = lambda x: x * 2**order - length * (order == 1)
    if name == "best":
        readings["the best so far, not the best of each generation"] = lambda x: (
            np.maximum.accumulate(x, 1)
        )
    if name == "k2" and size > 1:
        readings["a standard deviation, not a variance"] = lambda x: np.sqrt(x.clip(0))
        readings["divided by P - 1, not P"] = lambda x: x * size / (size - 1)
    return readings | {
        "divided by the length": lambda x: x / length**order,
        "a cost, with the other sign": lambda x: x * (-1) ** order,
        "a cost, the length less the fitness": lambda x: x * (-1) ** order + length * (order == 1),
    }


def _other_units(experiment: Experiment, theirs: Sample, ours: Sample) -> list[str]:
    def fits(name: str, curves: Floats) -> bool:
        return (
            agreement({name: theirs[name]}, {**ours, name: curves}, experiment.generations) > _FITS
        )

    found: dict[str, list[str]] = {}
    for name in (name for name in theirs if not fits(name, ours[name])):
        readings = _readings(name, experiment).items()
        words = next((words for words, form in readings if fits(name, form(ours[name]))), None)
        if words is None:
            return []
        found.setdefault(words, []).append(name)
    return [
        f"other units: the runs fit if we read {' and '.join(x)} as {words}"
        for words, x in found.items()
    ]


def _start(theirs: Sample, ours: Sample) -> str:
    if "k2" in theirs and not theirs["k2"][:, 0].any() and ours["k2"][:, 0].any():
        return "the start is not random: all members of the first population score the same"
    if all((curves[:, 0] == curves[:, -1]).all() for curves in theirs.values()):
        return "the last generation equals the first: store a copy of each population"
    later = {name: ours[name][:, 1:] for name in ours}
    if (generations := next(iter(later.values())).shape[1]) and agreement(
        theirs, later, generations - 1
    ) > _FITS:
        return "the curves begin a generation late: the first must be the initial population"
    return (
        "generation 0 already differs: the start is not random (every allele must be an "
        "independent fair coin), or the fitness is another function or in other units"
    )


def _nearby(experiment: Experiment, theirs: Sample, seed: int) -> str:
    """Return the changes of one setting that fit best, as they would be typed."""
    candidates = {}
    for setting, record, options in _changes(experiment):
        for change in [
            {key: x} for key in options if hasattr(record, key) for x in options[key]
        ] or [{}]:
            with suppress(GatheoryError):
                if (changed := experiment.but(**{setting: record.but(**change)})) != experiment:
                    value = getattr(changed, setting)
                    candidates[
                        f"{setting}={spell(value) if isinstance(value, Record) else value}"
                    ] = changed
    runs = 4 * min(len(next(iter(theirs.values()))), 500)
    for generations in dict.fromkeys(
        [min(_SCREENED, experiment.generations), experiment.generations]
    ):
        scores = {}
        for words, changed in candidates.items():
            with suppress(GatheoryError):
                ours = run(changed.but(generations=generations), runs, seed=seed)
                scores[words] = agreement(theirs, ours, generations)
        best = sorted((words for words in scores if scores[words] > _FITS), key=scores.__getitem__)
        candidates = {words: candidates[words] for words in reversed(best)}
    return "), or .but(".join(list(candidates)[:3])


def _changes(experiment: Experiment) -> Iterator[tuple[str, Record, dict[str, Any]]]:
    """Yield common slips: a setting, a record for it, and values to try in each of its fields."""
    selection, crossover, mutation = (
        experiment.selection,
        experiment.crossover,
        experiment.mutation_operator,
    )

    def around(record: Record, field: str, *factors: float) -> list[float]:
        return [float(f"{getattr(record, field, 0) * factor:.3g}") for factor in factors]

    chances, either = (1, 0.9, 0.7, 0.5, 0.2, round(1 - crossover.probability, 6)), (False, True)
    rates = around(mutation, "rate", 0.1, 0.25, 0.5, 0.7, 0.9, 1.1, 1.25, 1.5, 2, 4)
    size = getattr(selection, "size", 2)
    yield "mutation", mutation, {"rate": rates, "probability": chances, "flips": (1, 2, 3)}
    yield (
        "crossover",
        crossover,
        {"paired": either, "probability": chances, "bias": (0.5, 0.25, 0.1)},
    )
    yield (
        "survival",
        experiment.survival,
        {"ties": ("newer", "older", "random"), "distinct": either},
    )
    yield (
        "selection",
        selection,
        {
            "size": (2, 3, 4, 5, size - 1, size + 1),
            "replace": either,
            "sampling": ("roulette", "universal", "dealt"),
            "strength": around(selection, "strength", 0.5, 0.8, 1.25, 2),
            "keep": around(selection, "keep", 0.5, 0.8, 1.25, 2),
            "shift": ("none", "worst"),
        },
    )
    shared: Any = {"paired": crossover.paired, "probability": crossover.probability}
    brood = getattr(experiment.survival, "offspring", experiment.children)
    same_brood = (
        Plus(brood),
        Comma(brood),
        ReplaceRandom(brood),
        Elite(max(1, experiment.population - brood)),
    )
    others: dict[str, list[Record]] = {
        "mutation": [BitFlip(0), BitFlip(float(f"{1 / experiment.problem.length:.3g}")), Flips(1)],
        "crossover": [NoCrossover(), Uniform(**shared), OnePoint(**shared), TwoPoint(**shared)],
        "survival": [Replace(), Elite(1), Elite(2), Plus(experiment.population), *same_brood],
        "selection": [
            NoSelection("roulette"),
            Tournament(2),
            Ranking(),
            Truncation(0.5),
            Proportional(),
        ],
    }
    yield from ((setting, record, {}) for setting, records in others.items() for record in records)
