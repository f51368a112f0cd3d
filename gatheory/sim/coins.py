"""Toss 64 biased coins at once, for about nine random bits each.

A coin takes the first binary digit of its chance with probability 1/2, the second with 1/4, and
so on, which gives heads with just that chance. Eight digits are tried for whole vectors of coins.
The one coin in 256 that takes none of them is settled by itself.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from gatheory.sim.compiler import kernel, subroutine
from gatheory.sim.streams import advance, close_lanes, next_word, open_lanes
from gatheory.sim.vector.arrays import LANES, Indices, Words, zeros
from gatheory.sim.vector.primitives import below, convert, minimum, popcount, repeat, store

CERTAIN = 2**31  # Chances are whole numbers up to this.
_DIGITS = 8
_REST = 31 - _DIGITS
_AT_ONCE = 256  # words
_U = np.uint64


@dataclass(frozen=True)
class Coins:
    """The chances of 64 coins, and the memory to toss them."""

    digits: Words  # Bit i of word k is a digit of coin i's chance, the least significant first.
    rests: Indices  # what follows those digits
    heads: Words
    unsettled: Words
    queue: Indices

    @classmethod
    def new(cls) -> Self:
        """Return coins whose chances are yet to be set."""
        words = zeros(_AT_ONCE, np.uint64), zeros(_AT_ONCE, np.uint64)
        return cls(
            zeros(_DIGITS, np.uint64), zeros(64, np.uint32), *words, zeros(_AT_ONCE, np.uint32)
        )


@kernel
def set_chances(coins: Coins, chances: Any) -> None:
    """Set all 64 chances, from lanes of uint32."""
    leading = minimum(chances >> _REST, 2**_DIGITS - 1)
    store(coins.rests, 0, chances - (leading << _REST))
    octets = convert(leading, np.int8)
    for digit in range(_DIGITS - 1, -1, -1):
        coins.digits[digit] = below(octets, 0)
        octets = octets + octets


@subroutine
def toss(stream: Words, coins: Coins, out: Words, first: int, step: int, count: int) -> None:
    """Write `count` tosses of the coins to `out[first::step]`."""
    for done in range(0, count, _AT_ONCE):
        words = min(_AT_ONCE, count - done)
        state = open_lanes(stream)
        for start in range(0, words, LANES):
            heads = settled = repeat(_U(0), LANES)
            for digit in range(_DIGITS):
                takes, state = advance(state)
                heads, settled = heads ^ (takes & (heads ^ coins.digits[digit])), settled | takes
            store(coins.heads, start, heads)
            store(coins.unsettled, start, settled ^ ~_U(0))
        close_lanes(stream, state)
        _settle(stream, coins, words)
        for word in range(words):
            out[first + (done + word) * step] = coins.heads[word]


@kernel
def _settle(stream: Words, coins: Coins, words: int) -> None:
    """Settle one coin of each waiting word in turn. A queue spares a branch on each of them."""
    queue, waiting = coins.queue, 0
    for word in range(words):
        queue[waiting] = word
        waiting += coins.unsettled[word] != 0
    while waiting:
        count, waiting = waiting, 0
        for index in range(count):
            word = queue[index]
            unsettled = coins.unsettled[word]
            site = popcount(~unsettled & (unsettled - _U(1)))
            head = next_word(stream) >> _U(64 - _REST) < coins.rests[site]
            coins.heads[word] |= _U(head) << _U(site)
            coins.unsettled[word] = unsettled = unsettled & (unsettled - _U(1))
            queue[waiting] = word
            waiting += unsettled != 0
