"""The named laws for real genomes. Each treats every site on its own.

`bounds` says what becomes of a step that could leave them:

- "ignore": nothing.
- "clip": the gene stops at the bound.
- "truncate": the law of the step is cut off at the bound that it heads for.
- "nearest": it is cut off on both sides, at the distance of the nearer bound.
- "scale": the step is a share of the distance to that bound, and not of the range.
- "reflect": the gene bounces back.
- "between": the gene is drawn evenly between its old value and the bound that it crossed.
"""

from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from msgspec import Meta
from scipy.special import ndtr, ndtri

from gatheory.audit.definitions import Conventions, CrossoverDefinition, Definition, choices
from gatheory.audit.genomes import Genomes
from gatheory.audit.matings import Parents
from gatheory.audit.probe import Results
from gatheory.audit.rates import Rate, rate_at
from gatheory.audit.reals import Reals
from gatheory.model.curves import Floats
from gatheory.model.record import Flag, NonNegative

Positive = Annotated[float, Meta(gt=0, le=1e20, description="a number above 0, up to 1e20")]

SbxBounds = Annotated[
    Literal["truncate", "nearest", "clip", "ignore"],
    Meta(description="'truncate', 'nearest', 'clip' or 'ignore'"),
]
BlendBounds = Annotated[
    Literal["clip", "truncate", "ignore"], Meta(description="'clip', 'truncate' or 'ignore'")
]
PolynomialBounds = Annotated[
    Literal["truncate", "nearest", "scale", "clip", "ignore"],
    Meta(description="'truncate', 'nearest', 'scale', 'clip' or 'ignore'"),
]
GaussianBounds = Annotated[
    Literal["clip", "truncate", "reflect", "between", "ignore"],
    Meta(description="'clip', 'truncate', 'reflect', 'between' or 'ignore'"),
]


class SBX(CrossoverDefinition, frozen=True, tag="sbx"):
    """Simulated binary crossover: at a site, the parents' gap is stretched about its middle.

    The factor is below x <= 1 with chance x^(eta + 1) / 2, and above 1 / x just as often. A site
    is crossed at `rate`. With `exchange`, the children then swap it half the time.
    """

    eta: NonNegative
    rate: Any = None
    exchange: Flag | None = None
    bounds: SbxBounds | None = None

    genomes: ClassVar[type[Genomes]] = Reals
    conventions: ClassVar[Conventions] = {
        "rate": (0.5, 1.0),
        "exchange": (True, False),
        "bounds": choices(SbxBounds),
    }

    def draw(self, case: Parents, calls: int, rng: np.random.Generator) -> Results:
        low, high = case.bounds
        middle, power = case.genes.mean(0), self.eta + 1
        quantile, crosses, swaps = rng.random((3, calls, 1, case.length))
        if self.bounds in ("truncate", "nearest"):
            room = np.where(case.genes < middle, middle - low, high - middle)
            room = room.min(0) if self.bounds == "nearest" else room
            half_gap = np.abs(case.genes - middle)
            quantile = quantile * (1 - (half_gap / np.where(half_gap, room, 1)) ** power / 2)
        factor = np.where(quantile < 0.5, 2 * quantile, 0.5 / (1 - quantile)) ** (1 / power)
        pair = middle + factor * (case.genes - middle)
        pair = np.where(swaps < 0.5 * bool(self.exchange), pair[:, ::-1], pair)
        pair = np.where(crosses < rate_at(self.rate, case.length), pair, case.genes)
        return _clipped(pair, case, self.bounds)


class Blend(CrossoverDefinition, frozen=True, tag="blend"):
    """BLX: a gene is uniform on the parents' interval, widened each way by `alpha` of its width.

    The second child mirrors the first in that interval, unless it is `independent`.
    """

    alpha: NonNegative
    independent: Flag | None = None
    bounds: BlendBounds | None = None

    genomes: ClassVar[type[Genomes]] = Reals
    conventions: ClassVar[Conventions] = {
        "independent": (False, True),
        "bounds": choices(BlendBounds),
    }

    def draw(self, case: Parents, calls: int, rng: np.random.Generator) -> Results:
        ends = case.genes + self.alpha * (case.genes - case.genes[::-1])
        ends = ends.clip(*case.bounds) if self.bounds == "truncate" else ends
        shares = rng.random((calls, 2 if self.independent else 1, case.length))
        return _clipped(ends + shares * (ends[::-1] - ends), case, self.bounds)


class Polynomial(Definition, frozen=True, tag="polynomial"):
    """At `rate`, a gene steps either way by a share d of the range, of density (1 - d)^eta."""

    eta: NonNegative
    rate: Any
    bounds: PolynomialBounds | None = None

    genomes: ClassVar[type[Genomes]] = Reals
    conventions: ClassVar[Conventions] = {"bounds": choices(PolynomialBounds)}

    def draw(self, case: Parents, calls: int, rng: np.random.Generator) -> Results:
        (low, high), power = case.bounds, self.eta + 1
        quantile, side = rng.random((2, calls, 1, case.length))
        below = (case.genes - low) / (high - low)
        room = np.where(side < 0.5, below, 1 - below)
        if self.bounds in ("truncate", "nearest"):
            reach = np.minimum(below, 1 - below) if self.bounds == "nearest" else room
            quantile = quantile * (1 - (1 - reach) ** power)
        share = (1 - (1 - quantile) ** (1 / power)) * (room if self.bounds == "scale" else 1)
        moved = case.genes + np.where(side < 0.5, -share, share) * (high - low)
        return _at_rate(_clipped(moved, case, self.bounds), case, self.rate, rng)


class Gaussian(Definition, frozen=True, tag="gaussian"):
    """At `rate`, a gene takes a normal step of deviation `sigma`, times the range if `relative`."""

    sigma: Positive
    rate: Any
    relative: Flag = False
    bounds: GaussianBounds | None = None

    genomes: ClassVar[type[Genomes]] = Reals
    conventions: ClassVar[Conventions] = {"bounds": choices(GaussianBounds)}

    def draw(self, case: Parents, calls: int, rng: np.random.Generator) -> Results:
        low, high = case.bounds
        deviation = self.sigma * (high - low if self.relative else 1)
        quantile, share = rng.random((2, calls, 1, case.length))
        if self.bounds == "truncate":
            first, last = (ndtr((bound - case.genes) / deviation) for bound in (low, high))
            quantile = first + quantile * (last - first)
        moved = case.genes + deviation * ndtri(quantile)
        if self.bounds == "reflect":
            moved = high - np.abs((moved - low) % (2 * (high - low)) - (high - low))
        kept = _clipped(moved, case, self.bounds)
        if self.bounds == "between":
            kept = np.where(kept == moved, kept, kept + share * (case.genes - kept))
        return _at_rate(kept, case, self.rate, rng)


def _clipped(genes: Floats, case: Parents, bounds: str | None) -> Floats:
    return genes if bounds == "ignore" else genes.clip(*case.bounds)


def _at_rate(moved: Floats, case: Parents, rate: Rate, rng: np.random.Generator) -> Floats:
    hits = rng.random(moved.shape) < rate_at(rate, case.length)
    return np.where(hits, moved, case.genes)
