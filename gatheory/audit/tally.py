"""The test for laws that have a formula: do events happen as often as a law says?

The test is the Chernoff bound on the binomial tail. It holds at every sample size, and also for
counts that vary less than a binomial: universal sampling, draws without replacement, and sums of
independent shares between 0 and 1 (Hoeffding, 1963). So it needs no normal approximation, and
no legitimate variant of an operator breaks it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import rel_entr

from gatheory.model.curves import Floats

# In place of zero, this ranks impossible events by how often they happened.
_NEVER = 1e-300


@dataclass(frozen=True)
class Tally:
    """How often each event of a family was `observed`, and how often it is `expected`.

    `event` puts the event with a given index into words. `trials` counts the independent
    chances that each had. With `lowest`, any probability from there up to `expected` is right.
    When a `basic` tally fails, the others on that input fail with it and are not reported.
    """

    check: str
    event: Callable[[int], str]
    observed: ArrayLike
    expected: ArrayLike
    trials: int
    lowest: float | None = None
    basic: bool = False

    @cached_property
    def log_p(self) -> float:
        """The log of a bound on the chance that any event strays so far, to either side."""
        events = max(1, int(np.sum((self._allowed > 0) & (self._allowed < 1))))
        return min(0.0, float(np.log(2 * events) - self.trials * self._divergence.max()))

    @property
    def p_value(self) -> float:
        """That bound itself."""
        return float(np.exp(self.log_p))

    def describe(self) -> str:
        """Say which event strays furthest."""
        worst = int(self._divergence.argmax())
        observed, allowed = np.ravel(self.observed)[worst], self._allowed[worst]
        return f"{self.event(worst)} {observed:.3g} of the time; the law gives {allowed:.3g}"

    @cached_property
    def _allowed(self) -> Floats:
        """The probability that the law allows which is nearest to each observed share."""
        highest = np.clip(np.ravel(self.expected), 0, 1)
        if self.lowest is None:
            return highest
        return np.clip(np.ravel(self.observed), self.lowest, highest)

    @cached_property
    def _divergence(self) -> Floats:
        observed = np.ravel(self.observed)
        allowed = np.maximum([self._allowed, 1 - self._allowed], _NEVER)
        return rel_entr([observed, 1 - observed], allowed).sum(0)


def cumulative_shares(counts: ArrayLike) -> Floats:
    """Return the share of `counts` up to each index. The last is exactly 1."""
    totals = np.cumsum(counts)
    return totals / totals[-1]
