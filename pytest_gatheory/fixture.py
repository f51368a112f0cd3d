"""`curve_regression`: stored references for any noisy simulation."""

import os
import re
import zlib
from collections.abc import Iterator, Mapping
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from msgspec.structs import replace
from numpy.typing import ArrayLike, NDArray

from gatheory.model.curves import Curves
from gatheory.model.errors import GatheoryError
from gatheory.model.record import checked
from gatheory.stats.comparison import Judgeable, judge
from gatheory.stats.distributions import Distribution, as_runs
from gatheory.stats.references import read_any_reference, write_distributions
from gatheory.stats.samples import SampleComparison
from gatheory.stats.significance import Alpha
from gatheory.stats.stored_means import StoredMeanComparison
from gatheory.stats.verdict import FEWEST_RUNS, SamplePanel, Verdict
from pytest_gatheory.declarations import Claim, Lab
from pytest_gatheory.items import conclude, evaluate
from pytest_gatheory.regression import distance_from_old, require_same_points
from pytest_gatheory.roster import ROSTER, id_of
from pytest_gatheory.settings import SETTINGS

Samples = ArrayLike | Mapping[str, ArrayLike]

# A picture takes longer than a check, so without a report a process draws only its first failures.
_MOST_PICTURES, _MOST_PANELS = 5, 6
_PICTURES = pytest.StashKey[list[Path]]()


class CurveRegression:
    """Compares replicate curves with a reference in a folder named after the test's module."""

    def __init__(self, request: pytest.FixtureRequest) -> None:
        self._request, self._item, self._calls = request, request.node, 0
        self._settings = request.config.stash[SETTINGS]

    @property
    def seed(self) -> int:
        """The run's `--gatheory-seed`, for the test to use if it likes."""
        return self._settings.seed

    @property
    def updating(self) -> bool:
        """Whether this run rewrites the references, which is the time to give more runs."""
        return self._settings.update

    def check(
        self, samples: Samples, *, name: str | None = None, alpha: float | None = None
    ) -> Verdict:
        """Fail the test if, at any point, `samples` no longer follow the reference's law.

        `samples` is an array of independent runs by points, or a mapping of names to such
        arrays. `name` replaces the test's name in the file's. `alpha` is this check's
        false-alarm probability; by default the user's checks share `--gatheory-alpha`.
        """
        __tracebackhide__ = True
        self._calls += 1
        if alpha is None:  # These shares add up to one, however often a test calls.
            share = self._item.config.stash[ROSTER].share_of(self._settings.alpha)
            alpha = share / (self._calls * (self._calls + 1))
        level, path = checked("alpha", alpha, Alpha), self._path(name)
        claim = Claim(
            name=path.stem,
            statement="At each point, the runs follow the same law as the reference's.",
            source=f"{path.parent.name}/{path.name}",
            compare=lambda lab: self._compare(lab, samples, path, level),
            kind="regression",
        )
        result = evaluate(self._item, claim, level)
        if result.verdict is not None:
            notes = [result.note, _reach(result.verdict), self._picture(result.verdict, path)]
            result = replace(result, note=" ".join(filter(None, notes)))
        conclude(self._item, result)
        assert result.verdict is not None
        return result.verdict

    __call__ = check

    def _path(self, name: str | None) -> Path:
        if not isinstance(name, str | None):
            raise GatheoryError(f"name must be a string; got {name!r}")
        test = id_of(self._item).partition("::")[2]
        label = name or (test if self._calls == 1 else f"{test}-{self._calls}")
        safe = re.sub(r"[^A-Za-z0-9_-]+", "_", label)[:100]
        if safe.lower() != label:  # Keep apart names that a file system would confuse.
            safe = f"{safe.strip('_')}-{zlib.crc32(label.encode()):08x}"
        return self._item.path.with_suffix("") / f"{safe}.csv"

    def _compare(self, lab: Lab, samples: Samples, path: Path, alpha: float) -> list[Judgeable]:
        named = samples if isinstance(samples, Mapping) else {"curve": samples}
        fresh = {name: _runs(name, values) for name, values in named.items()}
        runs = {name: len(values) for name, values in fresh.items()}
        if len(set(runs.values())) != 1:
            raise GatheoryError(f"give one or more curves, all with the same runs; got {runs}")
        if self.updating:
            laws = {name: Distribution.of(x) for name, x in fresh.items()}
            if doubts := judge(_with_laws(fresh, laws), alpha).findings:
                raise GatheoryError(f"reference {path} was not written; {doubts[0]}")
            self._reserve(path)
            note = distance_from_old(path, lambda: _against(fresh, path), alpha)
            write_distributions(path, laws)
            lab.update_note = note
        try:
            return list(_against(fresh, path))
        except GatheoryError as error:
            raise GatheoryError(f"{error}; --gatheory-update writes it afresh") from None

    def _reserve(self, path: Path) -> None:
        """Be the only check of this run, on any worker, to write a reference."""
        folder = self._request.getfixturevalue("tmp_path_factory").getbasetemp()
        if worker := getattr(self._item.config, "workerinput", None):
            folder = folder.parent / worker["testrunuid"]
        token = folder / "gatheory-writers" / sha256(os.fsencode(path.resolve())).hexdigest()
        token.parent.mkdir(parents=True, exist_ok=True)
        writer = f"check {self._calls} of {id_of(self._item)}"
        try:
            with token.open("x", encoding="utf-8") as file:
                file.write(writer)
        except FileExistsError:
            if (first := token.read_text(encoding="utf-8")) != writer:
                raise GatheoryError(
                    f"reference {path} was just written by {first or 'another test'}; give each "
                    "check its own name=, or, to share a reference, update only one of them"
                ) from None

    def _picture(self, verdict: Verdict, path: Path) -> str:
        """Draw a failure that no report will, and say where."""
        drawn = self._item.config.stash.setdefault(_PICTURES, [])
        if verdict.status != "fail" or self._settings.report:
            return ""
        if len(drawn) == _MOST_PICTURES:
            return "--gatheory-report DIR draws it."
        from gatheory.plot.files import save
        from gatheory.plot.verdicts import plot_verdict

        failed = [panel for panel in verdict.panels if panel.p_value < verdict.alpha]
        folder = self._request.getfixturevalue("tmp_path_factory").mktemp("gatheory")
        drawn.append(folder / f"{path.stem}.png")
        save(plot_verdict(replace(verdict, panels=failed[:_MOST_PANELS]), "reference"), drawn[-1])
        return f"Picture: {drawn[-1]}"


