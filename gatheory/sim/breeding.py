"""From a weighted population to its children: crossover, then mutation."""

from typing import Any

import numpy as np

from gatheory.model.curves import Floats
from gatheory.sim import layout
from gatheory.sim.compiler import kernel
from gatheory.sim.lanes import below, convert, load, popcount, repeat, store, where
from gatheory.sim.layout import LANES, TILE, Indices, Plan, Tables, Words, Workspace
from gatheory.sim.statistics import sum_of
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
from gatheory.sim.wheel import draw_parents

_U = np.uint64
_LOW_HALF = 0xFFFFFFFF


@kernel
def breed(plan: Plan, work: Workspace, population: Words, children: Words) -> None:
    """Fill `children` from the population and its `work.weights`."""
    size = plan.genomes
    if plan.crossover == layout.BIT_SIMULATED and not plan.paired:
        _draw_alleles(plan, work, population, children)
        return
    two_parents_each = plan.crossover == layout.UNIFORM and not plan.paired
    draw_parents(plan, work, 2 * size if two_parents_each else size)
    if plan.crossover == layout.UNIFORM:
        _cross(plan, work, population, children)
    elif plan.crossover == layout.BIT_SIMULATED:
        _permute_columns(plan, work, population, children)
    else:
        for child in range(size):
            for block in range(0, plan.stride, LANES):
                alleles = load(population, work.parents[child] * plan.stride + block, LANES)
                store(children, child * plan.stride + block, alleles)
    if plan.paired and size > plan.population:
        _shuffle_rows(plan, work.stream, children)  # Gametes fuse at random, not with siblings.


