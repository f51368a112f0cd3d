"""Laws that treat all sites alike: bit-flip mutation and uniform crossover.

Such a law is fixed by the distribution of the number of sites that change. The chance of any
site, pair of sites or whole mask follows from that.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import comb
from scipy.stats import binom

from gatheory.audit.law import Evidence
from gatheory.audit.mask_laws import MaskLaw, among
from gatheory.audit.matings import SHORT, Parents
from gatheory.audit.probe import Probe, Results
from gatheory.audit.tally import Tally, cumulative_shares
from gatheory.audit.touches import Touched
from gatheory.model.curves import Floats


@dataclass(frozen=True, eq=False)
class SiteLaw(MaskLaw):
    """With some `probability`, each site changes at `rate(length)`, or exactly `flips` sites do."""

    rate: Callable[[int], float] | None = None
    flips: int = 0

    def rivals(self) -> list[Self]:
        """Return the law with its rate off by a tenth, or with a tenth of its calls skipped."""
        if (rate := self.rate) is None:
            return super().rivals()
        return [replace(self, name="the rate is off by a tenth", rate=lambda n: _shifted(rate(n)))]

    def overall(self, probe: Probe) -> Iterator[Evidence]:
        """Pool the sites of all the inputs, which a low rate needs."""
        yield from super().overall(probe)
        if self.rate and self.probability == 1:
            changed, due, sites = 0, 0.0, 0
            for case in probe.answered(self.inputs):
                masks = case.masks(probe.results(case))
                changed, sites = changed + masks.sum(), sites + masks.size
                due += masks.size * self.rate(case.length)
            event = f"over all inputs, a site is {_verb(self.inputs[0])}"
            yield Tally("site rate", lambda _: event, changed / sites, due / sites, sites)

    def touched(self, case: Parents, masks: Results) -> Touched:
        """Count the rarer outcome, which tells more."""
        masks, chances = self._with_chances(case, masks)
        (calls, length), verb = masks.shape, _verb(case)
        due = np.full(length, calls * chances @ np.arange(length + 1) / length)
        if due[0] > calls / 2:
            acts = calls * (1 - chances[-1])
            return Touched(f"{{}} is not {verb}", length, calls - masks.sum(0), calls - due, acts)
        return Touched(f"{{}} is {verb}", length, masks.sum(0), due, calls * (1 - chances[0]))

    def tallies(self, case: Parents, masks: Results) -> Iterator[Tally]:
        """Compare single sites, the number that change, pairs of sites and whole masks."""
        (calls, length), site, verb = masks.shape, case.telling, _verb(case)
        counts, (masks, chances) = np.arange(length + 1), self._with_chances(case, masks)
        one_site = chances @ counts / length
        two_sites = chances @ (counts * (counts - 1)) / (length * (length - 1))

        # An operator that is sometimes idle ties the sites of one call together.
        sites = masks.size if self.probability == 1 else calls
        yield Tally(
            "site rate", lambda _: f"a site is {verb}", masks.mean(), one_site, sites, basic=True
        )
        yield Tally(
            "site rate",
            lambda index: f"site {site[index]} is {verb}",
            masks.mean(0),
            np.full(length, one_site),
            calls,
            basic=True,
        )
        yield Tally(
            "count variance",
            lambda count: f"at most {count} sites are {verb}",
            cumulative_shares(np.bincount(masks.sum(1), minlength=length + 1)),
            cumulative_shares(chances),
            calls,
        )
        first, second = np.triu_indices(length, 1)
        numbers = masks.astype(float)
        yield Tally(
            "site correlation",
            lambda pair: f"sites {site[first[pair]]} and {site[second[pair]]} are both {verb}",
            (numbers.T @ numbers)[first, second] / calls,
            np.full(len(first), two_sites),
            calls,
        )
        if length <= SHORT:
            changed = np.bitwise_count(np.arange(2**length))
            yield Tally(
                "masks",
                lambda code: f"the mask {code:0{length}b} occurs{among(case)}",
                np.bincount(masks @ 2 ** np.arange(length)[::-1], minlength=2**length) / calls,
                (chances / comb(length, counts))[changed],
                calls,
            )

    def _with_chances(self, case: Parents, masks: Results) -> tuple[Results, Floats]:
        """Return the masks, and the chance of each number of sites in one."""
        sites, counts = masks.shape[1], np.arange(masks.shape[1] + 1)
        rate = self.rate
        active = binom.pmf(counts, sites, rate(case.length)) if rate else counts == self.flips
        chances = self.probability * active + (1 - self.probability) * (counts == 0)
        if case.count == 2 and self.probability < 1:
            # A mating that is not crossed may copy either parent, so the two count as one.
            masks = masks & ~masks.all(1, keepdims=True)
            chances = np.concatenate([[chances[0] + chances[-1]], chances[1:-1], [0]])
        return masks, chances


def _verb(case: Parents) -> str:
    return "taken from the second parent" if case.count == 2 else "flipped"


def _shifted(rate: float) -> float:
    """Make the rarer outcome a tenth more common, or just possible if it is not."""
    step = 0.1 * min(rate, 1 - rate) or 0.001
    return rate + step if rate <= 0.5 else rate - step
