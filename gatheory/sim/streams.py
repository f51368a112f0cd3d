"""Random numbers: each run owns 9 SFC64 generators, 8 in vector lanes and one for single draws.

`stream` holds the words a, b, c and counter of the lanes, 8 of each, then those of the single
generator. SFC64 is NumPy's, which the tests compare bit for bit.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gatheory.sim.compiler import kernel
from gatheory.sim.vector.arrays import LANES, Indices, Words
from gatheory.sim.vector.primitives import load, reinterpret, store

STREAM_WORDS = 4 * (LANES + 1)
TILE = 1024  # random words to make at a time: few enough to stay in the fastest cache
_SINGLE = 4 * LANES
_U = np.uint64


@kernel
def advance(state: Any) -> Any:
    """Advance SFC64, as scalars or as lanes. Return its output and its new state."""
    a, b, c, counter = state
    output = a + counter + b
    rotated = (c << _U(24)) | (c >> _U(40))
    return output, (b ^ (b >> _U(11)), c + (c << _U(3)), rotated + output, counter + _U(1))


@kernel
def open_lanes(stream: Words) -> Any:
    """Take the state of the lanes into registers, for `advance`."""
    a, b = load(stream, 0, LANES), load(stream, LANES, LANES)
    return a, b, load(stream, 2 * LANES, LANES), load(stream, 3 * LANES, LANES)


@kernel
def close_lanes(stream: Words, state: Any) -> None:
    """Put the state of the lanes back."""
    store(stream, 0, state[0])
    store(stream, LANES, state[1])
    store(stream, 2 * LANES, state[2])
    store(stream, 3 * LANES, state[3])


@kernel
def _scramble(word: Any) -> Any:
    """The SplitMix64 finaliser: a bijection, so different runs get different states."""
    word = (word ^ (word >> _U(30))) * _U(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> _U(27))) * _U(0x94D049BB133111EB)
    return word ^ (word >> _U(31))


@kernel
def seed_stream(stream: Words, key: Words, run: int) -> None:
    """Start the generators of one run from the ensemble's three-word key."""
    for generator in range(LANES + 1):
        identity = _scramble(_U(run * (LANES + 1) + generator))
        first, step = (generator, LANES) if generator < LANES else (_SINGLE, 1)
        for part in range(3):
            stream[first + part * step] = _scramble(key[part] + identity)
        stream[first + 3 * step] = 1
    state = open_lanes(stream)
    for _ in range(12):  # SFC64's customary warm-up
        state = advance(state)[1]
        next_word(stream)
    close_lanes(stream, state)


@kernel
def fill(stream: Words, out: NDArray[Any], count: int) -> None:
    """Fill at least `count` integers of any width with random bits, a vector at a time."""
    state, start = open_lanes(stream), 0
    while start < count:
        output, state = advance(state)
        store(out, start, reinterpret(output, out))
        start += len(reinterpret(output, out))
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


@kernel
def scaled(words: Any, bound: Any) -> Any:
    """Turn the low 32 bits of random lanes into numbers below a 32-bit `bound`."""
    return ((words & 0xFFFFFFFF) * np.uint32(bound)) >> 32


@kernel
def permutation(stream: Words, out: Indices, count: int) -> None:
    """Fill `out` with 0 to `count` - 1 in random order."""
    fill(stream, out, count)
    for index in range(count):  # Each random number is used up before its place is needed.
        other = (_U(out[index]) * _U(index + 1)) >> _U(32)
        out[index] = out[other]
        out[other] = index
