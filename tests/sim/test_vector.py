"""The vector primitives, and what is built directly on them, against NumPy and SciPy."""

import ctypes
from dataclasses import dataclass

import numpy as np
import pytest
from numba import cfunc, from_dtype, types
from scipy import stats

from gatheory.sim import coins, streams, tables, variates
from gatheory.sim.compiler import Program, Step
from gatheory.sim.vector import arrays, bits, functions, sorting
from gatheory.sim.vector import primitives as v

given = pytest.importorskip("hypothesis").given
st = pytest.importorskip("hypothesis.strategies")


def call(function, *values):
    """Compile a function of arrays, and call it. They reach it as pointers, as in a step."""
    signature = types.void(*(types.CPointer(from_dtype(array.dtype)) for array in values))
    code = cfunc(signature, error_model="numpy")(function)
    ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * len(values))(code.address)(
        *(x.ctypes.data for x in values)
    )


def random_stream():
    stream = streams.Stream.new()
    stream.state[:] = np.random.default_rng(0).integers(
        2**64, size=len(stream.state), dtype=np.uint64
    )
    return stream


@pytest.mark.parametrize("dtype", [np.int16, np.uint32, np.int64, np.float32, np.float64])
def test_arithmetic_comparisons_and_reductions(dtype):
    def kernel(values, order, rows, words, sums):
        a, b = v.load(values, 0, 8), v.load(values, 8, 8)
        high, low = v.halves(v.join(b, a))
        v.store(rows, 0, a + b * 3 - 1)
        v.store(rows, 8, v.minimum(a, b))
        v.store(rows, 16, v.maximum(low, high))
        v.store(rows, 24, v.where(v.below(a, b), a, 7))
        v.store(rows, 32, v.running_total(a))
        v.store(rows, 40, v.gather(values, order, 1, a))
        v.store(rows, 48, v.numbered(values, a) + v.repeat(values[2], a))
        v.store(rows, 56, v.convert(v.convert(a, np.int8), values))
        words[0], words[1], words[2] = v.below(a, b), v.equal(a, b), len(a)
        sums[0], sums[1], sums[2] = v.total(a), v.smallest(a), v.largest(a)

    rng = np.random.default_rng(0)
    values = rng.integers(1 if dtype is np.uint32 else -4, 5, 16).astype(dtype)
    values[8], order = values[0], rng.integers(16, size=9, dtype=np.uint32)
    rows, words, sums = np.zeros((8, 8), dtype), np.zeros(3, np.uint64), np.zeros(3)
    call(kernel, values, order, rows, words, sums)
    a, b, powers = values[:8], values[8:], 2 ** np.arange(8)
    expected = [
        a + 3 * b - 1,
        np.minimum(a, b),
        np.maximum(a, b),
        np.where(a < b, a, 7),
        a.cumsum(),
        values[order[1:]],
        np.arange(8) + values[2],
        a,
    ]
    assert np.array_equal(rows, expected)
    assert words.tolist() == [powers @ (a < b), powers @ (a == b), 8]
    assert sums.tolist() == [a.sum(), a.min(), a.max()]


def test_operations_on_bits():
    def kernel(words, rows, halves):
        a, b = v.load(words, 0, 8), v.load(words, 8, 8)
        v.store(rows, 0, ((a & b) | (a >> 7)) ^ (b << 9))
        v.store(rows, 8, v.popcount(a) + v.popcount(words[0]))
        v.store(halves, 0, v.multiply_high(v.reinterpret(a, halves), 4_000_000_000))
        halves[16] = v.reinterpret(v.tail(words, 1), np.uint32)[1]
        halves[17], halves[18] = (
            v.lowest_bit(np.uint64(40) << np.uint64(32)),
            v.lowest_bit(np.uint64(0)),
        )

    words, rows, halves = (
        random_stream().state,
        np.zeros((2, 8), np.uint64),
        np.zeros(19, np.uint32),
    )
    call(kernel, words, rows, halves)
    a, b = words[:8], words[8:16]
    assert np.array_equal(
        rows, [((a & b) | (a >> 7)) ^ (b << 9), np.bitwise_count(a) + np.bitwise_count(a[0])]
    )
    assert np.array_equal(halves[:16], a.view(np.uint32).astype(np.uint64) * 4_000_000_000 >> 32)
    assert halves[16:].tolist() == [a.view(np.uint32)[3], 35, 64]


