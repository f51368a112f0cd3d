"""What is optimised. Alleles are -1 or +1, and `length` is the number of sites, N."""

from collections.abc import Callable
from typing import Annotated, Any, ClassVar, Literal

from msgspec import Meta

from gatheory.model.errors import GatheoryError
from gatheory.model.record import LARGEST_NUMBER, Count, Real, Size, Variant

Weights = Annotated[tuple[Real, ...], Meta(description="a list of numbers from -1e20 to 1e20")]


class _Problem(Variant, frozen=True):
    length: Size

    extra_statistics: ClassVar[tuple[str, ...]] = ()

    def _check_site_count(self, name: str) -> None:
        count = getattr(self, name)
        if count is not None and count > self.length:
            raise GatheoryError(f"{name} must be at most length ({self.length}); got {count}")

    def _check_weights(self, weights: tuple[float, ...] | None) -> None:
        if weights is None:
            return
        if len(weights) != self.length:
            raise GatheoryError(
                f"weights must hold one number per site ({self.length}); got {len(weights)}"
            )
        largest = max(map(abs, weights))
        if 0 < largest < 1 / LARGEST_NUMBER:
            raise GatheoryError(f"the largest weight must be 0 or at least 1e-20; got {largest}")


class OneMax(_Problem, frozen=True, tag="onemax"):
    """Fitness is the sum of the alleles, (4.42), from -N to N.

    With `units="ones"` it is the number of ones, from 0 to N.
    """

    units: Annotated[Literal["spins", "ones"], Meta(description="'spins' or 'ones'")] = "spins"


class LeadingOnes(_Problem, frozen=True, tag="leading-ones"):
    """Fitness is the number of ones before the first zero."""


class Trap(_Problem, frozen=True, tag="trap"):
    """Each `block` of k adjacent sites with u ones scores k if u = k, and else k - 1 - u."""

    block: Size

    def _check(self) -> None:
        if self.length % self.block:
            raise GatheoryError(f"block must divide length ({self.length}); got {self.block}")


class Custom(_Problem, frozen=True, tag="custom"):
    """Your own `fitness(genome) -> number`, of an integer array of 0s and 1s. Higher is better."""

    fitness: Annotated[Callable[[Any], float], Meta(description="a function of one genome")]

    def __hash__(self) -> int:
        return self.length  # A callable object need not be hashable.

    def _as_table(self) -> dict[str, Any]:
        name = getattr(self.fitness, "__qualname__", type(self.fitness).__qualname__)
        return super()._as_table() | {"fitness": name}


class Paramagnet(_Problem, frozen=True, tag="paramagnet"):
    """Fitness is a weighted sum of the alleles, (4.41).

    Without `weights`, each run draws its own from U[0, 1].
    """

    weights: Weights | None = None

    def _check(self) -> None:
        self._check_weights(self.weights)


class SubsetSum(_Problem, frozen=True, tag="subset-sum"):
    """Fitness is -(R - target)^2 / N, where R is a weighted sum of the alleles, (4.44).

    Without `weights`, each run draws its own from U[0, 1].
    """

    target: Real
    weights: Weights | None = None

    def _check(self) -> None:
        self._check_weights(self.weights)


class Perceptron(_Problem, frozen=True, tag="perceptron"):
    """Learn a teacher from fresh random patterns; the phenotype is the overlap, (5.11).

    Give `batch` patterns per evaluation, or `match_population` (P0) to follow the schedule
    (5.22), or neither for an infinite batch.
    """

    batch: Size | None = None
    match_population: (
        Annotated[int, Meta(ge=2, le=10**7, description="a whole number from 2 to 10,000,000")]
        | None
    ) = None

    def _check(self) -> None:
        if self.batch and self.match_population:
            raise GatheoryError(
                f"give batch or match_population, not both; got {self.batch} "
                f"and {self.match_population}"
            )


class Diploid(_Problem, frozen=True, tag="diploid"):
    """One-max on pairs of gametes, (7.1).

    The allele +1 is dominant at the first `dominant_sites` sites and recessive at the rest.
    Without `dominant_sites` there is no dominance.
    """

    dominant_sites: Count | None = None

    extra_statistics = ("H", "Q", "mean_fitness")

    def _check(self) -> None:
        self._check_site_count("dominant_sites")


class Switching(_Problem, frozen=True, tag="switching"):
    """One-max whose first `flip_count` weights are -1 from generation `flip_at` on, (7.30)."""

    flip_at: Count
    flip_count: Count

    extra_statistics = ("O", "Q")

    def _check(self) -> None:
        self._check_site_count("flip_count")


class Storage(_Problem, frozen=True, tag="storage"):
    """Store random patterns in a perceptron, (6.6).

    The phenotype is the training error and fitness is its negative. With `start_below`, the
    first population is an unbiased sample of the genomes with less error than that.
    """

    patterns: Size
    error: Annotated[Literal["step", "square"], Meta(description="'step' or 'square'")] = "step"
    start_below: (
        Annotated[float, Meta(gt=0, le=LARGEST_NUMBER, description="a number above 0, up to 1e20")]
        | None
    ) = None


Problem = (
    OneMax
    | LeadingOnes
    | Trap
    | Custom
    | Paramagnet
    | SubsetSum
    | Perceptron
    | Diploid
    | Switching
    | Storage
)
