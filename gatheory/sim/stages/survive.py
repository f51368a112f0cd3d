"""Survive: make the next population from the last one and its brood."""

from dataclasses import dataclass

from gatheory.model import survival
from gatheory.model.errors import GatheoryError
from gatheory.model.experiment import Experiment
from gatheory.sim.compiler import Step, Steps
from gatheory.sim.layout import Group, World


def plan(experiment: Experiment, world: World) -> Steps:
    """Return the steps that leave the survivors in `world.population`."""
    if experiment.survival != survival.Replace() or experiment.population == 1:
        raise GatheoryError(f"the simulator has no kernel for {experiment!r}")
    return [Exchange(world.population, world.brood)]


@dataclass(frozen=True)
class Exchange(Step):
    """The brood becomes the population, and takes over its memory for the next children."""

    population: Group
    brood: Group

    def run(self) -> None:
        a, b = self.population, self.brood
        a.rows, b.rows = b.rows, a.rows
        a.phenotypes, b.phenotypes = b.phenotypes, a.phenotypes
        a.fitness, b.fitness = b.fitness, a.fitness
        a.seen, b.seen = b.seen, a.seen
