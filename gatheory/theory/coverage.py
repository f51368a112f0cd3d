"""Which experiments each model has equations for. Whatever is not listed here is refused."""

from collections.abc import Iterator, Mapping
from typing import Literal

import msgspec

from gatheory.model.errors import TheoryError
from gatheory.model.experiment import Experiment, Noise
from gatheory.model.operators import (
    BitFlip,
    BitSimulated,
    Boltzmann,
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
from gatheory.model.problems import (
    Diploid,
    OneMax,
    Paramagnet,
    Perceptron,
    Storage,
    SubsetSum,
    Switching,
)
from gatheory.model.record import Record
from gatheory.theory.sites import offset_of

Model = Literal["refined", "thesis"]
_Fields = Mapping[type[Record], str]

# The records that a model knows, each with the fields that may differ from their defaults.
_THESIS: _Fields = {
    Experiment: "problem population generations mutation selection crossover noise",
    Noise: "variance relative_variance",
    OneMax: "length",
    Paramagnet: "length weights",
    SubsetSum: "length target weights",
    Perceptron: "length batch match_population",
    Diploid: "length dominant_sites",
    Switching: "length flip_at flip_count",
    Storage: "length patterns error start_below",
    Boltzmann: "strength sampling",
    Tournament: "size replace sampling",
    Ranking: "offset sampling",
    Truncation: "keep sampling",
    NoSelection: "sampling",
    Uniform: "bias paired",
    BitSimulated: "paired",
    NoCrossover: "paired probability",
    BitFlip: "rate redraw",
}
_REFINED: _Fields = {
    **_THESIS,
    OneMax: "length units",
    Proportional: "shift sampling",
    Uniform: "bias paired probability",
    BitSimulated: "paired probability",
    OnePoint: "cuts paired probability",
    TwoPoint: "cuts replace paired probability",
    BitFlip: "rate redraw probability",
}
_COVERED: Mapping[Model, _Fields] = {"thesis": _THESIS, "refined": _REFINED}
_LARGEST_STORAGE = 20_000  # Its first population takes a table over all pairs of stabilities.


def check_covered(experiment: Experiment, model: Model) -> None:
    """Raise unless a model has equations for this problem and these operators together."""
    for reasons in (_unlisted(experiment, _COVERED[model]), _combinations(experiment, model)):
        for reason in reasons:
            raise TheoryError(f"the {model} model does not cover {reason}; use simulate")


def _unlisted(record: Record, covered: _Fields) -> Iterator[str]:
    for field in msgspec.structs.fields(record):
        value = getattr(record, field.name)
        if value == field.default:
            continue
        unknown = isinstance(value, Record) and type(value) not in covered
        if unknown or field.name not in covered[type(record)].split():
            owner = "" if isinstance(record, Experiment) else f"{type(record).__name__} with "
            yield f"{owner}{field.name}={value!r}"
        elif isinstance(value, Record):
            yield from _unlisted(value, covered)


def _combinations(experiment: Experiment, model: Model) -> Iterator[str]:
    problem, selection, crossover = experiment.problem, experiment.selection, experiment.crossover
    if experiment.population == 1:
        yield "a population of one"
    share = experiment.mutation_operator.probability
    if isinstance(problem, Storage | Diploid | Switching) and share != 1:
        yield f"a {problem.kind()} problem with a mutation probability of {share}"
    if isinstance(problem, Storage):
        if selection != NoSelection() or not isinstance(crossover, NoCrossover):
            yield "storage with selection or crossover, only under mutation"
        if (largest := max(problem.length, problem.patterns)) > _LARGEST_STORAGE:
            yield f"storage at size {largest}, only up to {_LARGEST_STORAGE}"
        if model == "refined" and problem.error == "step" and problem.length % 2 == 0:
            yield f"the step error at the even length {problem.length}, only at odd ones"
        return

    mutation = experiment.mutation_operator
    if model == "refined" and isinstance(mutation, BitFlip) and mutation.flip_rate > 0.5:
        yield f"mutation at rate {mutation.flip_rate}, only up to 0.5"
    if selection.sampling != "roulette":
        yield f"{selection.sampling} sampling, only roulette"
    quiet = experiment.noise == Noise()
    if model == "refined" and experiment.match_population and not quiet:
        yield "a scheduled batch with noise on top"
    if model == "refined" and isinstance(problem, SubsetSum) and experiment.noise.variance:
        yield "a subset sum with a fixed noise variance, which swamps some runs long before others"
    if isinstance(problem, Diploid | Switching):
        unlinked = isinstance(crossover, BitSimulated) and crossover.probability == 1
        if not (isinstance(selection, Boltzmann) and unlinked and quiet):
            yield (
                f"a {problem.kind()} problem except with boltzmann selection, bit-simulated "
                "crossover of every child, and no noise"
            )
    if isinstance(selection, Proportional):
        if not (isinstance(problem, OneMax | Paramagnet) and quiet):
            yield "proportional selection except on a onemax or paramagnet problem without noise"
        if selection.shift == "none" and not offset_of(problem):
            yield "proportional selection on negative fitness: set its shift, or count in ones"
    if isinstance(problem, Paramagnet | SubsetSum) and problem.weights is not None:
        if not any(problem.weights):
            yield "weights that are all zero"
        if isinstance(crossover, OnePoint | TwoPoint):  # The model forgets the order of sites.
            yield f"{crossover.kind()} crossover with your own weights"
