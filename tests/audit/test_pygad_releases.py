"""The audit finds the faults of whichever PyGAD release is installed, and no others.

Surveyed in full: 3.3.0, 3.7.0 and 3.9.2.
"""

from importlib.metadata import version

import pytest
from packaging.version import Version

from gatheory.audit import adapters

LAST_RELEASE_MEASURED = Version("3.9.2")
RANK, TWO_POINTS = "selection rank", "crossover two_points"
SWAP, SBX = "mutation swap", "crossover sbx(sbx_crossover_eta=10)"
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


def test_swap_is_held_to_what_its_release_promises(reports, release):
    """Before 3.8 it swaps genes half a genome apart, and from 3.7 its docstring says so."""
    assert reports[SWAP].passed == (release >= Version("3.7"))
    assert ("6 apart" in str(reports[SWAP])) == (release < Version("3.7"))
    assert (reports[SWAP].law is None) == (Version("3.7") <= release < Version("3.8"))


def test_sbx_returns_the_lower_child_when_it_is_new(reports, release):
    assert (SBX in reports) == (release >= Version("3.7"))
    assert SBX not in reports or reports[SBX].passed == (release >= Version("3.8"))


def test_ties_are_broken_by_position(table, reports, release):
    if release > LAST_RELEASE_MEASURED:
        pytest.skip(f"PyGAD {release} may have fixed this")
    assert {name for name, report in reports.items() if "ties" in report.failures} == RANK_BASED
    assert not table.passed
    assert "ties: " in str(table)


def test_nothing_else_is_found(reports, release):
    old_faults = {RANK, TWO_POINTS, SWAP, SBX} if release < Version("3.8") else set()
    for name in reports.keys() - old_faults:
        report = reports[name]
        assert report or (name in RANK_BASED and list(report.failures) == ["ties"]), report
