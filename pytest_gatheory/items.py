"""Run a claim as a pytest item."""

from pathlib import Path
from typing import Any

import msgspec
import pytest
from msgspec.structs import replace

from gatheory.model.errors import GatheoryError
from pytest_gatheory.declarations import Claim, Lab
from pytest_gatheory.interrupts import deferred_interrupt
from pytest_gatheory.recorder import RESULTS
from pytest_gatheory.results import Result
from pytest_gatheory.roster import ROSTER, id_of
from pytest_gatheory.settings import PREFIX, SETTINGS
from pytest_gatheory.yardstick import largest_gap, word_for


class ClaimItem(pytest.Item):
    """A shipped claim, or one that a user has declared."""

    def __init__(self, *, claim: Claim, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.claim = claim
        self.add_marker("gatheory")
        if claim.headline:
            self.add_marker("gatheory_headline")

    def runtest(self) -> None:
        __tracebackhide__ = True
        settings, shipped = self.config.stash[SETTINGS], self.nodeid.startswith(PREFIX)
        if shipped:
            from pytest_gatheory.catalogue import share_of
        else:
            share_of = self.config.stash[ROSTER].share_of
        result = evaluate(self, self.claim, share_of(settings.alpha))
        if shipped and settings.report:
            from pytest_gatheory.pictures import illustrated

            with deferred_interrupt():
                result = illustrated(result, self.claim, settings)
        conclude(self, _lightened(result) if shipped and result.passed else result)

    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException], style: Any = None) -> Any:
        excinfo.traceback = excinfo.traceback.cut(path=__file__)  # Leave out pytest's own frames.
        return super().repr_failure(excinfo, style)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.nodeid


def evaluate(item: pytest.Item, claim: Claim, alpha: float) -> Result:
    """Judge a claim on behalf of a test."""
    settings, shipped = item.config.stash[SETTINGS], item.nodeid.startswith(PREFIX)
    lab, verdict, gap, error = Lab(settings, claim.name), None, None, ""
    try:
        comparisons = claim.comparisons(lab)
        verdict = claim.judge(comparisons, alpha)
        if shipped and verdict.passed:
            gap = largest_gap(claim, comparisons, settings)
    except GatheoryError as refusal:
        verdict, error = None, str(refusal)
    passed = verdict is not None and verdict.passed
    finding = word_for(claim.kind, gap) if shipped or claim.kind == "regression" else "holds"
    return Result(
        id=id_of(item),
        order=item.config.stash[ROSTER].place_of(item),
        statement=claim.statement,
        source=claim.source,
        kind=claim.kind,
        finding=("updated" if lab.update_note else finding) if passed else "",
        gap=gap,
        found=claim.found if passed else "",
        headline=claim.headline,
        experiments={name: experiment.to_json() for name, experiment in lab.experiments.items()},
        repeat=settings.command(id_of(item)),
        note=lab.update_note,
        verdict=verdict,
        error=error,
    )


def _lightened(result: Result) -> Result:
    """Keep only the main curves of a shipped pass, to six digits, and none of a reference."""
    assert result.verdict is not None
    kept = slice(0 if result.kind == "regression" else None)
    panels = []
    for panel in result.verdict.panels:
        curves = {
            name: [float(f"{x:.6g}") for x in getattr(panel, name)[kept]]
            for name in ("axis", "observed", "se", "expected")
        }
        panels.append(replace(panel, **curves, low=[], high=[], allowance=[], curves={}))
    return replace(result, verdict=replace(result.verdict, panels=panels))


def conclude(item: pytest.Item, result: Result) -> None:
    """Send a result to the table and the report, and fail the test unless it is a pass."""
    __tracebackhide__ = True
    item.stash.setdefault(RESULTS, []).append(msgspec.to_builtins(result))
    if not result.passed:
        pytest.fail(result.message(item.config.stash[SETTINGS].seed), pytrace=False)
