"""`curve_regression`: stored references for any noisy simulation."""

import re
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path

import msgspec
import numpy as np
import pytest
from numpy.typing import ArrayLike

from gatheory.model.curves import Curves, Estimate
from gatheory.model.errors import GatheoryError
from gatheory.stats.comparison import Comparison
from gatheory.stats.references import read_reference, write_reference
from gatheory.stats.verdict import FEWEST_RUNS, Panel, Verdict
from pytest_gatheory.declarations import Claim, Lab
from pytest_gatheory.items import conclude, evaluate, users_share
from pytest_gatheory.regression import against_reference
from pytest_gatheory.settings import SETTINGS


class CurveRegression:
    """Compares replicate curves with a reference in a folder named after the test's module."""

    def __init__(self, item: pytest.Item) -> None:
        self._item, self._calls = item, 0
        self._settings = item.config.stash[SETTINGS]

    @property
    def seed(self) -> int:
        """The run's `--gatheory-seed`, for the test to use if it likes."""
        return self._settings.seed

    def check(
        self,
        samples: ArrayLike | Mapping[str, ArrayLike],
        *,
        name: str | None = None,
        alpha: float | None = None,
    ) -> Verdict:
        """Fail the test if the mean of `samples` has moved from the reference's.

        `samples` is an array of independent runs by points, or a mapping of names to such
        arrays. `name` replaces the test's name in the file's. `alpha` is this check's
        false-alarm probability; by default the user's checks share `--gatheory-alpha`.
        """
        __tracebackhide__ = True
        self._calls += 1
        if alpha is None:  # These shares add up to one, however often a test calls.
            alpha = users_share(self._item.config) / (self._calls * (self._calls + 1))
        path = self._path(name)
        claim = Claim(
            name=path.stem,
            statement="The mean curves have not moved from their reference.",
            source=f"{path.parent.name}/{path.name}",
            compare=lambda lab: self._compare(lab, samples, path),
            kind="regression",
            finding="unchanged",
        )
        result = evaluate(self._item, claim, alpha)
        if result.verdict is not None:
            note = (
                "The reference was rewritten." if self._settings.update else _reach(result.verdict)
            )
            result = msgspec.structs.replace(result, note=note)
        conclude(self._item, result)
        assert result.verdict is not None
        return result.verdict

    __call__ = check

    def _path(self, name: str | None) -> Path:
        test = self._item.nodeid.partition("::")[2]
        label = name or (test if self._calls == 1 else f"{test}-{self._calls}")
        safe = re.sub(r"[^A-Za-z0-9_-]+", "_", label)[:100]
        if safe.lower() != label:  # Keep apart names that a file system would confuse.
            safe = f"{safe.strip('_')}-{zlib.crc32(label.encode()):08x}"
        return self._item.path.with_suffix("") / f"{safe}.csv"

    def _compare(
        self, lab: Lab, samples: ArrayLike | Mapping[str, ArrayLike], path: Path
    ) -> Iterator[Comparison]:
        named = samples if isinstance(samples, Mapping) else {"curve": samples}
        fresh = Curves({name: _estimate(name, values) for name, values in named.items()})
        if len({estimate.runs for estimate in fresh.values()}) != 1:
            runs = {name: estimate.runs for name, estimate in fresh.items()}
            raise GatheoryError(f"give one or more curves, all with the same runs; got {runs}")
        if lab.settings.update:
            write_reference(path, fresh)
        try:
            yield from against_reference(fresh, read_reference(path), path)
        except GatheoryError as error:
            raise GatheoryError(f"{error}; --gatheory-update writes it afresh") from None


def _estimate(name: str, samples: ArrayLike) -> Estimate:
    # A name that starts with a letter is not taken for a formula by spreadsheets.
    if not (isinstance(name, str) and name[:1].isalpha() and name.isprintable()):
        raise GatheoryError(
            f"a curve's name must be one line that starts with a letter; got {name!r}"
        )
    try:
        values = np.asarray(samples, float)
    except (TypeError, ValueError) as error:
        raise GatheoryError(f"{name} must be numbers, as runs by points: {error}") from None
    if values.ndim not in (1, 2) or len(values) < FEWEST_RUNS or not values.size:
        raise GatheoryError(
            f"{name} must be runs by points, with at least {FEWEST_RUNS} runs; "
            f"got shape {values.shape}"
        )
    if not np.isfinite(values).all():
        place = np.argwhere(~np.isfinite(values))[0]
        raise GatheoryError(
            f"{name} must be finite; got {values[*place]} at index {place.tolist()}"
        )
    return Estimate.from_runs(values)


def _reach(verdict: Verdict) -> str:
    """Say what shift, at the least sensitive point, would fail the check nine times in ten."""
    shifts = (
        f"{np.max(np.add(panel.allowance, 1.3 * np.array(panel.se))):.3g} in {panel.name}"
        for panel in verdict.panels
        if isinstance(panel, Panel)
    )
    return (
        f"False-alarm probability {verdict.alpha:.2g}. "
        f"It could have seen, at any one point, a shift of {', '.join(shifts)}."
    )
