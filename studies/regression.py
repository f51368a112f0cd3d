"""Measure both errors of the verdicts on users' own runs.

    python studies/regression.py [--trials 1000] [--seed 0]

Each trial draws its own reference. The first table is `curve_regression` on the scenarios of
`regression_scenarios.py`: in format 2, then with the alpha that is left to each of 100 tests, then
in format 1. The second is `judge` on correct means. Exits 1 if correct data fail more often than
alpha allows, or if format 2 misses, in over a tenth of the trials, a change not named as slight.
"""

import argparse
import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
from regression_scenarios import SCENARIOS
from scipy.stats import binom

import gatheory as gt
from gatheory.stats.distributions import Distribution
from gatheory.stats.references import read_reference, write_reference
from gatheory.stats.samples import SampleComparison
from gatheory.stats.stored_means import StoredMeanComparison

ALPHA = 0.001
SHARED_ALPHA = ALPHA / 200
POINTS = 50

# Each gives runs by points, less their exact means.
MEANS = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "Student, 3 degrees of freedom": lambda rng, shape: rng.standard_t(3, shape),
    "Poisson, mean 1": lambda rng, shape: rng.poisson(1, shape) - 1,
    "exponential": lambda rng, shape: rng.exponential(size=shape) - 1,
    "lognormal": lambda rng, shape: rng.lognormal(-0.5, 1, shape) - 1,
    "Pareto, index 2": lambda rng, shape: rng.pareto(2, shape) - 1,
    "a product of 50 factors": lambda rng, shape: (
        np.exp(rng.normal(-0.4, 0.4, shape).cumsum(1)) - np.exp(-0.32 * np.arange(1, POINTS + 1))
    ),
    "one flag, 95% true": lambda rng, shape: (rng.random(shape[0]) < 0.95) - 0.95,
}


def statuses(scenario, rng, path):
    """Return one trial's status for each column. Format 1 cannot hold infinite values."""
    stored = scenario.stored(rng, scenario.stored_runs)
    fresh = (scenario.fresh or scenario.stored)(rng, scenario.fresh_runs)
    comparison = SampleComparison("x", fresh, Distribution.of(stored))
    found = [gt.judge([comparison], alpha).status for alpha in (ALPHA, SHARED_ALPHA)]
    if not np.isfinite(stored).all():
        return [*found, "none"]
    write_reference(path, gt.Curves({"x": gt.Estimate.from_runs(stored)}))
    return [*found, gt.judge([StoredMeanComparison("x", fresh, read_reference(path)["x"])]).status]


def cell(counts):
    unsure = f" ({counts['inconclusive']})" if counts["inconclusive"] else ""
    return "-" if counts["none"] else f"{counts['fail']}{unsure}"


def study_references(rng, trials, most):
    print("| Scenario | Runs | Format 2 | One of 100 tests | Format 1 |")
    with tempfile.TemporaryDirectory() as folder:
        for name, scenario in SCENARIOS.items():
            rows = [statuses(scenario, rng, Path(folder, "x.csv")) for _ in range(trials)]
            columns = [Counter(column) for column in zip(*rows, strict=True)]
            runs = f"{scenario.stored_runs}, {scenario.fresh_runs}"
            print(f"| {name} | {runs} | {' | '.join(map(cell, columns))} |", flush=True)
            if name.startswith("same"):
                yield all(column["fail"] <= most for column in columns)
            elif not name.startswith("slight"):
                yield columns[0]["fail"] >= 0.9 * trials


def study_means(rng, trials, most):
    print("| Law | 20 runs | 30 | 100 | 1,000 |")
    for name, draw in MEANS.items():
        columns = [
            Counter(
                gt.judge([gt.Comparison(name, gt.Estimate.from_runs(draw(rng, shape)), 0)]).status
                for shape in [(runs, POINTS)] * trials
            )
            for runs in (20, 30, 100, 1000)
        ]
        print(f"| {name} | {' | '.join(map(cell, columns))} |", flush=True)
        yield all(column["fail"] <= most for column in columns)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--trials", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    print(f"Trials that fail, of {args.trials}, with the inconclusive ones in brackets")
    setting = np.random.default_rng(args.seed), args.trials, binom.isf(1e-4, args.trials, ALPHA)
    return not all([*study_references(*setting), *study_means(*setting)])


if __name__ == "__main__":
    sys.exit(main())
