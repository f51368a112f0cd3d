"""What an operator audit returns."""

from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True, repr=False)
class Report:
    """Whether an operator follows a law, at false-alarm probability `alpha`.

    `law` is the stated law, or else the known law that fits, if any does. `failures` holds the
    first evidence against the operator under the name of each check that failed. `doubt` says
    why the data are too few, if they are. `notes` do not affect the verdict. `untried` says what
    the verdict does not cover.
    """

    subject: str
    law: str | None
    alpha: float
    seed: int
    calls: int
    failures: dict[str, str]
    doubt: str | None
    notes: list[str]
    untried: list[str] = field(default_factory=list)

    @property
    def status(self) -> Literal["pass", "fail", "inconclusive"]:
        """Inconclusive means that the data agree, but would have agreed with too much."""
        if self.failures:
            return "fail"
        return "inconclusive" if self.doubt else "pass"

    @property
    def passed(self) -> bool:
        """True only for a conclusive agreement."""
        return self.status == "pass"

    @property
    def findings(self) -> list[str]:
        """Why this is not a pass, one line each."""
        if self.status == "inconclusive":
            return [f"inconclusive: {self.doubt}"]
        return [f"{check}: {evidence}" for check, evidence in self.failures.items()]

    @property
    def details(self) -> list[str]:
        """The findings, then the notes."""
        return [*self.findings, *(f"note: {note}" for note in self.notes)]

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        against = f"against {self.law}" if self.law else "with no law given"
        heading = (
            f"{self.status}: {self.subject} {against} (seed {self.seed},"
            f" {self.calls} calls per input, false-alarm probability {self.alpha:.2g})"
        )
        untried = [f"not tried: {'; '.join(self.untried)}"] if self.untried else []
        return "\n  ".join([heading, *self.details, *untried])
