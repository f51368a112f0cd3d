"""Hold whole distributions against each other, as one of the comparisons that `judge` takes."""

from collections.abc import Iterator, Mapping
from dataclasses import KW_ONLY, dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike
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
        flags = np.array_equal(np.unique(expected.cuts), [0, 1])
        reach = _reach_of_flags(expected, runs, level) if flags else _reach(expected, runs, level)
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
            doubt="" if reach else too_few(self.name, runs, expected.runs, level, flags=flags),
            expected_runs=expected.runs,
            observed=difference.quantiles[drawn].tolist(),
            expected=expected.cuts[drawn].tolist(),
            curves={
                f"rival: {name}": _median(_summary(rival)) for name, rival in self.rivals.items()
            },
            scores=scores.tolist(),
            differing=failing.tolist(),
            evidence=difference.describe(worst),
            reach=reach,
        )

    def rejections(self, points: int, alpha: float) -> Iterator[Rival]:
        """Say how firmly the observed runs reject each rival."""
        threshold = float(normal_score(np.log(alpha / points)))
        for name, rival in self.rivals.items():
            difference = _summary(rival).compare(self.observed)
            score = float(normal_score(difference.log_p.min()))
            yield Rival(name, score, threshold, _p_value(difference, points))


def too_few(name: str, runs: int, expected_runs: int, level: float, *, flags: bool) -> str:
    """Say that a comparison could not have failed, and how many runs would let it."""
    enough, reach = FEWEST_RUNS, _reach_of_flags if flags else _reach
    while not reach(Distribution.of(np.arange(enough) % 2), enough, level):
        enough += enough // 4
    return (
        f"no change in {name} could fail, with {runs} runs against {expected_runs} at "
        f"{level:.2g} a point; use at least {enough} runs on each side, or a larger alpha"
    )


def _summary(sample: Sample) -> Distribution:
    return sample if isinstance(sample, Distribution) else Distribution.of(sample)


def _median(distribution: Distribution) -> list[float]:
    return distribution.cuts[len(distribution.ranks) // 2].tolist()


def _p_value(difference: Difference, points: int) -> float:
    return min(1.0, points * float(np.exp(difference.log_p.min())))


def normal_score(log_p: Floats) -> Floats:
    """Return the standard errors at which a normal mean would have this two-sided p-value."""
    return np.abs(ndtri_exp(log_p - np.log(2)))


def _reach(expected: Distribution, runs: int, level: float) -> str:
    """Say what would make a point fail, if anything would."""
    outside, one_side = expected.fewest_below(runs, level)[[0, len(expected.ranks) // 2]] / runs
    limits = {"beyond the expected range": outside, "beyond the expected median": one_side}
    seen = [f"{np.ceil(100 * share):.0f}% {where}" for where, share in limits.items() if share <= 1]
    return f"{' or '.join(seen).replace('%', '% of its runs', 1)}, on one side" if seen else ""


def _reach_of_flags(expected: Distribution, runs: int, level: float) -> str:
    """The same for runs of 0 and 1, which have no room beyond their range."""
    shares = (expected.runs - expected.below[-1]) * expected.cuts[-1] / expected.runs
    grid = np.linspace(0, 1, 101)
    trials = np.arange(runs)[:, None] < np.rint(grid * runs)
    for point in dict.fromkeys([np.abs(shares - 0.5).argmin(), np.abs(shares - 0.5).argmax()]):
        alone = {
            x: getattr(expected, x)[:, [point] * len(grid)] for x in ("cuts", "below", "above")
        }
        passing = grid[replace(expected, **alone).compare(trials).log_p >= np.log(level)]
        if len(passing) < len(grid):
            return (
                f"a share of ones outside {passing[0]:.0%} to {passing[-1]:.0%}, where "
                f"{shares[point]:.0%} is expected"
            )
    return ""
