"""gatheory, which also records k3, k4, the correlation and the best fitness."""

import numpy as np
from workload import Floats, Workload

import gatheory as gt

RUNS_PER_CALL = 200


def evolve(work: Workload, seed: int) -> Floats:
    experiment = gt.Experiment(
        problem=gt.OneMax(work.length),
        population=work.population,
        generations=work.generations,
        mutation=work.mutation,
        selection=gt.Boltzmann(work.strength),
        crossover=gt.Uniform(),
    )
    curves = gt.simulate(experiment, runs=RUNS_PER_CALL, seed=seed, jobs=1)
    return np.column_stack([curves["k1"].mean, curves["k2"].mean])
