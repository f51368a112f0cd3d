"""Is each site touched as often as is due? Under a low rate, no single input can tell.

So the counts are added over the inputs of each length. Those of the first and of the last site,
where most slips lie, are also added over all lengths.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import kl_div, rel_entr

from gatheory.model.curves import Floats

# A count that is off by this factor is nearer to half or twice its due than to the due itself.
_FAR = 1.5
# With too few data to fail, such a count asks for more if its divergence is this much above what
# the worst of so many sites usually has. That happens to a few in a hundred correct operators.
_SUSPECT = 2.0

CUT = "a cut falls just after {}"


class Touched(NamedTuple):
    """On one input, how often an `event` was `seen` at each site, and how often it was `due`.

    `event` has a gap for the site. The law changes something in `acts` of the calls.
    """

    event: str
    length: int
    seen: Floats
    due: Floats
    acts: float


@dataclass(frozen=True)
class Touches:
    """Counts of some `events`. Those `due` are exact, or else a sample's, which `source` names.

    An event whose due is below its `floor` is too rare to wait for.
    """

    events: list[str]
    seen: Floats
    due: Floats
    floor: Floats
    source: str | None

    basic = False

    @property
    def check(self) -> str:
        """The name under which a failure is reported."""
        return "sites" if self.source else "site rate"

    @cached_property
    def log_p(self) -> float:
        """The log of a bound on the chance that any count strays so far, to either side."""
        return min(0.0, float(np.log(2 * len(self.events)) - self._divergence.max()))

    def describe(self) -> str:
        """Say which count strays furthest."""
        return self._words(self._divergence)

    def doubt(self) -> str | None:
        """Name a site that may be dead, or touched half or twice as often as is due.

        A dead site is never seen, so it cannot pass, however few the data.
        """
        far = np.maximum(self.seen, self.due) > _FAR * np.minimum(self.seen, self.due)
        unlikely = self._divergence > np.log(len(self.events)) + _SUSPECT
        suspect = far & (unlikely | (self.seen == 0)) & (self.due >= self.floor)
        if suspect.any():
            return f"{self._words(self._divergence * suspect)}; use more calls"
        return None

    @cached_property
    def _divergence(self) -> Floats:
        """Chernoff's exponent. A sum of coin tosses varies less than a Poisson count does.

        Of the events in two samples, those in the first vary less than if coins shared them out.
        """
        if self.source:
            return rel_entr([self.seen, self.due], (self.seen + self.due) / 2).sum(0)
        return kl_div(self.seen, np.maximum(self.due, 1e-9))

    def _words(self, weights: Floats) -> str:
        worst = weights.argmax()
        due = f"{round(self.due[worst], 1):g} {self.source or 'under the law'}"
        return f"{self.events[worst]} in {self.seen[worst]:g} calls, against {due}"


def pooled_touches(inputs: Iterable[Touched], source: str | None = None) -> list[Touches]:
    """Return the counts at every site of each length, and those at the ends of all lengths."""
    sites: dict[str, Floats] = {}
    ends: dict[str, Floats] = {}
    for event, length, seen, due, acts in inputs:
        # An operator that picks one site evenly touches each ten times as often as this floor.
        counts = np.column_stack([seen, due, np.full(len(seen), acts / length / 10)])
        for site, row in enumerate(counts):
            name = f"over all inputs of length {length}, {event.format(f'site {site}')}"
            sites[name] = sites.get(name, 0) + row
        last = "the last site" + " but one" * (len(seen) < length)  # No cut follows the last.
        for end, row in {"the first site": counts[0], last: counts[-1]}.items():
            name = f"over all inputs, {event.format(end)}"
            ends[name] = ends.get(name, 0) + row
    families = []
    for family in filter(None, (ends, sites)):
        seen, due, floor = np.transpose(list(family.values()))
        families.append(Touches(list(family), seen, due, floor, source))
    return families


def first_doubt(families: Iterable[Touches]) -> str | None:
    """Return what is suspect in any of the counts."""
    return next(filter(None, (family.doubt() for family in families)), None)
