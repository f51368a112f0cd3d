"""Measure every declared gap again at reference precision.

    python studies/gaps.py [WORD ...]     the claims whose name holds a WORD, or all of them

Whole runs use the stored references; single steps are repeated 40 times as often as in the
quick profile. A reference's own error can exceed the precision asked for, so a gap that disagrees
is measured once more, on five times its runs. Exits 1 if a declared gap is not the measured one.
"""

import sys

from gatheory.stats.bands import Factor, Percent
from pytest_gatheory.catalogue import catalogue
from pytest_gatheory.declarations import simulate_once
from pytest_gatheory.settings import REFERENCE_SEED, Settings
from pytest_gatheory.yardstick import ReferenceLab

PRECISION = {Percent: 0.1, Factor: 0.01}


class PreciseLab(ReferenceLab):
    def repeats(self, floor):
        return 40 * floor


class LongerLab(PreciseLab):
    def simulated(self, ensemble):
        return simulate_once(
            ensemble, 5 * super().simulated(ensemble)["k1"].runs, REFERENCE_SEED, 1
        )


def banded(claim, lab):
    comparisons = claim.comparisons(lab(Settings(), claim.name))
    return [each for each in comparisons if type(each.band) in PRECISION]


def measure(comparison):
    """Return the gap that is measured, and whether it is the one declared."""
    band = comparison.band
    gap = band.gap(comparison.observed.mean, comparison.aligned(comparison.expected).mean)
    return gap, abs(gap - band.measured) <= PRECISION[type(band)]


def main(*words):
    wrong = 0
    for claim in (claim for claims in catalogue().values() for claim in claims):
        chosen = not words or any(word in claim.name for word in words)
        # The first look is cheap, and spares the claims that have no gap from all the repeats.
        if claim.kind == "regression" or not chosen or not banded(claim, ReferenceLab):
            continue
        for index, comparison in enumerate(banded(claim, PreciseLab)):
            gap, agrees = measure(comparison)
            measured = f"{gap:.2f}"
            if not agrees:
                gap, agrees = measure(banded(claim, LongerLab)[index])
                measured += f", then {gap:.2f}"
            wrong += not agrees
            print(f"{'ok' if agrees else 'WRONG':6}{claim.name}: {comparison.name}:", end=" ")
            print(f"declared {comparison.band.measured}, measured {measured}", flush=True)
    return bool(wrong)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
