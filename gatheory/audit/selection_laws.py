"""Who a selection scheme picks, and how the picks of one round depend on each other."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Self, assert_never

import numpy as np
from scipy.special import comb, softmax

from gatheory.audit.law import Law
from gatheory.audit.naming import spell
from gatheory.audit.populations import Round, half_rounds, rounds
from gatheory.audit.probe import Probe, Results
from gatheory.audit.tally import Tally, cumulative_shares
from gatheory.model.curves import Floats
from gatheory.model.operators import (
    Boltzmann,
    NoSelection,
    Proportional,
    RankBased,
    Ranking,
    Tournament,
    Truncation,
)
from gatheory.model.record import Variant
from gatheory.model.schedules import directional_beta

Scheme = Boltzmann | Proportional | Tournament | Ranking | Truncation | NoSelection

_REVERSED = " reversed: it favours the least fit"


class Best(Variant, frozen=True, tag="best"):
    """The fittest `count`, once each and in any order. Ties may go any way."""


@dataclass(frozen=True)
class BestLaw(Law):
    """The law of `Best`, perhaps in `reverse`. It leaves nothing to chance, so it has no rival."""

    minimise: bool
    reverse: bool = False

    random = False

    def __str__(self) -> str:
        return spell(Best()) + _REVERSED * self.reverse

    def cases(self) -> Sequence[Round]:
        return [*half_rounds(self.minimise), rounds(self.minimise)[0]]

    def evidence(self, case: Round, results: Results) -> Iterator[Tally]:
        merit, offspring = -case.merit if self.reverse else case.merit, case.offspring(results)
        last = np.sort(merit)[-case.count]
        faults = {
            "is left out": (offspring == 0) & (merit > last),
            "is picked": (offspring > 0) & (merit < last),
            "is picked twice": offspring > 1,
        }
        events = [f"{case.individual(i)} {words}" for words in faults for i in range(len(merit))]
        shares = np.mean(list(faults.values()), axis=1)
        yield Tally(case.check, events.__getitem__, shares, np.zeros_like(shares), len(results))


@dataclass(frozen=True)
class SelectionLaw(Law):
    """A selection scheme, perhaps in `reverse`, perhaps with a tenth of its picks `diverted`."""

    scheme: Scheme
    minimise: bool
    reverse: bool = False
    diverted: Scheme | None = None

    def __str__(self) -> str:
        if self.diverted:
            return f"one pick in ten follows {spell(self.diverted)}"
        return spell(self.scheme) + _REVERSED * self.reverse

    @property
    def idle(self) -> bool:
        return isinstance(self.scheme, NoSelection)

    def cases(self) -> Sequence[Round]:
        """Return the populations on which every reading of the scheme agrees."""
        match self.scheme:
            case Proportional(shift="none"):
                return [x for x in rounds(self.minimise) if min(x.fitness) >= 0 and any(x.fitness)]
            case Tournament(size=size, distinct=True):
                # Otherwise a tournament straddles two permutations, and may repeat an entrant.
                return rounds(self.minimise, size)
            case Truncation(keep=keep):
                # How a fraction of an individual is rounded is a convention, not a fault.
                return rounds(self.minimise, Fraction(keep).limit_denominator(20).denominator)
        return rounds(self.minimise)

    def untried(self, probe: Probe) -> list[str]:
        match self.scheme:
            case Proportional(shift="none"):
                return [
                    "negative or all-zero fitness; Proportional(shift='if-negative') tries both"
                ]
            case Tournament(distinct=True):
                return ["populations that the tournament size does not divide"]
            case Truncation():
                tied = (case for case in probe.answered(self.cases()) if case.kind == "all equal")
                if any(self._deterministic(x.offspring(probe.results(x))) for x in tied):
                    return ["fair ties, since it leaves nothing to chance"]
        return []

    def rivals(self) -> list[Self]:
        case = self.cases()[0]
        return [replace(self, diverted=diversion(case, self.chances(case)))]

    def chances(self, case: Round) -> Floats:
        """Return the chance that one pick is each individual."""
        own = chances(self.scheme, -case.merit if self.reverse else case.merit)
        return 0.9 * own + 0.1 * chances(self.diverted, case.merit) if self.diverted else own

    def evidence(self, case: Round, results: Results) -> Iterator[Tally]:
        due, offspring = self.chances(case), case.offspring(results)
        totals = offspring.sum(0)
        _, level, equals = np.unique(case.merit, return_inverse=True, return_counts=True)
        tied = equals.max() > 1

        def individual(index: int) -> str:
            return f"{case.individual(index)} is picked"

        shares = totals / results.size
        if not tied:
            yield Tally(case.check, individual, shares, due, results.size, basic=True)
        # Pooled by fitness, the picks show a slight change of pressure much sooner.
        yield Tally(
            case.check,
            lambda index: f"the least fit {equals[: index + 1].sum()} are picked",
            cumulative_shares(np.bincount(level, totals)),
            cumulative_shares(np.bincount(level, due)),
            results.size,
            basic=True,
        )
        if tied and not self._deterministic(offspring):
            # Ties may be broken once for a whole round, so only the rounds are independent.
            trials = len(results) if isinstance(self.scheme, RankBased) else results.size
            yield Tally("ties", individual, shares, due, trials)
        elif not tied and not self.diverted:
            yield from self._dependence(results, offspring, due)

    def _deterministic(self, offspring: Results) -> bool:
        """Only this scheme can do without chance, and it then has no means to share out ties."""
        exact = isinstance(self.scheme, Truncation) and self.scheme.sampling == "universal"
        return exact and bool((offspring == offspring[0]).all())

    def _dependence(self, picks: Results, offspring: Results, due: Floats) -> Iterator[Tally]:
        calls, count = picks.shape
        if self.scheme.sampling == "universal":
            strays = (np.abs(offspring - count * due) > 1 - 1e-12).any(1).mean()
            event = "some offspring count is not its expectation rounded up or down"
            yield Tally("offspring variance", lambda _: event, strays, 0, calls)
            return
        if count < 2:
            return
        coincidence, pairs = due @ due, count // 2
        most, fewest, fewest_mates = coincidence, None, None
        if isinstance(self.scheme, Tournament) and self.scheme.distinct:
            # Entrants may be dealt from permutations, and nobody wins twice in one of those.
            winners = np.bincount(np.arange(count) // (len(due) // self.scheme.size))
            fewest, fewest_mates = coincidence * (1 - comb(winners, 2).sum() / comb(count, 2)), 0.0
            if self.scheme.sampling == "dealt":
                most, event = fewest, "an individual wins more often than it can be dealt"
                excess = (offspring > len(winners)).any(1).mean()
                yield Tally("offspring variance", lambda _: event, excess, 0, calls)
        # At given means, the variance of the offspring counts is linear in this share.
        repeats = (offspring * (offspring - 1)).sum(1).mean() / (count * (count - 1))
        mates = (picks[:, : 2 * pairs : 2] == picks[:, 1::2]).mean()
        yield Tally(
            "offspring variance",
            lambda _: "any two picks of a round are the same individual",
            repeats,
            most,
            calls * pairs,
            lowest=fewest,
        )
        yield Tally(
            "mates",
            lambda _: "neighbouring picks are the same individual",
            mates,
            coincidence,
            calls * pairs,
            lowest=fewest_mates,
        )


def diversion(case: Round, shares: Floats) -> Scheme:
    """Return what makes a selection a little weaker, or a little stronger if it is weak already."""
    weak = shares[case.merit < np.median(case.merit)].sum() > 0.3
    return Truncation(0.5) if weak else NoSelection()


def chances(scheme: Scheme, merit: Floats) -> Floats:
    """Return the chance that one pick is each individual, where higher `merit` is better."""
    match scheme:
        case Proportional(shift=shift):
            floor = {"none": 0, "worst": merit.min(), "if-negative": min(0, merit.min())}[shift]
            weights = merit - floor
            return weights / weights.sum() if weights.any() else chances(NoSelection(), merit)
        case Boltzmann(strength=strength):
            return softmax(directional_beta(strength, float(merit.var())) * (merit - merit.max()))
        case NoSelection():
            return np.full(len(merit), 1 / len(merit))
        case Tournament() | Ranking() | Truncation():
            _, level, equals = np.unique(merit, return_inverse=True, return_counts=True)
            by_level = np.bincount(np.sort(level), scheme.rank_probabilities(len(merit)))
            return (by_level / equals)[level]
    assert_never(scheme)
