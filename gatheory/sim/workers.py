"""Share blocks of runs among threads, or any executor, and get their results back in order."""

import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from tqdm import tqdm

from gatheory.model.errors import GatheoryError
from gatheory.model.experiment import Experiment
from gatheory.model.record import Size, checked
from gatheory.sim.layout import StopSignal

MEMORY_LIMIT = 4 * 2**30

# After a Ctrl-C, each waiting block must be cancelled, and Dask takes a round trip for each. So an
# executor gets few blocks at a time, and more only while it is about to run out.
_FEWEST_IN_FLIGHT, _MOST_IN_FLIGHT = 32, 4096

_Result = TypeVar("_Result")


class _Bar(tqdm):  # type: ignore[type-arg]
    # tqdm's own lock is shared between processes, and is reported as leaked after a Ctrl-C.
    _lock = threading.RLock()


def available_cores() -> int:
    """Return the number of cores that this process may use, within any container's quota."""
    from joblib import cpu_count

    return cpu_count()


@dataclass(frozen=True)
class Workers:
    """Who does the work: `jobs` threads, by default one per core, or else an `executor`."""

    jobs: int | None
    executor: Executor | None
    progress: bool

    def __post_init__(self) -> None:
        object.__setattr__(self, "jobs", checked("jobs", self.jobs, Size | None))
        if not (self.executor is None or hasattr(self.executor, "submit")):
            raise GatheoryError(
                f"executor must be a concurrent.futures.Executor; got {self.executor!r}"
            )

    def share(
        self,
        work: Callable[[range, StopSignal | None], _Result],
        receive: Callable[[range, _Result], None],
        *,
        runs: int,
        block: int,
        memory: int,
    ) -> None:
        """Do `work` on each `block` of runs, which needs so much `memory`, and `receive` it."""
        blocks = (range(first, min(first + block, runs)) for first in range(0, runs, block))
        with ExitStack() as stack:
            executor, stop, in_flight = self.executor, None, _FEWEST_IN_FLIGHT
            most = int(np.clip(MEMORY_LIMIT // memory, in_flight, _MOST_IN_FLIGHT))
            if executor is None:
                work(range(0), None)  # Compile on the calling thread, where Ctrl-C can reach.
                wanted = self.jobs or (available_cores() if runs > block else 1)
                threads = min(wanted, MEMORY_LIMIT // memory)
                executor = stack.enter_context(ThreadPoolExecutor(threads))
                in_flight = most = 4 * threads
                stop = np.zeros(1, np.uint8)
                stack.callback(stop.fill, 1)  # On Ctrl-C the threads end within a generation.
            bar = stack.enter_context(
                _Bar(total=runs, unit="run", delay=1, disable=not self.progress)
            )
            pending: deque[tuple[range, Future[_Result]]] = deque()
            stack.callback(lambda: [future.cancel() for _, future in pending])

            def collect() -> None:
                receive(pending[0][0], pending[0][1].result())
                bar.update(len(pending.popleft()[0]))

            for numbers in blocks:
                pending.append((numbers, executor.submit(work, numbers, stop)))
                if len(pending) >= in_flight:
                    collect()
                    if pending[len(pending) * 3 // 4][1].done():
                        in_flight = min(2 * in_flight, most)
            while pending:
                collect()


def within_limit(experiment: Experiment, memory: int) -> int:
    """Return the `memory` that one run needs, unless that is too much."""
    if memory > MEMORY_LIMIT:
        raise GatheoryError(
            f"length {experiment.problem.length:,} with population {experiment.population:,} and "
            f"{experiment.children:,} children needs {memory / 2**30:,.1f} GiB for one run; the "
            f"limit is {MEMORY_LIMIT >> 30} GiB"
        )
    return memory
