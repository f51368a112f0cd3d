"""Single runs, with everything they recorded."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gatheory.model.curves import Floats
from gatheory.model.experiment import Experiment
from gatheory.sim.generations import evolve, new_world
from gatheory.sim.layout import StopSignal, unpack
from gatheory.sim.stages import record, score
from gatheory.sim.vector.arrays import Words


@dataclass(frozen=True)
class Runs:
    """Some runs of an experiment. The first axis of every array is the run."""

    experiment: Experiment
    rows: Floats  # runs by generations by `experiment.statistics`
    site_weights: Floats  # of a paramagnet or subset sum, if any generation was kept
    _kept: list[int]
    _populations: Words
    _phenotypes: Floats

    def __getitem__(self, statistic: str) -> Floats:
        return self.rows[:, :, self.experiment.statistics.index(statistic)]

    def phenotypes(self, generation: int) -> Floats:
        """Return the phenotypes of a kept generation. A perceptron's are N times its overlap."""
        return self._phenotypes[:, self._kept.index(generation)]

    def alleles(self, generation: int) -> NDArray[np.int8]:
        """Return a kept generation as runs by genomes by sites, in -1 and +1."""
        rows = self._populations[:, self._kept.index(generation)]
        return 2 * unpack(rows, self.experiment.problem.length).view(np.int8) - 1


def run_block(
    experiment: Experiment,
    seed: int,
    runs: range,
    *,
    keep: Sequence[int] = (),
    start: ArrayLike | None = None,
    stop: StopSignal | None = None,
) -> Runs:
    """Simulate the numbered `runs` on this thread.

    `keep` lists the generations whose populations are wanted. `start` replaces the random first
    population, with genomes by sites, or runs by genomes by sites. Setting `stop[0]` from
    another thread abandons the work.
    """
    world, kept = new_world(experiment, stop), sorted(set(keep))
    scoring, generations = score.plan(experiment, world), experiment.generations + 1
    rows = np.empty((len(runs), generations, len(experiment.statistics)))
    phenotypes = np.empty((len(runs), len(kept), experiment.genomes))
    populations = np.empty((*phenotypes.shape, world.stride), np.uint64)
    weights = np.empty((len(runs), len(scoring.site_weights) if kept else 0))
    steps = record.plan(experiment, world, rows)
    if kept:
        slots = np.full(generations, -1)
        slots[kept] = range(len(kept))
        sites = weights.shape[1], scoring.site_weights, weights
        steps.append(record.Keep(world, slots, len(kept), populations, phenotypes, *sites))
    evolve(experiment, world, scoring, steps, seed, runs, start)
    return Runs(experiment, rows, weights, kept, populations, phenotypes)
