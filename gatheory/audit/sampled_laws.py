"""Laws known only by a sample of their results: a trusted operator's, or a definition's."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from gatheory.audit.law import Evidence, Law
from gatheory.audit.naming import name_of
from gatheory.audit.probe import AnyCase, Case, Fault, Operator, Probe, Results
from gatheory.audit.quantities import Contrast, Quantity, contrast, single
from gatheory.model.errors import GatheoryError


@dataclass(frozen=True, eq=False)
class SampledLaw(Law):
    """`sample` gives as many results for an input as the operator does. `source` says whose."""

    name: str
    inputs: Sequence[Any]
    sample: Callable[[Any], Results]
    source: str
    skipped: Sequence[str] = ()
    _summarised: dict[Case, list[Quantity]] = field(default_factory=dict, init=False)

    def __str__(self) -> str:
        return self.name

    def cases(self) -> Sequence[Case]:
        return self.inputs

    def untried(self, probe: Probe) -> list[str]:
        return list(self.skipped)

    @property
    def random(self) -> bool:
        samples = (self.sample(case) for case in self.inputs if not case.optional)
        return any((sample != sample[0]).any() for sample in samples)

    def evidence(self, case: Any, results: Results) -> Iterator[Contrast]:
        if not case.optional:
            both = self.pooled(case, results)
            self._summarised[case] = list(self.summaries(case, both))
            for quantity in (*self._summarised[case], *self.details(case, both)):
                yield contrast(quantity, len(results), self.source)

    def overall(self, probe: Probe) -> Iterator[Evidence]:
        return (contrast(total, probe.calls, self.source) for total in self._totals(probe))

    def doubt(self, probe: Probe) -> str | None:
        """A breach that the law never shows is not passed for being too rare to count yet."""
        for total in self._totals(probe):
            ours, theirs = np.split(total.values > total.tolerance, 2)
            if total.breach and ours.any() and not theirs.any():
                seen = f"{total.name(0)} is above 0 in {ours.sum()} calls"
                return f"{seen}, and never {self.source}; use more calls"
        return None

    def _totals(self, probe: Probe) -> Iterator[Quantity]:
        """Add up each summary over the inputs, call by call, to see what is slight on each."""
        parts: dict[tuple[str, str], list[Quantity]] = {}
        for case in probe.answered(self.inputs):
            if case not in self._summarised:
                both = self.pooled(case, probe.results(case))
                self._summarised[case] = list(self.summaries(case, both))
            for part in self._summarised[case]:
                parts.setdefault((part.check, part.name(0)), []).append(part)
        for (check, name), alike in parts.items():
            values = np.sum([part.values for part in alike], axis=0)
            tolerance = float(np.sum([part.tolerance for part in alike]))
            counted = alike[0].values.dtype == bool
            lead = "the number of inputs on which" if counted else "summed over all inputs,"
            yield single(check, f"{lead} {name}", values, tolerance, alike[0].breach)

    def altered(self, name: str, alter: Callable[[Any, Results], Results]) -> Self:
        """Return a rival, whose sample is this one's after a change."""
        return replace(self, name=name, sample=lambda case: alter(case, self.sample(case)))

    def pooled(self, case: Any, results: Results) -> Results:
        """Return the operator's results, followed by the law's."""
        return np.concatenate([results, self.sample(case)])

    @abstractmethod
    def summaries(self, case: Any, results: Results) -> Iterator[Quantity]:
        """Yield single numbers for each call, which can be added over inputs."""

    @abstractmethod
    def details(self, case: Any, results: Results) -> Iterator[Quantity]:
        """Yield whatever else is compared."""


def trusted(
    like: Operator, probe: Probe, cases: Sequence[AnyCase]
) -> tuple[Probe, dict[AnyCase, str]]:
    """Run a trusted operator, and say why it defines no law on some inputs, if it does not."""
    twin, refusals = Probe(like, probe.seed, probe.calls, stream=1), {}
    measured = [case for case in cases if not case.optional]
    for case in measured:
        try:
            twin.results(case)
        except Fault as fault:
            refusals[case] = fault.evidence
    if 2 * len(refusals) > len(measured):
        first = next(iter(refusals.values()))
        raise GatheoryError(f"like={name_of(like)} must work on most inputs, but {first}")
    return twin, refusals


def skipped(like: Operator, refusals: dict[AnyCase, str]) -> list[str]:
    """Put into one line the inputs on which a trusted operator fails."""
    first = next(iter(refusals.values()), "")
    return [f"{len(refusals)} inputs that {name_of(like)} cannot take ({first})"] * bool(refusals)


def checked_like(like: object, **laws: object) -> None:
    """Refuse a `like` that is no operator, or that comes with another statement of the law."""
    if not callable(like):
        raise GatheoryError(f"like must be a function with the operator's signature; got {like!r}")
    for name, value in laws.items():
        if value is not None:
            raise GatheoryError(f"give like or {name}, not both; got {name}={value!r}")
