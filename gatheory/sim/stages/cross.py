"""Cross: make the brood from its parents."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gatheory.model import operators
from gatheory.model.curves import Floats
from gatheory.model.errors import GatheoryError
from gatheory.model.experiment import Experiment
from gatheory.sim.compiler import Step, Steps, kernel
from gatheory.sim.layout import TILE, World
from gatheory.sim.streams import (
    advance,
    close_lanes,
    fill_coins,
    fill_equal_coins,
    fill_halves,
    fill_words,
    next_uniform,
    open_lanes,
)
from gatheory.sim.vector.arrays import (
    LANES,
    Indices,
    Words,
    sum_of,
    zeros,
)
from gatheory.sim.vector.lanes import (
    below,
    convert,
    load,
    repeat,
    store,
    where,
)

_U = np.uint64


def parents_needed(experiment: Experiment) -> int:
    """Return the number of parents that selection must pick."""
    crossover, children = experiment.crossover, experiment.children
    if crossover.paired or isinstance(crossover, operators.NoCrossover):
        return children
    return 0 if isinstance(crossover, operators.BitSimulated) else 2 * children


def plan(experiment: Experiment, world: World) -> Steps:
    """Return the steps that fill `world.brood`."""
    size, chances, crossover = experiment.genomes, zeros(64, float), experiment.crossover
    if crossover.probability != 1 or (crossover.paired and size % 2):
        raise GatheoryError(f"the simulator has no kernel for {crossover!r} on {size} genomes")
    match crossover:
        case operators.NoCrossover():
            step: Step = Copy(world)
        case operators.Uniform(bias=bias, paired=paired):
            step = Uniform(world, bias, paired, zeros(max(TILE, world.stride), np.uint64), chances)
        case operators.BitSimulated(paired=False):
            step = DrawAlleles(world, zeros(size, np.uint32), chances)
        case operators.BitSimulated():
            step = PermuteColumns(world, zeros(size, np.uint32), zeros(64, np.uint32), chances)
        case _:
            raise GatheoryError(f"the simulator has no kernel for {crossover!r}")
    siblings_would_fuse = crossover.paired and size > experiment.population
    return [step, ShuffleRows(world)] if siblings_would_fuse else [step]


@dataclass(frozen=True)
class Copy(Step):
    """Each child copies one parent."""

    world: World

    def run(self) -> None:
        world, stride = self.world, self.world.stride
        population, children = world.population.rows, world.brood.rows
        for child in range(world.brood.size):
            for block in range(0, stride, LANES):
                alleles = load(population, world.parents[child] * stride + block, LANES)
                store(children, child * stride + block, alleles)


@dataclass(frozen=True)
class Uniform(Step):
    """Uniform crossover. Mating m makes child m and, if paired, its complement."""

    world: World
    bias: float
    paired: bool
    masks: Words
    chances: Floats

    def run(self) -> None:
        world, masks = self.world, self.masks
        stride, words, rows = world.stride, world.words, (world.population.rows, world.brood.rows)
        matings = world.brood.size // 2 if self.paired else world.brood.size
        sibling = matings if self.paired else 0
        if self.bias == 0.5 and stride > LANES:
            # Long rows wait for memory, and making their masks meanwhile costs nothing.
            state = open_lanes(world.stream)
            for mating in range(matings):
                for block in range(0, stride, 2 * LANES):
                    wide_mask, state = advance(state)
                    _mate(world, rows, mating, sibling, block, wide_mask)
            close_lanes(world.stream, state)
            return
        per_tile = max(1, TILE // words)
        for first in range(0, matings, per_tile):
            count = min(per_tile, matings - first)
            if self.bias == 0.5:
                fill_words(world.stream, masks, count * words)
            else:
                fill_equal_coins(world.stream, self.bias, self.chances, masks, count * words)
            for block in range(0, words, LANES):
                for mating in range(first, first + count):
                    # A mask may run into the next one, but only over padding, where parents agree.
                    mask = load(masks, (mating - first) * words + block, LANES)
                    _mate(world, rows, mating, sibling, block, mask)


@kernel
def _mate(world: World, rows: Any, mating: int, sibling: int, block: int, mask: Any) -> None:
    (population, children), stride = rows, world.stride
    a = load(population, world.parents[2 * mating] * stride + block, mask)
    b = load(population, world.parents[2 * mating + 1] * stride + block, mask)
    swapped = (a ^ b) & mask
    store(children, mating * stride + block, b ^ swapped)
    if sibling:
        store(children, (sibling + mating) * stride + block, a ^ swapped)


@kernel
def _weigh_sites(world: World, tickets: Indices, word: int, out: Floats) -> None:
    """For the 64 sites of one word, add up the tickets of the genomes that have +1 there."""
    sums = repeat(np.uint32(0), 64)
    for index in range(world.population.size):
        bits = world.population.rows[index * world.stride + word]
        sums = sums + where(bits, repeat(tickets[index], 64), 0)
    store(out, 0, convert(sums, np.float64))


@dataclass(frozen=True)
class DrawAlleles(Step):
    """Bit-simulated crossover: draw each allele with the weighted frequency at its site."""

    world: World
    tickets: Indices
    chances: Floats

    def run(self) -> None:
        world, tickets, chances = self.world, self.tickets, self.chances
        size = world.population.size
        scale, issued = (2.0**32 - 1) / sum_of(world.weights, size), 0
        for index in range(size):
            tickets[index] = int(world.weights[index] * scale)
            issued += tickets[index]
        for word in range(world.words):
            _weigh_sites(world, tickets, word, chances)
            store(chances, 0, load(chances, 0, 64) / issued)
            fill_coins(world.stream, chances, world.brood.rows, word, world.stride, size)


@dataclass(frozen=True)
class PermuteColumns(Step):
    """Paired bit-simulated crossover: deal the parents' alleles out without replacement."""

    world: World
    copies: Indices
    draws: Indices
    chances: Floats

    def run(self) -> None:
        world, size, copies = self.world, self.world.population.size, self.copies
        for index in range(size):
            copies[index] = 0
        for index in range(size):
            copies[world.parents[index]] += 1
        for word in range(world.words):
            _weigh_sites(world, copies, word, self.chances)
            # Scaled like a 32-bit draw, which spares a shift for each child.
            ones_left = convert(load(self.chances, 0, 64), np.uint64) << 32
            for child in range(size):
                fill_halves(world.stream, self.draws, 64)
                draws = convert(load(self.draws, 0, 64), np.uint64)
                bits = below(draws * np.uint32(size - child), ones_left)
                ones_left = where(bits, ones_left - 2**32, ones_left)
                world.brood.rows[child * world.stride + word] = bits


@dataclass(frozen=True)
class ShuffleRows(Step):
    """Put the brood in random order, so that gametes fuse at random and not with siblings."""

    world: World

    def run(self) -> None:
        rows, stride = self.world.brood.rows, self.world.stride
        for index in range(1, self.world.brood.size):
            here, there = (
                index * stride,
                int(next_uniform(self.world.stream) * (index + 1)) * stride,
            )
            for block in range(0, stride, LANES):
                held = load(rows, here + block, LANES)
                store(rows, here + block, load(rows, there + block, LANES))
                store(rows, there + block, held)
