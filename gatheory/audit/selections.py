"""Audit a selection operator."""

from dataclasses import replace

import numpy as np
from scipy.optimize import minimize_scalar

from gatheory.audit.adapted import calling_advice
from gatheory.audit.law import Law
from gatheory.audit.like_picks import like_picks
from gatheory.audit.naming import name_of, roundings, spell
from gatheory.audit.populations import LARGEST_TOURNAMENT, larger_round, rounds
from gatheory.audit.probe import Operator, Probe
from gatheory.audit.report import Report
from gatheory.audit.sampled_laws import checked_like
from gatheory.audit.selection_laws import Best, BestLaw, Scheme, SelectionLaw
from gatheory.audit.trial import DEFAULT_SEED, Question, run_trials
from gatheory.model.errors import GatheoryError
from gatheory.model.operators import (
    Boltzmann,
    NoSelection,
    Proportional,
    Ranking,
    Tournament,
    Truncation,
)
from gatheory.model.record import Flag, checked
from gatheory.stats.significance import DEFAULT_ALPHA


def selection(
    select: Operator,
    law: Scheme | Best | None = None,
    *,
    like: Operator | None = None,
    minimise: bool = False,
    alpha: float = DEFAULT_ALPHA,
    seed: int = DEFAULT_SEED,
    calls: int | None = None,
) -> Report:
    """Test `select(fitness, count, rng) -> indices` against a law, or one that it is `like`.

    Higher fitness is better, or with `minimise` lower. Given neither, the report says which known
    law fits. A correct operator fails with probability at most `alpha`. `calls` is the number of
    calls per input; by default it grows until the verdict is conclusive.
    """
    scheme = checked("law", law, Scheme | Best | None)
    minimise = checked("minimise", minimise, Flag)

    def known(probe: Probe) -> list[Law]:
        return _known_laws(probe, minimise)

    def suspects(probe: Probe) -> list[Law]:
        return known(probe) + _known_laws(probe, minimise, reverse=True)

    if like is not None:
        checked_like(like, law=law)
        name = f"like={name_of(like)}"
        question = Question(name, lambda probe: [like_picks(like, probe, minimise)], suspects)
    elif scheme is None:
        question = Question(None, known, suspects)
    else:
        stated = _stated_law(scheme, minimise)
        question = Question(spell(scheme), lambda _: [stated], suspects)
    report = run_trials("selection", select, question, alpha, seed, calls)
    direction = "maximising" if minimise else "minimising"
    untried = [direction, "NaN or infinite fitness", "more picks than individuals"]
    notes = [*report.notes, *calling_advice(report, select, "selection")]
    return replace(report, notes=notes, untried=[*report.untried, *untried])


def _stated_law(scheme: Scheme | Best, minimise: bool) -> Law:
    match scheme:
        case Best():
            return BestLaw(minimise)
        case Proportional(shift="none") if minimise:
            raise GatheoryError(
                "with minimise, Proportional weighs by minus the fitness, and needs shift='worst' "
                "or 'if-negative'; got shift='none'"
            )
        case Tournament(distinct=True, size=size) if size > LARGEST_TOURNAMENT:
            raise GatheoryError(
                f"an audit takes at most {LARGEST_TOURNAMENT} distinct entrants; got size={size}"
            )
    return SelectionLaw(scheme, minimise)


def _known_laws(probe: Probe, minimise: bool, reverse: bool = False) -> list[Law]:
    """Return the laws that come close on one ordinary population, the simplest first."""
    if (least := larger_round(probe, minimise)) and np.ptp(probe.results(least)) == 0:
        # It needs so many individuals, and then one always wins: all of them are entrants.
        return [SelectionLaw(Tournament(least.count, replace=False), minimise, reverse)]
    case = rounds(minimise)[0]
    shares = case.offspring(probe.results(case)).mean(0) / case.count

    def distance(scheme: Scheme) -> float:
        gaps = SelectionLaw(scheme, minimise, reverse).chances(case) - shares
        return np.abs(gaps[case.merit.argsort()].cumsum()).max()

    strength = minimize_scalar(lambda x: distance(Boltzmann(x)), bounds=(0, 10)).x
    schemes: list[Scheme] = [
        NoSelection(),
        *([Proportional()] if minimise == reverse else []),
        *(Tournament(size) for size in range(2, 11)),
        Ranking(),
        *(Tournament(size, replace=False) for size in range(2, 9)),
        *(Truncation(keep) for keep in (1 / 2, 1 / 3, *(k / 20 for k in range(1, 20) if k != 10))),
        Proportional(shift="worst"),
        *(Boltzmann(value) for value in roundings(strength)),
    ]
    distances = np.array([distance(scheme) for scheme in schemes])
    close = distances <= distances.min() + 4 / np.sqrt(probe.calls * case.count)
    laws: list[Law] = [
        SelectionLaw(scheme.but(sampling=sampling), minimise, reverse)
        for scheme, keep in zip(schemes, close, strict=True)
        for sampling in ("roulette", "universal")
        if keep
    ]
    return laws + [BestLaw(minimise, reverse)] * (np.ptp(shares) == 0).item()
