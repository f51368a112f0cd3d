"""Draw whole numbers from laws that are known in advance, by looking them up in tables."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from gatheory.model.curves import Floats
from gatheory.sim.compiler import kernel, rarely
from gatheory.sim.streams import Stream, next_uniform
from gatheory.sim.vector.arrays import LANES, Indices
from gatheory.sim.vector.primitives import below, load, popcount


@dataclass(frozen=True)
class Tables:
    """Some laws of the numbers from the `least` on. Each has so many `entries` in both tables."""

    least: int
    entries: int
    cumulated: Floats
    guide: Indices  # where the cumulated chances reach each multiple of 1 / `entries`

    @classmethod
    def of(cls, weights: Floats, least: int = 0) -> Self:
        """Tabulate laws whose chances are in proportion to the rows of `weights`."""
        laws, numbers = weights.shape
        entries = 1 << (numbers + LANES).bit_length()
        cumulated = np.pad(weights, [(0, 0), (0, entries - numbers)]).cumsum(1)
        cumulated /= cumulated[:, -1:]
        cells = (cumulated * entries).astype(int) + (entries + 1) * np.arange(laws)[:, None]
        counts = np.bincount(cells.ravel()).reshape(laws, entries + 1)[:, :-1]
        guide = (counts.cumsum(1) - counts).astype(np.uint32)
        return cls(least, entries, cumulated.ravel(), guide.ravel())


@kernel
def look_up(stream: Stream, tables: Tables, law: int) -> int:
    """Draw a number from one of the laws."""
    draw, first = next_uniform(stream), law * tables.entries
    at = first + np.int64(tables.guide[first + int(draw * tables.entries)])
    while rarely(tables.cumulated[at + LANES - 1] < draw):
        at += LANES
    return tables.least + at - first + popcount(below(load(tables.cumulated, at, LANES), draw))
