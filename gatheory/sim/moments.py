"""Streaming statistics over runs, so that memory does not grow with their number."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from gatheory.model.curves import Floats
from gatheory.sim.compiler import Program, Step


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
        runs, points = samples.shape
        Program(_Accumulate(runs, points, np.ascontiguousarray(samples, float), *sums)).run()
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


@dataclass(frozen=True)
class _Accumulate(Step):
    runs: int
    points: int
    samples: Floats
    mean: Floats
    squares: Floats
    cubes: Floats

    def run(self) -> None:
        samples, mean, points = self.samples, self.mean, self.points
        # Measured from the first run, a constant point has exactly zero spread.
        for first in range(0, self.runs * points, points):
            for point in range(points):
                mean[point] += samples[first + point] - samples[point]
        for point in range(points if self.runs else 0):
            mean[point] = samples[point] + mean[point] / self.runs
        for first in range(0, self.runs * points, points):
            for point in range(points):
                deviation = samples[first + point] - mean[point]
                self.squares[point] += deviation * deviation
                self.cubes[point] += deviation * deviation * deviation
