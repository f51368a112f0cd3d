"""What a test tells the closing table and the report."""

import msgspec

from gatheory.stats.verdict import Panel, SamplePanel, Verdict


class Result(msgspec.Struct, frozen=True, kw_only=True):
    """A claim and its verdict, or the error that prevented one."""

    id: str
    order: int = 0
    statement: str = ""
    source: str = ""
    kind: str = ""
    finding: str = ""
    experiments: dict[str, str] = {}
    repeat: str = ""
    note: str = ""
    verdict: Verdict | None = None
    error: str = ""

    @property
    def passed(self) -> bool:
        """Whether there is a verdict, and it is a pass."""
        return self.verdict is not None and self.verdict.passed

    @property
    def outcome(self) -> str:
        """The finding if the claim passed, and otherwise what went wrong."""
        if self.verdict is None:
            return "error"
        return self.finding if self.passed else self.verdict.status

    @property
    def problems(self) -> list[str]:
        """Why this is not a pass."""
        return [self.error] if self.verdict is None else self.verdict.findings

    @property
    def headline(self) -> Panel | SamplePanel | None:
        """The statistic that failed worst or, in a pass, the one with the largest gap."""
        if self.verdict is None:
            return None
        if self.verdict.status == "fail":
            return max(self.verdict.panels, key=lambda panel: panel.score)
        return max(self.verdict.panels, key=lambda p: (p.band[0] == "x", p.band != "exact", p.gap))

    @property
    def summary(self) -> str:
        """The statement or, where a reference was not matched, what happened instead."""
        if self.passed or self.kind != "regression":
            return self.statement
        if self.verdict is None:
            return "The curves could not be compared with a reference."
        if self.verdict.status == "inconclusive":
            return "These runs cannot tell whether the curves have moved from their reference."
        moved = [panel.name for panel in self.verdict.panels if panel.p_value < self.verdict.alpha]
        return f"{', '.join(moved)} moved from the reference."

    def message(self, seed: int) -> str:
        """Say what failed, where, and how to see it again."""
        return "\n".join(
            [
                f"{self.outcome}: {self.summary}",
                f"source: {self.source}",
                *(f"  {problem}" for problem in self.problems),
                *([self.note] if self.note else []),
                f"seed {seed}; repeat with: {self.repeat}",
            ]
        )
