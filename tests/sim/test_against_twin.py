"""The kernels' readable twin: a slow, plain GA that shares no code with them."""

import numpy as np
import pytest

import gatheory as gt


def plain_run(experiment, rng):
    problem, length, size = experiment.problem, experiment.problem.length, experiment.genomes
    weights = np.ones(length)
    if isinstance(problem, gt.Paramagnet | gt.SubsetSum):
        weights = problem.weights or rng.random(length)
    patterns = rng.choice([-1, 1], (getattr(problem, "patterns", 0), length))

    def storage_error(genomes):
        shortfall = np.maximum(-genomes @ patterns.T, 0) / np.sqrt(length)
        return np.sum(shortfall**2 if problem.error == "square" else shortfall > 0, -1)

    genomes = rng.choice([-1, 1], (size, length))
    while getattr(problem, "start_below", None):
        rejected = storage_error(genomes) >= problem.start_below
        if not rejected.any():
            break
        genomes[rejected] = rng.choice([-1, 1], (rejected.sum(), length))

    for generation in range(experiment.generations + 1):
        if isinstance(problem, gt.Switching) and generation == problem.flip_at:
            weights[: problem.flip_count] = -1
        phenotypes = fitness = genomes @ np.array(weights)
        overlaps = (genomes.sum(0) ** 2 - size) / (size * (size - 1))
        extras = []
        match problem:
            case gt.SubsetSum():
                fitness = -((phenotypes - problem.target) ** 2) / length
            case gt.Perceptron():
                phenotypes = fitness = phenotypes / length
            case gt.Storage():
                phenotypes = storage_error(genomes)
                fitness = -phenotypes
            case gt.Switching():
                extras = [genomes.mean(0).sum(), np.mean(weights * overlaps)]
            case gt.Diploid():
                signs = np.where(np.arange(length) < problem.dominant_sites, 1, -1)
                genomes = rng.permutation(genomes)
                a, b = genomes[::2], genomes[1::2]
                fitness = np.sum(a + b + signs * (1 - a * b), 1) / 2
                extras = [genomes.mean(0) @ signs, np.mean(signs * overlaps), fitness.mean()]
        k1, deviations = phenotypes.mean(), phenotypes - phenotypes.mean()
        k2, k3, m4 = (np.mean(deviations**n) * (np.ptp(phenotypes) > 1e-9) for n in (2, 3, 4))
        yield [k1, k2, k3, m4 - 3 * k2**2, overlaps.mean(), fitness.max(), *extras]

        beta = getattr(experiment.selection, "strength", 0) / np.sqrt(k2) if k2 else 0
        if isinstance(problem, gt.SubsetSum) and k2:
            beta *= length / np.sqrt(k2)
        if isinstance(problem, gt.Perceptron):  # A fresh batch of real patterns for each student.
            inputs = rng.choice([-1, 1], (size, problem.batch, length))
            outputs = np.einsum("spi,si->sp", inputs, genomes) >= 0
            fitness = -np.sum(outputs != (inputs.sum(2) >= 0), 1)
            beta *= np.pi * np.sqrt(max(1 - k1**2, 0)) / problem.batch
        noise = experiment.noise.variance + experiment.noise.relative_variance * k2
        fitness = fitness + rng.normal(0, np.sqrt(noise), len(fitness))
        chances = np.repeat(
            plain_chances(experiment.selection, fitness, beta, rng), size // len(fitness)
        )
        genomes = plain_children(experiment, genomes, chances / chances.sum(), rng)
        genomes = np.where(rng.random(genomes.shape) < experiment.mutation, -genomes, genomes)


def plain_chances(selection, fitness, beta, rng):
    ranks = 1 + np.lexsort((rng.random(len(fitness)), fitness)).argsort()
    match selection:
        case gt.Tournament(size=2):
            return np.sum(np.sign(fitness[:, None] - fitness) + 1, 1)
        case gt.Ranking():
            return ranks + selection.offset
        case gt.Truncation():
            return ranks > len(ranks) - round(selection.keep * len(ranks))
    return np.exp(beta * (fitness - fitness.max()))


def plain_children(experiment, genomes, chances, rng):
    crossover, (size, length) = experiment.crossover, genomes.shape

    def parents(count):
        if experiment.selection.sampling == "roulette":
            return genomes[rng.choice(size, count, p=chances)]
        pointers = (rng.random() + np.arange(count)) / count
        return genomes[rng.permutation(np.searchsorted(chances.cumsum(), pointers))]

    match crossover:
        case gt.Uniform(paired=False):
            return np.where(
                rng.random((size, length)) < crossover.bias, *np.split(parents(2 * size), 2)
            )
        case gt.Uniform():
            a, b = np.split(parents(size), 2)
            mask = rng.random(a.shape) < crossover.bias
            return np.vstack([np.where(mask, a, b), np.where(mask, b, a)])
        case gt.BitSimulated(paired=False):
            return np.where(rng.random((size, length)) < chances @ (genomes > 0), 1, -1)
        case gt.BitSimulated():
            return rng.permuted(parents(size), axis=0)
    return parents(size)


CASES = {
    "onemax": {},
    "long": {"problem": gt.OneMax(1100), "crossover": gt.Uniform(paired=True)},
    "paramagnet": {"problem": gt.Paramagnet(70), "crossover": gt.Uniform(0.2)},
    "subset-sum": {"problem": gt.SubsetSum(20, 3.0, np.linspace(-1, 2, 20))},
    "noise": {"noise": gt.Noise(relative_variance=3), "crossover": gt.BitSimulated()},
    "perceptron": {"problem": gt.Perceptron(21, batch=9), "crossover": gt.BitSimulated()},
    "diploid": {"problem": gt.Diploid(70, 25), "crossover": gt.Uniform(0.1, paired=True)},
    "switching": {"problem": gt.Switching(70, 3, 66), "crossover": gt.BitSimulated(paired=True)},
    "storage": {"problem": gt.Storage(66, 9, "step", 4), "crossover": gt.NoCrossover()},
    "square": {"problem": gt.Storage(66, 9, "square"), "selection": gt.NoSelection()},
    "tournament": {"selection": gt.Tournament(2), "population": 70, "problem": gt.OneMax(9)},
    "ranking": {"selection": gt.Ranking(-1, sampling="universal"), "mutation": 0.2},
    "truncation": {
        "selection": gt.Truncation(0.3),
        "population": 140,
        "noise": gt.Noise(variance=9),
    },
}


@pytest.mark.parametrize("changes", CASES.values(), ids=CASES)
def test_the_kernels_run_the_same_ga_as_their_twin(changes, ga):
    small = {"problem": gt.OneMax(70), "population": 10, "generations": 6, "mutation": 0.02}
    experiment = ga.but(**small | {"selection": gt.Boltzmann(0.8)} | changes)

    def run(seed):
        rows = np.array(list(plain_run(experiment, np.random.default_rng(seed))))
        return dict(zip(experiment.statistics, rows.T, strict=True))

    verdict = gt.audit.whole_run(run, experiment, runs=500, alpha=1e-5)
    assert verdict.status != "fail", verdict
    # The runs were enough to see a shift of a third of one run's spread.
    k1 = verdict.panels[0]
    assert np.all(np.array(k1.allowance) < np.array(k1.se) * np.sqrt(500) / 3)
