"""PyGAD, with its own operators and batched fitness."""

import numpy as np
import pygad
from workload import Floats, Workload


def evolve(work: Workload, seed: int) -> Floats:
    rng, history = np.random.default_rng(seed), []

    def select(fitness, count, ga):
        picks = rng.choice(len(fitness), count, p=work.chances(fitness))
        return ga.population[picks], picks

    def record(ga, fitness):
        history.append((np.mean(fitness), np.var(fitness)))

    pygad.GA(
        initial_population=rng.integers(2, size=(work.population, work.length)),
        gene_type=int,
        gene_space=[0, 1],
        num_generations=work.generations,
        fitness_func=lambda ga, genomes, indices: 2.0 * genomes.sum(1) - work.length,
        fitness_batch_size=work.population,
        parent_selection_type=select,
        num_parents_mating=work.population,
        keep_parents=0,
        keep_elitism=0,
        crossover_type="uniform",
        mutation_probability=work.mutation,
        on_fitness=record,
        on_stop=record,
        random_seed=seed,
        suppress_warnings=True,
    ).run()
    return np.array(history)
