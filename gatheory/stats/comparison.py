"""Judge observed curves against expected ones, simultaneously over all their points."""

import reprlib
from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Literal, Protocol

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from gatheory.model.curves import Estimate, Floats
from gatheory.model.errors import GatheoryError
from gatheory.model.record import checked
from gatheory.stats.bands import Band, Exact
from gatheory.stats.significance import DEFAULT_ALPHA, Alpha, SamplingError, ceiling, runs_to_fail
from gatheory.stats.verdict import Panel, Rival, SamplePanel, Verdict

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

    def __post_init__(self) -> None:
        for name, kind, example in (
            ("observed", Estimate, "Estimate.from_runs(samples)"),
            ("band", Band, "Exact() or Percent(2)"),
        ):
            if not isinstance(value := getattr(self, name), kind):
                raise GatheoryError(
                    f"{self.name}: {name} must be such as {example}; got {reprlib.repr(value)}"
                )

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
        observed, band, level = self.observed, self.band, alpha / points
        expected = self.aligned(self.expected)
        low, high = band.limits(expected.mean, expected.mean)
        distance = _beyond(observed.mean, low, high)
        frozen_level = DEFAULT_ALPHA / points if self.frozen else 0
        with np.errstate(invalid="ignore", over="ignore"):  # What is not finite fails below.
            error = SamplingError.between(observed, expected, frozen_level)
            limit = ceiling(observed, expected, level, frozen_level)
            allowance = np.minimum(error.allowance(level), limit)
            needed = runs_to_fail(observed, expected, np.clip(observed.mean, low, high), level)
            gap = band.gap(observed.mean, expected.mean)
        scores, threshold = error.score(distance), error.threshold(level)
        runs = observed.runs or expected.runs
        untrusted = (needed > runs) & np.isfinite(distance) & np.isfinite(error.variance)
        p_value = min(1.0, points * error.p_value(np.where(untrusted, 0, scores).max()))
        failing, doubtful = (scores > threshold) & ~untrusted, distance > allowance
        worst = int(np.lexsort((distance, scores, doubtful, failing))[-1])
        drawn = {f"rival: {name}": curve for name, curve in self.rivals.items()} | {**self.beside}
        panel = Panel(
            name=self.name,
            x_label=self.x_label,
            log=self.log,
            axis=observed.axis.tolist(),
            observed=observed.mean.tolist(),
            se=observed.se.tolist(),
            expected=expected.mean.tolist(),
            low=low.tolist(),
            high=high.tolist(),
            allowance=allowance.tolist(),
            curves={name: self.aligned(curve).mean.tolist() for name, curve in drawn.items()},
            runs=int(observed.runs),
            band=str(band),
            gap=gap,
            gap_text=band.format_gap(gap),
            worst=worst,
            score=float(scores[worst]),
            threshold=threshold,
            p_value=p_value,
        )
        if p_value < alpha or not doubtful[worst]:
            return panel
        two_samples = bool(observed.runs and expected.runs)
        reason = _why_unsure(two_samples, runs, needed[worst], far=scores[worst] > threshold)
        return msgspec.structs.replace(panel, doubt=f"{panel.describe()}. {reason}")

    def rejections(self, points: int, alpha: float) -> list[Rival]:
        """Say how firmly the observed curve rejects each rival."""
        return [self._rejection(name, points, alpha) for name in self.rivals]

    def _rejection(self, name: str, points: int, alpha: float) -> Rival:
        observed, rival = self.observed, self.aligned(self.rivals[name])
        expected = self.aligned(self.expected)
        distance = _beyond(observed.mean, *self.band.rival_limits(rival.mean, expected.mean))
        with np.errstate(invalid="ignore", over="ignore"):
            error = SamplingError.between(observed, rival)
        # A rival is not rejected where it says nothing.
        silent = np.isnan(distance) | ~np.isfinite(error.variance)
        score = float(np.max(np.where(silent, 0, error.score(distance))))
        threshold = error.threshold(alpha / points)
        return Rival(name, score, threshold, min(1.0, points * error.p_value(score)))


class Judgeable(Protocol):
    """What `judge` asks of a comparison, be it of means or of distributions."""

    @property
    def points(self) -> int: ...

    def panel(self, points: int, alpha: float) -> Panel | SamplePanel: ...

    def rejections(self, points: int, alpha: float) -> Iterable[Rival]: ...


def judge(comparisons: Iterable[Judgeable], alpha: float = DEFAULT_ALPHA) -> Verdict:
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
        for rival in comparison.rejections(points, alpha):
            rivals[rival.name] = max(rivals.get(rival.name, rival), rival, key=_margin)
    panels = [comparison.panel(points, alpha) for comparison in comparisons]
    return Verdict(alpha, panels, list(rivals.values()))


def _margin(rival: Rival) -> float:
    return rival.score - rival.threshold


def _beyond(values: Floats, low: Floats, high: Floats) -> Floats:
    with np.errstate(invalid="ignore"):
        return np.maximum(np.maximum(low - values, values - high), 0)


def _why_unsure(two_samples: bool, runs: int, needed: float, *, far: bool) -> str:
    """Say why a point that is too far out to pass does not fail, and what to do."""
    if two_samples:
        return (
            "That is too far for runs like the expected ones, and the observed runs spread too "
            "widely to settle it. Look for runs that went astray, or use more runs on both sides"
        )
    if needed == np.inf:
        return (
            "All runs gave one value, so they may have missed a rare event. Use more runs or, if "
            "that value is certain, give it as Estimate.exact"
        )
    if far:
        return (
            f"But {runs} runs with this skew may have missed a long tail. Use at least "
            f"{needed:.0f} runs, or compare logarithms"
        )
    return (
        "The standard error comes from a few runs far from the rest. Look at those, then use more "
        "runs or compare logarithms"
    )