def _against(fresh: Mapping[str, NDArray[Any]], path: Path) -> Iterator[Judgeable]:
    stored, points = read_any_reference(path), {name: x.shape[1] for name, x in fresh.items()}
    if isinstance(stored, Curves):
        require_same_points(path, {name: len(x.mean) for name, x in stored.items()}, points)
        return (StoredMeanComparison(name, x, stored[name]) for name, x in fresh.items())
    require_same_points(path, {name: x.points for name, x in stored.items()}, points)
    return _with_laws(fresh, stored)


def _with_laws(
    fresh: Mapping[str, NDArray[Any]], laws: Mapping[str, Distribution]
) -> Iterator[Judgeable]:
    return (SampleComparison(name, x, laws[name], x_label="point") for name, x in fresh.items())


def _runs(name: str, samples: ArrayLike) -> NDArray[Any]:
    # A name that starts with a letter is not taken for a formula by spreadsheets.
    if not (isinstance(name, str) and name[:1].isalpha() and name.isprintable()):
        raise GatheoryError(
            f"a curve's name must be one line that starts with a letter; got {name!r}"
        )
    padding = "Extend a run that ends early with its last value, or with inf"
    try:
        values = np.asarray(samples)
        if values.dtype.kind in "OU":  # Such as fractions, or cells read from a file.
            values = values.astype(float)
    except (TypeError, ValueError, OverflowError) as error:
        raise GatheoryError(
            f"{name} must be numbers, as runs by points of equal length: {error} {padding}"
        ) from None
    if values.ndim not in (1, 2) or len(values) < FEWEST_RUNS or not values.size:
        raise GatheoryError(
            f"{name} must be runs by points, with at least {FEWEST_RUNS} runs; "
            f"got shape {values.shape}"
        )
    values = as_runs(values)
    missing = np.isnan(values)
    if isinstance(samples, np.ma.MaskedArray):
        missing |= np.ma.getmaskarray(samples).reshape(values.shape)
    if missing.any():
        run, point = np.argwhere(missing)[0]
        raise GatheoryError(f"{name} is NaN or masked in run {run} at point {point}. {padding}")
    return values


def _reach(verdict: Verdict) -> str:
    """Say what the check would have seen."""
    level, panel = f"False-alarm probability {verdict.alpha:.2g}.", verdict.panels[0]
    if not isinstance(panel, SamplePanel):
        return f"{level} This reference holds only means; an update stores whole distributions."
    return f"{level} A point would fail with {panel.reach}." if verdict.passed else level
