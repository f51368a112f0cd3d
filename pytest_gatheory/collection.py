"""Add the shipped claims to a run: ids are `gatheory::<topic>::<claim>` wherever it starts."""

from collections.abc import Generator, Iterator
from typing import Any

import pytest

from gatheory.model.errors import unknown
from pytest_gatheory.scheduling import UnitScheduling
from pytest_gatheory.settings import PREFIX, SETTINGS


class ShippedClaims:
    """The hooks that are active only when the claims are asked for, by flag or by id."""

    def __init__(self, config: pytest.Config, named: list[str]) -> None:
        self.named = named
        self.settings = config.stash[SETTINGS]
        if named:
            self._check_names()

    def _check_names(self) -> None:
        from pytest_gatheory.catalogue import catalogue

        topics = catalogue()
        known = [PREFIX + topic for topic in topics]
        known += [f"{PREFIX}{topic}::{claim.name}" for topic in topics for claim in topics[topic]]
        for name in self.named:
            if name not in known:
                hint, _, _ = unknown("claim", name, known).partition(";")
                raise pytest.UsageError(f"{hint}; `pytest --gatheory-only --co -q` lists them")

    def pytest_report_header(self) -> str:
        settings = self.settings
        return f"gatheory: profile {settings.profile}, seed {settings.seed}, alpha {settings.alpha}"

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
        report = yield
        if isinstance(collector, pytest.Session):
            root = _Root.from_parent(collector, name="gatheory", nodeid="gatheory")
            root.named = self.named
            report.result.append(root)
        return report

    @pytest.hookimpl(optionalhook=True, trylast=True)  # A project's own scheduler comes first.
    def pytest_xdist_make_scheduler(self, config: pytest.Config, log: Any) -> Any:
        return UnitScheduling(config, log) if config.getoption("dist") == "load" else None


class _Root(pytest.Collector):
    named: list[str]

    def collect(self) -> Iterator[pytest.Collector]:
        from pytest_gatheory.catalogue import catalogue

        for topic in catalogue():
            yield _Topic.from_parent(self, name=topic)


class _Topic(pytest.Collector):
    def collect(self) -> Iterator[pytest.Item]:
        from pytest_gatheory.catalogue import catalogue
        from pytest_gatheory.items import ClaimItem

        assert isinstance(self.parent, _Root)
        named = self.parent.named
        for claim in catalogue()[self.name]:
            if not named or self.nodeid in named or f"{self.nodeid}::{claim.name}" in named:
                yield ClaimItem.from_parent(self, name=claim.name, claim=claim)
