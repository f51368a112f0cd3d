"""Toss 64 biased coins at once, for about seven random bits each.

A coin takes the first binary digit of its chance with probability 1/2, the second with 1/4, and
so on, which gives heads with just that chance. Six digits are tried for whole vectors of coins.
Only one coin in 64 takes none of them, so eight vectors share one try at the next six: at each
place it goes to the first coin that needs it. The one coin in 900 that is left is settled alone.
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
    tail,
)

CERTAIN = 2**31  # Chances are whole numbers up to this.
_DIGITS = 6
_REST = 31 - _DIGITS
_U = np.uint64


@dataclass(frozen=True)
class Coins:
    """The chances of 64 coins, and the memory to toss them 64 times."""

    digits: Words  # Bit i of word k is digit k of coin i's chance.
    rests: Indices  # what follows the first try's digits, and then what follows the second's
    unsettled: Words
    missed: Words  # where the shared try took no digit

    @classmethod
    def new(cls) -> Self:
        """Return coins whose chances are yet to be set."""
        return cls(*(zeros(128, dtype) for dtype in (np.uint64, np.uint32, np.uint64, np.uint64)))


@kernel
def set_chances(coins: Coins, chances: Any) -> None:
    """Set all 64 chances, from lanes of uint32."""
    leading = minimum(chances >> (_REST - _DIGITS), 4**_DIGITS - 1)
    store(coins.rests, 0, chances - (leading >> _DIGITS << _REST))
    store(coins.rests, 64, (chances << _DIGITS) - (leading << _REST))
    digits = convert(leading, np.int16) << (16 - 2 * _DIGITS)
    for digit in range(2 * _DIGITS):
        coins.digits[digit] = below(digits, 0)
        digits = digits + digits


@kernel
def _try_digits(stream: Stream, digits: Words) -> Any:
    """Return the coins of one vector that took a 1, and those that took no digit."""
    random = random_words(stream, _DIGITS * LANES)
    heads, unsettled = repeat(_U(0), LANES), repeat(~_U(0), LANES)
    for digit in range(_DIGITS):
        taken = load(random, digit * LANES, LANES) & unsettled
        heads, unsettled = heads | (taken & digits[digit]), unsettled ^ taken
    return heads, unsettled


@kernel
def toss(stream: Stream, coins: Coins, out: Words, count: int) -> None:
    """Write `count` tosses of the coins to `out`, and fill its last vector."""
    for done in range(0, count, 64):
        late_heads, missed = _try_digits(stream, tail(coins.digits, _DIGITS))
        store(coins.missed, 0, missed)
        unused, waiting = repeat(~_U(0), LANES), _U(0)
        for start in range(0, min(64, count - done), LANES):
            heads, unsettled = _try_digits(stream, coins.digits)
            first = unsettled & unused
            unused, unsettled = unused ^ first, (unsettled ^ first) | (first & missed)
            store(out, done + start, heads | (first & late_heads))
            store(coins.unsettled, start, unsettled)
            waiting |= (equal(unsettled, 0) ^ _U(2**LANES - 1)) << _U(start)
        while waiting:
            word = lowest_bit(waiting)
            _settle(stream, coins, word, tail(out, done))
            waiting &= waiting - _U(1)


@kernel
def _settle(stream: Stream, coins: Coins, word: int, out: Words) -> None:
    sites, missed = coins.unsettled[word], coins.missed[word & (LANES - 1)]
    coins.missed[word & (LANES - 1)] = missed & ~sites  # Later coins there had no second try.
    while sites:
        site = lowest_bit(sites)
        rest = coins.rests[site + 64 * np.int64(missed >> _U(site) & _U(1))]
        out[word] |= _U(next_word(stream) >> _U(64 - _REST) < rest) << _U(site)
        sites &= sites - _U(1)
