"""Under xdist, keep claims that share a simulation on one worker, so that it runs once."""

import re
from itertools import takewhile
from typing import Any

from xdist.scheduler import LoadScheduling

from pytest_gatheory.claims import SHARED
from pytest_gatheory.settings import PREFIX


def unit_of(nodeid: str) -> str | None:
    """Name the group of shipped claims that a test travels with. They need not be neighbours."""
    if not nodeid.startswith(PREFIX):
        return None
    shared = (unit for unit in SHARED if re.match(unit, nodeid.removeprefix(PREFIX)))
    return next(shared, nodeid)


class UnitScheduling(LoadScheduling):
    """xdist's default scheduler, except that it sends whole units, and only to an idle worker."""

    def _send_tests(self, node: Any, num: int) -> None:
        while num > 0 and self.pending:
            unit = self._unit(self.pending[0])
            if unit is not None:
                if len(self.node2pending[node]) >= 2:  # A worker holds its last test back.
                    return
                self.pending.sort(key=lambda index: self._unit(index) != unit)
            count = self._leading(unit, self.pending[:num] if unit is None else self.pending)
            super()._send_tests(node, count)
            num -= count

    def _unit(self, index: int) -> str | None:
        return unit_of(self.collection[index])

    def _leading(self, unit: str | None, indices: list[int]) -> int:
        return sum(1 for _ in takewhile(lambda index: self._unit(index) == unit, indices))
