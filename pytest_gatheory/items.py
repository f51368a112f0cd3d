"""Run a claim as a pytest item."""

from pathlib import Path
from typing import Any

import msgspec
import pytest

from gatheory.model.errors import GatheoryError
from pytest_gatheory.declarations import Claim, Lab
from pytest_gatheory.recorder import RESULTS
from pytest_gatheory.results import Result
from pytest_gatheory.roster import ROSTER, id_of
from pytest_gatheory.settings import PREFIX, SETTINGS


class ClaimItem(pytest.Item):
    """A shipped claim, or one that a user has declared."""

    def __init__(self, *, claim: Claim, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.claim = claim
        self.add_marker("gatheory")

    def runtest(self) -> None:
        __tracebackhide__ = True
        alpha = self.config.stash[SETTINGS].alpha
        if self.nodeid.startswith(PREFIX):
            from pytest_gatheory.catalogue import share_of

            share = share_of(alpha)
        else:
            share = self.config.stash[ROSTER].share_of(alpha)
        conclude(self, evaluate(self, self.claim, share))

    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException], style: Any = None) -> Any:
        excinfo.traceback = excinfo.traceback.cut(path=__file__)  # Leave out pytest's own frames.
        return super().repr_failure(excinfo, style)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.nodeid


def evaluate(item: pytest.Item, claim: Claim, alpha: float) -> Result:
    """Judge a claim on behalf of a test."""
    settings, shipped = item.config.stash[SETTINGS], item.nodeid.startswith(PREFIX)
    lab, verdict, error = Lab(settings, claim.name), None, ""
    try:
        verdict = claim.judge(lab, alpha)
    except GatheoryError as refusal:
        error = str(refusal)
    finding = claim.finding if shipped or claim.kind == "regression" else "holds"
    return Result(
        id=id_of(item),
        order=item.config.stash[ROSTER].place_of(item),
        statement=claim.statement,
        source=claim.source,
        kind=claim.kind,
        finding="updated" if lab.update_note else finding,
        experiments={name: experiment.to_json() for name, experiment in lab.experiments.items()},
        repeat=settings.command(id_of(item)),
        note=lab.update_note,
        verdict=verdict,
        error=error,
    )


def conclude(item: pytest.Item, result: Result) -> None:
    """Send a result to the table and the report, and fail the test unless it is a pass."""
    __tracebackhide__ = True
    item.stash.setdefault(RESULTS, []).append(msgspec.to_builtins(result))
    if not result.passed:
        pytest.fail(result.message(item.config.stash[SETTINGS].seed), pytrace=False)
