"""Sections 5.2 and 5.3: noisy fitness, and the population that undoes it."""

import numpy as np

import gatheory as gt
from gatheory.model.curves import Floats
from gatheory.theory.expansions import resized_population
from gatheory.theory.selection import Members, select, select_infinite, select_to_first_order
from gatheory.theory.weights import Fitness, boltzmann
from pytest_gatheory.claims import REFINED
from pytest_gatheory.claims.tools import (
    BOTH,
    GAUSSIAN,
    POOL,
    Comparisons,
    against_model,
    boltzmann_ga,
    exactly,
    gaussian_pool,
    over,
    refined_run,
    side_by_side,
    weigh,
)
from pytest_gatheory.declarations import Ensemble, Lab, claim

_GA = boltzmann_ga(
    gt.OneMax(155), gt.BitSimulated(), population=100, generations=150, mutation=0.005, strength=0.3
)
_NOISE = "noise variance / K₂"


def _noisy(name: str, variance: float, compensated: float = 0) -> Ensemble:
    """Return figure 5.1's GA, with its population resized for the variance `compensated`."""
    population = round(resized_population(100, 0.3, compensated))
    experiment = _GA.but(noise=gt.Noise(relative_variance=variance), population=population)
    if compensated:
        return Ensemble(name, experiment, runs=1000, floor=200, models=())
    return Ensemble(
        name,
        experiment,
        runs=1000,
        floor=500 if variance == 12 else 200,
        models=BOTH if variance == 12 else ("thesis",),
    )


CLEAN, MEDIUM, HEAVY = (_noisy(f"fig5_1_c{variance}", variance) for variance in (0, 6, 12))
MEDIUM_RESIZED, HEAVY_RESIZED = (_noisy(f"resized_c{c}", c, c) for c in (6, 12))
HALF_RESIZED = _noisy("half_resized_c12", 12, 6)


def _members(variance: float, beta: float = 0.3, parent: Floats = GAUSSIAN) -> Members:
    return boltzmann(parent, beta, Fitness(variance=lambda r: 0 * r + variance))


@claim("Rattray (1996), (5.3)")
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


@claim("Rattray (1996), figure 5.1", "approximation")
def fig5_1_noisy_onemax(lab: Lab) -> Comparisons:
    """The theory follows one-max with noise of variance 0, 6 and 12 times κ₂."""
    rivals = {"noise has no effect": lab.predicted(_GA)}
    yield from against_model(lab, CLEAN, {}, "no noise", k1=0.2, k2=0.3, q=0.2)
    yield from against_model(lab, MEDIUM, rivals, "σ² = 6 κ₂", k1=0.7, k2=0.9, q=0.9)
    yield from against_model(lab, HEAVY, rivals, "σ² = 12 κ₂", k1=2.1, k2=2.3, q=2.2)


@claim("Rattray (1996), (5.7)", "approximation")
def resizing_one_step(lab: Lab) -> Comparisons:
    """In one round of selection, P = P₀ exp((βσ)²) restores every cumulant and the duplication of
    a noise-free P₀ = 30, to order 1/P: at least three quarters of each 1/P part is right."""
    variances = (0, 3, 6, 9)

    def size(variance: float) -> int:
        return round(resized_population(30, 0.3, variance))

    def excess(after: Floats) -> Floats:
        """Return what the finite population adds, which is all that noise can change."""
        return (after.T - np.append(select_infinite(_members(0)), 0)).T

    def exact(share: float) -> list[gt.Estimate]:
        return exactly(
            variances, lambda v: excess(np.append(*select(_members(v), size(share * v))))
        )

    observed = over(
        variances,
        lambda v: excess(gaussian_pool(lab, 20_000, size(v), 0.3, noise=gt.Noise(variance=v))),
    )
    yield from side_by_side(
        [f"1/P part of {name}" for name in ("K₁", "K₂", "K₃", "K₄", "Σp²")],
        observed,
        exactly(variances, lambda _: excess(np.append(*select(_members(0), 30)))),
        {"no resizing": exact(0), "half the exponent": exact(0.5)},
        gaps=(10.7, 7.8, 18.3, 22.7, 5.7),
        x_label=_NOISE,
    )


@claim("Rattray (1996), (5.7) at the settings of figure 5.1", "equivalence")
def resizing_whole_runs(lab: Lab) -> Comparisons:
    """P = P₀ exp((βσ)²) restores the noise-free run of P₀ = 100 in κ₁, κ₂ and q. The best member
    stays a little high, being the best of more."""
    cases = (
        (
            "σ² = 6 κ₂",
            MEDIUM_RESIZED,
            {"no resizing": MEDIUM},
            {"k1": 0.1, "k2": 0.8, "q": 0.2, "best": 2.0},
        ),
        (
            "σ² = 12 κ₂",
            HEAVY_RESIZED,
            {"no resizing": HEAVY, "half the exponent": HALF_RESIZED},
            {"k1": 0.1, "k2": 1.1, "q": 0.5, "best": 3.8},
        ),
    )
    clean = lab.simulated(CLEAN)
    for case, resized, rivals, gaps in cases:
        for name, gap in gaps.items():
            wrong = {rival: lab.simulated(ensemble)[name] for rival, ensemble in rivals.items()}
            yield gt.Comparison(
                f"{name}, {case}",
                clean[name],
                lab.simulated(resized)[name],
                gt.Percent(gap),
                rivals=wrong,
            )


@claim(REFINED, "approximation", "beyond")
def refined_fig5_1(lab: Lab) -> Comparisons:
    """The refined model follows one-max under the heaviest noise."""
    yield from refined_run(lab, HEAVY, k1=0.1, k2=0.2, q=0.2, best=0.2)
