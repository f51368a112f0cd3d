"""Section 4.8: stabilizing selection, and the duplicates that end its progress."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

import gatheory as gt
from gatheory.model.curves import Floats
from gatheory.plot.charts import Chart, Trace
from gatheory.sim.observers import Samples
from gatheory.sim.runs import Runs
from gatheory.theory import correlation, cumulants, density, duplicates, expansions
from gatheory.theory.selection import select, select_infinite
from gatheory.theory.weights import Fitness, boltzmann
from pytest_gatheory.claims import REFINED
from pytest_gatheory.claims.tools import (
    BOTH,
    GAUSSIAN,
    INFINITE,
    POOL,
    Charts,
    Comparisons,
    against_model,
    boltzmann_ga,
    exactly,
    excess,
    gaussian_pool,
    histograms,
    identical_pairs,
    infinite_population,
    moments_overlaid,
    over,
    ratio,
    side_by_side,
    steps,
    strictly,
)
from pytest_gatheory.declarations import Ensemble, Lab, claim, figure

_GA = boltzmann_ga(
    gt.SubsetSum(150, 37.5), gt.Uniform(), population=80, generations=300, mutation=0, strength=0.03
)


@dataclass(frozen=True)
class IdenticalPairs:
    """Counts the pairs of identical members: the curve `pairs`."""

    generations: tuple[int, ...]

    def measure(self, runs: Runs) -> Samples:
        counts = [identical_pairs(runs.phenotypes(generation)) for generation in self.generations]
        yield "pairs", np.array(self.generations, float), np.transpose(counts).astype(float)


CONVERGING = Ensemble(
    "fig4_8", _GA, runs=2000, floor=2000, observers=(IdenticalPairs((180, 200, 220)),), models=BOTH
)
NARROWING = Ensemble(
    "fig4_7",
    _GA.but(generations=240, selection=gt.Boltzmann(0.025)),
    runs=2000,
    floor=2000,
    observers=(gt.Histogram((0, 20, 40, 80, 120, 160, 200, 240), -25, 60, 170),),
)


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
    is centred on its target: here at P = 80, up to the strength 0.03 of figure 4.8."""
    parent, size, weak = np.array([0, 1, -0.1, 0]), 80, np.linspace(0, 0.03, 7)

    def series(strength: float, size: int) -> list[float]:
        duplication = expansions.stabilizing_duplication(parent, 1, strength, size)
        return [*expansions.stabilizing(parent, 1, strength, size), duplication]

    yield from side_by_side(
        (*POOL[:3], POOL[4]),
        exactly(weak, lambda strength: _exact(parent, 1, strength, size)[[0, 1, 2, 4]]),
        exactly(weak, lambda strength: series(strength, size)),
        {INFINITE: exactly(weak, lambda strength: series(strength, 10**9)[:3])},
        gaps=(6.0, 6.1, 1.0, 15.9),
        x_label="strength βₛ",
    )
    yield gt.Comparison(
        f"{POOL[1]}, centred",
        exactly(weak, lambda strength: _exact(GAUSSIAN, 0, strength, size))[1],
        expansions.stabilized_variance(weak, size),
        gt.Percent(0.0),
        rivals={INFINITE: expansions.stabilized_variance(weak, 10**9)},
        x_label="strength βₛ",
    )


@figure("4.7")
def fig4_7(lab: Lab) -> Charts:
    """The phenotype distribution under stabilizing selection, simulated only. N = 150, P = 80, no
    mutation, strength 0.025, uniform crossover, weights uniform from 0 to 1."""
    yield histograms(lab, NARROWING, mark=(37.5, "optimum N / 4"))


@claim("Rattray (1996), figure 4.7 and section 4.8", "qualitative", figure=fig4_7)
def fig4_7_phenotype_densities(lab: Lab) -> Comparisons:
    """Under stabilizing selection the mean moves towards the optimum and then stays around it, here
    within 0.5, while the variance falls."""
    curves, snapshots = lab.simulated(NARROWING), list(NARROWING.observers[0].generations)
    yield strictly("change in κ₁", steps(curves["k1"][snapshots[:4]]), "above")
    yield strictly("κ₁, from below", curves["k1"][snapshots[4:]], "above", 37.5 - 0.5)
    yield strictly("κ₁, from above", curves["k1"][snapshots], "below", 37.5 + 0.5)
    yield strictly("change in κ₂", steps(curves["k2"][snapshots]), "below")


