"""Sections 5.2 and 5.3: noisy fitness, and the population that undoes it."""

from typing import Any

import numpy as np

import gatheory as gt
from gatheory.model.curves import Floats
from gatheory.plot.charts import Chart, Trace
from gatheory.theory.expansions import resized_population
from gatheory.theory.selection import Members, select, select_infinite, select_to_first_order
from gatheory.theory.weights import Fitness, boltzmann
from pytest_gatheory.claims import REFINED
from pytest_gatheory.claims.tools import (
    BOTH,
    GAUSSIAN,
    POOL,
    Charts,
    Comparisons,
    against_model,
    boltzmann_ga,
    cases_overlaid,
    exactly,
    gaussian_pool,
    joined,
    over,
    refined_run,
    side_by_side,
    steps,
    strictly,
    weigh,
)
from pytest_gatheory.declarations import Ensemble, Lab, claim, figure

_GA = boltzmann_ga(
    gt.OneMax(155), gt.BitSimulated(), population=100, generations=150, mutation=0.005, strength=0.3
)
_NOISE = "noise variance / K₂"


def _noisy(variance: float, compensated: float = 0) -> gt.Experiment:
    """Return figure 5.1's GA, with its population resized for the variance `compensated`."""
    population = round(resized_population(100, 0.3, compensated))
    return _GA.but(noise=gt.Noise(relative_variance=variance), population=population)


CLEAN = Ensemble("fig5_1_c0", _noisy(0), runs=1000, floor=300)
MEDIUM = Ensemble("fig5_1_c6", _noisy(6), runs=1000, floor=300)
HEAVY = Ensemble("fig5_1_c12", _noisy(12), runs=1000, floor=500, models=BOTH)
MEDIUM_RESIZED, HEAVY_RESIZED = (
    Ensemble(f"resized_c{c}", _noisy(c, c), runs=600, floor=300, models=()) for c in (6, 12)
)
HALF_RESIZED = Ensemble("half_resized_c12", _noisy(12, 6), runs=200, floor=200, models=())
_CASES = {"no noise": CLEAN, "σ² = 6 κ₂": MEDIUM, "σ² = 12 κ₂": HEAVY}


def _members(variance: float, beta: float = 0.3, parent: Floats = GAUSSIAN) -> Members:
    return boltzmann(parent, beta, Fitness(variance=lambda r: 0 * r + variance))


@claim("Rattray (1996), (5.3)", "self-test")
def noise_is_independent(lab: Lab) -> Comparisons:
    """Each evaluation has its own Gaussian noise, of the stated variance."""
    phenotypes = np.tile([-2.0, 2.0], (lab.repeats(10_000), 4))
    for noise in (gt.Noise(variance=9), gt.Noise(relative_variance=9 / 4)):
        errors = (weigh(lab, phenotypes, noise=noise).fitness - phenotypes) / 3
        lags, case = np.arange(8), "fixed variance" if noise.variance else "relative variance"
        (products,) = over(lags, lambda lag: np.mean(errors * np.roll(errors, lag, 1), 1))
        rivals = {"one draw for the whole generation": 1}
        yield gt.Comparison(
            f"covariance, {case}",
            products,
            lags == 0,
            rivals=rivals,
            x_label="distance between members",
        )
    (moments,) = over([1, 2, 3, 4], lambda order: np.mean(errors**order, 1))
    yield gt.Comparison(
        "moment of the noise",
        moments,
        [0, 1, 0, 3],
        rivals={"uniform noise": [0, 1, 0, 1.8]},
        x_label="order",
    )


@claim("Rattray (1996), (5.1) and (5.2)")
def noisy_selection(lab: Lab) -> Comparisons:
    """Quadrature over the noise gives the cumulants and the duplication after selection."""
    variances = (0, 3, 6, 12, 24)
    yield from side_by_side(
        POOL,
        over(variances, lambda v: gaussian_pool(lab, 8000, 10, 0.3, noise=gt.Noise(variance=v))),
        exactly(variances, lambda v: np.append(*select(_members(v), 10))),
        {"noise has no effect": exactly(variances, lambda _: np.append(*select(_members(0), 10)))},
        x_label=_NOISE,
    )


@claim("Rattray (1996), (5.4) to (5.6)", "identity")
def noise_multiplies_finite_population_terms(lab: Lab) -> Comparisons:
    """Gaussian noise has no effect on an infinite population under Boltzmann selection. It
    multiplies every 1/P term by exp((βσ)²)."""
    variances, parent = np.linspace(0, 12, 7), np.array([0, 1, -0.3, 0.4])
    clean = _members(0, parent=parent)
    infinite = np.append(select_infinite(clean), 0)
    finite = np.append(*select_to_first_order(clean, 100)) - infinite
    yield from side_by_side(
        POOL,
        exactly(
            variances, lambda v: np.append(*select_to_first_order(_members(v, parent=parent), 100))
        ),
        exactly(variances, lambda v: infinite + finite * np.exp(0.09 * v)),
        {"half the exponent": exactly(variances, lambda v: infinite + finite * np.exp(0.045 * v))},
        band=gt.Exact(1e-6),
        x_label=_NOISE,
    )


@figure("5.1", in_paper=1)
def fig5_1(lab: Lab) -> Charts:
    """One-max without noise, and with Gaussian noise of two strengths. N = 155, P = 100, mutation
    0.005, strength 0.3, bit-simulated crossover."""
    yield from cases_overlaid(lab, _CASES, "Ds^", k1="k1", k2="k2")


