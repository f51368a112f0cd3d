"""Audit a selection operator."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Self

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import softmax

from gatheory.audit.judge import DEFAULT_SEED, judge, roundings, spell
from gatheory.audit.populations import Population, populations
from gatheory.audit.probe import Operator, Probe, Results
from gatheory.audit.report import Report
from gatheory.audit.tally import Tally, cumulative_shares
from gatheory.model.curves import Floats
from gatheory.model.operators import (
    Boltzmann,
    NoSelection,
    Proportional,
    RankBased,
    Ranking,
    Selection,
    Tournament,
    Truncation,
)
from gatheory.model.record import checked
from gatheory.model.schedules import directional_beta
from gatheory.stats.significance import DEFAULT_ALPHA

Scheme = Selection | Proportional


def selection(
    select: Operator,
    law: Scheme | None = None,
    *,
    alpha: float = DEFAULT_ALPHA,
    seed: int = DEFAULT_SEED,
    calls: int | None = None,
) -> Report:
    """Test `select(fitness, count, rng) -> indices` against a law. Higher fitness is better.

    Without `law`, the report says which known law fits. A correct operator fails with
    probability at most `alpha`. `calls` is the number of calls per input; by default it grows
    until the verdict is conclusive.
    """
    scheme = checked("law", law, Scheme | None)
    return judge(
        "selection",
        select,
        stated=spell(scheme) if scheme else None,
        accepted=lambda probe: [SelectionLaw(scheme)] if scheme else _known_laws(probe),
        suspects=lambda probe: _known_laws(probe) + _known_laws(probe, reverse=True),
        alpha=alpha,
        seed=seed,
        calls=calls,
    )


@dataclass(frozen=True)
class SelectionLaw:
    """A selection scheme, perhaps in `reverse`, perhaps with a tenth of its picks `diverted`."""

    scheme: Scheme
    reverse: bool = False
    diverted: Scheme | None = None

    def __str__(self) -> str:
        if self.diverted:
            return f"one pick in ten follows {spell(self.diverted)}"
        return spell(self.scheme) + (" reversed: it favours the least fit" if self.reverse else "")

    def cases(self) -> list[Population]:
        """Return the populations on which every reading of the scheme agrees."""
        match self.scheme:
            case Proportional():
                return [c for c in populations() if min(c.fitness) >= 0 and any(c.fitness)]
            case Tournament(size=size, replace=False):
                # Otherwise a tournament straddles two permutations, and may repeat an entrant.
                return list(populations(size))
            case Truncation(keep=keep):
                # How a fraction of an individual is rounded is a convention, not a fault.
                return list(populations(Fraction(keep).limit_denominator(20).denominator))
        return list(populations())

    def rival(self) -> Self:
        """Return the scheme made a little weaker, or a little stronger if it is weak already."""
        fitness = np.array(self.cases()[0].fitness)
        weak = self.chances(fitness)[fitness < np.median(fitness)].sum() > 0.3
        return replace(self, diverted=Truncation(0.5) if weak else NoSelection())

    def chances(self, fitness: Floats) -> Floats:
        """Return the chance that one pick is each individual."""
        chances = _chances(self.scheme, -fitness if self.reverse else fitness)
        return 0.9 * chances + 0.1 * _chances(self.diverted, fitness) if self.diverted else chances

    def tallies(self, case: Population, results: Results) -> Iterator[Tally]:
        """Compare who is picked, and how the picks of one round depend on each other."""
        fitness, rounds = np.array(case.fitness), len(results)
        chances = self.chances(fitness)
        offspring = np.zeros((rounds, len(fitness)), int)
        np.add.at(offspring, (np.arange(rounds)[:, None], results), 1)
        totals = offspring.sum(0)
        values, level, equals = np.unique(fitness, return_inverse=True, return_counts=True)
        tied = len(values) < len(fitness)
        check = "pick frequency" if case.kind == "distinct" else "awkward fitness"

        def individual(index: int) -> str:
            worse, equal = equals[: level[index]].sum(), equals[level[index]]
            rank = (
                f"tied with {equal - 1} more" if equal > 1 else f"rank {worse + 1} from the worst"
            )
            return f"the individual at index {index} ({rank}) is picked"

        shares = totals / results.size
        if not tied:
            yield Tally(check, individual, shares, chances, results.size, basic=True)
        # Pooled by fitness, the picks show a slight change of pressure much sooner.
        yield Tally(
            check,
            lambda index: f"the least fit {equals[: index + 1].sum()} are picked",
            cumulative_shares(np.bincount(level, totals)),
            cumulative_shares(np.bincount(level, chances)),
            results.size,
            basic=True,
        )
        if tied:
            # Ties may be broken once for a whole round, so only the rounds are independent.
            trials = rounds if isinstance(self.scheme, RankBased) else results.size
            yield Tally("ties", individual, shares, chances, trials)
        elif not self.diverted:
            yield from self._dependence(results, offspring, chances)

    def _dependence(self, picks: Results, offspring: Results, chances: Floats) -> Iterator[Tally]:
        rounds, count = picks.shape
        if self.scheme.sampling == "universal":
            strays = (np.abs(offspring - count * chances) > 1 - 1e-12).any(1).mean()
            event = "some offspring count is not its expectation rounded up or down"
            yield Tally("offspring variance", lambda _: event, strays, 0, rounds)
            return
        if count < 2:
            return
        coincidence, pairs = chances @ chances, count // 2
        fewest = fewest_mates = None
        if isinstance(self.scheme, Tournament) and not self.scheme.replace:
            # Entrants may be dealt from permutations, and nobody wins twice in one of those.
            permutations = max(1, self.scheme.size * count / len(chances))
            fewest, fewest_mates = coincidence * (1 - 1 / permutations) * count / (count - 1), 0.0
        # At given means, the variance of the offspring counts is linear in this share.
        repeats = (offspring * (offspring - 1)).sum(1).mean() / (count * (count - 1))
        mates = (picks[:, : 2 * pairs : 2] == picks[:, 1::2]).mean()
        yield Tally(
            "offspring variance",
            lambda _: "any two picks of a round are the same individual",
            repeats,
            coincidence,
            rounds * pairs,
            lowest=fewest,
        )
        yield Tally(
            "mates",
            lambda _: "neighbouring picks are the same individual",
            mates,
            coincidence,
            rounds * pairs,
            lowest=fewest_mates,
        )


def _chances(scheme: Scheme, fitness: Floats) -> Floats:
    match scheme:
        case Proportional():
            return fitness / fitness.sum()
        case Boltzmann(strength=strength):
            return softmax(
                directional_beta(strength, float(fitness.var())) * (fitness - fitness.max())
            )
        case NoSelection():
            return np.full(len(fitness), 1 / len(fitness))
    _, level, equals = np.unique(fitness, return_inverse=True, return_counts=True)
    by_level = np.bincount(np.sort(level), scheme.rank_probabilities(len(fitness)))
    return (by_level / equals)[level]


def _known_laws(probe: Probe, reverse: bool = False) -> list[SelectionLaw]:
    """Return the laws that come close on one ordinary population, the simplest first."""
    case = populations()[0]
    fitness, picks = np.array(case.fitness), probe.results(case)
    shares = np.bincount(picks.ravel(), minlength=len(fitness)) / picks.size

    def distance(scheme: Scheme) -> float:
        gaps = SelectionLaw(scheme, reverse).chances(fitness) - shares
        return np.abs(gaps[fitness.argsort()].cumsum()).max()

    strength = minimize_scalar(lambda x: distance(Boltzmann(x)), bounds=(0, 10)).x
    schemes: list[Scheme] = [
        NoSelection(),
        Proportional(),
        *(Tournament(size) for size in range(2, 11)),
        Ranking(),
        *(Tournament(size, replace=False) for size in range(2, 9)),
        *(Truncation(keep) for keep in (1 / 2, 1 / 3, *(k / 20 for k in range(1, 20) if k != 10))),
        *(Boltzmann(value) for value in roundings(strength)),
    ]
    distances = np.array([distance(scheme) for scheme in schemes])
    close = distances <= distances.min() + 4 / np.sqrt(picks.size)
    return [
        SelectionLaw(scheme.but(sampling=sampling), reverse)
        for scheme, keep in zip(schemes, close, strict=True)
        for sampling in ("roulette", "universal")
        if keep
    ]
