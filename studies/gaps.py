"""Measure every declared gap again at reference precision.

    python studies/gaps.py [WORD]     the claims whose name holds WORD, or all of them

Whole runs use the stored references; single steps are repeated 40 times as often as in the
quick profile. Exits 1 if a declared gap is not the measured one. Sampling error inflates a
largest gap, so a declared one may be smaller by up to two standard errors, but never larger.
"""

import sys

import numpy as np

from gatheory.stats.bands import Factor, Percent
from gatheory.stats.references import read_reference
from pytest_gatheory.catalogue import catalogue
from pytest_gatheory.declarations import Lab
from pytest_gatheory.regression import reference_path
from pytest_gatheory.settings import REFERENCE_SEED, Settings

PRECISION = {Percent: 0.1, Factor: 0.01}


class ReferenceLab(Lab):
    def repeats(self, floor):
        return 40 * floor

    def simulated(self, ensemble):
        return read_reference(reference_path(ensemble, "simulation"))


def measured_gaps(claim):
    """Yield each comparison that declares a gap, with the gap measured, and that less its noise."""
    for comparison in claim.compare(ReferenceLab(Settings(seed=REFERENCE_SEED), claim.name)):
        if type(comparison.band) in PRECISION:
            observed, expected = comparison.observed, comparison.aligned(comparison.expected)
            noise = 2 * np.hypot(observed.se, expected.se)
            nearest = np.clip(expected.mean, observed.mean - noise, observed.mean + noise)
            gaps = (comparison.band.gap(x, expected.mean) for x in (observed.mean, nearest))
            yield comparison, *gaps


def main(word=""):
    wrong = 0
    for claims in catalogue().values():
        for claim in claims:
            if claim.kind == "regression":
                continue
            for comparison, gap, least in measured_gaps(claim) if word in claim.name else ():
                band = comparison.band
                rounding = PRECISION[type(band)]
                agrees = least - rounding <= band.measured <= gap + rounding
                wrong += not agrees
                print(f"{'ok' if agrees else 'WRONG':6}{claim.name}: {comparison.name}:", end=" ")
                print(f"declared {band.measured}, measured {gap:.2f}")
    return bool(wrong)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
