"""Sections 5.4.3 and 5.4.4: trading population against batch size in perceptron learning."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.optimize import minimize_scalar

import gatheory as gt
from gatheory.model.curves import Floats
from gatheory.model.schedules import optimal_batch, perceptron_beta
from gatheory.plot.charts import Chart, Trace
from gatheory.sim.observers import Samples
from gatheory.sim.runs import Runs
from gatheory.theory.batch_cost import OPTIMAL_RATIO, cost
from gatheory.theory.expansions import resized_population
from pytest_gatheory.claims import REFINED
from pytest_gatheory.claims.tools import (
    BOTH,
    Charts,
    Comparisons,
    boltzmann_ga,
    exactly,
    joined,
    refined_run,
    strictly,
)
from pytest_gatheory.declarations import Ensemble, Lab, claim, figure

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


def _costed(
    name: str, matched: int, generations: int, runs: dict[float, int]
) -> tuple[Ensemble, ...]:
    """Return a scheduled GA for each P / P0 in `runs`, with that many runs in every profile."""
    problem, sizes = (
        gt.Perceptron(279, match_population=matched),
        {round(matched * r): n for r, n in runs.items()},
    )
    return tuple(
        Ensemble(
            f"{name}_P{size}",
            _GA.but(problem=problem, population=size, generations=generations),
            runs=count,
            floor=count,
            observers=(PatternsUsed(),),
            models=(),
        )
        for size, count in sizes.items()
    )


# The thesis's optimum comes first in each.
COSTED_LARGE = _costed(
    "cost_matching240", 240, 100, {OPTIMAL_RATIO: 200, 1.5: 80, 2: 200, 4: 120, 7: 80}
)
COSTED = _costed("cost", 60, 150, {OPTIMAL_RATIO: 200, 1.25: 100, 2: 100, 4: 100, 7: 200})
_LARGER = "infinite batch, P = 163"
_RATIO: dict[str, Any] = {"x_label": "P / P₀", "log": "x"}


def _case(ensemble: Ensemble) -> str:
    return f"P = {ensemble.experiment.population}"


@figure("5.2", in_paper=2)
def fig5_2(lab: Lab) -> Charts:
    """The mean overlap with the teacher when batches follow (5.22), beside an infinite batch at
    P₀ = 60 (solid) and at P = 163 (dashed); all are simulated. The inset has the mean batch
    parameter. N = 279, mutation 0.001, strength 0.25, bit-simulated crossover."""

    def scheduled(name: str, unit: float = 1) -> list[Trace]:
        return [
            Trace(f"{name}, {_case(x)}", _case(x), lab.simulated(x)[name], symbol=symbol, unit=unit)
            for x, symbol in zip(SCHEDULED, "sD^", strict=True)
        ]

    lines = [
        Trace(f"k1, {label}", label, lab.simulated(x)["k1"], symbol="line", dashed=x is UNMATCHED)
        for label, x in {"infinite batch, P₀ = 60": MATCHED, _LARGER: UNMATCHED}.items()
    ]
    yield Chart("mean overlap", scheduled("k1") + lines, inset=Chart("λ", scheduled("batch", 279)))


def _matching(lab: Lab, name: str, gaps: tuple[float, ...]) -> Comparisons:
    """Hold the scheduled GAs against the one that they are to match, after generation 0."""
    matched, rivals = (
        lab.simulated(MATCHED)[name][1:],
        {_LARGER: lab.simulated(UNMATCHED)[name][1:]},
    )
    for ensemble, gap in zip(SCHEDULED, gaps, strict=True):
        observed = lab.simulated(ensemble)[name][1:]
        yield gt.Comparison(
            f"{name}, {_case(ensemble)}", observed, matched, gt.Percent(gap), rivals=rivals
        )


@claim("Rattray (1996), figure 5.2 and (5.22)", "equivalence", figure=fig5_2)
def optimal_batch_schedule_fig5_2(lab: Lab) -> Comparisons:
    """With the batches of (5.22), the mean overlap at P = 90, 120 and 163 follows that of an
    infinite batch at P₀ = 60."""
    yield from _matching(lab, "k1", (0.4, 0.7, 0.7))


@claim(
    "Rattray (1996), sections 5.4.3 and 5.4.4",
    "equivalence",
    figure=fig5_2,
    found="At P₀ = 60 only the mean is matched. At generation 100, P = 163 has a variance 27% "
    "higher and a q of 0.866 for 0.894. The thesis claims this for a limit, and draws only the "
    "mean.",
)
def fig5_2_same_trajectory(lab: Lab) -> Comparisons:
    """The batch schedule (5.22) gives the same dynamical trajectory as an infinite batch at P₀."""
    yield from _matching(lab, "k2", (1.4, 2.6, 4.1))
    yield from _matching(lab, "q", (0.9, 2.1, 3.5))


def _relative_cost(ratios: Floats, optimum: float = OPTIMAL_RATIO) -> Floats:
    """Return (5.23) at the batches of (5.22), over its value at the thesis's optimum.

    Another `optimum` gives a curve of the same form with its minimum there.
    """
    scale = np.log(optimum) / np.log(OPTIMAL_RATIO)
    return cost(scale / np.log(ratios)) / cost(scale / np.log(OPTIMAL_RATIO))


def _costs(lab: Lab, ensembles: tuple[Ensemble, ...]) -> gt.Estimate:
    """Return the simulated patterns of each GA, over those of the first, by P / P0."""
    optimum, *others = (lab.simulated(ensemble)["patterns"] for ensemble in ensembles)
    matched = getattr(ensembles[0].experiment.problem, "match_population", 0)
    costs = joined(others, [each.axis[0] / matched for each in others]).scaled(1 / optimum.mean)
    # The ensembles are independent, so their errors add in quadrature.
    return replace(costs, se=np.hypot(costs.se, costs.mean * optimum.se / optimum.mean))


@figure()
def batch_cost(lab: Lab) -> Charts:
    """The patterns that figure 5.2's GA uses to reach an overlap of 0.8, over those at P = e P₀.
    The line is (5.23). The thesis's own runs have P₀ = 60."""
    ratios = np.geomspace(1.25, 7, 60)
    traces = [
        Trace("(5.23)", "(5.23)", None, gt.Estimate.exact(_relative_cost(ratios), ratios)),
        Trace("cost, P₀ = 240", "P₀ = 240", _costs(lab, COSTED_LARGE)),
        Trace("cost, P₀ = 60", "P₀ = 60", _costs(lab, COSTED), symbol="s"),
    ]
    yield Chart("relative cost", traces, mark=(OPTIMAL_RATIO, "e"), **_RATIO)


