"""Audits of a library's own generation loop, as further rows of its table."""

from collections.abc import Callable
from typing import Any

from gatheory.audit.naming import name_of
from gatheory.audit.probe import preserved_globals
from gatheory.audit.report import Report
from gatheory.model.experiment import Experiment

# A function of an experiment and a seed, which returns the population of each generation.
Loop = Callable[[Experiment, int], list[Any]]

_RUNS_FOR_PROOF = 20


def whole_loop(
    loop: Loop, *, experiment: Experiment, alpha: float, seed: int, calls: int | None
) -> Report:
    """Hold a loop against the simulator. `calls` is for operators, and plays no part."""
    from gatheory.audit.whole_runs import whole_run

    with preserved_globals():
        verdict = whole_run(lambda each: loop(experiment, each), experiment, seed=seed, alpha=alpha)
    findings, runs = "; ".join(verdict.findings), verdict.panels[0].runs
    failures = {"whole run": findings} if verdict.status == "fail" else {}
    doubt = findings if verdict.status == "inconclusive" else None
    law = f"the simulator, under {experiment.survival!r}"
    return Report(f"loop {name_of(loop)}", law, alpha, seed, runs, failures, doubt, [])


def elites(
    loop: Loop, *, experiment: Experiment, alpha: float, seed: int, calls: int | None
) -> Report:
    """Check only that a loop keeps the survivors of `experiment`, however it breeds."""
    from gatheory.audit.histories import read_history

    with preserved_globals():
        seeds = range(seed % 2**31, seed % 2**31 + _RUNS_FOR_PROOF)
        broken = [read_history(loop(experiment, each), experiment).broken for each in seeds]
    evidence = next(filter(None, broken), None)
    failures = {"elites": evidence} if evidence else {}
    subject, law = f"loop {name_of(loop)} with {experiment.survival!r}", "no elite is lost"
    return Report(subject, law, alpha, seed, len(seeds), failures, None, [], ["how it breeds"])
