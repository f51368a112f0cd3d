"""Hold whole distributions against each other, as one of the comparisons that `judge` takes."""

from collections.abc import Iterator, Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtri_exp

from gatheory.model.curves import Floats
from gatheory.stats.distributions import Difference, Distribution, as_runs
from gatheory.stats.verdict import FEWEST_RUNS, Rival, SamplePanel

Sample = Distribution | ArrayLike


@dataclass(frozen=True)
class SampleComparison:
    """One statistic whose `observed` runs must follow the law of the `expected` ones.

    Both are runs by points, with the points at 0, 1, 2, ... `rivals` are samples of plausible
    wrong laws, by name; each must be rejected in at least one of the comparisons judged together.
    """

    name: str
    observed: ArrayLike
    expected: Sample
    _: KW_ONLY
    rivals: Mapping[str, Sample] = field(default_factory=dict)
    x_label: str = "generation"

    @property
    def points(self) -> int:
        """The number of points, each of which takes a share of the budget."""
        return as_runs(self.observed).shape[1]

    def panel(self, points: int, alpha: float) -> SamplePanel:
        """Judge this statistic as part of a verdict over `points` points."""
        expected, values = _summary(self.expected), as_runs(self.observed)
        runs = len(values)
        difference, level = expected.compare(self.observed), alpha / points
        shares = expected.ranks / (expected.runs + 1)
        middle, tenth = (int(np.abs(shares - share).argmin()) for share in (0.5, 0.1))
        drawn = [0, tenth, middle, -1 - tenth, -1]
        worst, failing = difference.worst, np.flatnonzero(difference.log_p < np.log(level))
        fewest = expected.fewest_below(runs, level)
        able = _could_fail(expected, runs, values.dtype, level)
        gap = 100 * abs(difference.observed[worst] - difference.expected[worst])
        scores = normal_score(difference.log_p)
        return SamplePanel(
            name=self.name,
            x_label=self.x_label,
            axis=np.arange(expected.points, dtype=float).tolist(),
            runs=runs,
            band="same law",
            gap=float(gap),
            gap_text=f"{gap:.0f}% of runs",
            worst=worst,
            score=float(scores[worst]),
            threshold=float(normal_score(np.log(level))),
            p_value=_p_value(difference, points),
            doubt="" if able else too_few(self.name, values, expected.runs, points, alpha),
            expected_runs=expected.runs,
            observed=difference.quantiles[drawn].tolist(),
            expected=expected.cuts[drawn].tolist(),
            curves={
                f"rival: {name}": _median(_summary(rival)) for name, rival in self.rivals.items()
            },
            scores=scores.tolist(),
            differing=failing.tolist(),
            evidence=difference.describe(worst),
            reach=_reach(fewest[0] / runs, fewest[middle] / runs),
        )

    def rejections(self, points: int, alpha: float) -> Iterator[Rival]:
        """Say how firmly the observed runs reject each rival."""
        threshold = float(normal_score(np.log(alpha / points)))
        for name, rival in self.rivals.items():
            difference = _summary(rival).compare(self.observed)
            score = float(normal_score(difference.log_p.min()))
            yield Rival(name, score, threshold, _p_value(difference, points))


def too_few(name: str, values: NDArray[Any], expected_runs: int, points: int, alpha: float) -> str:
    """Say that a comparison could not have failed, and how many runs would let it."""
    enough, level = FEWEST_RUNS, alpha / points
    while not _could_fail(Distribution.of(np.arange(enough) % 2), enough, values.dtype, level):
        enough += enough // 4
    return (
        f"no change in {name} could fail, with {len(values)} runs against {expected_runs} at "
        f"{level:.2g} a point; use at least {enough} runs on each side, or a larger alpha"
    )


def _could_fail(expected: Distribution, runs: int, dtype: np.dtype[Any], level: float) -> bool:
    """Return whether any runs of this type would fail at some point."""
    if dtype.kind != "b":
        return bool(expected.fewest_below(runs, level)[0] <= runs)
    extremes = (np.full((runs, expected.points), flag) for flag in (False, True))
    return any(expected.compare(flags).log_p.min() < np.log(level) for flags in extremes)


def _summary(sample: Sample) -> Distribution:
    return sample if isinstance(sample, Distribution) else Distribution.of(sample)


def _median(distribution: Distribution) -> list[float]:
    return distribution.cuts[len(distribution.ranks) // 2].tolist()


def _p_value(difference: Difference, points: int) -> float:
    return min(1.0, points * float(np.exp(difference.log_p.min())))


def normal_score(log_p: Floats) -> Floats:
    """Return the standard errors at which a normal mean would have this two-sided p-value."""
    return np.abs(ndtri_exp(log_p - np.log(2)))


def _reach(outside: float, one_side: float) -> str:
    limits = {"beyond the expected range": outside, "beyond the expected median": one_side}
    seen = [f"{np.ceil(100 * share):.0f}% {where}" for where, share in limits.items() if share <= 1]
    return f"{' or '.join(seen).replace('%', '% of its runs', 1)}, on one side" if seen else ""
