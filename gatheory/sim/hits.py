"""How long each run takes to reach a target."""

from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial

import numpy as np

import gatheory
from gatheory.model.curves import Floats
from gatheory.model.experiment import Experiment
from gatheory.model.problems import SubsetSum
from gatheory.model.record import Real, Seed, Size, checked
from gatheory.sim.generations import bytes_per_run, evolve, new_world
from gatheory.sim.layout import StopSignal
from gatheory.sim.stages import record, score
from gatheory.sim.workers import Workers, available_cores, within_limit


@dataclass(frozen=True, eq=False)
class Hits:
    """When each run's `best` first reached the `target`; inf for a run in which it never did.

    The first population is generation 0. `evaluations` counts its members, and then every child
    up to and including those of the generation that hit.
    """

    experiment: Experiment
    target: float
    seed: int
    generations: Floats
    evaluations: Floats

    @property
    def success_rate(self) -> float:
        """The share of the runs that reached the target within `experiment.generations`."""
        return float(np.isfinite(self.generations).mean())

    def to_csv(self) -> str:
        """Return `#` lines of provenance, then `run,generations,evaluations` for every run."""
        provenance = {
            "experiment": self.experiment.to_json(),
            "target": self.target,
            "seed": self.seed,
            "version": gatheory.__version__,
        }
        times = enumerate(zip(self.generations.tolist(), self.evaluations.tolist(), strict=True))
        lines = [
            *(f"# {key}: {value}" for key, value in provenance.items()),
            "run,generations,evaluations",
            *(f"{run},{generation:.0f},{cost:.0f}" for run, (generation, cost) in times),
        ]
        return "\n".join(lines) + "\n"

    def __repr__(self) -> str:
        runs, hit = len(self.generations), np.isfinite(self.generations).sum()
        lines = [
            f"{hit:,} of {runs:,} runs reached {self.target:g} within "
            f"{self.experiment.generations:,} generations (seed {self.seed})"
        ]
        for name, times in (("generations", self.generations), ("evaluations", self.evaluations)):
            middle = np.quantile(times, 0.5, method="inverted_cdf")
            figures = [f"median {middle:,.0f}"] if np.isfinite(middle) else []
            if hit == runs > 1:
                error = times.std(ddof=1) / np.sqrt(runs)
                figures.append(f"mean {times.mean():,.1f} (standard error {error:,.1f})")
            lines += [f"{name}: {', '.join(figures)}"] if figures else []
        if hit < runs:
            lines.append(
                f"no mean: {runs - hit:,} did not get there; allow more generations, "
                "if the target can be reached at all"
            )
        return "\n  ".join(lines)


def first_hit(
    experiment: Experiment,
    target: float,
    runs: int = 1000,
    *,
    seed: int = 0,
    jobs: int | None = None,
    executor: Executor | None = None,
    progress: bool = False,
) -> Hits:
    """Stop each run when `best` first reaches `target`, or else at `experiment.generations`.

    No curves are recorded. The runs are those of `simulate` and `run`, as are the other arguments.
    """
    experiment = checked("experiment", experiment, Experiment)
    target, seed = checked("target", target, Real), checked("seed", seed, Seed)
    runs = checked("runs", runs, Size)
    memory = within_limit(experiment, bytes_per_run(experiment.but(generations=0)))
    times = np.empty((2, runs))

    def receive(numbers: range, part: Floats) -> None:
        times[:, numbers.start : numbers.stop] = part.T

    # Nobody knows how long a run will take, so there are enough blocks to share, but no more.
    workers = Workers(jobs, executor, progress)
    block = max(1, runs // (256 if executor else 8 * (workers.jobs or available_cores())))
    work = partial(_hit_block, experiment, target, seed)
    workers.share(work, receive, runs=runs, block=block, memory=memory)
    return Hits(experiment, target, seed, *times)


def _hit_block(
    experiment: Experiment, target: float, seed: int, runs: range, stop: StopSignal | None
) -> Floats:
    world, times = new_world(experiment, stop), np.full((len(runs), 2), np.inf)
    watch = record.until(experiment, world, target - _rounding(experiment, target), times)
    evolve(experiment, world, score.plan(experiment, world), watch, seed, runs)
    return times


def _rounding(experiment: Experiment, target: float) -> float:
    """Return how far a sum that is taken in another order may fall short. It is never a whole 1."""
    if isinstance(problem := experiment.problem, SubsetSum) and problem.weights and not target:
        return (1e-14 * np.abs(problem.weights).sum()) ** 2
    return min(1e-13 * abs(target), 1e-3)
