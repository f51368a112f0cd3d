"""Weigh an operator's results against laws, within one false-alarm budget."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

import msgspec

from gatheory.audit.probe import FEW_CALLS, Case, Fault, Operator, Probe, Results
from gatheory.audit.report import Report
from gatheory.audit.tally import Tally
from gatheory.model.errors import GatheoryError
from gatheory.model.record import Record, Seed, Size, checked
from gatheory.stats.significance import Alpha

DEFAULT_SEED = 0

# Calls per input when the user names none. An inconclusive audit moves on to the next.
AUTOMATIC_CALLS = (1000, 6000, 36000)


class Law(Protocol):
    """What a correct operator does. Its `str` is the way a user would state it."""

    def cases(self) -> Sequence[Case]:
        """Return the inputs on which the law is defined, the most ordinary first."""

    def tallies(self, case: Any, results: Results) -> Iterator[Tally]:
        """Compare the results on one measured case with the law."""

    def rival(self) -> "Law":
        """Return a plausible wrong law, which the data must reject before they can pass."""


Laws = Callable[[Probe], Sequence[Law]]


def judge(
    kind: str,
    operator: Operator,
    *,
    stated: str | None,
    accepted: Laws,
    suspects: Laws,
    alpha: float,
    seed: int,
    calls: int | None,
) -> Report:
    """Pass an operator that follows any `accepted` law. Else name the nearest of the `suspects`.

    Accepting several laws needs no share of alpha: a correct operator fails only if its own does.
    """
    if not callable(operator):
        raise GatheoryError(f"the {kind} operator must be a function; got {operator!r}")
    alpha, seed = checked("alpha", alpha, Alpha), checked("seed", seed, Seed)
    stages = AUTOMATIC_CALLS if calls is None else (checked("calls", calls, Size),)
    for size in stages:
        trial = _Trial(Probe(operator, seed, size), alpha / len(stages))
        law, failures, doubt = trial.decide(stated, accepted, suspects)
        if not doubt:
            break
    notes = list(dict.fromkeys(trial.probe.notes))
    return Report(f"{kind} {name_of(operator)}", law, alpha, seed, size, failures, doubt, notes)


@dataclass(frozen=True)
class _Trial:
    """One amount of data. Alpha is split evenly over inputs, then over the tests on each."""

    probe: Probe
    alpha: float

    def decide(
        self, stated: str | None, accepted: Laws, suspects: Laws
    ) -> tuple[str | None, dict[str, str], str | None]:
        """Return the name of the law, the failures by check, and any doubt."""
        try:
            law = self._nearest(accepted(self.probe))
        except Fault as broken:
            return stated, {broken.check: broken.evidence}, None
        faults = [fault for case in law.cases() for fault in self._faults(law, case)]
        fits = not faults
        failures = {} if fits or stated else {"law": f"no known law fits; compared with {law}"}
        for fault in [*self._seeding_faults(law), *faults]:
            failures.setdefault(fault.check, fault.evidence)
        if not fits:
            self._diagnose(law, suspects)
            return stated, failures, None
        if str(law) != stated:
            self.probe.notes.insert(0, f"the data fit {law}")
        return stated or str(law), failures, None if failures else self._doubt(law)

    def _level(self, law: Law) -> float:
        """Return one input's share of alpha, half for its tallies and half for its seeding."""
        return self.alpha / (2 * len(law.cases()))

    def _faults(self, law: Law, case: Case) -> list[Fault]:
        try:
            results = self.probe.results(case)
        except Fault as fault:
            return [fault]
        tallies = list(law.tallies(case, results)) if case.measured else []
        failed = [tally for tally in tallies if tally.p_value * len(tallies) < self._level(law)]
        causes = [tally for tally in failed if tally.basic] or failed
        faults = [Fault(tally.check, f"on {case}, {tally.describe()}") for tally in causes]
        if faults and len(results) > 1 and (results == results[0]).all():
            faults.insert(0, Fault("seeding", f"on {case}, every call returns the same result"))
        return faults

    def _seeding_faults(self, law: Law) -> Iterator[Fault]:
        for case in law.cases():
            try:
                if case.measured:
                    self.probe.check_seeding(case, self._level(law))
            except Fault as fault:
                yield fault

    def _reach(self, law: Law) -> float:
        """Return the share of a law's inputs that come before its first failure.

        Stopping there keeps an operator from inputs that its own law does not define.
        """
        cases = law.cases()
        failures = (index for index, case in enumerate(cases) if self._faults(law, case))
        return next(failures, len(cases)) / len(cases)

    def _nearest(self, laws: Sequence[Law]) -> Law:
        """Return the first law that fits, or else the one that holds longest."""
        reaches = []
        for law in laws:
            reaches.append(self._reach(law))
            if reaches[-1] == 1:
                break
        return laws[reaches.index(max(reaches))]

    def _diagnose(self, law: Law, suspects: Laws) -> None:
        try:
            suspect = self._nearest(suspects(self.probe))
        except Fault:
            return  # The operator gives no results to go by, and a finding already says so.
        reach = self._reach(suspect)
        if reach == 1 or reach > self._reach(law) + 0.5:
            self.probe.notes.insert(0, f"{'the' if reach == 1 else 'most'} data fit {suspect}")

    def _doubt(self, law: Law) -> str | None:
        if self.probe.calls < FEW_CALLS:
            return f"every check needs at least {FEW_CALLS} calls per input; use more calls"
        if self._reach(law.rival()) == 1:
            return f"the data do not reject the rival '{law.rival()}'; use more calls"
        return None


def name_of(operator: object) -> str:
    """Return a name for a function, a partial function or a callable object."""
    if isinstance(operator, partial):
        return name_of(operator.func)
    return getattr(operator, "__name__", type(operator).__name__)


def spell(law: Record) -> str:
    """Write a law as a user would. Its `repr` would hide a size of 2 or a bias of 0.5."""
    shown = (
        f"{field.name}={getattr(law, field.name)!r}"
        for field in msgspec.structs.fields(law)
        if field.name in ("size", "bias") or getattr(law, field.name) != field.default
    )
    return f"{type(law).__name__}({', '.join(shown)})"


def roundings(estimate: float) -> list[float]:
    """Return the values that a person may have meant by an estimate, the roundest first."""
    return list(dict.fromkeys(float(f"{estimate:.{digits}g}") for digits in (1, 2, 3)))


def with_probability(name: str, probability: float) -> str:
    """Add to the name of a law the chance that the operator acts at all, unless it always does."""
    return name if probability == 1 else f"{name}, probability={probability:g}"
