"""Start: the first population of a run."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from gatheory.model import problems
from gatheory.model.errors import GatheoryError
from gatheory.model.experiment import Experiment
from gatheory.sim.compiler import Step, Steps, halt
from gatheory.sim.layout import SHORT_ROW, World, pack
from gatheory.sim.stages.score import Patterns, Scoring, storage_error
from gatheory.sim.streams import TILE, fill
from gatheory.sim.vector.arrays import LANES, Words, zeros
from gatheory.sim.vector.primitives import load, store

# A random start gives up after this many rejections in a row.
_MOST_REJECTIONS = 1_000_000


def plan(
    experiment: Experiment, world: World, scoring: Scoring, supplied: ArrayLike | None
) -> Steps:
    """Return the steps that fill `world.population`, at random or as `supplied`."""
    problem, size = experiment.problem, experiment.genomes
    if supplied is not None:
        alleles = np.asarray(supplied)
        if alleles.shape[-2:] != (size, problem.length):
            raise GatheoryError(
                f"start must hold {size} genomes of {problem.length} sites; got {alleles.shape}"
            )
        rows = pack(alleles > 0).reshape(-1, size * world.stride)
        return [Supplied(world, rows, len(rows))]
    limit, random = getattr(problem, "start_below", None) or np.inf, zeros(TILE, np.uint64)
    step = Random(world, scoring.patterns, limit, random)
    if isinstance(problem, problems.Storage) and _hopeless(problem):
        raise step.complaint()
    return [step]


def _hopeless(problem: problems.Storage) -> bool:
    """Bound the share of genomes below `start_below`, to refuse at once what sampling cannot."""
    square = problem.error == "square"
    ties = 0 if square or problem.length % 2 else (2 * np.pi * problem.length) ** -0.5
    shortfall = max(problem.patterns * (0.5 - ties) - (problem.start_below or np.inf), 0)
    spread = problem.patterns * (1.5 if square else 0.25)
    return shortfall**2 / (2 * spread) > np.log(_MOST_REJECTIONS)


@dataclass(frozen=True)
class Supplied(Step):
    """Take each of some populations in turn."""

    world: World
    populations: Words
    count: int

    def run(self) -> None:
        population = self.world.population
        words = population.size * self.world.stride
        first = self.world.clock.run % self.count * words
        for word in range(words):
            population.rows[word] = self.populations[first + word]


@dataclass(frozen=True)
class Random(Step):
    """Draw each genome at random, again and again until its error is below any `limit`."""

    world: World
    patterns: Patterns
    limit: float
    random: Words

    def run(self) -> None:
        world, rows = self.world, self.world.population.rows
        used = tile = min(TILE, world.population.size * world.words + LANES)
        for row in range(0, world.population.size * world.stride, world.stride):
            for attempt in range(_MOST_REJECTIONS + 1):
                if attempt == _MOST_REJECTIONS or world.stop[0]:
                    halt(self)
                    return
                for block in range(0, world.words, SHORT_ROW):
                    if used + LANES > tile:
                        fill(world.stream, self.random, tile)
                        used = 0
                    bits = load(self.random, used, SHORT_ROW) & load(world.sites, block, SHORT_ROW)
                    store(rows, row + block, bits)
                    used += min(SHORT_ROW, world.words - block)
                if self.limit == np.inf:
                    break
                if storage_error(world, self.patterns, rows, row) < self.limit:
                    break

    def complaint(self) -> Exception:
        return GatheoryError(
            f"start_below {self.limit:g} is out of reach: about one random genome in "
            f"{_MOST_REJECTIONS:,}, or fewer, has so little error; the mean is "
            f"{self.patterns.count / 2:g}"
        )
