"""Section 4.8: stabilizing selection, and the duplicates that end its progress."""

import numpy as np

import gatheory as gt
from gatheory.model.curves import Floats
from gatheory.theory import correlation, density, expansions
from gatheory.theory.selection import select, select_infinite
from gatheory.theory.weights import Fitness, boltzmann
from pytest_gatheory.claims import REFINED
from pytest_gatheory.claims.tools import (
    BOTH,
    GAUSSIAN,
    INFINITE,
    POOL,
    Comparisons,
    against_model,
    boltzmann_ga,
    densities,
    exactly,
    gaussian_pool,
    infinite_population,
    over,
    side_by_side,
)
from pytest_gatheory.declarations import Ensemble, Lab, claim

_GA = boltzmann_ga(
    gt.SubsetSum(150, 37.5), gt.Uniform(), population=80, generations=300, mutation=0, strength=0.03
)
CONVERGING = Ensemble("fig4_8", _GA, runs=2000, floor=1500, models=BOTH)
NARROWING = Ensemble(
    "fig4_7",
    _GA.but(generations=240, selection=gt.Boltzmann(0.025)),
    runs=2000,
    floor=200,
    observers=(gt.Histogram((0, 20, 40, 80, 120, 160, 200, 240), -25, 60, 170),),
)
_DISTANCE = "-(best fitness)"


def _toward(target: float) -> Fitness:
    return Fitness(lambda r: -((r - target) ** 2))


def _exact(parent: Floats, target: float, strength: float, size: int) -> Floats:
    return np.append(*select(boltzmann(parent, strength, _toward(target)), size))


@claim("Rattray (1996), (3.5) with (4.45)")
def stabilizing_selection(lab: Lab) -> Comparisons:
    """Quadrature gives the cumulants and the duplication after selection towards a target."""
    strengths, problem = (0, 0.05, 0.1, 0.2, 0.4), gt.SubsetSum(1, target=1.5)
    yield from side_by_side(
        POOL,
        over(strengths, lambda beta: gaussian_pool(lab, 10_000, 10, beta, problem=problem)),
        exactly(strengths, lambda beta: _exact(GAUSSIAN, 1.5, beta, 10)),
        {
            INFINITE: exactly(
                strengths, lambda beta: select_infinite(boltzmann(GAUSSIAN, beta, _toward(1.5)))
            )
        },
        x_label="strength βₛ",
    )


@claim("Rattray (1996), (4.46), (4.47) and (4.51)", "approximation")
def stabilizing_series(lab: Lab) -> Comparisons:
    """For weak selection the series (4.46) and (4.51) hold, and so does (4.47) once the population
    is centred on its target."""
    parent, size, weak = np.array([0, 1, -0.1, 0]), 80, np.linspace(0, 0.01, 6)

    def series(strength: float, size: int) -> list[float]:
        duplication = expansions.stabilizing_duplication(parent, 1, strength, size)
        return [*expansions.stabilizing(parent, 1, strength, size), duplication]

    yield from side_by_side(
        (*POOL[:3], POOL[4]),
        exactly(weak, lambda strength: _exact(parent, 1, strength, size)[[0, 1, 2, 4]]),
        exactly(weak, lambda strength: series(strength, size)),
        {INFINITE: exactly(weak, lambda strength: series(strength, 10**9)[:3])},
        gaps=(2.1, 2.1, 0.8, 6.6),
        x_label="strength βₛ",
    )
    strengths = np.linspace(0, 0.3, 7)
    yield gt.Comparison(
        f"{POOL[1]}, centred",
        exactly(strengths, lambda strength: _exact(GAUSSIAN, 0, strength, size))[1],
        expansions.stabilized_variance(strengths, size),
        gt.Percent(0.0),
        rivals={INFINITE: expansions.stabilized_variance(strengths, 10**9)},
        x_label="strength βₛ",
    )


@claim("Rattray (1996), figure 4.7", "approximation")
def fig4_7_phenotype_densities(lab: Lab) -> Comparisons:
    """Under stabilizing selection the phenotypes move to the target and then narrow. Late
    histograms are more peaked than predicted, because some runs converge early."""
    gaps = {
        0: 0.8,
        20: 4.4,
        40: 4.7,
        80: 4.3,
        120: 3.2,
        160: 3.9,
        200: 13.8,
        240: 35.8,
    }
    yield from densities(lab, NARROWING, gaps)


@claim("Rattray (1996), figure 4.8", "approximation")
def fig4_8_subset_sum(lab: Lab) -> Comparisons:
    """The theory follows the subset sum problem, with q a little low late in the run."""
    rivals = infinite_population(lab, CONVERGING)
    yield from against_model(lab, CONVERGING, rivals, k1=0.2, k2=1.4, q=1.7, best=1.6)


def _with_effective_population(lab: Lab, generations: slice) -> Floats:
    """Return minus the best fitness among the P_eff of (4.27)."""
    theory, size, length = lab.predicted(_GA), _GA.population, _GA.problem.length
    k1, k2, k3, k4, q = (theory[name].mean[generations] for name in ("k1", "k2", "k3", "k4", "q"))
    effective = correlation.effective_population(q, length, size)
    return (
        density.closest_square(np.array([k1, k2 / (1 - 1 / size), k3, k4]), 37.5, effective)
        / length
    )


@claim("Rattray (1996), figure 4.9 and (4.27)", "approximation")
def duplicates_fig4_9(lab: Lab) -> Comparisons:
    """The best fitness peaks and then falls as duplicates appear. The effective population (4.27)
    predicts when, from generation 130 to 210, and later the best is at least ten times worse than
    at its predicted peak."""
    simulated, theory = (
        lab.simulated(CONVERGING)["best"].scaled(-1),
        -lab.predicted(_GA)["best"].mean,
    )
    for label, span, gap in (
        ("approach", slice(40, 130), 1.38),
        ("peak", slice(130, 211), 1.19),
    ):
        effective = _with_effective_population(lab, span)
        rivals = {"no duplicates (P_eff = P)": theory[span]} if label == "peak" else {}
        yield gt.Comparison(
            f"{_DISTANCE}, {label}",
            simulated[span],
            effective,
            gt.Factor(gap),
            rivals=rivals,
            log="y",
        )
    rivals = {"no duplicates (P_eff = P)": theory[270:]}
    yield gt.Comparison(
        f"{_DISTANCE}, fall",
        simulated[270:],
        10 * effective.min(),
        gt.AtLeast(),
        rivals=rivals,
        log="y",
    )


@claim(REFINED, "approximation", "beyond")
def refined_fig4_9(lab: Lab) -> Comparisons:
    """The refined model also predicts how far the best fitness falls, where (4.27) is negative."""
    simulated, refined, thesis = (
        curves["best"].scaled(-1)[100:]
        for curves in (lab.simulated(CONVERGING), lab.predicted(_GA, "refined"), lab.predicted(_GA))
    )
    yield gt.Comparison(
        _DISTANCE, simulated, refined, gt.Factor(1.52), rivals={"thesis model": thesis}, log="y"
    )
