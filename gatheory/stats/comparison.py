"""Judge observed curves against expected ones, simultaneously over all their points."""

from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from gatheory.model.curves import Estimate, Floats
from gatheory.model.errors import GatheoryError
from gatheory.model.record import checked
from gatheory.stats.bands import Band, Exact
from gatheory.stats.samples import SampleComparison
from gatheory.stats.significance import DEFAULT_ALPHA, Alpha, SamplingError
from gatheory.stats.verdict import Panel, Rival, Verdict

Curve = Estimate | ArrayLike


@dataclass(frozen=True)
class Comparison:
    """One statistic: what was observed, what is expected, and how close they must be.

    `rivals` are plausible wrong curves, by name; each must be rejected in at least one of the
    comparisons that are judged together. `beside` are curves to draw but not to judge. Set
    `frozen` when `expected` is a stored sample, whose error is the same in every test run.
    Plain numbers and arrays count as exact.
    """

    name: str
    observed: Estimate
    expected: Curve
    band: Band = field(default_factory=Exact)
    _: KW_ONLY
    rivals: Mapping[str, Curve] = field(default_factory=dict)
    beside: Mapping[str, Curve] = field(default_factory=dict)
    frozen: bool = False
    x_label: str = "generation"
    log: Literal["", "x", "y", "xy"] = ""

    def aligned(self, curve: Curve) -> Estimate:
        """Return a curve as an estimate on the observed axis."""
        points = self.observed.mean.size
        values = curve.mean if isinstance(curve, Estimate) else np.asarray(curve, float)
        if values.shape != (points,) and (values.ndim or isinstance(curve, Estimate)):
            raise GatheoryError(
                f"{self.name}: {points} points were observed, so the curves to compare with "
                f"need as many; got shape {values.shape}"
            )
        if isinstance(curve, Estimate):
            return curve
        return Estimate.exact(np.broadcast_to(values, points), self.observed.axis)

    @property
    def points(self) -> int:
        """The number of points, each of which takes a share of the budget."""
        return self.observed.mean.size

    def panel(self, points: int, alpha: float) -> Panel:
        """Judge this statistic as part of a verdict over `points` points."""
        return _panel(self, points, alpha)

    def rival(self, name: str, points: int, alpha: float) -> Rival:
        """Say how firmly the observed curve rejects a rival."""
        return _test_rival(self, name, points, alpha)


def judge(
    comparisons: Iterable[Comparison | SampleComparison], alpha: float = DEFAULT_ALPHA
) -> Verdict:
    """Return a verdict that correct data fail with probability at most `alpha`.

    The budget is divided evenly over all points (Bonferroni), which holds under any correlation.
    """
    alpha = checked("alpha", alpha, Alpha)
    comparisons = list(comparisons)
    points = sum(comparison.points for comparison in comparisons)
    if not points:
        raise GatheoryError("there is nothing to compare: give at least one point")
    rivals: dict[str, Rival] = {}
    for comparison in comparisons:
        for name in comparison.rivals:
            rival = comparison.rival(name, points, alpha)
            if name not in rivals or _margin(rival) > _margin(rivals[name]):
                rivals[name] = rival
    panels = [comparison.panel(points, alpha) for comparison in comparisons]
    return Verdict(alpha, panels, list(rivals.values()))


def _margin(rival: Rival) -> float:
    return rival.score - rival.threshold


def _beyond(values: Floats, low: Floats, high: Floats) -> Floats:
    with np.errstate(invalid="ignore"):
        return np.maximum(np.maximum(low - values, values - high), 0)


def _panel(comparison: Comparison, points: int, alpha: float) -> Panel:
    observed, band = comparison.observed, comparison.band
    expected = comparison.aligned(comparison.expected)
    low, high = band.limits(expected.mean, expected.mean)
    if comparison.frozen and expected.runs and observed.runs:
        error = SamplingError.of([observed, expected], 1 / observed.runs)
        stored_error = SamplingError.of([observed, expected], 1 / expected.runs)
        fixed = stored_error.allowance(DEFAULT_ALPHA / points)
    else:
        error, fixed = SamplingError.between(observed, expected), np.zeros_like(low)
    distance = _beyond(observed.mean, low - fixed, high + fixed)
    scores = error.score(distance)
    worst = int(np.lexsort((distance, scores))[-1])
    gap = band.gap(observed.mean, expected.mean)
    drawn = {f"rival: {name}": curve for name, curve in comparison.rivals.items()}
    drawn.update(comparison.beside)
    return Panel(
        name=comparison.name,
        x_label=comparison.x_label,
        log=comparison.log,
        axis=observed.axis.tolist(),
        observed=observed.mean.tolist(),
        se=observed.se.tolist(),
        expected=expected.mean.tolist(),
        low=low.tolist(),
        high=high.tolist(),
        allowance=(error.allowance(alpha / points) + fixed).tolist(),
        curves={name: comparison.aligned(curve).mean.tolist() for name, curve in drawn.items()},
        runs=int(observed.runs),
        band=str(band),
        gap=gap,
        gap_text=band.format_gap(gap),
        worst=worst,
        score=float(scores[worst]),
        threshold=error.threshold(alpha / points),
        p_value=min(1.0, points * error.p_value(scores[worst])),
    )


def _test_rival(comparison: Comparison, name: str, points: int, alpha: float) -> Rival:
    observed, rival = comparison.observed, comparison.aligned(comparison.rivals[name])
    expected = comparison.aligned(comparison.expected)
    distance = _beyond(observed.mean, *comparison.band.rival_limits(rival.mean, expected.mean))
    error = SamplingError.between(observed, rival)
    # A rival is not rejected where it says nothing.
    score = float(np.max(error.score(np.nan_to_num(distance, nan=0))))
    threshold = error.threshold(alpha / points)
    return Rival(name, score, threshold, min(1.0, points * error.p_value(score)))