@claim("ours: (2.11) with the thesis model, over figure 4.7", "extension")
def fig4_7_predicted_densities(lab: Lab) -> Comparisons:
    """The thesis model's densities are within 5% of their peak up to generation 160. Later they are
    too flat: its variance is too large, and some runs converge early."""
    simulated, theory = lab.simulated(NARROWING), lab.predicted(NARROWING.experiment)
    infinite = infinite_population(lab, NARROWING)[INFINITE]

    def density_of(curves: gt.Curves, generation: int, centres: Floats) -> Floats:
        state = np.array([curves[f"k{order}"].mean[generation] for order in cumulants.ORDERS])
        width = centres[1] - centres[0]
        edges = np.append(centres, centres[-1] + width) - width / 2
        return np.diff(density.gram_charlier_cdf(state, edges)) / width

    gaps = {0: 0.8, 20: 4.4, 40: 4.7, 80: 4.3, 120: 3.2, 160: 3.9, 200: 13.8, 240: 35.8}
    for generation, gap in gaps.items():
        observed = simulated[f"density_{generation}"]
        expected, rival = (density_of(x, generation, observed.axis) for x in (theory, infinite))
        occupied = np.flatnonzero(np.maximum(expected, rival) > 1e-3 * expected.max())
        shown = slice(occupied[0], occupied[-1] + 1)
        yield gt.Comparison(
            f"density, generation {generation}",
            observed[shown],
            expected[shown],
            gt.Percent(gap),
            rivals={INFINITE: rival[shown]},
            x_label="phenotype R",
        )
    yield strictly("theory minus κ₂", excess(lab, NARROWING, "k2")[200:], "above")


@figure("4.8")
def fig4_8(lab: Lab) -> Charts:
    """Stabilizing selection towards N / 4. N = 150, P = 80, no mutation, strength 0.03, uniform
    crossover, weights uniform from 0 to 1."""
    yield moments_overlaid(lab, CONVERGING)


@claim(
    "Rattray (1996), figure 4.8 and section 4.8.4",
    "approximation",
    figure=fig4_8,
    found="q is too low from early on, and most of all near generation 20. What the panel hides is "
    "that by generation 300 the theory's variance is about 3.5 times the simulated one.",
)
def fig4_8_subset_sum(lab: Lab) -> Comparisons:
    """The theory follows the subset sum problem, though in the later stages it underestimates the
    correlation and overestimates the variance."""
    yield from against_model(
        lab, CONVERGING, infinite_population(lab, CONVERGING), k1=0.2, k2=1.5, q=1.7
    )
    yield strictly("theory minus q", excess(lab, CONVERGING, "q")[10:], "below")
    yield strictly("theory minus κ₂", excess(lab, CONVERGING, "k2")[150:], "above")
    last, theory = lab.simulated(CONVERGING)["k2"][300], lab.predicted(_GA)["k2"].mean[300]
    yield strictly("κ₂, at the end", last, "below", theory / 2)


def _best_of_distinct(lab: Lab) -> gt.Estimate:
    """Return the best fitness among the P_eff of (4.27), for as long as that is at least one."""
    theory, size, length = lab.predicted(_GA), _GA.population, _GA.problem.length
    effective = correlation.effective_population(theory["q"].mean, length, size)
    defined = np.logical_and.accumulate(effective >= 1)
    k1, k2, k3, k4 = (theory[f"k{order}"].mean[defined] for order in cumulants.ORDERS)
    pool = np.array([k1, k2 / (1 - 1 / size), k3, k4])
    return gt.Estimate.exact(-density.closest_square(pool, 37.5, effective[defined]) / length)


def _best_between(lab: Lab, first: int, last: int, gap: float, **options: Any) -> gt.Comparison:
    span, theory = slice(first, last + 1), np.full(_GA.generations + 1, np.inf)
    defined = _best_of_distinct(lab).mean
    theory[: len(defined)] = defined
    return gt.Comparison(
        f"best, generations {first} to {last}",
        lab.simulated(CONVERGING)["best"][span],
        theory[span],
        gt.Factor(gap),
        log="y",
        **options,
    )


