"""Turn a model's state into the statistics that a simulation records."""

import numpy as np

from gatheory.model.curves import Floats
from gatheory.model.experiment import Experiment
from gatheory.model.problems import Diploid, Switching
from gatheory.theory.cumulants import of_sample
from gatheory.theory.sites import Sites

Row = dict[str, float]


def shared_statistics(
    experiment: Experiment, generation: int, pool: Floats, sites: Sites, moments: Floats
) -> Row:
    """Return all but `best` and `batch`, from the pool's cumulants and moments of tau.

    Here tau is the mean of the allele that is currently the better one.
    """
    problem, length = experiment.problem, sites.length
    row = dict(zip(("k1", "k2", "k3", "k4"), of_sample(pool, experiment.genomes), strict=True))
    row["q"] = sites.total(0, moments[1]) / length
    if isinstance(problem, Diploid):
        signs = np.array([0] if problem.dominant_sites is None else [1, -1])
        row["H"] = sites.total(0, signs * moments[0])
        row["Q"] = sites.total(0, signs * moments[1]) / length
        row["mean_fitness"] = diploid_mean_fitness(pool[0], row["Q"], length, sites.total(0, signs))
    if isinstance(problem, Switching):
        signs = np.array([-1 if generation >= problem.flip_at else 1, 1])
        row["O"] = sites.total(0, signs * moments[0])
        row["Q"] = sites.total(0, signs * moments[1]) / length
    return row


def diploid_mean_fitness(mean: float, signed_q: float, length: float, dominance: float) -> float:
    """Return (7.11), with the factor N on Q that it lacks as printed. `dominance` is sum h."""
    return mean + (dominance - length * signed_q) / 2
