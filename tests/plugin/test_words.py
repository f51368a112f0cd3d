"""Each word on the thesis is earned, and what the claims say agrees with the stored references."""

import csv
import re
from collections import defaultdict
from functools import cache
from pathlib import Path

import numpy as np
import pytest

import gatheory as gt
from gatheory.plot.charts import Chart, Trace, to_csv
from pytest_gatheory.catalogue import catalogue, declared
from pytest_gatheory.claims import batch, diploid, storage, subset_sum
from pytest_gatheory.claims.tools import strictly
from pytest_gatheory.declarations import Ensemble, Lab, claim, figure
from pytest_gatheory.results import ON_THE_THESIS
from pytest_gatheory.scheduling import unit_of
from pytest_gatheory.settings import Settings
from pytest_gatheory.yardstick import ReferenceLab, largest_gap, word_for

CLAIMS = {
    f"gatheory::{topic}::{each.name}": each
    for topic, claims in catalogue().items()
    for each in claims
    if each.kind != "regression" and topic not in ("kernels", "textbook")
}
ON_THESIS = [name for name, each in CLAIMS.items() if word_for(each.kind, None) in ON_THE_THESIS]
ENSEMBLES = {each: topic for topic in catalogue() for each in declared(Ensemble, topic)}
# The fewest runs that each caption of the thesis gives.
CAPTIONS = {
    "4.1": 5000,
    "4.2": 5000,
    "4.3": 1000,
    "4.4": 10_000,
    "4.5": 5000,
    "4.6": 5000,
    "4.7": 2000,
    "4.8": 2000,
    "4.9": 2000,
    "5.1": 1000,
    "5.2": 100,
    "5.3": 1000,
    "5.4": 1000,
    "6.1": 500,
    "6.2": 100,
    "7.1": 1000,
    "7.2": 400,
    "7.3": 500,
}


class QuickLab(ReferenceLab):
    """Reads the references, notes which, and repeats single steps only a few times."""

    def __init__(self):
        super().__init__(Settings(), "")
        self.used = set()

    def repeats(self, floor):
        return 100

    def simulated(self, ensemble):
        self.used.add(ensemble)
        return super().simulated(ensemble)


@cache
def studied(name):
    """Return a claim's comparisons, the charts of its figure, and the ensembles that they use."""
    each, lab = CLAIMS[name], QuickLab()
    return each.comparisons(lab), list(each.figure.charts(lab)) if each.figure else [], lab.used


@cache
def word(name):
    return word_for(CLAIMS[name].kind, largest_gap(CLAIMS[name], studied(name)[0], Settings()))


def yardsticks(comparison, charts):
    """Measure a gap afresh, taking each panel's range from the CSV that a reader gets."""
    truth, claimed = comparison.observed.mean, comparison.aligned(comparison.expected).mean
    for chart in charts:
        values = [
            float(row["y"])
            for row in csv.DictReader(to_csv([chart]).splitlines())
            if row["panel"] == "1"
        ]
        for trace in chart.traces:
            if re.fullmatch(rf"{re.escape(trace.name)}(, .*)?", comparison.name):
                if chart.log == "y":
                    return np.abs(np.log(truth / claimed)).max() / np.log(1.5)
                return np.abs(truth - claimed).max() / trace.unit / (0.05 * np.ptp(values))
    return np.max(np.abs(truth - claimed) / (0.05 * np.abs(truth) + 1e-9))


@pytest.mark.parametrize("name", ON_THESIS)
def test_no_word_is_beyond_its_yardstick(name):
    each, (comparisons, charts, _) = CLAIMS[name], studied(name)
    charts = charts if each.figure and each.figure.number else []
    banded = [x for x in comparisons if isinstance(x.band, gt.Percent | gt.Factor)]
    largest = max((yardsticks(x, charts) for x in banded), default=0)
    low, high = {"reproduced": (0, 1), "rough": (1, 3), "breaks down": (1, np.inf)}.get(
        word(name), (3 * (each.kind == "approximation"), np.inf)
    )
    assert low <= largest <= high
    # No gap may hide in a tolerance, or behind a bound, from the yardstick.
    assert all(x.band.tolerance <= 1e-3 for x in comparisons if isinstance(x.band, gt.Exact))
    if each.kind != "correction":
        assert bool(banded) == (each.kind in ("approximation", "equivalence", "breakdown"))
    if each.kind in ("breakdown", "qualitative", "contradiction"):
        assert any(isinstance(x.band, gt.AtLeast | gt.AtMost) and x.rivals for x in comparisons)


def test_each_line_of_the_thesiss_figures_is_judged():
    drawn, judged = defaultdict(set), defaultdict(set)
    for name, each in CLAIMS.items():
        if each.figure and each.figure.number:
            comparisons, charts, _ = studied(name)
            traces = [trace for chart in charts for trace in chart.traces]
            drawn[each.figure.number] |= {x.name for x in traces if x.simulated and x.theory}
            judged[each.figure.number] |= {
                x.name.partition(", generations")[0] for x in comparisons
            }
            fewest = min(ensemble.runs for ensemble in studied(name)[2])
            assert fewest >= CAPTIONS[each.figure.number]
    assert sorted(drawn) == list(CAPTIONS)
    assert all(drawn[number] <= judged[number] for number in drawn)


