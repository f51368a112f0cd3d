"""What several topics need: the thesis's GA, whole runs against theory, and single steps."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

import gatheory as gt
from gatheory.model.curves import Estimate, Floats
from gatheory.model.operators import Crossover
from gatheory.model.problems import Problem
from gatheory.sim.one_step import Selected, select_once
from gatheory.sim.runs import Runs, run_block
from gatheory.theory import cumulants, density
from gatheory.theory.prediction import Model
from pytest_gatheory.declarations import Ensemble, Lab

Comparisons = Iterator[gt.Comparison]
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
        label = f"{name}, {case}" if case else name
        yield gt.Comparison(label, simulated[name], predicted[name], gt.Percent(gap), rivals=wrong)


def refined_run(lab: Lab, ensemble: Ensemble, case: str = "", **gaps: float) -> Comparisons:
    """Hold the refined model against a simulation, with the thesis model as its rival."""
    rivals = {"thesis model": lab.predicted(ensemble.experiment)}
    return against_model(lab, ensemble, rivals, case, "refined", **gaps)


def densities(lab: Lab, ensemble: Ensemble, gaps: Mapping[int, float]) -> Comparisons:
    """Hold histograms, by generation, against the Gram-Charlier density of the thesis model."""
    simulated, theory = lab.simulated(ensemble), lab.predicted(ensemble.experiment)
    infinite = infinite_population(lab, ensemble)[INFINITE]
    centred = getattr(ensemble.observers[0], "centred", False)

    def density_of(curves: gt.Curves, generation: int, centres: Floats) -> Floats:
        state = np.array([curves[f"k{order}"].mean[generation] for order in cumulants.ORDERS])
        state[0] *= not centred
        width = centres[1] - centres[0]
        edges = np.append(centres, centres[-1] + width) - width / 2
        return np.diff(density.gram_charlier_cdf(state, edges)) / width

    for generation, gap in gaps.items():
        observed = simulated[f"density_{generation}"]
        expected, rival = (density_of(x, generation, observed.axis) for x in (theory, infinite))
        occupied = np.flatnonzero(np.maximum(expected, rival) > 1e-3 * expected.max())
        shown = slice(occupied[0], occupied[-1] + 1)
        yield gt.Comparison(
            f"density, generation {generation}",
            observed[shown],
            expected[shown],
            gt.Percent(gap),
            rivals={INFINITE: rival[shown]},
            x_label="phenotype R - κ₁" if centred else "phenotype R",
        )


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
