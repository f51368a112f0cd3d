"""Genomes of real numbers between bounds."""

from collections.abc import Iterator
from typing import Annotated, Any, ClassVar

import numpy as np
from msgspec import Meta

from gatheory.audit.genomes import ORDINARY, Form, Genomes, Marks
from gatheory.audit.probe import Fault, Results
from gatheory.audit.quantities import Quantity, single, written
from gatheory.model.curves import Floats
from gatheory.model.errors import GatheoryError
from gatheory.model.record import Real

Bound = Annotated[
    Real | Annotated[tuple[Real, ...], Meta(min_length=1, max_length=1000)],
    Meta(description="a number from -1e20 to 1e20, or a list of up to 1,000, one for each site"),
]
Share = Annotated[float, Meta(ge=0, le=0.001, description="a number from 0 to 0.001")]

# A step scores one for each of these quantiles of its site's steps that it exceeds.
_LONG_STEPS = (0.5, 0.75, 0.9)


class _Reals(Genomes, frozen=True, kw_only=True):
    form: Form | None = None
    rounding: Share = 1e-6


class Reals(_Reals, frozen=True):
    """Real genes from `low` to `high`: numbers, or lists that also fix the length.

    Genes count as equal if they differ only in their last digits, or by less than both `rounding`
    times the range and a thousandth of a typical step.
    """

    low: Bound
    high: Bound

    dtype: ClassVar[type] = float
    shortest: ClassVar[int] = 1

    def _check(self) -> None:
        sizes = {len(bound) for bound in (self.low, self.high) if isinstance(bound, tuple)}
        if len(sizes) > 1 or np.any(self.width <= 1000 * self._last_digits):
            raise GatheoryError(
                "low must be well below high at every site, and lists of them equally long; "
                f"got {self.low} and {self.high}"
            )

    @property
    def length(self) -> int | None:
        """The number of sites, if the bounds fix it."""
        return len(self.width) if np.ndim(self.width) else None

    @property
    def width(self) -> Floats:
        """The range of each site, or of all."""
        return np.subtract(self.high, self.low)

    @property
    def tolerance(self) -> Floats:
        """The largest difference that is only rounding."""
        return self.rounding * self.width + self._last_digits

    @property
    def magnitude(self) -> Floats:
        """The size of the largest gene of each site, or of all."""
        return np.maximum(np.abs(self.low), np.abs(self.high))

    @property
    def _last_digits(self) -> Floats:
        return 1e-14 * self.magnitude

    def parents(self, count: int, length: int, rng: np.random.Generator) -> dict[str, Any]:
        inside = rng.uniform(0.05, 0.95, (count, length))
        near = 10 ** rng.uniform(-3, -0.7, (count, length))
        odd = np.arange(length) % 2 == 1
        places: dict[str, Any] = {
            ORDINARY: inside,
            "on-the-bounds": [odd]
            if count == 1
            else [odd, np.where(near[0] < 0.01, inside[1], ~odd)],
            "near-the-lower-bound": near,
            "near-the-upper-bound": 1 - near,
        }
        if count == 2:
            places |= {
                "distant": [1 - near[0], near[1]],
                "nearly equal": [inside[0], inside[0] + np.where(odd, 0.002, -0.002)],
                "partly equal": [inside[1], np.where(odd, *inside)],
                "equal": [inside[0], inside[0]],
            }
        return {
            kind: np.where(np.equal(place, 1), self.high, self.low + self.width * np.array(place))
            for kind, place in places.items()
        }

    def validated(self, children: Results) -> Results:
        if not (finite := np.isfinite(children)).all():
            raise Fault("alphabet", f"it returned {children[~finite][0]}, not a finite number")
        return children.astype(float, copy=False)

    def bounds(self, length: int) -> tuple[Results, Results]:
        return np.resize(self.low, length), np.resize(self.high, length)

    def differ(self, first: Results, second: Results) -> Results:
        return np.abs(first - second) > self.tolerance

    def outside(self, genes: Results) -> Results:
        """Return which genes are out of bounds."""
        return (genes < self.low - self.tolerance) | (genes > self.high + self.tolerance)

    def steps(self, own: Results, other: Results | None, children: Results) -> Floats:
        """Return how far each gene lies from the nearer parent's, with a sign."""
        steps = children - own
        if other is not None:
            # Midway, rounding must not decide which parent is the nearer.
            nearer = np.abs(children - other) + self.tolerance < np.abs(steps)
            steps = np.where(nearer, children - other, steps)
        return steps * (np.abs(steps) > self.tolerance)

    def marks(self, own: Results, other: Results | None, children: Results) -> Marks:
        moves, sizes = children - own, np.abs(self.steps(own, other, children))
        marks = {
            "change": np.abs(moves) > self.tolerance,
            "rise": moves > self.tolerance,
            "take a long step": self._lengths(sizes, _LONG_STEPS[:1]) > 0,
        }
        if other is None:
            return marks
        reach = np.abs(own - other) / 2 + self.tolerance
        return marks | {
            "end nearer the other parent": np.abs(children - other) + self.tolerance
            < np.abs(moves),
            "end outside the parents' values": np.abs(children - (own + other) / 2) > reach,
        }

    def _lengths(self, sizes: Floats, quantiles: tuple[float, ...]) -> Results:
        """Score each step against the others at its site. Heavy tails cannot drown such scores."""
        ordered, taken = np.sort(sizes.T), np.count_nonzero(sizes, axis=0)
        places = len(sizes) - 1 - np.outer(np.subtract(1, quantiles), taken).astype(int)
        limits = ordered[np.arange(len(ordered)), places] + self.tolerance
        return np.add.reduce(sizes > limits[:, None], dtype=np.int8)

    def summaries(
        self, own: Results, other: Results | None, children: Results, child: str
    ) -> Iterator[Quantity]:
        genes = f"the number of genes of {child}"
        yield single("bounds", f"{genes} out of bounds", self.outside(children).sum(1), breach=True)
        for side, bound in zip(("lower", "upper"), self.bounds(len(own)), strict=True):
            landed = ~self.differ(children, bound)
            yield single("bounds", f"{genes} on the {side} bound", landed.sum(1))
        signs = np.sign(children - own) * self.differ(children, own)
        inwards = np.where(own < np.add(self.low, self.high) / 2, 1, -1)
        yield single("steps", f"the excess of rises over falls in {child}", signs.sum(1))
        yield single(
            "steps", f"the excess of moves away from the nearer bound in {child}", signs @ inwards
        )
        sizes = np.abs(self.steps(own, other, children))
        shares, taken = sizes / self.width, np.count_nonzero(sizes, axis=1)
        for words, values in {
            "mean": shares.sum(1) / np.maximum(taken, 1),
            "longest": shares.max(1),
        }.items():
            name = f"the {words} step of {child}, as a share of the range,"
            yield single("steps", name, values, self._tolerated_share)
        scores = self._lengths(sizes, _LONG_STEPS).sum(1)
        excess = scores - taken * scores.sum() / max(1, taken.sum())
        yield single("steps", f"the excess of long steps in {child}", excess, 1e-9)

    def details(
        self, own: Results, other: Results | None, children: Results, child: str
    ) -> Iterator[Quantity]:
        def name(site: int) -> str:
            least = np.resize(self.tolerance, len(own))[site]
            before = " and ".join(written(x[site], least) for x in (own, other) if x is not None)
            return f"site {site} of {child}, from {before},"

        yield Quantity("sites", name, children, self.tolerance)

    def siblings(self, parents: Results, pairs: Results) -> Iterator[Quantity]:
        """Marks would not do: rounding can put one of two equal steps across a threshold."""
        moves = pairs - parents
        sizes = np.abs(self.steps(parents[0], parents[1], pairs))
        for words, values in {
            "distance between the children's sum and the parents'": moves.sum(1),
            "distance between the two children": pairs[:, 0] - pairs[:, 1],
            "difference in length between the two children's steps": sizes[:, 0] - sizes[:, 1],
            "of the shorter of the two children's moves": np.abs(moves).min(1),
        }.items():
            # Crumbs of rounding all have one sign here, so they would add up.
            gaps = np.abs(values) * (np.abs(values) > 2 * self.tolerance)
            shares = np.mean(gaps / self.width, axis=1)
            name = f"the mean {words}, as a share of the range,"
            yield single("children", name, shares, 2 * self._tolerated_share)

    @property
    def _tolerated_share(self) -> float:
        return float(np.max(self.tolerance / self.width))
