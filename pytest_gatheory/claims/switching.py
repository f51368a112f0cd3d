"""Section 7.5: a fitness measure that changes."""

import numpy as np

import gatheory as gt
from gatheory.model.schedules import directional_beta
from gatheory.plot.charts import Chart, Trace
from gatheory.theory.ansatz import Ansatz
from gatheory.theory.bit_simulated import select_sites
from gatheory.theory.sites import genotypes_of, sites_of
from pytest_gatheory.claims import REFINED
from pytest_gatheory.claims.tools import (
    BOTH,
    Charts,
    Comparisons,
    against_model,
    boltzmann_ga,
    refined_run,
    trace,
)
from pytest_gatheory.declarations import Ensemble, Lab, claim, figure

_LENGTH, _FLIP = 155, 70
_GA = boltzmann_ga(
    gt.Switching(_LENGTH, flip_at=_FLIP, flip_count=30),
    gt.BitSimulated(),
    population=200,
    generations=200,
    mutation=0.001,
    strength=0.2,
)
SWITCHING = Ensemble("fig7_3", _GA, runs=800, floor=800, models=BOTH)


def _forgetful(theory: gt.Curves) -> gt.Curves:
    """Continue after the flip with K1 and q alone, as if the problem were one-max again."""
    k1, q = theory["k1"].mean.copy(), theory["q"].mean.copy()
    sites, gamma = sites_of(gt.OneMax(_LENGTH)), 1 - 2 * _GA.mutation_rate
    ansatz, genotypes = Ansatz(sites), genotypes_of(gt.OneMax(_LENGTH), sites)
    for now in range(_FLIP, _GA.generations):
        ansatz = ansatz.fitted(k1[now], q[now])
        beta = directional_beta(0.2, _LENGTH * (1 - q[now]))
        mean, square = np.ravel(
            select_sites(genotypes, sites.counts, *ansatz.nodes, beta, _GA.population)
        )
        k1[now + 1], q[now + 1] = gamma * _LENGTH * mean, gamma**2 * square
    return gt.Curves({"k1": gt.Estimate.exact(k1), "q": gt.Estimate.exact(q)})


@figure("7.3")
def fig7_3(lab: Lab) -> Charts:
    """A haploid GA in which 30 of N = 155 weights flip at generation 70. O and Q exist from then
    on. P = 200, mutation 0.001, strength 0.2, bit-simulated crossover."""
    simulated, theory = lab.simulated(SWITCHING), lab.predicted(_GA)

    def after_flip(name: str, symbol: str) -> Trace:
        return Trace(name, name, simulated[name][_FLIP:], theory[name][_FLIP:], symbol=symbol)

    yield Chart(
        "K₁ and O", [trace(lab, SWITCHING, "k1", label="K₁", symbol="s"), after_flip("O", "^")]
    )
    yield Chart(
        "q and Q", [trace(lab, SWITCHING, "q", label="q", symbol="D"), after_flip("Q", "+")]
    )


@claim("Rattray (1996), figure 7.3 and (7.31) to (7.34)", "approximation", figure=fig7_3)
def fig7_3_switching(lab: Lab) -> Comparisons:
    """When 30 weights flip at generation 70, four constraints follow K₁, O, q and Q."""
    rivals = {"forgetting O and Q": _forgetful(lab.predicted(_GA))}
    yield from against_model(lab, SWITCHING, rivals, k1=2.1, O=2.6, q=2.1, Q=2.2)


@claim(REFINED, "extension")
def refined_fig7_3(lab: Lab) -> Comparisons:
    """The refined model follows the transient after the flip."""
    yield from refined_run(lab, SWITCHING, k1=0.0, O=0.1, q=0.1, Q=0.1)
