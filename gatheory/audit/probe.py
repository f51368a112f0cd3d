"""Call an untrusted operator many times, repeatably, and leave no trace."""

import random
import reprlib
import warnings
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaln

from gatheory.audit.watchdog import Hang, watchdog
from gatheory.model.errors import GatheoryError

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
    def optional(self) -> bool:
        """Whether an operator may refuse this input by raising. It yields no statistics."""

    def results(self, operator: Operator, rng: np.random.Generator) -> Iterator[Results]:
        """Call the operator on fresh copies for ever. Raise `Fault` at a broken invariant."""

    def copies(self, results: Results) -> Results:
        """Return whether each result only repeats the input."""


AnyCase = TypeVar("AnyCase", bound=Case)


@dataclass(frozen=True)
class Probe:
    """An operator under audit. Each input is tried once, however many laws ask about it."""

    operator: Operator
    seed: int
    calls: int
    stream: int = 0  # Probes with the same seed are independent if this differs.
    notes: list[str] = field(default_factory=list)
    untried: list[str] = field(default_factory=list)
    _outcomes: dict[Case, Results | Fault] = field(default_factory=dict)

    def results(self, case: Case) -> Results:
        """Return one row per call, or none for an optional input that the operator refuses."""
        if case not in self._outcomes:
            for earlier in self._outcomes.values():
                if isinstance(earlier, Fault) and earlier.check == "hang":
                    raise earlier  # Waiting once is enough.
            try:
                self._outcomes[case] = self._run(case, FEW_CALLS if case.optional else self.calls)
            except Fault as fault:
                self._outcomes[case] = fault
        if isinstance(outcome := self._outcomes[case], Fault):
            raise outcome
        return outcome

    def answered(self, cases: Iterable[AnyCase]) -> list[AnyCase]:
        """Return the inputs that give a full set of sound results."""
        sound = []
        for case in cases:
            with suppress(Fault):
                if not case.optional and len(self.results(case)):
                    sound.append(case)
        return sound

    def only_copies(self, cases: Iterable[Case]) -> bool:
        """Return whether the operator does nothing, in enough calls to say so."""
        return self._always(cases, lambda case, results: case.copies(results))

    def never_varies(self, cases: Iterable[Case]) -> bool:
        """Return whether each input always gives the same result."""
        return self._always(cases, lambda _, results: results == results[0])

    def _always(self, cases: Iterable[Case], holds: Callable[[Case, Results], Results]) -> bool:
        measured = (case for case in cases if not case.optional)
        try:
            return self.calls >= FEW_CALLS and all(
                holds(x, self.results(x)).all() for x in measured
            )
        except Fault:
            return False

    def generator(self, case: Case, repeat: int = 0) -> np.random.Generator:
        """Return the random numbers for an input."""
        key = zlib.crc32(str(case).encode())
        return np.random.default_rng([self.seed, key, self.stream, repeat])

    def check_seeding(self, case: Case, level: float) -> None:
        """Raise `Fault` unless the same seed repeats and another seed does not."""
        first = self.results(case)[:FEW_CALLS]
        if not np.array_equal(first, self._run(case, len(first))):
            evidence = "the same seed gives other results; draw from rng or a global generator"
            raise Fault("seeding", f"on {case}, {evidence}")
        if np.array_equal(first, self._run(case, len(first), repeat=1)):
            # Whatever the law, all orders of the same independent results are equally likely.
            _, repeats = np.unique(first, axis=0, return_counts=True)
            if gammaln(repeats + 1).sum() - gammaln(len(first) + 1) < np.log(level):
                raise Fault("seeding", f"on {case}, another seed gives the same results")

    def _run(self, case: Case, calls: int, repeat: int = 0) -> Results:
        rng = self.generator(case, repeat)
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
            except GatheoryError:
                raise  # An adapter cannot use its arguments, which is no fault of the operator.
            except (Exception, SystemExit) as error:
                if not case.optional:
                    raise Fault("error", f"on {case}, it raised {error!r}") from error
                self.untried.append(f"{case}, where it raised {type(error).__name__}")
                results = np.empty(0)
        self.notes.extend(f"it warned: {warning.message}" for warning in caught[:1])
        return results


def _take(results: Iterator[Results], calls: int) -> Results:
    rows = []
    with watchdog() as restart:
        for _ in range(calls):
            restart()
            rows.append(next(results))
            if rows[-1].shape != rows[0].shape:
                raise Fault("output size", f"it returned {rows[0].shape}, then {rows[-1].shape}")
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
