"""Do two samples follow one law? Each is independent runs by points; points may be correlated.

    difference = Distribution.of(reference).compare(sample)
    difference.p_value, difference.worst, difference.describe(difference.worst)

At each point the reference is reduced to a few of its order statistics, the cuts, and both samples
are counted on either side of each. Three tests read those counts. Each p-value is an upper bound
that holds for any law and any number of runs, and no test sees how far out a run lies, so wild
data cannot hide a change.

- Shift: Mann and Whitney's U, with the runs between two cuts counted as tied. Without ties U is
  sub-Gaussian, and averaging over ties keeps that bound (Jensen), so p <= 2 exp(-z^2 / 2).
- Spread, shape and tails: the number of runs beyond the cut of a given rank, whose tail is
  hypergeometric. Ties can only lower that number.
- Values that many runs share, such as 0 and 1: Fisher's test on either side of the value. Its part
  of the budget is its share of all the runs, which sums to one however the values were chosen.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit, gammaln

from gatheory.model.curves import Floats
from gatheory.model.errors import GatheoryError
from gatheory.stats.verdict import spelled

Counts = NDArray[np.integer[Any]]

# Doubles that agree to this relative tolerance count as equal.
ROUNDING = 1e-11
# The distance between cuts, in the log odds of their ranks: 12 cuts for 20 runs, 20 for 400.
_SPACING = 0.7
# The parts of a point's budget.
_SHIFT, _RANKS, _TIES = 0.5, 0.25, 0.25


@dataclass(frozen=True, eq=False)
class Distribution:
    """What is kept of a sample: at each point, its values of some `ranks`, counted from 1.

    `cuts`, and the numbers of runs `below` and `above` each beyond rounding, are ranks by points.
    """

    runs: int
    ranks: Counts
    cuts: Floats
    below: Counts
    above: Counts
    rounding: float = ROUNDING

    @classmethod
    def of(cls, sample: ArrayLike) -> Self:
        """Summarise runs by points. Infinities are values like any other, and NaN is refused."""
        values = as_runs(sample)
        runs, ranks = len(values), _ranks(len(values))
        precision = np.finfo(values.dtype).eps if values.dtype.kind == "f" else 0
        rounding = max(ROUNDING, 16 * float(precision))
        cuts = np.transpose([column[ranks - 1] for column in _sorted_columns(values)])
        if np.isnan(cuts).any():
            raise GatheoryError(f"the reference holds NaN at point {np.isnan(cuts[-1]).argmax()}")
        below, above, _ = _count(values, cuts, rounding, ranks)
        return cls(runs, ranks, cuts, below, above, rounding)

    @property
    def points(self) -> int:
        """The number of points."""
        return self.cuts.shape[1]

    def compare(self, sample: ArrayLike) -> "Difference":
        """Test, point by point, whether runs by points follow this law. NaN never does."""
        values = as_runs(sample)
        runs, total = len(values), len(values) + self.runs
        if values.shape[1] != self.points:
            raise GatheoryError(f"the reference has {self.points} points; got shape {values.shape}")
        alike = np.rint((self.ranks - 1) * (runs - 1) / max(self.runs - 1, 1)).astype(int) + 1
        alike[-1] = runs
        below, above, quantiles = _count(values, self.cuts, self.rounding, alike)

        # From here on the first axis is the side of the cut: below, then above.
        ours, theirs = np.array([self.below, self.above]), np.array([below, above])
        by_rank = self._by_rank(theirs, runs)
        by_tie = np.minimum(
            log_tail(theirs, runs, ours, self.runs), log_tail(ours, self.runs, theirs, runs)
        ) - np.log(_TIES * (self.runs - ours.sum(0)) / (4 * total))
        by_cut = np.minimum(by_rank, by_tie).reshape(-1, self.points)
        shift = _rank_sum(theirs, runs, ours, self.runs)
        log_p = np.minimum(by_cut.min(0), np.log(2 / _SHIFT) - shift**2 / 2).clip(max=0)

        side, cut = np.divmod(by_cut.argmin(0), len(self.ranks))
        telling = side, cut, np.arange(self.points)
        return Difference(
            log_p=np.where(np.isnan(quantiles[-1]), -np.inf, log_p),
            above=side == 1,
            cut=self.cuts[telling[1:]],
            observed=theirs[telling] / runs,
            expected=ours[telling] / self.runs,
            quantiles=quantiles,
        )

    def fewest_below(self, runs: int, level: float) -> Counts:
        """Return how many of `runs` below each cut are sure to give a point a p-value of `level`.

        It is more than `runs` where no number would. The same holds above, in reverse order.
        """
        too_few = np.zeros((len(self.ranks), 1), int)
        for step in 1 << np.arange(runs.bit_length())[::-1]:
            trial = np.minimum(too_few + step, runs)
            too_few = np.where(self._by_rank(trial, runs)[0] >= np.log(level), trial, too_few)
        return too_few[:, 0] + 1

    def _by_rank(self, beyond: Counts, runs: int) -> Floats:
        untied = np.array([self.ranks - 1, self.runs - self.ranks])[..., None]
        return log_tail(beyond, runs, untied, self.runs) + np.log(2 * len(self.ranks) / _RANKS)


@dataclass(frozen=True, eq=False)
class Difference:
    """The evidence at each point, and the cut that shows it best.

    `log_p` is the log of a point's own p-value. The share `observed` of the sample lies `above`
    that `cut`, or else below it, and so does the share `expected` of the reference. `quantiles`
    are the sample's counterparts of all the reference's cuts.
    """

    log_p: Floats
    above: NDArray[np.bool_]
    cut: Floats
    observed: Floats
    expected: Floats
    quantiles: Floats

    @property
    def p_value(self) -> float:
        """A bound on the chance that one law gives such a difference at any of the points."""
        return min(1.0, float(len(self.log_p) * np.exp(self.log_p.min())))

    @property
    def worst(self) -> int:
        """The index of the point with the most evidence."""
        return int(np.lexsort((-np.abs(self.observed - self.expected), self.log_p))[0])

    def describe(self, point: int) -> str:
        """Say how the samples differ at a point, as in "above 3 in 40% of runs, against 10%"."""
        if np.isnan(self.quantiles[-1, point]):
            return "NaN in some runs"
        cut, *_ = spelled(self.cut[point], *self.quantiles[[0, -1], point])
        return (
            f"{'above' if self.above[point] else 'below'} {cut} in "
            f"{100 * self.observed[point]:.3g}% of runs, against {100 * self.expected[point]:.3g}%"
        )


def as_runs(sample: ArrayLike) -> NDArray[Any]:
    """Return real numbers as runs by points, in their own type. One number a run is one point."""
    values = np.asarray(sample)
    if values.dtype.kind not in "biuf" or values.ndim not in (1, 2) or not values.size:
        raise GatheoryError(
            f"a sample must be real numbers, as runs by points; got {values.dtype} of shape "
            f"{values.shape}"
        )
    return values.reshape(len(values), -1)


def _ranks(runs: int) -> Counts:
    """Return ranks from the first to the last, which crowd towards both ends."""
    reach = np.log(runs)
    shares = expit(np.linspace(-reach, 0, int(np.ceil(reach / _SPACING)) + 1))
    lower = np.rint((runs + 1) * shares).astype(int)
    return np.union1d(lower, runs + 1 - lower)


def _sorted_columns(values: NDArray[Any]) -> Iterator[Floats]:
    for first in range(0, values.shape[1], 32):  # A few at a time, to spare memory.
        block = np.array(values[:, first : first + 32].T, float, order="C")
        block.sort()
        yield from block


def _count(
    values: NDArray[Any], cuts: Floats, rounding: float, ranks: Counts
) -> tuple[Counts, Counts, Floats]:
    """Return the runs below and above each cut beyond rounding, and the values of some ranks."""
    # Zero has no scale for a relative tolerance, and cancellation leaves crumbs in its place.
    # Crumbs repeat from run to run, which tells them from values that are truly tiny.
    sizes = np.abs(cuts)
    crumb = rounding * min(1, sizes.max() or 1)
    repeated = (cuts == 0) | (cuts == np.roll(cuts, 1, axis=0))
    floor = crumb * ((sizes <= crumb) & np.any(repeated & (sizes <= crumb), axis=0))
    with np.errstate(over="ignore"):
        low, high = np.sort([cuts * (1 - rounding), cuts * (1 + rounding)], axis=0)
    low, high = low - floor, high + floor
    below, above, chosen = np.empty_like(cuts, int), np.empty_like(cuts, int), np.empty_like(cuts)
    for point, column in enumerate(_sorted_columns(values)):
        below[:, point] = column.searchsorted(low[:, point], "left")
        above[:, point] = len(column) - column.searchsorted(high[:, point], "right")
        chosen[:, point] = column[ranks - 1]
    return below, above, chosen


def log_tail(hits: Counts, runs: int, other_hits: Counts, other_runs: int) -> Floats:
    """Bound the log of the chance that, of all the hits, at least so many fall to `runs`.

    Hypergeometric terms shrink ever faster, so a geometric series bounds the tail, and tightly
    where it is small. SciPy's own tail is too slow for millions of tables.
    """

    def log_choose(whole: int, part: Counts) -> Floats:
        return gammaln(whole + 1) - gammaln(part + 1) - gammaln(whole - part + 1)

    first = log_choose(runs, hits) + log_choose(other_runs, other_hits)
    first = first - log_choose(runs + other_runs, hits + other_hits)
    ratio = (runs - hits) * other_hits / ((hits + 1) * (other_runs - other_hits + 1))
    with np.errstate(divide="ignore"):
        return np.minimum(first - np.log1p(-np.minimum(ratio, 1)), 0)


def _rank_sum(beyond: Counts, runs: int, other_beyond: Counts, other_runs: int) -> Floats:
    """Return U in standard deviations, as the area under one distribution against the other."""

    def cumulative(counts: Counts, total: int) -> Floats:
        shares = np.sort(np.vstack([counts[0], total - counts[1]]), axis=0) / total
        return np.pad(shares, [(1, 1), (0, 0)], constant_values=[(0, 1), (0, 0)])

    area = np.trapezoid(cumulative(other_beyond, other_runs), cumulative(beyond, runs), axis=0)
    return (area - 0.5) * np.sqrt(12 * runs * other_runs / (runs + other_runs + 1))
