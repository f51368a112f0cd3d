"""Section 4.7.1: whole runs of one-max."""

from dataclasses import replace

import gatheory as gt
from gatheory.plot.charts import Chart, Trace
from pytest_gatheory.claims import REFINED
from pytest_gatheory.claims.tools import (
    BOTH,
    Charts,
    Comparisons,
    against_model,
    as_drawn,
    boltzmann_ga,
    cases_overlaid,
    excess,
    infinite_population,
    ratio,
    refined_run,
    strictly,
)
from pytest_gatheory.declarations import Ensemble, Lab, claim, figure

_GA = boltzmann_ga(
    gt.OneMax(155), gt.Uniform(), population=100, generations=150, mutation=0.005, strength=0.3
)
SMALL = Ensemble("fig4_3_P50", _GA.but(population=50), runs=1000, floor=500, models=BOTH)
LARGE = Ensemble("fig4_3_P100", _GA, runs=10_000, floor=400)


@figure("4.3")
def fig4_3(lab: Lab) -> Charts:
    """One-max at P = 50 and 100: the mean and variance of fitness, and the highest fitness.
    N = 155, mutation 0.005, strength 0.3, uniform crossover."""
    cases = {"P = 50": SMALL, "P = 100": LARGE}
    yield from cases_overlaid(lab, cases, "^s", k1="k1", k2="k2", best="highest fitness")


@claim("Rattray (1996), figure 4.3", "approximation", figure=fig4_3, found="The theory runs ahead.")
def fig4_3_onemax(lab: Lab) -> Comparisons:
    """The theory follows one-max at P = 50 and 100, with small systematic errors at 50."""
    small, large = (infinite_population(lab, ensemble) for ensemble in (SMALL, LARGE))
    yield from against_model(lab, SMALL, small, "P = 50", k1=3.5, k2=4.3, best=4.5)
    yield from against_model(lab, LARGE, large, "P = 100", k1=1.3, k2=2.7, best=1.8)
    yield strictly("theory minus κ₁, P = 50", excess(lab, SMALL, "k1")[50:], "above")


def _shape(lab: Lab, name: str, order: int, symbol: str) -> Trace:
    """Return an averaged cumulant over the matching power of the averaged variance."""
    simulated, predicted, power = lab.simulated(LARGE), lab.predicted(_GA), order / 2
    k2 = simulated["k2"]
    unit = replace(k2, mean=k2.mean**power, se=power * k2.mean ** (power - 1) * k2.se)
    theory = predicted[f"k{order}"].scaled(predicted["k2"].mean ** -power)
    return Trace(name, name, ratio(simulated[f"k{order}"], unit), theory, symbol=symbol)


@figure("4.4")
def fig4_4(lab: Lab) -> Charts:
    """Skewness and kurtosis in the runs of figure 4.3 at P = 100, as ratios of averaged
    cumulants."""
    traces = [_shape(lab, "skewness", 3, "^"), _shape(lab, "kurtosis", 4, "s")]
    yield Chart("κ₃ / κ₂^1.5 and κ₄ / κ₂²", traces)


@claim("Rattray (1996), figure 4.4", "approximation", figure=fig4_4)
def fig4_4_skewness_and_kurtosis(lab: Lab) -> Comparisons:
    """The theory also follows the skewness and the kurtosis."""
    (chart,) = fig4_4.charts(lab)
    for shape, gap in zip(chart.traces, (4.6, 13.7), strict=True):
        yield as_drawn(shape, gt.Percent(gap), rivals={"no higher cumulants": 0})


@claim(REFINED, "extension")
def refined_fig4_3(lab: Lab) -> Comparisons:
    """The refined model removes most of the error at P = 50."""
    yield from refined_run(lab, SMALL, k1=0.2, k2=0.7, q=0.6, best=0.3)
