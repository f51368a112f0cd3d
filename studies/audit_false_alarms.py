"""Measure both errors of the operator audits, at their default settings, over many seeds.

False alarms: each seed audits one correct operator of each kind from the test suite, in rotation.
At the default alpha a few hundred audits could reveal only a gross excess, so they run at a far
larger one, and those that do not pass are repeated at the default.

Misses: every fault of the test suite must fail. Then operators that are off by a few per cent show
how small a fault can be seen.

Exits with 1 if there are more false alarms than alpha allows, or if a planted fault does not fail.
"""

import argparse
import runpy
import sys
import time
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy.stats import binom

import gatheory as gt
from gatheory import audit
from gatheory.audit import Check
from gatheory.audit.adapted import AdaptedVariation
from gatheory.stats.significance import DEFAULT_ALPHA

TESTS = Path(__file__).parents[1] / "tests" / "audit"
# Test files that have both correct operators and faulty ones.
MIXED = ("like", "real_operators", "permutation_operators", "rare_touches")
LARGE_ALPHA = 0.1
ERRORS = (0.01, 0.02, 0.05, 0.1, 0.2)


@cache
def suite(name: str) -> dict[str, Any]:
    return runpy.run_path(str(TESTS / f"test_{name}.py"))


def in_broods(check: Check) -> Check:
    """Breed as a library would, but with no library."""

    def breed(matings: Any, genomes: Any, rng: np.random.Generator) -> list[Any]:
        return [check.operator(*map(genomes.copy, parents), rng) for parents in matings]

    return Check(check.audit, AdaptedVariation("brood", breed), **check.options)


def false_alarms(seeds: int) -> bool:
    kinds = (audit.selection, audit.crossover, audit.mutation)
    groups = [[x for x in suite("correct_operators")["CHECKS"] if x.audit is y] for y in kinds]
    groups += [suite(name)["CHECKS"] for name in MIXED]
    operators = [check for group in groups for check in group]
    groups.append([in_broods(check) for check in operators if check.audit is not audit.selection])
    checks = [
        group[seed % len(group)].with_defaults(seed=seed)
        for seed in range(seeds)
        for group in groups
    ]
    print(f"{len(operators)} correct operators, {seeds} seeds")
    alarms, within = checks, True
    for alpha in (LARGE_ALPHA, DEFAULT_ALPHA):
        reports = [(check, check.with_defaults(alpha=alpha).run()) for check in alarms]
        alarms = [check for check, report in reports if not report]
        for _, report in reports:
            if not report:
                print(report)
        allowed = int(binom.isf(DEFAULT_ALPHA, len(checks), alpha))
        print(f"alpha {alpha}: {len(alarms)} of {len(checks)} did not pass; {allowed} allowed")
        within &= len(alarms) <= allowed
    return within


def planted_faults(seeds: int) -> bool:
    modules = ("faulty_operators", *MIXED)
    faults = [check for name in modules for check, *_ in suite(name)["FAULTS"]]
    reports = [check.with_defaults(seed=seed).run() for seed in range(seeds) for check in faults]
    missed = [report for report in reports if report.status != "fail"]
    print(*missed, f"{len(faults)} faults, {seeds} seeds: {len(missed)} did not fail", sep="\n")
    return not missed


def slight_faults() -> dict[str, Callable[[float], Check]]:
    """Return makers of an operator that is wrong by some share."""
    binary, real, order = map(suite, ("like", "real_operators", "permutation_operators"))
    tournament, flip, gaussian = binary["tournament"], binary["flip"], real["gaussian"]
    rare_gaussian = real["one_gene_on_average"]

    def random_picks(error: float, fitness: Any, count: int, rng: np.random.Generator) -> Any:
        anyone = rng.integers(len(fitness), size=count)
        return np.where(rng.random(count) < error, anyone, tournament(fitness, count, rng))

    def idle(error: float, a: Any, b: Any, rng: np.random.Generator) -> Any:
        return (a, b) if rng.random() < error else order["pair"](a, b, rng)

    def wider(error: float, genome: Any, rng: np.random.Generator) -> Any:
        return gaussian(genome, rng, sigma=0.2 * (1 + error), rate=1 / len(genome))

    selects, mutates = partial(Check, audit.selection), partial(Check, audit.mutation)
    return {
        "Tournament(2): random picks": lambda x: selects(
            partial(random_picks, x), law=gt.Tournament(2)
        ),
        "The same, with like=": lambda x: selects(partial(random_picks, x), like=tournament),
        "BitFlip(0.05): rate": lambda x: mutates(partial(flip, rate=0.05 * (1 + x)), rate=0.05),
        "The same, with like= ": lambda x: mutates(
            partial(flip, rate=0.05 * (1 + x)), like=partial(flip, rate=0.05)
        ),
        "SBX(15): eta": lambda x: real["crosses"](
            partial(real["fast_sbx"], eta=15 * (1 + x)), law=audit.SBX(15)
        ),
        "Gaussian at rate 0.3: sigma": lambda x: real["mutates"](
            partial(gaussian, sigma=0.2 * (1 + x)), law=real["GAUSSIAN"]
        ),
        "At rate 1/N, with like=": lambda x: real["mutates"](partial(wider, x), like=rare_gaussian),
        "PMX(): idle calls": lambda x: order["crosses"](partial(idle, x), law=audit.PMX()),
    }


def sensitivity(seeds: int) -> None:
    print(f"{f'Audits that pass, of {seeds}':32}", *(f"{error:4.0%}" for error in ERRORS))
    for name, faulty in slight_faults().items():
        passes = (
            sum(faulty(error).with_defaults(seed=seed).run().passed for seed in range(seeds))
            for error in ERRORS
        )
        print(f"{name:32}", *(f"{count:4}" for count in passes), flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=100, help="for false alarms")
    parser.add_argument("--fault-seeds", type=int, default=2, help="for each planted fault")
    parser.add_argument("--slight-seeds", type=int, default=10, help="for each slight fault")
    options = parser.parse_args()

    holds = [false_alarms(options.seeds), planted_faults(options.fault_seeds)]
    sensitivity(options.slight_seeds)
    print(f"{time.process_time():.0f} s of processor time")
    return 0 if all(holds) else 1


if __name__ == "__main__":
    sys.exit(main())
