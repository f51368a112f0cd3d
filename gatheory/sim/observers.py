"""Optional measurements that look at whole populations, or at whole runs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, Protocol, runtime_checkable

import numpy as np
from msgspec import Meta

from gatheory.model.curves import Floats
from gatheory.model.errors import GatheoryError
from gatheory.model.experiment import Experiment
from gatheory.model.record import Flag, Real, checked
from gatheory.sim.runs import Runs

# A curve's name, its axis, and its values as runs by points.
Samples = Iterator[tuple[str, Floats, Floats]]

_Generations = Annotated[
    tuple[int, ...], Meta(description="a list of whole numbers, such as (0, 50)")
]
_Bins = Annotated[int, Meta(ge=1, le=10**5, description="a whole number from 1 to 100,000")]


@runtime_checkable
class Observer(Protocol):
    """Turns runs into further curves, which `simulate` averages like the others."""

    @property
    def generations(self) -> tuple[int, ...]:
        """The generations whose populations it reads."""

    def measure(self, runs: Runs) -> Samples:
        """Yield each curve's name, axis and values per run."""


def kept_generations(experiment: Experiment, observers: Sequence[Observer]) -> tuple[int, ...]:
    """Return the generations whose populations some observer reads."""
    if not (isinstance(observers, Sequence) and all(_is_observer(each) for each in observers)):
        raise GatheoryError(
            f"observe must be a list of Histogram(...) or AlleleMeans(...); got {observers!r}. "
            "For any other function of the curves, use gt.run"
        )
    keep = tuple(sorted({generation for each in observers for generation in each.generations}))
    for generation in keep:
        if generation not in range(experiment.generations + 1):
            raise GatheoryError(
                f"an observed generation must be from 0 to {experiment.generations}; "
                f"got {generation!r}"
            )
    return keep


def _is_observer(candidate: object) -> bool:
    return isinstance(candidate, Observer) and not isinstance(candidate, type)


def observed(
    runs: Runs, observers: Sequence[Observer]
) -> tuple[dict[str, Floats], dict[str, Floats]]:
    """Return the axes of the observers' curves, and their values as runs by points."""
    axes, curves = {}, {}
    for observer in observers:
        for name, axis, values in observer.measure(runs):
            if name in runs or name in curves:
                raise GatheoryError(
                    f"two curves are named {name!r}; observe the second, {observer!r}, in another "
                    "call with the same seed, which repeats the same runs"
                )
            if np.shape(values) != (len(runs.rows), len(axis)):
                raise GatheoryError(
                    f"{name} must be {len(runs.rows)} runs by {len(axis)} points; got shape "
                    f"{np.shape(values)}"
                )
            axes[name], curves[name] = axis, values
    return axes, curves


def _settle(observer: "Histogram | AlleleMeans") -> None:
    generations = checked("generations", observer.generations, _Generations)
    object.__setattr__(observer, "generations", tuple(dict.fromkeys(generations)))
    object.__setattr__(observer, "bins", checked("bins", observer.bins, _Bins))


@dataclass(frozen=True)
class Histogram:
    """The phenotype density in `bins` equal bins from `low` to `high`: curves `density_<g>`.

    Phenotypes are in the units of k1. If `centred`, they are measured from the mean of their
    own population.
    """

    generations: tuple[int, ...]
    low: float
    high: float
    bins: int = 50
    centred: bool = False

    def __post_init__(self) -> None:
        _settle(self)
        checked("centred", self.centred, Flag)
        if not checked("low", self.low, Real) < checked("high", self.high, Real):
            raise GatheoryError(f"low must be below high; got {self.low} and {self.high}")

    def measure(self, runs: Runs) -> Samples:
        width = (self.high - self.low) / self.bins
        centres = self.low + width * (np.arange(self.bins) + 0.5)
        for generation in self.generations:
            phenotypes = runs.phenotypes(generation)
            if self.centred:
                phenotypes = phenotypes - phenotypes.mean(1, keepdims=True)
            # As in NumPy, the last bin holds its upper edge: the optimum often lies there.
            places = np.where(
                phenotypes == self.high, self.bins - 1, (phenotypes - self.low) / width
            )
            counts = _sum_by_bin(places, 1.0, self.bins)
            yield f"density_{generation}", centres, counts / (width * phenotypes.shape[1])


@dataclass(frozen=True)
class AlleleMeans:
    """The mean allele and its square against random weights: `allele_<g>` and `square_<g>`.

    Sums over the sites in each of `bins` equal ranges of weight are divided by the expected
    number of such sites. The square is over distinct pairs of genomes, like q.
    """

    generations: tuple[int, ...]
    bins: int = 10

    def __post_init__(self) -> None:
        _settle(self)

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
