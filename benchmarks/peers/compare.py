"""Time one genetic algorithm in several libraries, on one core, and check that they agree.

Each `with_*.py` has `evolve(work, seed)`, which returns the mean and variance of fitness in every
generation. One that compiles sets `RUNS_PER_CALL`, and its first call is not timed.
"""

import argparse
import os
import sys
import time
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from threadpoolctl import threadpool_limits
from workload import WORKLOADS, Workload

LIBRARIES = ("DEAP", "PyGAD", "pymoo", "NumPy", "JAX", "gatheory")
SECONDS_EACH = 1.0
# The slowest libraries manage one run in that time, and PyGAD's use of each parent in two
# matings adds drift, so their final means can agree only roughly.
TOLERANCE = 0.15


@dataclass(frozen=True)
class Timing:
    speed: float  # million individual-generations per second
    final_mean: float


Timings = dict[Workload, dict[str, Timing]]


def measure(library: str, work: Workload) -> Timing:
    module = import_module(f"with_{library.lower()}")
    runs = getattr(module, "RUNS_PER_CALL", 1)
    if runs > 1:
        module.evolve(work, 0)
    finals: list[float] = []
    start = time.perf_counter()
    while (seconds := time.perf_counter() - start) < SECONDS_EACH:
        finals.append(module.evolve(work, len(finals))[work.generations, 0])
    individuals = len(finals) * runs * work.population * work.generations
    return Timing(individuals / seconds / 1e6, float(np.mean(finals)))


def table(timings: Timings) -> str:
    lines = [
        "| Workload | Library | Million individual-generations per second "
        "| gatheory is faster by | Final mean fitness |",
        "|---|---|--:|--:|--:|",
    ]
    for work, row in timings.items():
        lines += [
            f"| {work} | {library} | {timing.speed:.3g} "
            f"| {row['gatheory'].speed / timing.speed:,.0f}x | {timing.final_mean:.1f} |"
            for library, timing in row.items()
        ]
    return "\n".join(lines)


def chart(timings: Timings) -> Figure:
    figure = Figure(figsize=(9, 3.2), layout="constrained")
    colours = ["tab:blue" if library == "gatheory" else "darkgray" for library in LIBRARIES]
    panels = figure.subplots(1, len(timings), sharex=True, sharey=True)
    for axes, (work, row) in zip(panels, timings.items(), strict=True):
        bars = axes.barh(
            LIBRARIES, [row[name].speed for name in LIBRARIES], color=colours, log=True
        )
        axes.bar_label(bars, fmt="{:.3g}", padding=3)
        axes.margins(x=0.15)
        axes.set_title(f"One-max, {work}")
        axes.spines[["top", "right"]].set_visible(False)
    figure.supxlabel("Million individual-generations per second, one core (log scale)")
    return figure


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True, help="where to save the bar chart")
    out = parser.parse_args().out

    # JAX has no setting for its thread count, but keeps to the cores that it is given.
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    with threadpool_limits(1):
        timings = {work: {name: measure(name, work) for name in LIBRARIES} for work in WORKLOADS}
    print(table(timings))
    chart(timings).savefig(out, dpi=150)

    strays = [
        f"{library} at {work}"
        for work, row in timings.items()
        for library, timing in row.items()
        if not abs(timing.final_mean / row["gatheory"].final_mean - 1) < TOLERANCE
    ]
    if strays:
        print(f"final mean fitness differs from gatheory's: {'; '.join(strays)}", file=sys.stderr)
    return 1 if strays else 0


if __name__ == "__main__":
    sys.exit(main())
