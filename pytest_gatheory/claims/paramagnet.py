"""Sections 4.5.2 and 4.7.2: the random-field paramagnet, where mutation breaks the ansatz."""

import numpy as np

import gatheory as gt
from gatheory.model.curves import Floats
from gatheory.theory.ansatz import Ansatz
from gatheory.theory.sites import Sites, sites_of
from pytest_gatheory.claims import REFINED
from pytest_gatheory.claims.tools import (
    BOTH,
    Comparisons,
    against_model,
    boltzmann_ga,
    densities,
    infinite_population,
    refined_run,
)
from pytest_gatheory.declarations import Ensemble, Lab, claim

_GA = boltzmann_ga(
    gt.Paramagnet(120), gt.Uniform(), population=80, generations=150, mutation=0.001, strength=0.25
)
_ALLELES = (gt.AlleleMeans((25, 50, 75)),)
LOW = Ensemble("fig4_5", _GA, runs=5000, floor=500, observers=_ALLELES)
HIGH = Ensemble(
    "fig4_6", _GA.but(mutation=0.005), runs=5000, floor=1200, observers=_ALLELES, models=BOTH
)
SPREADING = Ensemble(
    "fig4_2",
    _GA.but(problem=gt.Paramagnet(150), generations=120, mutation=0.002),
    runs=5000,
    floor=300,
    observers=(gt.Histogram((0, 20, 40, 70, 120), -30, 30, 120, centred=True),),
)


def _ansatz_by_weight(curves: gt.Curves, generation: int, *, constrain_q: bool = True) -> Floats:
    """Fit the ansatz to the simulated K1 and q; return its mean tau and tau^2 in ten bins."""
    q = curves["q"].mean[generation] if constrain_q else None
    fitted = Ansatz(sites_of(_GA.problem)).fitted(curves["k1"].mean[generation], q)
    weights = (np.arange(100) + 0.5) / 100
    fine = Ansatz(Sites(weights, np.ones(100)), fitted.z, fitted.variance)
    return fine.moments[:2].reshape(2, 10, 10).mean(2)


def _snapshots(curves: gt.Curves, gaps: dict[int, tuple[float, float]]) -> Comparisons:
    for index, (name, label) in enumerate((("allele", "mean allele τ"), ("square", "mean of τ²"))):
        for generation, gap in gaps.items():
            one_constraint = _ansatz_by_weight(curves, generation, constrain_q=False)
            yield gt.Comparison(
                f"{label}, generation {generation}",
                curves[f"{name}_{generation}"],
                _ansatz_by_weight(curves, generation)[index],
                gt.Percent(gap[index]),
                rivals={"one constraint (x = 0)": one_constraint[index]},
                x_label="weight J",
            )


@claim("Rattray (1996), figure 4.1, (4.18) and (4.19)", "approximation")
def fig4_1_ansatz_at_low_mutation(lab: Lab) -> Comparisons:
    """At mutation rate 0.001, allele means against weight follow the maximum entropy ansatz."""
    yield from _snapshots(lab.simulated(LOW), {25: (0.8, 1.9), 50: (2.1, 3.6), 75: (7.5, 9.1)})


@claim("Rattray (1996), figure 4.1", "breakdown", "breaks down")
def fig4_1_ansatz_at_high_mutation(lab: Lab) -> Comparisons:
    """At mutation rate 0.005 the agreement is only qualitative: by generation 75 the ansatz
    overestimates τ² at the largest weights, and by at least 0.02."""
    curves = lab.simulated(HIGH)
    yield from _snapshots(curves, {25: (1.0, 4.0), 50: (3.5, 10.0), 75: (8.5, 13.7)})
    ansatz = _ansatz_by_weight(curves, 75)[1, -2:]
    yield gt.Comparison(
        "mean of τ² minus the ansatz, generation 75",
        curves["square_75"][-2:].shifted(-ansatz),
        -0.02,
        gt.AtMost(),
        rivals={"agreement": 0},
        x_label="weight J",
    )


@claim("Rattray (1996), figure 4.2", "approximation")
def fig4_2_phenotype_densities(lab: Lab) -> Comparisons:
    """Under directional selection the phenotypes move up and narrow as predicted. Each run has its
    own weights and optimum, so its histogram is centred on its own mean before averaging."""
    yield from densities(lab, SPREADING, {0: 1.3, 20: 2.9, 40: 2.2, 70: 3.3, 120: 15.4})
    yield from against_model(lab, SPREADING, infinite_population(lab, SPREADING), k1=1.2)


@claim("Rattray (1996), figure 4.5", "approximation")
def fig4_5_low_mutation(lab: Lab) -> Comparisons:
    """At mutation rate 0.001 the theory follows the paramagnet."""
    yield from against_model(
        lab, LOW, infinite_population(lab, LOW), k1=1.1, k2=1.6, q=2.5, best=2.0
    )


@claim("Rattray (1996), figure 4.6", "breakdown", "breaks down")
def fig4_6_high_mutation(lab: Lab) -> Comparisons:
    """At mutation rate 0.005 the theory breaks down: its q ends about 0.055 too low, some 8% of
    the range."""
    yield from against_model(lab, HIGH, infinite_population(lab, HIGH), k1=2.9, k2=2.3, q=8.1)
    excess = lab.simulated(HIGH)["q"].shifted(-lab.predicted(HIGH.experiment)["q"].mean)
    yield gt.Comparison(
        "q minus the theory's", excess[140:], 0.055, gt.Factor(1.02), rivals={"agreement": 0}
    )


@claim(REFINED, "approximation", "beyond")
def refined_fig4_6(lab: Lab) -> Comparisons:
    """The refined model follows the paramagnet where the ansatz breaks down."""
    yield from refined_run(lab, HIGH, k1=0.1, k2=0.2, q=0.2, best=0.2)
