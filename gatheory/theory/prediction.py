"""`predict`: choose a model, check that it applies, and iterate it."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import islice

import numpy as np

import gatheory
from gatheory.model.curves import Curves, Estimate
from gatheory.model.errors import GatheoryError, TheoryError, unknown
from gatheory.model.experiment import Experiment
from gatheory.model.problems import Storage
from gatheory.model.record import checked
from gatheory.theory import bounds, refined, storage, thesis
from gatheory.theory.bounds import Evidence, Series
from gatheory.theory.coverage import Model as Model
from gatheory.theory.coverage import check_covered
from gatheory.theory.recording import Row
from gatheory.theory.signs import signs_of, sizes_of


def predict(experiment: Experiment, model: Model = "refined") -> Curves:
    """Return the curves that the theory expects of an experiment, averaged over runs.

    The "refined" model gives each curve a `bound` on its error, and answers only if that is
    within a tenth of the range for `k1`, `k2`, `q` and `best`. The "thesis" model iterates the
    equations of Rattray (1996) wherever they have a solution, however far that is from a real GA.
    Otherwise both raise `TheoryError`.
    """
    experiment = checked("experiment", experiment, Experiment)
    if model not in ("refined", "thesis"):
        raise GatheoryError(unknown("model", model, ["refined", "thesis"]))
    estimates = _thesis(experiment) if model == "thesis" else bounded(experiment)
    version = gatheory.__version__
    return Curves(
        estimates, {"experiment": experiment.to_json(), "model": model, "version": version}
    )


def _thesis(experiment: Experiment) -> dict[str, Estimate]:
    check_covered(experiment, "thesis")
    stored = isinstance(experiment.problem, Storage)
    rows = (
        storage.trajectory(experiment, composed=False) if stored else thesis.trajectory(experiment)
    )
    curves = _collect(rows, experiment, "thesis")
    return {name: Estimate.exact(curves[name]) for name in experiment.statistics if name in curves}


def bounded(experiment: Experiment, *names: str) -> dict[str, Estimate]:
    """Return the refined model's curves with their bounds: those with these `names`, or all."""
    check_covered(experiment, "refined")
    if isinstance(experiment.problem, Storage):
        curves = _collect(storage.trajectory(experiment, composed=True), experiment, "refined")
        limits = bounds.of_storage(experiment.problem, curves)
        cause = "the genome is too short, or the curve moves too little, for errors of order 1/N"
        bounds.check_useful(curves, limits, lambda _: cause)
    else:
        found = evidence(experiment)
        curves, limits = found.curves, {x: found.bound(x) for x in names or experiment.statistics}
        bounds.check_useful(curves, limits, found.cause)
    return {x: replace(Estimate.exact(curves[x]), bound=bound) for x, bound in limits.items()}


def evidence(experiment: Experiment) -> Evidence:
    """Run the refined model as it is and under each nudge, without judging the result."""
    setting, signs, sizes = refined.Setting(experiment), [], []

    def noted(generation: refined.Generation) -> Row:
        signs.append(signs_of(setting, generation))
        sizes.append(sizes_of(setting, generation))
        return generation.row

    curves = _collect(
        map(noted, refined.trajectory(setting, refined.Nudge())), experiment, "refined"
    )
    nudged = {
        name: _collect(
            (each.row for each in refined.trajectory(setting, nudge)), experiment, "refined"
        )
        for name, nudge in bounds.NUDGES.items()
    }
    return Evidence(curves, nudged, _columns(signs), _columns(sizes))


def unbounded(experiment: Experiment, until: Callable[[Row], bool] | None = None) -> Series:
    """Return the refined model's curves alone, `until` a generation after the first is enough."""
    check_covered(experiment, "refined")

    def rows() -> Iterable[Row]:
        generations = refined.trajectory(refined.Setting(experiment), refined.Nudge())
        for time, generation in enumerate(generations):
            yield generation.row
            if time and until and until(generation.row):
                return

    return _collect(rows(), experiment, "refined")


def _collect(trajectory: Iterable[Row], experiment: Experiment, model: Model) -> Series:
    """Take an experiment's generations from a model, or say where it stops."""
    rows: list[Row] = []
    try:
        with np.errstate(over="raise", divide="raise", invalid="raise", under="ignore"):
            rows.extend(islice(trajectory, experiment.generations + 1))
    except (TheoryError, FloatingPointError, np.linalg.LinAlgError) as error:
        cause = error if isinstance(error, TheoryError) else "its equations have no finite solution"
        remedy = "Use simulate, or fewer generations" if len(rows) > 1 else "Use simulate"
        raise TheoryError(
            f"the {model} model stops at generation {len(rows)}: {cause}. {remedy}"
        ) from None
    return _columns(rows)


def _columns(rows: list[Row]) -> Series:
    return {name: np.array([row[name] for row in rows], float) for name in rows[0]}
