"""The ways to state how often a site is touched, which every law of an audit shares."""

from collections.abc import Callable
from typing import Annotated, Any, Literal

from msgspec import Meta

from gatheory.model.record import Probability, checked

Rate = float | Literal["1/N"] | Callable[[int], float]

_ALLOWED = Meta(description="a number from 0 to 1, '1/N', or a function of the length")


def checked_rate(rate: Any) -> Rate:
    """Return a rate in a plain type, or say why it is none."""
    if callable(rate):
        return rate
    return checked("rate", rate, Annotated[Probability | Literal["1/N"], _ALLOWED])


def rate_at(rate: Rate, length: int) -> float:
    """Return the chance for each site of a genome of some length."""
    if callable(rate):
        return checked("rate", rate(length), Probability)
    return 1 / length if rate == "1/N" else rate
