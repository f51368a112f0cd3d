"""What the kernels are given: an experiment as plain numbers, and memory to work in.

A population is one flat array of 64-bit words, a row of `stride` words per genome. Bit i of a
row is set where allele i is +1. Rows are whole vectors long, and all padding is zero.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gatheory.model.curves import Floats

Words = NDArray[np.uint64]
Indices = NDArray[np.uint32]
Flag = NDArray[np.uint8]  # one element, which another thread may set

LANES = 8  # 64-bit numbers in a vector
ROW_GROUP = 16  # rows that the site counter adds at a time
TILE = 1024  # random words made at a time: few enough to stay in the fastest cache

# Kernels pick operators by code. A compiled function as an argument would defeat the cache.
ONE_MAX, PARAMAGNET, SUBSET_SUM, PERCEPTRON, DIPLOID, SWITCHING, STORAGE = range(7)
BOLTZMANN, RANKED, RANKED_SHARING_TIES = range(3)
NO_CROSSOVER, UNIFORM, BIT_SIMULATED = range(3)


class Plan(NamedTuple):
    """The scalars of an experiment."""

    length: int
    words: int
    stride: int
    population: int
    genomes: int
    generations: int
    mutation: float
    problem: int
    selection: int
    strength: float
    universal: bool
    crossover: int
    bias: float
    paired: bool
    noise_variance: float
    relative_noise_variance: float
    # Only some problems use the rest.
    random_weights: bool = False
    target: float = 0.0
    batch: int = 0
    population_ratio: float = 0.0
    marked_sites: int = -1  # the first so many sites are dominant, or flip their weight
    flip_at: int = 0
    patterns: int = 0
    square_error: bool = False
    start_below: float = np.inf


class Tables(NamedTuple):
    """Arrays that depend on the experiment alone."""

    sites: Words  # a row with every site set
    marked: Words  # a row with the marked sites set
    site_weights: Floats
    error_probabilities: Floats  # by number of wrong weights
    rank_probabilities: Floats  # worst first
    toggle_counts: Floats  # the cumulative distribution of the number of mutation events


class Workspace(NamedTuple):
    """Scratch memory of one thread."""

    stream: Words
    random: Words
    masks: Words
    chances: Floats
    planes: Words
    site_weights: Floats
    patterns: Words
    phenotypes: Floats
    fitness: Floats
    weights: Floats
    keys: Floats
    order: Indices
    edges: Words
    guide: Indices
    parents: Indices
