"""Sections 7.3 and 7.4: diploids, without dominance and with a binary dominance map."""

import numpy as np

import gatheory as gt
from gatheory.model.curves import Floats
from gatheory.plot.charts import Chart, Trace
from gatheory.theory import expansions
from gatheory.theory.recording import diploid_mean_fitness
from gatheory.theory.selection import select
from gatheory.theory.weights import boltzmann
from pytest_gatheory.claims import REFINED
from pytest_gatheory.claims.tools import (
    BOTH,
    GAUSSIAN,
    POOL,
    Charts,
    Comparisons,
    against_model,
    boltzmann_ga,
    breed,
    exactly,
    excess,
    gaussian_pool,
    minus,
    over,
    refined_run,
    side_by_side,
    strictly,
    trace,
)
from pytest_gatheory.declarations import Ensemble, Lab, claim, figure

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
SMALL = Ensemble("fig7_2_P50", _DOMINANT, runs=600, floor=300, models=BOTH)
LARGE = Ensemble("fig7_2_P100", _DOMINANT.but(population=100), runs=400, floor=400)
_SAME = "haploid with the same P and strength"


def _exact(beta: float, size: int, *, diploid: bool = True) -> Floats:
    return select(boltzmann(GAUSSIAN, beta, diploid=diploid), size).cumulants


@claim("Rattray (1996), section 7.2", "self-test")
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


@claim("Rattray (1996), (7.8)", "correction")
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


@figure("7.1")
def fig7_1(lab: Lab) -> Charts:
    """The gametes of a diploid GA without dominance (P = 50, strength 0.5) with their theory,
    beside a haploid GA (P = 100, strength 0.25). N = 155, mutation 0.002, bit-simulated
    crossover."""
    for name in ("k1", "k2"):
        haploid = Trace(f"{name}, haploid", "haploid", lab.simulated(HAPLOID)[name], symbol="s")
        yield Chart(name, [trace(lab, PLAIN, name, "diploid", symbol="^"), haploid])


@claim("Rattray (1996), figure 7.1", "approximation", figure=fig7_1)
def fig7_1_no_dominance(lab: Lab) -> Comparisons:
    """The theory follows a diploid GA without dominance."""
    rivals = {_SAME: lab.predicted(_HAPLOID)}
    yield from against_model(lab, PLAIN, rivals, "diploid", k1=0.6, k2=0.5)


@claim("Rattray (1996), figure 7.1 and section 7.3.1", "equivalence", figure=fig7_1)
def fig7_1_like_a_haploid(lab: Lab) -> Comparisons:
    """That diploid is nearly a haploid with twice the population and half the strength."""
    diploid, haploid = lab.simulated(PLAIN), lab.simulated(HAPLOID)
    for name, gap in {"k1": 1.2, "k2": 0.8}.items():
        rivals = {_SAME: lab.predicted(_HAPLOID)[name]}
        both = diploid[name], haploid[name]
        yield gt.Comparison(f"{name}, haploid", *both, gt.Percent(gap), rivals=rivals)


@figure("7.2")
def fig7_2(lab: Lab) -> Charts:
    """A diploid GA with a binary dominance map, in which 78 of N = 155 sites favour +1. Mutation
    0.002, strength 0.4, bit-simulated crossover."""
    drawn = {
        "mean_fitness": ("mean fitness / N", "s", 155),
        "k1": ("K₁ / N", "D", 155),
        "q": ("q", "^", 1),
        "H": ("H / N", "v", 155),
        "Q": ("Q", "+", 1),
    }
    for case, ensemble in {"P = 50": SMALL, "P = 100": LARGE}.items():
        traces = [
            trace(lab, ensemble, name, case, label, symbol=symbol, unit=unit)
            for name, (label, symbol, unit) in drawn.items()
        ]
        yield Chart("per site", traces, title=case)


def _no_dominance(lab: Lab, ensemble: Ensemble) -> dict[str, gt.Curves]:
    return {"no dominance": lab.predicted(ensemble.experiment.but(problem=gt.Diploid(155)))}


@claim("Rattray (1996), figure 7.2 and section 7.4.5", "approximation", figure=fig7_2)
def fig7_2_dominance_map(lab: Lab) -> Comparisons:
    """With a random dominance map and P = 100, the theory follows the mean fitness, K₁, q, H and Q.
    Q is driven negative, which lifts the mean fitness above K₁."""
    gaps = {"k1": 0.3, "mean_fitness": 0.6, "q": 1.3, "H": 7.9, "Q": 4.5}
    yield from against_model(lab, LARGE, _no_dominance(lab, LARGE), "P = 100", "thesis", **gaps)
    curves = lab.simulated(LARGE)
    yield strictly("Q, sign", curves["Q"][20:], "below")
    yield strictly(
        "mean fitness minus K₁", minus(curves["mean_fitness"], curves["k1"])[40:], "above"
    )


@claim(
    "Rattray (1996), figure 7.2 and section 7.4.5",
    "approximation",
    figure=fig7_2,
    found="The disagreement is real, but within the yardstick of this panel. H ends about 4 above "
    "its prediction, and is off by up to 43% of its own small range.",
)
def fig7_2_small_population(lab: Lab) -> Comparisons:
    """At P = 50 the theory follows too, with some disagreement in the later stages."""
    gaps = {"k1": 2.0, "mean_fitness": 2.5, "q": 3.3, "H": 43.4, "Q": 9.8}
    yield from against_model(lab, SMALL, _no_dominance(lab, SMALL), "P = 50", "thesis", **gaps)
    yield strictly("theory minus H", excess(lab, SMALL, "H")[140:], "below", -1.5)


@claim("Rattray (1996), (7.11)", "correction")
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


@claim(REFINED, "extension")
def refined_fig7_2(lab: Lab) -> Comparisons:
    """The refined model follows the dominance map at P = 50 too."""
    yield from refined_run(lab, SMALL, k1=0.2, k2=0.3, q=0.2, H=1.8, Q=1.5, best=0.3)
