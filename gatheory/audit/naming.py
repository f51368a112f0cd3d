"""How reports write operators, laws and estimated parameters."""

from functools import partial

import msgspec

from gatheory.model.record import Record


def name_of(operator: object) -> str:
    """Return a name for a function, a partial function or a callable object."""
    if isinstance(operator, partial):
        return name_of(operator.func)
    return getattr(operator, "__name__", type(operator).__name__)


def spell(law: Record) -> str:
    """Write a law as a user would. Its `repr` would hide a size of 2 or a bias of 0.5."""
    values = ((field, getattr(law, field.name)) for field in msgspec.structs.fields(law))
    shown = (
        f"{field.name}={name_of(value) if callable(value) else repr(value)}"
        for field, value in values
        if field.name in ("size", "bias") or value != field.default
    )
    return f"{type(law).__name__}({', '.join(shown)})"


def roundings(estimate: float) -> list[float]:
    """Return the values that a person may have meant by an estimate, the roundest first."""
    return list(dict.fromkeys(float(f"{estimate:.{digits}g}") for digits in (1, 2, 3)))
