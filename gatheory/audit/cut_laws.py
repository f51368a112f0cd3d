"""Laws that swap one segment: one-point and two-point crossover.

A mask of such a law is known by its first site and the one or two places where it changes
parent. A missing change is put at the end, and a copy of either parent counts as the same mask.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from gatheory.audit.mask_laws import MaskLaw, among
from gatheory.audit.matings import Parents
from gatheory.audit.probe import Results
from gatheory.audit.tally import Tally, cumulative_shares
from gatheory.audit.touches import CUT, Touched
from gatheory.model.curves import Floats
from gatheory.model.operators import OnePoint, TwoPoint, cut_places


@dataclass(frozen=True, eq=False)
class CutLaw(MaskLaw):
    """With some `probability`, a segment is swapped; the child is the other one if `mirrored`."""

    scheme: OnePoint | TwoPoint
    mirrored: float

    def touched(self, case: Parents, masks: Results) -> Touched:
        """Count the cuts between each two sites."""
        due = len(masks) * self._chances(case).sum(0)
        cuts = (masks[:, 1:] != masks[:, :-1]).sum(0)
        return Touched(CUT, case.length, cuts, (due.sum(0) + due.sum(1))[1:-1], due[:-1].sum())

    def tallies(self, case: Parents, masks: Results) -> Iterator[Tally]:
        """Compare whole masks, and pool them by where their segment lies."""
        calls, length = masks.shape
        changes = np.cumsum(masks[:, 1:] != masks[:, :-1], axis=1)
        event = "a child changes parent more than twice"
        yield Tally("masks", lambda _: event, (changes[:, -1] > 2).mean(), 0, calls, basic=True)

        first, second = ((changes < number).sum(1) + 1 for number in (1, 2))
        seen, chances = _table(length, masks[:, 0], first, second), self._chances(case)

        def mask(index: int) -> str:
            side, start, stop = np.unravel_index(index, seen.shape)
            if start == length:
                return "the child is a copy of a parent"
            parent = "first" if side else "second"
            sites = f"sites {case.telling[start]} to {case.telling[stop - 1]}"
            return f"exactly {sites} come from the {parent} parent{among(case)}"

        # On a long genome each mask is too rare to show much alone.
        _, start, stop = np.indices(seen.shape).reshape(3, -1)
        pools = {
            "the swapped segment is {} sites long": np.abs(stop - start),
            "the swapped segment starts after {} sites": start,
            "the swapped segment ends after {} sites": stop,
        }
        for event, value in pools.items():
            sums = (np.bincount(value, x.ravel()).astype(float) for x in (seen, chances))
            yield from _pooled(event + among(case), *sums)
        yield Tally("masks", mask, seen / calls, chances, calls)

    def _chances(self, case: Parents) -> Floats:
        start = np.array(cut_places(self.scheme.cuts, case.length))
        stop = np.full_like(start, case.length)
        if isinstance(self.scheme, TwoPoint):
            pairs = np.reshape(np.meshgrid(start, start), (2, -1))
            start, stop = np.sort(pairs[:, (pairs[0] != pairs[1]) | bool(self.scheme.replace)], 0)
        # Sites where the parents agree show nothing, so cuts are placed among the others.
        (start, stop), length = np.searchsorted(case.telling, [start, stop]), len(case.telling)
        # A segment from the start is the mirror image of the rest, and an empty one is a copy.
        leading = start == 0
        first, second = np.where(leading, stop, start), np.where(leading, length, stop)
        first[start == stop] = second[start == stop] = length
        direct, mirror = (_table(length, side, first, second) for side in (leading, ~leading))
        chances = (direct + self.mirrored * (mirror - direct)) * self.probability / len(start)
        chances[0, length, length] += 1 - self.probability
        return chances


def _table(length: int, side: Results, first: Results, second: Results) -> Floats:
    """Count masks by their first site and the places of their first and second change."""
    table = np.zeros((2, length + 1, length + 1))
    np.add.at(table, (np.where(first < length, side, 0), first, second), 1)
    return table


def _pooled(event: str, seen: Floats, chances: Floats) -> Iterator[Tally]:
    calls = round(seen.sum())
    yield Tally("masks", event.format, seen / calls, chances, calls)
    observed, expected = cumulative_shares(seen), cumulative_shares(chances)
    yield Tally("masks", event.format("at most {}").format, observed, expected, calls)