def test_counting_and_spreading_bits():
    def kernel(words, table, counts, sums):
        counts[0] = bits.ones_in_two_rows(words, 8, 16)
        v.store(sums, 0, bits.add_where_set(v.load(sums, 0, 64), 5, words, 3, table))

    words, counts, sums = random_stream().state, np.zeros(1, np.int64), np.ones(64, np.int32)
    call(kernel, words, bits.BYTE_LANES, counts, sums)
    assert np.array_equal(
        counts.view(np.int32), np.bitwise_count(words[8:40]).reshape(2, 16).sum(1)
    )
    assert np.array_equal(sums, 1 + 5 * np.unpackbits(words[3:4].view(np.uint8), bitorder="little"))


def test_elementary_functions():
    def kernel(x, y):
        for at in range(0, 4000, 8):
            v.store(y, at, functions.exp2(v.load(x, at, 8)))
            v.store(y, 4000 + at, functions.log(v.load(x, 4000 + at, 8)))
            sine, cosine = functions.sine_and_cosine(v.load(x, 8000 + at, 8))
            v.store(y, 8000 + at, sine)
            v.store(y, 12000 + at, cosine)
            v.store(y, 16000 + at, v.square_root(v.load(x, 4000 + at, 8)))

    ranges = (
        np.linspace(-100, 0, 4000),
        np.geomspace(2.0**-32, 1, 4000),
        np.linspace(-1.5707, 1.5707, 4000),
    )
    x, y = np.array(ranges, np.float32), np.zeros((5, 4000), np.float32)
    call(kernel, x, y)
    power, positive, angle = x.astype(float)
    assert y[[0, 1, 4]] == pytest.approx(
        np.array([2**power, np.log(positive), positive**0.5]), rel=3e-7, abs=0
    )
    assert y[2:4] == pytest.approx(np.array([np.sin(angle), np.cos(angle)]), abs=3e-7)


@dataclass
class Survey(Step):
    sorter: sorting.Sorter
    keys: np.ndarray
    size: int
    order: np.ndarray
    sums: np.ndarray

    def run(self):
        keys, size = self.keys, self.size
        order = sorting.sort(self.sorter, keys, size)
        for index in range(size):
            self.order[index] = order[index]
        self.sums[0], self.sums[1] = arrays.lowest(keys, size), arrays.highest(keys, size)
        self.sums[2] = arrays.sum_of(keys, size)


KEYS = {
    "equal": lambda rng, size: np.full(size, 0.3),
    "whole": lambda rng, size: rng.integers(-5, 5, size),
    "wide": lambda rng, size: 1e15 * rng.integers(-5, 5, size) + rng.integers(3, size=size),
    "spread": lambda rng, size: rng.normal(size=size).round(2),
    "clumped": lambda rng, size: np.append(rng.random(size - 1).round(2), 1e9),
    "tiny": lambda rng, size: 5e-324 * rng.integers(3, size=size),
}


@pytest.mark.parametrize("draw", KEYS.values(), ids=KEYS)
@given(size=st.integers(1, 700), seed=st.integers(0, 2**32))
def test_the_sort_is_stable_and_padding_counts_for_nothing(draw, size, seed):
    rng, sorter, keys = (
        np.random.default_rng(seed),
        sorting.Sorter.of(size),
        np.full(size + 8, np.nan),
    )
    keys[:size], items = draw(rng, size), rng.permutation(size)
    sorter.items[:size], step = items, Survey(sorter, keys, size, np.zeros(size, int), np.zeros(3))
    Program(step).run()
    assert np.array_equal(step.order, items[keys[items].argsort(kind="stable")])
    assert step.sums == pytest.approx(
        [np.nanmin(keys), np.nanmax(keys), np.nansum(keys)], abs=1e-9 * np.nanmax(abs(keys))
    )


@dataclass
class Draw(Step):
    stream: streams.Stream
    words: np.ndarray

    def run(self):
        for index in range(16):
            self.words[index] = streams.next_word(self.stream)
        for start in range(16, 1600, 8):
            v.store(self.words, start, streams.random_lanes(self.stream))


def test_every_generator_is_numpys_sfc64():
    stream, words = random_stream(), np.empty((100, 16), np.uint64)
    states = stream.state[:48].reshape(3, 16).T.copy()
    Program(Draw(stream, words)).run()
    for state, drawn in zip(states, words.T, strict=True):
        generator = np.random.SFC64()
        generator.state = generator.state | {"state": {"state": np.append(state, np.uint64(0))}}
        assert np.array_equal(generator.random_raw(100), drawn)


