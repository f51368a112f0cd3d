"""How many standard errors lie between two means, and how likely that is by chance.

A t statistic is far too bold in the far tail of skewed data: a sample that missed the rare
large values has both a low mean and a small spread. So the variance is taken at the mean that
is being tested, to first order in an exponential tilt, as Wilson's interval does for a
proportion: variance(distance) = se^2 + distance * jump / runs, with jump = |skew| * sd.

That error decides what fails. It grows with wild data, so it cannot also decide what passes:
see `ceiling`. Between the two, a comparison is inconclusive.
"""

from dataclasses import dataclass, replace
from typing import Annotated, Self

import numpy as np
from msgspec import Meta
from scipy.special import rel_entr, stdtr, stdtrit

from gatheory.model.curves import Estimate, Floats

DEFAULT_ALPHA = 0.001
Alpha = Annotated[float, Meta(gt=0, lt=1, description="a number between 0 and 1, exclusive")]

# A spread of more than this many times that of the bulk of the runs comes from a few wild ones.
_WILD = 5
# A mean within this share of the expected curve's range needs no help from such runs.
_SLIGHT = 0.02


@dataclass(frozen=True)
class SamplingError:
    """The sampling error of a difference between two estimates, point by point.

    `fixed` bounds the error of a stored sample, which no new seed draws again.
    """

    variance: Floats
    tilt: Floats
    freedom: int
    fixed: Floats | float = 0

    @classmethod
    def between(cls, observed: Estimate, expected: Estimate, frozen_level: float = 0) -> Self:
        """Return the error of `observed - expected`; either may be exact.

        With `frozen_level`, `expected` is a stored sample, and its error is bounded at that level.
        """
        if observed.runs and expected.runs:
            # Either sample may have missed a rare event, so the larger spread serves both.
            spread, jump = np.maximum(_scales(observed), _scales(expected))
            return cls.of_two(spread, jump, observed.runs, expected.runs, frozen_level)
        sample, exact = _sample_first(observed, expected)
        if not sample.runs:
            return cls(sample.se, sample.se, 1)
        # Only a mean towards the long tail needs the tilt. But a sample that fell short of that
        # mean has missed the tail, and shows too little skew, so it counts double.
        spread, jump = _scales(sample)
        jump = 2 * jump * (_skew_towards(sample, exact) > 0)
        # Where all runs agree, an unseen event may still move a run across the whole curve.
        unseen = max(np.ptp(sample.mean), np.abs(sample.mean).max(), jump.max())
        jump = np.where(spread > 0, jump, unseen)
        return cls(spread**2 / sample.runs, jump / sample.runs, sample.runs - 1)

    @classmethod
    def of_two(
        cls, spread: Floats, jump: Floats, runs: int, expected_runs: int, frozen_level: float
    ) -> Self:
        """Return the error between two samples of runs that have this spread and jump."""
        share = 1 / runs + (0 if frozen_level else 1 / expected_runs)
        error = cls(spread**2 * share, jump * share, min(runs, expected_runs) - 1)
        if not frozen_level:
            return error
        stored = cls(spread**2 / expected_runs, jump / expected_runs, error.freedom)
        return replace(error, fixed=stored.allowance(frozen_level))

    def score(self, distance: Floats) -> Floats:
        """Return each non-negative distance in standard errors. NaN counts as infinitely far."""
        with np.errstate(divide="ignore", invalid="ignore"):
            distance = np.maximum(distance - self.fixed, 0)
            scores = np.where(
                distance == 0, 0, distance / np.sqrt(self.variance + distance * self.tilt)
            )
        return np.where(np.isfinite(self.variance) & ~np.isnan(scores), scores, np.inf)

    def p_value(self, score: float) -> float:
        """Return the two-sided chance of such a score at one point."""
        return float(2 * stdtr(max(self.freedom, 1), -score))

    def threshold(self, level: float) -> float:
        """Return the score that one point exceeds with probability `level`."""
        return float(-stdtrit(max(self.freedom, 1), level / 2))

    def allowance(self, level: float) -> Floats:
        """Return the distance that one point exceeds with probability `level`."""
        square = self.threshold(level) ** 2
        half = square * self.tilt / 2
        return half + np.sqrt(half**2 + square * self.variance) + self.fixed


