"""The test for laws that are known only by a sample: is a quantity spread alike in both?"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from gatheory.audit.probe import Results
from gatheory.stats.distributions import ROUNDING, Distribution


@dataclass(frozen=True)
class Quantity:
    """A family of numbers, as calls by members. `name` puts the member of an index into words.

    Values within `tolerance` count as equal. Yes-or-no values are named by a whole statement.
    The calls of both samples are measured together, so a quantity may depend on all of them, as
    long as it does not depend on which call is whose. A `breach` counts what many laws forbid.
    """

    check: str
    name: Callable[[int], str]
    values: Results
    tolerance: ArrayLike = 0.0
    breach: bool = False


@dataclass(frozen=True)
class Contrast:
    """How far apart two samples of a quantity are."""

    check: str
    log_p: float
    words: str
    basic: bool = False

    def describe(self) -> str:
        """Say which member differs most."""
        return self.words


def contrast(quantity: Quantity, rows: int, reference: str, unit: str = "calls") -> Contrast:
    """Compare the first `rows` of a quantity with the rest, which `reference` describes."""
    values = quantity.values.reshape(len(quantity.values), -1)
    # The engine allows for rounding in proportion to a value, so an offset makes it absolute.
    tolerance = np.broadcast_to(quantity.tolerance, values.shape[1])
    shifted = values - values.min(0) + tolerance / ROUNDING if tolerance.any() else values
    difference = Distribution.of(shifted[rows:]).compare(shifted[:rows])
    worst = difference.worst
    if values.dtype == bool:
        event, ours, theirs = "", values[:rows, worst].mean(), values[rows:, worst].mean()
    else:
        nearest = np.abs(shifted[:, worst] - difference.cut[worst]).argmin()
        side = "above" if difference.above[worst] else "below"
        cut = values[nearest, worst]
        event = f" is {side} {written(cut, tolerance[worst])}"
        ours, theirs = difference.observed[worst], difference.expected[worst]
    shares = f"in {100 * ours:.3g}% of {unit}, against {100 * theirs:.3g}% {reference}"
    log_p = min(0.0, float(difference.log_p[worst] + np.log(values.shape[1])))
    return Contrast(quantity.check, log_p, f"{quantity.name(worst)}{event} {shares}")


def written(value: float, tolerance: float) -> str:
    """Write a number with six digits, or more if the `tolerance` tells more apart."""
    if abs(value) <= tolerance:
        return "0"
    digits = np.log10(abs(value) / tolerance) if tolerance else 0
    return f"{value:.{int(np.clip(digits, 6, 17))}g}"


def single(
    check: str, name: str, values: Results, tolerance: float = 0.0, breach: bool = False
) -> Quantity:
    """Return a family of one."""
    return Quantity(check, lambda _: name, values, tolerance, breach)
