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
    """Return the individual-generations of one run, counting each of a diploid's gametes."""
    return experiment.genomes * experiment.generations
