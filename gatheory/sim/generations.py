"""The generation loop, written once for every problem and operator."""

import hashlib
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from gatheory.model.experiment import Experiment
from gatheory.sim.compiler import Program, Step, Steps, perform
from gatheory.sim.layout import ROW_GROUP, StopSignal, World, stride_of
from gatheory.sim.stages import cross, mutate, score, select, start, survive
from gatheory.sim.streams import seed_stream
from gatheory.sim.vector.arrays import Words, round_up, zeros


@dataclass(frozen=True)
class Evolve(Step):
    """Some runs, one after another. A step that halts ends them all."""

    world: World
    key: Words
    first_run: int
    runs: int
    generations: int
    start: Steps
    record: Steps
    advance: Steps
    scratch: Words

    def run(self) -> None:
        clock = self.world.clock
        for run in range(self.runs):
            clock.run, clock.generation = run, 0
            seed_stream(self.world.stream, self.key, self.first_run + run, self.scratch)
            if not (perform(self.start) and perform(self.record)):
                return
            for generation in range(1, self.generations + 1):
                clock.generation = generation
                if self.world.stop[0] or not (perform(self.advance) and perform(self.record)):
                    return


def new_world(experiment: Experiment, stop: StopSignal | None = None) -> World:
    """Return empty memory for one thread. Setting `stop[0]` abandons its work."""
    groups = score.new_group(experiment), score.new_group(experiment)
    return World.of(experiment, groups, np.zeros(1, np.uint8) if stop is None else stop)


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
    begin = [
        *scoring.instance,
        *start.plan(experiment, world, scoring, first_populations),
        *scoring.steps(world.population),
    ]
    advance = [
        *select.evaluate(experiment, world, world.population),
        *select.weigh(experiment, world),
        *select.pick(experiment, world, cross.parents_needed(experiment)),
        *cross.plan(experiment, world),
        *mutate.plan(experiment, world),
        *scoring.steps(world.brood),
        *survive.plan(experiment, world),
    ]
    key, scratch = stream_key(experiment, seed), zeros(256, np.uint64)
    generations = experiment.generations
    loop = Evolve(world, key, runs.start, len(runs), generations, begin, record, advance, scratch)
    Program(loop).run()


@lru_cache(maxsize=2)
def stream_key(experiment: Experiment, seed: int) -> Words:
    """Return the key of an ensemble. A longer run shares it, and so extends a shorter one."""
    digest = hashlib.sha256(experiment.but(generations=0).to_json().encode()).digest()
    sequence = np.random.SeedSequence(seed, spawn_key=[int.from_bytes(digest)])
    return sequence.generate_state(3, np.uint64).astype(np.uint64)


def bytes_per_run(experiment: Experiment) -> int:
    """Return an upper bound on the memory that one run needs, results included."""
    length, size = experiment.problem.length, experiment.genomes
    rows = 2 * round_up(size, ROW_GROUP) + getattr(experiment.problem, "patterns", 0) + 32
    return 8 * (rows * stride_of(length) + 16 * size + 4 * length + 80 * experiment.generations)
