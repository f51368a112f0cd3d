"""Hold the refined model against the simulator on random experiments.

    python studies/region.py --count 100 --seed 1          inside the region that predict answers
    python studies/region.py --count 400 --wide --plot region.png     and far beyond it

Exits 1 if over 2% of the experiments inside the region miss by more than 2.5%.
"""

import argparse
import json
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from threadpoolctl import threadpool_limits

import gatheory as gt
from gatheory.stats.bands import extent
from gatheory.theory.prediction import iterate
from gatheory.theory.region import check_course, check_covered, check_inside

LIMIT = 2.5


def draw_experiment(rng):
    def spread(low, high):
        return float(np.exp(rng.uniform(np.log(low), np.log(high))))

    def pick(*options):
        return options[rng.integers(len(options))]

    length, generations = round(spread(20, 5000)), round(spread(3, 1000))
    population = 2 * round(spread(5, 2500))
    weights = pick(
        rng.normal(size=length), rng.exponential(size=length), rng.integers(1, 4, length)
    )
    patterns = max(3, round(length * spread(0.01, 0.3)))
    problem = pick(
        gt.OneMax(length),
        gt.OneMax(length),
        gt.Paramagnet(length),
        gt.Paramagnet(length, weights),
        gt.SubsetSum(
            length, length * rng.uniform(0, 0.35), pick(None, weights / abs(weights).mean() / 2)
        ),
        gt.Perceptron(length, batch=pick(None, round(length * spread(0.1, 3)))),
        gt.Perceptron(length, match_population=max(2, round(population / spread(1.2, 8)))),
        gt.Diploid(length, pick(None, rng.integers(length + 1))),
        gt.Switching(length, rng.integers(generations + 1), rng.integers(length // 2 + 1)),
        gt.Storage(
            length,
            patterns,
            pick("step", "square"),
            patterns / 2 - spread(0.3, 1.5) * patterns**0.5 / 2,
        ),
    )
    boltzmann = gt.Boltzmann(
        spread(0.005, 0.2) if isinstance(problem, gt.SubsetSum) else spread(0.03, 1.5)
    )
    selection = pick(
        *[boltzmann] * 4,
        gt.Tournament(pick(2, 2, 3, 4), replace=pick(True, False)),
        gt.Ranking(pick(0, population * rng.uniform(0, 2))),
        gt.Truncation(rng.uniform(0.2, 0.95)),
    )
    paired = pick(False, False, True)
    uniform = gt.Uniform(pick(0.5, rng.uniform(0.15, 0.5)), paired=paired)
    crossover = pick(uniform, uniform, gt.BitSimulated(paired=paired))
    noises = (
        gt.Noise(relative_variance=spread(0.3, 30)),
        gt.Noise(variance=length * spread(0.03, 3)),
    )
    noise = pick(*noises, *[gt.Noise()] * 5)
    if isinstance(problem, gt.Perceptron | gt.Diploid | gt.Switching | gt.Storage):
        selection, noise = pick(boltzmann, selection), gt.Noise()
    if isinstance(problem, gt.Storage):
        selection, crossover = gt.NoSelection(), gt.NoCrossover()
    mutations = (
        spread(0.3, 20) if isinstance(problem, gt.Storage) else pick(0, *[spread(0.02, 4)] * 6)
    )
    return gt.Experiment(
        problem=problem,
        population=population,
        generations=generations,
        mutation=min(mutations / length, 0.5),
        selection=selection,
        crossover=crossover,
        noise=noise,
    )


def work_of(experiment):
    return experiment.genomes * experiment.generations * (1 + experiment.problem.length / 300)


def holds(check, *arguments):
    try:
        check(*arguments)
    except gt.TheoryError:
        return False
    return True


def experiments(seed, wide):
    rng = np.random.default_rng(seed)
    while True:
        try:
            experiment = draw_experiment(rng)
        except gt.GatheoryError:
            continue
        if (
            work_of(experiment) < 1e6
            and holds(check_covered, experiment)
            and (wide or holds(gt.predict, experiment))
        ):
            yield experiment


def gap(simulated, experiment, model):
    """The worst gap beyond three standard errors, in per cent of the simulated curve's range.

    Also return its statistic, and whether `predict` would have answered.
    """
    try:
        predicted = iterate(experiment, model)
    except gt.TheoryError:
        return 100.0, "no solution", False
    gaps = []
    for name in predicted.keys() & {"k1", "k2", "q", "best"}:
        beyond = abs(predicted[name].mean - simulated[name].mean) - 3 * simulated[name].se
        gaps.append((100 * max(beyond.max(), 0) / extent(simulated[name].mean), name))
    return *max(gaps), holds(check_inside, experiment) and holds(
        check_course, experiment, predicted
    )


def measure(experiment):
    runs = int(np.clip(2e7 / work_of(experiment), 60, 2000))
    with threadpool_limits(1):
        simulated = gt.simulate(experiment, runs, jobs=1)
        refined, statistic, inside = gap(simulated, experiment, "refined")
        thesis, _, _ = gap(simulated, experiment, "thesis")
    return {
        "refined": refined,
        "thesis": thesis,
        "statistic": statistic,
        "inside": inside,
        "runs": runs,
    }


def draw_errors(results, path):
    figure = Figure(figsize=(5.5, 4.5), layout="constrained")
    axes = figure.subplots()
    for inside, label, style in (
        (False, "outside the region", {"marker": "x", "color": "#D55E00", "linewidths": 0.8}),
        (True, "inside the region", {"marker": "o", "color": "#0072B2"}),
    ):
        gaps = [[r["thesis"], r["refined"]] for r in results if r["inside"] == inside]
        points = np.clip(gaps, 0.05, 100).reshape(-1, 2)
        axes.scatter(*points.T, s=14, label=f"{label} ({len(points)})", **style)
    axes.axhline(LIMIT, color="black", linewidth=0.8, linestyle="--", label=f"{LIMIT}%")
    axes.set(xscale="log", yscale="log", xlabel="error of the thesis model (% of range)")
    axes.set(ylabel="error of the refined model (% of range)")
    figure.legend(loc="outside upper center", ncols=3, frameon=False, fontsize=9)
    figure.savefig(path, dpi=130)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--count", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int)
    parser.add_argument("--wide", action="store_true")
    parser.add_argument("--plot", type=Path)
    parser.add_argument("--out", type=Path, help="one line of JSON per experiment")
    args = parser.parse_args()
    drawn = [e for e, _ in zip(experiments(args.seed, args.wide), range(args.count), strict=False)]
    with ProcessPoolExecutor(args.jobs) as pool:
        results = list(pool.map(measure, drawn))
    for result, experiment in zip(results, drawn, strict=True):
        result["experiment"] = json.loads(experiment.to_json())
    if args.out:
        args.out.write_text("".join(json.dumps(result) + "\n" for result in results))
    if args.plot:
        draw_errors(results, args.plot)
    for inside, where in ((False, "outside"), (True, "inside")):
        for model in ("thesis", "refined"):
            gaps = np.array([r[model] for r in results if r["inside"] == inside])
            if len(gaps):
                print(
                    f"{where} the region, {model} model: {np.sum(gaps <= LIMIT)} of {len(gaps)} "
                    f"within {LIMIT}%; median {np.median(gaps):.2f}%, worst {gaps.max():.2f}%"
                )
    misses = [r["refined"] > LIMIT for r in results if r["inside"]]
    return bool(sum(misses) > 0.02 * len(misses))


if __name__ == "__main__":
    sys.exit(main())
