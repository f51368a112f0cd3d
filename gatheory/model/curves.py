"""What the theory, the simulator and a stored reference all return."""

import csv
import io
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from gatheory.model.errors import unknown
from gatheory.model.moments import Floats as Floats
from gatheory.model.moments import Moments


@dataclass(frozen=True, eq=False)
class Estimate:
    """The mean of a quantity at each point of an axis, and how well that mean is known.

    `se` is the standard error of `mean`, and `skew` is the skewness of single runs, which
    keeps bands honest on heavy tails. An exact curve has `runs == 0` and no error. A prediction
    may have a `bound`: how far the truth may lie from each point, in the curve's own units.
    `bulk` has two rows, the lowest and highest deviation from the mean among all but the outermost
    runs. It is known only if the runs were at hand. `flags` says that they were booleans, which
    can hide no long tail.
    """

    axis: Floats
    mean: Floats
    se: Floats
    skew: Floats
    runs: int
    bound: Floats | None = None
    bulk: Floats | None = None
    flags: bool = False

    @classmethod
    def exact(cls, values: ArrayLike, axis: ArrayLike | None = None) -> Self:
        """Wrap values that carry no sampling error. The axis defaults to 0, 1, 2, ..."""
        mean = np.atleast_1d(np.asarray(values, float))
        return cls(_axis(axis, mean), mean, np.zeros_like(mean), np.zeros_like(mean), 0)

    @classmethod
    def from_runs(cls, samples: ArrayLike, axis: ArrayLike | None = None) -> Self:
        """Summarise independent replicates, given as runs by points."""
        given = np.asarray(samples)
        values = given.astype(float)
        values = values.reshape(len(values), -1)
        estimate = cls.from_moments(Moments.removed_from(values), axis)
        outermost = min(len(values) // 8, 15)
        values.sort(axis=0)
        return replace(
            estimate, bulk=values[[outermost, -1 - outermost]], flags=given.dtype == bool
        )

    @classmethod
    def from_moments(cls, moments: Moments, axis: ArrayLike | None = None) -> Self:
        """Summarise replicates of which only the moments were kept."""
        runs, mean, squares, cubes = moments.runs, moments.mean, moments.squares, moments.cubes
        spread = (squares / runs) ** 1.5
        skew = np.divide(cubes / runs, spread, out=np.zeros_like(mean), where=spread > 0)
        se = np.sqrt(squares / (runs * (runs - 1))) if runs > 1 else np.full_like(mean, np.nan)
        return cls(_axis(axis, mean), mean, se, skew, runs)

    def __getitem__(self, points: Any) -> Self:
        """Keep some points, chosen by position as in NumPy."""
        parts = (self.axis, self.mean, self.se, self.skew)
        axis, mean, se, skew = (np.atleast_1d(part[points]) for part in parts)
        bound = None if self.bound is None else np.atleast_1d(self.bound[points])
        bulk = None if self.bulk is None else self.bulk[:, points].reshape(2, -1)
        return type(self)(axis, mean, se, skew, self.runs, bound, bulk, self.flags)

    def scaled(self, factor: float | Floats) -> Self:
        """Multiply the quantity by an exact factor."""
        size, skew = np.abs(factor), self.skew * np.sign(factor)
        bound = None if self.bound is None else self.bound * size
        bulk = None if self.bulk is None else np.sort(self.bulk * factor, axis=0)
        return type(self)(
            self.axis, self.mean * factor, self.se * size, skew, self.runs, bound, bulk
        )

    def shifted(self, offset: float | Floats) -> Self:
        """Add an exact offset to the quantity."""
        return replace(self, mean=self.mean + offset, flags=False)

    def __repr__(self) -> str:
        values = np.array2string(self.mean, precision=4, threshold=6, edgeitems=2)
        return f"Estimate(mean={values}, points={len(self.mean)}, runs={self.runs})"


def _axis(axis: ArrayLike | None, mean: Floats) -> Floats:
    return np.arange(len(mean), dtype=float) if axis is None else np.atleast_1d(axis).astype(float)


@dataclass(frozen=True, eq=False)
class Curves(Mapping[str, Estimate]):
    """Estimates by name, such as `curves["k1"]`, with a record of what made them."""

    estimates: Mapping[str, Estimate]
    provenance: Mapping[str, Any] = field(default_factory=dict)

    def __getitem__(self, name: str) -> Estimate:
        if name not in self.estimates:
            raise KeyError(unknown("curve", name, self.estimates))
        return self.estimates[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.estimates)

    def __len__(self) -> int:
        return len(self.estimates)

    def columns(self) -> dict[str, Floats]:
        """Return the curves over generations as named columns, ready for a data frame."""
        generations = next(iter(self.values())).axis
        columns = {"generation": generations}
        for name, estimate in self.items():
            if np.array_equal(estimate.axis, generations):
                columns[name] = estimate.mean
                if estimate.runs:
                    columns[f"{name}_se"] = estimate.se
                if estimate.bound is not None:
                    columns[f"{name}_bound"] = estimate.bound
        return columns

    def to_csv(self) -> str:
        """Return `#` lines of provenance, then `generation,k1,k1_se,...` in full precision."""
        text = io.StringIO()
        text.writelines(f"# {key}: {value}\n" for key, value in self.provenance.items())
        columns = self.columns()
        writer = csv.writer(text, lineterminator="\n")
        writer.writerow(columns)
        for generation, *values in np.column_stack(list(columns.values())).tolist():
            writer.writerow([int(generation), *values])
        return text.getvalue()

    def __repr__(self) -> str:
        columns = {name: x for name, x in self.columns().items() if name in ("generation", *self)}
        last = len(columns["generation"]) - 1
        facts = (f"{key} {value}" for key, value in self.provenance.items() if key != "experiment")
        lines = [f"Curves ({', '.join(facts)})", "".join(f"{name:>13}" for name in columns)]
        for row in np.unique(np.linspace(0, last, 6).round().astype(int)):
            lines.append("".join(f"{values[row]:13.5g}" for values in columns.values()))
        return "\n".join(lines)