@kernel
def _cross(plan: Plan, work: Workspace, population: Words, children: Words) -> None:
    """Uniform crossover. Mating m makes child m and, if paired, its complement."""
    stride, words, masks = plan.stride, plan.words, work.masks
    matings = plan.genomes // 2 if plan.paired else plan.genomes
    if plan.bias == 0.5 and stride > LANES:
        # Long rows wait for memory, and making their masks meanwhile costs nothing.
        state = open_lanes(work.stream)
        for mating in range(matings):
            for block in range(0, stride, 2 * LANES):
                wide_mask, state = advance(state)
                _mate(plan, work.parents, population, children, mating, block, wide_mask)
        close_lanes(work.stream, state)
        return
    per_tile = max(1, TILE // words)
    for first in range(0, matings, per_tile):
        count = min(per_tile, matings - first)
        if plan.bias == 0.5:
            fill_words(work.stream, masks, count * words)
        else:
            fill_equal_coins(work.stream, plan.bias, work.chances, masks, count * words)
        for block in range(0, words, LANES):
            for mating in range(first, first + count):
                # A mask may run into the next one, but only over padding, where parents agree.
                mask = load(masks, (mating - first) * words + block, LANES)
                _mate(plan, work.parents, population, children, mating, block, mask)


@kernel
def _mate(
    plan: Plan,
    parents: Indices,
    population: Words,
    children: Words,
    mating: int,
    block: int,
    mask: Any,
) -> None:
    a = load(population, parents[_U(2 * mating)] * plan.stride + block, mask)
    b = load(population, parents[_U(2 * mating + 1)] * plan.stride + block, mask)
    swapped = (a ^ b) & mask
    store(children, mating * plan.stride + block, b ^ swapped)
    if plan.paired:
        store(children, (plan.genomes // 2 + mating) * plan.stride + block, a ^ swapped)


@kernel
def _weigh_sites(plan: Plan, tickets: Indices, population: Words, word: int, out: Floats) -> None:
    """For the 64 sites of one word, add up the tickets of the genomes that have +1 there."""
    sums = repeat(np.uint32(0), 64)
    for index in range(plan.genomes):
        bits = population[_U(index * plan.stride + word)]
        sums = sums + where(bits, repeat(tickets[index], 64), 0)
    store(out, 0, convert(sums, np.float64))


@kernel
def _draw_alleles(plan: Plan, work: Workspace, population: Words, children: Words) -> None:
    """Bit-simulated crossover: draw each allele with the weighted frequency at its site."""
    size, tickets, chances = plan.genomes, work.order, work.chances
    scale, issued = (2.0**32 - 1) / sum_of(work.weights, size), 0
    for index in range(size):
        tickets[index] = int(work.weights[index] * scale)
        issued += tickets[index]
    for word in range(plan.words):
        _weigh_sites(plan, tickets, population, word, chances)
        store(chances, 0, load(chances, 0, 64) / issued)
        fill_coins(work.stream, chances, children, word, plan.stride, size)


@kernel
def _permute_columns(plan: Plan, work: Workspace, population: Words, children: Words) -> None:
    """Paired bit-simulated crossover: deal the parents' alleles out without replacement."""
    size, copies = plan.genomes, work.order
    for index in range(size):
        copies[index] = 0
    for index in range(size):
        copies[work.parents[index]] += 1
    for word in range(plan.words):
        _weigh_sites(plan, copies, population, word, work.chances)
        # Scaled like a 32-bit draw, which spares a shift for each child.
        ones_left = convert(load(work.chances, 0, 64), np.uint64) << 32
        for child in range(size):
            fill_halves(work.stream, work.parents, 64)
            draws = convert(load(work.parents, 0, 64), np.uint64)
            bits = below(draws * np.uint32(size - child), ones_left)
            ones_left = where(bits, ones_left - 2**32, ones_left)
            children[_U(child * plan.stride + word)] = bits


@kernel
def _shuffle_rows(plan: Plan, stream: Words, rows: Words) -> None:
    for index in range(1, plan.genomes):
        here, there = index * plan.stride, int(next_uniform(stream) * (index + 1)) * plan.stride
        for block in range(0, plan.stride, LANES):
            held = load(rows, here + block, LANES)
            store(rows, here + block, load(rows, there + block, LANES))
            store(rows, there + block, held)


@kernel
def mutate(plan: Plan, tables: Tables, work: Workspace, population: Words) -> None:
    """Flip each allele independently with probability `plan.mutation`."""
    if len(tables.toggle_counts):
        _toggle(plan, work, population, _draw_count(work.stream, tables.toggle_counts))
    elif plan.mutation > 0:
        for row in range(0, plan.genomes * plan.stride, plan.stride):
            fill_equal_coins(work.stream, plan.mutation, work.chances, work.masks, plan.words)
            for block in range(0, plan.stride, LANES):
                flips = load(work.masks, block, LANES) & load(tables.sites, block, LANES)
                store(population, row + block, load(population, row + block, LANES) ^ flips)


@kernel
def _draw_count(stream: Words, table: Floats) -> int:
    """Invert a distribution. The table starts with its least count, then come 2^k cumulated."""
    draw, count, step = next_uniform(stream), 0, len(table) >> 1
    while step >= 64:
        count += step * (table[_U(count + step)] <= draw)
        step >>= 1
    return int(table[0]) + count + popcount(below(load(table, count + 1, 64), draw))


@kernel
def _toggle(plan: Plan, work: Workspace, population: Words, toggles: int) -> None:
    """Toggle at uniformly random places. A Poisson number of them flips alleles independently."""
    places = work.random
    for done in range(0, toggles, TILE):
        count = min(TILE, toggles - done)
        fill_words(work.stream, places, count)
        for start in range(0, count, LANES):
            draws = load(places, start, LANES)
            rows = ((draws >> 32) * np.uint32(plan.genomes)) >> 32
            sites = ((draws & _LOW_HALF) * np.uint32(plan.length)) >> 32
            store(places, start, rows * np.uint32(64 * plan.stride) + sites)
        for index in range(count):
            place = places[index]
            population[place >> _U(6)] ^= _U(1) << (place & _U(63))
