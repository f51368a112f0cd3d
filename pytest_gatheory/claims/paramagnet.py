"""Sections 4.5.2 and 4.7.2: the random-field paramagnet, where mutation breaks the ansatz."""

from itertools import product
from typing import Any

import numpy as np

import gatheory as gt
from gatheory.model.curves import Floats
from gatheory.plot.charts import Chart, Trace
from gatheory.theory.ansatz import Ansatz
from gatheory.theory.sites import Sites, sites_of
from pytest_gatheory.claims import REFINED
from pytest_gatheory.claims.tools import (
    BOTH,
    Charts,
    Comparisons,
    against_model,
    as_drawn,
    boltzmann_ga,
    excess,
    histograms,
    infinite_population,
    moments_overlaid,
    refined_run,
    steps,
    strictly,
)
from pytest_gatheory.declarations import Ensemble, Lab, claim, figure

_GA = boltzmann_ga(
    gt.Paramagnet(120), gt.Uniform(), population=80, generations=150, mutation=0.001, strength=0.25
)
_ALLELES = (gt.AlleleMeans((25, 50, 75)),)
LOW = Ensemble("fig4_5", _GA, runs=5000, floor=500, observers=_ALLELES)
HIGH = Ensemble(
    "fig4_6", _GA.but(mutation=0.005), runs=5000, floor=4000, observers=_ALLELES, models=BOTH
)
SPREADING = Ensemble(
    "fig4_2",
    _GA.but(problem=gt.Paramagnet(150), generations=120, mutation=0.002),
    runs=5000,
    floor=300,
    observers=(gt.Histogram((0, 20, 40, 70, 120), -25, 85, 110),),
)


def _ansatz_by_weight(curves: gt.Curves, generation: int, *, constrain_q: bool = True) -> Floats:
    """Fit the ansatz to the simulated K1 and q; return its mean tau and tau^2 in ten bins."""
    q = curves["q"].mean[generation] if constrain_q else None
    fitted = Ansatz(sites_of(_GA.problem)).fitted(curves["k1"].mean[generation], q)
    weights = (np.arange(100) + 0.5) / 100
    fine = Ansatz(Sites(weights, np.ones(100)), fitted.z, fitted.variance)
    return fine.moments[:2].reshape(2, 10, 10).mean(2)


def _snapshot(
    lab: Lab, ensemble: Ensemble, generation: int, *, constrain_q: bool = True
) -> list[Trace]:
    """Return the mean allele and its square against weight, with the ansatz for each."""
    curves, case = (
        lab.simulated(ensemble),
        f"{ensemble.experiment.mutation_rate} at generation {generation}",
    )
    ansatz = _ansatz_by_weight(curves, generation, constrain_q=constrain_q)
    traces = []
    for line, name, label in zip(ansatz, ("allele", "square"), ("mean τ", "mean τ²"), strict=True):
        observed = curves[f"{name}_{generation}"]
        both = observed, gt.Estimate.exact(line, observed.axis)
        style: Any = {"symbol": "histogram", "dashed": name == "square"}
        traces.append(Trace(f"{label}, mutation {case}", label, *both, **style))
    return traces


def _snapshots(lab: Lab, ensemble: Ensemble, gaps: dict[int, tuple[float, float]]) -> Comparisons:
    for generation, pair in gaps.items():
        drawn, simpler = (
            _snapshot(lab, ensemble, generation, constrain_q=x) for x in (True, False)
        )
        for shown, rival, gap in zip(drawn, simpler, pair, strict=True):
            rivals = {"one constraint (x = 0)": rival.theory}
            yield as_drawn(shown, gt.Percent(gap), rivals=rivals, x_label="weight J")


@figure("4.1")
def fig4_1(lab: Lab) -> Charts:
    """The mean allele τ (solid) and its square (dashed) against a site's weight, in the runs of
    figures 4.5 (above) and 4.6 (below). Histograms are simulated, and curves are the maximum
    entropy ansatz at the simulated κ₁ and q."""
    for ensemble, generation in product((LOW, HIGH), (25, 50, 75)):
        title = f"mutation {ensemble.experiment.mutation_rate}, generation {generation}"
        yield Chart(
            "τ and τ²", _snapshot(lab, ensemble, generation), x_label="weight J", title=title
        )


