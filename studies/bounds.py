"""Hold the refined model's bounds against the simulator, on random experiments.

    python studies/bounds.py --plot bounds.png                          how often they hold
    python studies/bounds.py --count 600 --seed 1 --fit                 calibrate `DOUBTS`
    python studies/bounds.py --large                                    the largest that can be run

An answer is wrong if any of its curves misses by more than its bound and four standard errors.
Exits 1 if over 1% of the answers are wrong, or any is wrong by twice its bound.
"""

import argparse
import sys
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import product
from pathlib import Path
from typing import NamedTuple

import draws
import numpy as np
from matplotlib.figure import Figure
from scipy.optimize import minimize
from threadpoolctl import threadpool_limits

import gatheory as gt
from gatheory.stats.bands import extent
from gatheory.theory.bounds import DOUBTS, MAIN, WIDEST
from gatheory.theory.coverage import check_covered
from gatheory.theory.prediction import evidence

SLACK = 1e-3  # of a curve's range: runs that all agree have no standard error, yet can be lucky
LARGE = [(10**6, 100), (20_000, 20_000), (100, 10**6)]  # sites and members
TERMS = [(what, sign) for what, doubts in DOUBTS.items() for sign in doubts]


class Result(NamedTuple):
    error: float  # the largest on a main curve, as a share of its range
    width: float  # the largest bound on one, likewise
    ratio: float  # the largest error of any curve, over its bound
    thesis_error: float


def errors(predicted, simulated):
    """Return a curve's distance beyond four standard errors, in shares of its range."""
    beyond = abs(predicted - simulated.mean) - 4 * simulated.se
    return np.maximum(beyond, 0) / extent(simulated.mean)


def worst(curves, simulated):
    return max(errors(curves[n].mean, simulated[n]).max() for n in MAIN if n in curves)


def ratio_of(predicted, simulated):
    """Return the largest error of any curve, over its bound."""
    return max(
        np.max(errors(x.mean, simulated[name]) / (x.bound / extent(simulated[name].mean) + SLACK))
        for name, x in predicted.items()
    )


def measure(experiment, cache):
    """Return how good a prediction is, or None if it is refused."""
    try:
        predicted = gt.predict(experiment)
    except gt.TheoryError:
        return None
    simulated, thesis_error = draws.simulated(experiment, cache), np.inf
    with suppress(gt.TheoryError):
        thesis_error = worst(gt.predict(experiment, "thesis"), simulated)
    main = predicted.keys() & MAIN
    width = max(predicted[name].bound.max() / extent(simulated[name].mean) for name in main)
    return Result(worst(predicted, simulated), width, ratio_of(predicted, simulated), thesis_error)


def report_large():
    """Print the gaps at the edge of what can be simulated, sampling error included."""
    ratios = []
    for (length, population), selection in product(LARGE, (gt.Tournament(2), gt.Boltzmann(0.3))):
        experiment = gt.Experiment(
            problem=gt.OneMax(length),
            population=population,
            generations=30,
            mutation=1 / length,
            selection=selection,
            crossover=gt.Uniform(),
        )
        predicted, simulated = gt.predict(experiment), gt.simulate(experiment, 20)
        gap = abs(predicted["k1"].mean - simulated["k1"].mean).max() / extent(simulated["k1"].mean)
        ratios.append(ratio_of(predicted, simulated))
        print(f"N {length}, P {population}, {selection}: k1 {gap:.2%}, {ratios[-1]:.2f} bounds")
    return bool(max(ratios) > 1)


def design(experiment, cache):
    """Return rows of an error, whether its curve is a main one, the floor and each term."""
    if isinstance(experiment.problem, gt.Storage):
        return None
    try:
        check_covered(experiment, "refined")
        found = evidence(experiment)
    except gt.TheoryError:
        return None
    simulated, rows = draws.simulated(experiment, cache), []
    for name in simulated.keys() & DOUBTS.keys():
        error, terms = errors(found.curves[name], simulated[name]), found.terms(name)
        columns = [terms.get(term, 0 * error) for term in [(name, "floor"), *TERMS]]
        columns = np.array(columns) / extent(simulated[name].mean)
        times = [error.argmax(), *np.geomspace(1, len(error), 8).astype(int) - 1]
        rows += [[error[t], name in MAIN, *columns[:, t]] for t in set(times)]
    return np.array(rows)


