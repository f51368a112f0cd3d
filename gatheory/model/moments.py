"""Streaming statistics over runs, so that memory does not grow with their number."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]


@dataclass(frozen=True)
class Moments:
    """Per point: the mean over some runs, and the sums of squared and cubed deviations."""

    runs: int
    mean: Floats
    squares: Floats
    cubes: Floats

    @classmethod
    def removed_from(cls, samples: Floats) -> Self:
        """Summarise an array of runs by points, and leave in it the deviations from the mean."""
        first = samples[0].copy()
        samples -= first  # Measured from the first run, a constant point has exactly zero spread.
        shift = samples.mean(0)
        samples -= shift
        squares = np.einsum("ij,ij->j", samples, samples)
        cubes = np.einsum("ij,ij,ij->j", samples, samples, samples)
        return cls(len(samples), first + shift, squares, cubes)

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
