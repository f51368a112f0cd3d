"""Run a claim as a pytest item."""

from pathlib import Path
from typing import Any

import msgspec
import pytest

from gatheory.model.errors import GatheoryError
from pytest_gatheory.declarations import Claim, Lab
from pytest_gatheory.plugin import RESULTS, USER_CHECKS
from pytest_gatheory.results import Result
from pytest_gatheory.settings import PREFIX, SETTINGS


class ClaimItem(pytest.Item):
    """A shipped claim, or one that a user has declared."""

    def __init__(self, *, claim: Claim, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.claim = claim
        self.add_marker("gatheory")

    def runtest(self) -> None:
        __tracebackhide__ = True
        if self.nodeid.startswith(PREFIX):
            from pytest_gatheory.catalogue import share_of

            conclude(self, evaluate(self, self.claim, share_of(self.config.stash[SETTINGS].alpha)))
        else:
            conclude(self, evaluate(self, self.claim, users_share(self.config)))

    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException], style: Any = None) -> Any:
        excinfo.traceback = excinfo.traceback.cut(path=__file__)  # Leave out pytest's own frames.
        return super().repr_failure(excinfo, style)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.nodeid


def users_share(config: pytest.Config) -> float:
    """Return one test's part of the budget that the user's own checks have between them."""
    return config.stash[SETTINGS].alpha / max(config.stash.get(USER_CHECKS, 1), 1)


def evaluate(item: pytest.Item, claim: Claim, alpha: float) -> Result:
    """Judge a claim on behalf of a test."""
    settings, shipped = item.config.stash[SETTINGS], item.nodeid.startswith(PREFIX)
    lab, verdict, error = Lab(settings, claim.name), None, ""
    try:
        verdict = claim.judge(lab, alpha)
    except GatheoryError as refusal:
        error = str(refusal)
    return Result(
        id=item.nodeid,
        order=item.session.items.index(item),
        statement=claim.statement,
        source=claim.source,
        kind=claim.kind,
        finding=claim.finding if shipped or claim.kind == "regression" else "holds",
        experiments={name: experiment.to_json() for name, experiment in lab.experiments.items()},
        repeat=settings.command(item.nodeid),
        verdict=verdict,
        error=error,
    )


def conclude(item: pytest.Item, result: Result) -> None:
    """Send a result to the table and the report, and fail the test unless it is a pass."""
    __tracebackhide__ = True
    item.stash.setdefault(RESULTS, []).append(msgspec.to_builtins(result))
    if not result.passed:
        pytest.fail(result.message(item.config.stash[SETTINGS].seed), pytrace=False)
