"""Select: weigh the members by their evaluations, and pick parents."""

import math
from dataclasses import dataclass
from typing import assert_never

import numpy as np
from numpy.typing import NDArray

from gatheory.model import operators, problems, schedules
from gatheory.model.curves import Floats
from gatheory.model.errors import GatheoryError
from gatheory.model.experiment import Experiment
from gatheory.sim import wheel
from gatheory.sim.compiler import Step, Steps, halt, kernel
from gatheory.sim.layout import Parents, World, parents_wanted
from gatheory.sim.streams import permutation, random_lanes
from gatheory.sim.vector.arrays import LANES, Indices, highest, lowest, zeros
from gatheory.sim.vector.functions import exp2
from gatheory.sim.vector.primitives import (
    below,
    convert,
    gather,
    load,
    maximum,
    multiply_high,
    reinterpret,
    repeat,
    store,
    where,
)
from gatheory.sim.vector.sorting import Sorter, sort

# Larger tournaments are quicker from the chances of each rank than from their entrants.
_MOST_ENTRANTS = 6
_AT_ONCE = 2 * LANES  # a vector of 32-bit numbers
_FIXED, _DIRECTIONAL, _STABILIZING, _PERCEPTRON = range(4)

kernel(schedules.directional_beta)
kernel(schedules.stabilizing_beta)
kernel(schedules.perceptron_beta)


def plan(
    experiment: Experiment, world: World, parents: Parents, beta: float | None = None
) -> tuple[Steps, Steps]:
    """Return the steps to take once a generation, and those that fill `parents` after that."""
    selection, weights = experiment.selection, weigh(experiment, world, beta)
    # Weighing is also what refuses a negative fitness.
    wanted = (
        weights if parents.with_weights or isinstance(selection, operators.Proportional) else []
    )
    if not parents.each or experiment.genomes == 1:  # The indices start as zeros.
        return wanted, []
    match selection.sampling:
        case "dealt":
            assert isinstance(selection, operators.Tournament)
            deck = zeros(experiment.genomes, np.uint32)
            return wanted, [Deal(world, parents, selection.size, deck)]
        case "universal":
            return weights, wheel.universal(world, parents)
        case "roulette" if entrants := _entrants(experiment):
            return wanted, [Contest(world, parents, entrants, zeros(_AT_ONCE, np.uint32))]
        case "roulette":
            lay_out, spin = wheel.roulette(world, parents)
            return [*weights, *lay_out], spin
        case _:
            assert_never(selection.sampling)


def _entrants(experiment: Experiment) -> int:
    """Return the size of the tournament, if it is one that is quickest played out, or else 0."""
    selection, haploid = experiment.selection, experiment.genomes == experiment.population
    if isinstance(selection, operators.Tournament) and selection.replace and haploid:
        return selection.size if selection.size <= _MOST_ENTRANTS else 0
    return int(isinstance(selection, operators.NoSelection))


def weigh(experiment: Experiment, world: World, beta: float | None = None) -> Steps:
    """Return the steps that fill `world.weights`. A `beta` replaces Boltzmann's schedule."""
    size, steps = experiment.population, Steps()
    match selection := experiment.selection:
        case operators.NoSelection():
            world.weights[:] = 1
        case operators.Boltzmann() if beta is not None:
            steps.append(Boltzmann(world, beta, _FIXED))
        case operators.Boltzmann(strength=strength):
            special = {problems.SubsetSum: _STABILIZING, problems.Perceptron: _PERCEPTRON}
            steps.append(
                Boltzmann(world, strength, special.get(type(experiment.problem), _DIRECTIONAL))
            )
        case operators.Proportional(shift=shift):
            most = {"none": 0.0, "worst": np.inf, "if-negative": 0.0}[shift]
            steps.append(Proportional(world, shift == "none", most, np.zeros(2)))
        case operators.Tournament() | operators.Ranking() | operators.Truncation():
            chances = selection.rank_probabilities(size).astype(np.float32)
            # Every tournament breaks a tie afresh.
            share_ties = isinstance(selection, operators.Tournament)
            steps.append(ByRank(world, chances, share_ties, Sorter.of(size)))
        case _:
            assert_never(selection)
    return [*steps, BothGametes(world)] if experiment.genomes > size else steps


