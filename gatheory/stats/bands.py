"""How far from an expected curve the truth may lie, before any sampling error."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from msgspec import Meta

from gatheory.model.curves import Floats
from gatheory.model.record import LARGEST_NUMBER, NonNegative, checked

_Ratio = Annotated[float, Meta(ge=1, le=LARGEST_NUMBER, description="a number from 1 to 1e20")]


class Band(ABC):
    """A region around a curve. Its size depends on the expected curve alone, never on data."""

    @abstractmethod
    def limits(self, centre: Floats, expected: Floats) -> tuple[Floats, Floats]:
        """Return the lower and upper edge when the band of `expected` is laid around `centre`."""

    def rival_limits(self, rival: Floats, expected: Floats) -> tuple[Floats, Floats]:
        """Return the edges that the data must escape to reject a rival."""
        return self.limits(rival, expected)

    def gap(self, observed: Floats, expected: Floats) -> float:
        """Return the largest difference, by default in per cent of the expected curve's range."""
        return float(100 * np.max(np.abs(observed - expected)) / extent(expected))

    def format_gap(self, gap: float) -> str:
        """Write a gap with its unit, if this band has a width to hold it against."""
        return ""


def percent(value: float) -> str:
    """Write a percentage to a tenth, or from 10% to the nearest whole number."""
    return f"{value:.1f}%" if value < 9.95 else f"{value:.0f}%"


def extent(curve: Floats) -> float:
    """Return a curve's range or, if it is flat, its size."""
    size = np.max(np.abs(curve))
    return float(np.ptp(curve) if np.ptp(curve) > 1e-9 * size else size or 1)


@dataclass(frozen=True)
class Exact(Band):
    """No band, only a numerical `tolerance` relative to the curve's largest value."""

    tolerance: float = 1e-9

    def __post_init__(self) -> None:
        checked("the tolerance of Exact", self.tolerance, NonNegative)

    def limits(self, centre: Floats, expected: Floats) -> tuple[Floats, Floats]:
        width = self.tolerance * (np.max(np.abs(expected)) or 1)
        return centre - width, centre + width

    def __str__(self) -> str:
        return "exact"


@dataclass(frozen=True)
class Percent(Band):
    """The gap `measured` at reference precision plus half a point, in per cent of the range."""

    measured: float

    def __post_init__(self) -> None:
        checked("the gap of Percent", self.measured, NonNegative)

    def limits(self, centre: Floats, expected: Floats) -> tuple[Floats, Floats]:
        width = (self.measured + 0.5) / 100 * extent(expected)
        return centre - width, centre + width

    def format_gap(self, gap: float) -> str:
        return percent(gap)

    def __str__(self) -> str:
        return f"{self.measured + 0.5:.3g}%"


@dataclass(frozen=True)
class Factor(Band):
    """For a log scale: the ratio `measured` at reference precision, times 1.1."""

    measured: float

    def __post_init__(self) -> None:
        checked("the ratio of Factor", self.measured, _Ratio)

    def limits(self, centre: Floats, expected: Floats) -> tuple[Floats, Floats]:
        edges = np.outer([1.1 * self.measured, 1 / (1.1 * self.measured)], centre)
        return edges.min(0), edges.max(0)

    def gap(self, observed: Floats, expected: Floats) -> float:
        with np.errstate(divide="ignore", invalid="ignore"):
            return float(np.exp(np.max(np.abs(np.log(observed / expected)))))

    def format_gap(self, gap: float) -> str:
        return f"x{gap:.3g}"

    def __str__(self) -> str:
        return self.format_gap(1.1 * self.measured)


@dataclass(frozen=True)
class AtLeast(Band):
    """The truth is not below the expected curve. A rival says it is not above its own."""

    def limits(self, centre: Floats, expected: Floats) -> tuple[Floats, Floats]:
        return centre, centre + np.inf

    def rival_limits(self, rival: Floats, expected: Floats) -> tuple[Floats, Floats]:
        return AtMost().limits(rival, expected)

    def gap(self, observed: Floats, expected: Floats) -> float:
        return super().gap(np.minimum(observed, expected), expected)

    def __str__(self) -> str:
        return "at least"


@dataclass(frozen=True)
class AtMost(Band):
    """The truth is not above the expected curve. A rival says it is not below its own."""

    def limits(self, centre: Floats, expected: Floats) -> tuple[Floats, Floats]:
        return centre - np.inf, centre

    def rival_limits(self, rival: Floats, expected: Floats) -> tuple[Floats, Floats]:
        return AtLeast().limits(rival, expected)

    def gap(self, observed: Floats, expected: Floats) -> float:
        return super().gap(np.maximum(observed, expected), expected)

    def __str__(self) -> str:
        return "at most"
