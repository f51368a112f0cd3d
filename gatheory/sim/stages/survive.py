"""Survive: make the next population from the last one and its brood."""

from dataclasses import dataclass
from typing import assert_never

import numpy as np
from numpy.typing import NDArray

from gatheory.model import survival
from gatheory.model.curves import Floats
from gatheory.model.experiment import Experiment
from gatheory.sim.compiler import Step, Steps, kernel, perform, subroutine
from gatheory.sim.layout import Group, RowShape, World, copy_member, copy_row, exchange, row_words
from gatheory.sim.stages import evaluate
from gatheory.sim.streams import next_uniform, permutation
from gatheory.sim.vector.arrays import LANES, Indices, Words, lowest, zeros
from gatheory.sim.vector.primitives import equal, load, repeat, store, tail, total
from gatheory.sim.vector.sorting import Sorter, sort

_MOST_ROUNDS = 100
_LOW = 2**32 - 1
_U = np.uint64


def plan(experiment: Experiment, world: World) -> Steps:
    """Return the steps that leave the survivors in `world.population`."""
    population, brood, shape = world.population, world.brood, world.shape
    size, children = experiment.genomes, experiment.children
    match rule := experiment.survival:
        case survival.Replace() | survival.Elite(count=0):
            return [Exchange(world)]
        case survival.Elite(count=count):
            # The elite is the best by the evaluation that selection has just used.
            best = KeepBest(world, shape, population, count, brood, children, Sorter.of(size))
            return [best, Exchange(world)]
        case survival.Comma():
            best = KeepBest(world, shape, brood, size, population, 0, Sorter.of(children))
            return [*evaluate.plan(experiment, world, brood), best]
        case survival.Plus(ties=ties):
            youth = {"newer": 1, "older": -1, "random": 0}[ties]
            fresh = [
                step
                for group in (population, brood)
                for step in evaluate.plan(experiment, world, group)
            ]
            if children == 1:
                steady, room = evaluate.is_steady(experiment), 1 << size.bit_length()
                queue = _Queue(zeros(room, np.uint32), room - 1)
                scratch = zeros(size, float), zeros(size, float), Sorter.of(size)
                return [*fresh, ReplaceWorst(world, shape, youth, steady, queue, *scratch)]
            both = size + children
            memory = zeros(both, float), zeros(both, np.uint8), Sorter.of(both)
            return [*fresh, Merge(world, shape, youth, zeros(both, np.uint32), *memory)]
        case survival.ReplaceRandom():
            return [ReplaceRandom(world, shape, zeros(size, np.uint32))]
        case _:
            assert_never(rule)


def wants_distinct(experiment: Experiment) -> bool:
    """Whether children must differ from the members and from each other."""
    return isinstance(experiment.survival, survival.Plus) and experiment.survival.distinct


def until_distinct(experiment: Experiment, world: World, breed: Steps, accepted: Group) -> Steps:
    """Return steps that repeat `breed` for the children that are not new."""
    cells = 1 << (4 * (experiment.genomes + experiment.children)).bit_length()
    table = zeros(cells, np.int32)
    factors = np.random.default_rng(0).integers(2**64, size=world.stride, dtype=np.uint64)
    return [
        Distinct(world, world.shape, breed, experiment.children, accepted, table, cells, factors)
    ]


@dataclass(frozen=True)
class Exchange(Step):
    """The brood becomes the population, whose memory will take the next children."""

    world: World

    def run(self) -> None:
        exchange(self.world.population, self.world.brood)


@dataclass(frozen=True)
class KeepBest(Step):
    """Copy the best `count` of a group to another, from row `first` on."""

    world: World
    shape: RowShape
    source: Group
    count: int
    target: Group
    first: int
    sorter: Sorter

    def run(self) -> None:
        size = self.source.size
        permutation(self.world.stream, self.sorter.items, size)
        order = sort(self.sorter, self.source.seen, size)
        for rank in range(self.count):
            copy_member(
                self.shape, self.source, order[size - 1 - rank], self.target, self.first + rank
            )


@dataclass(frozen=True)
class Merge(Step):
    """The best of the members and children survive. A child takes the row of a member that dies.

    Candidates are numbered by row, members first. Ties go to the newer, to neither or to the older
    as `youth` is 1, 0 or -1.
    """

    world: World
    shape: RowShape
    youth: int
    by_age: Indices  # the oldest first; within a generation, in random order
    keys: Floats
    dies: NDArray[np.uint8]
    sorter: Sorter

    def run(self) -> None:
        world, by_age, items = self.world, self.by_age, self.sorter.items
        population, brood = world.population, world.brood
        size, both = population.size, population.size + brood.size
        if world.clock.generation == 1:
            permutation(world.stream, by_age, size)
        permutation(world.stream, items, brood.size)
        for child in range(brood.size):
            by_age[size + child], self.keys[size + child] = size + items[child], brood.seen[child]
        for member in range(size):
            self.keys[member] = population.seen[member]
        for index in range(both):
            items[index] = by_age[index if self.youth > 0 else both - 1 - index]
        if not self.youth:
            permutation(world.stream, items, both)
        order = sort(self.sorter, self.keys, both)
        for rank in range(both):
            self.dies[order[rank]] = rank < brood.size
        vacant = alive = 0
        for index in range(both):  # Both lists are compacted without a branch.
            candidate = by_age[index]
            items[vacant], by_age[alive] = candidate, candidate
            vacant, alive = vacant + self.dies[candidate], alive + 1 - self.dies[candidate]
        # The members that died come first among the dead, and the children last among the living.
        for index in range(size):
            candidate = by_age[size - 1 - index]
            if candidate < size:
                break
            copy_member(self.shape, brood, candidate - size, population, items[index])
            by_age[size - 1 - index] = items[index]


