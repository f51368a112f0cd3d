"""Translate an experiment into the numbers, tables and memory that the kernels work with."""

import hashlib
import math
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from gatheory.model import operators, problems
from gatheory.model.curves import Floats
from gatheory.model.errors import GatheoryError
from gatheory.model.experiment import Experiment
from gatheory.model.patterns import error_probabilities
from gatheory.model.survival import Replace
from gatheory.sim import layout
from gatheory.sim.layout import LANES, ROW_GROUP, TILE, Plan, Tables, Words, Workspace
from gatheory.sim.streams import STREAM_WORDS

# Above this rate, tossing a coin for every allele is cheaper than placing each flip.
_DENSE_MUTATION = 0.1
_PADDING = 64
_CROSSOVERS = {
    operators.NoCrossover: layout.NO_CROSSOVER,
    operators.Uniform: layout.UNIFORM,
    operators.BitSimulated: layout.BIT_SIMULATED,
}


def make_plan(experiment: Experiment) -> Plan:
    """Return the experiment's scalars."""
    selection, crossover = experiment.selection, experiment.crossover
    if not (
        isinstance(experiment.mutation, float)
        and experiment.survival == Replace()
        and type(crossover) in _CROSSOVERS
        and crossover.probability == 1
        and not (crossover.paired and experiment.genomes % 2)
        and not isinstance(selection, operators.Proportional)
        and selection.sampling != "dealt"
        and getattr(experiment.problem, "units", "spins") == "spins"
        and experiment.population > 1
    ):
        raise GatheoryError(f"the simulator has no kernel for {experiment!r}")
    words = _round_up(experiment.problem.length, 64) // 64
    scheme = layout.RANKED if isinstance(selection, operators.RankBased) else layout.BOLTZMANN
    if isinstance(selection, operators.Tournament):
        scheme = layout.RANKED_SHARING_TIES  # Every tournament breaks a tie afresh.
    return Plan(
        length=experiment.problem.length,
        words=words,
        stride=LANES if words <= LANES else _round_up(words, 2 * LANES),
        population=experiment.population,
        genomes=experiment.genomes,
        generations=experiment.generations,
        mutation=experiment.mutation,
        selection=scheme,
        strength=getattr(selection, "strength", 0.0),
        universal=selection.sampling == "universal",
        crossover=_CROSSOVERS[type(crossover)],
        bias=getattr(crossover, "bias", 0.5),
        paired=crossover.paired,
        noise_variance=experiment.noise.variance,
        relative_noise_variance=experiment.noise.relative_variance,
        **_problem_fields(experiment),
    )


def _problem_fields(experiment: Experiment) -> dict[str, Any]:
    match experiment.problem:
        case problems.OneMax():
            return {"problem": layout.ONE_MAX}
        case problems.Paramagnet(weights=weights):
            return {"problem": layout.PARAMAGNET, "random_weights": weights is None}
        case problems.SubsetSum(weights=weights, target=target):
            random = weights is None
            return {"problem": layout.SUBSET_SUM, "random_weights": random, "target": target}
        case problems.Perceptron(batch=batch, match_population=matched):
            ratio = experiment.population / matched if matched else 0.0
            return {"problem": layout.PERCEPTRON, "batch": batch or 0, "population_ratio": ratio}
        case problems.Diploid(dominant_sites=sites):
            return {"problem": layout.DIPLOID, "marked_sites": -1 if sites is None else sites}
        case problems.Switching(flip_at=flip_at, flip_count=sites):
            return {"problem": layout.SWITCHING, "marked_sites": sites, "flip_at": flip_at}
        case problems.Storage(patterns=patterns, error=error, start_below=start_below):
            return {
                "problem": layout.STORAGE,
                "patterns": patterns,
                "square_error": error == "square",
                "start_below": start_below or np.inf,
            }
    raise GatheoryError(f"the simulator has no kernel for {experiment.problem!r}")


@lru_cache(maxsize=2)
def make_tables(experiment: Experiment) -> Tables:
    """Return the experiment's lookup tables."""
    plan, selection, nothing = make_plan(experiment), experiment.selection, np.empty(0)
    errors: Floats = nothing
    ranks: Floats = nothing
    if plan.problem == layout.PERCEPTRON:
        overlaps = np.linspace(1, -1, plan.length + 1)
        finite = plan.batch or plan.population_ratio
        errors = error_probabilities(plan.length) if finite else np.arccos(overlaps) / np.pi
    if isinstance(selection, operators.RankBased):
        ranks = selection.rank_probabilities(plan.population)
    sites = np.arange(plan.length)
    return Tables(
        sites=pack(sites >= 0, plan.stride),
        marked=pack(sites < plan.marked_sites, plan.stride),
        site_weights=_site_weights(experiment.problem),
        error_probabilities=errors,
        rank_probabilities=ranks,
        toggle_counts=_toggle_counts(plan) if 0 < plan.mutation < _DENSE_MUTATION else nothing,
    )


