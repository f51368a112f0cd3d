"""What the stages of a run share: its genomes, its random numbers and its clock.

A group of genomes is one flat array of 64-bit words, a row of `stride` words for each. Bit i of a
row is set where allele i is +1. Rows are whole blocks long, and all padding is zero.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gatheory.model.curves import Floats
from gatheory.model.experiment import Experiment
from gatheory.sim.compiler import kernel
from gatheory.sim.streams import Stream
from gatheory.sim.structs import Constant
from gatheory.sim.vector.arrays import LANES, Indices, Words, round_up, zeros
from gatheory.sim.vector.primitives import load, store

StopSignal = NDArray[np.uint8]  # one element, which another thread may set

ROW_GROUP = 16  # rows that the site counter adds at a time
SHORT_ROW = 4  # words in one register of AVX2
_MOST_KNOWN = 32


@dataclass
class Group:
    """Some genomes with their scores. Scores that a problem does not tell apart share an array."""

    size: int
    rows: Words
    phenotypes: Floats
    fitness: Floats  # without noise
    seen: Floats  # the latest evaluation, with any noise


@dataclass
class Clock:
    """Where a run has got to, and the state of its population that schedules depend on."""

    run: int = 0  # within this block of runs
    generation: int = 0
    finished: bool = False  # Set this to end the run early.
    k1: float = 0.0
    k2: float = 0.0
    batch: int = 0


@dataclass(frozen=True)
class Parents:
    """The members that selection has picked: `each` for a child, in a `multiple` of 1 or 2."""

    each: int
    multiple: int
    indices: Indices
    with_weights: bool = False  # Crossover reads `World.weights` too.


@dataclass(frozen=True)
class RowShape:
    """The size of a row. A step that holds one is compiled apart for each small stride."""

    block: Constant  # words to handle at a time
    known: Constant  # the stride if it is small, or else 0
    stride: int


@dataclass(frozen=True)
class World:
    """One thread's run in progress."""

    length: int
    words: int
    stride: int
    individuals: int  # Diploid j has the gametes j and j + `individuals`.
    sites: Words  # a row with every site set
    stream: Stream
    clock: Clock
    population: Group
    brood: Group
    weights: NDArray[np.float32]  # of each member, from selection
    stop: StopSignal

    @classmethod
    def of(cls, experiment: Experiment, population: Group, brood: Group, stop: StopSignal) -> Self:
        """Return a world around an empty population and brood."""
        length = experiment.problem.length
        return cls(
            length=length,
            words=round_up(length, 64) // 64,
            stride=stride_of(length),
            individuals=experiment.population,
            sites=pack(np.ones(length, bool)),
            stream=Stream.new(),
            clock=Clock(),
            population=population,
            brood=brood,
            weights=zeros(experiment.genomes, np.float32),
            stop=stop,
        )

    @property
    def shape(self) -> RowShape:
        """The size of this world's rows."""
        known = self.stride if self.stride <= _MOST_KNOWN else 0
        return RowShape(min(self.stride, LANES), known, self.stride)


def stride_of(length: int) -> int:
    """Return the number of words from one row to the next."""
    words = round_up(length, 64) // 64
    return SHORT_ROW if words <= SHORT_ROW else round_up(words, LANES)


def empty_rows(count: int, length: int) -> Words:
    """Return room for so many genomes."""
    return zeros(round_up(count, ROW_GROUP) * stride_of(length), np.uint64)


def pack(bits: ArrayLike) -> Words:
    """Pack the last axis of an array of booleans into rows."""
    flags = np.asarray(bits)
    packed = np.packbits(flags, axis=-1, bitorder="little")
    rows = np.zeros((*packed.shape[:-1], 8 * stride_of(flags.shape[-1])), np.uint8)
    rows[..., : packed.shape[-1]] = packed
    return rows.view(np.uint64)


def unpack(rows: Words, length: int) -> NDArray[Any]:
    """Return the alleles of rows, as 0 and 1."""
    return np.unpackbits(rows.view(np.uint8), -1, length, bitorder="little")


@kernel
def row_words(shape: RowShape) -> int:
    """Return the stride. If it is small, it is a constant, and loops over a row disappear."""
    return shape.known or shape.stride


@kernel
def parents_wanted(parents: Parents, children: int) -> int:
    """Return the number of parents that so many children need."""
    return (children * parents.each + parents.multiple - 1) & -parents.multiple


@kernel
def copy_row(shape: RowShape, source: Words, row: int, target: Words, place: int) -> None:
    """Copy one genome."""
    stride = row_words(shape)
    for block in range(0, stride, shape.block):
        store(target, place * stride + block, load(source, row * stride + block, shape.block))


@kernel
def copy_member(shape: RowShape, source: Group, row: int, target: Group, place: int) -> None:
    """Copy one genome with its scores."""
    copy_row(shape, source.rows, row, target.rows, place)
    target.phenotypes[place], target.fitness[place] = source.phenotypes[row], source.fitness[row]


@kernel
def exchange(a: Group, b: Group) -> None:
    """Swap the memory of two groups, but not their sizes."""
    a.rows, b.rows = b.rows, a.rows
    a.phenotypes, b.phenotypes = b.phenotypes, a.phenotypes
    a.fitness, b.fitness = b.fitness, a.fitness
    a.seen, b.seen = b.seen, a.seen
