"""The audit finds the faults of whichever PyGAD release is installed, and no others."""

from importlib.metadata import version

import pytest
from packaging.version import Version

from gatheory.audit import adapters

LAST_RELEASE_MEASURED = Version("3.9.2")
RANK, TWO_POINTS = "selection rank", "crossover two_points"
RANK_BASED = {RANK, "selection tournament(K_tournament=2)", "selection tournament(K_tournament=3)"}


@pytest.fixture(scope="module")
def table(require):
    require("pygad")
    return adapters.audit_library("pygad")


@pytest.fixture
def reports(table):
    return {report.subject: report for report in table.reports}


@pytest.fixture
def release(table):
    return Version(version("pygad"))


def test_ranking_is_reversed_before_3_8(reports, release):
    faulty = release < Version("3.8")
    assert ("pick frequency" in reports[RANK].failures) == faulty
    assert ("Ranking() reversed" in str(reports[RANK])) == faulty


def test_two_point_crossover_swaps_half_the_genome_before_3_8(reports, release):
    faulty = release < Version("3.8")
    assert reports[TWO_POINTS].passed != faulty
    assert ("100 sites long 1 of the time" in str(reports[TWO_POINTS])) == faulty


def test_ties_are_broken_by_position(table, reports, release):
    if release > LAST_RELEASE_MEASURED:
        pytest.skip(f"PyGAD {release} may have fixed this")
    assert {name for name, report in reports.items() if "ties" in report.failures} == RANK_BASED
    assert not table.passed
    assert "ties: " in str(table)


def test_nothing_else_is_found(reports, release):
    if release < Version("3.7"):
        pytest.skip(f"PyGAD {release} has not been surveyed in full")
    old_faults = {RANK, TWO_POINTS} if release < Version("3.8") else set()
    for name in reports.keys() - old_faults:
        report = reports[name]
        assert report or (name in RANK_BASED and list(report.failures) == ["ties"]), report
