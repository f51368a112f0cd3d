"""Plain NumPy, vectorised over the population."""

import numpy as np
from workload import Floats, Workload


def evolve(work: Workload, seed: int) -> Floats:
    rng, shape = np.random.default_rng(seed), (work.population, work.length)
    genomes = rng.integers(2, size=shape, dtype=bool)
    history = []
    for generation in range(work.generations + 1):
        fitness = 2.0 * np.count_nonzero(genomes, axis=1) - work.length
        history.append((fitness.mean(), fitness.var()))
        if generation < work.generations:
            picks = rng.choice(work.population, (2, work.population), p=work.chances(fitness))
            first, second = genomes[picks]
            genomes = first ^ ((first ^ second) & rng.integers(2, size=shape, dtype=bool))
            genomes ^= rng.random(shape, np.float32) < work.mutation
    return np.array(history)
