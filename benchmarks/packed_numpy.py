"""The yardstick: one-max in NumPy alone, with 64 sites to a word and many runs side by side.

It pairs its parents, which halves its random numbers, and records only the mean and variance.
"""

import numpy as np


def evolve(experiment, runs, rng):
    """Return the mean and variance of fitness, as generations by 2 by runs."""
    length, size, rate = experiment.problem.length, experiment.population, experiment.mutation
    words, random_words = -(-length // 64), rng.bit_generator.random_raw
    population = random_words((runs * size, words))
    population[:, -1] >>= np.uint64(64 * words - length)
    members, history = np.arange(runs * size), []
    while True:
        counts = np.einsum("mw->m", np.bitwise_count(population), dtype=np.uint16)
        fitness = counts.reshape(runs, size) * 2.0 - length
        history.append([fitness.mean(1), fitness.var(1)])
        if len(history) > experiment.generations:
            return np.array(history)
        beta = experiment.selection.strength / np.sqrt(history[-1][1] + 1e-12)
        chances = np.exp((fitness - fitness.max(1)[:, None]) * beta[:, None])
        offspring = rng.multinomial(size, chances / chances.sum(1)[:, None])
        mates = np.repeat(members, offspring.ravel()).reshape(runs, size)
        population = np.take(population, rng.permuted(mates, axis=1).ravel(), 0)
        couples = population.reshape(runs, 2, -1)
        couples ^= ((couples[:, 0] ^ couples[:, 1]) & random_words(couples[:, 0].shape))[:, None]
        # A Poisson number of toggles at random places flips each allele with the right chance.
        toggles = rng.poisson(-np.log1p(-2 * rate) / 2 * members.size * length)
        member, site = rng.integers(members.size, size=toggles), rng.integers(length, size=toggles)
        flipped = np.left_shift(1, site & 63).view(np.uint64)
        np.bitwise_xor.at(population.reshape(-1), member * words + (site >> 6), flipped)
