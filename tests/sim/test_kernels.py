from dataclasses import dataclass

import numpy as np
import pytest

import gatheory as gt
from gatheory.sim import streams
from gatheory.sim.compiler import Program, Step
from gatheory.sim.moments import Moments
from gatheory.sim.one_step import select_once
from gatheory.sim.runs import run_block

given = pytest.importorskip("hypothesis").given
st = pytest.importorskip("hypothesis.strategies")

SEEDS = st.integers(0, 2**32)
LENGTHS = st.integers(1, 200) | st.sampled_from([511, 512, 513, 1024, 1025, 1600])


def test_every_generator_is_numpys_sfc64():
    @dataclass
    class Draw(Step):
        stream: np.ndarray
        lanes: np.ndarray
        single: np.ndarray

        def run(self):
            streams.fill_words(self.stream, self.lanes, 160)
            for index in range(10):
                self.single[index] = streams.next_word(self.stream)

    stream = np.random.default_rng(0).integers(2**64, size=streams.STREAM_WORDS, dtype=np.uint64)
    states = [*stream[:64].reshape(4, 16).T.copy(), stream[64:].copy()]
    lanes, single = np.empty(160, np.uint64), np.empty(10, np.uint64)
    Program(Draw(stream, lanes, single)).run()
    for state, words in zip(
        states, [*lanes.reshape(10, 16).T.tolist(), single.tolist()], strict=True
    ):
        generator = np.random.SFC64()
        generator.state = generator.state | {"state": {"state": state}}
        assert generator.random_raw(10).tolist() == words


@given(length=LENGTHS, size=st.integers(2, 300), weighted=st.booleans(), seed=SEEDS)
def test_recorded_statistics_are_those_of_the_population(ga, length, size, weighted, seed):
    problem = gt.Paramagnet(length) if weighted else gt.OneMax(length)
    runs = run_block(
        ga.but(problem=problem, population=size, generations=2), seed, range(1), keep=[2]
    )
    alleles = runs.alleles(2)[0].astype(float)
    phenotypes = alleles @ runs.site_weights[0] if weighted else alleles.sum(1)
    k2, k3, m4 = (np.mean((phenotypes - phenotypes.mean()) ** n) for n in (2, 3, 4))
    q = (np.sum(alleles @ alleles.T) / length - size) / (size * (size - 1))
    expected = [phenotypes.mean(), k2, k3, m4 - 3 * k2**2, q, phenotypes.max()]
    assert runs.rows[0, 2] == pytest.approx(expected, rel=1e-7, abs=1e-7)


@given(
    length=LENGTHS,
    pairs=st.integers(1, 40),
    crossover=st.sampled_from(
        [gt.Uniform(paired=True), gt.Uniform(0.2, paired=True), gt.BitSimulated(paired=True)]
    ),
    seed=SEEDS,
)
def test_paired_crossover_conserves_every_sites_alleles(ga, length, pairs, crossover, seed):
    experiment = ga.but(
        problem=gt.OneMax(length),
        population=2 * pairs,
        mutation=0,
        selection=gt.NoSelection(),
        crossover=crossover,
    )
    runs = run_block(experiment, seed, range(1), keep=[0, 20])
    assert np.array_equal(runs.alleles(0).sum(1), runs.alleles(20).sum(1))


@given(size=st.integers(2, 400), beta=st.floats(0, 30), seed=SEEDS)
def test_universal_sampling_is_within_one_of_the_boltzmann_share(ga, size, beta, seed):
    phenotypes = np.random.default_rng(seed).normal(size=(1, size))
    experiment = ga.but(population=size, selection=gt.Boltzmann(0, sampling="universal"))
    step = select_once(experiment, phenotypes, beta, seed)
    weights = np.exp(beta * (phenotypes[0] - phenotypes.max()))
    assert step.probabilities[0] == pytest.approx(weights / weights.sum(), rel=1e-10)
    picks = np.bincount(step.parents[0], minlength=size)
    assert np.all(abs(picks - size * step.probabilities[0]) < 1 + 1e-6)


@given(size=st.integers(2, 700), seed=SEEDS)
def test_ranks_follow_fitness(ga, size, seed):
    phenotypes = np.random.default_rng(seed).normal(size=(1, size))
    step = select_once(ga.but(population=size, selection=gt.Ranking()), phenotypes, 0, seed)
    ranks = phenotypes[0].argsort().argsort() + 1
    assert step.probabilities[0] == pytest.approx(ranks / ranks.sum())


@given(split=st.integers(1, 49), seed=SEEDS)
def test_merged_moments_are_those_of_all_runs(split, seed):
    samples = 1e6 + np.random.default_rng(seed).exponential(size=(50, 3))
    merged = Moments.of(samples[:split]).merged(Moments.of(samples[split:]))
    deviations = samples - samples.mean(0)
    assert merged.mean == pytest.approx(samples.mean(0), rel=1e-14)
    assert merged.squares == pytest.approx(np.sum(deviations**2, 0))
    assert merged.cubes == pytest.approx(np.sum(deviations**3, 0))
