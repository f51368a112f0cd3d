"""Average many runs, on threads or on any executor, with the same result on all of them."""

import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from typing import Annotated, NamedTuple

import numpy as np
from msgspec import Meta
from tqdm import tqdm

import gatheory
from gatheory.model.curves import Curves, Estimate, Floats
from gatheory.model.errors import GatheoryError
from gatheory.model.experiment import Experiment
from gatheory.model.record import Seed, Size, checked
from gatheory.sim.generations import bytes_per_run
from gatheory.sim.layout import StopSignal, stride_of
from gatheory.sim.moments import Moments
from gatheory.sim.observers import Observer
from gatheory.sim.runs import run_block

MEMORY_LIMIT = 4 * 2**30

RunCount = Annotated[int, Meta(ge=2, le=10**12, description="a whole number from 2 to 10^12")]


class _Bar(tqdm):  # type: ignore[type-arg]
    # tqdm's own lock is shared between processes, and is reported as leaked after a Ctrl-C.
    _lock = threading.RLock()


class _Summary(NamedTuple):
    """All that travels back from a block of runs."""

    moments: Moments
    extra_axes: dict[str, Floats]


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
    experiment = checked("experiment", experiment, Experiment)
    runs, seed = checked("runs", runs, RunCount), checked("seed", seed, Seed)
    jobs = checked("jobs", available_cores() if jobs is None else jobs, Size)
    keep = _kept_generations(experiment, observe)
    length = experiment.problem.length
    kept_bytes = len(keep) * experiment.genomes * (8 * stride_of(length) + 2 * length)
    memory = bytes_per_run(experiment) + kept_bytes
    if memory > MEMORY_LIMIT:
        raise GatheoryError(
            f"length {length:,} with population {experiment.population:,} needs "
            f"{memory / 2**30:,.1f} GiB for one run; the limit is {MEMORY_LIMIT >> 30} GiB"
        )
    size = _block_size(experiment, len(keep))
    blocks = (range(first, min(first + size, runs)) for first in range(0, runs, size))
    work = partial(_summarise_block, experiment, seed, keep, tuple(observe))
    with ExitStack() as stack:
        if executor is None:
            # Compile or load the steps on the calling thread, where Ctrl-C can reach.
            run_block(experiment, seed, range(0), keep=keep)
            threads = min(jobs, MEMORY_LIMIT // memory)
            executor, in_flight = stack.enter_context(ThreadPoolExecutor(threads)), 4 * threads
            stop = np.zeros(1, np.uint8)
            stack.callback(stop.fill, 1)  # On Ctrl-C the threads end within a generation.
            work = partial(work, stop=stop)
        else:
            in_flight = int(np.clip(2**27 // (240 * (experiment.generations + 1)), 2, 4096))
        summaries = stack.enter_context(closing(_in_order(executor, work, blocks, in_flight)))
        bar = stack.enter_context(_Bar(total=runs, unit="run", delay=1, disable=not progress))
        moments, extra_axes = next(summaries)
        for summary in summaries:
            moments = moments.merged(summary.moments)
            bar.update(moments.runs - bar.n)
    provenance = {
        "experiment": experiment.to_json(),
        "runs": runs,
        "seed": seed,
        "version": gatheory.__version__,
    }
    return Curves(_estimates(experiment, moments, extra_axes), provenance)


def available_cores() -> int:
    """Return the number of cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _kept_generations(experiment: Experiment, observers: Sequence[Observer]) -> tuple[int, ...]:
    keep = tuple(sorted({g for observer in observers for g in observer.generations}))
    for generation in keep:
        if generation not in range(experiment.generations + 1):
            raise GatheoryError(
                f"an observed generation must be from 0 to {experiment.generations}; "
                f"got {generation!r}"
            )
    return keep


def _block_size(experiment: Experiment, kept: int) -> int:
    """Return how many runs make some 20 ms of work and a few megabytes of results.

    Blocks fix the order of summation, so they must not depend on who does the work.
    """
    length, size, generations = (
        experiment.problem.length,
        experiment.genomes,
        experiment.generations,
    )
    effort = (generations + 2) * (size + 30) * (stride_of(length) + 8)
    results = 80 * (generations + 1) + kept * size * (8 * stride_of(length) + length)
    return max(1, min(2**25 // effort, 2**22 // results))


def _summarise_block(
    experiment: Experiment,
    seed: int,
    keep: tuple[int, ...],
    observers: tuple[Observer, ...],
    block: range,
    stop: StopSignal | None = None,
) -> _Summary:
    runs = run_block(experiment, seed, block, keep=keep, stop=stop)
    samples = runs.rows.reshape(len(block), -1)
    extras = [curve for observer in observers for curve in observer.measure(runs)]
    if extras:
        samples = np.hstack([samples, *(values for _, _, values in extras)])
    return _Summary(Moments.of(samples), {name: axis for name, axis, _ in extras})


def _in_order(
    executor: Executor, work: Callable[[range], _Summary], blocks: Iterator[range], in_flight: int
) -> Generator[_Summary, None, None]:
    """Like `executor.map`, but with a bound on the results that wait in memory."""
    pending: deque[Future[_Summary]] = deque()
    try:
        for block in blocks:
            pending.append(executor.submit(work, block))
            if len(pending) >= in_flight:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()


def _estimates(
    experiment: Experiment, moments: Moments, extra_axes: dict[str, Floats]
) -> dict[str, Estimate]:
    points = Estimate.from_moments(moments.runs, moments.mean, moments.squares, moments.cubes)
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
