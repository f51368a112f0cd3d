"""Random experiments for the studies of the theory, and a cache of their simulations."""

import hashlib
import pickle
from contextlib import suppress
from pathlib import Path

import numpy as np

import gatheory as gt


class Draw:
    """One experiment's random choices."""

    def __init__(self, *seed):
        self.rng = np.random.default_rng(seed)

    def scale(self, low, high):
        return float(np.exp(self.rng.uniform(np.log(low), np.log(high))))

    def pick(self, *options):
        return options[self.rng.integers(len(options))]

    def weights(self, length):
        rng, place = self.rng, np.arange(length) / length
        return self.pick(
            rng.normal(size=length),
            rng.exponential(size=length),
            rng.lognormal(0, rng.uniform(0.2, 1.5), length),
            rng.integers(1, self.pick(3, 4, 11), length),
            np.where(place < self.scale(0.02, 0.8), 1, self.pick(0, *[self.scale(1e-3, 0.7)] * 4)),
            self.scale(1e-5, 0.5) ** place,
            (1 + length * place) ** -rng.uniform(0.2, 1),
        )

    def selection(self, population):
        return self.pick(
            gt.Boltzmann(self.scale(0.03, 2)),
            gt.Boltzmann(self.scale(0.1, 1)),
            gt.Tournament(2, replace=self.pick(True, False)),
            gt.Tournament(min(round(self.scale(2.6, 12)), population), self.pick(True, False)),
            gt.Ranking(self.pick(0, -1, population * self.scale(0.1, 4))),
            gt.Truncation(self.pick(self.rng.uniform(0.2, 0.95), self.scale(0.05, 0.5))),
        )


def usual(draw):
    """What a course or a paper on GAs would try."""
    length, population = round(draw.scale(25, 1500)), 2 * round(draw.scale(8, 300))
    paired = draw.pick(False, True)
    return gt.Experiment(
        problem=draw.pick(gt.OneMax(length), gt.Paramagnet(length)),
        population=population,
        generations=round(draw.scale(15, 250)),
        mutation=draw.pick(0, 1, draw.scale(0.1, 6), draw.scale(0.1, 6)) / length,
        selection=draw.pick(
            gt.Boltzmann(draw.scale(0.1, 1.1)),
            gt.Tournament(draw.pick(2, 3)),
            gt.Tournament(round(draw.scale(2, 8))),
            gt.Ranking(),
            gt.Truncation(draw.rng.uniform(0.15, 0.85)),
        ),
        crossover=draw.pick(*[gt.Uniform(paired=paired)] * 2, gt.BitSimulated(paired=paired)),
    )


def wide(draw):
    """Any setting of the thesis's operators, on a fitness that is a weighted sum."""
    length, population = round(draw.scale(4, 5000)), 2 * round(draw.scale(1.5, 2500))
    paired = draw.pick(False, False, True)
    mutations = draw.pick(0, draw.scale(0.003, 30), *[draw.scale(0.05, 5)] * 3)
    return gt.Experiment(
        problem=draw.pick(
            gt.OneMax(length),
            gt.Paramagnet(length),
            *[gt.Paramagnet(length, draw.weights(length))] * 2,
        ),
        population=population,
        generations=round(draw.pick(draw.scale(1, 1500), draw.scale(20, 300))),
        mutation=min(mutations / length, 0.5),
        selection=draw.pick(*[draw.selection(population)] * 24, gt.NoSelection("roulette")),
        crossover=draw.pick(
            *[gt.Uniform(paired=paired)] * 4,
            *[gt.Uniform(draw.scale(0.02, 0.5), paired=paired)] * 2,
            *[gt.BitSimulated(paired=paired)] * 3,
            gt.NoCrossover(),
        ),
        noise=draw.pick(
            gt.Noise(relative_variance=draw.scale(0.1, 60)),
            gt.Noise(variance=length * draw.scale(0.003, 10)),
            *[gt.Noise()] * 4,
        ),
    )


