"""The populations that a selection operator is tried on, and the invariants of its picks."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np

from gatheory.audit.probe import Fault, Operator, Results, as_array
from gatheory.model.curves import Floats


@dataclass(frozen=True)
class Population:
    """Fitness values, of a `kind` that findings name, from which to pick `count`."""

    kind: str
    fitness: tuple[float, ...]
    count: int

    measured = True
    optional = False

    def __str__(self) -> str:
        return f"{self.kind} fitness ({self.count} picks from {len(self.fitness)})"

    def results(self, operator: Operator, rng: np.random.Generator) -> Iterator[Results]:
        """Yield the picks of one round after another."""
        fitness = np.array(self.fitness)
        while True:
            picks = as_array(operator(fitness.copy(), self.count, rng), self.count)
            if picks.shape != (self.count,):
                raise Fault("output size", f"it returned shape {picks.shape}")
            if picks.dtype.kind not in "iu" or picks.min() < 0 or picks.max() >= len(fitness):
                allowed = f"integer indices from 0 to {len(fitness) - 1}"
                raise Fault("alphabet", f"it returned {picks.tolist()}, not {allowed}")
            yield picks.astype(np.intp)


@cache
def populations(multiple: int = 1) -> tuple[Population, ...]:
    """Return every population, the most ordinary first, in sizes that `multiple` divides."""
    small, medium, large = (-(-size // multiple) * multiple for size in (5, 8, 24))
    base = _distinct(medium)
    ranks = base.argsort().argsort()
    awkward = {
        "partly zero": base - base.min(),
        "negative": base - base.max() - 1,
        "nearly equal": 1 + 1e-6 * ranks,
        "far offset": base + 1e9,
        "tied": 1.0 + (ranks >= medium // 4),
        "all equal": np.ones(medium),
        "all zero": np.zeros(medium),
    }
    rounds = dict.fromkeys(
        [(medium, medium), (small, small), (large, large), (medium, medium // 2)]
    )
    return (
        *(Population("distinct", tuple(_distinct(size).tolist()), count) for size, count in rounds),
        *(Population(kind, tuple(values.tolist()), medium) for kind, values in awkward.items()),
    )


def _distinct(size: int) -> Floats:
    """Return positive values, unevenly spaced so that they cannot pass for ranks, and unsorted."""
    golden_shuffle = (np.arange(1, size + 1) * (5**0.5 - 1) / 2 % 1).argsort()
    return 1 + golden_shuffle**2 / size
