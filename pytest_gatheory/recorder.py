"""Gather results, on the controller if there is one, for the closing table and the report."""

from typing import TYPE_CHECKING, Any

import pytest

from pytest_gatheory.settings import PREFIX, Settings

if TYPE_CHECKING:
    from pytest_gatheory.results import Result


class Recorder:
    """Silent until a test produces a result."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.received: list[dict[str, Any]] = []
        self.closing_lines: list[str] = []

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        results = getattr(report, "gatheory_results", [])
        self.received.extend(results)
        if report.failed and not results and report.nodeid.startswith(PREFIX):
            # An unexpected exception, or a worker that died.
            repeat = self.settings.command(report.nodeid)
            self.received.append(
                {"id": report.nodeid, "error": report.longreprtext, "repeat": repeat}
            )

    def _results(self) -> list["Result"]:
        import msgspec

        from pytest_gatheory.results import Result

        results = msgspec.convert(self.received, list[Result])
        return sorted(results, key=lambda result: (result.passed, result.order, result.id))

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        folder = self.settings.report
        if (
            not folder
            or hasattr(session.config, "workerinput")
            or session.config.option.collectonly
        ):
            return
        if session.exitstatus == pytest.ExitCode.INTERRUPTED or not self.received:
            self.closing_lines.append(
                "no report was written: the run was cut short or had no claims"
            )
            return
        from gatheory.model.errors import GatheoryError
        from pytest_gatheory.report import write_report

        try:
            write_report(folder, self._results(), self.settings, _selection(session.config))
            self.closing_lines.append(f"report: {folder / 'index.html'}")
        except GatheoryError as error:
            self.closing_lines.append(f"ERROR: no report was written: {error}")
            session.exitstatus = pytest.ExitCode.USAGE_ERROR

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self.received or self.closing_lines:
            terminalreporter.section("gatheory")
            for line in [*(self._table() if self.received else []), *self.closing_lines]:
                terminalreporter.line(line)

    def _table(self) -> list[str]:
        results, settings = self._results(), self.settings
        rows, notes, unchanged = [["claim", "verdict", "gap", "band", "runs"]], [], 0
        for result in results:
            if result.outcome == "unchanged" and result.id.startswith(PREFIX):
                unchanged += 1
                continue
            panel = result.headline
            figures = [panel.gap_text, panel.band, str(panel.runs or "-")] if panel else ["-"] * 3
            outcome = result.outcome if result.passed else result.outcome.upper()
            rows.append([result.id.removeprefix(PREFIX), outcome, *figures])
            if result.note:
                notes.append(f"{result.id}: {result.note}")
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
        lines.append("a gap includes sampling error, which is allowed for on top of the band")
        if unchanged:
            notes.append(f"{unchanged} regression tests match their references")
        closing = f"seed {settings.seed}, profile {settings.profile}, alpha {settings.alpha}"
        return [*(lines if len(rows) > 1 else []), *notes, closing]


def _selection(config: pytest.Config) -> list[str]:
    """Return the arguments that chose this run's tests."""
    option = config.option
    flags = {"--gatheory": option.gatheory, "--gatheory-only": option.gatheory_only}
    words = [flag for flag, given in flags.items() if given] + list(option.file_or_dir)
    for flag, expression in (("-k", option.keyword), ("-m", option.markexpr)):
        words += [flag, expression] if expression else []
    return words + [f"--deselect={prefix}" for prefix in option.deselect or []]