def special(draw):
    """The thesis's other problems."""
    base = wide(draw)
    length, population = round(draw.scale(15, 2000)), 2 * round(draw.scale(5, 600))
    generations = round(draw.pick(draw.scale(3, 800), draw.scale(40, 300)))
    boltzmann, rng = gt.Boltzmann(draw.scale(0.05, 1.2)), draw.rng
    base = base.but(
        problem=gt.OneMax(length),
        population=population,
        generations=generations,
        mutation=draw.pick(0, *[draw.scale(0.01, 5)] * 4) / length,
        selection=draw.pick(boltzmann, boltzmann, draw.selection(population)),
        crossover=draw.pick(base.crossover, gt.Uniform(), gt.BitSimulated()),
        noise=draw.pick(base.noise, gt.Noise(), gt.Noise()),
    )
    plain = {
        "selection": boltzmann,
        "crossover": gt.BitSimulated(paired=base.crossover.paired),
        "noise": gt.Noise(),
    }
    match draw.pick("sum", "sum", "batch", "schedule", "diploid", "switching", "storage"):
        case "sum":
            weights = abs(draw.weights(length))
            weights = draw.pick(None, None, weights / weights.mean() / 2)
            return base.but(
                problem=gt.SubsetSum(length, length * rng.uniform(-0.1, 0.45), weights),
                selection=draw.pick(*[gt.Boltzmann(draw.scale(0.003, 0.2))] * 4, base.selection),
            )
        case "batch":
            batch = draw.pick(None, *[max(1, round(length * draw.scale(0.02, 5)))] * 2)
            return base.but(problem=gt.Perceptron(length, batch=batch))
        case "schedule":
            matched = max(2, round(population / draw.scale(1.2, 8)))
            problem = gt.Perceptron(length, match_population=matched)
            return base.but(problem=problem, selection=boltzmann)
        case "diploid":
            dominant = draw.pick(None, length // 2, rng.integers(length + 1))
            return base.but(problem=gt.Diploid(length, dominant), **plain)
        case "switching":
            flip = rng.integers(generations + 1), rng.integers(length + 1)
            return base.but(problem=gt.Switching(length, *flip), **plain)
    patterns = max(1, round(length * draw.scale(0.005, 0.6)))
    start = max(patterns / 2 - rng.uniform(-0.3, 1.5) * patterns**0.5, 0.3)
    return base.but(
        problem=gt.Storage(
            length, patterns, draw.pick("step", "square"), draw.pick(None, *[start] * 9)
        ),
        population=min(population, 100),
        generations=min(generations, 100),
        mutation=min(draw.scale(0.1, 30) / length, 0.5),
        selection=gt.NoSelection(),
        crossover=gt.NoCrossover(),
    )


def textbook(draw):
    """Cut crossovers, probabilities of crossover and mutation, and proportional selection."""
    base = draw.pick(usual, usual, wide)(draw)
    length, rng = base.problem.length, draw.rng
    often = {"paired": draw.pick(False, True), "probability": draw.pick(1, rng.uniform(0.3, 1))}
    cuts = draw.pick(None, None, "with-start", "with-both")
    share = draw.pick(1, 1, rng.uniform(0.1, 1))
    ones = gt.OneMax(length, "ones")
    problem = draw.pick(base.problem, ones)
    shift = draw.pick("worst", "if-negative", *["none"] * 3 * (problem == ones))
    proportional = draw.pick(True, False, False)
    return base.but(
        problem=problem,
        population=base.population * draw.pick(1, 1, 4),
        selection=gt.Proportional(shift) if proportional else base.selection,
        noise=gt.Noise() if proportional else base.noise,
        mutation=gt.BitFlip(
            min(base.mutation / draw.pick(1, share), 1), draw.pick(False, True), probability=share
        ),
        crossover=draw.pick(
            gt.Uniform(**often),
            gt.Uniform(**often),
            gt.BitSimulated(probability=often["probability"]),
            gt.OnePoint(cuts, **often),
            gt.TwoPoint(cuts, draw.pick(False, True), **often),
        ),
    )


def mild(draw):
    """Settings near the thesis's own, and the simple GA of the textbooks."""
    base = draw.pick(special, special, wide, textbook)(draw)
    problem, population = base.problem, 2 * round(draw.scale(15, 300))
    if isinstance(problem, gt.Storage):
        return base
    length = problem.length if getattr(problem, "weights", 0) else round(draw.scale(40, 800))
    strength = draw.scale(0.08, 0.45)
    mutation = draw.pick(0, *[draw.scale(0.1, 3)] * 4) / length
    changes = {"noise": draw.pick(base.noise, gt.Noise()), "selection": gt.Boltzmann(strength)}
    match problem:
        case gt.SubsetSum():
            problem = gt.SubsetSum(length, length * draw.rng.uniform(0.15, 0.35))
            changes = {"noise": gt.Noise(), "selection": gt.Boltzmann(strength / 8)}
        case gt.Perceptron(match_population=int()):
            problem = gt.Perceptron(length, match_population=round(population / draw.scale(1.5, 6)))
        case gt.Perceptron() | gt.Diploid() | gt.Switching():
            mutation *= length / problem.length
        case _ if isinstance(base.crossover, gt.OnePoint | gt.TwoPoint) or draw.pick(0, 1):
            problem = gt.OneMax(round(draw.scale(20, 300)), "ones")
            mutation *= length / problem.length
            cut = draw.pick(gt.OnePoint, gt.TwoPoint)(probability=draw.rng.uniform(0.6, 1))
            selection = draw.pick(gt.Proportional(), gt.Ranking(population * draw.scale(0.1, 10)))
            changes = {"noise": gt.Noise(), "selection": selection, "crossover": cut}
    if isinstance(base.crossover, gt.Uniform | gt.NoCrossover):
        changes = {"crossover": gt.Uniform()} | changes
    return base.but(problem=problem, population=population, mutation=mutation, **changes)


def converged(draw):
    """Small populations that lose their variety, and then wait for mutations."""
    length, population = round(draw.scale(40, 800)), 2 * round(draw.scale(8, 75))
    generations, boltzmann = round(draw.scale(120, 600)), gt.Boltzmann(draw.rng.uniform(0.2, 1.1))
    base = gt.Experiment(
        problem=gt.OneMax(length),
        population=population,
        generations=generations,
        mutation=draw.scale(0.003, 1.5) / length,
        selection=boltzmann,
        crossover=gt.BitSimulated(),
    )
    flip = round(generations * draw.rng.uniform(0.2, 0.7)), draw.rng.integers(length + 1)
    return draw.pick(
        base.but(problem=gt.Switching(length, *flip)),
        base.but(
            problem=draw.pick(base.problem, gt.Paramagnet(length, draw.weights(length))),
            selection=draw.pick(boltzmann, draw.selection(population)),
            crossover=draw.pick(base.crossover, gt.Uniform()),
        ),
    )


def tiers(draw):
    """A few large weights among many small ones, which take over once the large have settled."""
    base, length = usual(draw), round(draw.scale(50, 250))
    large = np.arange(length) < length * draw.rng.uniform(0.06, 0.6)
    return base.but(
        problem=gt.Paramagnet(length, np.where(large, 1, draw.scale(0.002, 0.4))),
        mutation=base.mutation * base.problem.length / length,
    )


def extreme(draw):
    """One setting at the far end of what an experiment allows, or selection with a sharp edge."""
    base = usual(draw).but(generations=round(draw.scale(5, 100)))
    length, population = base.problem.length, base.population
    ranks = draw.pick(gt.Tournament(2), gt.Tournament(4), gt.Ranking(), gt.Truncation(0.7))
    loud = gt.Noise(relative_variance=draw.scale(10, 1e8))
    return draw.pick(
        base.but(selection=gt.Boltzmann(draw.scale(1.5, 1e4)), noise=draw.pick(gt.Noise(), loud)),
        base.but(selection=gt.Tournament(round(draw.scale(8, population)))),
        base.but(population=20 * population, generations=8, noise=loud),
        base.but(mutation=gt.BitFlip(draw.scale(0.05, 1), probability=draw.pick(1, 1, 0.3))),
        base.but(problem=gt.Perceptron(length, batch=round(draw.scale(1, 8)))),
        *[base.but(problem=gt.SubsetSum(length, length * draw.scale(0.03, 0.4)), selection=ranks)]
        * 2,
    )


FAMILIES = {
    each.__name__: each
    for each in (usual, wide, special, textbook, mild, converged, tiers, extreme)
}


def work_of(experiment):
    """Roughly the nanoseconds that one run takes."""
    problem = experiment.problem
    weighted = 4 if hasattr(problem, "weights") else 1
    each = 20 + problem.length / 40 * (weighted + getattr(problem, "patterns", 0) / 2)
    each += 5 * experiment.mutation_rate * problem.length
    return experiment.genomes * (experiment.generations + 1) * each


def experiments(family, seed, count):
    """Return `count` experiments that can be simulated 100 times in a few seconds."""
    drawn, attempt = [], 0
    while len(drawn) < count:
        attempt += 1
        with suppress(gt.GatheoryError):  # The choices can conflict.
            experiment = FAMILIES[family](Draw(list(FAMILIES).index(family), seed, attempt))
            drawn += [experiment] * (work_of(experiment) < 2e7)
    return drawn


def simulated(experiment, cache=None):
    """Return the curves of up to a second's runs, kept in the folder `cache` if there is one."""
    runs = int(np.clip(min(6e8 / work_of(experiment), 1e6 / experiment.population), 100, 20_000))
    if cache is None:
        return gt.simulate(experiment, runs, jobs=1)
    path = Path(cache, hashlib.sha256(experiment.to_json().encode()).hexdigest()[:16])
    if not path.exists():
        path.write_bytes(pickle.dumps(simulated(experiment)))
    return pickle.loads(path.read_bytes())
