"""Laws with a formula for the mask: the sites that are flipped, or taken from the other parent."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Self

from gatheory.audit.law import Evidence, Law
from gatheory.audit.matings import Parents
from gatheory.audit.probe import Probe, Results
from gatheory.audit.tally import Tally
from gatheory.audit.touches import Touched, Touches, first_doubt, pooled_touches


@dataclass(frozen=True, eq=False)
class MaskLaw(Law):
    """With some `probability` a mask is applied. A `paired` crossover must return both children."""

    name: str
    inputs: tuple[Parents, ...]
    probability: float
    paired: bool = field(default=False, kw_only=True)

    def __str__(self) -> str:
        return self.name

    def cases(self) -> tuple[Parents, ...]:
        return self.inputs

    def rivals(self) -> list[Self]:
        return [replace(self, name="one call in ten is idle", probability=0.9 * self.probability)]

    def evidence(self, case: Parents, results: Results) -> Iterator[Tally]:
        if self.paired:
            case.require_pair(results)
        if case.count == 2:
            case.require_inheritance(results)
        if not case.optional and len(case.telling) > 1:
            yield from self.tallies(case, case.masks(results))

    def overall(self, probe: Probe) -> Iterator[Evidence]:
        return iter(self._touches(probe))

    def doubt(self, probe: Probe) -> str | None:
        return first_doubt(self._touches(probe))

    def _touches(self, probe: Probe) -> list[Touches]:
        return pooled_touches(
            self.touched(case, case.masks(probe.results(case)))
            for case in probe.answered(self.inputs)
            if len(case.telling) == case.length
        )

    @abstractmethod
    def touched(self, case: Parents, masks: Results) -> Touched:
        """Count what the law does at each site, on an input where every site is telling."""

    @abstractmethod
    def tallies(self, case: Parents, masks: Results) -> Iterator[Tally]:
        """Compare the masks, as calls by telling sites, with the law."""


def among(case: Parents) -> str:
    """Say so if masks leave out some sites."""
    return "" if len(case.telling) == case.length else " (counting sites where the parents differ)"
