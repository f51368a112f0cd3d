"""`predict`: choose a model, check that it applies, and iterate it."""

from collections.abc import Iterator
from itertools import islice
from typing import Literal

import numpy as np

import gatheory
from gatheory.model.curves import Curves, Estimate
from gatheory.model.errors import GatheoryError, TheoryError, unknown
from gatheory.model.experiment import Experiment
from gatheory.model.problems import Storage
from gatheory.model.record import checked
from gatheory.theory import refined, storage, thesis
from gatheory.theory.recording import Row
from gatheory.theory.region import check_course, check_covered, check_inside

Model = Literal["refined", "thesis"]


def predict(experiment: Experiment, model: Model = "refined") -> Curves:
    """Return the curves that the theory expects of an experiment, averaged over runs.

    The "refined" model answers only inside the region where it was found accurate. The
    "thesis" model iterates the equations of Rattray (1996) wherever they have a solution,
    however far that is from a real GA. Otherwise both raise `TheoryError`.
    """
    experiment = checked("experiment", experiment, Experiment)
    if model not in ("refined", "thesis"):
        raise GatheoryError(unknown("model", model, ["refined", "thesis"]))
    check_covered(experiment)
    if model == "thesis":
        return iterate(experiment, model)
    check_inside(experiment)
    curves = iterate(experiment, model)
    check_course(experiment, curves)
    return curves


def iterate(experiment: Experiment, model: Model) -> Curves:
    """Iterate a model without asking whether it is accurate here."""
    rows: list[Row] = []
    try:
        with np.errstate(over="raise", divide="raise", invalid="raise", under="ignore"):
            rows.extend(islice(_trajectory(experiment, model), experiment.generations + 1))
    except (TheoryError, FloatingPointError) as error:
        cause = error if isinstance(error, TheoryError) else "its equations have no finite solution"
        raise TheoryError(
            f"the {model} model stops at generation {len(rows)}: {cause}. Use simulate, or fewer "
            "generations"
        ) from None
    names = [name for name in experiment.statistics if name in rows[0]]
    provenance = {
        "experiment": experiment.to_json(),
        "model": model,
        "version": gatheory.__version__,
    }
    return Curves({name: Estimate.exact([row[name] for row in rows]) for name in names}, provenance)


def _trajectory(experiment: Experiment, model: Model) -> Iterator[Row]:
    if isinstance(experiment.problem, Storage):
        return storage.trajectory(experiment, composed=model == "refined")
    return (refined if model == "refined" else thesis).trajectory(experiment)
