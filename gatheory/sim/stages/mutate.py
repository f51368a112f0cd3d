"""Mutate: flip some of the alleles of the brood."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from gatheory.model.curves import Floats
from gatheory.model.errors import GatheoryError
from gatheory.model.experiment import Experiment
from gatheory.sim.compiler import Step, Steps, kernel
from gatheory.sim.layout import TILE, World
from gatheory.sim.streams import (
    fill_equal_coins,
    fill_words,
    next_uniform,
)
from gatheory.sim.vector.arrays import (
    LANES,
    Words,
    zeros,
)
from gatheory.sim.vector.lanes import (
    below,
    load,
    popcount,
    store,
)

# Above this rate, tossing a coin for every allele is cheaper than placing each flip.
_DENSE = 0.1
_LOW_HALF = 0xFFFFFFFF
_U = np.uint64


def plan(experiment: Experiment, world: World) -> Steps:
    """Return the steps that mutate `world.brood`."""
    rate, scratch = experiment.mutation, zeros(max(TILE, world.stride), np.uint64)
    if not isinstance(rate, float):
        raise GatheoryError(f"the simulator has no kernel for {rate!r}")
    if rate >= _DENSE:
        return [Toss(world, rate, scratch, zeros(64, float))]
    if rate == 0:
        return []
    counts = _toggle_counts(world.length * experiment.children, rate)
    return [Toggle(world, counts, len(counts), scratch)]


@dataclass(frozen=True)
class Toss(Step):
    """Toss a coin for each allele."""

    world: World
    rate: float
    masks: Words
    chances: Floats

    def run(self) -> None:
        world, rows = self.world, self.world.brood.rows
        for row in range(0, world.brood.size * world.stride, world.stride):
            fill_equal_coins(world.stream, self.rate, self.chances, self.masks, world.words)
            for block in range(0, world.stride, LANES):
                flips = load(self.masks, block, LANES) & load(world.sites, block, LANES)
                store(rows, row + block, load(rows, row + block, LANES) ^ flips)


@dataclass(frozen=True)
class Toggle(Step):
    """Toggle at uniformly random places. A Poisson number of them flips alleles independently."""

    world: World
    counts: Floats  # the least number of toggles, then the 2^k cumulated chances from there on
    entries: int
    places: Words

    def run(self) -> None:
        world, places, rows = self.world, self.places, self.world.brood.rows
        toggles = _draw_count(world.stream, self.counts, self.entries)
        for done in range(0, toggles, TILE):
            count = min(TILE, toggles - done)
            fill_words(world.stream, places, count)
            for start in range(0, count, LANES):
                draws = load(places, start, LANES)
                members = ((draws >> 32) * np.uint32(world.brood.size)) >> 32
                sites = ((draws & _LOW_HALF) * np.uint32(world.length)) >> 32
                store(places, start, members * np.uint32(64 * world.stride) + sites)
            for index in range(count):
                place = places[index]
                rows[place >> _U(6)] ^= _U(1) << (place & _U(63))


@kernel
def _draw_count(stream: Words, table: Floats, entries: int) -> int:
    """Invert a distribution. The table starts with its least count, then come 2^k cumulated."""
    draw, count, step = next_uniform(stream), 0, entries >> 1
    while step >= 64:
        count += step * (table[_U(count + step)] <= draw)
        step >>= 1
    return int(table[0]) + count + popcount(below(load(table, count + 1, 64), draw))


@lru_cache(maxsize=2)
def _toggle_counts(alleles: int, rate: float) -> Floats:
    """A site toggled a Poisson(m) number of times ends up flipped with chance (1 - e^-2m) / 2."""
    mean = -alleles * math.log1p(-2 * rate) / 2
    reach = 9 * math.sqrt(mean) + 20  # The tails beyond hold less than 1e-17.
    counts = max(0, int(mean - reach)) + np.arange(1 << int(2 * reach).bit_length())
    log_chances = np.append(0, np.cumsum(math.log(mean) - np.log(counts[1:])))
    cumulated = np.cumsum(np.exp(log_chances - log_chances.max()))
    return np.append(counts[0], cumulated / cumulated[-1])
