"""What several topics need: the thesis's GA, whole runs against theory, and single steps."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

import gatheory as gt
from gatheory.model.curves import Estimate, Floats
from gatheory.model.operators import Crossover
from gatheory.model.problems import Problem
from gatheory.plot.charts import Chart, Trace
from gatheory.sim.one_step import Selected, select_once
from gatheory.sim.runs import Runs, run_block
from gatheory.stats.bands import Band
from gatheory.theory import cumulants
from gatheory.theory.prediction import Model
from pytest_gatheory.declarations import Ensemble, Lab

Comparisons = Iterator[gt.Comparison]
Charts = Iterator[Chart]
GAUSSIAN = np.array([0.0, 1.0, 0.0, 0.0])
POOL = (
    "K₁ after selection",
    "K₂ after selection",
    "K₃ after selection",
    "K₄ after selection",
    "Σp²",
)
BY_SIZE: dict[str, Any] = {"x_label": "population P", "log": "x"}
BOTH: tuple[Model, ...] = ("thesis", "refined")
INFINITE = "infinite population"
SIMULATOR = "the simulator's own definition (docs/experiments.md)"


def boltzmann_ga(
    problem: Problem,
    crossover: Crossover,
    *,
    population: int,
    generations: int,
    mutation: float,
    strength: float,
) -> gt.Experiment:
    """Return the GA of the thesis's figures."""
    return gt.Experiment(
        problem=problem,
        population=population,
        generations=generations,
        mutation=mutation,
        selection=gt.Boltzmann(strength),
        crossover=crossover,
    )


def infinite_population(lab: Lab, ensemble: Ensemble) -> dict[str, gt.Curves]:
    """Return the usual rival of a whole run. Such a population has no best member."""
    curves = lab.predicted(ensemble.experiment.but(population=10**7))
    return {INFINITE: gt.Curves({name: curves[name] for name in curves if name != "best"})}


def _named(statistic: str, case: str) -> str:
    return f"{statistic}, {case}" if case else statistic


def against_model(
    lab: Lab,
    ensemble: Ensemble,
    rivals: Mapping[str, gt.Curves],
    case: str = "",
    model: Model = "thesis",
    **gaps: float,
) -> Comparisons:
    """Hold a model against a simulation, for each statistic whose measured gap is given."""
    simulated, predicted = lab.simulated(ensemble), lab.predicted(ensemble.experiment, model)
    for name, gap in gaps.items():
        wrong = {rival: curves[name] for rival, curves in rivals.items() if name in curves}
        label = _named(name, case)
        yield gt.Comparison(label, simulated[name], predicted[name], gt.Percent(gap), rivals=wrong)


def trace(
    lab: Lab, ensemble: Ensemble, name: str, case: str = "", label: str = "", **style: Any
) -> Trace:
    """Return what `against_model` compares, for a figure. The label is by default the case."""
    simulated, predicted = lab.simulated(ensemble), lab.predicted(ensemble.experiment)
    return Trace(_named(name, case), label or case, simulated[name], predicted[name], **style)


def as_drawn(drawn: Trace, band: Band, **options: Any) -> gt.Comparison:
    """Compare the two curves of a figure's trace."""
    assert drawn.simulated is not None
    assert drawn.theory is not None
    return gt.Comparison(drawn.name, drawn.simulated, drawn.theory, band, **options)


def cases_overlaid(
    lab: Lab, cases: Mapping[str, Ensemble], symbols: str, **y_labels: str
) -> Iterator[Chart]:
    """Yield a panel for each statistic, with a symbol for each case."""
    for name, y_label in y_labels.items():
        marked = zip(cases.items(), symbols, strict=True)
        yield Chart(y_label, [trace(lab, x, name, case, symbol=s) for (case, x), s in marked])


def moments_overlaid(lab: Lab, ensemble: Ensemble) -> Chart:
    """Return the one panel of figures 4.5, 4.6 and 4.8."""
    length = ensemble.experiment.problem.length
    traces = [
        trace(lab, ensemble, "k1", label="mean κ₁ / N", symbol="s", unit=length),
        trace(lab, ensemble, "k2", label="variance κ₂ / N", symbol="D", unit=length),
        trace(lab, ensemble, "q", label="correlation q", symbol="^"),
    ]
    return Chart("κ₁ / N, κ₂ / N and q", traces)


def histograms(lab: Lab, ensemble: Ensemble, **options: Any) -> Chart:
    """Return an ensemble's phenotype densities, one over the other."""
    curves = lab.simulated(ensemble)
    traces = [
        Trace(f"density_{at}", f"generation {at}", curves[f"density_{at}"], symbol="histogram")
        for at in ensemble.observers[0].generations
    ]
    return Chart("density", traces, x_label="phenotype R", **options)


def refined_run(lab: Lab, ensemble: Ensemble, case: str = "", **gaps: float) -> Comparisons:
    """Hold the refined model against a simulation, with the thesis model as its rival."""
    rivals = {"thesis model": lab.predicted(ensemble.experiment)}
    return against_model(lab, ensemble, rivals, case, "refined", **gaps)


def strictly(
    name: str,
    observed: Estimate,
    side: Literal["above", "below"],
    bound: float | Floats = 0,
    *,
    opposite: str = "",
    **options: Any,
) -> gt.Comparison:
    """Test a sign or an order: every point is shown to lie on this side of the bound.

    The rival stands at the least clear point, so a pass rejects the `opposite` at all of them.
    """
    sign, band = {"above": (1, gt.AtLeast()), "below": (-1, gt.AtMost())}[side]
    margins = sign * (observed.mean - bound) / np.where(observed.se > 0, observed.se, 1)
    rival = np.where(np.arange(len(margins)) == margins.argmin(), bound, np.nan)
    rivals = {opposite or f"{name}: not {side} the bound": rival}
    return gt.Comparison(name, observed, bound, band, rivals=rivals, **options)


