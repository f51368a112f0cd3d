"""The errors that users are meant to read."""

from collections.abc import Iterable
from difflib import get_close_matches


class GatheoryError(ValueError):
    """Input that cannot be used. The message names the value and what is allowed."""


class TheoryError(GatheoryError):
    """The theory does not cover an experiment, or its equations have no solution there."""


def unknown(what: str, name: object, known: Iterable[str]) -> str:
    """Say that a name is unknown, suggest the nearest known one, and list them all."""
    choices = list(known)
    near = get_close_matches(str(name), choices, n=1)
    hint = f" (did you mean {near[0]!r}?)" if near else ""
    return f"unknown {what} {name!r}{hint}; allowed: {', '.join(choices)}"