def test_the_docs_list_what_is_not_reproduced():
    page = (Path(__file__).parents[2] / "docs/corrections.md").read_text(encoding="utf-8")
    for heading in ("Not reproduced", "Rough"):
        section = page.partition(f"\n## {heading}\n")[2].partition("\n## ")[0]
        listed = set(re.findall(r"`(gatheory::\w+::\w+)`", section))
        assert listed == {name for name in ON_THESIS if word(name) == heading.lower()}


def test_the_numbers_in_the_findings_are_the_references():
    lab = QuickLab()

    def at(ensemble, name, generation=-1):
        return lab.simulated(ensemble)[name].mean[generation]

    def theory(ensemble, name):
        return lab.predicted(ensemble.experiment)[name].mean

    scheduled, converging = batch.SCHEDULED[2], subset_sum.CONVERGING
    errors = theory(storage.STEP, "k1")
    overshoot = np.max(errors - lab.simulated(storage.STEP)["k1"].mean)
    numbers = {
        "batch::fig5_2_same_trajectory": [
            f"{at(scheduled, 'k2', 100) / at(batch.MATCHED, 'k2', 100) - 1:.0%} higher",
            f"{at(scheduled, 'q', 100):.3f} for {at(batch.MATCHED, 'q', 100):.3f}",
        ],
        "batch::optimal_batch_cost": [
            f"{1 - at(batch.COSTED[3], 'patterns') / at(batch.COSTED[0], 'patterns'):.0%} cheaper"
        ],
        "subset_sum::fig4_8_subset_sum": [
            f"{theory(converging, 'k2')[-1] / at(converging, 'k2'):.1f} times"
        ],
        "subset_sum::fig4_9_whole_curve": [
            f"generation {len(subset_sum._best_of_distinct(lab).mean)}"
        ],
        "storage::mutation_inconsistency_fig6_1": [
            f"{overshoot:.0f} patterns, {overshoot / np.ptp(errors):.0%}"
        ],
        "diploid::fig7_2_small_population": [
            f"about {at(diploid.SMALL, 'H') - theory(diploid.SMALL, 'H')[-1]:.0f} above"
        ],
    }
    for name, texts in numbers.items():
        assert [text for text in texts if text not in CLAIMS[f"gatheory::{name}"].found] == []


def test_tests_that_share_a_simulation_share_a_worker():
    units = {
        each: {unit_of(f"gatheory::{topic}::regression-{each.name}-simulation")}
        for each, topic in ENSEMBLES.items()
    }
    for name in CLAIMS:
        for ensemble in studied(name)[2]:
            units[ensemble].add(unit_of(name))
    assert {each.name: used for each, used in units.items() if len(used) > 1} == {}


def test_each_reference_has_four_times_the_runs_that_are_compared_with_it():
    lab = QuickLab()
    assert all(lab.simulated(each)["k1"].runs >= each.reference_runs for each in ENSEMBLES)


TRUTH = gt.Estimate.exact([10.0, 20.0])


@pytest.mark.parametrize(
    ("kind", "panel", "claimed", "expected"),
    [
        ("approximation", None, [10.49, 20], "reproduced"),
        ("approximation", None, [10.51, 20], "rough"),
        ("approximation", None, [10, 17.1], "rough"),
        ("approximation", None, [10, 16.9], "not reproduced"),
        ("exact law", None, [10, 16.9], "not reproduced"),
        # Another curve widens this panel's range to 100.
        ("approximation", "", [14.9, 20], "reproduced"),
        ("approximation", "", [15.1, 20], "rough"),
        ("approximation", "", [10, 35.1], "not reproduced"),
        ("approximation", "y", [6.7, 29.9], "reproduced"),
        ("approximation", "y", [6.6, 20], "rough"),
        ("approximation", "y", [34, 20], "not reproduced"),
        ("breakdown", None, [10.51, 20], "breaks down"),
        ("breakdown", None, [10.49, 20], "not reproduced"),
    ],
)
def test_the_word_follows_the_gap_whatever_the_band(kind, panel, claimed, expected):
    @figure("0.0")
    def drawn(lab):
        other = Trace("other", "", gt.Estimate.exact([1.0, 101.0]))
        yield Chart("", [Trace("curve", "", TRUTH), other], log=panel)

    @claim("", kind, figure=None if panel is None else drawn)
    def wide(lab):
        yield gt.Comparison("curve", TRUTH, claimed, gt.Percent(1000))

    comparisons = wide.comparisons(Lab(Settings(), ""))
    assert word_for(kind, largest_gap(wide, comparisons, Settings())) == expected


def test_a_gap_does_not_depend_on_the_seed_or_the_profile():
    each = CLAIMS["gatheory::storage::mutation_inconsistency_fig6_2"]
    settings = Settings(seed=1), Settings(seed=2, profile="quick")
    first, second = (largest_gap(each, each.comparisons(Lab(x, "")), x) for x in settings)
    assert first == second


@pytest.mark.parametrize(("least", "status"), [(1, "pass"), (0, "inconclusive"), (-1, "fail")])
def test_a_sign_must_be_shown_at_every_point(least, status):
    samples = np.random.default_rng(0).normal([3, least, 3], 1, (400, 3))
    assert gt.judge([strictly("", gt.Estimate.from_runs(samples), "above")]).status == status
