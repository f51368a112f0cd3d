"""Weigh an operator's results against laws, within one false-alarm budget."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from gatheory.audit.broods import brood_evidence
from gatheory.audit.law import Evidence, Law
from gatheory.audit.naming import name_of
from gatheory.audit.probe import FEW_CALLS, Case, Fault, Operator, Probe
from gatheory.audit.report import Report
from gatheory.model.errors import GatheoryError
from gatheory.model.record import Seed, Size, checked
from gatheory.stats.significance import Alpha

DEFAULT_SEED = 0

# Calls per input when the user names none. An inconclusive audit moves on to the next.
AUTOMATIC_CALLS = (1000, 4000, 12000, 36000)

# The parts of alpha: the inputs one by one, all of them together, broods, and seeding.
_EACH, _OVERALL, _BROODS, _SEEDING = 0.6, 0.2, 0.15, 0.05

Laws = Callable[[Probe], Sequence[Law]]


@dataclass(frozen=True)
class Question:
    """Does an operator follow any `accepted` law? If not, which of the `suspects` fits?

    `stated` is the name of the law that the user gave. Accepting several laws needs no share of
    alpha: a correct operator fails only if its own does.
    """

    stated: str | None
    accepted: Laws
    suspects: Laws = lambda _: ()


def run_trials(
    kind: str, operator: Operator, question: Question, alpha: float, seed: int, calls: int | None
) -> Report:
    """Answer the question, with more data each time until the answer is conclusive."""
    if not callable(operator):
        raise GatheoryError(f"the {kind} operator must be a function; got {operator!r}")
    alpha, seed = checked("alpha", alpha, Alpha), checked("seed", seed, Seed)
    stages = AUTOMATIC_CALLS if calls is None else (checked("calls", calls, Size),)
    for size in stages:
        probe = Probe(operator, seed, size)
        law, failures, doubt = _Trial(probe, question, alpha / len(stages)).decide()
        if not doubt:
            break
    notes, untried = (list(dict.fromkeys(lines)) for lines in (probe.notes, probe.untried))
    subject = f"{kind} {name_of(operator)}"
    return Report(subject, law, alpha, seed, size, failures, doubt, notes, untried)


class _Weighed(NamedTuple):
    faults: list[Fault]
    log_p: float  # summed over the tests: only good for telling which wrong law is the nearer


@dataclass(frozen=True)
class _Trial:
    """One amount of data. Alpha is split evenly over inputs, then over the tests on each."""

    probe: Probe
    question: Question
    alpha: float
    _weighed: dict[tuple[Law, Case | None], _Weighed] = field(default_factory=dict)

    def decide(self) -> tuple[str | None, dict[str, str], str | None]:
        """Return the name of the law, the failures by check, and any doubt."""
        stated = self.question.stated
        try:
            accepted = self.question.accepted(self.probe)
        except Fault as broken:
            return stated, {broken.check: broken.evidence}, None
        law = self._nearest(accepted)
        self.probe.untried.extend(law.untried(self.probe))
        misfits = [fault for case in law.cases() for fault in self._weigh(law, case).faults]
        misfits = misfits or self._weigh(law, None).faults
        if misfits:
            faults = [*self._causes(law), *misfits]
            if stated and str(law) != stated and self._has_figures(law):
                self.probe.notes.append(f"the figures are those of the nearest variant, {law}")
            elif str(law) and not stated:
                faults.insert(
                    0,
                    Fault("law", f"no known law fits; compared with {law}. For others, use like="),
                )
        else:
            if str(law) not in ("", stated):
                self.probe.notes.insert(0, f"the data fit {law}")
            faults = [] if stated or not (law.idle or self._copies(law)) else [_IDLE]
        failures: dict[str, str] = {}
        for fault in [*self._brood_faults(law), *self._seeding_faults(law), *faults]:
            failures.setdefault(fault.check, fault.evidence)
        name = stated if misfits else stated or str(law) or None
        return name, failures, None if failures else self._doubt(law)

    def _weigh(self, law: Law, case: Case | None) -> _Weighed:
        """Test a law on one input or, given none, on all together."""
        if (law, case) not in self._weighed:
            try:
                if case is None:
                    weighed = _sift(law.overall(self.probe), _OVERALL * self.alpha, "")
                else:
                    results, level = self.probe.results(case), _EACH * self.alpha / len(law.cases())
                    tests = law.evidence(case, results) if len(results) else ()
                    weighed = _sift(tests, level, f"on {case}, ")
            except Fault as fault:
                weighed = _Weighed([fault], -np.inf)
            self._weighed[law, case] = weighed
        return self._weighed[law, case]

    def _reach(self, law: Law) -> tuple[float, float]:
        """Return the share of a law's tests that come before its first failure, and how bad it is.

        Stopping there keeps an operator from inputs that its own law does not define.
        """
        steps = [*law.cases(), None]
        for index, case in enumerate(steps):
            if (weighed := self._weigh(law, case)).faults:
                return index / len(steps), weighed.log_p
        return 1, 0

    def _nearest(self, laws: Sequence[Law]) -> Law:
        """Return the first law that fits, or else the one that holds longest."""
        return next((law for law in laws if self._reach(law)[0] == 1), None) or max(
            laws, key=self._reach
        )

    def _causes(self, law: Law) -> list[Fault]:
        """Note which other law fits, and return any plain reason why this one does not."""
        if self._copies(law):
            return [_IDLE]
        try:
            suspects = self.question.suspects(self.probe)
        except Fault:
            return []  # The operator gives no results to go by, and a finding already says so.
        if suspects:
            suspect = self._nearest(suspects)
            reach = self._reach(suspect)[0]
            if reach == 1 or reach > self._reach(law)[0] + 0.5:
                self.probe.notes.insert(0, f"{'the' if reach == 1 else 'most'} data fit {suspect}")
            if reach == 1:
                return []
        if law.random and self.probe.never_varies(law.cases()):
            return [Fault("seeding", "every call on an input returns the same result")]
        return []

    def _has_figures(self, law: Law) -> bool:
        """Return whether a test fails the law, and not only an invariant."""
        weighed = (self._weigh(law, case) for case in (*law.cases(), None))
        return any(each.faults and each.log_p > -np.inf for each in weighed)

    def _copies(self, law: Law) -> bool:
        return self.probe.only_copies(law.cases())

    def _brood_faults(self, law: Law) -> list[Fault]:
        return _sift(brood_evidence(self.probe, law.cases()), _BROODS * self.alpha, "").faults

    def _seeding_faults(self, law: Law) -> Iterator[Fault]:
        cases = self.probe.answered(law.cases())
        for case in cases:
            try:
                self.probe.check_seeding(case, _SEEDING * self.alpha / len(cases))
            except Fault as fault:
                yield fault

    def _doubt(self, law: Law) -> str | None:
        if self.probe.calls < FEW_CALLS:
            return f"every check needs at least {FEW_CALLS} calls per input; use more calls"
        if suspicion := law.doubt(self.probe):
            return suspicion
        for rival in law.rivals():
            if not any(self._weigh(rival, case).faults for case in (None, *rival.cases())):
                return f"the data do not reject the rival '{rival}'; use more calls"
        return None


_IDLE = Fault("idle", "it does nothing on any input; if that is meant, state such a law")


def _sift(evidence: Iterable[Evidence], level: float, where: str) -> _Weighed:
    """Share `level` among the tests, and put those that fail into words."""
    tests = list(evidence)
    failed = [test for test in tests if test.log_p < np.log(level / len(tests))]
    causes = [test for test in failed if test.basic] or failed
    faults = [Fault(test.check, where + test.describe()) for test in causes]
    return _Weighed(faults, sum(test.log_p for test in tests))
