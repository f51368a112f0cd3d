"""Hold a whole GA of someone else's against our simulator."""

import os
from collections.abc import Callable, Mapping
from typing import Annotated

import numpy as np
from msgspec import Meta
from numpy.typing import ArrayLike

from gatheory.model.curves import Estimate, Floats
from gatheory.model.errors import GatheoryError, unknown
from gatheory.model.experiment import Experiment
from gatheory.model.problems import Storage, Switching
from gatheory.model.record import Seed, checked
from gatheory.sim.ensemble import simulate
from gatheory.sim.runs import run_block
from gatheory.stats.comparison import Comparison, judge
from gatheory.stats.significance import DEFAULT_ALPHA, Alpha
from gatheory.stats.verdict import FEWEST_RUNS, Verdict

_Runs = Annotated[int, Meta(ge=FEWEST_RUNS, description=f"a whole number, {FEWEST_RUNS} or more")]


def whole_run(
    run: Callable[[int], Mapping[str, ArrayLike] | ArrayLike],
    experiment: Experiment,
    *,
    runs: int = 200,
    seed: int = 0,
    alpha: float = DEFAULT_ALPHA,
    plot: str | os.PathLike[str] | None = None,
) -> Verdict:
    """Judge whether `run(seed)` is the GA that `experiment` describes.

    `run` returns its populations, as generations 0 to G by genomes by sites, in 0 and 1 or in
    -1 and +1. Or it returns curves over those generations by name, such as `{"k1": ...}`. A pass
    needs enough runs to reject a GA that is a tenth slower. `plot` names a picture to write.
    """
    experiment = checked("experiment", experiment, Experiment)
    runs, seed = checked("runs", runs, _Runs), checked("seed", seed, Seed)
    alpha = checked("alpha", alpha, Alpha)
    if plot:
        from gatheory.plot import files, verdicts

        files.format_of(plot)
    ours = simulate(experiment, 10 * runs, seed=seed)
    seeds = np.random.default_rng(seed).choice(2**31, runs, replace=False).tolist()
    theirs = [_curves(run(each), experiment) for each in seeds]
    if any(curves.keys() != theirs[0].keys() for curves in theirs):
        raise GatheoryError(
            f"run must return the same curves each time; first it gave {[*theirs[0]]}"
        )
    comparisons = []
    for name in theirs[0]:
        expected, observed = ours[name], Estimate.from_runs([curves[name] for curves in theirs])
        slower = np.interp(0.9 * expected.axis, expected.axis, expected.mean)
        rivals = {"a GA that is a tenth slower": expected.shifted(slower - expected.mean)}
        comparisons.append(Comparison(name, observed, expected, rivals=rivals))
    verdict = judge(comparisons, alpha)
    if plot:
        files.save(verdicts.plot_verdict(verdict, "gatheory's simulator"), plot)
    return verdict


def _curves(
    result: Mapping[str, ArrayLike] | ArrayLike, experiment: Experiment
) -> dict[str, Floats]:
    if not isinstance(result, Mapping):
        return _measure(_array("the populations", result), experiment)
    curves = {name: _array(name, values) for name, values in result.items()}
    for name, values in curves.items():
        if name not in experiment.statistics:
            raise GatheoryError(unknown("curve", name, experiment.statistics))
        if values.shape != (experiment.generations + 1,):
            raise GatheoryError(
                f"{name} must have {experiment.generations + 1} values, the first for the initial "
                f"population; got shape {values.shape}"
            )
    return curves


def _array(name: str, values: ArrayLike) -> Floats:
    try:
        return np.array(values, float)
    except (TypeError, ValueError) as error:
        raise GatheoryError(f"{name} must be a regular array of numbers: {error}") from None


def _measure(populations: Floats, experiment: Experiment) -> dict[str, Floats]:
    """Record each population as the first, and only, generation of a run."""
    problem = experiment.problem
    shape = (experiment.generations + 1, experiment.genomes, problem.length)
    if populations.shape != shape:
        raise GatheoryError(
            f"run must return curves by name, or populations of shape {shape} with the initial "
            f"one first; got shape {populations.shape}"
        )
    if not any(np.all((populations == low) | (populations == 1)) for low in (0, -1)):
        raise GatheoryError(
            f"alleles must be 0 and 1, or -1 and 1; got {np.unique(populations)[:5]}"
        )
    if isinstance(problem, Storage) or getattr(problem, "weights", ()) is None:
        raise GatheoryError(
            f"each run of this {problem.kind()} problem draws its own instance, so its populations "
            "cannot be scored here; return curves by name instead"
        )

    def rows(scored: Experiment) -> Floats:
        block = run_block(scored.but(generations=0), 0, range(len(populations)), start=populations)
        return block.rows[:, 0]

    table = rows(experiment)
    if isinstance(problem, Switching):
        flipped = rows(experiment.but(problem=problem.but(flip_at=0)))
        table[problem.flip_at :] = flipped[problem.flip_at :]
    return dict(zip(experiment.statistics, table.T, strict=True))
