"""What the stages of a run share: its genomes, its random numbers and its clock.

A group of genomes is one flat array of 64-bit words, a row of `stride` words for each. Bit i of a
row is set where allele i is +1. Rows are whole vectors long, and all padding is zero.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gatheory.model.curves import Floats
from gatheory.model.experiment import Experiment
from gatheory.sim.streams import STREAM_WORDS
from gatheory.sim.vector.arrays import LANES, Indices, Words, round_up, zeros

StopSignal = NDArray[np.uint8]  # one element, which another thread may set

ROW_GROUP = 16  # rows that the site counter adds at a time
TILE = 1024  # random words made at a time: few enough to stay in the fastest cache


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
    k1: float = 0.0
    k2: float = 0.0
    batch: int = 0


@dataclass(frozen=True)
class World:
    """One thread's run in progress."""

    length: int
    words: int
    stride: int
    individuals: int  # Diploid j has the gametes j and j + `individuals`.
    sites: Words  # a row with every site set
    stream: Words
    clock: Clock
    population: Group
    brood: Group
    weights: Floats  # of each member, from selection
    parents: Indices
    stop: StopSignal

    @classmethod
    def of(cls, experiment: Experiment, groups: tuple[Group, Group], stop: StopSignal) -> Self:
        """Return a world around an empty population and brood."""
        length = experiment.problem.length
        return cls(
            length=length,
            words=round_up(length, 64) // 64,
            stride=stride_of(length),
            individuals=experiment.population,
            sites=pack(np.ones(length, bool)),
            stream=zeros(STREAM_WORDS, np.uint64),
            clock=Clock(),
            population=groups[0],
            brood=groups[1],
            weights=zeros(experiment.genomes, float),
            parents=zeros(2 * experiment.children, np.uint32),
            stop=stop,
        )


def stride_of(length: int) -> int:
    """Return the number of words from one row to the next."""
    words = round_up(length, 64) // 64
    return LANES if words <= LANES else round_up(words, 2 * LANES)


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
