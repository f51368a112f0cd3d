"""Bit-simulated crossover, which works on whole columns of alleles and has no matings."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gatheory.sim.coins import CERTAIN, Coins, set_chances, toss
from gatheory.sim.compiler import Step, kernel, subroutine
from gatheory.sim.layout import World
from gatheory.sim.streams import next_uniform, random_words
from gatheory.sim.structs import Constant
from gatheory.sim.vector.arrays import Indices, Words, sum_of
from gatheory.sim.vector.bits import add_where_set
from gatheory.sim.vector.primitives import (
    below,
    convert,
    load,
    multiply_high,
    reinterpret,
    repeat,
    store,
    where,
)


@dataclass(frozen=True)
class Tickets:
    """A whole number for each member."""

    held: NDArray[np.int32]
    byte_lanes: NDArray[np.int32]


@kernel
def _tickets_by_site(world: World, tickets: Tickets, word: int) -> Any:
    """For the 64 sites of one word, add up the tickets of the members that have +1 there."""
    sums, rows = repeat(np.int32(0), 64), world.population.rows
    for index in range(world.population.size):
        sums = add_where_set(
            sums, tickets.held[index], rows, index * world.stride + word, tickets.byte_lanes
        )
    return sums


@dataclass(frozen=True)
class DrawAlleles(Step):
    """Bit-simulated crossover: draw each allele with the weighted frequency at its site."""

    world: World
    tickets: Tickets
    coins: Coins
    column: Words

    def run(self) -> None:
        world, size = self.world, self.world.population.size
        rows, children = world.brood.rows, world.brood.size
        # Rounding the running total, and not each share, issues exactly CERTAIN tickets.
        scale, covered, issued = CERTAIN * 2.0**30 / sum_of(world.weights, size), 2**29, 0
        for index in range(size):
            covered += int(world.weights[index] * scale)
            self.tickets.held[index], issued = (covered >> 30) - issued, covered >> 30
        for word in range(world.words):
            set_chances(
                self.coins, reinterpret(_tickets_by_site(world, self.tickets, word), np.uint32)
            )
            toss(world.stream, self.coins, self.column, children)
            for child in range(children):
                rows[child * world.stride + word] = self.column[child]


@dataclass(frozen=True)
class PermuteColumns(Step):
    """Paired bit-simulated crossover: deal the parents' alleles out without replacement."""

    world: World
    parents: Indices
    copies: Tickets
    digits: Constant  # in the narrowest type that holds the size of the brood
    counts: NDArray[Any]
    draws: NDArray[Any]

    def run(self) -> None:
        world, children, size = self.world, self.world.brood.rows, self.world.brood.size
        for index in range(world.population.size):
            self.copies.held[index] = 0
        for child in range(size):
            self.copies.held[self.parents[child]] += 1
        for word in range(world.words):
            ones = convert(_tickets_by_site(world, self.copies, word), self.counts)
            for child in range(size):
                # A site gets +1 if a uniform number, times the alleles left, is below its ones.
                random = random_words(world.stream, self.digits)
                draws, left = load(reinterpret(random, self.draws), 0, 64), size - child
                if below(multiply_high(draws, left), ones) & ~below(
                    multiply_high(draws + 1, left), ones
                ):
                    store(self.counts, 0, ones)
                    store(self.draws, 0, draws)
                    _extend_draws(self, left)
                    draws = load(self.draws, 0, 64)
                bits = below(multiply_high(draws, left), ones)
                ones = where(bits, ones - 1, ones)
                children[child * world.stride + word] = bits


@subroutine
def _extend_draws(step: PermuteColumns, left: int) -> None:
    """Where a draw's digits leave the comparison open, draw more. If those lose, raise it by 1."""
    unit = 1 << step.digits
    for site in range(64):
        margin = step.counts[site] * unit - (step.draws[site] & (unit - 1)) * left
        if 0 < margin < left:
            step.draws[site] += next_uniform(step.world.stream) * left >= margin
