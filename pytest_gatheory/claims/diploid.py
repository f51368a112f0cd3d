"""Sections 7.3 and 7.4: diploids, without dominance and with a binary dominance map."""

import numpy as np

import gatheory as gt
from gatheory.model.curves import Floats
from gatheory.theory import expansions
from gatheory.theory.recording import diploid_mean_fitness
from gatheory.theory.selection import select
from gatheory.theory.weights import boltzmann
from pytest_gatheory.claims import REFINED
from pytest_gatheory.claims.tools import (
    BOTH,
    GAUSSIAN,
    POOL,
    Comparisons,
    against_model,
    boltzmann_ga,
    breed,
    exactly,
    gaussian_pool,
    over,
    refined_run,
    side_by_side,
)
from pytest_gatheory.declarations import Ensemble, Lab, claim

_GA = boltzmann_ga(
    gt.Diploid(155), gt.BitSimulated(), population=50, generations=150, mutation=0.002, strength=0.5
)
_HAPLOID = _GA.but(problem=gt.OneMax(155))
_DOMINANT = _GA.but(
    problem=gt.Diploid(155, dominant_sites=78), generations=200, selection=gt.Boltzmann(0.4)
)
PLAIN = Ensemble("fig7_1_diploid", _GA, runs=1000, floor=200)
HAPLOID = Ensemble(
    "fig7_1_haploid",
    _HAPLOID.but(population=100, selection=gt.Boltzmann(0.25)),
    runs=1000,
    floor=200,
)
SMALL = Ensemble("fig7_2_P50", _DOMINANT, runs=600, floor=200, models=BOTH)
LARGE = Ensemble("fig7_2_P100", _DOMINANT.but(population=100), runs=400)


def _exact(beta: float, size: int, *, diploid: bool = True) -> Floats:
    return select(boltzmann(GAUSSIAN, beta, diploid=diploid), size).cumulants


@claim("Rattray (1996), section 7.2")
def gametes_fuse_at_random(lab: Lab) -> Comparisons:
    """Gametes fuse at random, and not with their siblings. From two all-plus and two all-minus
    gametes, the share of heterozygous sites then has mean 2/3 and mean square (5 + 1/N)/9."""
    length = 40
    start = np.outer([1, 1, -1, -1], np.ones(length))
    # With +1 dominant everywhere and K1 = 0, the mean fitness counts the heterozygous sites.
    problem, crossover = gt.Diploid(length, dominant_sites=length), gt.Uniform(paired=True)
    runs = breed(
        lab, start, 20_000, problem=problem, selection=gt.NoSelection(), crossover=crossover
    )
    yield gt.Comparison(
        "share of heterozygous sites",
        over([1, 2], lambda order: (runs["mean_fitness"][:, 1] / length) ** order)[0],
        [2 / 3, (5 + 1 / length) / 9],
        rivals={"siblings fuse": 2 / 3},
        x_label="moment",
    )


@claim("Rattray (1996), (7.2) to (7.5)")
def diploid_selection(lab: Lab) -> Comparisons:
    """Quadrature gives the cumulants of the gametes after selection among five diploids. A haploid
    with twice the population and half the strength is not quite the same."""
    betas = (0, 0.5, 1, 1.5, 2)
    yield from side_by_side(
        POOL[:4],
        over(betas, lambda beta: gaussian_pool(lab, 20_000, 10, beta, problem=gt.Diploid(1))),
        exactly(betas, lambda beta: _exact(beta, 5)),
        {
            "haploid with 2P and β/2": exactly(
                betas, lambda beta: _exact(beta / 2, 10, diploid=False)
            )
        },
        x_label="strength β",
    )


