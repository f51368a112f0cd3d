"""The one description of a genetic algorithm that drives both the theory and the simulator."""

from collections.abc import Iterator
from typing import Annotated, assert_never

import msgspec
from msgspec import Meta

from gatheory.model.errors import GatheoryError
from gatheory.model.operators import (
    BitFlip,
    BitSimulated,
    Boltzmann,
    Crossover,
    Flips,
    Mutation,
    OnePoint,
    Selection,
    Tournament,
    TwoPoint,
    cut_places,
)
from gatheory.model.problems import Diploid, Perceptron, Problem
from gatheory.model.record import NonNegative, Probability, Record, Size
from gatheory.model.survival import Comma, Elite, Plus, Replace, ReplaceRandom, Survival

Generations = Annotated[int, Meta(ge=0, le=10**6, description="a whole number from 0 to 1,000,000")]


class Noise(Record, frozen=True, kw_only=True):
    """Gaussian noise on each fitness evaluation, (5.3).

    Give its `variance`, or its `relative_variance` in units of the population's current k2.
    """

    variance: NonNegative = 0.0
    relative_variance: NonNegative = 0.0

    def _check(self) -> None:
        if self.variance and self.relative_variance:
            raise GatheoryError(
                f"give variance or relative_variance, not both; got {self.variance} "
                f"and {self.relative_variance}"
            )


class Experiment(Record, frozen=True, kw_only=True):
    """A genetic algorithm: each generation it records, selects, crosses, mutates and survives.

    A plain number for `mutation` is the chance that an allele flips, and `BitFlip(rate)` is
    stored as that number. For a diploid problem, `population` counts diploids.
    """

    problem: Problem
    population: Size
    generations: Generations
    mutation: Probability | Mutation
    selection: Selection
    crossover: Crossover
    noise: Noise = Noise()
    survival: Survival = Replace()

    @property
    def mutation_operator(self) -> Mutation:
        """The mutation as a record, even if it was given as a number."""
        return self.mutation if isinstance(self.mutation, Mutation) else BitFlip(self.mutation)

    @property
    def mutation_rate(self) -> float:
        """The chance that an allele flips, averaged over all children."""
        operator = self.mutation_operator
        rate = (
            operator.flips / self.problem.length
            if isinstance(operator, Flips)
            else operator.flip_rate
        )
        return operator.probability * rate

    @property
    def genomes(self) -> int:
        """The number of strings in a population: one per haploid, two per diploid."""
        return self.population * (2 if isinstance(self.problem, Diploid) else 1)

    @property
    def children(self) -> int:
        """The number of strings that are bred in each generation."""
        match self.survival:
            case Replace():
                return self.genomes
            case Elite(count=count):
                return self.genomes - count
            case Plus() | Comma() | ReplaceRandom():
                return self.survival.offspring
            case _:
                assert_never(self.survival)

    @property
    def match_population(self) -> int | None:
        """P0 of the batch schedule (5.22), if the problem follows it."""
        return self.problem.match_population if isinstance(self.problem, Perceptron) else None

    @property
    def statistics(self) -> tuple[str, ...]:
        """The names of the curves that a simulation records."""
        pairs = ("q",) if self.genomes > 1 else ()
        extras = (name for name in self.problem.extra_statistics if pairs or name != "Q")
        batch = ("batch",) if self.match_population else ()
        return ("k1", "k2", "k3", "k4", *pairs, "best", *extras, *batch)

    def _check(self) -> None:
        if isinstance(self.mutation, BitFlip) and self.mutation == BitFlip(self.mutation.rate):
            # One GA has one text, which keys its random streams and its references.
            msgspec.structs.force_setattr(self, "mutation", self.mutation.rate)
        for conflicts in (_selection_conflicts, _variation_conflicts, _survival_conflicts):
            for conflict in conflicts(self):
                raise GatheoryError(conflict)


def _selection_conflicts(experiment: Experiment) -> Iterator[str]:
    population, selection = experiment.population, experiment.selection
    if isinstance(selection, Tournament) and selection.distinct and selection.size > population:
        yield (
            f"without replacement, size must be at most population ({population}); "
            f"got {selection.size}"
        )
    if selection.sampling == "dealt":
        if isinstance(experiment.problem, Diploid):
            yield "dealt tournaments are not defined for a diploid problem; use roulette sampling"
        if isinstance(experiment.crossover, BitSimulated) and not experiment.crossover.paired:
            yield "dealt tournaments pick parents, so bit-simulated crossover must be paired"
    if matched := experiment.match_population:
        if matched >= population:
            yield f"match_population must be below population ({population}); got {matched}"
        if not isinstance(selection, Boltzmann):
            yield f"match_population needs boltzmann selection; got {selection.kind()}"


def _variation_conflicts(experiment: Experiment) -> Iterator[str]:
    length, crossover = experiment.problem.length, experiment.crossover
    if isinstance(crossover, OnePoint | TwoPoint):
        needed = 2 if isinstance(crossover, TwoPoint) and not crossover.replace else 1
        if (missing := needed - len(cut_places(crossover.cuts, length))) > 0:
            yield (
                f"this {crossover.kind()} crossover needs a length of at least "
                f"{length + missing}; got {length}"
            )
    if isinstance(experiment.mutation, Flips) and experiment.mutation.flips > length:
        yield f"flips must be at most length ({length}); got {experiment.mutation.flips}"


def _survival_conflicts(experiment: Experiment) -> Iterator[str]:
    population, survival = experiment.population, experiment.survival
    if isinstance(experiment.problem, Diploid) and not isinstance(survival, Replace):
        yield f"a diploid problem needs survival 'replace'; got {survival.kind()!r}"
    if isinstance(survival, Elite) and survival.count >= population:
        yield f"the elite's count must be below population ({population}); got {survival.count}"
    if isinstance(survival, Comma) and survival.offspring < population:
        yield (
            f"under comma survival, offspring must be at least population ({population}); "
            f"got {survival.offspring}"
        )
    if isinstance(survival, ReplaceRandom) and survival.offspring > population:
        yield (
            f"under random replacement, offspring must be at most population ({population}); "
            f"got {survival.offspring}"
        )