def fit(designs):
    """Print the doubts that make bounds narrow, where a wrong answer costs 50 times as much."""
    rows, starts = np.concatenate(designs), np.cumsum([0, *map(len, designs[:-1])])
    error, main, floor, terms = *rows.T[:3], rows[:, 3:]

    def loss(logs):
        bound = SLACK + floor + terms @ np.exp(logs)
        width = np.maximum.reduceat(bound * main, starts)
        others = np.maximum.reduceat(bound * (1 - main), starts)
        # Errors count from 70% of their bound, to leave a margin for experiments not drawn.
        excess = np.log(np.maximum(np.maximum.reduceat(error / bound, starts) / 0.7, 1))
        answered = 1 / (1 + (width / WIDEST) ** 4)
        narrowness = np.log(1 / (1 / width + 1 / WIDEST))
        return np.mean(narrowness + answered * (50 * excess + np.log(others) / 10))

    factors = np.exp(minimize(loss, np.zeros(len(TERMS)), bounds=[(-3, 3)] * len(TERMS)).x)
    for (what, sign), factor in zip(TERMS, factors, strict=True):
        doubt = DOUBTS[what][sign]
        print(f"{what:9}{sign:13} now {doubt:<6} fitted {doubt * factor:.2g}")


def report(results):
    print("| Family | Answered | Median bound | Median error | Wrong | Worst error over bound |")
    for family, drawn in results.items():
        error, width, ratio, _ = np.transpose([result for result in drawn if result])
        print(
            f"| {family} | {len(error)} of {len(drawn)} | {np.median(width):.1%} | "
            f"{np.median(error):.2%} | {np.sum(ratio > 1)} | {ratio.max():.2f} |"
        )
    error, _, ratio, thesis = np.transpose([x for drawn in results.values() for x in drawn if x])
    print(
        f"Within 2.5% of the range, of {len(error)} answers: {np.sum(error <= 0.025)} of the "
        f"refined model's, and {np.sum(thesis <= 0.025)} of the thesis model's."
    )
    return bool(np.mean(ratio > 1) > 0.01 or ratio.max() > 2)


def draw(results, path):
    figure = Figure(figsize=(5.5, 4.5), layout="constrained")
    axes = figure.subplots()
    for (family, drawn), marker in zip(results.items(), "os^Dv<>p", strict=False):
        error, width, *_ = 100 * np.transpose([result for result in drawn if result])
        axes.scatter(width, np.maximum(error, 0.01), s=10, marker=marker, alpha=0.7, label=family)
    axes.axline((1, 1), (10, 10), color="black", linewidth=0.8, label="error = bound")
    axes.set(xscale="log", yscale="log", xlim=(0.03, 15), ylim=(0.008, 15))
    axes.set(xlabel="bound (% of range)", ylabel="error (% of range)")
    axes.legend(frameon=False)
    figure.savefig(path, dpi=130)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--count", type=int, default=40, help="experiments in each family")
    parser.add_argument("--seed", type=int, default=4, help="seeds 1 to 3 shaped the bounds")
    parser.add_argument("--families", nargs="+", choices=draws.FAMILIES, default=draws.FAMILIES)
    parser.add_argument("--cache", type=Path, help="a folder in which to keep the simulations")
    parser.add_argument("--jobs", type=int)
    parser.add_argument("--plot", type=Path)
    parser.add_argument("--fit", action="store_true")
    parser.add_argument("--large", action="store_true")
    args = parser.parse_args()
    if args.large:
        return report_large()
    work, results = partial(design if args.fit else measure, cache=args.cache), {}
    with ProcessPoolExecutor(args.jobs, initializer=threadpool_limits, initargs=(1,)) as pool:
        for family in args.families:
            drawn = draws.experiments(family, args.seed, args.count)
            results[family] = list(pool.map(work, drawn))
            for experiment, result in zip(drawn, results[family], strict=True):
                if isinstance(result, Result) and result.ratio > 1:
                    print(f"Wrong by {result.ratio:.1f} bounds: {experiment.to_json()[-400:]}")
    if args.fit:
        return fit([rows for drawn in results.values() for rows in drawn if rows is not None])
    if args.plot:
        draw(results, args.plot)
    return report(results)


if __name__ == "__main__":
    sys.exit(main())