@dataclass
class Toss(Step):
    stream: streams.Stream
    coins: coins.Coins
    chances: np.ndarray
    out: np.ndarray
    count: int

    def run(self):
        coins.set_chances(self.coins, v.load(self.chances, 0, 64))
        coins.toss(self.stream, self.coins, self.out, self.count)


def test_coins_have_their_chances_down_to_the_last_digits():
    chances, words = (
        np.array([0, 1, 1 - 2**-12, *np.geomspace(2**-13, 0.99, 61)]),
        np.zeros(10**6, np.uint64),
    )
    whole = np.rint(chances * coins.CERTAIN).astype(np.uint32)
    Program(Toss(random_stream(), coins.Coins.new(), whole, words, len(words))).run()
    heads = np.unpackbits(words.view(np.uint8), bitorder="little").reshape(-1, 64).sum(0, dtype=int)
    assert (
        min(stats.binomtest(k, len(words), p).pvalue for k, p in zip(heads, chances, strict=True))
        > 1e-6
    )


def test_coins_that_share_a_second_try_are_independent():
    # At this chance, every head comes from the second try, or from later digits.
    chance, words = 2.0**-6 - 2.0**-20, np.zeros(2**17, np.uint64)
    whole = np.full(64, chance * coins.CERTAIN, np.uint32)
    Program(Toss(random_stream(), coins.Coins.new(), whole, words, len(words))).run()
    heads = np.unpackbits(words.view(np.uint8)).reshape(-1, 8, 8 * 64).sum(1, dtype=int)
    observed = np.bincount(np.minimum(heads.ravel(), 3))
    expected = np.diff([0, *stats.binom.cdf([0, 1, 2], 8, chance), 1]) * heads.size
    assert stats.chisquare(observed, expected).pvalue > 1e-5


@dataclass
class LookUp(Step):
    stream: streams.Stream
    laws: tables.Tables
    law: int
    counts: np.ndarray

    def run(self):
        for _ in range(10**6):
            self.counts[tables.look_up(self.stream, self.laws, self.law)] += 1


@pytest.mark.parametrize("numbers", [3, 7, 8, 55, 56, 500])
def test_numbers_are_looked_up_with_their_chances(numbers):
    places = np.arange(numbers)
    weights = np.array([places == 0, 1e-3 + (places == 1), places % 2, places == numbers - 1])
    laws = tables.Tables.of(weights, least=5)
    for law, chances in enumerate(weights / weights.sum(1, keepdims=True)):
        counts = np.zeros(2000, np.int64)
        Program(LookUp(random_stream(), laws, law, counts)).run()
        possible = counts[5 : 5 + numbers][chances > 0]
        assert possible.sum() == 10**6
        if len(possible) > 1:
            assert stats.chisquare(possible, 10**6 * chances[chances > 0]).pvalue > 1e-5


@dataclass
class Disturb(Step):
    stream: streams.Stream
    values: np.ndarray

    def run(self):
        variates.add_normals(self.stream, self.values, self.values, 2**20, 3.0)


def test_normal_numbers_are_normal_and_independent():
    values = np.ones(2**20)
    Program(Disturb(random_stream(), values)).run()
    scores = (values - 1) / 3
    assert stats.kstest(scores, "norm").pvalue > 1e-4
    assert stats.binomtest(int(np.sum(abs(scores) > 4)), 2**20, 2 * stats.norm.sf(4)).pvalue > 1e-4
    sines, cosines = scores.reshape(-1, 2, 8).swapaxes(0, 1).reshape(2, -1)
    assert stats.kstest(np.arctan2(sines, cosines), "uniform", (-np.pi, 2 * np.pi)).pvalue > 1e-4


@dataclass
class Count(Step):
    stream: streams.Stream
    trials: int
    chances: np.ndarray
    count: int
    scratch: np.ndarray

    def run(self):
        variates.binomials(self.stream, self.trials, self.chances, self.count, self.scratch)


@pytest.mark.parametrize("trials", [1, 63, 64, 65, 1024, 1025, 10**7])
def test_binomial_numbers_are_binomial(trials):
    chances = np.array([0, 1, 0.003, 0.5, 0.77])
    heads = np.tile(chances, (20_000, 1))
    Program(Count(random_stream(), trials, heads, heads.size, np.zeros(32, int))).run()
    assert np.all(heads[:, :2] == [0, trials])
    law, spread = stats.binom(trials, chances[2:]), np.random.default_rng(0).random((20_000, 3))
    uniform = law.cdf(heads[:, 2:] - 1) + spread * law.pmf(heads[:, 2:])
    assert min(stats.kstest(column, "uniform").pvalue for column in uniform.T) > 1e-5