def ceiling(observed: Estimate, expected: Estimate, level: float, frozen_level: float) -> Floats:
    """Return the largest distance that may pass, however wild the observed runs are.

    An expected sample sets it alone. An exact curve has no spread to give, so there the ceiling
    only denies a sample the allowance that a few of its runs would add.
    """
    if observed.runs and expected.runs:
        spread, jump = _scales(expected)
        jump = np.where(spread > 0, jump, max(np.ptp(expected.mean), jump.max()))
        error = SamplingError.of_two(spread, jump, observed.runs, expected.runs, frozen_level)
        return error.allowance(level)
    sample, exact = _sample_first(observed, expected)
    if not sample.runs:
        return np.full_like(sample.mean, np.inf, float)
    (spread, jump), skew = _scales(sample), _skew_towards(sample, exact)
    threshold = SamplingError(spread, jump, sample.runs - 1).threshold(level)
    limit = np.full_like(spread, np.inf)
    if sample.bulk is not None:
        tame = _WILD * (sample.bulk[1] - sample.bulk[0]) / 2
        limit = np.where(
            (tame > 0) & (tame < spread), threshold * tame / np.sqrt(sample.runs), limit
        )
        # A long tail on one side cannot excuse an exact mean beyond the other edge of the bulk,
        # nor one so near a bulk of equal runs that it leaves no room for the tail.
        edge = np.where(exact.mean < sample.mean, -sample.bulk[0], sample.bulk[1])
        edge = edge * np.where(tame > 0, 1 + 1e-9, 0.9)
        limit = np.where(skew < -1, np.minimum(limit, edge), limit)
    limit = np.maximum(limit, _SLIGHT * np.ptp(exact.mean))
    return np.where(spread > 0, limit, threshold**2 * jump.max() / sample.runs)


def runs_to_fail(observed: Estimate, expected: Estimate, nearest: Floats, level: float) -> Floats:
    """Return the runs that each point needs before its distance from an exact mean can be trusted.

    A sample may fall short of its true mean by any number of standard errors if it has missed a
    long tail. Such samples are skewed towards that mean, by over 0.15 sqrt(runs) - 25 / runs in
    all but about one in 50,000 from lognormal, Pareto and gamma laws; or they have no spread.
    Flags have no such tail: Chernoff's bound says how many rule out the `nearest` allowed share.
    """
    sample, exact = _sample_first(observed, expected)
    if exact.runs or not sample.runs:
        return np.zeros_like(sample.mean)
    runs = np.unique(np.geomspace(1, 1e12, 1000).round())
    enough = np.interp(_skew_towards(sample, exact), 0.15 * np.sqrt(runs) - 25 / runs, runs)
    enough = np.where(sample.se == 0, np.inf, np.ceil(enough))
    if not observed.flags:
        return enough
    share = observed.mean.clip(0, 1)
    surprise = rel_entr(share, nearest) + rel_entr(1 - share, 1 - nearest)
    with np.errstate(divide="ignore"):
        return np.fmin(enough, np.ceil(np.log(2 / level) / np.abs(surprise)))


def _sample_first(observed: Estimate, expected: Estimate) -> tuple[Estimate, Estimate]:
    return (expected, observed) if expected.runs and not observed.runs else (observed, expected)


def _scales(sample: Estimate) -> tuple[Floats, Floats]:
    """Return the spread of single runs, and the size of the events that skew them."""
    spread = sample.se * np.sqrt(sample.runs)
    return spread, np.abs(sample.skew) * spread


def _skew_towards(sample: Estimate, exact: Estimate) -> Floats:
    return sample.skew * np.sign(exact.mean - sample.mean)
