"""Section 4.7.1: whole runs of one-max."""

from dataclasses import replace

import gatheory as gt
from pytest_gatheory.claims import REFINED
from pytest_gatheory.claims.tools import (
    BOTH,
    Comparisons,
    against_model,
    boltzmann_ga,
    infinite_population,
    ratio,
    refined_run,
)
from pytest_gatheory.declarations import Ensemble, Lab, claim

_GA = boltzmann_ga(
    gt.OneMax(155), gt.Uniform(), population=100, generations=150, mutation=0.005, strength=0.3
)
SMALL = Ensemble("fig4_3_P50", _GA.but(population=50), runs=1000, floor=500, models=BOTH)
LARGE = Ensemble("fig4_3_P100", _GA, runs=10_000, floor=400)


@claim("Rattray (1996), figure 4.3", "approximation")
def fig4_3_onemax(lab: Lab) -> Comparisons:
    """The theory follows one-max at P = 50 and 100, with small systematic errors at 50."""
    yield from against_model(
        lab,
        SMALL,
        infinite_population(lab, SMALL),
        "P = 50",
        k1=3.5,
        k2=4.3,
        q=4.1,
        best=4.5,
    )
    yield from against_model(
        lab,
        LARGE,
        infinite_population(lab, LARGE),
        "P = 100",
        k1=1.3,
        k2=2.7,
        q=2.5,
        best=1.8,
    )


@claim("Rattray (1996), figure 4.4", "approximation")
def fig4_4_skewness_and_kurtosis(lab: Lab) -> Comparisons:
    """The theory follows the skewness and kurtosis, as ratios of averaged cumulants. It has too
    little skew early on, because (4.9c) drops a term."""
    simulated, predicted = lab.simulated(LARGE), lab.predicted(_GA)
    variance = simulated["k2"]
    for name, order, gap in (("skewness", 3, 4.6), ("kurtosis", 4, 13.7)):
        power = order / 2
        unit = replace(
            variance,
            mean=variance.mean**power,
            se=power * variance.mean ** (power - 1) * variance.se,
        )
        yield gt.Comparison(
            name,
            ratio(simulated[f"k{order}"], unit),
            predicted[f"k{order}"].mean / predicted["k2"].mean ** power,
            gt.Percent(gap),
            rivals={"zero higher cumulants": 0},
        )


@claim(REFINED, "approximation", "beyond")
def refined_fig4_3(lab: Lab) -> Comparisons:
    """The refined model removes most of the error at P = 50."""
    yield from refined_run(lab, SMALL, k1=0.4, k2=0.7, q=0.6, best=0.4)
