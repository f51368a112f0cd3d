"""Compare the picks of a selection with those of a trusted one."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from gatheory.audit.naming import name_of, spell
from gatheory.audit.populations import Round, half_rounds, larger_round, rounds
from gatheory.audit.probe import Operator, Probe, Results
from gatheory.audit.quantities import Quantity, single
from gatheory.audit.sampled_laws import SampledLaw, skipped, trusted
from gatheory.audit.selection_laws import chances, diversion


@dataclass(frozen=True, eq=False)
class PicksLaw(SampledLaw):
    """A selection known by its picks. Whether it lists the best first or last makes no odds."""

    def rivals(self) -> list[Self]:
        # In a full round, a selection without repeats would look as if it were idle.
        halves = (case for case in self.inputs if case.count < len(case.fitness))
        first = next(halves, self.inputs[0])
        scheme = diversion(first, first.offspring(self.sample(first)).mean(0) / first.count)

        def divert(case: Round, picks: Results) -> Results:
            rng = np.random.default_rng([len(case.fitness), self.inputs.index(case)])
            others = rng.choice(len(case.fitness), picks.shape, p=chances(scheme, case.merit))
            return np.where(rng.random(picks.shape) < 0.1, others, picks)

        return [self.altered(f"one pick in ten follows {spell(scheme)}", divert)]

    def summaries(self, case: Round, results: Results) -> Iterator[Quantity]:
        ranks = np.searchsorted(np.sort(case.merit), case.merit)[results] + 1
        offspring = case.offspring(results)
        yield single(case.check, "the sum of the picks' ranks from the worst", ranks.sum(1))
        repeats = (offspring * (offspring - 1) // 2).sum(1)
        yield single("offspring variance", "the number of pairs of equal picks", repeats)
        if case.kind == "distinct":
            mates = (np.diff(results) == 0).sum(1)
            yield single("mates", "the number of picks that repeat the one before", mates)
            gaps = np.abs(np.diff(ranks)).sum(1)
            yield single("mates", "the sum of the gaps in rank between neighbouring picks", gaps)

    def details(self, case: Round, results: Results) -> Iterator[Quantity]:
        offspring, order = case.offspring(results), case.merit.argsort()
        ends = np.flatnonzero(np.diff(case.merit[order], append=np.inf))
        yield Quantity(
            case.check,
            lambda index: f"the number of picks among the least fit {ends[index] + 1}",
            offspring[:, order].cumsum(1)[:, ends],
        )
        tied = len(ends) < len(order)
        # Selections that leave nothing to chance may each break ties in their own way.
        if tied and all((half == half[0]).all() for half in np.split(offspring, 2)):
            return
        yield Quantity(
            "ties" if tied else case.check,
            lambda index: f"the number of picks of {case.individual(index)}",
            offspring,
        )


def like_picks(like: Operator, probe: Probe, minimise: bool) -> PicksLaw:
    """Return the law of a trusted selection, on the populations that it can take."""
    # A tournament of distinct entrants needs so many individuals, and leaves no choice among them.
    least = larger_round(Probe(like, probe.seed, calls=1), minimise)
    multiple = 2 * least.count if least else 1
    # A hang ends the trusted operator's run, so the riskiest populations come last.
    cases = sorted(
        dict.fromkeys([*rounds(minimise, multiple), *half_rounds(minimise, multiple)]),
        key=lambda case: (min(case.fitness) < 0, not any(case.fitness)),
    )
    twin, refusals = trusted(like, probe, cases)
    # One that refuses some negative fitness is not meant for any, whatever it then returns.
    negative = [case for case in cases if min(case.fitness) < 0]
    if reasons := [refusals[case] for case in negative if case in refusals]:
        refusals |= {case: refusals.get(case, reasons[0]) for case in negative}
    usable, name = [case for case in cases if case not in refusals], name_of(like)
    untried = skipped(like, refusals) + [f"populations below {multiple}"] * bool(least)
    return PicksLaw(f"like={name}", usable, twin.results, f"for {name}", untried)