@dataclass
class _Queue:
    """The members that have the `worst` evaluation, in a ring. The first is the next to die."""

    rows: Indices
    wrap: int  # a power of two, less one
    first: int = 0
    count: int = 0
    worst: float = 0.0


@dataclass(frozen=True)
class ReplaceWorst(Step):
    """`Merge` for a single child, which seldom needs to look at the members."""

    world: World
    shape: RowShape
    youth: int
    steady: bool  # Then the queue lasts from one generation to the next.
    queue: _Queue
    born: Floats
    keys: Floats
    sorter: Sorter

    def run(self) -> None:
        world, queue, rows = self.world, self.queue, self.queue.rows
        if world.clock.generation == 1 or not self.steady or not queue.count:
            _queue_the_worst(self)
        child = world.brood.seen[0]
        tied = child == queue.worst
        if not world.brood.size or child < queue.worst or (tied and self.youth < 0):
            return
        if not self.youth:
            place = int(next_uniform(world.stream) * (queue.count + tied))
            if place == queue.count:
                return
            place = (queue.first + place) & queue.wrap
            rows[place], rows[queue.first] = rows[queue.first], rows[place]
        row = rows[queue.first]
        copy_member(self.shape, world.brood, 0, world.population, row)
        self.born[row] = world.clock.generation
        rows[(queue.first + queue.count) & queue.wrap] = row  # If it is tied, it queues again.
        queue.first, queue.count = (queue.first + 1) & queue.wrap, queue.count - 1 + tied


@subroutine
def _queue_the_worst(step: ReplaceWorst) -> None:
    population, queue, items = step.world.population, step.queue, step.sorter.items
    if step.world.clock.generation == 1:  # The first members count as born in a random order.
        permutation(step.world.stream, items, population.size)
        for row in range(population.size):
            step.born[row] = -1.0 * items[row]
    worst, count = lowest(population.seen, population.size), 0
    for row in range(population.size):
        queue.rows[count], items[count], step.keys[count] = row, count, step.youth * step.born[row]
        count += population.seen[row] == worst
    if step.youth and count > 1:
        order = sort(step.sorter, step.keys, count)
        for place in range(count):
            order[place] = queue.rows[order[place]]
        for place in range(count):
            queue.rows[place] = order[place]
    queue.first, queue.count, queue.worst = 0, count, worst


@dataclass(frozen=True)
class ReplaceRandom(Step):
    """Each child takes the row of another random member."""

    world: World
    shape: RowShape
    rows: Indices

    def run(self) -> None:
        world = self.world
        permutation(world.stream, self.rows, world.population.size)
        for child in range(world.brood.size):
            copy_member(self.shape, world.brood, child, world.population, self.rows[child])


@dataclass(frozen=True)
class Distinct(Step):
    """Breed until there are `children` new genomes. After the last round the brood may be short."""

    world: World
    shape: RowShape
    breed: Steps
    children: int
    accepted: Group
    table: NDArray[np.int32]  # a hash set: 0 is free, -1 - i is member i, and 1 + i is child i
    cells: int
    factors: Words  # of the hash, for each half word. They change no result.

    def run(self) -> None:
        population, brood, count = self.world.population, self.world.brood, 0
        for start in range(0, self.cells, LANES):
            store(self.table, start, repeat(np.int32(0), LANES))
        for member in range(population.size):
            _add_if_new(self, population.rows, member, -1 - member)
        for _ in range(_MOST_ROUNDS):
            brood.size = self.children - count
            perform(self.breed)
            for child in range(brood.size):
                copy_row(self.shape, brood.rows, child, self.accepted.rows, count)
                count += _add_if_new(self, brood.rows, child, 1 + count)
            if count == self.children:
                break
        exchange(brood, self.accepted)
        brood.size = count


@kernel
def _add_if_new(step: Distinct, rows: Words, row: int, entry: int) -> bool:
    stride, block = row_words(step.shape), step.shape.block
    sums = repeat(_U(0), block)
    for at in range(0, stride, block):
        words, factors = load(rows, row * stride + at, block), load(step.factors, at, block)
        sums = sums + (words & _LOW) * (factors & _LOW) + (words >> 32) * (factors >> 32)
    cell = np.int64((_U(total(sums)) * _U(0x9E3779B97F4A7C15) >> _U(32)) * _U(step.cells) >> _U(32))
    while step.table[cell]:
        found = step.table[cell]
        others = step.accepted.rows if found > 0 else step.world.population.rows
        if _same_rows(
            step.shape, tail(rows, row * stride), tail(others, (abs(found) - 1) * stride)
        ):
            return False
        cell = (cell + 1) & (step.cells - 1)
    step.table[cell] = entry
    return True


@kernel
def _same_rows(shape: RowShape, a: Words, b: Words) -> bool:
    differing = repeat(_U(0), shape.block)
    for at in range(0, row_words(shape), shape.block):
        differing = differing | (load(a, at, differing) ^ load(b, at, differing))
    return equal(differing, 0) == (1 << shape.block) - 1
