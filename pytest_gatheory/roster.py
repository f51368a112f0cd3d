"""Which of a run's tests are statistical checks, and what they are called."""

import pytest

from pytest_gatheory.settings import PREFIX


class Roster:
    """The checks that were collected. The user's own have one budget between them."""

    def __init__(self, items: list[pytest.Item]) -> None:
        self._places = {item: place for place, item in enumerate(filter(is_check, items))}
        self._users = sum(not item.nodeid.startswith(PREFIX) for item in self._places)

    def share_of(self, alpha: float) -> float:
        """Return the part of the budget that one of the user's tests has."""
        return alpha / max(self._users, 1)

    def place_of(self, item: pytest.Item) -> int:
        """Return a check's place in the order of collection."""
        return self._places.get(item, len(self._places))


ROSTER = pytest.StashKey[Roster]()


def is_check(item: pytest.Item) -> bool:
    """Return whether a test is a claim or uses the fixture."""
    return hasattr(item, "claim") or "curve_regression" in getattr(item, "fixturenames", ())


def id_of(item: pytest.Item) -> str:
    """Return a test's id without the "@group" that some releases of xdist add to it."""
    return f"{item.parent.nodeid}::{item.name}" if item.parent else item.nodeid
