"""The populations that a selection operator is tried on, and the invariants of its picks."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from gatheory.audit.adapted import AdaptedSelection
from gatheory.audit.probe import Fault, Operator, Probe, Results, as_array
from gatheory.model.curves import Floats

# Distinct entrants need populations at least this large, which are tried in full rounds.
LARGEST_TOURNAMENT = 200


@dataclass(frozen=True)
class Round:
    """Fitness values, of a `kind` that findings name, from which to pick `count`."""

    kind: str
    fitness: tuple[float, ...]
    count: int
    minimise: bool

    optional = False

    def __str__(self) -> str:
        return f"{self.kind} fitness ({self.count} picks from {len(self.fitness)})"

    @property
    def check(self) -> str:
        """The name of a finding that the wrong individuals are picked."""
        return "pick frequency" if self.kind == "distinct" else "awkward fitness"

    @property
    def merit(self) -> Floats:
        """The fitness, with the sign that makes higher better."""
        return np.array(self.fitness) * (-1 if self.minimise else 1)

    def results(self, operator: Operator, rng: np.random.Generator) -> Iterator[Results]:
        """Yield the picks of one round after another."""
        fitness = np.array(self.fitness)
        while True:
            if isinstance(operator, AdaptedSelection):
                result = operator.pick(fitness.copy(), self.count, self.minimise, rng)
            else:
                result = operator(fitness.copy(), self.count, rng)
            picks = as_array(result, self.count)
            if picks.shape != (self.count,):
                raise Fault("output size", f"it returned shape {picks.shape}")
            if picks.dtype.kind not in "iu" or picks.min() < 0 or picks.max() >= len(fitness):
                allowed = f"integer indices from 0 to {len(fitness) - 1}"
                raise Fault("alphabet", f"it returned {picks.tolist()}, not {allowed}")
            yield picks.astype(np.intp)

    def copies(self, results: Results) -> Results:
        """Return whether each round takes the population in the order given."""
        return (results == np.arange(self.count) % len(self.fitness)).all(1)

    def offspring(self, picks: Results) -> Results:
        """Return rounds by individuals: how often each is picked."""
        counts = np.zeros((len(picks), len(self.fitness)), int)
        np.add.at(counts, (np.arange(len(picks))[:, None], picks), 1)
        return counts

    def individual(self, index: int) -> str:
        """Describe a member of the population."""
        worse, equal = (
            np.sum(self.merit < self.merit[index]),
            self.fitness.count(self.fitness[index]),
        )
        rank = f"tied with {equal - 1} more" if equal > 1 else f"rank {worse + 1} from the worst"
        return f"the individual at index {index} ({rank})"


@cache
def rounds(minimise: bool, multiple: int = 1) -> tuple[Round, ...]:
    """Return every round, the most ordinary first, in sizes that `multiple` divides."""
    small, medium, large = (-(-size // multiple) * multiple for size in (5, 8, 24))
    base = _distinct(medium)
    ranks = base.argsort().argsort()
    awkward = {
        "partly zero": base - base.min(),
        "negative": base - base.max() - 1,
        "partly negative": base - np.median(base),
        "nearly equal": 1 + 1e-6 * ranks,
        "far offset": base + 1e9,
        "tied": 1.0 + (ranks >= (medium - medium // 4 if minimise else medium // 4)),
        "all equal": np.ones(medium),
        "all zero": np.zeros(medium),
    }
    sizes = dict.fromkeys([(medium, medium), (small, small), (large, large), (medium, medium // 2)])
    inputs = [
        *(("distinct", _distinct(size), count) for size, count in sizes),
        *((kind, values, medium) for kind, values in awkward.items()),
    ]
    return tuple(Round(kind, tuple(x.tolist()), count, minimise) for kind, x, count in inputs)


@cache
def half_rounds(minimise: bool, multiple: int = 1) -> tuple[Round, ...]:
    """Return rounds that pick half the population, so that even picks without repeats choose."""
    halves = (replace(x, count=len(x.fitness) // 2) for x in rounds(minimise, multiple))
    return tuple(dict.fromkeys(halves))


def larger_round(probe: Probe, minimise: bool) -> Round | None:
    """If a selection raises on the ordinary round, return the smallest larger one that it takes."""
    ordinary, once = rounds(minimise)[0], Probe(probe.operator, probe.seed, calls=1)
    try:
        probe.results(ordinary)
    except Fault as fault:
        sizes = range(ordinary.count + 1, LARGEST_TOURNAMENT + 1) if fault.check == "error" else ()
        larger = (Round("distinct", tuple(_distinct(n).tolist()), n, minimise) for n in sizes)
        return next((case for case in larger if once.answered([case])), None)
    return None


def _distinct(size: int) -> Floats:
    """Return positive values, unevenly spaced so that they cannot pass for ranks, and unsorted."""
    golden_shuffle = (np.arange(1, size + 1) * (5**0.5 - 1) / 2 % 1).argsort()
    return 1 + golden_shuffle**2 / size
