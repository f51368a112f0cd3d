"""The generation loop, written once for every problem and operator."""

import hashlib
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from gatheory.model import survival
from gatheory.model.experiment import Experiment
from gatheory.sim.compiler import Program, Step, Steps, perform
from gatheory.sim.layout import ROW_GROUP, StopSignal, World, stride_of
from gatheory.sim.stages import cross, evaluate, mutate, score, select, start, survive
from gatheory.sim.streams import seed_stream
from gatheory.sim.vector.arrays import Words, round_up


@dataclass(frozen=True)
class Evolve(Step):
    """Some runs, one after another. A step that halts ends them all."""

    world: World
    key: Words
    first_run: int
    runs: int
    generations: int
    first: Steps  # makes and records generation 0
    later: Steps  # makes and records the next generation

    def run(self) -> None:
        clock = self.world.clock
        for run in range(self.runs):
            clock.run, clock.generation, clock.finished = run, 0, False
            seed_stream(self.world.stream, self.key, self.first_run + run)
            if not perform(self.first):
                return
            while clock.generation < self.generations and not clock.finished:
                clock.generation += 1
                if self.world.stop[0] or not perform(self.later):
                    return


def new_world(experiment: Experiment, stop: StopSignal | None = None) -> World:
    """Return empty memory for one thread. Setting `stop[0]` abandons its work."""
    population, brood = (
        score.new_group(experiment, size) for size in (experiment.genomes, experiment.children)
    )
    return World.of(experiment, population, brood, np.zeros(1, np.uint8) if stop is None else stop)


def evolve(
    experiment: Experiment,
    world: World,
    scoring: score.Scoring,
    record: Steps,
    seed: int,
    runs: range,
    first_populations: ArrayLike | None = None,
) -> None:
    """Simulate the numbered `runs`, performing `record` on each of their populations."""
    first = [
        *scoring.instance,
        *start.plan(experiment, world, scoring, first_populations),
        *scoring.steps(world.population),
        *record,
    ]
    distinct = survive.wants_distinct(experiment)
    parents, crossing = cross.plan(experiment, world)
    weighing, picking = select.plan(experiment, world, parents)
    breeding = [*picking, *crossing, *mutate.plan(experiment, world, whole_brood=not distinct)]
    if distinct:
        breeding = survive.until_distinct(
            experiment, world, breeding, score.new_group(experiment, 0)
        )
    outdated = scoring.changes and experiment.survival != survival.Replace()
    later = [
        *evaluate.plan(experiment, world, world.population),
        *weighing,
        *breeding,
        *scoring.steps(world.brood),
        *(scoring.steps(world.population) if outdated else []),
        *survive.plan(experiment, world),
        *record,
    ]
    key = stream_key(experiment, seed)
    Program(Evolve(world, key, runs.start, len(runs), experiment.generations, first, later)).run()


@lru_cache(maxsize=2)
def stream_key(experiment: Experiment, seed: int) -> Words:
    """Return the key of an ensemble. A longer run shares it, and so extends a shorter one."""
    digest = hashlib.sha256(experiment.but(generations=0).to_json().encode()).digest()
    sequence = np.random.SeedSequence(seed, spawn_key=[int.from_bytes(digest)])
    return sequence.generate_state(3, np.uint64).astype(np.uint64)


def bytes_per_run(experiment: Experiment) -> int:
    """Return an upper bound on the memory that one run needs, results included."""
    length, size = experiment.problem.length, max(experiment.genomes, experiment.children)
    groups = 3 if survive.wants_distinct(experiment) else 2
    rows = groups * round_up(size, ROW_GROUP) + getattr(experiment.problem, "patterns", 0) + 32
    by_member = 16 if experiment.survival == survival.Replace() else 32
    return (
        8 * (rows * stride_of(length) + by_member * size + 6 * length + 80 * experiment.generations)
        + 2**23
    )
