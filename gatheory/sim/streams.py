"""Random numbers: each run owns 17 SFC64 generators, 16 in vector lanes and one for single draws.

`stream` holds the words a, b, c and counter of the lanes, 16 of each, then those of the single
generator. SFC64 is NumPy's, which the tests compare bit for bit.
"""

import math
from typing import Any

import numpy as np

from gatheory.model.curves import Floats
from gatheory.sim.compiler import kernel, subroutine
from gatheory.sim.vector.arrays import Indices, Words
from gatheory.sim.vector.lanes import (
    below,
    convert,
    equal,
    load,
    minimum,
    popcount,
    reinterpret,
    repeat,
    store,
)

GENERATORS = 16
STREAM_WORDS = 4 * (GENERATORS + 1)
_SINGLE = 4 * GENERATORS
_U = np.uint64


@kernel
def advance(state: Any) -> Any:
    """Advance SFC64, as scalars or as lanes. Return its output and its new state."""
    a, b, c, counter = state
    output = a + b + counter
    rotated = (c << _U(24)) | (c >> _U(40))
    return output, (b ^ (b >> _U(11)), c + (c << _U(3)), rotated + output, counter + _U(1))


@kernel
def open_lanes(stream: Words) -> Any:
    """Take the state of the lanes into registers, for `advance`."""
    return load(stream, 0, 16), load(stream, 16, 16), load(stream, 32, 16), load(stream, 48, 16)


@kernel
def close_lanes(stream: Words, state: Any) -> None:
    """Put the state of the lanes back."""
    store(stream, 0, state[0])
    store(stream, 16, state[1])
    store(stream, 32, state[2])
    store(stream, 48, state[3])


@kernel
def _scramble(word: Any) -> Any:
    """The SplitMix64 finaliser: a bijection, so different runs get different states."""
    word = (word ^ (word >> _U(30))) * _U(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> _U(27))) * _U(0x94D049BB133111EB)
    return word ^ (word >> _U(31))


@subroutine
def seed_stream(stream: Words, key: Words, run: int, scratch: Words) -> None:
    """Start the generators of one run from the ensemble's three-word key."""
    for generator in range(GENERATORS + 1):
        identity = _scramble(_U(run * (GENERATORS + 1) + generator))
        first, step = (generator, GENERATORS) if generator < GENERATORS else (_SINGLE, 1)
        for part in range(3):
            stream[first + part * step] = _scramble(key[part] + identity)
        stream[first + 3 * step] = 1
    fill_words(stream, scratch, 12 * GENERATORS)  # SFC64's customary warm-up
    for _ in range(12):
        next_word(stream)


@kernel
def fill_words(stream: Words, out: Words, count: int) -> None:
    """Fill `out` with at least `count` random words, 16 at a time."""
    state = open_lanes(stream)
    for start in range(0, count, GENERATORS):
        output, state = advance(state)
        store(out, start, output)
    close_lanes(stream, state)


@kernel
def fill_halves(stream: Words, out: Indices, count: int) -> None:
    """Fill `out` with at least `count` random 32-bit numbers, 32 at a time."""
    state = open_lanes(stream)
    for start in range(0, count, 2 * GENERATORS):
        output, state = advance(state)
        store(out, start, reinterpret(output, np.uint32))
    close_lanes(stream, state)


@kernel
def next_word(stream: Words) -> Any:
    """Return one random word."""
    state = stream[_SINGLE], stream[_SINGLE + 1], stream[_SINGLE + 2], stream[_SINGLE + 3]
    output, state = advance(state)
    stream[_SINGLE], stream[_SINGLE + 1], stream[_SINGLE + 2], stream[_SINGLE + 3] = state
    return output


@kernel
def next_uniform(stream: Words) -> float:
    """Return one number from [0, 1)."""
    return np.int64(next_word(stream) >> _U(11)) * 2.0**-53


@subroutine
def fill_coins(
    stream: Words, chances: Floats, out: Words, start: int, step: int, count: int
) -> None:
    """Write `count` words to `out[start::step]`, with bit i set with probability `chances[i]`.

    Sixteen random bits settle all but one toss in 65,536; that one draws 53 more.
    """
    capped = minimum(load(chances, 0, 64) * 65536.0, 65535.0)
    cuts = convert(convert(capped, np.uint32), np.uint16)
    state = open_lanes(stream)
    for index in range(count):
        output, state = advance(state)
        draws = reinterpret(output, np.uint16)
        word, ties = below(draws, cuts), equal(draws, cuts)
        while ties:
            bit = ties & (_U(0) - ties)
            chance = chances[popcount(bit - _U(1))] * 65536.0
            if next_uniform(stream) < chance - min(int(chance), 65535):
                word |= bit
            ties ^= bit
        out[_U(start + index * step)] = word
    close_lanes(stream, state)


@kernel
def fill_equal_coins(stream: Words, chance: float, chances: Floats, out: Words, count: int) -> None:
    """Write `count` words whose bits are each set with the same probability."""
    store(chances, 0, repeat(chance, 64))
    fill_coins(stream, chances, out, 0, 1, count)


@kernel
def _normal_pair(stream: Words) -> tuple[float, float]:
    """Marsaglia's polar method."""
    x = y = radius = 0.0
    while not 0 < radius < 1:
        x, y = 2 * next_uniform(stream) - 1, 2 * next_uniform(stream) - 1
        radius = x * x + y * y
    scale = math.sqrt(-2 * math.log(radius) / radius)
    return scale * x, scale * y


@subroutine
def add_normals(stream: Words, values: Floats, count: int, deviation: float) -> None:
    """Add independent Gaussian noise to `values`."""
    for index in range(0, count, 2):
        x, y = _normal_pair(stream)
        values[index] += deviation * x
        values[index + 1] += deviation * y


@subroutine
def _gamma(stream: Words, shape: int) -> float:
    """Marsaglia and Tsang's method."""
    d = shape - 1 / 3
    while True:
        x, _ = _normal_pair(stream)
        root = 1 + x / math.sqrt(9 * d)
        v = root * root * root
        if v > 0 and math.log(next_uniform(stream)) < x * x / 2 + d * (1 - v + math.log(v)):
            return d * v


@subroutine
def binomial(stream: Words, trials: int, chance: float, chances: Floats, coins: Words) -> int:
    """Return the number of heads in `trials` tosses. `chances` and `coins` are scratch."""
    heads = 0
    while trials > 4096:
        # The middle one of so many uniform numbers is a beta variable, and settles half of them.
        lower = trials // 2 + 1
        middle = _gamma(stream, lower)
        middle /= middle + _gamma(stream, trials + 1 - lower)
        if middle < chance:
            heads, trials, chance = heads + lower, trials - lower, (chance - middle) / (1 - middle)
        else:
            trials, chance = lower - 1, chance / middle
    words = (trials + 63) >> 6
    fill_equal_coins(stream, chance, chances, coins, words)
    coins[0] >>= _U(64 * words - trials)
    for word in range(words):
        heads += popcount(coins[word])
    return heads


@subroutine
def shuffle(stream: Words, items: Indices, count: int) -> None:
    """Put the first `count` items in random order."""
    for index in range(1, count):
        other = int(next_uniform(stream) * (index + 1))
        items[index], items[_U(other)] = items[_U(other)], items[index]
