"""Many runs, averaged or one by one, with the same result however the work is shared."""

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from typing import Annotated, Self

import numpy as np
from msgspec import Meta

import gatheory
from gatheory.model.curves import Curves, Estimate, Floats
from gatheory.model.errors import GatheoryError
from gatheory.model.experiment import Experiment
from gatheory.model.moments import Moments
from gatheory.model.problems import Custom
from gatheory.model.record import Seed, Size, checked
from gatheory.sim.generations import bytes_per_run
from gatheory.sim.layout import StopSignal, stride_of
from gatheory.sim.observers import Observer, kept_generations, observed
from gatheory.sim.runs import Runs, run_block
from gatheory.sim.workers import MEMORY_LIMIT, Workers, within_limit
from gatheory.sim.workers import available_cores as available_cores

RunCount = Annotated[int, Meta(ge=2, le=10**12, description="a whole number from 2 to 10^12")]

_Axes = dict[str, Floats]


def simulate(
    experiment: Experiment,
    runs: int = 1000,
    *,
    seed: int = 0,
    jobs: int | None = None,
    executor: Executor | None = None,
    progress: bool = False,
    observe: Sequence[Observer] = (),
) -> Curves:
    """Run the GA `runs` times, and return the mean and standard error of each statistic.

    The work goes to `jobs` threads (by default one per core) or, if given, to `executor`.
    Neither changes any bit of the result. `progress` shows a bar on long work, and `observe`
    adds curves such as a `Histogram`.
    """
    ensemble, runs = _Ensemble.of(experiment, seed, observe), checked("runs", runs, RunCount)
    totals: list[Moments] = []
    axes: _Axes = {}

    def receive(numbers: range, summary: tuple[Moments, _Axes]) -> None:
        totals.append(totals.pop().merged(summary[0]) if totals else summary[0])
        axes.update(summary[1])

    workers, block = Workers(jobs, executor, progress), ensemble.block(runs)
    workers.share(ensemble.summary, receive, runs=runs, block=block, memory=ensemble.memory)
    provenance = {
        "experiment": experiment.to_json(),
        "runs": runs,
        "seed": ensemble.seed,
        "version": gatheory.__version__,
    }
    return Curves(_estimates(experiment, totals[0], axes), provenance)


def run(
    experiment: Experiment,
    runs: int = 1000,
    *,
    seed: int = 0,
    jobs: int | None = None,
    executor: Executor | None = None,
    progress: bool = False,
    observe: Sequence[Observer] = (),
) -> Runs:
    """Return the runs that `simulate` would average: `run(...)["best"]` is runs by generations.

    Each recorded number takes 8 bytes, and all of them together may take 4 GiB.
    """
    ensemble, runs = _Ensemble.of(experiment, seed, observe), checked("runs", runs, Size)
    shape = runs, experiment.generations + 1, len(experiment.statistics)
    _check_room(runs, shape[1] * shape[2])
    rows, extras = np.empty(shape), dict[str, Floats]()

    def receive(numbers: range, part: Runs) -> None:
        rows[numbers.start : numbers.stop] = part.rows
        if not numbers.start:
            _check_room(runs, sum(part[name].shape[1] for name in part))
            extras.update({name: np.empty((runs, x.shape[1])) for name, x in part.extras.items()})
        for name, values in part.extras.items():
            extras[name][numbers.start : numbers.stop] = values

    workers, block = Workers(jobs, executor, progress), ensemble.block(runs)
    workers.share(ensemble.curves, receive, runs=runs, block=block, memory=ensemble.memory)
    return Runs(experiment, rows, extras)


def _check_room(runs: int, points: int) -> None:
    if 8 * runs * points > MEMORY_LIMIT:
        raise GatheoryError(
            f"{runs:,} runs of {points:,} numbers need {8 * runs * points / 2**30:,.1f} GiB; the "
            f"limit is {MEMORY_LIMIT >> 30} GiB, or {MEMORY_LIMIT // (8 * points):,} runs. "
            "simulate and first_hit keep no single curves"
        )


@dataclass(frozen=True)
class _Ensemble:
    """All that a worker needs to know."""

    experiment: Experiment
    seed: int
    observers: tuple[Observer, ...]
    keep: tuple[int, ...]

    @classmethod
    def of(cls, experiment: Experiment, seed: int, observers: Sequence[Observer]) -> Self:
        experiment = checked("experiment", experiment, Experiment)
        keep = kept_generations(experiment, observers)
        return cls(experiment, checked("seed", seed, Seed), tuple(observers), keep)

    @property
    def memory(self) -> int:
        return within_limit(self.experiment, bytes_per_run(self.experiment) + self._kept_bytes)

    @property
    def _kept_bytes(self) -> int:
        length = self.experiment.problem.length
        return len(self.keep) * self.experiment.genomes * (8 * stride_of(length) + 2 * length + 48)

    def block(self, runs: int) -> int:
        """Return how many runs make some 20 ms of work and a few megabytes of results.

        Blocks fix the order of summation, so they must not depend on who does the work.
        """
        experiment, generations = self.experiment, self.experiment.generations + 1
        size = max(experiment.genomes, experiment.children)
        effort = (generations + 1) * (size + 30) * (stride_of(experiment.problem.length) + 8)
        results = (
            80 * generations
            + self._kept_bytes
            + sum(8 * len(each.generations) * getattr(each, "bins", 1) for each in self.observers)
        )
        unknown_cost = isinstance(experiment.problem, Custom)
        return max(
            1, min(3 * 2**26 // effort, 2**23 // results, runs // 16 if unknown_cost else runs)
        )

    def _observed(self, numbers: range, stop: StopSignal | None) -> tuple[Runs, _Axes]:
        runs = run_block(self.experiment, self.seed, numbers, keep=self.keep, stop=stop)
        if not numbers or (stop is not None and stop[0]):  # Nobody will read the result.
            return Runs(self.experiment, np.zeros((1, 0, 0)), {}), {}
        axes, extras = observed(runs, self.observers)
        return Runs(self.experiment, runs.rows, extras), axes

    def curves(self, numbers: range, stop: StopSignal | None) -> Runs:
        return self._observed(numbers, stop)[0]

    def summary(self, numbers: range, stop: StopSignal | None) -> tuple[Moments, _Axes]:
        runs, axes = self._observed(numbers, stop)
        samples = runs.rows.reshape(len(runs.rows), -1)
        if axes:
            samples = np.hstack([samples, *runs.extras.values()])
        return Moments.removed_from(samples), axes


def _estimates(experiment: Experiment, moments: Moments, extra_axes: _Axes) -> dict[str, Estimate]:
    points = Estimate.from_moments(moments)
    names, generations = experiment.statistics, np.arange(experiment.generations + 1.0)
    end = len(names) * len(generations)
    estimates = {
        name: replace(points[column : end : len(names)], axis=generations)
        for column, name in enumerate(names)
    }
    for name, axis in extra_axes.items():
        estimates[name] = replace(points[end : end + len(axis)], axis=axis)
        end += len(axis)
    return estimates