def _site_weights(problem: problems.Problem) -> Floats:
    if not isinstance(problem, problems.Paramagnet | problems.SubsetSum):
        return np.empty(0)
    weights = np.array(problem.weights or np.zeros(problem.length))
    # On a common grid all sums are exact, so rounding cannot split a tie between phenotypes.
    grid = np.spacing(np.abs(weights).sum() or 1.0)
    return np.round(weights / grid) * grid


def _toggle_counts(plan: Plan) -> Floats:
    """A site toggled a Poisson(m) number of times ends up flipped with chance (1 - e^-2m) / 2."""
    mean = -plan.length * plan.genomes * math.log1p(-2 * plan.mutation) / 2
    reach = 9 * math.sqrt(mean) + 20  # The tails beyond hold less than 1e-17.
    counts = max(0, int(mean - reach)) + np.arange(1 << int(2 * reach).bit_length())
    log_chances = np.append(0, np.cumsum(math.log(mean) - np.log(counts[1:])))
    cumulated = np.cumsum(np.exp(log_chances - log_chances.max()))
    return np.append(counts[0], cumulated / cumulated[-1])


def make_workspace(plan: Plan, tables: Tables) -> Workspace:
    """Return scratch memory for one thread."""
    size = plan.genomes
    return Workspace(
        stream=_aligned(STREAM_WORDS, np.uint64),
        random=_aligned(TILE, np.uint64),
        masks=_aligned(max(TILE, plan.stride), np.uint64),
        chances=_aligned(64, float),
        planes=_aligned(max(4, size.bit_length()) * plan.stride, np.uint64),
        site_weights=_aligned(len(tables.site_weights), float),
        patterns=np.zeros(plan.words * _round_up(plan.patterns, LANES), np.uint64),
        phenotypes=_aligned(size, float),
        fitness=_aligned(size, float),
        weights=_aligned(size, float),
        keys=_aligned(2 * len(tables.rank_probabilities), float),
        order=_aligned(2 * size, np.uint32),
        edges=_aligned(size, np.uint64),
        guide=_aligned(8 * size, np.uint32),
        parents=_aligned(2 * size, np.uint32),
    )


def make_population(plan: Plan) -> Words:
    """Return an empty population."""
    return _aligned(_round_up(plan.genomes, ROW_GROUP) * plan.stride, np.uint64)


def bytes_per_run(plan: Plan) -> int:
    """Return an upper bound on the memory that one run needs, results included."""
    rows = 2 * _round_up(plan.genomes, ROW_GROUP) + plan.patterns + 32
    return 8 * (rows * plan.stride + 12 * plan.genomes + 4 * plan.length + 80 * plan.generations)


@lru_cache(maxsize=2)
def stream_key(experiment: Experiment, seed: int) -> Words:
    """Return the key of an ensemble. A longer run shares it, and so extends a shorter one."""
    digest = hashlib.sha256(experiment.but(generations=0).to_json().encode()).digest()
    sequence = np.random.SeedSequence(seed, spawn_key=[int.from_bytes(digest)])
    return sequence.generate_state(3, np.uint64).astype(np.uint64)


def pack(bits: ArrayLike, stride: int) -> Words:
    """Pack the last axis of an array of booleans into rows of `stride` words."""
    packed = np.packbits(np.asarray(bits), axis=-1, bitorder="little")
    rows = np.zeros((*packed.shape[:-1], 8 * stride), np.uint8)
    rows[..., : packed.shape[-1]] = packed
    return rows.view(np.uint64)


def _aligned(size: int, dtype: DTypeLike) -> NDArray[Any]:
    """Return zeros that start on a cache line, with room for vectors to run past the end."""
    memory = np.zeros(size + _PADDING + 16, dtype)
    start = -memory.ctypes.data % 64 // memory.itemsize
    return memory[start : start + size + _PADDING]


def _round_up(number: int, multiple: int) -> int:
    return -(-number // multiple) * multiple
