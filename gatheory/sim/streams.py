"""Random numbers: each run owns 16 SFC64 generators, in vector lanes.

SFC64 is NumPy's, which the tests compare bit for bit. The generators are quick only in bulk, so
they write ahead to a tape, from which kernels take a few words at a time.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from gatheory.sim.compiler import kernel, never_inline, rarely, subroutine
from gatheory.sim.vector.arrays import LANES, Indices, Words, zeros
from gatheory.sim.vector.primitives import load, reinterpret, store, tail

GENERATORS = 16
TILE = 1024  # random words to make at a time: few enough to stay in the fastest cache
_U = np.uint64


@dataclass
class Stream:
    """The words a, b and c of the generators, 16 of each, their common counter, and the tape."""

    state: Words
    tape: Words
    counter: int = 0
    used: int = TILE

    @classmethod
    def new(cls) -> Self:
        """Return a stream that is yet to be seeded."""
        return cls(zeros(3 * GENERATORS, np.uint64), zeros(TILE, np.uint64))


@kernel
def open_lanes(stream: Stream) -> Any:
    """Take the generators into registers, for `advance`. One counter for all saves three."""
    a, b = load(stream.state, 0, GENERATORS), load(stream.state, GENERATORS, GENERATORS)
    return a, b, load(stream.state, 2 * GENERATORS, GENERATORS), stream.counter


@kernel
def advance(state: Any) -> Any:
    """Return 16 random words, and the new state."""
    a, b, c, counter = state
    output = a + counter + b
    rotated = (c << 24) | (c >> 40)
    return output, (b ^ (b >> 11), c + (c << 3), rotated + output, counter + 1)


@kernel
def close_lanes(stream: Stream, state: Any) -> None:
    """Put the generators back."""
    store(stream.state, 0, state[0])
    store(stream.state, GENERATORS, state[1])
    store(stream.state, 2 * GENERATORS, state[2])
    stream.counter = state[3]


@subroutine
def fill(stream: Stream, out: Words, count: int) -> None:
    """Fill `out` with at least `count` random words, 16 at a time."""
    never_inline()
    state = open_lanes(stream)
    for start in range(0, count, GENERATORS):
        output, state = advance(state)
        store(out, start, output)
    close_lanes(stream, state)


@kernel
def _scramble(word: Any) -> Any:
    """The SplitMix64 finaliser: a bijection, so different runs get different states."""
    word = (word ^ (word >> _U(30))) * _U(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> _U(27))) * _U(0x94D049BB133111EB)
    return word ^ (word >> _U(31))


@kernel
def seed_stream(stream: Stream, key: Words, run: int) -> None:
    """Start the generators of one run from the ensemble's three-word key."""
    for generator in range(GENERATORS):
        identity = _scramble(_U(run * GENERATORS + generator))
        for part in range(3):
            stream.state[part * GENERATORS + generator] = _scramble(key[part] + identity)
    stream.counter, stream.used = 1, TILE
    fill(stream, stream.tape, 12 * GENERATORS)  # SFC64's customary warm-up


@kernel
def random_words(stream: Stream, count: int) -> Words:
    """Return one random word, or a few vectors of them. They last until the next call."""
    start = (stream.used + min(count, LANES) - 1) & -min(count, LANES)
    if rarely(start + count > TILE):
        fill(stream, stream.tape, TILE)
        start = 0
    stream.used = start + count
    return tail(stream.tape, start)


@kernel
def random_lanes(stream: Stream) -> Any:
    """Return one vector of random words."""
    return load(random_words(stream, LANES), 0, LANES)


@kernel
def next_word(stream: Stream) -> Any:
    """Return one random word."""
    return random_words(stream, 1)[0]


@kernel
def next_uniform(stream: Stream) -> float:
    """Return one number from [0, 1)."""
    return np.int64(next_word(stream) >> _U(11)) * 2.0**-53


@kernel
def scaled(words: Any, bound: Any) -> Any:
    """Turn the low 32 bits of random lanes into numbers below a 32-bit `bound`."""
    return ((words & 0xFFFFFFFF) * np.uint32(bound)) >> 32


@kernel
def permutation(stream: Stream, out: Indices, count: int) -> None:
    """Fill `out` with 0 to `count` - 1 in random order."""
    fill(stream, reinterpret(out, np.uint64), (count + 1) >> 1)
    for index in range(count):  # Each random number is used up before its place is needed.
        other = (_U(out[index]) * _U(index + 1)) >> _U(32)
        out[index] = out[other]
        out[other] = index
