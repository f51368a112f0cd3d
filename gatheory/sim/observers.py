"""Optional measurements that look at whole populations, or at whole runs."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from gatheory.model.curves import Floats
from gatheory.model.errors import GatheoryError
from gatheory.sim.runs import Runs

# A curve's name, its axis, and its values as runs by points.
Samples = Iterator[tuple[str, Floats, Floats]]


class Observer(Protocol):
    """Turns runs into further curves, which `simulate` averages like the others."""

    @property
    def generations(self) -> tuple[int, ...]:
        """The generations whose populations it reads."""

    def measure(self, runs: Runs) -> Samples:
        """Yield each curve's name, axis and values per run."""


@dataclass(frozen=True)
class Histogram:
    """The phenotype density in `bins` equal bins from `low` to `high`: curves `density_<g>`.

    If `centred`, phenotypes are measured from the mean of their own population.
    """

    generations: tuple[int, ...]
    low: float
    high: float
    bins: int = 50
    centred: bool = False

    def __post_init__(self) -> None:
        if not (self.low < self.high and self.bins >= 1):
            raise GatheoryError(f"a histogram needs low below high and a bin or more; got {self}")

    def measure(self, runs: Runs) -> Samples:
        width = (self.high - self.low) / self.bins
        centres = self.low + width * (np.arange(self.bins) + 0.5)
        for generation in self.generations:
            phenotypes = runs.phenotypes(generation)
            if self.centred:
                phenotypes = phenotypes - phenotypes.mean(1, keepdims=True)
            counts = _sum_by_bin((phenotypes - self.low) / width, 1.0, self.bins)
            yield f"density_{generation}", centres, counts / (width * phenotypes.shape[1])


@dataclass(frozen=True)
class AlleleMeans:
    """The mean allele and its square against random weights: `allele_<g>` and `square_<g>`.

    Sums over the sites in each of `bins` equal ranges of weight are divided by the expected
    number of such sites. The square is over distinct pairs of genomes, like q.
    """

    generations: tuple[int, ...]
    bins: int = 10

    def measure(self, runs: Runs) -> Samples:
        if getattr(runs.experiment.problem, "weights", ()) is not None:
            raise GatheoryError(
                f"AlleleMeans needs random weights; got a {runs.experiment.problem.kind()} without"
            )
        size, length = runs.experiment.genomes, runs.experiment.problem.length
        centres = (np.arange(self.bins) + 0.5) / self.bins
        places = runs.site_weights * self.bins
        for generation in self.generations:
            means = runs.alleles(generation).sum(1, dtype=np.int32) / size
            squares = (size * means**2 - 1) / (size - 1)
            for name, values in (("allele", means), ("square", squares)):
                sums = _sum_by_bin(places, values, self.bins)
                yield f"{name}_{generation}", centres, sums * self.bins / length


def _sum_by_bin(places: Floats, values: Floats | float, bins: int) -> Floats:
    """For each run, add up the values whose places fall in [0, 1), [1, 2), ... [bins - 1, bins)."""
    inside = (places >= 0) & (places < bins)
    cells = np.where(inside, places, 0).astype(int) + bins * np.arange(len(places))[:, None]
    sums = np.bincount(cells.ravel(), (inside * values).ravel(), bins * len(places))
    return sums.astype(float).reshape(-1, bins)