@dataclass(frozen=True)
class Boltzmann(Step):
    """Weigh by exp(beta * evaluation), with beta from the problem's schedule."""

    world: World
    strength: float
    schedule: int

    def run(self) -> None:
        world, clock, beta = self.world, self.world.clock, self.strength
        if self.schedule == _DIRECTIONAL:
            beta = schedules.directional_beta(self.strength, clock.k2)
        elif self.schedule == _STABILIZING:
            beta = schedules.stabilizing_beta(self.strength, clock.k2, world.length)
        elif self.schedule == _PERCEPTRON:
            beta = schedules.perceptron_beta(self.strength, clock.k1, clock.k2, max(clock.batch, 1))
        seen, slope = world.population.seen, beta * (1 / math.log(2))
        top = highest(seen, world.individuals)
        for start in range(0, world.individuals, _AT_ONCE):
            exponents = convert((load(seen, start, _AT_ONCE) - top) * slope, np.float32)
            store(world.weights, start, exp2(exponents))


@dataclass(frozen=True)
class Proportional(Step):
    """Weigh by the evaluation, less the lowest one or `most_shift`, whichever is smaller."""

    world: World
    refuse_negative: bool
    most_shift: float
    refused: Floats  # the evaluation, and its generation

    def run(self) -> None:
        seen, size = self.world.population.seen, self.world.individuals
        worst = lowest(seen, size)
        if self.refuse_negative and worst < 0:
            self.refused[0], self.refused[1] = worst, self.world.clock.generation - 1
            halt(self)
        shift = min(worst, self.most_shift)
        top = highest(seen, size) - shift
        for start in range(0, size, LANES):
            shares = (load(seen, start, LANES) - shift) / top if top > 0 else repeat(1.0, LANES)
            store(self.world.weights, start, convert(shares, np.float32))

    def complaint(self) -> Exception:
        return GatheoryError(
            f"proportional selection needs fitness of 0 or more; got {self.refused[0]:g} in "
            f"generation {self.refused[1]:.0f}. Give it shift='worst' or 'if-negative', or count "
            "one-max with units='ones'"
        )


@dataclass(frozen=True)
class ByRank(Step):
    """Give out the weights `by_rank`. Tied members share theirs, or take them in random order."""

    world: World
    by_rank: NDArray[np.float32]
    share_ties: bool
    sorter: Sorter

    def run(self) -> None:
        seen, size, weights = self.world.population.seen, self.world.individuals, self.world.weights
        permutation(self.world.stream, self.sorter.items, size)
        order, first, shared = sort(self.sorter, seen, size), 0, 0.0
        for rank in range(size):
            weights[order[rank]] = self.by_rank[rank]
        for rank in range(size if self.share_ties else 0):
            shared += self.by_rank[rank]
            if rank + 1 == size or seen[order[rank]] != seen[order[rank + 1]]:
                for tied in range(first, rank + 1):
                    weights[order[tied]] = shared / (rank + 1 - first)
                first, shared = rank + 1, 0.0


@dataclass(frozen=True)
class BothGametes(Step):
    """Give each diploid's weight to its second gamete too."""

    world: World

    def run(self) -> None:
        weights, size = self.world.weights, self.world.individuals
        for index in range(size):
            weights[size + index] = weights[index]


@dataclass(frozen=True)
class Contest(Step):
    """Pick the best of `entrants` random members. A tie goes to the first, who is as random."""

    world: World
    parents: Parents
    entrants: int
    drawn: Indices

    def run(self) -> None:
        world, seen = self.world, self.world.population.seen
        for start in range(0, parents_wanted(self.parents, world.brood.size), _AT_ONCE):
            winners, best = repeat(np.uint32(0), _AT_ONCE), repeat(-np.inf, _AT_ONCE)
            for _ in range(self.entrants):
                words = random_lanes(world.stream)
                members = multiply_high(reinterpret(words, np.uint32), world.population.size)
                if self.entrants == 1:
                    winners = members
                    break
                store(self.drawn, 0, members)
                values = gather(seen, self.drawn, 0, members)
                winners, best = where(below(best, values), members, winners), maximum(best, values)
            store(self.parents.indices, start, winners)


@dataclass(frozen=True)
class Deal(Step):
    """Pick the best of each `entrants` members, dealt from one permutation after another."""

    world: World
    parents: Parents
    entrants: int
    deck: Indices

    def run(self) -> None:
        world, seen, size = self.world, self.world.population.seen, self.world.population.size
        dealt = size
        for index in range(parents_wanted(self.parents, world.brood.size)):
            winner, best = 0, -np.inf
            for _ in range(self.entrants):
                if dealt == size:
                    permutation(world.stream, self.deck, size)
                    dealt = 0
                member, dealt = self.deck[dealt], dealt + 1
                winner, best = member if seen[member] > best else winner, max(best, seen[member])
            self.parents.indices[index] = winner
