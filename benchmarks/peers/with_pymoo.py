"""pymoo, with its own operators and a vectorised problem."""

import numpy as np
from pymoo.algorithms.soo.nonconvex.ga import GA
from pymoo.core.problem import Problem
from pymoo.core.selection import Selection
from pymoo.operators.crossover.ux import UniformCrossover
from pymoo.operators.mutation.bitflip import BitflipMutation
from pymoo.operators.sampling.rnd import BinaryRandomSampling
from pymoo.optimize import minimize
from workload import Floats, Workload


class OneMax(Problem):
    def _evaluate(self, genomes, out, *args, **kwargs):
        out["F"] = self.n_var - 2.0 * genomes.sum(1)


class Boltzmann(Selection):
    def __init__(self, work):
        super().__init__()
        self.work = work

    def _do(self, problem, population, matings, parents, random_state=None, **kwargs):
        chances = self.work.chances(-population.get("F")[:, 0])
        return random_state.choice(len(population), (matings, parents), p=chances)


class GenerationalGA(GA):
    def _advance(self, infills=None, **kwargs):
        self.pop = infills


def evolve(work: Workload, seed: int) -> Floats:
    history = []

    def record(algorithm):
        fitness = -algorithm.pop.get("F")
        history.append((fitness.mean(), fitness.var()))

    algorithm = GenerationalGA(
        pop_size=work.population,
        sampling=BinaryRandomSampling(),
        selection=Boltzmann(work),
        crossover=UniformCrossover(prob=1.0),
        mutation=BitflipMutation(prob_var=work.mutation),
        eliminate_duplicates=False,
    )
    problem = OneMax(n_var=work.length, n_obj=1, xl=0, xu=1, vtype=bool)
    minimize(problem, algorithm, ("n_gen", work.generations + 1), seed=seed, callback=record)
    return np.array(history)
