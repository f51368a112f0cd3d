"""Toss 64 biased coins at once, for about ten random bits each.

A coin takes the first binary digit of its chance with probability 1/2, the second with 1/4, and
so on, which gives heads with just that chance. Ten digits are tried for whole vectors of coins.
The one coin in 1,024 that takes none of them is settled by itself.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from gatheory.sim.compiler import kernel
from gatheory.sim.streams import Stream, next_word, random_words
from gatheory.sim.vector.arrays import LANES, Indices, Words, zeros
from gatheory.sim.vector.primitives import (
    below,
    convert,
    equal,
    load,
    lowest_bit,
    minimum,
    repeat,
    store,
)

CERTAIN = 2**31  # Chances are whole numbers up to this.
_DIGITS = 10
_REST = 31 - _DIGITS
_U = np.uint64


@dataclass(frozen=True)
class Coins:
    """The chances of 64 coins, and the memory to toss them 64 times."""

    digits: Words  # Bit i of word k is digit k of coin i's chance.
    rests: Indices  # what follows those digits
    unsettled: Words

    @classmethod
    def new(cls) -> Self:
        """Return coins whose chances are yet to be set."""
        return cls(*(zeros(64, dtype) for dtype in (np.uint64, np.uint32, np.uint64)))


@kernel
def set_chances(coins: Coins, chances: Any) -> None:
    """Set all 64 chances, from lanes of uint32."""
    leading = minimum(chances >> _REST, 2**_DIGITS - 1)
    store(coins.rests, 0, chances - (leading << _REST))
    digits = convert(leading, np.int16) << (16 - _DIGITS)
    for digit in range(_DIGITS):
        coins.digits[digit] = below(digits, 0)
        digits = digits + digits


@kernel
def toss(stream: Stream, coins: Coins, out: Words, count: int) -> None:
    """Write `count` tosses of the coins to `out`, and fill its last vector."""
    for done in range(0, count, 64):
        words, waiting = min(64, count - done), _U(0)
        for start in range(0, words, LANES):
            random = random_words(stream, _DIGITS * LANES)
            heads, unsettled = repeat(_U(0), LANES), repeat(~_U(0), LANES)
            for digit in range(_DIGITS):
                taken = load(random, digit * LANES, LANES) & unsettled
                heads, unsettled = heads | (taken & coins.digits[digit]), unsettled ^ taken
            store(out, done + start, heads)
            store(coins.unsettled, start, unsettled)
            waiting |= (equal(unsettled, 0) ^ _U(2**LANES - 1)) << _U(start)
        while waiting:
            word = lowest_bit(waiting)
            sites = coins.unsettled[word]
            site = lowest_bit(sites)
            head = next_word(stream) >> _U(64 - _REST) < coins.rests[site]
            out[done + word] |= _U(head) << _U(site)
            coins.unsettled[word] = sites = sites & (sites - _U(1))
            waiting ^= _U(sites == 0) << _U(word)
