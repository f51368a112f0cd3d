"""The whole distribution of an additive phenotype, from its sites and its linkage.

Near the optimum it is a few spikes, one for each number of mutations. No series in the cumulants
can follow that, and it decides who wins a tournament.
"""

from typing import NamedTuple

import numpy as np

from gatheory.model.curves import Floats

# The lattice reaches this many standard deviations, plus this many of the largest jumps, to each
# side. Gaussian and Poisson tails both have a mass under 1e-10 beyond that.
_DEVIATIONS, _JUMPS = 9, 5
_NEGLIGIBLE = 1e-13  # above the rounding error of the Fourier transform


class Phenotypes(NamedTuple):
    """A distribution with masses `mass` on `values` that are `spacing` apart."""

    values: Floats
    mass: Floats
    spacing: float


def of_sites(jumps: Floats, counts: Floats, tau: Floats, points: int) -> Phenotypes:
    """Return the distribution of a sum over independent sites, with its mean at zero.

    `counts[c, n]` sites have the mean allele `tau[c, n]`, and a flip there changes the sum by
    `jumps[c]`. To second order in a site's variance v, the log of its characteristic function
    is that of Poisson steps of one and two jumps. Their rates give all four cumulants exactly.
    """
    v = (1 - tau * tau) / 4
    even = np.vecdot(np.array([v * (1 + 2 * v), -v * v / 2]).reshape(2, -1, v.shape[-1]), counts)
    odd = np.vecdot(
        np.array([-v * (1 + 4 * v), v * v / 2]).reshape(2, -1, v.shape[-1]), counts * tau
    )
    rates = np.array([even + odd, even - odd]) / 2  # by direction, size of step, and class

    variances = np.maximum(even[0] + 4 * even[1], 0)
    largest = max(np.max(jumps * (variances > 1e-7)), jumps.max() / 1e5)
    spacing = 2 * (_DEVIATIONS * np.sqrt(variances @ jumps**2) + _JUMPS * largest) / points
    if spacing < largest:  # Equal sums must tie, so the lattice fits the jump where it can.
        spacing = largest / (largest // spacing if np.ptp(jumps) else 1)
    cells = np.clip(np.round(jumps / spacing), 1, points // 8)
    rates *= (jumps / (cells * spacing)) ** 2  # Rounding a jump must not change its variance.
    steps = (np.array([[1, 2], [-1, -2]])[..., None] * cells).astype(int).ravel()

    spectrum = np.fft.rfft(np.bincount(steps % points, rates.ravel(), points))
    spectrum.real = np.minimum(spectrum.real - spectrum.real[0], 0)  # as for any distribution
    mass = np.fft.irfft(np.exp(spectrum))
    mass = np.roll(mass, points // 2 - round(rates.ravel() @ steps))
    # With under one varying site the series overshoots zero, and leaves ripples further out.
    mass[mass < max(_NEGLIGIBLE, -mass.min() / 10)] = 0
    # Keep room for one more jump, since selection is asked what it would be worth.
    occupied, room = np.flatnonzero(mass), int(cells.max())
    mass = mass[max(occupied[0] - room, 0) : occupied[-1] + room + 1] / mass.sum()
    values = spacing * np.arange(len(mass))
    return Phenotypes(values - mass @ values, mass, spacing)


def with_cumulants(unlinked: Phenotypes, cumulants: Floats) -> Phenotypes:
    """Reweigh a distribution, with the least change of entropy, to have the given K1 to K3.

    Linkage changes how likely each phenotype is, but not which can occur.
    """
    values, mass, spacing = unlinked
    squares = values * values
    # In this unit a rare jump is of order one, as is the spread of a Gaussian.
    jump = float(mass * squares @ squares) / max(float(mass @ squares), 1e-300)
    unit = np.sqrt(cumulants[1] + jump / 4)
    x = values / unit
    # A cubic would outgrow any tail, so it levels off, and what lies beyond stays as it is.
    terms = np.array([x, x * x, np.clip(x * x * x, -40, 40)])
    beyond = mass @ (x * x * x - terms[2])
    wanted = np.array([0, cumulants[1] / unit**2, cumulants[2] / unit**3 - beyond])
    # Where few phenotypes are left the targets can be out of reach, so multipliers pay a penalty.
    penalty = wanted[1] * np.array([1e-9, 1e-4, 1e-2])
    log_mass = np.log(mass, out=np.full_like(mass, -np.inf), where=mass > 0)

    def dual(multipliers: Floats) -> tuple[float, Floats]:
        exponents = log_mass + multipliers @ terms
        weighed = np.exp(exponents - exponents.max())
        cost = exponents.max() + np.log(weighed.sum()) - multipliers @ wanted
        return cost + penalty @ multipliers**2 / 2, weighed / weighed.sum()

    # Newton's method. SciPy's minimisers would take longer than all the rest of a generation.
    multipliers, cost = np.zeros(3), 0.0
    for _ in range(30):
        found = terms @ mass
        miss = wanted - found - penalty * multipliers
        if np.abs(miss).max() < 1e-4 * wanted[1]:
            break
        step = np.linalg.solve((terms - found[:, None]) * mass @ terms.T + np.diag(penalty), miss)
        while (trial := dual(multipliers + step))[0] > cost + 1e-12:
            step /= 2
        multipliers, (cost, mass) = multipliers + step, trial
    return Phenotypes(values - mass @ values + cumulants[0], mass, spacing)


def last_of(mass: Floats, size: int) -> Floats:
    """Return the distribution of the furthest along of `size` draws from `mass`."""
    return np.diff(np.minimum(np.cumsum(mass), 1) ** size, prepend=0)
