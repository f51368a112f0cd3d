"""Hold a whole GA of someone else's against our simulator."""

import os
from collections.abc import Callable
from typing import Annotated, Any, Literal

import numpy as np
from msgspec import Meta
from msgspec.structs import replace

from gatheory.audit.causes import causes, misreadings
from gatheory.audit.histories import History, Result, Sample, read_history, with_ties_mended
from gatheory.model.errors import GatheoryError
from gatheory.model.experiment import Experiment
from gatheory.model.record import Seed, checked
from gatheory.sim import ensemble
from gatheory.stats.comparison import judge
from gatheory.stats.samples import SampleComparison
from gatheory.stats.significance import DEFAULT_ALPHA, Alpha
from gatheory.stats.verdict import FEWEST_RUNS, SamplePanel, Verdict

_Runs = Annotated[
    int, Meta(ge=FEWEST_RUNS, le=10**6, description=f"a whole number, {FEWEST_RUNS} to 1,000,000")
]

# Runs when the user names none. An inconclusive audit moves on to the next.
_AUTOMATIC_RUNS = (200, 800, 3200)
# We simulate ten runs for each of theirs, unless that makes more than so many numbers.
_MOST_NUMBERS = 2**25


class RunVerdict(Verdict, frozen=True):
    """A verdict on a whole GA. `broken` are promises that no correct run breaks."""

    broken: list[str]
    causes: list[str]

    @property
    def status(self) -> Literal["pass", "fail", "inconclusive"]:
        """One broken promise is proof, whatever the statistics say."""
        return "fail" if self.broken else super().status

    @property
    def findings(self) -> list[str]:
        """Why this is not a pass: broken promises, likely causes, then each curve that differs."""
        differing = super().findings if not self.broken or self.p_value < self.alpha else []
        return [*self.broken, *self.causes, *differing]


def whole_run(
    run: Callable[[int], Result],
    experiment: Experiment,
    *,
    runs: int | None = None,
    seed: int = 0,
    alpha: float = DEFAULT_ALPHA,
    plot: str | os.PathLike[str] | None = None,
) -> RunVerdict:
    """Judge whether `run(seed)` is the GA that `experiment` describes.

    `run` returns its populations, as generations 0 to G by genomes by sites, in 0 and 1 or in
    -1 and +1. Or it returns curves over those generations by name, such as `{"k1": ...}`. A pass
    needs enough `runs` to reject a GA that is a tenth slower; by default their number grows until
    it is enough. `plot` names a picture to write.
    """
    if not callable(run):
        raise GatheoryError(f"run must be a function of a seed; got {run!r}")
    experiment = checked("experiment", experiment, Experiment)
    stages = _AUTOMATIC_RUNS if runs is None else (checked("runs", runs, _Runs),)
    seed, alpha = checked("seed", seed, Seed), checked("alpha", alpha, Alpha)
    if plot:
        from gatheory.plot import files, verdicts

        files.format_of(plot)
    rng, histories = np.random.default_rng(seed), list[History]()
    seeds = rng.choice(2**31, stages[-1], replace=False).tolist()
    for count in stages:
        points = (experiment.generations + 1) * len(experiment.statistics)
        ours = ensemble.run(
            experiment, max(count, min(10 * count, _MOST_NUMBERS // points)), seed=seed
        )
        rounding, fresh = 1e-10 * float(np.ptp(ours["best"])), seeds[len(histories) : count]
        histories += [read_history(run(each), experiment, rounding) for each in fresh]
        theirs, broken = _stacked(histories), _broken_promises(histories, seeds)
        verdict = _compare(theirs, ours, alpha / len(stages), rng)
        if broken or verdict.status != "inconclusive":
            break
    differing = [
        x.differing[0] for x in verdict.panels if isinstance(x, SamplePanel) and x.differing
    ]
    if not differing:
        leads = []
    elif leads := misreadings(experiment, theirs, ours):
        broken = []  # A cost, say, may fall.
    else:
        leads = causes(experiment, theirs, ours, min(differing), seed)
    if verdict.status == "inconclusive" and not broken:
        leads = [
            f"{len(histories):,} runs were too few. Raise runs=, or let the curves move further, "
            "with more generations or stronger selection"
        ]
    if plot:
        files.save(verdicts.plot_verdict(verdict, "gatheory's simulator"), plot)
    panels, rivals = (_over_all(each, len(stages)) for each in (verdict.panels, verdict.rivals))
    return RunVerdict(alpha, panels, rivals, broken, leads)


def _over_all(tests: list[Any], stages: int) -> list[Any]:
    """Restate p-values for an audit in which each of so many stages could have failed."""
    return [replace(test, p_value=min(1.0, stages * test.p_value)) for test in tests]


def _stacked(histories: list[History]) -> Sample:
    names = histories[0].curves.keys()
    if any(history.curves.keys() != names for history in histories):
        raise GatheoryError(f"run must return the same curves each time; first it gave {[*names]}")
    return {name: np.array([history.curves[name] for history in histories]) for name in names}


def _broken_promises(histories: list[History], seeds: list[int]) -> list[str]:
    broken = [(seed, x.broken) for seed, x in zip(seeds, histories, strict=False) if x.broken]
    broken.sort(key=lambda run: not run[1].startswith("the best"))  # The plainest evidence first
    return [
        f"in {len(broken)} of {len(histories)} runs, such as run({seed}), {evidence}"
        for seed, evidence in broken[:1]
    ]


def _compare(theirs: Sample, ours: Sample, alpha: float, rng: np.random.Generator) -> Verdict:
    # The rival's runs are ours, with one generation in ten idle. So they keep their ties.
    runs, generations = ours["k1"].shape
    busy = (rng.random((runs, generations)) < 0.9) & (np.arange(generations) > 0)
    comparisons = []
    for name in theirs:
        observed, expected = with_ties_mended(name, theirs, ours)
        rivals = {"a GA that is a tenth slower": np.take_along_axis(expected, busy.cumsum(1), 1)}
        comparisons.append(SampleComparison(name, observed, expected, rivals=rivals))
    return judge(comparisons, alpha)
