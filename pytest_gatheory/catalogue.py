"""The shipped claims by topic, followed by the regression tests of their ensembles."""

import importlib
from functools import cache
from typing import TypeVar

from pytest_gatheory.claims import TOPICS
from pytest_gatheory.declarations import Claim, Ensemble
from pytest_gatheory.regression import regression_claims

_Declared = TypeVar("_Declared", Claim, Ensemble)


@cache
def catalogue() -> dict[str, tuple[Claim, ...]]:
    """Return every shipped claim, in the order of the thesis."""
    return {
        topic: (
            *declared(Claim, topic),
            *(test for each in declared(Ensemble, topic) for test in regression_claims(each)),
        )
        for topic in TOPICS
    }


def declared(kind: type[_Declared], topic: str) -> list[_Declared]:
    """Return what a topic's module declares at its top level, alone or in tuples."""
    values = vars(importlib.import_module(f"pytest_gatheory.claims.{topic}")).values()
    found = (x for value in values for x in (value if isinstance(value, tuple) else [value]))
    return list(dict.fromkeys(x for x in found if isinstance(x, kind)))


def share_of(alpha: float) -> float:
    """Return one shipped claim's part of the budget, whichever claims are selected.

    Half of the budget is left for rivals that survive by chance.
    """
    return alpha / (2 * sum(map(len, catalogue().values())))
