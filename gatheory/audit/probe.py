"""Call an untrusted operator many times, repeatably, and leave no trace."""

import random
import reprlib
import warnings
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaln

from gatheory.audit.watchdog import Hang, watchdog

Operator = Callable[..., Any]
Results = NDArray[Any]

# Enough calls to compare seeds, or to try an input that yields no statistics.
FEW_CALLS = 50


class Fault(Exception):
    """A broken invariant. One occurrence is proof, so it costs no false-alarm probability."""

    def __init__(self, check: str, evidence: str) -> None:
        super().__init__(check, evidence)
        self.check, self.evidence = check, evidence


class Case(Protocol):
    """One hashable input to an operator. Its `str` names it in findings and fixes its seed."""

    @property
    def measured(self) -> bool:
        """Whether statistics are taken, or only invariants checked."""

    @property
    def optional(self) -> bool:
        """Whether an operator may refuse this input by raising."""

    def results(self, operator: Operator, rng: np.random.Generator) -> Iterator[Results]:
        """Call the operator on fresh copies for ever. Raise `Fault` at a broken invariant."""


@dataclass(frozen=True)
class Probe:
    """An operator under audit. Each input is tried once, however many laws ask about it."""

    operator: Operator
    seed: int
    calls: int
    notes: list[str] = field(default_factory=list)
    _outcomes: dict[Case, Results | Fault] = field(default_factory=dict)

    def results(self, case: Case) -> Results:
        """Return one row per call, or none for an optional input that the operator refuses."""
        if case not in self._outcomes:
            for earlier in self._outcomes.values():
                if isinstance(earlier, Fault) and earlier.check == "hang":
                    raise earlier  # Waiting once is enough.
            try:
                self._outcomes[case] = self._run(case, self.calls if case.measured else FEW_CALLS)
            except Fault as fault:
                self._outcomes[case] = fault
        if isinstance(outcome := self._outcomes[case], Fault):
            raise outcome
        return outcome

    def check_seeding(self, case: Case, level: float) -> None:
        """Raise `Fault` unless the same seed repeats and another seed does not."""
        first = self.results(case)[:FEW_CALLS]
        if not np.array_equal(first, self._run(case, len(first))):
            evidence = "the same seed gives other results; draw from rng or a global generator"
            raise Fault("seeding", f"on {case}, {evidence}")
        if np.array_equal(first, self._run(case, len(first), stream=1)):
            # Whatever the law, all orders of the same independent results are equally likely.
            _, repeats = np.unique(first, axis=0, return_counts=True)
            if gammaln(repeats + 1).sum() - gammaln(len(first) + 1) < np.log(level):
                raise Fault("seeding", f"on {case}, another seed gives the same results")

    def _run(self, case: Case, calls: int, stream: int = 0) -> Results:
        rng = np.random.default_rng([self.seed, zlib.crc32(str(case).encode()), stream])
        # The caller's warning filters must not decide the verdict.
        with preserved_globals(), warnings.catch_warnings(record=True, action="default") as caught:
            random.seed(rng.bytes(16))
            np.random.seed(rng.integers(2**32, size=4))  # noqa: NPY002
            try:
                results = _take(case.results(self.operator, rng), calls)
            except Hang as hang:
                raise Fault("hang", f"on {case}, {hang}") from None
            except Fault as fault:
                raise Fault(fault.check, f"on {case}, {fault.evidence}") from None
            except (Exception, SystemExit) as error:
                if not case.optional:
                    raise Fault("error", f"on {case}, it raised {error!r}") from error
                self.notes.append(f"not checked on {case}, where it raised {type(error).__name__}")
                results = np.empty(0)
        self.notes.extend(f"it warned: {warning.message}" for warning in caught[:1])
        return results


def _take(results: Iterator[Results], calls: int) -> Results:
    rows = []
    with watchdog() as restart:
        for _ in range(calls):
            restart()
            rows.append(next(results))
    return np.array(rows)


@contextmanager
def preserved_globals() -> Iterator[None]:
    """Put Python's and NumPy's global generators back as they were."""
    python, numpy = random.getstate(), np.random.get_state(legacy=False)  # noqa: NPY002
    try:
        yield
    finally:
        random.setstate(python)
        np.random.set_state(numpy)  # noqa: NPY002


def as_array(result: object, longest: int) -> Results:
    """Copy what an operator returned into a numeric array, even if it is an endless iterator."""
    items = list(islice(result, longest + 1)) if isinstance(result, Iterator) else result
    try:
        array = np.array(items)
    except ValueError:
        raise Fault("output size", f"it returned uneven parts: {reprlib.repr(items)}") from None
    if array.dtype == object:
        array = np.array(array.tolist())
    if array.dtype.kind not in "biuf" or not array.ndim:
        raise Fault("output type", f"it returned {reprlib.repr(items)}, not a sequence of numbers")
    return array
