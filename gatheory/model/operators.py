"""Selection, crossover and mutation: the operators of an experiment, and the laws of an audit."""

from typing import Annotated, Literal

import numpy as np
from msgspec import Meta

from gatheory.model.curves import Floats
from gatheory.model.errors import GatheoryError
from gatheory.model.record import Flag, NonNegative, Probability, Size, Variant

Sampling = Annotated[
    Literal["roulette", "universal"], Meta(description="'roulette' or 'universal'")
]


class _Selection(Variant, frozen=True, kw_only=True):
    sampling: Sampling = "roulette"


class Boltzmann(_Selection, frozen=True, tag="boltzmann"):
    """Weight exp(beta * fitness), (3.15), with beta scaled to the population's spread."""

    strength: NonNegative


class Proportional(_Selection, frozen=True, tag="proportional"):
    """Weight equal to fitness. If all weights are zero, all chances are equal.

    With `shift` "none", negative fitness is an error. "worst" subtracts the lowest fitness, and
    "if-negative" does so only if that is negative.
    """

    shift: Annotated[
        Literal["none", "worst", "if-negative"],
        Meta(description="'none', 'worst' or 'if-negative'"),
    ] = "none"


class NoSelection(Variant, frozen=True, tag="none"):
    """Everyone breeds equally. With `sampling="roulette"` they do so only on average."""

    sampling: Sampling = "universal"


class _Tournament(Variant, frozen=True, kw_only=True):
    sampling: Annotated[
        Literal["roulette", "universal", "dealt"],
        Meta(description="'roulette', 'universal' or 'dealt'"),
    ] = "roulette"


class Tournament(_Tournament, frozen=True, tag="tournament"):
    """The fittest of `size` entrants, drawn with or without replacement.

    With `sampling="dealt"`, entrants are dealt from one random permutation after another, and
    `replace` plays no part.
    """

    size: Size = 2
    replace: Flag = True

    @property
    def distinct(self) -> bool:
        """Whether entrants differ. Dealt ones do, unless they come from two permutations."""
        return not self.replace or self.sampling == "dealt"

    def rank_probabilities(self, population: int) -> Floats:
        """Return the chance that one draw picks each rank, worst first."""
        ranks = np.arange(1, population + 1)
        if not self.distinct:
            at_most = (ranks / population) ** self.size
        else:
            # C(r - 1, size) / C(r, size) = 1 - size / r, accumulated down from the top rank.
            steps = np.maximum(1 - self.size / ranks[:0:-1], 0)
            at_most = np.append(np.cumprod(steps)[::-1], 1)
        return np.diff(at_most, prepend=0)


class Ranking(_Selection, frozen=True, tag="ranking"):
    """Weight rank + `offset`, with ranks from 1 (worst) to P, (3.27)."""

    offset: Annotated[float, Meta(ge=-1, le=1e20, description="a number from -1 to 1e20")] = 0.0

    def rank_probabilities(self, population: int) -> Floats:
        """Return the chance that one draw picks each rank, worst first."""
        weights = np.arange(1, population + 1) + self.offset
        return weights / weights.sum() if population > 1 else np.ones(1)


class Truncation(_Selection, frozen=True, tag="truncation"):
    """Equal weight on the best round(`keep` * P), and at least one."""

    keep: Annotated[float, Meta(gt=0, le=1, description="a number above 0, up to 1")]

    def rank_probabilities(self, population: int) -> Floats:
        """Return the chance that one draw picks each rank, worst first."""
        survivors = max(1, round(self.keep * population))
        return (np.arange(population) >= population - survivors) / survivors


class _Crossover(Variant, frozen=True, kw_only=True):
    paired: Flag = False
    probability: Probability = 1.0  # that a mating is crossed; otherwise its children are copies


class Uniform(_Crossover, frozen=True, tag="uniform"):
    """Each allele comes from the first parent with probability `bias`, (4.8).

    By default each child has two parents of its own. With `paired`, P parents are drawn and
    each pair has two complementary children.
    """

    bias: Probability = 0.5


class BitSimulated(_Crossover, frozen=True, tag="bit-simulated"):
    """Each allele is drawn with the weighted frequency at its site (section 4.4).

    With `paired`, P parents are drawn and each site's column is permuted.
    """

    def _check(self) -> None:
        if self.paired and self.probability != 1:
            raise GatheoryError(
                "paired bit-simulated crossover has no matings, so its probability must be 1; "
                f"got {self.probability}"
            )


class NoCrossover(_Crossover, frozen=True, tag="none"):
    """Each child copies one parent."""


Cuts = Annotated[
    Literal["interior", "with-start", "with-end", "with-both"],
    Meta(description="'interior', 'with-start', 'with-end' or 'with-both'"),
]


def cut_places(cuts: Cuts | None, length: int) -> range:
    """Return the places where a cut may fall, each as the number of sites before it."""
    start, end = {
        "interior": (False, False),
        "with-start": (True, False),
        "with-end": (False, True),
        "with-both": (True, True),
    }[cuts or "interior"]
    return range(1 - start, length + end)


class OnePoint(_Crossover, frozen=True, tag="one-point"):
    """A child is its first parent, with the second's sites after one cut.

    On N sites, "interior" `cuts` fall evenly on 1 to N - 1; "with-start" adds 0, "with-end"
    adds N, and "with-both" adds both. Left out, an experiment takes "interior", and an audit
    accepts any one convention.
    """

    cuts: Cuts | None = None


class TwoPoint(_Crossover, frozen=True, tag="two-point"):
    """A child is its first parent, with the second's sites between two cuts.

    `cuts` is as for `OnePoint`, and with `replace` the two may coincide. Left out, `replace` is
    false in an experiment, and an audit accepts either value.
    """

    cuts: Cuts | None = None
    replace: Flag | None = None


class _Mutation(Variant, frozen=True, kw_only=True):
    probability: Probability = 1.0  # that a child is mutated at all


class BitFlip(_Mutation, frozen=True, tag="bit-flip"):
    """Each site mutates independently at `rate`. With `redraw`, it then gets a random allele."""

    rate: Probability
    redraw: Flag = False

    @property
    def flip_rate(self) -> float:
        """The chance that an allele of a mutated child changes."""
        return self.rate / 2 if self.redraw else self.rate


class Flips(_Mutation, frozen=True, tag="fixed"):
    """Exactly `flips` distinct sites flip."""

    flips: Size


RankBased = Tournament | Ranking | Truncation
Selection = Boltzmann | Proportional | Tournament | Ranking | Truncation | NoSelection
Crossover = Uniform | OnePoint | TwoPoint | BitSimulated | NoCrossover
Mutation = BitFlip | Flips
