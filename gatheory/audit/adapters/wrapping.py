"""What the adapters have in common."""

from collections.abc import Callable, Mapping
from importlib import import_module
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gatheory.audit.judge import name_of
from gatheory.audit.probe import Fault, Operator
from gatheory.model.errors import GatheoryError


def load(module: str) -> Any:
    """Import a module of an optional library, or say how to get it."""
    try:
        return import_module(module)
    except ImportError as error:
        library = module.partition(".")[0]
        remedy = f"pip install {library}"
        raise GatheoryError(f"cannot import {library} ({error}); run: {remedy}") from error


def named(operator: object, options: Mapping[str, object]) -> Callable[[Operator], Operator]:
    """Name a wrapper after the operator inside it, for reports and test ids."""
    name = operator if isinstance(operator, str) else name_of(operator)
    arguments = ", ".join(
        f"{key}={name_of(value) if callable(value) else value}" for key, value in options.items()
    )

    def rename(wrapper: Operator) -> Operator:
        wrapper.__name__ = f"{name}({arguments})" if arguments else name
        return wrapper

    return rename


def check_rows(indices: ArrayLike, rows: ArrayLike) -> None:
    """Require that the selected `rows`, which hold their own index, are those of `indices`."""
    if not np.array_equal(indices, rows):
        claimed, actual = (np.ravel(values).tolist() for values in (indices, rows))
        raise Fault("indices match rows", f"it gave the indices {claimed} with the rows {actual}")
