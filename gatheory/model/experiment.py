"""The one description of a genetic algorithm that drives both the theory and the simulator."""

from typing import Annotated

from msgspec import Meta

from gatheory.model.errors import GatheoryError
from gatheory.model.operators import Boltzmann, Crossover, Selection, Tournament
from gatheory.model.problems import Diploid, Perceptron, Problem
from gatheory.model.record import NonNegative, Population, Probability, Record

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
    """A genetic algorithm. Each generation it records, weighs, breeds and mutates.

    `mutation` is the chance that an allele flips. For a diploid problem, `population` counts
    diploids.
    """

    problem: Problem
    population: Population
    generations: Generations
    mutation: Probability
    selection: Selection
    crossover: Crossover
    noise: Noise = Noise()

    @property
    def genomes(self) -> int:
        """The number of strings in a population: one per haploid, two per diploid."""
        return self.population * (2 if isinstance(self.problem, Diploid) else 1)

    @property
    def match_population(self) -> int | None:
        """P0 of the batch schedule (5.22), if the problem follows it."""
        return self.problem.match_population if isinstance(self.problem, Perceptron) else None

    @property
    def statistics(self) -> tuple[str, ...]:
        """The names of the curves that a simulation records."""
        batch = ("batch",) if self.match_population else ()
        return ("k1", "k2", "k3", "k4", "q", "best", *self.problem.extra_statistics, *batch)

    def _check(self) -> None:
        population, selection = self.population, self.selection
        if self.crossover.paired and self.genomes % 2:
            raise GatheoryError(f"paired crossover needs an even population; got {population}")
        if (
            isinstance(selection, Tournament)
            and not selection.replace
            and selection.size > population
        ):
            raise GatheoryError(
                f"without replacement, size must be at most population ({population}); "
                f"got {selection.size}"
            )
        if self.match_population and self.match_population >= population:
            raise GatheoryError(
                f"match_population must be below population ({population}); "
                f"got {self.match_population}"
            )
        if self.match_population and not isinstance(selection, Boltzmann):
            raise GatheoryError(
                f"match_population needs boltzmann selection; got {selection.kind()}"
            )
