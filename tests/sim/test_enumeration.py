"""Tiny systems, where the Markov chain over whole populations can be written out."""

from itertools import product

import numpy as np
import pytest

import gatheory as gt

WEIGHTS = np.array([1.0, 0.4])
GENOMES = np.array(list(product([-1, 1], repeat=2)))
POPULATIONS = np.array(list(product(range(4), repeat=3)))


def child_distribution(members, crossover, rate):
    genomes, phenotypes = GENOMES[members], GENOMES[members] @ WEIGHTS
    chances = np.exp(phenotypes / phenotypes.std()) if np.ptp(phenotypes) else np.ones(3)
    chances /= chances.sum()
    if isinstance(crossover, gt.BitSimulated):
        mixture = [(1, chances @ genomes)]
    else:
        bias = getattr(crossover, "bias", 1)
        mixture = [
            (chances[a] * chances[b], bias * genomes[a] + (1 - bias) * genomes[b])
            for a, b in product(range(3), repeat=2)
        ]
    return sum(
        share * np.prod((1 + (1 - 2 * rate) * GENOMES * means) / 2, 1) for share, means in mixture
    )


@pytest.mark.parametrize(
    "crossover", [gt.Uniform(0.3), gt.BitSimulated(), gt.NoCrossover()], ids=repr
)
@pytest.mark.parametrize("rate", [0.05, 0.7])
def test_the_simulator_follows_the_exact_chain(crossover, rate):
    children = np.array([child_distribution(members, crossover, rate) for members in POPULATIONS])
    transitions = children[:, POPULATIONS].prod(2)
    states = np.array([np.linalg.matrix_power(transitions, n).mean(0) for n in range(6)])
    genomes = GENOMES[POPULATIONS]
    phenotypes = genomes @ WEIGHTS
    exact = {
        "k1": phenotypes.mean(1),
        "k2": phenotypes.var(1),
        "q": np.mean(genomes.sum(1) ** 2 - 3, 1) / 6,
        "best": phenotypes.max(1),
    }
    experiment = gt.Experiment(
        problem=gt.Paramagnet(2, WEIGHTS),
        population=3,
        generations=5,
        mutation=rate,
        selection=gt.Boltzmann(1),
        crossover=crossover,
    )
    simulated = gt.simulate(experiment, 200_000)
    comparisons = (
        gt.Comparison(name, simulated[name], states @ values, rivals={name: states @ values + 0.03})
        for name, values in exact.items()
    )
    verdict = gt.judge(comparisons, alpha=1e-5)
    assert verdict.passed, verdict
