"""Ask `gatheory.size` random questions, and let each answer check itself by simulation.

    python studies/advice.py --count 100 --seed 3

Exits 1 if under 70% of the questions are answered, or over 2% of the answers fail their check.
"""

import argparse
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor

import draws
from threadpoolctl import threadpool_limits

import gatheory as gt


def question(seed, index):
    """Return the name of a function of `gatheory.size`, and its arguments."""
    draw = draws.Draw(seed, index)
    length, paired = round(draw.scale(50, 500)), draw.pick(False, False, True)
    uniform = gt.Uniform(draw.pick(0.5, 0.5, draw.rng.uniform(0.25, 0.5)), paired=paired)
    base = gt.Experiment(
        problem=draw.pick(gt.OneMax(length), gt.Paramagnet(length)),
        population=2 * round(draw.scale(8, 100)),
        generations=round(draw.scale(30, 250)),
        mutation=draw.pick(0, *[draw.scale(0.1, 2)] * 4) / length,
        selection=gt.Boltzmann(draw.scale(0.1, 0.6)),
        crossover=draw.pick(uniform, gt.BitSimulated(paired=paired)),
    )
    match name := ("noise", "batch", "duplicates")[index % 3]:
        case "noise":
            relative = gt.Noise(relative_variance=draw.scale(0.5, 20))
            fixed = gt.Noise(variance=length * draw.scale(0.05, 3))
            return name, base.but(noise=draw.pick(relative, relative, fixed))
        case "batch":
            learning = base.but(problem=gt.Perceptron(length), generations=600)
            return name, learning, draw.rng.uniform(0.4, 0.85)
    weights = draw.pick(
        None, None, draw.rng.uniform(size=length), draw.rng.exponential(0.5, length)
    )
    return name, base.but(
        problem=gt.SubsetSum(length, length * draw.rng.uniform(0.1, 0.3), weights),
        generations=round(draw.scale(100, 500)),
        mutation=draw.pick(0, 0, base.mutation / 10),
        selection=gt.Boltzmann(draw.scale(0.01, 0.06)),
    )


def outcome(asked):
    name, experiment, *rest = asked
    try:
        advice = getattr(gt.size, name)(experiment, *rest)
    except gt.GatheoryError as refusal:
        return "refused", str(refusal)
    runs = max(100, min(1000, int(2e9 / draws.work_of(advice.experiment))))
    verdict = advice.verify(runs, jobs=1)
    return verdict.status, f"{advice.answer}\n{verdict!r}"


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--count", type=int, default=100)
    parser.add_argument("--seed", type=int, default=3, help="seeds 1 and 2 shaped the advice")
    parser.add_argument("--jobs", type=int)
    parser.add_argument("--refusals", action="store_true", help="print them too")
    args = parser.parse_args()
    questions, tally = [question(args.seed, index) for index in range(args.count)], Counter()
    with ProcessPoolExecutor(args.jobs, initializer=threadpool_limits, initargs=(1,)) as pool:
        for asked, (status, text) in zip(questions, pool.map(outcome, questions), strict=True):
            tally.update([status, (asked[0], status)])
            if status != "pass" and (args.refusals or status != "refused"):
                print(f"{asked[1].to_json()[-260:]} {asked[2:]}\n  {status}: {text}", flush=True)
    for name in ("noise", "batch", "duplicates"):
        print(name, {key[1]: count for key, count in tally.items() if key[0] == name})
    answered = args.count - tally["refused"]
    print(f"{answered} of {args.count} answered, and {tally['pass']} of those pass their check")
    return answered < 0.7 * args.count or tally["pass"] < 0.98 * answered


if __name__ == "__main__":
    sys.exit(main())
