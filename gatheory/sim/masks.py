"""Random sets of sites, made in bulk, for crossover to swap and for mutation to flip.

Masks lie end to end, `world.words` apart. So a block of one may run on into the next, but only
beyond the last site.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from gatheory.sim.coins import CERTAIN, Coins, set_chances, toss
from gatheory.sim.compiler import Step, Steps, kernel, perform
from gatheory.sim.layout import Group, World
from gatheory.sim.streams import TILE, fill
from gatheory.sim.vector.arrays import LANES, Words, zeros
from gatheory.sim.vector.primitives import below, load, reinterpret, repeat, store, where

_FEWEST = 64  # masks to make at a time, so that a brood of one shares the fixed costs


@dataclass
class Pool:
    """Masks that are waiting to be used. One that is not `active` counts as empty."""

    masks: Group
    active: Words  # all ones, or zero
    refill: Steps
    used: int = 0
    run: int = -1

    @classmethod
    def of(
        cls, world: World, needed: int, probability: float, source: Callable[[Group], Steps]
    ) -> Self:
        """Return a pool for `needed` masks a generation, each active with some `probability`."""
        size, unscored = min(max(needed, _FEWEST), max(1, TILE // world.words)), np.empty(0)
        masks = Group(size, zeros(size * world.words, np.uint64), unscored, unscored, unscored)
        active = ~zeros(size, np.uint64)
        some = [_Activate(world, probability, size, active)] if probability < 1 else []
        return cls(masks, active, [*source(masks), *some])


@kernel
def take(pool: Pool, world: World, wanted: int) -> tuple[int, int]:
    """Return the first of up to `wanted` fresh masks, and their number."""
    if pool.used == pool.masks.size or pool.run != world.clock.run:  # Runs share nothing.
        perform(pool.refill)
        pool.used, pool.run = 0, world.clock.run
    first, count = pool.used, min(wanted, pool.masks.size - pool.used)
    pool.used = first + count
    return first, count


@dataclass(frozen=True)
class _Activate(Step):
    world: World
    probability: float
    count: int
    active: Words

    def run(self) -> None:
        fill(self.world.stream, self.active, self.count)
        limit = int(self.probability * 2.0**53)
        for start in range(0, self.count, LANES):
            chosen = below(reinterpret(load(self.active, start, LANES) >> 11, np.int64), limit)
            store(self.active, start, where(chosen, repeat(~np.uint64(0), LANES), 0))


def independent_sites(world: World, chance: float, masks: Group) -> Steps:
    """Return the steps that put each site in each mask with the same `chance`."""
    if chance == 0.5:
        return [_FairCoins(world, masks)]
    return [_BiasedCoins(world, masks, round(chance * CERTAIN), Coins.new())]


@dataclass(frozen=True)
class _FairCoins(Step):
    world: World
    masks: Group

    def run(self) -> None:
        fill(self.world.stream, self.masks.rows, self.masks.size * self.world.words)


@dataclass(frozen=True)
class _BiasedCoins(Step):
    world: World
    masks: Group
    chance: int
    coins: Coins

    def run(self) -> None:
        set_chances(self.coins, repeat(np.uint32(self.chance), 64))
        toss(self.world.stream, self.coins, self.masks.rows, self.masks.size * self.world.words)
