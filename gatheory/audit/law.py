"""What a trial needs to know about a law."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any, Protocol

from gatheory.audit.probe import Case, Probe, Results


class Evidence(Protocol):
    """The outcome of one statistical test."""

    @property
    def check(self) -> str:
        """The name under which a failure is reported."""

    @property
    def log_p(self) -> float:
        """The log of a bound on the chance that a correct operator strays so far."""

    @property
    def basic(self) -> bool:
        """Whether its failure explains the others on that input, which then go unreported."""

    def describe(self) -> str:
        """Name the quantity that strays furthest, with the value seen and the value due."""


class Law(ABC):
    """What a correct operator does. Its `str` is the way a user would state it."""

    @abstractmethod
    def cases(self) -> Sequence[Case]:
        """Return the inputs on which the law is defined, the most ordinary first."""

    @abstractmethod
    def evidence(self, case: Any, results: Results) -> Iterable[Evidence]:
        """Test the results on one input. Raise `Fault` if they break an invariant of the law."""

    def overall(self, probe: Probe) -> Iterable[Evidence]:
        """Test what only all the inputs together can show. It may raise `Fault` too."""
        return ()

    def rivals(self) -> Sequence["Law"]:
        """Return plausible wrong laws, which the data must reject before they can pass."""
        return ()

    def doubt(self, probe: Probe) -> str | None:
        """Return anything suspect that the data do not settle, and the remedy."""
        return None

    def untried(self, probe: Probe) -> list[str]:
        """Say what a user might expect a pass to cover, and it does not."""
        return []

    @property
    def random(self) -> bool:
        """Whether calls on the same input should differ."""
        return True

    @property
    def idle(self) -> bool:
        """Whether the law asks for nothing, though the results do not simply copy the input."""
        return False
