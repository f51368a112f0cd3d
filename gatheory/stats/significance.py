"""How many standard errors lie between two estimates, and how likely that is by chance.

A t statistic is far too bold in the far tail of skewed data: a sample that missed the rare
large values has both a low mean and a small spread. So the variance is taken at the mean that
is being tested, to first order in an exponential tilt, as Wilson's interval does for a
proportion: variance(distance) = se^2 + distance * jump / runs, with jump = |skew| * sd.
"""

from dataclasses import dataclass, replace
from typing import Annotated, Self

import numpy as np
from msgspec import Meta
from scipy.special import stdtr, stdtrit

from gatheory.model.curves import Estimate, Floats

DEFAULT_ALPHA = 0.001
Alpha = Annotated[float, Meta(gt=0, lt=1, description="a number between 0 and 1, exclusive")]


@dataclass(frozen=True)
class SamplingError:
    """The sampling error of a difference between two estimates, point by point."""

    variance: Floats
    tilt: Floats
    freedom: int

    @classmethod
    def between(cls, observed: Estimate, expected: Estimate) -> Self:
        """Return the error of `observed - expected`; either may be exact."""
        samples = [estimate for estimate in (observed, expected) if estimate.runs]
        if not samples:
            return cls(observed.se, observed.se, 1)
        if len(samples) == 1:
            # Only a mean towards the long tail needs the tilt. But a sample that fell short of
            # that mean has missed the tail, and shows too little skew, so it counts double.
            sample, exact = (observed, expected) if observed.runs else (expected, observed)
            towards_tail = sample.skew * (exact.mean - sample.mean) > 0
            samples = [replace(sample, skew=2 * sample.skew * towards_tail)]
        return cls.of(samples, sum(1 / sample.runs for sample in samples))

    @classmethod
    def of(cls, samples: list[Estimate], share: float) -> Self:
        """Return the error of a mean of 1 / `share` runs that are like those of `samples`."""
        # Either sample may have missed a rare event, so the larger spread serves both.
        spreads = np.array([sample.se * np.sqrt(sample.runs) for sample in samples])
        jump = np.max(np.abs([sample.skew for sample in samples]) * spreads, axis=0)
        spread = spreads.max(0)
        if len(samples) == 1:
            # Where all runs agree, an unseen event may still move a run across the whole curve.
            jump = np.where(spread > 0, jump, max(np.ptp(samples[0].mean), jump.max()))
        return cls(spread**2 * share, jump * share, min(sample.runs for sample in samples) - 1)

    def score(self, distance: Floats) -> Floats:
        """Return each non-negative distance in standard errors. NaN counts as infinitely far."""
        with np.errstate(divide="ignore", invalid="ignore"):
            scores = distance / np.sqrt(self.variance + distance * self.tilt)
        clean = (distance == 0) & np.isfinite(self.variance)
        return np.where(clean, 0, np.where(np.isnan(scores), np.inf, scores))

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
        return half + np.sqrt(half**2 + square * self.variance)
