"""Has anything moved? Tests of fresh curves against stored ones."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from msgspec.structs import replace

import gatheory as gt
from gatheory.model.curves import Floats
from gatheory.model.errors import GatheoryError
from gatheory.stats.bands import Exact
from gatheory.stats.comparison import Comparison, Judgeable, judge
from gatheory.stats.references import ROUNDING, read_reference, write_reference
from gatheory.stats.stored_means import StoredMeanComparison
from gatheory.stats.verdict import Panel, Rival
from pytest_gatheory.declarations import Claim, Ensemble, Lab, simulate_once
from pytest_gatheory.settings import REFERENCE_SEED

if TYPE_CHECKING:
    from gatheory.theory.prediction import Model

# A wheel has the references inside the package, and a checkout has them beside it.
_PACKAGE = Path(gt.__file__).resolve().parent
REFERENCES = _PACKAGE / "reference_data"
if not REFERENCES.is_dir():
    REFERENCES = _PACKAGE.parent / "reference_data"

_THEORY_TOLERANCE = 1e-6


def regression_claims(ensemble: Ensemble) -> Iterator[Claim]:
    """Yield the tests of an ensemble's simulation and of each of its predictions."""
    tests: dict[str, Callable[[Lab], Iterator[Judgeable]]] = {
        "simulation": partial(_simulation, ensemble),
        **{model: partial(_prediction, ensemble, model) for model in ensemble.models},
    }
    for what, compare in tests.items():
        subject = "simulated curves" if what == "simulation" else f"curves of the {what} model"
        yield Claim(
            name=f"regression-{ensemble.name}-{what}",
            statement=f"The {subject} of {ensemble.name} have not moved.",
            source=f"reference_data/{reference_path(ensemble, what).name}",
            compare=compare,
            kind="regression",
        )


def reference_path(ensemble: Ensemble, what: str) -> Path:
    """Return where the reference for "simulation", or for a model, is stored."""
    return REFERENCES / f"{ensemble.name}-{what}.csv"


def require_same_points(path: Path, stored: Mapping[str, int], fresh: Mapping[str, int]) -> None:
    """Refuse a reference whose curves, or their numbers of points, are not the test's."""
    if stored != fresh:
        raise GatheoryError(
            f"reference {path} is stale: its curves and their points are {stored}, but this "
            f"test has {fresh}"
        )


def distance_from_old(path: Path, compare: Callable[[], Iterable[Judgeable]], alpha: float) -> str:
    """Say how far curves that are about to be stored lie from the file that they replace."""
    if not path.exists():
        return "The reference is new."
    try:
        verdict = judge(compare(), alpha)
    except GatheoryError as error:
        return f"It cannot be compared with the old file: {error}."
    opening = {
        "pass": "It is within sampling error of the old file. The furthest point",
        "inconclusive": "It may have moved from the old file. The furthest point",
        "fail": "It has moved from the old file",
    }[verdict.status]
    furthest = max(verdict.panels, key=lambda panel: (panel.score, panel.gap))
    return f"{opening}: {furthest.describe()}."


def _against(fresh: gt.Curves, stored: gt.Curves, path: Path) -> Iterator[Comparison]:
    require_same_points(
        path, *({name: len(x.mean) for name, x in curves.items()} for curves in (stored, fresh))
    )
    for name, curve in fresh.items():
        band = Exact(ROUNDING if curve.runs else _THEORY_TOLERANCE)
        label = "generation" if curve.axis[0] == 0 else "point"
        yield Comparison(name, curve, stored[name], band, frozen=True, x_label=label)


@dataclass(frozen=True)
class _Settled:
    """A comparison of means that turns to the single runs when moments leave it in doubt.

    One far run looks the same in the moments whether or not the others have moved, and the higher
    cumulants have tails that even a reference's runs do not exhaust.
    """

    means: Comparison
    single_runs: Callable[[], Mapping[str, Floats]]

    @property
    def points(self) -> int:
        return self.means.points

    def rejections(self, points: int, alpha: float) -> list[Rival]:
        return []

    def panel(self, points: int, alpha: float) -> Panel:
        means, panel = self.means, self.means.panel(points, alpha)
        if not panel.doubt:
            return panel
        runs = self.single_runs()[means.name]
        if np.any(np.abs(runs.mean(0) - means.observed.mean) > ROUNDING * np.abs(runs).max()):
            return panel  # These are not the runs that were averaged, so they settle nothing.
        settled = StoredMeanComparison(means.name, runs, means.aligned(means.expected))
        return replace(settled.panel(2 * points, alpha), axis=panel.axis, x_label=panel.x_label)


def _simulation(ensemble: Ensemble, lab: Lab) -> Iterator[Judgeable]:
    path, runs = reference_path(ensemble, "simulation"), ensemble.reference_runs
    make = partial(simulate_once, ensemble, runs, REFERENCE_SEED, lab.settings.workers)
    _update(lab, path, make, observers=repr(ensemble.observers))
    stored = stored_simulation(ensemble, lab)
    count, seed = ensemble.runs_in(lab.settings.profile), lab.settings.seed
    again = cache(
        partial(gt.run, ensemble.experiment, count, seed=seed, observe=ensemble.observers)
    )
    return (_Settled(means, again) for means in _against(lab.simulated(ensemble), stored, path))


def _prediction(ensemble: Ensemble, model: "Model", lab: Lab) -> Iterator[Comparison]:
    path, make = reference_path(ensemble, model), partial(lab.predicted, ensemble.experiment, model)
    lab.experiments[ensemble.name] = ensemble.experiment
    _update(lab, path, make, model=model)
    stored = _read(lab, ensemble, path, model=model)
    return _against(make(), stored, path)


def stored_simulation(ensemble: Ensemble, lab: Lab) -> gt.Curves:
    """Return the shipped reference for an ensemble's simulation."""
    path = reference_path(ensemble, "simulation")
    return _read(lab, ensemble, path, observers=repr(ensemble.observers))


def _in_checkout(lab: Lab) -> bool:
    root = lab.settings.root
    return root is not None and root.resolve() == REFERENCES.parent != _PACKAGE


def _update(lab: Lab, path: Path, make: Callable[[], gt.Curves], **made_for: Any) -> None:
    """Rewrite a shipped reference, if asked to in this project's own checkout."""
    if lab.settings.update and _in_checkout(lab):
        curves = make()
        lab.update_note = distance_from_old(
            path, lambda: _against(curves, read_reference(path), path), lab.settings.alpha
        )
        write_reference(path, gt.Curves(curves, {**curves.provenance, **made_for}))


def _read(lab: Lab, ensemble: Ensemble, path: Path, **made_for: Any) -> gt.Curves:
    try:
        return read_reference(path, experiment=ensemble.experiment.to_json(), **made_for)
    except GatheoryError as error:
        remedy = "restore it from git, or, if the experiment has changed, use --gatheory-update"
        raise GatheoryError(
            f"{error}; {remedy if _in_checkout(lab) else 'reinstall pytest-gatheory'}"
        ) from None
