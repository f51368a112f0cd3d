"""Selection with any weight and any stochastic fitness: exact in P, and to order 1/P."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gatheory.model.curves import Floats
from gatheory.theory.cumulants import ORDERS


@dataclass(frozen=True)
class Members:
    """The kinds of member that a population is drawn from, as quadrature nodes.

    A node has a probability `mass` and a selection `weight`. `powers` holds x to x^4 of what
    it passes on, where the phenotype is `origin + unit * x`. For a diploid each power is the
    mean over its two gametes, which turns (3.6) into (7.5).
    """

    mass: Floats
    weight: Floats
    powers: Floats
    origin: float = 0.0
    unit: float = 1.0

    def in_phenotype_units(self, cumulants: Floats) -> Floats:
        """Convert cumulants of x."""
        return cumulants * self.unit**ORDERS + self.origin * (ORDERS == 1)

    def moments(self, power: int = 1) -> Floats:
        """Return the moments of x when nodes count by their weight to this `power`."""
        weighted = self.mass * self.weight**power
        return self.powers @ weighted / weighted.sum()

    def duplicated_mean(self) -> float:
        """Return the mean phenotype of members that are picked twice: k of (4.40), normalised."""
        return float(self.origin + self.unit * self.moments(2)[0])


class Selected(NamedTuple):
    """The cumulants of the pool after selection, and the expected sum of p^2."""

    cumulants: Floats
    duplication: float


def _chain_rule(inner: Floats) -> Floats:
    """Faa di Bruno: entry [j, n] multiplies the outer derivative j + 1 in derivative n + 1."""
    a, b, c, d = inner
    zero = 0 * a
    return np.array(
        [
            [a, b, c, d],
            [zero, a * a, 3 * a * b, 4 * a * c + 3 * b * b],
            [zero, zero, a * a * a, 6 * a * a * b],
            [zero, zero, zero, a * a * a * a],
        ]
    )


def select(members: Members, size: int) -> Selected:
    """Return the outcome of selection among `size` members: (3.5) and (3.12), or (5.1).

    Populations in which every weight is zero, possible under a threshold, are left out.
    """
    mass = members.mass
    weight = members.weight / (np.abs(mass) @ members.weight)
    t, steps = t_nodes(np.abs(mass), weight, size)
    minus_s = np.outer(-t, weight)
    survival = np.exp(minus_s)
    # The derivatives of f(t, gamma) in gamma, at zero, taken under the integral.
    inner = _chain_rule(members.powers) * (mass * weight ** ORDERS[:, None])[:, None]
    derivatives = np.sum(inner @ survival.T * ((-t) ** ORDERS[:, None])[:, None], 0)
    # Those of f^P in f. Near f = 1 the power needs the small difference, not f itself.
    loss = -np.expm1(minus_s) @ mass
    exponents = np.maximum(size - ORDERS, 0)[:, None]
    near_one = np.exp(exponents * np.log1p(-np.minimum(loss, 0.5)))
    powers = np.where(loss < 0.5, near_one, (survival @ mass) ** exponents)
    outer = np.cumprod(size + 1.0 - ORDERS)[:, None] * powers * steps
    outer /= 1 - mass[weight == 0].sum() ** size
    cumulants = -np.einsum("jt,jnt->n", outer, _chain_rule(derivatives))
    duplication = (outer[0] * t * t) @ survival @ (mass * weight * weight)
    return Selected(members.in_phenotype_units(cumulants), float(duplication))


def t_nodes(mass: Floats, weight: Floats, size: int) -> tuple[Floats, Floats]:
    """Return nodes t, and steps in log t, that cover every likely total weight of a population."""
    if size > 280 * (mass @ weight**2):
        least_total = size / 2  # The total falls below this with probability under e^-35.
    else:
        order = np.argsort(weight)
        likely = (np.cumsum(mass[order]) > np.exp(-35 / size)) & (weight[order] > 0)
        least_total = max(weight[order][likely][0], 1e-60)
    # The substitution makes the long tail towards t = 0 fall double exponentially.
    step = 0.22
    u = np.arange(-3.4, np.log(45 * size / least_total), step)
    return np.exp(u - np.exp(-u)) / size, step * (1 + np.exp(-u))


def select_infinite(members: Members) -> Floats:
    """Return the cumulants after selection in an infinite population: the first term of (3.9)."""
    return members.in_phenotype_units(np.array([1, -1, 2, -6]) @ _chain_rule(members.moments()))


def select_to_first_order(members: Members, size: int) -> Selected:
    """Return the 1/P expansion of `select`: (3.9) and (3.14), or (5.5) and (5.6) with noise.

    It needs the mean square of the weight, over its squared mean, to be far below P.
    """
    mass, weight = members.mass, members.weight
    spread = float(mass @ weight**2 / (mass @ weight) ** 2)
    # psi_2 / psi_1^2 = spread * exp(log psi_2 - 2 log psi_1), with each psi scaled to 1 at zero.
    squared = np.einsum("j,jnk->nk", [2, 2, 0, 0], _chain_rule(members.powers))
    psi_2 = squared @ (mass * weight**2) / (mass @ weight**2)
    logs = [np.array([1, -1, 2, -6]) @ _chain_rule(psi) for psi in (members.moments(), psi_2)]
    ratio = spread * _chain_rule(logs[1] - 2 * logs[0]).sum(0)
    return Selected(members.in_phenotype_units(logs[0] - ratio / (2 * size)), spread / size)