@claim("Rattray (1996), (7.8)", "approximation", "differs")
def diploid_series(lab: Lab) -> Comparisons:
    """The weak selection series (7.8) hold with 1 - 1/P in the gain of (7.8a), where the thesis
    prints 1 - 1/2P."""
    betas, size = np.linspace(0, 0.2, 6), 20
    yield from side_by_side(
        POOL[:3],
        exactly(betas, lambda beta: _exact(beta, size)),
        exactly(betas, lambda beta: expansions.diploid(GAUSSIAN, beta, size)),
        {"(7.8a) as printed": [betas / 2 * (1 - 0.5 / size)]},
        gaps=(0.1, 3.9, 2.9),
        x_label="strength β",
    )


@claim("Rattray (1996), figure 7.1", "approximation")
def fig7_1_no_dominance(lab: Lab) -> Comparisons:
    """The theory follows a diploid GA without dominance."""
    rivals = {"haploid with the same P and strength": lab.predicted(_HAPLOID.but(generations=150))}
    yield from against_model(lab, PLAIN, rivals, k1=0.6, k2=0.5, q=0.4)


@claim("Rattray (1996), figure 7.1 and section 7.3.1", "equivalence")
def fig7_1_like_a_haploid(lab: Lab) -> Comparisons:
    """That diploid is nearly a haploid with twice the population and half the strength."""
    diploid, haploid, rival = (
        lab.simulated(PLAIN),
        lab.simulated(HAPLOID),
        lab.predicted(_HAPLOID, "refined"),
    )
    for name, gap in {"k1": 1.2, "k2": 0.8, "q": 0.8}.items():
        rivals = {"haploid with the same P and strength": rival[name]}
        yield gt.Comparison(name, diploid[name], haploid[name], gt.Percent(gap), rivals=rivals)


@claim("Rattray (1996), figure 7.2", "approximation")
def fig7_2_dominance_map(lab: Lab) -> Comparisons:
    """With a random dominance map and P = 100, the theory follows K₁, H, q, Q and the mean fitness.
    Q goes negative."""
    rivals = {
        "no dominance": lab.predicted(LARGE.experiment.but(problem=gt.Diploid(155)), "refined")
    }
    yield from against_model(lab, LARGE, rivals, k1=0.3, mean_fitness=0.6, q=1.3, H=7.9, Q=4.5)
    later = lab.simulated(LARGE)["Q"][40:]
    yield gt.Comparison("Q, sign", later, -0.03, gt.AtMost(), rivals={"Q is not negative": 0})


@claim("Rattray (1996), figure 7.2 and section 7.4.5", "breakdown", "breaks down")
def fig7_2_small_population(lab: Lab) -> Comparisons:
    """At P = 50 the theory goes astray in the later stages, most of all in H, which ends about 4
    above its prediction."""
    rivals = {"no dominance": lab.predicted(_DOMINANT.but(problem=gt.Diploid(155)), "refined")}
    yield from against_model(lab, SMALL, rivals, k1=2.0, mean_fitness=2.5, q=3.3, H=43.4, Q=9.8)
    excess = lab.simulated(SMALL)["H"].shifted(-lab.predicted(_DOMINANT)["H"].mean)
    yield gt.Comparison(
        "H minus the theory's", excess[190:], 4, gt.Factor(1.05), rivals={"agreement": 0}
    )


@claim("Rattray (1996), (7.11)", finding="differs")
def mean_diploid_fitness(lab: Lab) -> Comparisons:
    """The mean fitness is K₁ + (Σh - N Q)/2. As printed, (7.11) lacks the factor N."""
    curves = lab.simulated(SMALL)
    k1, signed_q = curves["k1"].mean, curves["Q"].mean
    corrected, printed = (
        [diploid_mean_fitness(*state, length, 1) for state in zip(k1, signed_q, strict=True)]
        for length in (155, 1)
    )
    yield gt.Comparison(
        "mean_fitness", curves["mean_fitness"], corrected, rivals={"(7.11) as printed": printed}
    )


@claim(REFINED, "approximation", "beyond")
def refined_fig7_2(lab: Lab) -> Comparisons:
    """The refined model follows the dominance map at P = 50 too."""
    yield from refined_run(lab, SMALL, k1=0.4, k2=0.5, q=0.4, H=3.6, Q=3.5, best=0.3)
