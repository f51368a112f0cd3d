"""Audits that are declared now and run later, as pytest items or as the rows of a table."""

from collections.abc import Callable, Iterable
from typing import Any, Self

from gatheory.audit.naming import name_of, spell
from gatheory.audit.probe import Operator
from gatheory.audit.report import Report
from gatheory.model.errors import GatheoryError
from gatheory.model.record import Record, checked
from gatheory.stats.significance import DEFAULT_ALPHA, Alpha


class Check:
    """An audit with its arguments: `Check(audit.mutation, mutate, rate=0.05)`.

    Calling it asserts that the audit passes; `run` returns the report whatever it says.
    """

    def __init__(self, audit: Callable[..., Report], operator: Operator, **options: Any) -> None:
        self.audit, self.operator, self.options = audit, operator, options

    def with_defaults(self, **options: Any) -> Self:
        """Return a copy that has these options wherever it sets none of its own."""
        return type(self)(self.audit, self.operator, **options | self.options)

    def run(self) -> Report:
        """Run the audit."""
        return self.audit(self.operator, **self.options)

    def __call__(self) -> None:
        __tracebackhide__ = True
        if not (report := self.run()):
            raise AssertionError(report)

    def __repr__(self) -> str:
        # No memory addresses: xdist needs the same test ids from every worker.
        shown = (
            spell(value)
            if isinstance(value, Record)
            else f"{key}={name_of(value) if callable(value) else value}"
            for key, value in self.options.items()
            if key not in ("alpha", "seed", "calls")
        )
        return "-".join([name_of(self.audit), name_of(self.operator), *shown])


def sharing_alpha(checks: Iterable[Check], alpha: float, **options: Any) -> list[Check]:
    """Divide `alpha` evenly, so that it bounds the chance of a false alarm from any check."""
    checks, alpha = list(checks), checked("alpha", alpha, Alpha)
    if not checks or not all(isinstance(check, Check) for check in checks):
        raise GatheoryError(f"checks must be one or more audit.Check(...); got {checks!r}")
    return [check.with_defaults(alpha=alpha / len(checks), **options) for check in checks]


def parametrize_with_checks(
    checks: Iterable[Check], *, alpha: float = DEFAULT_ALPHA, **options: Any
) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Make one pytest item per check from `def test_operators(check): check()`.

    The items share `alpha`. Other options, such as `seed`, go to every audit.
    """
    import pytest

    return pytest.mark.parametrize("check", sharing_alpha(checks, alpha, **options), ids=repr)
