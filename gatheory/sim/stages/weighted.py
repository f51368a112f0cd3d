"""Score by a weighted sum of the alleles: the paramagnet and the subset sum."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gatheory.model import problems
from gatheory.model.curves import Floats
from gatheory.sim.compiler import Step, Steps
from gatheory.sim.layout import Group, World
from gatheory.sim.streams import next_word
from gatheory.sim.structs import Constant
from gatheory.sim.vector.arrays import LANES, zeros
from gatheory.sim.vector.primitives import (
    load,
    store,
)

# Up to here, sums of weights are tabulated for each byte of a genome. Beyond, for each half byte.
_LONGEST_BY_BYTES = 2**14
_ROUNDER = 1.5 * 2.0**52  # Adding this rounds to a whole number.
_U = np.uint64


class Weighing(NamedTuple):
    """The weights, and the steps that tabulate them, sum them and turn the sums into fitness."""

    weights: Floats
    instance: Steps
    phenotypes: Callable[[Group], Steps]
    fitness: Callable[[Group], Steps]


def plan(problem: problems.Paramagnet | problems.SubsetSum, world: World) -> Weighing:
    """On a common grid all sums are exact, so rounding cannot split a tie between phenotypes.

    Decimals are added as whole numbers and then divided by their scale, so 0.1 + 0.2 is 0.3.
    """
    target = problem.target if isinstance(problem, problems.SubsetSum) else None
    scale = _decimal_scale(problem.weights, target or 0)
    weights, grid = zeros(64 * world.words, float), 2.0**-33
    if problem.weights is not None:
        grid = 1.0 if scale else np.spacing(np.abs(problem.weights).sum())
        weights[: problem.length] = np.round(np.array(problem.weights) * (scale or 1) / grid) * grid
    bits = 8 if problem.length <= _LONGEST_BY_BYTES else 4
    sums = PartialSums(bits, weights, grid, zeros(64 * world.words // bits << bits, np.int64))
    totals = zeros(max(world.population.size, world.brood.size), np.int64)

    def phenotypes(group: Group) -> Steps:
        return [WeightedSum(world, group, sums, totals), *([Divide(group, scale)] if scale else [])]

    def fitness(group: Group) -> Steps:
        if target is None:
            return []
        return [Closeness(world, group, target, scale or 1, _ROUNDER if scale else 0)]

    # Random weights are written to this very array, once a run.
    shown = weights[: problem.length] / scale if scale else weights[: problem.length]
    return Weighing(shown, [Tabulate(world, sums, problem.weights is None)], phenotypes, fitness)


@lru_cache(maxsize=2)
def _decimal_scale(weights: tuple[float, ...] | None, target: float) -> float | None:
    """Return the power of ten that makes all the numbers whole, if they are short decimals."""
    if weights is None:
        return None
    numbers = np.array([*weights, target])
    for scale in (float(10**digits) for digits in range(23)):
        scaled = numbers * scale
        if np.abs(scaled).sum() > 2**44:
            break
        if np.allclose(scaled, np.rint(scaled), rtol=1e-15, atol=0):
            return scale
    return None


@dataclass(frozen=True)
class PartialSums:
    """For each run of so many `bits` of a genome, the phenotype of each value, in `grid` steps."""

    bits: Constant
    weights: Floats
    grid: float
    table: NDArray[np.int64]


@dataclass(frozen=True)
class Tabulate(Step):
    """Draw the weights if they are `random`, and tabulate their sums."""

    world: World
    sums: PartialSums
    random: bool

    def run(self) -> None:
        world, sums, bits = self.world, self.sums, self.sums.bits
        if world.clock.run and not self.random:
            return
        for site in range(world.length if self.random else 0):
            sums.weights[site] = (np.int64(next_word(world.stream) >> _U(32)) + 0.5) * 2.0**-32
        for first in range(0, world.length, bits):
            at, all_minus = first // bits << bits, 0
            for bit in range(bits):
                all_minus -= int(sums.weights[first + bit] / sums.grid)
            sums.table[at] = all_minus
            for bit in range(bits):  # What a vector writes too far is overwritten in a later turn.
                gain = 2 * int(sums.weights[first + bit] / sums.grid)
                for start in range(at, at + (1 << bit), LANES):
                    store(sums.table, start + (1 << bit), load(sums.table, start, LANES) + gain)


@dataclass(frozen=True)
class WeightedSum(Step):
    """The sum of the alleles times their weights. Word by word, the table in use stays cached."""

    world: World
    group: Group
    sums: PartialSums
    totals: NDArray[np.int64]

    def run(self) -> None:
        world, rows, size, bits = self.world, self.group.rows, self.group.size, self.sums.bits
        for index in range(size):
            self.totals[index] = 0
        for word in range(world.words):
            for index in range(size):
                alleles, phenotype = rows[index * world.stride + word], self.totals[index]
                for part in range(64 // bits):
                    value = np.int64(alleles >> _U(part * bits)) & ((1 << bits) - 1)
                    phenotype += self.sums.table[((word * (64 // bits) + part) << bits) + value]
                self.totals[index] = phenotype
        for index in range(size):
            self.group.phenotypes[index] = self.totals[index] * self.sums.grid


@dataclass(frozen=True)
class Divide(Step):
    """Turn sums of whole numbers into the decimals that they stand for."""

    group: Group
    scale: float

    def run(self) -> None:
        phenotypes = self.group.phenotypes
        for start in range(0, self.group.size, LANES):
            store(phenotypes, start, load(phenotypes, start, LANES) / self.scale)


@dataclass(frozen=True)
class Closeness(Step):
    """The fitness of a subset sum, (4.44). A decimal miss is made whole, so both signs tie."""

    world: World
    group: Group
    target: float
    scale: float
    rounder: float

    def run(self) -> None:
        divisor = -self.world.length * self.scale * self.scale
        for start in range(0, self.group.size, LANES):
            miss = (load(self.group.phenotypes, start, LANES) - self.target) * self.scale
            miss = miss + self.rounder - self.rounder
            store(self.group.fitness, start, miss * miss / divisor)