@claim(
    "Rattray (1996), figure 4.1, (4.18) and (4.19)",
    "approximation",
    figure=fig4_1,
    found="That is within the yardstick at generations 25 and 50, but not at 75.",
)
def fig4_1_ansatz_at_low_mutation(lab: Lab) -> Comparisons:
    """At mutation rate 0.001, allele means against weight follow the maximum entropy ansatz."""
    yield from _snapshots(lab, LOW, {25: (0.8, 1.9), 50: (2.1, 3.6), 75: (7.5, 9.1)})


@claim("Rattray (1996), figure 4.1 and section 4.5.2", "breakdown", figure=fig4_1)
def fig4_1_ansatz_at_high_mutation(lab: Lab) -> Comparisons:
    """At mutation rate 0.005 the agreement is eventually only qualitative: the ansatz overestimates
    the mean allele at the largest weights."""
    yield from _snapshots(lab, HIGH, {25: (1.0, 4.0), 50: (3.5, 10.0), 75: (8.5, 13.7)})
    curves = lab.simulated(HIGH)
    largest, ansatz = curves["allele_75"][-1], _ansatz_by_weight(curves, 75)[0, -1]
    yield strictly("mean τ, generation 75", largest, "below", ansatz, x_label="weight J")


@figure("4.2")
def fig4_2(lab: Lab) -> Charts:
    """The phenotype distribution under directional selection, simulated only. N = 150, P = 80,
    mutation 0.002, strength 0.25, uniform crossover, weights uniform from 0 to 1. Each run has its
    own weights, and so its own optimum."""
    yield histograms(lab, SPREADING, mark=(75, "mean optimum"))


@claim("Rattray (1996), figure 4.2 and section 4.7", "qualitative", figure=fig4_2)
def fig4_2_phenotype_densities(lab: Lab) -> Comparisons:
    """Under directional selection the population gains fitness and loses entropy: from each
    snapshot to the next, its mean and its correlation rise and its variance falls."""
    curves, snapshots = lab.simulated(SPREADING), list(SPREADING.observers[0].generations)
    yield strictly("change in κ₁", steps(curves["k1"][snapshots]), "above")
    yield strictly("change in q", steps(curves["q"][snapshots]), "above")
    yield strictly("change in κ₂", steps(curves["k2"][snapshots]), "below")


@figure("4.5")
def fig4_5(lab: Lab) -> Charts:
    """The paramagnet at mutation rate 0.001. N = 120, P = 80, strength 0.25, uniform crossover,
    weights uniform from 0 to 1."""
    yield moments_overlaid(lab, LOW)


@claim("Rattray (1996), figure 4.5", "approximation", figure=fig4_5)
def fig4_5_low_mutation(lab: Lab) -> Comparisons:
    """At mutation rate 0.001 the theory follows the paramagnet."""
    yield from against_model(lab, LOW, infinite_population(lab, LOW), k1=1.1, k2=1.6, q=2.5)


@figure("4.6")
def fig4_6(lab: Lab) -> Charts:
    """The paramagnet of figure 4.5, at mutation rate 0.005."""
    yield moments_overlaid(lab, HIGH)


@claim(
    "Rattray (1996), figure 4.6 and section 4.7.2",
    "breakdown",
    figure=fig4_6,
    found="Its q ends more than 0.04 too low.",
)
def fig4_6_high_mutation(lab: Lab) -> Comparisons:
    """At mutation rate 0.005 the theory is no longer accurate for the paramagnet."""
    yield from against_model(lab, HIGH, infinite_population(lab, HIGH), k1=2.9, k2=2.3, q=8.1)
    yield strictly("theory minus q", excess(lab, HIGH, "q")[140:], "below", -0.04)


@claim(REFINED, "extension")
def refined_fig4_6(lab: Lab) -> Comparisons:
    """The refined model follows the paramagnet where the ansatz breaks down."""
    yield from refined_run(lab, HIGH, k1=0.1, k2=0.2, q=0.2, best=0.2)
