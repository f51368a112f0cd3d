"""Turn what someone's GA returns into the curves that the simulator records."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from gatheory.model.curves import Floats
from gatheory.model.errors import GatheoryError, unknown
from gatheory.model.experiment import Experiment
from gatheory.model.problems import Storage, Switching
from gatheory.model.survival import Elite, Plus
from gatheory.sim.runs import Runs, run_block
from gatheory.sim.stages.evaluate import is_steady
from gatheory.stats.distributions import Distribution

Result = Mapping[str, ArrayLike] | ArrayLike
Sample = Mapping[str, Floats]  # by name, as runs by generations


class History(NamedTuple):
    """One run's curves, and the first promise of the experiment that it broke, if any."""

    curves: dict[str, Floats]
    broken: str


def read_history(result: Result, experiment: Experiment, rounding: float = 0) -> History:
    """Read curves by name, or measure populations. A fall within `rounding` breaks no promise."""
    if hasattr(result, "items"):  # a mapping or a data frame
        curves = {name: _curve(name, values, experiment) for name, values in result.items()}
        ranked: Sample = {}
    else:
        curves, ranked = _measure(_array("the populations", result), experiment)
    return History(curves, _first_fall(curves, ranked, experiment, rounding))


def _array(name: str, values: ArrayLike) -> Floats:
    try:
        return np.array(values, float)
    except (TypeError, ValueError) as error:
        raise GatheoryError(f"{name} must be a regular array of numbers: {error}") from None


def _curve(name: str, given: ArrayLike, experiment: Experiment) -> Floats:
    if name not in experiment.statistics:
        raise GatheoryError(unknown("curve", name, experiment.statistics))
    if (values := _array(name, given)).shape != (experiment.generations + 1,):
        raise GatheoryError(
            f"{name} must have {experiment.generations + 1} values, the first for the initial "
            f"population; got shape {values.shape}"
        )
    return values


def _measure(populations: Floats, experiment: Experiment) -> tuple[dict[str, Floats], Sample]:
    """Record each population as the only generation of a run. Also rank any protected members."""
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

    def scored(each: Experiment) -> Runs:
        numbers = range(len(populations))
        return run_block(each.but(generations=0), 0, numbers, keep=[0], start=populations)

    runs = scored(experiment)
    table, fitness = runs.rows[:, 0], np.sort(runs.fitness(0))[:, ::-1]
    if isinstance(problem, Switching):
        flipped = scored(experiment.but(problem=problem.but(flip_at=0)))
        table[problem.flip_at :] = flipped.rows[problem.flip_at :, 0]
    ranks = range(1, _protected(experiment))
    ranked = {f"the fitness of the member ranked {rank + 1}": fitness[:, rank] for rank in ranks}
    return dict(zip(experiment.statistics, table.T, strict=True)), ranked


def _protected(experiment: Experiment) -> int:
    """Return the number of top ranks whose fitness can never fall."""
    if not is_steady(experiment):
        return 0
    if isinstance(experiment.survival, Elite):
        return experiment.survival.count
    return experiment.population * isinstance(experiment.survival, Plus)


def _first_fall(curves: Sample, ranked: Sample, experiment: Experiment, rounding: float) -> str:
    if not _protected(experiment):
        return ""
    best = {"the best fitness": curves["best"]} if "best" in curves else {}
    for what, values in {**best, **ranked}.items():
        # The margin is for sums that are taken in another order, in single precision at worst.
        falls = np.flatnonzero(np.diff(values) < -1e-6 * np.abs(values[1:]) - rounding)
        if len(falls):
            return (
                f"{what} fell from {values[falls[0]]:g} to {values[falls[0] + 1]:g} in generation "
                f"{falls[0] + 1}, which {experiment.survival!r} rules out: a survivor is dropped, "
                "or changed in place through a child that shares its memory"
            )
    return ""


def with_ties_mended(name: str, their_sample: Sample, our_sample: Sample) -> tuple[Floats, Floats]:
    """Give equal values to runs that differ only by rounding.

    Statistics of small populations are full of ties, and another formula for a cumulant would
    move a whole tie to one side of a cut. The margin comes from our runs alone.
    """
    theirs, ours = their_sample[name], our_sample[name]
    margin = 1e-6 * np.ptp(ours, axis=0) + 1e-10 * np.ptp(ours)
    if name == "k3":  # Of two members it is nothing but rounding, so it needs a scale from outside.
        margin += 1e-6 * np.abs(our_sample["k2"]).mean(0) ** 1.5
    pooled = np.vstack([theirs, ours])
    order = pooled.argsort(0)
    values = np.take_along_axis(pooled, order, 0)
    with np.errstate(invalid="ignore"):
        new = ~(np.diff(values, axis=0, prepend=-np.inf) <= margin)
    firsts = np.maximum.accumulate(new * np.arange(len(pooled))[:, None])
    np.put_along_axis(pooled, order, np.take_along_axis(values, firsts, 0), 0)
    return pooled[: len(theirs)], pooled[len(theirs) :]


def agreement(theirs: Sample, ours: Sample, generations: int) -> float:
    """Return the log p-value that two samples share one law up to some generation."""
    early = [{name: x[name][:, : generations + 1] for name in x} for x in (theirs, ours)]
    pairs = (with_ties_mended(name, *early) for name in theirs)
    log_p = np.concatenate([Distribution.of(law).compare(sample).log_p for sample, law in pairs])
    return float(log_p.min() + np.log(len(log_p)))
