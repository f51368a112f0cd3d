"""What the adapters have in common."""

from collections.abc import Mapping
from importlib import import_module
from typing import Any

from gatheory.audit.naming import name_of
from gatheory.audit.reals import Reals
from gatheory.model.errors import GatheoryError

# What a library's own real and permutation operators are tried on. They loop over the sites in
# Python, so the genomes are short. The range is not 1, and zero is not its middle or its end.
REALS = Reals(-2, 5)
SHORT_LENGTHS = (4, 13)


def load(module: str) -> Any:
    """Import a module of an optional library, or say how to get it."""
    try:
        return import_module(module)
    except ImportError as error:
        library = module.partition(".")[0]
        remedy = f"pip install {library}"
        raise GatheoryError(f"cannot import {library} ({error}); run: {remedy}") from error


def title(operator: object, options: Mapping[str, object]) -> str:
    """Name an operator with its settings, for reports and test ids."""
    name = operator if isinstance(operator, str) else name_of(operator)
    arguments = ", ".join(
        f"{key}={name_of(value) if callable(value) else value}" for key, value in options.items()
    )
    return f"{name}({arguments})" if arguments else name
