"""The adapters, on the real libraries. PyGAD's own operators are in test_pygad_releases.py."""

import sys

import numpy as np
import pytest

import gatheory as gt
from gatheory import audit
from gatheory.audit import adapters


def test_deap_is_clean_and_its_table_shares_one_alpha(require):
    require("deap")
    table = adapters.audit_library("deap")
    assert table.passed, table
    assert sum(report.alpha for report in table.reports) == pytest.approx(table.alpha)
    assert all(report.subject in str(table) for report in table.reports)


def test_pymoo_is_clean_but_for_a_comparator_that_ignores_pressure(require):
    require("pymoo")
    table = adapters.audit_library("pymoo")
    reports = {report.subject: report for report in table.reports}
    crowded = reports.pop("selection TournamentSelection(pressure=4)")
    assert all(reports.values()), table
    if table.version == "0.6.2":
        assert "the data fit Tournament(size=2, replace=False)" in crowded.notes


def test_a_deap_operator_on_arrays_loses_alleles(require):
    tools = require("deap.tools")
    report = audit.crossover(lambda a, b, rng: tools.cxTwoPoint(a, b), gt.TwoPoint(), calls=100)
    assert "alleles conserved" in report.failures


@pytest.mark.parametrize(("shift", "failures"), [(0, set()), (1, {"indices match rows"})])
def test_a_pygad_selection_must_return_the_indices_of_its_rows(require, shift, failures):
    require("pygad")

    def select(fitness, count, ga):
        indices = np.random.randint(len(fitness), size=count)  # noqa: NPY002
        return ga.population[indices], np.roll(indices, shift)

    law = gt.NoSelection(sampling="roulette")
    report = audit.selection(adapters.pygad.selection(select), law, calls=100)
    assert report.failures.keys() == failures


def test_an_unknown_library_lists_the_known_ones():
    with pytest.raises(gt.GatheoryError, match="did you mean 'deap'"):
        adapters.audit_library("deep")


def test_a_missing_library_comes_with_the_remedy(monkeypatch):
    monkeypatch.setitem(sys.modules, "pymoo", None)
    with pytest.raises(gt.GatheoryError, match="pip install pymoo"):
        adapters.audit_library("pymoo")
