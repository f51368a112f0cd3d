"""Measure every declared gap again at reference precision.

    python studies/gaps.py [WORD]     the claims whose name holds WORD, or all of them

Whole runs use the stored references; single steps are repeated 40 times as often as in the
quick profile. A reference's own error can exceed the precision asked for, so a gap that disagrees
is measured once more, on five times its runs. Exits 1 if a declared gap is not the measured one.
"""

import sys

from gatheory.stats.bands import Factor, Percent
from gatheory.stats.references import read_reference
from pytest_gatheory.catalogue import catalogue
from pytest_gatheory.declarations import Lab, simulate_once
from pytest_gatheory.regression import reference_path
from pytest_gatheory.settings import REFERENCE_SEED, Settings

PRECISION = {Percent: 0.1, Factor: 0.01}


class ReferenceLab(Lab):
    def repeats(self, floor):
        return 40 * floor

    def simulated(self, ensemble):
        return read_reference(reference_path(ensemble, "simulation"))


class LongerLab(ReferenceLab):
    def simulated(self, ensemble):
        return simulate_once(ensemble, 5 * ensemble.reference_runs, REFERENCE_SEED, 1)


def measured_gaps(claim, lab):
    """Yield each comparison that declares a gap, the gap that is measured, and if they agree."""
    for comparison in claim.compare(lab(Settings(seed=REFERENCE_SEED), claim.name)):
        band = comparison.band
        if type(band) in PRECISION:
            gap = band.gap(comparison.observed.mean, comparison.aligned(comparison.expected).mean)
            yield comparison, gap, abs(gap - band.measured) <= PRECISION[type(band)]


def main(word=""):
    wrong = 0
    for claims in catalogue().values():
        for claim in claims:
            if claim.kind == "regression" or word not in claim.name:
                continue
            for index, (comparison, gap, agrees) in enumerate(measured_gaps(claim, ReferenceLab)):
                measured = f"{gap:.2f}"
                if not agrees:
                    _, gap, agrees = list(measured_gaps(claim, LongerLab))[index]
                    measured += f", then {gap:.2f}"
                wrong += not agrees
                print(f"{'ok' if agrees else 'WRONG':6}{claim.name}: {comparison.name}:", end=" ")
                print(f"declared {comparison.band.measured}, measured {measured}")
    return bool(wrong)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
