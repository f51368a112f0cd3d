"""What a test tells the closing table and the report."""

import math
from collections import Counter
from collections.abc import Iterable
from typing import Literal

import msgspec

from gatheory.stats.bands import percent
from gatheory.stats.verdict import Panel, Rival, SamplePanel, Verdict
from pytest_gatheory.settings import PREFIX

# The yardstick: per cent of a panel's range or of the quantity itself, or a factor on a log axis.
PERCENT, FACTOR = 5, 1.5

ON_THE_THESIS = ("reproduced", "rough", "not reproduced", "breaks down", "differs")
WORDS = (*ON_THE_THESIS, "extension", "self-test", "holds", "updated", "unchanged")


class Gap(msgspec.Struct, frozen=True):
    """How far the thesis is from the truth in one statistic: a factor on a log axis, else in %."""

    statistic: str
    size: float
    against: Literal["panel", "log axis", "quantity"] = "quantity"

    @property
    def yardsticks(self) -> float:
        """The gap in units of the yardstick."""
        return math.log(self.size, FACTOR) if self.against == "log axis" else self.size / PERCENT

    def __str__(self) -> str:
        if self.against == "log axis":
            return f"gap x{self.size:.3g} ({self.statistic}); yardstick x{FACTOR}"
        unit = "the panel's range" if self.against == "panel" else "the quantity"
        size = percent(self.size) if self.size >= 0.05 else "under 0.1%"
        return f"gap {size} of {unit} ({self.statistic}); yardstick {PERCENT}%"


class Plate(msgspec.Struct, frozen=True):
    """A declared figure as it was drawn, with its numbers. `runs` is its smallest count."""

    name: str
    caption: str
    number: str
    in_paper: int
    runs: int
    svg: str
    csv: str


class Result(msgspec.Struct, frozen=True, kw_only=True):
    """A claim and its verdict, or the error that prevented one.

    `finding` is the word for a pass. `diagnostics` is the verdict's picture, as SVG.
    """

    id: str
    order: int = 0
    statement: str = ""
    source: str = ""
    kind: str = ""
    finding: str = ""
    gap: Gap | None = None
    found: str = ""
    headline: str = ""
    experiments: dict[str, str] = {}
    repeat: str = ""
    note: str = ""
    verdict: Verdict | None = None
    error: str = ""
    diagnostics: str = ""
    plate: Plate | None = None

    @property
    def shipped(self) -> bool:
        """Whether this is one of the package's own tests."""
        return self.id.startswith(PREFIX)

    @property
    def passed(self) -> bool:
        """Whether there is a verdict, and it is a pass."""
        return self.verdict is not None and self.verdict.passed

    @property
    def outcome(self) -> str:
        """The finding if the claim passed, and otherwise what went wrong."""
        if self.verdict is None:
            return "error"
        return self.finding if self.passed else self.verdict.status

    @property
    def problems(self) -> list[str]:
        """Why this is not a pass."""
        return [self.error] if self.verdict is None else self.verdict.findings

    @property
    def evidence(self) -> str:
        """The one number that the outcome rests on, beside what it is held against."""
        verdict = self.verdict
        if verdict is None or verdict.status == "inconclusive":
            return ""
        if self.passed and self.gap:
            return str(self.gap)
        two_sided = [panel for panel in verdict.panels if not panel.one_sided]
        if self.passed and self.kind in ("qualitative", "correction", "contradiction"):
            weakest = min(verdict.rivals, key=lambda rival: rival.score)
            what = "the opposite" if self.kind == "qualitative" else f"'{weakest.name}'"
            return f"{what} is rejected by {rejection(weakest)}"
        panels = (self.passed and two_sided) or verdict.panels
        return deviation(max(panels, key=lambda x: (x.score / x.threshold, x.runs)))

    @property
    def summary(self) -> str:
        """The statement or, where a reference was not matched, what happened instead."""
        if self.passed or self.kind != "regression":
            return self.statement
        if self.verdict is None:
            return "The curves could not be compared with a reference."
        if self.verdict.status == "inconclusive":
            return "These runs cannot tell whether the curves have moved from their reference."
        moved = [panel.name for panel in self.verdict.panels if panel.p_value < self.verdict.alpha]
        return f"{', '.join(moved)} moved from the reference."

    def message(self, seed: int) -> str:
        """Say what failed, where, and how to see it again."""
        return "\n".join(
            [
                f"{self.outcome}: {self.summary}",
                f"source: {self.source}",
                *(f"  {problem}" for problem in self.problems),
                *([self.note] if self.note else []),
                f"seed {seed}; repeat with: {self.repeat}",
            ]
        )


def deviation(panel: Panel | SamplePanel) -> str:
    """Say how far a statistic's worst point is from what was expected, and how far it may be."""
    banded = isinstance(panel, Panel) and panel.band != "exact"
    edge = "its bound" if panel.one_sided else "its band" if banded else "tolerance"
    if panel.score < 0.05 and (banded or not panel.runs):
        return f"within {edge}" + ("" if panel.runs else ", with no sampling error")
    if not math.isfinite(panel.score):
        return f"outside {edge}, beyond doubt"
    where = f" outside {edge}" if banded else ""
    return f"{panel.score:.1f} standard errors{where}; limit {panel.threshold:.1f}"


def rejection(rival: Rival) -> str:
    """Say how firmly a rival is rejected."""
    if not math.isfinite(rival.score):
        return "exact calculation"
    return f"{rival.score:.1f} standard errors; needs {rival.threshold:.1f}"


def count_words(results: Iterable[Result]) -> dict[str, int]:
    """Count the failed tests, then each word that was earned."""
    counts = Counter(result.outcome if result.passed else "failed" for result in results)
    return {word: counts[word] for word in ("failed", *WORDS) if counts[word]}
