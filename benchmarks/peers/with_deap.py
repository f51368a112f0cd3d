"""DEAP, with its own operators on lists."""

import random

import numpy as np
from deap import algorithms, base, creator, tools
from workload import Floats, Workload

creator.create("FitnessMax", base.Fitness, weights=(1.0,))
creator.create("Individual", list, fitness=creator.FitnessMax)


def evolve(work: Workload, seed: int) -> Floats:
    random.seed(seed)

    def select(individuals, count):
        fitness = np.array([individual.fitness.values[0] for individual in individuals])
        return random.choices(individuals, work.chances(fitness).tolist(), k=count)

    toolbox = base.Toolbox()
    toolbox.register("clone", creator.Individual)  # The default, deepcopy, is far slower.
    toolbox.register("evaluate", lambda individual: (2 * sum(individual) - work.length,))
    toolbox.register("select", select)
    toolbox.register("mate", tools.cxUniform, indpb=0.5)
    toolbox.register("mutate", tools.mutFlipBit, indpb=work.mutation)
    statistics = tools.Statistics(lambda individual: individual.fitness.values[0])
    statistics.register("mean", np.mean)
    statistics.register("variance", np.var)

    population = [
        creator.Individual(random.choices((0, 1), k=work.length)) for _ in range(work.population)
    ]
    _, log = algorithms.eaSimple(
        population, toolbox, cxpb=1, mutpb=1, ngen=work.generations, stats=statistics, verbose=False
    )
    return np.column_stack(log.select("mean", "variance"))
