"""pytest's entry point. Everything heavy is imported only when a run asks for it."""

import sys
from collections.abc import Generator
from typing import TYPE_CHECKING, Any

import pytest

from pytest_gatheory.recorder import RESULTS, Recorder
from pytest_gatheory.roster import ROSTER, Roster, is_check
from pytest_gatheory.settings import PREFIX, SETTINGS, add_options, read_settings

if TYPE_CHECKING:
    from pytest_gatheory.fixture import CurveRegression


def pytest_addoption(parser: pytest.Parser) -> None:
    add_options(parser)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "gatheory: a statistical test of gatheory's")
    config.addinivalue_line("markers", "gatheory_headline: one of the thesis's five main claims")
    config.stash[SETTINGS] = read_settings(config)
    config.pluginmanager.register(Recorder(config.stash[SETTINGS]))
    named = [arg for arg in config.args if arg.startswith(PREFIX)]
    if named or config.getoption("gatheory") or config.getoption("gatheory_only"):
        from pytest_gatheory.collection import ShippedClaims

        only = config.getoption("gatheory_only")
        config.args = [arg for arg in config.args if not only and arg not in named]
        config.pluginmanager.register(ShippedClaims(config, named))


@pytest.hookimpl(optionalhook=True)
def pytest_configure_node(node: Any) -> None:
    node.workerinput["gatheory_seed"] = node.config.stash[SETTINGS].seed


@pytest.hookimpl(tryfirst=True)
def pytest_pycollect_makeitem(
    collector: pytest.Module, name: str, obj: object
) -> pytest.Item | None:
    """Collect the claims that users declare in their own test modules."""
    declarations = sys.modules.get("pytest_gatheory.declarations")
    if declarations and isinstance(obj, declarations.Claim) and collector.funcnamefilter(name):
        from pytest_gatheory.items import ClaimItem

        return ClaimItem.from_parent(collector, name=name, claim=obj)
    return None


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    """Count the user's checks before `-k` and `-m` thin them out; they share a budget."""
    config.stash[ROSTER] = Roster(items)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(
    item: pytest.Item,
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    """Attach results, even none, to a check's report, which xdist carries to the controller."""
    report = yield
    if RESULTS in item.stash or is_check(item):
        report.gatheory_results = item.stash.get(RESULTS, [])  # type: ignore[attr-defined]
        item.stash[RESULTS] = []
    return report


@pytest.fixture
def curve_regression(request: pytest.FixtureRequest) -> "CurveRegression":
    """Compare replicate curves of a noisy simulation with a reference stored beside the test."""
    from pytest_gatheory.fixture import CurveRegression

    request.node.stash.setdefault(RESULTS, [])
    return CurveRegression(request)
