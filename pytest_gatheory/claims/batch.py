"""Sections 5.4.3 and 5.4.4: trading population against batch size in perceptron learning."""

from dataclasses import dataclass

import numpy as np

import gatheory as gt
from gatheory.model.schedules import optimal_batch
from gatheory.sim.observers import Samples
from gatheory.sim.runs import Runs
from pytest_gatheory.claims import REFINED
from pytest_gatheory.claims.tools import BOTH, Comparisons, boltzmann_ga, refined_run
from pytest_gatheory.declarations import Ensemble, Lab, claim

_GA = boltzmann_ga(
    gt.Perceptron(279),
    gt.BitSimulated(),
    population=60,
    generations=250,
    mutation=0.001,
    strength=0.25,
)
_SCHEDULED = _GA.but(problem=gt.Perceptron(279, match_population=60), population=163)


@dataclass(frozen=True)
class PatternsUsed:
    """Counts the patterns that a run uses until its mean overlap is 0.8, or until it ends."""

    generations: tuple[int, ...] = ()

    def measure(self, runs: Runs) -> Samples:
        learning = np.maximum.accumulate(runs["k1"], 1) < 0.8
        size = runs.experiment.population
        yield (
            "patterns",
            np.array([size]),
            size * np.sum(runs["batch"] * learning, 1, keepdims=True),
        )


MATCHED = Ensemble("fig5_2_P60_inf", _GA, runs=600, floor=300, models=BOTH)
UNMATCHED = Ensemble("fig5_2_P163_inf", _GA.but(population=163), runs=200)
SCHEDULED = tuple(
    Ensemble(f"fig5_2_P{size}_scheduled", _SCHEDULED.but(population=size), runs=200)
    for size in (90, 120, 163)
)
COSTED = tuple(
    Ensemble(
        f"cost_P{size}",
        _SCHEDULED.but(population=size, generations=150),
        runs=runs,
        floor=floor,
        observers=(PatternsUsed(),),
        models=(),
    )
    for size, runs, floor in (
        (75, 200, 150),
        (120, 200, 60),
        (163, 1000, 250),
        (240, 1000, 250),
        (420, 200, 60),
        (1200, 60, 50),
    )
)


@claim("Rattray (1996), figure 5.2 and (5.22)", "equivalence")
def optimal_batch_schedule_fig5_2(lab: Lab) -> Comparisons:
    """The batch schedule (5.22) maps populations of 90, 120 and 163 onto the infinite-batch curve
    of P₀ = 60."""
    matched, rivals = (
        lab.simulated(MATCHED)["k1"],
        {"infinite batch at P = 163": lab.simulated(UNMATCHED)["k1"]},
    )
    for ensemble, gap in zip(SCHEDULED, (0.4, 0.7, 0.7), strict=True):
        label = f"mean overlap, P = {ensemble.experiment.population}"
        yield gt.Comparison(
            label, lab.simulated(ensemble)["k1"], matched, gt.Percent(gap), rivals=rivals
        )


@claim("Rattray (1996), (5.23) and (5.24)", "approximation")
def optimal_batch_cost(lab: Lab) -> Comparisons:
    """P = e P₀ is within 10% of the fewest simulated patterns to reach overlap 0.8. The minimum is
    broad and lies nearer to 4 P₀; 1.25 P₀ and 20 P₀ are both dearer."""
    costs = {
        ensemble.experiment.population: lab.simulated(ensemble)["patterns"] for ensemble in COSTED
    }
    optimum = costs.pop(163)
    ratios = np.array(list(costs)) / 60
    relative = np.hstack([cost.mean for cost in costs.values()]) / optimum.mean
    errors = np.hypot(
        np.hstack([cost.se / cost.mean for cost in costs.values()]), optimum.se / optimum.mean
    )
    skews = np.hstack([cost.skew for cost in costs.values()])
    rivals = {
        "larger batches are always cheaper": np.where(ratios == 1.25, 1, np.nan),
        "smaller batches are always cheaper": np.where(ratios == 20, 1, np.nan),
        "4 P₀ is a fifth cheaper": np.where(ratios == 4, 0.8, np.nan),
    }
    yield gt.Comparison(
        "patterns, relative to P = e P₀",
        gt.Estimate(
            ratios, relative, relative * errors, skews, min(cost.runs for cost in costs.values())
        ),
        1 / 1.1,
        gt.AtLeast(),
        rivals=rivals,
        beside={"(5.23)": ratios / np.log(ratios) / np.e},
        x_label="P / P₀",
        log="x",
    )


@claim("Rattray (1996), (5.21) and (5.25)", "breakdown", "differs")
def initial_batch_is_no_bound(lab: Lab) -> Comparisons:
    """Under the thesis's own scaling of β, the optimal batch grows to over one and a half times its
    initial size, which is therefore no upper bound."""
    initial = optimal_batch(0.25, 0, 1 / 279)
    batches = lab.simulated(SCHEDULED[2])["batch"][50:111]
    yield gt.Comparison(
        "patterns per evaluation",
        batches,
        1.5 * initial,
        gt.AtLeast(),
        rivals={"the initial batch": initial},
    )


@claim(REFINED, "approximation", "beyond")
def refined_fig5_2(lab: Lab) -> Comparisons:
    """The refined model follows learning at P = 60 and low mutation, where the thesis model is
    furthest off: the ansatz has no sites at which the right allele is lost."""
    yield from refined_run(lab, MATCHED, k1=0.3, k2=0.3, q=0.2, best=0.1)
