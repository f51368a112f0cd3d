"""Hold fresh runs against a reference that kept only its mean, spread and skew (format 1).

None of the three tests takes any allowance from the fresh runs.

- The mean, with the runs clipped to a few stored standard deviations. A long tail that the
  reference missed then cannot fail it, and an outlier cannot hide a shift.
- The runs that lie far out. At most 1 / (1 + k^2) of the stored runs can have been k deviations
  beyond their mean on one side (Cantelli), which bounds a hypergeometric tail for any law.
- The spread. A run k deviations out counts as k^2 / 9 of a hit, up to one. The stored runs had at
  most a ninth of a hit each, and parts of hits vary less than whole ones.
"""

from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace
from numpy.typing import ArrayLike

from gatheory.model.curves import Estimate, Floats
from gatheory.stats.bands import Band
from gatheory.stats.comparison import Comparison
from gatheory.stats.distributions import ROUNDING as CRUMB
from gatheory.stats.distributions import Distribution, as_runs, log_tail
from gatheory.stats.references import ROUNDING
from gatheory.stats.samples import normal_score, too_few
from gatheory.stats.verdict import Panel, Rival


@dataclass(frozen=True)
class _Within(Band):
    width: Floats

    def limits(self, centre: Floats, expected: Floats) -> tuple[Floats, Floats]:
        return centre - self.width, centre + self.width

    def __str__(self) -> str:
        return "same mean"


@dataclass(frozen=True)
class StoredMeanComparison:
    """One statistic whose `observed` runs, by points, must be like those behind `expected`."""

    name: str
    observed: ArrayLike
    expected: Estimate

    @property
    def points(self) -> int:
        """Two shares of the budget for each point: one for its mean, and one for the rest."""
        return 2 * len(self.expected.mean)

    def rejections(self, points: int, alpha: float) -> list[Rival]:
        """A stored reference has no rivals."""
        return []

    def panel(self, points: int, alpha: float) -> Panel:
        """Judge this statistic as part of a verdict over `points` points."""
        values, stored, level = as_runs(self.observed), self.expected, alpha / points
        fresh = Distribution.of(values)
        with np.errstate(all="ignore"):  # Runs may be infinite, and the stored spread zero.
            means = self._clipped(values)
            panel = means.panel(points, alpha)
            tails, whole = self._tails(values, fresh), Estimate.from_runs(values)
            collapsed = 30 * (fresh.cuts[-1] - fresh.cuts[0]) < self._spread - self._rounding
            gap = means.band.gap(whole.mean, stored.mean)
        log_p = tails.min() + np.log(len(tails))
        if (p_value := points * float(np.exp(log_p))) < panel.p_value:
            test, worst = map(int, np.unravel_index(tails.argmin(), tails.shape))
            score, threshold = normal_score(np.array([log_p, np.log(level)])).tolist()
            panel = replace(panel, worst=worst, score=score, threshold=threshold, p_value=p_value)
            panel = replace(panel, evidence=self._evidence(fresh, test, worst))
        doubt = panel.doubt
        if fresh.fewest_below(stored.runs, level)[0] > stored.runs or self._blind(points, alpha):
            doubt = too_few(self.name, len(values), stored.runs, alpha / points, flags=False)
        elif collapsed.mean() > 0.5 and tails[:, collapsed].min() < np.log(0.01):
            # Moments cannot prove that a heavy tail has gone, but this is no agreement.
            doubt = (
                f"{self.name} has lost nearly all its spread, and the reference is too coarse to "
                "tell that from chance; update it from code that you trust"
            )
        shown = {"observed": whole.mean.tolist(), "se": whole.se.tolist()}
        return replace(panel, **shown, gap=gap, doubt=doubt)

    def _blind(self, points: int, alpha: float) -> bool:
        """Return whether the runs are flags, which would fail neither all true nor all false."""
        values = as_runs(self.observed)
        extremes = (type(self)(self.name, np.full(values.shape, x), self.expected) for x in (0, 1))
        return values.dtype == bool and all(
            x.panel(points, alpha).p_value >= alpha for x in extremes
        )

    @property
    def _spread(self) -> Floats:
        """At least the stored runs' standard deviation, of which the file has three digits."""
        return 1.005 * self.expected.se * np.sqrt(self.expected.runs - 1)

    @property
    def _rounding(self) -> Floats:
        size = np.abs(self.expected.mean)
        return ROUNDING * size + CRUMB * min(1, size.max() or 1)

    def _clipped(self, values: Floats) -> Comparison:
        # Clipping at `reach` deviations moves the stored mean by at most 1 / (4 reach) of one.
        stored, reach = self.expected, 2 * min(len(values), self.expected.runs) ** 0.25
        clipped = values.clip(*(stored.mean + side * reach * self._spread for side in (-1, 1)))
        band = _Within(self._rounding + self._spread / (4 * reach))
        observed = Estimate.from_runs(clipped)
        return Comparison(self.name, observed, stored, band, frozen=True, x_label="point")

    def _tails(self, values: Floats, fresh: Distribution) -> Floats:
        """Return log tails by points: down to each fresh cut, up to each, and of the spread."""
        stored = self.expected

        def squared(distance: Floats) -> Floats:
            distance = distance - self._rounding
            return np.where(distance > 0, (distance / self._spread) ** 2, 0)

        beyond = squared(np.vstack([stored.mean - fresh.cuts, fresh.cuts - stored.mean]))
        reaching = np.r_[fresh.ranks, fresh.runs + 1 - fresh.ranks][:, None]
        far = log_tail(reaching, fresh.runs, (stored.runs / (1 + beyond)).astype(int), stored.runs)
        hits = np.minimum(squared(np.abs(values - stored.mean)) / 9, 1).sum(0).astype(int)
        wide = log_tail(hits, fresh.runs, np.array(-(-stored.runs // 9)), stored.runs)
        return np.vstack([far, wide])

    def _evidence(self, fresh: Distribution, test: int, point: int) -> str:
        side, cut = divmod(test, len(fresh.ranks))
        rank, value = fresh.ranks[cut], fresh.cuts[cut, point]
        strays = [
            f"{rank} runs are at or below {value:.6g}",
            f"{fresh.runs + 1 - rank} runs are at or above {value:.6g}",
            f"the runs range from {fresh.cuts[0, point]:.6g} to {fresh.cuts[-1, point]:.6g}",
        ]
        return f"{strays[side]}, too far for a stored spread of {self._spread[point]:.2g}"
