"""Which experiments the theory covers, and where the refined model was found accurate."""

from gatheory.model.errors import TheoryError
from gatheory.model.experiment import Experiment, Noise
from gatheory.model.operators import BitSimulated, Boltzmann, NoCrossover, NoSelection
from gatheory.model.problems import Diploid, Storage, Switching


def check_covered(experiment: Experiment) -> None:
    """Raise unless the thesis has equations for this combination of problem and operators."""
    if reason := _uncovered(experiment):
        raise TheoryError(f"the theory does not cover {reason}; use simulate")


def _uncovered(experiment: Experiment) -> str:
    problem, selection, crossover = experiment.problem, experiment.selection, experiment.crossover
    if isinstance(problem, Storage):
        only_mutation = selection == NoSelection() and isinstance(crossover, NoCrossover)
        return "" if only_mutation else "storage with selection or crossover, only under mutation"
    if selection.sampling == "universal":
        return "universal sampling, only roulette"
    if isinstance(problem, Diploid | Switching):
        plain = isinstance(selection, Boltzmann) and experiment.noise == Noise()
        if not (plain and isinstance(crossover, BitSimulated)):
            return (
                f"a {problem.kind()} problem except with boltzmann selection, bit-simulated "
                "crossover and no noise"
            )
    if not any(getattr(problem, "weights", None) or [1]):
        return "weights that are all zero"
    return ""


def check_inside(e):
    pass
