"""What must hold of real and permutation operators when no law is given."""

from dataclasses import dataclass

from gatheory.audit.law import Law
from gatheory.audit.matings import Parents
from gatheory.audit.probe import FEW_CALLS, Fault, Probe, Results


@dataclass(frozen=True)
class Invariants(Law):
    """Beyond what every audit checks: bounds are kept, and no child is for ever a copy."""

    inputs: tuple[Parents, ...]

    def __str__(self) -> str:
        return ""

    @property
    def random(self) -> bool:
        """A crossover may do without chance, as the mean of the parents does."""
        return self.inputs[0].count == 1

    def cases(self) -> tuple[Parents, ...]:
        return self.inputs

    def evidence(self, case: Parents, results: Results) -> tuple[()]:
        case.require_bounds(results)
        return ()

    def overall(self, probe: Probe) -> tuple[()]:
        if probe.calls < FEW_CALLS or probe.only_copies(self.inputs):
            return ()
        if self.random and probe.never_varies(self.inputs):
            raise Fault("seeding", "every call on an input returns the same result")
        copies: dict[str, bool] = {}
        for case in self.inputs:
            for *_, children, child in case.each_child(probe.results(case)):
                copies[child] = copies.get(child, True) and bool(case.copies(children).all())
        for child in filter(copies.get, copies):
            raise Fault("idle", f"{child} is always a copy of a parent")
        return ()

    def untried(self, probe: Probe) -> list[str]:
        return ["any law, only what must always hold; give a law, or like="]
