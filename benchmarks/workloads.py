"""The experiments that the benchmarks time: each problem and operator at its figure's size."""

import gatheory as gt

ONE_MAX = gt.Experiment(
    problem=gt.OneMax(155),
    population=100,
    generations=100,
    mutation=0.005,
    selection=gt.Boltzmann(0.3),
    crossover=gt.Uniform(),
)
LARGE = ONE_MAX.but(problem=gt.OneMax(1024), population=1000, generations=50, mutation=0.0005)
_BITS = ONE_MAX.but(crossover=gt.BitSimulated())
_RANKS = ONE_MAX.but(problem=gt.OneMax(101), population=40, generations=50)
_MUTATION = ONE_MAX.but(
    population=1000, generations=40, selection=gt.NoSelection(), crossover=gt.NoCrossover()
)

WORKLOADS = {
    "one-max": ONE_MAX,
    "paramagnet": ONE_MAX.but(problem=gt.Paramagnet(120), population=80),
    "subset sum": ONE_MAX.but(
        problem=gt.SubsetSum(150, 37.5), population=80, mutation=0, selection=gt.Boltzmann(0.03)
    ),
    "bit-simulated": _BITS,
    "noise": _BITS.but(noise=gt.Noise(relative_variance=6)),
    "perceptron, infinite batch": _BITS.but(
        problem=gt.Perceptron(279), population=60, mutation=0.001
    ),
    "perceptron, fixed batch": _BITS.but(problem=gt.Perceptron(155, batch=101), population=80),
    "perceptron, scheduled": _BITS.but(
        problem=gt.Perceptron(279, match_population=60), population=90, mutation=0.001
    ),
    "diploid": _BITS.but(problem=gt.Diploid(155, 78), population=50, mutation=0.002),
    "switching": _BITS.but(problem=gt.Switching(155, 70, 30), population=200, mutation=0.001),
    "storage, step": _MUTATION.but(problem=gt.Storage(341, 40, "step", 40 / 3), mutation=0.01),
    "storage, square": _MUTATION.but(problem=gt.Storage(341, 40, "square", 40 / 3), mutation=0.02),
    "tournament": _RANKS.but(selection=gt.Tournament(2)),
    "ranking": _RANKS.but(selection=gt.Ranking()),
    "truncation": _RANKS.but(selection=gt.Truncation(0.5)),
    "universal sampling": ONE_MAX.but(selection=gt.Boltzmann(0.3, sampling="universal")),
    "biased uniform": ONE_MAX.but(crossover=gt.Uniform(0.4)),
    "paired uniform": ONE_MAX.but(crossover=gt.Uniform(paired=True)),
    "paired bit-simulated": ONE_MAX.but(crossover=gt.BitSimulated(paired=True)),
    "no crossover": ONE_MAX.but(crossover=gt.NoCrossover()),
}


def count_ones(genome):
    total = 0
    for site in range(len(genome)):
        total += genome[site]
    return total


def textbook(length, population):
    """Return one-max at some size, and each further feature as the only change to it."""
    base = ONE_MAX.but(problem=gt.OneMax(length), population=population, mutation=1 / length)
    changes = {
        "one-point": {"crossover": gt.OnePoint()},
        "two-point, paired": {"crossover": gt.TwoPoint(paired=True)},
        "crossover probability": {"crossover": gt.Uniform(probability=0.7)},
        "mutation probability": {"mutation": gt.BitFlip(1 / length, probability=0.5)},
        "fixed flips": {"mutation": gt.Flips(1)},
        "proportional": {"selection": gt.Proportional("worst")},
        "dealt tournament": {"selection": gt.Tournament(2, sampling="dealt")},
        "elite": {"survival": gt.Elite(2)},
        "random replacement": {"survival": gt.ReplaceRandom(population)},
        "plus": {"survival": gt.Plus(population)},
        "plus, distinct": {"survival": gt.Plus(population, distinct=True)},
        "comma": {"survival": gt.Comma(2 * population)},
        "leading ones": {"problem": gt.LeadingOnes(length)},
        "trap": {"problem": gt.Trap(length, 4)},
        "custom": {"problem": gt.Custom(length, count_ones)},
    }
    return base, {name: base.but(**change) for name, change in changes.items()}


_UNTIL_SOLVED = textbook(100, 100)[0].but(
    generations=10**6, selection=gt.NoSelection("roulette"), survival=gt.Plus(1)
)
HITS = {
    "(1+1) EA": _UNTIL_SOLVED.but(population=1, crossover=gt.NoCrossover()),
    "(20+1) GA": _UNTIL_SOLVED.but(population=20, survival=gt.Plus(1, "random")),
}


def enlarged(experiment):
    """Return the experiment with seven times the sites and five times the population."""
    problem = experiment.problem.but(length=7 * experiment.problem.length)
    if isinstance(problem, gt.SubsetSum):
        problem = problem.but(target=3 * problem.target)
    if isinstance(problem, gt.Perceptron) and problem.batch:  # The same patterns per weight
        problem = problem.but(batch=7 * problem.batch)
    return experiment.but(
        problem=problem, population=5 * experiment.population, mutation=experiment.mutation / 7
    )


def individuals(experiment):
    """Return the children of one run, counting each of a diploid's gametes."""
    return experiment.children * experiment.generations
