"""Single runs, with everything they recorded."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gatheory.model.curves import Floats
from gatheory.model.errors import GatheoryError, unknown
from gatheory.model.experiment import Experiment
from gatheory.sim.generations import evolve, new_world
from gatheory.sim.layout import StopSignal, unpack
from gatheory.sim.stages import record, score
from gatheory.sim.vector.arrays import Words


class _Kept(NamedTuple):
    generations: list[int]
    populations: Words
    scores: Floats  # runs by kept generations by phenotypes and fitness by genomes
    site_weights: Floats


@dataclass(frozen=True, eq=False)
class Runs(Mapping[str, Floats]):
    """Some runs of an experiment: `runs["best"]` is an array of runs by generations.

    An observer also finds here the populations of the generations that it has asked for.
    """

    experiment: Experiment
    rows: Floats  # runs by generations by `experiment.statistics`
    extras: Mapping[str, Floats]  # from observers, as runs by points
    _kept: _Kept | None = None

    def __getitem__(self, name: str) -> Floats:
        if name in self.experiment.statistics:
            return self.rows[:, :, self.experiment.statistics.index(name)]
        if name not in self.extras:
            raise KeyError(unknown("curve", name, self))
        return self.extras[name]

    def __iter__(self) -> Iterator[str]:
        return iter([*self.experiment.statistics, *self.extras])

    def __len__(self) -> int:
        return len(self.experiment.statistics) + len(self.extras)

    def __repr__(self) -> str:
        runs, generations, _ = self.rows.shape
        return f"Runs({runs:,} runs, generations 0 to {generations - 1:,}: {', '.join(self)})"

    @property
    def site_weights(self) -> Floats:
        """The weights of a paramagnet or subset sum, as runs by sites."""
        return self._keeping().site_weights

    def phenotypes(self, generation: int) -> Floats:
        """Return the phenotypes of a kept generation, in the units of k1."""
        return self._scores(generation)[:, 0]

    def fitness(self, generation: int) -> Floats:
        """Return the noise-free fitness of a kept generation, in the units of `best`."""
        return self._scores(generation)[:, 1, : self.experiment.population]

    def alleles(self, generation: int) -> NDArray[np.int8]:
        """Return a kept generation as runs by genomes by sites, in -1 and +1."""
        kept = self._keeping()
        rows = kept.populations[:, kept.generations.index(generation)]
        return 2 * unpack(rows, self.experiment.problem.length).view(np.int8) - 1

    def _scores(self, generation: int) -> Floats:
        kept = self._keeping()
        return kept.scores[:, kept.generations.index(generation)] / record.unit_of(self.experiment)

    def _keeping(self) -> _Kept:
        if self._kept is None:
            raise GatheoryError("these runs kept no populations; only an observer gets to see them")
        return self._kept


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
    scores = np.empty((len(runs), len(kept), 2, experiment.genomes))
    populations = np.empty((len(runs), len(kept), experiment.genomes, world.stride), np.uint64)
    weights = np.empty((len(runs), len(scoring.site_weights) if kept else 0))
    steps = record.plan(experiment, world, rows)
    if kept:
        slots = np.full(generations, -1)
        slots[kept] = range(len(kept))
        sites = weights.shape[1], scoring.site_weights, weights
        steps.append(record.Keep(world, slots, len(kept), populations, scores, *sites))
    evolve(experiment, world, scoring, steps, seed, runs, start)
    return Runs(experiment, rows, {}, _Kept(kept, populations, scores, weights))
