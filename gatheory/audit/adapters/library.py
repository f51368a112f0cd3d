"""Audit all the operators of one library, and tabulate the verdicts."""

from dataclasses import dataclass
from importlib import import_module
from importlib.metadata import version

from gatheory.audit.adapters.wrapping import load
from gatheory.audit.checks import sharing_alpha
from gatheory.audit.report import Report
from gatheory.audit.trial import DEFAULT_SEED
from gatheory.model.errors import GatheoryError, unknown
from gatheory.stats.significance import DEFAULT_ALPHA

LIBRARIES = ("deap", "pygad", "pymoo")


@dataclass(frozen=True, repr=False)
class LibraryReport:
    """The reports on a library's operators, which together have false-alarm probability `alpha`."""

    library: str
    version: str
    alpha: float
    seed: int
    reports: list[Report]

    @property
    def passed(self) -> bool:
        """True only if every operator passed."""
        return all(self.reports)

    @property
    def findings(self) -> list[str]:
        """Every finding, after the name of its operator."""
        return [f"{report.subject}: {line}" for report in self.reports for line in report.findings]

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        rows = [("verdict", "operator", "law")]
        rows += [
            (report.status, report.subject, report.law or "invariants") for report in self.reports
        ]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = [
            f"{self.library} {self.version}: {sum(map(bool, self.reports))} of {len(self.reports)}"
            f" audits pass (seed {self.seed}, false-alarm probability {self.alpha:.2g} in all)",
            "",
            *("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows),
        ]
        for report in self.reports:
            if not report:
                lines += ["", report.subject, *(f"  {line}" for line in report.details)]
        return "\n".join(lines)


def audit_library(
    name: str, *, seed: int = DEFAULT_SEED, alpha: float = DEFAULT_ALPHA, calls: int | None = None
) -> LibraryReport:
    """Audit the operators and the stock loop of "deap", "pygad" or "pymoo".

    Parameters are set away from their defaults, so an operator that ignores one cannot pass.
    """
    if name not in LIBRARIES:
        raise GatheoryError(unknown("library", name, LIBRARIES))
    load(name)
    adapter = import_module(f"{__package__}.{name}")
    checks = sharing_alpha(adapter.checks(), alpha, seed=seed, calls=calls)
    return LibraryReport(name, version(name), alpha, seed, [check.run() for check in checks])
