"""From weights to parents, by roulette or by stochastic universal sampling."""

from typing import Any

import numpy as np

from gatheory.model.curves import Floats
from gatheory.sim.compiler import kernel
from gatheory.sim.lanes import convert, load, repeat, store
from gatheory.sim.layout import LANES, Indices, Plan, Words, Workspace
from gatheory.sim.statistics import sum_of
from gatheory.sim.streams import fill_halves, next_word, shuffle

_U = np.uint64


@kernel
def draw_parents(plan: Plan, work: Workspace, count: int) -> None:
    """Fill `work.parents` with `count` genomes, picked in proportion to their weights."""
    edges, guide, spins = work.edges, work.guide, work.order
    if plan.universal:
        spacing = _U(2**63 - 1) // _U(count)
        pointer = next_word(work.stream) % spacing
        for index in range(count):
            spins[index] = (pointer + _U(index) * spacing) >> _U(31)
        shuffle(work.stream, spins, count)
    else:
        fill_halves(work.stream, spins, count)
    shift = _build_wheel(work.weights, plan.genomes, edges, guide)
    for index in range(count):
        spin = _U(spins[index])
        owner = _U(guide[spin >> shift])
        owner += _U(spin >= edges[owner])  # Often needed, so done without a branch.
        while spin >= edges[owner]:
            owner += _U(1)
        work.parents[index] = owner


@kernel
def _build_wheel(weights: Floats, size: int, edges: Words, guide: Indices) -> Any:
    """Lay the weights out on a wheel of 2^32 positions, with a guide to its equal cells.

    Member i owns the positions below `edges[i]`; `guide` names the owner of the position just
    before each cell. Return the shift that turns a position into its cell.
    """
    shift = _U(31)
    while _U(2**32) >> shift < _U(4 * size):
        shift -= _U(1)
    scale = 2.0**62 / sum_of(weights, size)
    for start in range(0, size, LANES):
        store(edges, start, convert(load(weights, start, LANES) * scale, np.uint64))
    covered, cell, owner = _U(2**29), _U(0), repeat(np.uint32(0), 16)
    for index in range(size):
        covered += edges[index]
        edges[index] = covered >> _U(30)
        stop = edges[index] >> shift
        # Writing too far is harmless and spares a branch: the next member overwrites it.
        store(guide, cell + _U(1), owner)
        while cell + _U(16) < stop:
            cell += _U(16)
            store(guide, cell + _U(1), owner)
        cell, owner = stop, owner + 1
    edges[size - 1] = 2**32
    return shift
