"""The word that a claim on the thesis earns, from one yardstick for them all.

A band only pins the gap that was measured. Whether that gap is small is decided here, on the stored
references, so that the word does not depend on the seed.
"""

from collections.abc import Iterable
from dataclasses import replace
from typing import assert_never

import numpy as np

import gatheory as gt
from gatheory.plot.charts import Chart
from gatheory.stats.comparison import Judgeable
from pytest_gatheory.declarations import Claim, Ensemble, Kind, Lab
from pytest_gatheory.regression import stored_simulation
from pytest_gatheory.results import Gap
from pytest_gatheory.settings import REFERENCE_SEED, Settings

ROUGH = 3  # yardsticks
_NOT_MEASURED = ("contradiction", "correction", "extension", "self-test", "regression")


class ReferenceLab(Lab):
    """A lab whose simulations are the stored references, and whose seed and profile are fixed."""

    def __init__(self, settings: Settings, name: str) -> None:
        super().__init__(replace(settings, seed=REFERENCE_SEED, profile="thesis"), name)
        self._stored: dict[Ensemble, gt.Curves] = {}

    def simulated(self, ensemble: Ensemble) -> gt.Curves:
        if ensemble not in self._stored:
            self._stored[ensemble] = stored_simulation(ensemble, self)
        return self._stored[ensemble]


def word_for(kind: Kind, gap: Gap | None) -> str:
    """Return the word for a claim that has passed, given its largest gap if it has one."""
    yardsticks = gap.yardsticks if gap else 0
    match kind:
        case "exact law" | "identity" | "approximation" | "equivalence" | "qualitative":
            if yardsticks <= 1:
                return "reproduced"
            return "rough" if yardsticks <= ROUGH else "not reproduced"
        case "breakdown":
            return "breaks down" if yardsticks > 1 else "not reproduced"
        case "contradiction":
            return "not reproduced"
        case "correction":
            return "differs"
        case "regression":
            return "unchanged"
        case "extension" | "self-test":
            return kind
    assert_never(kind)


def largest_gap(claim: Claim, comparisons: list[Judgeable], settings: Settings) -> Gap | None:
    """Measure every comparison that has a band, and return the gap of most yardsticks."""
    banded = _banded(comparisons)
    if claim.kind in _NOT_MEASURED or not banded:
        return None
    lab = ReferenceLab(settings, claim.name)
    if any(each.observed.runs or each.aligned(each.expected).runs for each in banded):
        banded = _banded(claim.comparisons(lab))
    charts = list(claim.figure.charts(lab)) if claim.figure and claim.figure.number else []
    return max((_gap(each, charts) for each in banded), key=lambda gap: gap.yardsticks)


def _banded(comparisons: Iterable[Judgeable]) -> list[gt.Comparison]:
    return [
        each
        for each in comparisons
        if isinstance(each, gt.Comparison) and isinstance(each.band, gt.Percent | gt.Factor)
    ]


def _gap(comparison: gt.Comparison, charts: list[Chart]) -> Gap:
    """Measure against the panel that draws a comparison or, without one, point by point."""
    name, truth = comparison.name, comparison.observed.mean
    claimed = comparison.aligned(comparison.expected).mean
    distance = np.abs(truth - claimed)
    for chart, trace in ((each, trace) for each in charts for trace in each.traces):
        if not f"{name}, ".startswith(f"{trace.name}, "):
            continue
        if chart.log == "y":
            return Gap(name, gt.Factor(1).gap(truth, claimed), "log axis")
        return Gap(name, float(100 * distance.max() / trace.unit / chart.range), "panel")
    apart = distance > 1e-9 * np.abs(truth).max()  # Where both are zero there is no gap.
    with np.errstate(divide="ignore"):
        return Gap(name, float(100 * np.max(distance[apart] / np.abs(truth[apart]), initial=0)))
