"""Mutate: flip some of the alleles of the brood."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import assert_never

import numpy as np

from gatheory.model import operators
from gatheory.model.experiment import Experiment
from gatheory.sim.compiler import Step, Steps
from gatheory.sim.layout import Group, RowShape, World, row_words
from gatheory.sim.masks import Pool, independent_sites, take
from gatheory.sim.streams import next_uniform, random_lanes, scaled
from gatheory.sim.tables import Tables, look_up
from gatheory.sim.vector.arrays import LANES, Words, zeros
from gatheory.sim.vector.primitives import (
    below,
    load,
    numbered,
    repeat,
    store,
    tail,
    where,
)

# From this rate on, tossing a coin for every allele is cheaper than placing each flip.
_DENSE = 0.06
# In a smaller brood, the fixed cost of placing flips is worth sharing with later generations.
_FEWEST_CHILDREN = 8
_U = np.uint64


def plan(experiment: Experiment, world: World, *, whole_brood: bool) -> Steps:
    """Return the steps that mutate `world.brood`, which may be only part of a `whole_brood`."""
    mutation, children = experiment.mutation_operator, experiment.children

    def masked(source: Callable[[Group], Steps]) -> Steps:
        return [Flip(world, world.shape, Pool.of(world, children, mutation.probability, source))]

    match mutation:
        case operators.Flips(flips=flips):
            return masked(lambda masks: [Clear(world, masks), Choose(world, masks, flips)])
        case operators.BitFlip(flip_rate=0):
            return []
        case operators.BitFlip(flip_rate=rate) if rate >= _DENSE:
            return masked(partial(independent_sites, world, rate))
        case operators.BitFlip(flip_rate=rate):
            if whole_brood and mutation.probability == 1 and children >= _FEWEST_CHILDREN:
                return [_toggle(world, rate, world.brood, world.stride)]
            return masked(
                lambda masks: [Clear(world, masks), _toggle(world, rate, masks, world.words)]
            )
        case _:
            assert_never(mutation)


@dataclass(frozen=True)
class Flip(Step):
    """Flip the sites of a mask in each child."""

    world: World
    shape: RowShape
    pool: Pool

    def run(self) -> None:
        world, block, stride, child = self.world, self.shape.block, row_words(self.shape), 0
        children, masks, active = world.brood.rows, self.pool.masks.rows, self.pool.active
        while child < world.brood.size:
            first, count = take(self.pool, world, world.brood.size - child)
            for mask in range(first, first + count):
                for at in range(0, stride, block):
                    flips = load(masks, mask * world.words + at, block) & load(
                        world.sites, at, block
                    )
                    alleles = load(children, child * stride + at, block)
                    store(children, child * stride + at, alleles ^ (flips & active[mask]))
                child += 1


@dataclass(frozen=True)
class Clear(Step):
    """Empty some masks."""

    world: World
    masks: Group

    def run(self) -> None:
        masks = self.masks.rows
        for start in range(0, self.masks.size * self.world.words, LANES):
            store(masks, start, repeat(_U(0), LANES))


@dataclass(frozen=True)
class Choose(Step):
    """Put so many distinct sites in each empty mask, by Floyd's method."""

    world: World
    masks: Group
    flips: int

    def run(self) -> None:
        world, masks = self.world, self.masks.rows
        for mask in range(0, self.masks.size * world.words, world.words):
            for last in range(world.length - self.flips, world.length):
                site = int(next_uniform(world.stream) * (last + 1))
                if masks[mask + (site >> 6)] >> _U(site & 63) & _U(1):
                    site = last
                masks[mask + (site >> 6)] |= _U(1) << _U(site & 63)


def _toggle(world: World, rate: float, group: Group, spacing: int) -> Step:
    counts = _toggle_counts(world.length * group.size, rate)
    return Toggle(world, group, spacing, counts, zeros(2 * LANES, np.uint64))


@lru_cache(maxsize=2)
def _toggle_counts(alleles: int, rate: float) -> Tables:
    """Return the law of the number of toggles.

    A site toggled a Poisson(m) number of times ends up flipped with chance (1 - e^-2m) / 2.
    """
    mean = -alleles * math.log1p(-2 * rate) / 2
    reach = 9 * math.sqrt(mean) + 20  # The tails beyond hold less than 1e-17.
    least = max(0, int(mean - reach))
    ratios = mean / np.arange(least + 1, mean + reach)
    return Tables.of(np.append(1, np.cumprod(ratios))[None], least)


@dataclass(frozen=True)
class Toggle(Step):
    """Toggle at uniformly random places. A Poisson number of them flips alleles independently."""

    world: World
    group: Group
    spacing: int  # words from one row to the next
    counts: Tables
    places: Words

    def run(self) -> None:
        world, rows, size = self.world, self.group.rows, self.group.size
        words, bits = self.places, tail(self.places, LANES)
        toggles = look_up(world.stream, self.counts, 0)
        for done in range(0, toggles, LANES):
            draws = random_lanes(world.stream)
            sites = scaled(draws, world.length)
            store(words, 0, scaled(draws >> 32, size) * np.uint32(self.spacing) + (sites >> 6))
            wanted = below(numbered(np.int64, LANES), toggles - done)
            store(bits, 0, where(wanted, repeat(_U(1), LANES) << (sites & 63), 0))
            for lane in range(LANES):
                rows[words[lane]] ^= bits[lane]
