"""The work that every library is given: one-max, Boltzmann selection, uniform crossover."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Workload:
    """Fitness is the number of ones minus the number of zeros. Nobody survives a generation."""

    length: int
    population: int
    mutation: float
    generations: int
    strength: float = 0.3

    def __str__(self) -> str:
        return f"N = {self.length}, P = {self.population}"

    def chances(self, fitness: Floats) -> Floats:
        """Return Boltzmann selection probabilities, which none of the libraries has built in."""
        weights = np.exp(self.strength * (fitness - fitness.max()) / (fitness.std() or 1))
        return weights / weights.sum()


WORKLOADS = (
    Workload(155, 100, 0.005, generations=50),
    Workload(1024, 1000, 0.0005, generations=20),
)
