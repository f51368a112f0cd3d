"""A library's operator, which the audits call as that library's own loop would.

Each can also be called like a plain operator, for one round or one mating of binary genomes.
"""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from gatheory.audit.genomes import Bits, Genomes
from gatheory.audit.probe import Operator, Results
from gatheory.audit.report import Report

# Matings per call, where a library passes whole broods. Rows alternate between two matings.
BROOD = 8

_ARGUMENTS = {
    "selection": ("fitness", "count", "rng"),
    "crossover": ("a", "b", "rng"),
    "mutation": ("genome", "rng"),
}


@dataclass(frozen=True)
class _Adapted:
    name: str

    @property
    def __name__(self) -> str:
        return self.name


@dataclass(frozen=True)
class AdaptedSelection(_Adapted):
    """`pick(fitness, count, minimise, rng)` tells the library which way is better."""

    pick: Callable[[Results, int, bool, np.random.Generator], Any]

    def __call__(self, fitness: Results, count: int, rng: np.random.Generator) -> Any:
        return self.pick(fitness, count, False, rng)


@dataclass(frozen=True)
class AdaptedVariation(_Adapted):
    """`breed(matings, genomes, rng)` takes `rows` by parents by sites, and gives each row's young.

    The library has no genomes of the `refused` forms. `untried` goes into the report, unless the
    user names a form.
    """

    breed: Callable[[Results, Genomes, np.random.Generator], Any]
    rows: int = BROOD
    refused: tuple[str, ...] = ()
    untried: tuple[str, ...] = ()

    def __call__(self, *arguments: Any) -> Any:
        *parents, rng = arguments
        genomes = Bits()
        return self.breed(
            np.array([genomes.validated(np.array(parents))] * self.rows), genomes, rng
        )[0]


def calling_advice(report: Report, operator: Operator, kind: str) -> list[str]:
    """Say so if an operator raised because it is not written to be called as an audit calls it."""
    if "error" not in report.failures or isinstance(operator, _Adapted):
        return []
    inner = operator.func if isinstance(operator, partial) else operator
    library = str(getattr(inner, "__module__", "")).partition(".")[0]
    if library in ("deap", "pygad", "pymoo"):
        return [f"it needs its library's adapter: audit.adapters.{library}.{kind}(...)"]
    try:
        inspect.signature(operator).bind(*_ARGUMENTS[kind])
    except TypeError:
        return [
            f"a {kind} must take ({', '.join(_ARGUMENTS[kind])}); wrap one that is written for "
            "DEAP, PyGAD or pymoo with audit.adapters"
        ]
    except ValueError:
        pass  # Compiled code may have no signature.
    return []
