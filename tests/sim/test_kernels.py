import numpy as np
import pytest

import gatheory as gt
from gatheory.model.moments import Moments
from gatheory.sim.one_step import select_once
from gatheory.sim.runs import run_block

given = pytest.importorskip("hypothesis").given
st = pytest.importorskip("hypothesis.strategies")

SEEDS = st.integers(0, 2**32)
LENGTHS = st.integers(1, 200) | st.sampled_from([255, 256, 257, 511, 512, 513, 1024, 1025, 1600])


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
    assert step.probabilities[0] == pytest.approx(weights / weights.sum(), rel=1e-6, abs=2**-31)
    picks = np.bincount(step.parents[0], minlength=size)
    assert np.all(abs(picks - size * step.probabilities[0]) < 1 + 1e-9)


@given(size=st.integers(2, 700), seed=SEEDS)
def test_ranks_follow_fitness(ga, size, seed):
    phenotypes = np.random.default_rng(seed).normal(size=(1, size))
    step = select_once(ga.but(population=size, selection=gt.Ranking()), phenotypes, 0, seed)
    ranks = phenotypes[0].argsort().argsort() + 1
    assert step.probabilities[0] == pytest.approx(ranks / ranks.sum())


@given(length=LENGTHS, block=st.integers(1, 140), ones=st.floats(0.9, 1), seed=SEEDS)
def test_leading_ones_and_traps_are_scored_by_their_definitions(ga, length, block, ones, seed):
    length = -(-length // block) * block
    start = np.random.default_rng(seed).random((9, length)) < ones**0.1
    counts = start.reshape(9, -1, block).sum(2)
    expected = {
        gt.LeadingOnes(length): start.cumprod(1).sum(1),
        gt.Trap(length, block): np.where(counts == block, block, block - 1 - counts).sum(1),
        gt.OneMax(length, "ones"): start.sum(1),
    }
    for problem, fitness in expected.items():
        experiment = ga.but(problem=problem, population=9, generations=0)
        runs = run_block(experiment, 0, range(1), keep=[0], start=start)
        assert runs.fitness(0)[0].tolist() == fitness.tolist()


@pytest.mark.parametrize("length", [2**14, 2**14 + 1])
def test_weighted_sums_are_exact_with_either_size_of_table(ga, length):
    experiment = ga.but(problem=gt.Paramagnet(length), population=3, generations=1)
    runs = run_block(experiment, 0, range(2), keep=[1])
    assert np.array_equal(
        runs.phenotypes(1), np.einsum("rgs,rs->rg", runs.alleles(1), runs.site_weights)
    )


@given(length=LENGTHS, size=st.integers(1, 90), share=st.floats(0, 1), seed=SEEDS)
def test_fixed_flips_are_distinct(ga, length, size, share, seed):
    flips, plain = max(1, int(share * length)), gt.NoCrossover()
    experiment = ga.but(
        problem=gt.OneMax(length, "ones"), population=size, crossover=plain, generations=1
    )
    start = np.zeros((size, length))
    runs = run_block(
        experiment.but(mutation=gt.Flips(flips)), seed, range(2), keep=[1], start=start
    )
    assert np.all(runs.fitness(1) == flips)


@given(length=LENGTHS.filter(lambda n: n > 2), two=st.booleans(), seed=SEEDS)
def test_cut_children_are_complementary_with_one_segment(ga, length, two, seed):
    crossover = (gt.TwoPoint if two else gt.OnePoint)(paired=True)
    changes = {"population": 2, "generations": 1, "mutation": 0, "selection": gt.NoSelection()}
    experiment = ga.but(problem=gt.OneMax(length), crossover=crossover, **changes)
    start = np.outer([1, -1], np.ones(length))
    children = run_block(experiment, seed, range(50), keep=[1], start=start).alleles(1)
    assert not children.sum(1).any()
    assert np.all(np.count_nonzero(np.diff(children), axis=2) == 1 + two)


@given(size=st.integers(1, 40), offspring=st.integers(1, 50), length=LENGTHS, seed=SEEDS)
def test_distinct_children_never_repeat_a_genome(ga, size, offspring, length, seed):
    survival = gt.Plus(offspring, distinct=True)
    experiment = ga.but(problem=gt.OneMax(length), population=size, survival=survival)
    runs = run_block(experiment, seed, range(1), keep=[0, 20])
    first, last = (len(np.unique(runs.alleles(g)[0], axis=0)) for g in (0, 20))
    assert last >= first
    assert np.array_equal(runs.fitness(20), runs.alleles(20).sum(2))


@given(split=st.integers(1, 49), seed=SEEDS)
def test_merged_moments_are_those_of_all_runs(split, seed):
    samples = 1e6 + np.random.default_rng(seed).exponential(size=(50, 3))
    first, second = map(Moments.removed_from, np.split(samples.copy(), [split]))
    merged = first.merged(second)
    deviations = samples - samples.mean(0)
    assert merged.mean == pytest.approx(samples.mean(0), rel=1e-14)
    assert merged.squares == pytest.approx(np.sum(deviations**2, 0))
    assert merged.cubes == pytest.approx(np.sum(deviations**3, 0))


def test_decimal_weights_tie_where_whole_ones_do(ga):
    whole = np.random.default_rng(0).integers(1, 10, 20)
    start = np.random.default_rng(1).random((500, 20)) < 0.5
    experiment = ga.but(problem=gt.SubsetSum(20, 0.4, whole / 10), population=500, generations=0)
    runs = run_block(experiment, 0, range(1), keep=[0], start=start)
    sums = (2 * start - 1) @ whole
    assert runs.phenotypes(0)[0].tolist() == (sums / 10).tolist()
    assert runs.fitness(0)[0].tolist() == (-((sums - 4) ** 2) / 2000).tolist()
