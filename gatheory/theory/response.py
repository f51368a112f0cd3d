"""How selection on the phenotype acts on the allele frequency at one site."""

import numpy as np

from gatheory.model.curves import Floats
from gatheory.theory.phenotypes import Phenotypes
from gatheory.theory.sites import Carriers


def carrier_weights(
    carriers: Carriers, phenotypes: Phenotypes, weights: Floats, reach: Floats, *, log: bool
) -> Floats:
    """Return the mean of each row of `weights` over the carriers of each genotype at each site.

    A carrier is a random member whose genotype there has been swapped for this one. That moves
    its phenotype by `reach` times the difference of the two. With `log`, it is the logs of the
    weights that are interpolated, which suits exponential ones.
    """
    shifts = (carriers.values[:, None] - carriers.values) * reach / phenotypes.spacing
    most = min(int(shifts.max()) + 1, len(phenotypes.mass))
    padded = weights.take(np.arange(-most, len(phenotypes.mass) + most), 1, mode="clip")
    tables = np.array([np.correlate(row, phenotypes.mass) for row in padded]) + 1e-12
    tables = np.log(tables) if log else tables
    moved = np.array([np.interp(shifts, np.arange(-most, most + 1), row) for row in tables])
    # Straight lines would put a kink at zero, and a small weight would feel it as curvature.
    within = np.minimum(np.abs(shifts), 1)
    moved -= np.multiply.outer(
        tables[:, most - 1 : most + 2] @ [1, -2, 1], within * (1 - within) / 2
    )
    moved = np.exp(moved) if log else np.maximum(moved, 1e-12)
    return (carriers.chances * moved).sum(2)


def respond(
    carriers: Carriers, weights: Floats, counts: Floats, gain: float, variance: float
) -> Floats:
    """Return tau after selection with these carriers' `weights`, at `counts` sites of each kind.

    The sites' gains must add up to the phenotype's `gain`, so a further tilt exp(y d) is applied,
    as in (4.31). It is small unless few sites vary, and is kept within one e-fold per deviation.
    """
    levers = carriers.deviations / np.sqrt(variance + carriers.variances)
    weighted = carriers.chances * weights
    tilted = weighted / weighted.sum(0)
    tilt = 0.0
    for _ in range(8):  # Newton's method
        shifts = (tilted * carriers.deviations).sum(0)
        slope = np.vdot(counts, (tilted * (carriers.deviations - shifts) * levers).sum(0))
        step = (gain - np.vdot(counts, shifts)) / max(slope, 1e-3 * np.sqrt(variance))
        previous, tilt = tilt, min(max(tilt + step, -1), 1)
        if abs(tilt - previous) < 1e-5:
            break
        tilted = weighted * np.exp(np.clip(tilt * levers, -30, 30))
        tilted /= tilted.sum(0)
    return np.sum(tilted * carriers.alleles, 0)


def luck(carriers: Carriers, weights: Floats, tau: Floats, size: int) -> tuple[Floats, Floats]:
    """Return the variance and third central moment of `tau`, given the moments of the `weights`.

    Carriers of one genotype do not all breed alike, and the fewer they are, the more that tells.
    """
    first, second, third = weights
    pull = (carriers.alleles - tau) / (carriers.chances * first).sum(0)
    shares, square = carriers.chances * pull * pull, first * first
    variance = (shares * np.maximum(second - square, 0)).sum(0) / (size - 1)
    return variance, (shares * pull * (third - first * (3 * second - 2 * square))).sum(0) / size**2
