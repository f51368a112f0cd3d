"""Count how often the operator audits fail correct operators, over many seeds.

Each seed audits one selection, one crossover and one mutation from the test suite's correct
operators, in rotation. At the default alpha a few hundred audits could reveal only a gross
excess, so they run at a far larger one, and those that do not pass are repeated at the default.
Exits with 1 if either count is higher than its alpha allows.
"""

import argparse
import runpy
import sys
import time
from pathlib import Path

from scipy.stats import binom

from gatheory import audit
from gatheory.stats.significance import DEFAULT_ALPHA

OPERATORS = Path(__file__).parents[1] / "tests" / "audit" / "test_correct_operators.py"
LARGE_ALPHA = 0.1


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=200)
    seeds = parser.parse_args().seeds

    correct = runpy.run_path(str(OPERATORS))["CHECKS"]
    kinds = (audit.selection, audit.crossover, audit.mutation)
    groups = [[check for check in correct if check.audit is kind] for kind in kinds]
    checks = [
        group[seed % len(group)].with_defaults(seed=seed)
        for seed in range(seeds)
        for group in groups
    ]

    start, alarms, within = time.perf_counter(), checks, True
    for alpha in (LARGE_ALPHA, DEFAULT_ALPHA):
        reports = [(check, check.with_defaults(alpha=alpha).run()) for check in alarms]
        alarms = [check for check, report in reports if not report]
        for _, report in reports:
            if not report:
                print(report)
        allowed = int(binom.isf(DEFAULT_ALPHA, len(checks), alpha))
        print(f"alpha {alpha}: {len(alarms)} of {len(checks)} did not pass; {allowed} allowed")
        within &= len(alarms) <= allowed
    print(f"{seeds} seeds, {len(correct)} operators, {time.perf_counter() - start:.0f} s")
    return 0 if within else 1


if __name__ == "__main__":
    sys.exit(main())
