"""Single runs, with everything they recorded."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gatheory.model.curves import Floats
from gatheory.model.errors import GatheoryError
from gatheory.model.experiment import Experiment
from gatheory.sim import planning
from gatheory.sim.generations import NO_START, Output, evolve
from gatheory.sim.layout import Flag, Plan, Words
from gatheory.sim.problems import MOST_REJECTIONS


@dataclass(frozen=True)
class Runs:
    """Some runs of an experiment. The first axis of every array is the run."""

    experiment: Experiment
    _output: Output

    @property
    def rows(self) -> Floats:
        """All statistics, as runs by generations by `experiment.statistics`."""
        return self._output.rows

    @property
    def site_weights(self) -> Floats:
        """The weights of a paramagnet or subset sum, if any generation was kept."""
        return self._output.site_weights

    def __getitem__(self, statistic: str) -> Floats:
        return self.rows[:, :, self.experiment.statistics.index(statistic)]

    def phenotypes(self, generation: int) -> Floats:
        """Return the phenotypes of a kept generation. A perceptron's are N times its overlap."""
        return self._output.phenotypes[:, self._slot(generation)]

    def alleles(self, generation: int) -> NDArray[np.int8]:
        """Return a kept generation as runs by genomes by sites, in -1 and +1."""
        words = self._output.populations[:, self._slot(generation)]
        octets = words.view(np.uint8).reshape(len(words), self.experiment.genomes, -1)
        bits = np.unpackbits(octets, -1, self.experiment.problem.length, bitorder="little")
        return 2 * bits.view(np.int8) - 1

    def _slot(self, generation: int) -> int:
        return self._output.kept_generations.tolist().index(generation)


def run_block(
    experiment: Experiment,
    seed: int,
    runs: range,
    *,
    keep: Sequence[int] = (),
    start: ArrayLike | None = None,
    stop: Flag | None = None,
) -> Runs:
    """Simulate the numbered `runs` on this thread.

    `keep` lists the generations whose populations are wanted. `start` replaces the random first
    population, with genomes by sites, or runs by genomes by sites. Setting `stop[0]` from
    another thread abandons the work.
    """
    plan, tables = planning.make_plan(experiment), planning.make_tables(experiment)
    kept = np.array(sorted(set(keep)), np.int64)
    output = Output(
        rows=np.empty((len(runs), plan.generations + 1, len(experiment.statistics))),
        kept_generations=kept,
        populations=np.empty((len(runs), len(kept), plan.genomes * plan.stride), np.uint64),
        phenotypes=np.empty((len(runs), len(kept), plan.genomes)),
        site_weights=np.empty((len(runs), len(tables.site_weights) if len(kept) else 0)),
    )
    if start is None and _start_is_hopeless(plan):
        raise _no_start(plan)
    status = evolve(
        plan,
        tables,
        planning.make_workspace(plan, tables),
        planning.make_population(plan),
        planning.make_population(plan),
        planning.stream_key(experiment, seed),
        runs.start,
        _packed_starts(plan, start),
        output,
        np.zeros(1, np.uint8) if stop is None else stop,
    )
    if status == NO_START:
        raise _no_start(plan)
    return Runs(experiment, output)


def _start_is_hopeless(plan: Plan) -> bool:
    """Bound the share of genomes below `start_below`, to refuse at once what sampling cannot."""
    if plan.start_below == np.inf:
        return False
    ties = 0 if plan.square_error or plan.length % 2 else (2 * np.pi * plan.length) ** -0.5
    shortfall = max(plan.patterns * (0.5 - ties) - plan.start_below, 0)
    spread = plan.patterns * (1.5 if plan.square_error else 0.25)
    return shortfall**2 / (2 * spread) > np.log(MOST_REJECTIONS)


def _no_start(plan: Plan) -> GatheoryError:
    return GatheoryError(
        f"start_below {plan.start_below:g} is out of reach: about one random genome in "
        f"{MOST_REJECTIONS:,}, or fewer, has so little error; the mean is {plan.patterns / 2:g}"
    )


def _packed_starts(plan: Plan, start: ArrayLike | None) -> Words:
    if start is None:
        return np.empty((0, 0), np.uint64)
    alleles = np.asarray(start)
    if alleles.shape[-2:] != (plan.genomes, plan.length):
        raise GatheoryError(
            f"start must hold {plan.genomes} genomes of {plan.length} sites; got {alleles.shape}"
        )
    return planning.pack(alleles > 0, plan.stride).reshape(-1, plan.genomes * plan.stride)