@claim("Rattray (1996), figure 5.1", "approximation", figure=fig5_1)
def fig5_1_noisy_onemax(lab: Lab) -> Comparisons:
    """The theory follows one-max with noise of variance 0, 6 and 12 times κ₂, and more noise gives
    worse performance."""
    rivals = {"noise has no effect": lab.predicted(CLEAN.experiment)}
    yield from against_model(lab, CLEAN, {}, "no noise", k1=0.2, k2=0.3)
    yield from against_model(lab, MEDIUM, rivals, "σ² = 6 κ₂", k1=0.7, k2=0.9)
    yield from against_model(lab, HEAVY, rivals, "σ² = 12 κ₂", k1=2.1, k2=2.3)
    means = joined([lab.simulated(each)["k1"][90] for each in _CASES.values()], [0, 6, 12])
    yield strictly("change in κ₁, generation 90", steps(means), "below", x_label=_NOISE)


@claim(
    "Rattray (1996), (5.7) and section 5.5",
    "approximation",
    found="That holds within the yardstick for K₁, K₂ and duplication. At a noise variance of 12 "
    "K₂ it holds only in part for K₃ and K₄.",
)
def resizing_one_step(lab: Lab) -> Comparisons:
    """For weak selection, P = P₀ exp((βσ)²) removes the effect of noise on every cumulant and on
    duplication: here in one round at the settings of figure 5.1, for the part that P can change."""
    variances, infinite = (0, 6, 12), np.append(select_infinite(_members(0)), 0)

    def finite_part(variance: float, compensated: float) -> Floats:
        size = round(resized_population(100, 0.3, compensated))
        return np.append(*select(_members(variance), size)) - infinite

    yield from side_by_side(
        [f"1/P part of {name}" for name in ("K₁", "K₂", "K₃", "K₄", "Σp²")],
        exactly(variances, lambda v: finite_part(v, v)),
        exactly(variances, lambda _: finite_part(0, 0)),
        {
            "no resizing": exactly(variances, lambda v: finite_part(v, 0)),
            "half the exponent": exactly(variances, lambda v: finite_part(v, v / 2)),
        },
        gaps=(3.3, 4.3, 10.9, 14.2, 3.3),
        x_label=_NOISE,
    )


@figure()
def resizing(lab: Lab) -> Charts:
    """Figure 5.1's GA under noise of variance 12 κ₂, resized by (5.7) and not, beside the
    noise-free GA that it is to match. All three are simulated."""
    size = HEAVY_RESIZED.experiment.population
    cases: dict[str, tuple[Ensemble, Any]] = {
        "no noise, P = 100": (CLEAN, {"symbol": "line"}),
        f"noise, P = {size}": (HEAVY_RESIZED, {"symbol": "^"}),
        "noise, P = 100": (HEAVY, {"symbol": "line", "dashed": True}),
    }
    for name in ("k1", "k2", "q"):
        traces = [
            Trace(f"{name}, {case}", case, lab.simulated(ensemble)[name], **style)
            for case, (ensemble, style) in cases.items()
        ]
        yield Chart(name, traces)


@claim(
    "Rattray (1996), (5.7), at the settings of figure 5.1",
    "equivalence",
    figure=resizing,
    headline="Under weak Boltzmann selection whose strength does not depend on the noise, a larger "
    "population, by a known factor, undoes Gaussian noise in the fitness.",
    found="It restores the mean, the variance and the correlation, for noise of up to 12 times the "
    "population's variance. The best member runs a little higher, being the best of more.",
)
def resizing_whole_runs(lab: Lab) -> Comparisons:
    """For weak selection, P = P₀ exp((βσ)²) maps the dynamics under Gaussian noise onto those of a
    noise-free GA with population P₀."""
    cases = (
        ("σ² = 6 κ₂", MEDIUM_RESIZED, {"no resizing": MEDIUM}, {"k1": 0.1, "k2": 0.8, "q": 0.2}),
        (
            "σ² = 12 κ₂",
            HEAVY_RESIZED,
            {"no resizing": HEAVY, "half the exponent": HALF_RESIZED},
            {"k1": 0.1, "k2": 1.1, "q": 0.5},
        ),
    )
    clean = lab.simulated(CLEAN)
    for case, ensemble, rivals, gaps in cases:
        resized = lab.simulated(ensemble)
        for name, gap in gaps.items():  # Generation 0 has had no selection, and its κ₁ and q are 0.
            wrong = {f"{rival}, {case}": lab.simulated(x)[name][1:] for rival, x in rivals.items()}
            both = resized[name][1:], clean[name][1:]
            yield gt.Comparison(f"{name}, {case}", *both, gt.Percent(gap), rivals=wrong)
    both = lab.simulated(HEAVY_RESIZED)["best"], clean["best"]
    wrong = {"the best member is no higher": clean["best"]}
    yield gt.Comparison("best, σ² = 12 κ₂", *both, gt.AtLeast(), rivals=wrong)

    # To order 1/P, which is the limit that the thesis means, the map is exact.
    def duplication(variance: float) -> float:
        size: Any = resized_population(100, 0.3, variance)
        return select_to_first_order(_members(variance), size).duplication

    noise_free = select_to_first_order(_members(0), 100).duplication
    (resized_sum,) = exactly((0, 3, 6, 12), duplication)
    yield gt.Comparison(
        "Σp², to order 1/P", resized_sum, noise_free, gt.Exact(1e-6), x_label=_NOISE
    )


@claim(REFINED, "extension")
def refined_fig5_1(lab: Lab) -> Comparisons:
    """The refined model follows one-max under the heaviest noise."""
    yield from refined_run(lab, HEAVY, k1=0.1, k2=0.2, q=0.2, best=0.2)
