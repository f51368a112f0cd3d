"""Selection and crossover: the operators of an experiment, and the laws of an audit."""

from typing import Annotated, Literal

import numpy as np
from msgspec import Meta

from gatheory.model.curves import Floats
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
    """Weight equal to fitness, which must not be negative or all zero. For audits only."""


class NoSelection(Variant, frozen=True, tag="none"):
    """Everyone breeds equally. With `sampling="roulette"` they do so only on average."""

    sampling: Sampling = "universal"


class Tournament(_Selection, frozen=True, tag="tournament"):
    """The fittest of `size` entrants, drawn with or without replacement."""

    size: Size = 2
    replace: Flag = True

    def rank_probabilities(self, population: int) -> Floats:
        """Return the chance that one draw picks each rank, worst first."""
        ranks = np.arange(1, population + 1)
        if self.replace:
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
        return weights / weights.sum()


class Truncation(_Selection, frozen=True, tag="truncation"):
    """Equal weight on the best round(`keep` * P), and at least one."""

    keep: Annotated[float, Meta(gt=0, le=1, description="a number above 0, up to 1")]

    def rank_probabilities(self, population: int) -> Floats:
        """Return the chance that one draw picks each rank, worst first."""
        survivors = max(1, round(self.keep * population))
        return (np.arange(population) >= population - survivors) / survivors


class _Crossover(Variant, frozen=True, kw_only=True):
    paired: Flag = False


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


class NoCrossover(_Crossover, frozen=True, tag="none"):
    """Each child copies one parent."""


Cuts = Annotated[
    Literal["interior", "with-start", "with-end", "with-both"],
    Meta(description="'interior', 'with-start', 'with-end' or 'with-both'"),
]


class OnePoint(Variant, frozen=True, tag="one-point"):
    """The parents swap all sites after one cut. For audits only.

    On N sites, "interior" `cuts` fall evenly on 1 to N - 1; "with-start" adds 0, "with-end"
    adds N, and "with-both" adds both. Left out, any one of these conventions will do.
    """

    cuts: Cuts | None = None


class TwoPoint(Variant, frozen=True, tag="two-point"):
    """The parents swap the sites between two cuts. For audits only.

    `cuts` is as for `OnePoint`, and with `replace` the two may coincide. Where either is left
    out, any one of its values will do.
    """

    cuts: Cuts | None = None
    replace: Flag | None = None


RankBased = Tournament | Ranking | Truncation
Selection = Boltzmann | Tournament | Ranking | Truncation | NoSelection
Crossover = Uniform | BitSimulated | NoCrossover