@figure("4.9")
def fig4_9(lab: Lab) -> Charts:
    """The best fitness in the runs of figure 4.8, on a log axis. The theory uses the effective
    population (4.27), and ends where that falls below one member."""
    simulated = lab.simulated(CONVERGING)["best"]
    yield Chart(
        "best fitness", [Trace("best", "simulation", simulated, _best_of_distinct(lab))], log="y"
    )


@claim(
    "Rattray (1996), figure 4.9, (4.27) and section 4.5.3",
    "approximation",
    figure=fig4_9,
    headline="As duplicates fill a population its best member gets worse, and the effective "
    "population predicts when that starts.",
    found="The formula gives the onset, in generations 130 to 210, but not the depth: it turns "
    "negative while the best goes on to fall over tenfold.",
)
def duplicates_fig4_9(lab: Lab) -> Comparisons:
    """The best fitness eventually drops, because duplicates reduce the effective population. (4.27)
    is a good approximation at the point where they first become important."""
    # From one duplicate pair in fifty runs until they take half of the population, by (4.26).
    without = lab.predicted(_GA)["best"][130:211]
    yield _best_between(lab, 130, 210, 1.21, beside={"without duplicates (P_eff = P)": without})
    peak = _best_of_distinct(lab).mean.max()
    yield strictly(
        "best, fall", lab.simulated(CONVERGING)["best"][290:], "below", 10 * peak, log="y"
    )
    # (4.25) to (4.27) are the limit of (4.23) for many sites, with N (1 - q) held fixed.
    length, size, unlike = 10**5, _GA.population, np.array([8.0, 10, 12, 14])
    lost = size - correlation.effective_population(1 - unlike / length, length, size)
    means = (np.full(length, np.sqrt(1 - each / length)) for each in unlike)
    pairs = size * (size - 1) / 2 * np.array([*map(duplicates.identical_probability, means)])
    yield gt.Comparison(
        "members lost, by (4.23) for many sites",
        gt.Estimate.exact(pairs, unlike),
        lost,
        gt.Exact(1e-3),
        x_label="N (1 - q)",
    )


@claim(
    "Rattray (1996), figure 4.9 and section 4.8.4",
    "approximation",
    figure=fig4_9,
    found="Only its onset is. The theory then falls far too fast, and from generation 224 has no "
    "value, as the thesis warns. Early on, too, it is off by a factor of more than two.",
)
def fig4_9_whole_curve(lab: Lab) -> Comparisons:
    """The drop in the best fitness is accurately predicted."""
    for first, last, gap in ((0, 129, 2.29), (130, 210, 1.21), (211, 223, 49.01)):
        yield _best_between(lab, first, last, gap)
    observed, theory = lab.simulated(CONVERGING)["best"][223], _best_of_distinct(lab).mean[-1]
    yield strictly("best, at the theory's last value", observed, "above", theory, log="y")


@claim(
    "Rattray (1996), (4.26) and section 4.5.3",
    "qualitative",
    found="That is clear at the theory's q. At the simulated mean q the margin is small.",
)
def duplicate_pairs_lower_bound(lab: Lab) -> Comparisons:
    """In a real GA, here that of figure 4.8, (4.26) is a lower bound on the duplicate pairs."""
    curves, length, size = lab.simulated(CONVERGING), _GA.problem.length, _GA.population
    pairs = curves["pairs"]

    def over_bound(q: gt.Estimate) -> gt.Estimate:
        q = q[pairs.axis.astype(int)]
        bound = size * (size - 1) / 2 * correlation.duplicate_probability(q.mean, length)
        return ratio(pairs, replace(q, mean=bound, se=bound * length / 2 * q.se))

    yield strictly(
        "pairs / (4.26), theory's q", over_bound(lab.predicted(_GA)["q"])[1:], "above", 1
    )
    yield gt.Comparison("pairs / (4.26), simulated q", over_bound(curves["q"]), 1, gt.AtLeast())


@claim(REFINED, "extension")
def refined_fig4_9(lab: Lab) -> Comparisons:
    """The refined model also predicts how far the best fitness falls, where (4.27) is negative."""
    simulated, refined, thesis = (
        curves["best"][100:]
        for curves in (lab.simulated(CONVERGING), lab.predicted(_GA, "refined"), lab.predicted(_GA))
    )
    rivals = {"thesis model without (4.27)": thesis}
    yield gt.Comparison("best", simulated, refined, gt.Factor(1.35), rivals=rivals, log="y")
