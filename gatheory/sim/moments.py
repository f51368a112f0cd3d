"""Streaming statistics over runs, so that memory does not grow with their number."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from gatheory.model.curves import Floats
from gatheory.sim.compiler import entry_point


@dataclass(frozen=True)
class Moments:
    """Per point: the mean over some runs, and the sums of squared and cubed deviations."""

    runs: int
    mean: Floats
    squares: Floats
    cubes: Floats

    @classmethod
    def of(cls, samples: Floats) -> Self:
        """Summarise an array of runs by points."""
        sums = np.zeros((3, samples.shape[1]))
        _accumulate(np.ascontiguousarray(samples, float), sums[0], sums[1], sums[2])
        return cls(len(samples), *sums)

    def merged(self, other: Self) -> Self:
        """Return the moments of both sets of runs together (Chan's pairwise update)."""
        n, m = self.runs, other.runs
        step = (other.mean - self.mean) / (n + m)
        spread = step * step * (n * m * (n + m))
        lean = spread * (n - m) + 3 * (n * other.squares - m * self.squares)
        squares = self.squares + other.squares + spread
        return type(self)(
            n + m, self.mean + m * step, squares, self.cubes + other.cubes + step * lean
        )


@entry_point
def _accumulate(samples: Floats, mean: Floats, squares: Floats, cubes: Floats) -> None:
    runs, points = samples.shape
    # Measured from the first run, a constant point has exactly zero spread.
    for run in range(runs):
        for point in range(points):
            mean[point] += samples[run, point] - samples[0, point]
    for point in range(points):
        mean[point] = samples[0, point] + mean[point] / runs
    for run in range(runs):
        for point in range(points):
            deviation = samples[run, point] - mean[point]
            squares[point] += deviation * deviation
            cubes[point] += deviation * deviation * deviation
