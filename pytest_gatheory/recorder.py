"""Gather results, on the controller if there is one, for the closing table and the report."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from pytest_gatheory.interrupts import deferred_interrupt
from pytest_gatheory.settings import PREFIX, Settings

if TYPE_CHECKING:
    from pytest_gatheory.results import Result


# The results that a test has produced since its last report, as plain data.
RESULTS = pytest.StashKey[list[dict[str, Any]]]()

_CUT_SHORT = "no report was written: the run was cut short"
_FEW = 5  # So many results are all listed, even without -v.


@dataclass
class _Attempt:
    """One run of one test. `ours` is None until a report of its set-up says what kind it is."""

    ours: bool | None = None
    results: list[dict[str, Any]] = field(default_factory=list)
    failure: str | None = None


class Recorder:
    """Silent until a check has run."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.running: dict[tuple[str, object], _Attempt] = {}
        self.ended: list[tuple[str, _Attempt]] = []
        self.results: list[Result] = []
        self.closing_lines: list[str] = []

    def pytest_sessionstart(self, session: pytest.Session) -> None:
        """Refuse someone else's folder before any time is spent."""
        if folder := self._folder(session.config):
            from gatheory.model.errors import GatheoryError
            from pytest_gatheory.report_folder import require_ours

            try:
                require_ours(folder)
            except GatheoryError as error:
                raise pytest.UsageError(error) from None

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self.ended.append((report.nodeid, _Attempt(failure=report.longreprtext)))

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        key = report.nodeid, getattr(report, "node", None)  # Workers may run the same test.
        attempt = self.running.pop(key, None) or _Attempt()
        if not (report.passed or report.failed or report.skipped):
            return  # A plugin will run this test again, and only that attempt counts.
        attempt.results += getattr(report, "gatheory_results", [])
        if hasattr(report, "gatheory_results") or report.nodeid.startswith(PREFIX):
            attempt.ours = True
        elif report.when == "setup":
            attempt.ours = False
        if report.failed and attempt.failure is None:
            attempt.failure = report.longreprtext
        if report.when in ("setup", "call"):
            self.running[key] = attempt
        elif attempt.ours is not False:  # Its teardown, or the news that its worker died.
            self.ended.append((report.nodeid, attempt))

    def _folder(self, config: pytest.Config) -> Path | None:
        writes = not (hasattr(config, "workerinput") or config.option.collectonly)
        return self.settings.report if writes else None

    def _gather(self) -> list["Result"]:
        """Return every result, and an error for each check that failed without saying why.

        What failed before it could be told from other tests may have been a check, so a report
        lists that too.
        """
        attempts = [*self.ended, *((key[0], attempt) for key, attempt in self.running.items())]
        attempts = [
            (nodeid, attempt)
            for nodeid, attempt in attempts
            if (attempt.results or attempt.failure is not None)
            and (attempt.ours or (attempt.ours is None and self.settings.report))
        ]
        if not attempts:
            return []
        import msgspec

        from pytest_gatheory.results import Result

        results = []
        for nodeid, attempt in attempts:
            own = msgspec.convert(attempt.results, list[Result])
            if attempt.failure is not None and all(result.passed for result in own):
                repeat = self.settings.command(nodeid)
                own.append(Result(id=nodeid, error=attempt.failure, repeat=repeat))
            results += own
        return sorted(results, key=lambda result: (result.passed, result.order, result.id))

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if hasattr(session.config, "workerinput"):
            return
        try:
            with deferred_interrupt() as checkpoint:
                self.results = self._gather()
                if folder := self._folder(session.config):
                    self.closing_lines.append(self._report(session, folder, checkpoint))
        except KeyboardInterrupt:
            if self.settings.report and not self.closing_lines:
                self.closing_lines.append(_CUT_SHORT)
            session.exitstatus = pytest.ExitCode.INTERRUPTED

    def _report(self, session: pytest.Session, folder: Path, checkpoint: Callable[[], None]) -> str:
        """Write the report, and return a line that says how that went."""
        if session.exitstatus == pytest.ExitCode.INTERRUPTED:
            return _CUT_SHORT
        if not self.results:
            return "no report was written: the run had no claims"
        from gatheory.model.errors import GatheoryError
        from pytest_gatheory.report import draw_report
        from pytest_gatheory.report_folder import replace_report

        files = {}
        for name, content in draw_report(self.results, self.settings, _selection(session.config)):
            checkpoint()
            files[name] = content
        try:
            replace_report(folder, files)
        except GatheoryError as error:
            session.exitstatus = pytest.ExitCode.USAGE_ERROR
            return f"ERROR: no report was written: {error}"
        return f"report: {folder / 'index.html'}"

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self.results or self.closing_lines:
            settings, verbose = self.settings, terminalreporter.verbosity > 0
            run = f"seed {settings.seed}, profile {settings.profile}, alpha {settings.alpha}"
            terminalreporter.section(f"gatheory: {run}")
            for line in [*_table(self.results, verbose), *self.closing_lines]:
                terminalreporter.line(line)


def _table(results: list["Result"], verbose: bool) -> list[str]:
    """List what needs attention and the headline claims, or everything; then count the words."""
    if not results:
        return []
    from pytest_gatheory.results import count_words

    everything = verbose or len(results) <= _FEW
    shown = [
        x for x in results if everything or x.headline or not x.passed or x.outcome == "updated"
    ]
    names = [x.id.removeprefix(PREFIX) for x in shown]
    words = [x.outcome if x.passed else x.outcome.upper() for x in shown]
    name_width, word_width = (max(map(len, column), default=0) for column in (names, words))
    rows = [
        f"{name:{name_width}}  {word:{word_width}}  {result.evidence}".rstrip()
        for name, word, result in zip(names, words, shown, strict=True)
    ]
    notes = [f"{x.id}: {x.note}" for x in shown if x.note]
    counts = ", ".join(f"{count} {word}" for word, count in count_words(results).items())
    return [*rows, *notes, counts + (" (-v lists all)" if len(shown) < len(results) else "")]


def _selection(config: pytest.Config) -> list[str]:
    """Return the arguments that chose this run's tests."""
    option = config.option
    flags = {"--gatheory": option.gatheory, "--gatheory-only": option.gatheory_only}
    words = [flag for flag, given in flags.items() if given] + list(option.file_or_dir)
    for flag, expression in (("-k", option.keyword), ("-m", option.markexpr)):
        words += [flag, expression] if expression else []
    return words + [f"--deselect={prefix}" for prefix in option.deselect or []]