def _resized_cost(overlap: float, batch: float) -> float:
    """Return the patterns for a batch of lambda / lambda_o, once (5.7) makes up for its noise."""
    variance, rate = (1 - overlap**2) / 279, np.arccos(overlap) / np.pi
    patterns = batch * optimal_batch(0.25, overlap, variance)
    beta = perceptron_beta(0.25, overlap, variance, patterns)
    return batch * resized_population(1, beta, patterns * rate * (1 - rate))  # (5.16b)


@claim(
    "Rattray (1996), (5.21), (5.23) and (5.24)",
    "approximation",
    figure=batch_cost,
    headline="With weak selection and large populations, learning from noisy batches is cheapest "
    "with e times the population P₀ that noise-free learning would use.",
    found="That holds at P₀ = 240, where 1.5, 2, 4 and 7 P₀ all cost more. At the thesis's own P₀ "
    "= 60 it does not: 4 P₀ is about 3% cheaper.",
)
def optimal_batch_cost(lab: Lab) -> Comparisons:
    """In the limit of weak selection and small finite-population terms, the patterns used follow
    (5.23), and are fewest at P = e P₀."""
    costs = _costs(lab, COSTED_LARGE)
    rivals = {f"the optimum is {x} P₀": _relative_cost(costs.axis, x) for x in (2, 4, 7)}
    expected = _relative_cost(costs.axis)
    yield gt.Comparison(
        "cost, P₀ = 240", costs, expected, gt.Percent(17.1), rivals=rivals, **_RATIO
    )
    yield strictly(
        "cost, against e P₀", costs, "above", 1, opposite="another P is as cheap", **_RATIO
    )
    # In the limit itself, (5.23) follows exactly from (5.7), and is least at (5.24).
    batches = np.array([0.5, 1, 2])
    (derived,) = exactly(batches, lambda batch: _resized_cost(0.5, batch))
    yield gt.Comparison("cost, from (5.7)", derived, cost(batches), x_label="λ / λₒ")
    cheapest = minimize_scalar(lambda batch: _resized_cost(0.5, batch), bounds=(0.1, 10))
    ratio = gt.Estimate.exact(cheapest.fun / cheapest.x, 0.5)
    yield gt.Comparison("cheapest P / P₀", ratio, OPTIMAL_RATIO, gt.Exact(1e-4), x_label="overlap")


@claim(
    "Rattray (1996), (5.23), at the settings of figure 5.2",
    "approximation",
    figure=batch_cost,
    found="At P₀ = 60 the cost is off by up to a quarter. Large populations cost less than it "
    "says, so the minimum is broad and lies nearer to 4 P₀.",
)
def optimal_batch_cost_at_60(lab: Lab) -> Comparisons:
    """The patterns used in learning follow (5.23): here at figure 5.2's P₀ = 60."""
    costs = _costs(lab, COSTED)
    expected = _relative_cost(costs.axis)
    rivals = {"the cost does not depend on P": 1}
    yield gt.Comparison("cost, P₀ = 60", costs, expected, gt.Percent(26.6), rivals=rivals, **_RATIO)
    yield gt.Comparison("cost, large P", costs[-1], 0.85 * expected[-1], gt.AtMost(), **_RATIO)


@claim("Rattray (1996), (5.21) and (5.25)", "correction")
def initial_batch_is_no_bound(lab: Lab) -> Comparisons:
    """Under the thesis's own scaling of β, the optimal batch grows to over one and a half times its
    initial size, which is therefore no upper bound."""
    initial = optimal_batch(0.25, 0, 1 / 279)
    batches = lab.simulated(SCHEDULED[2])["batch"][50:111]
    rivals = {"the first batch is a bound": initial}
    yield gt.Comparison(
        "patterns per evaluation", batches, 1.5 * initial, gt.AtLeast(), rivals=rivals
    )


@claim(REFINED, "extension")
def refined_fig5_2(lab: Lab) -> Comparisons:
    """The refined model follows learning at P = 60 and low mutation, where the thesis model is
    furthest off: the ansatz has no sites at which the right allele is lost."""
    yield from refined_run(lab, MATCHED, k1=0.1, k2=0.3, q=0.2, best=0.1)