def minus(first: Estimate, second: Estimate) -> Estimate:
    """Subtract two estimates, adding their errors, which is safe at any correlation."""
    return replace(first.shifted(-second.mean), se=first.se + second.se)


def steps(curve: Estimate) -> Estimate:
    """Return the change from each point to the next."""
    return minus(curve[1:], curve[:-1])


def joined(points: Sequence[Estimate], axis: ArrayLike) -> Estimate:
    """Make one curve of single points from separate ensembles."""
    mean, se, skew = np.hstack([[point.mean, point.se, point.skew] for point in points])
    return Estimate(np.asarray(axis, float), mean, se, skew, min(point.runs for point in points))


def excess(lab: Lab, ensemble: Ensemble, name: str) -> Estimate:
    """Return the thesis model minus the simulation."""
    theory = lab.predicted(ensemble.experiment)[name].mean
    return lab.simulated(ensemble)[name].scaled(-1).shifted(theory)


def over(axis: ArrayLike, sample: Callable[[Any], ArrayLike]) -> list[Estimate]:
    """Return an estimate per statistic, from `sample(x)` as statistics by runs at each x."""
    samples = np.stack([np.atleast_2d(sample(x)) for x in np.asarray(axis).tolist()], -1)
    return [Estimate.from_runs(runs, axis) for runs in samples]


def exactly(axis: ArrayLike, value: Callable[[Any], ArrayLike]) -> list[Estimate]:
    """Return an exact curve per statistic, from the statistics `value(x)` at each x."""
    values = np.stack([np.atleast_1d(value(x)) for x in np.asarray(axis).tolist()], -1)
    return [Estimate.exact(curve, axis) for curve in values]


def side_by_side(
    names: Sequence[str],
    observed: Sequence[Estimate],
    expected: Sequence[Estimate | Floats] | Floats,
    rivals: Mapping[str, Sequence[Estimate | Floats] | Floats],
    gaps: Sequence[float] = (),
    **options: Any,
) -> Comparisons:
    """Compare the first statistics of each list: exactly, or within their measured `gaps`."""
    for index, name in enumerate(names):
        wrong = {rival: curves[index] for rival, curves in rivals.items() if index < len(curves)}
        band: dict[str, Any] = {"band": gt.Percent(gaps[index])} if gaps else {}
        yield gt.Comparison(name, observed[index], expected[index], rivals=wrong, **band, **options)


def ratio(top: Estimate, bottom: Estimate) -> Estimate:
    """Divide two estimates, adding their relative errors, which is safe at any correlation."""
    scaled = top.scaled(1 / bottom.mean)
    return replace(scaled, se=scaled.se + np.abs(scaled.mean * bottom.se / bottom.mean))


def step_of(population: int, **changes: Any) -> gt.Experiment:
    """Return one generation of drift, with the `changes` that make it something more."""
    drift = boltzmann_ga(
        gt.OneMax(1), gt.NoCrossover(), population=population, generations=1, mutation=0, strength=0
    )
    return drift.but(**changes)


def weigh(lab: Lab, phenotypes: Floats, beta: float = 0, **changes: Any) -> Selected:
    """Put each row of phenotypes through the simulator's selection."""
    genomes_each = 2 if isinstance(changes.get("problem"), gt.Diploid) else 1
    experiment = step_of(phenotypes.shape[1] // genomes_each, **changes)
    return select_once(experiment, phenotypes, beta, lab.next_seed())


def pool(phenotypes: Floats, step: Selected) -> Floats:
    """Return K1 to K4 after selection and the sum of p^2, as statistics by runs."""
    after = cumulants.of_distribution(phenotypes, step.probabilities)
    return np.vstack([after, np.sum(step.probabilities**2, 1)])


def gaussian_pool(lab: Lab, floor: int, size: int, beta: float = 0, **changes: Any) -> Floats:
    """Return `pool` for repeated selection among `size` draws from a unit Gaussian."""
    phenotypes = lab.rng.standard_normal((lab.repeats(floor), size))
    return pool(phenotypes, weigh(lab, phenotypes, beta, **changes))


def breed(lab: Lab, start: ArrayLike, floor: int, *, keep: bool = False, **changes: Any) -> Runs:
    """Breed from a supplied population again and again, in the simulator's generation loop."""
    genomes, length = np.shape(start)[-2:]
    genomes_each = 2 if isinstance(changes.get("problem"), gt.Diploid) else 1
    experiment = step_of(genomes // genomes_each, **{"problem": gt.OneMax(length), **changes})
    runs = range(lab.repeats(floor))
    return run_block(experiment, lab.next_seed(), runs, keep=[1] if keep else [], start=start)


def columns(means: Floats, size: int) -> Floats:
    """Return `size` genomes whose mean alleles are as near to `means` as they can be."""
    return np.where(np.arange(size)[:, None] + 0.5 < size * (1 + means) / 2, 1.0, -1.0)


def identical_pairs(phenotypes: Floats) -> Floats:
    """Count each row's pairs of equal phenotypes. With random weights, they are equal genomes."""
    ranked, places = np.sort(phenotypes), np.arange(phenotypes.shape[1])
    first_equal = np.maximum.accumulate(places * (ranked != np.roll(ranked, 1, 1)), 1)
    return np.sum(places - first_equal, 1)
